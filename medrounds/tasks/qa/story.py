"""A question and an answer as a case, with the key words and the facts that the model was given."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from core.common.errors import UserError
from core.common.language import tr, tr_noop, trn
from core.formats.imported import WHOLE_DATASET
from core.kkbert.questions import LABEL, MATCH, NO_MATCH
from core.kkbert.text import occurrences, readable
from medrounds.contract.cases import Case, Offer, Options, Passage, Performance, Poll
from medrounds.masking import Masker, identifiers_in
from medrounds.stories.offers import live_version
from medrounds.tasks.qa.dataset import QADataset
from medrounds.tasks.qa.queues import Listing

MOST_FACTS = 6
MOST_PAIRS_TRIED = 5000


class PairCase(Case, frozen=True):
    """`passages` are the question and the answer. `facts` are triples of the knowledge graph."""

    figure = Path(__file__).with_suffix(".html")
    answer_names = {MATCH: tr_noop("Yes"), NO_MATCH: tr_noop("No")}
    sample_position = 1
    sample_notes = {
        "typical": tr_noop(
            "A second model judges whether an answer fits a patient's question. It picks out key "
            "words, and looks for known facts that join the two."
        ),
        "failing": tr_noop(
            "The same model, wrong. Even when right, it checks that an answer fits the question, "
            "not that the advice is sound."
        ),
    }

    passages: list[Passage]
    facts: list[tuple[str, str, str]] = []

    @classmethod
    def capture(cls, dataset: QADataset, pair: str | Sequence[str]) -> Self:
        """Score a pair, given as an item's id or as any question and answer."""
        version = live_version(dataset)
        if isinstance(pair, str | int):
            item, texts = str(pair), dataset.texts(str(pair))
        elif len(pair) == 2:
            item, texts = dataset.item_of(*pair) or WHOLE_DATASET, (pair[0], pair[1])
        else:
            raise UserError(tr("Give a pair as its id, or as a question and an answer."))
        # The model's own score: a clinician must not be shown a judgement as the model's.
        explained, listing = dataset.explain(*texts, judged=False), Listing(dataset)
        same_question = listing.table(listing.pairs.rows_with(readable(texts[0])))
        own = same_question[same_question["id"] == item]
        accuracy = (m for m in version.measures if m.metric == "Accuracy" and m.part is None)
        asked = Poll(
            topic="pair",
            item=item,
            question=LABEL if item else "",
            options=(MATCH, NO_MATCH),
            model=MATCH if explained.match else NO_MATCH,
            label=next(iter(own["label"].dropna()), None),
            score=explained.probability,
            threshold=explained.threshold,
        )
        return cls(
            task=dataset.task.name,
            item=item,
            subject=item or list(texts),
            version=version.number,
            is_sample=dataset.is_sample,
            is_held_out=((same_question["split"] == "test") & ~same_question["learned"]).all(),
            polls=[asked],
            performance=Performance.of(next(accuracy, None)),
            passages=[
                Passage(
                    text=side.original,
                    marks=[
                        at for word in explained.keywords for at in occurrences(side.folded, word)
                    ],
                )
                for side in explained.texts
            ],
            facts=[(t.head, t.relation, t.tail) for t in explained.triples[:MOST_FACTS]],
            identifiers=identifiers_in(own.to_dict("records")),
        )

    @classmethod
    def candidates(cls, dataset: QADataset) -> list[Offer]:
        """A seeded sample of the labelled test pairs that the live model has scored."""
        listing = Listing(dataset)
        scores, threshold = listing.scores, listing.scores.threshold
        is_other = scores.learned | scores.inherited
        is_fair = (listing.pairs.splits == "test") & listing.has_label & scores.is_known & ~is_other
        rows = np.random.default_rng(0).permutation(np.flatnonzero(is_fair))[:MOST_PAIRS_TRIED]
        return [
            Offer(
                row.id,
                {},
                row.question,
                (row.probability - threshold) * (1 if row.label == MATCH else -1),
                row.label == MATCH,
            )
            for row in listing.table(rows)[["id", "question", "probability", "label"]].itertuples()
        ]

    @classmethod
    def subject_text(
        cls, dataset: QADataset, subject: str | Sequence[str], options: Options
    ) -> str:
        texts = dataset.texts(subject) if isinstance(subject, str) else subject
        return "\n".join(text[:80] for text in texts)

    @classmethod
    def poll_text(cls, poll: Poll) -> str:
        return tr("Does this answer fit the question?")

    def describe_performance(self, performance: Performance) -> str:
        claim = tr_noop(
            "For {units} kept out of training, this model judged {model} of the answers correctly"
        )
        units = trn("{count:,} question", "{count:,} questions", performance.units)
        return performance.sentence(claim, units=units)

    def summary(self) -> str:
        return self.passages[0].text

    def feedback_topic(self) -> str:
        return " / ".join(passage.text[:200] for passage in self.passages)

    def text_masked(self, masker: Masker) -> Self:
        case = super().text_masked(masker)
        return case.replace(
            passages=[passage.masked(masker) for passage in self.passages],
            facts=[tuple(map(masker.text, fact)) for fact in self.facts],
        )
