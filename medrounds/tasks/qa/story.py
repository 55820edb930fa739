"""A question and an answer as a case, with the key words and the facts that the model was given."""

from collections.abc import Sequence

import numpy as np

from core.common.errors import UserError
from core.common.language import tr
from core.formats.imported import WHOLE_DATASET
from core.kkbert.questions import LABEL, MATCH, NO_MATCH
from core.kkbert.text import occurrences, readable
from medrounds.stories.case import Ask, Case, Offer, Passage, Worth, live_version, measure_of
from medrounds.stories.masking import identifiers_in
from medrounds.tasks.qa.dataset import QADataset
from medrounds.tasks.qa.queues import Listing

MOST_FACTS = 6
MOST_PAIRS_TRIED = 5000


def freeze(dataset: QADataset, pair: str | Sequence[str]) -> Case:
    """`pair` is an item's id, or any question and answer."""
    version = live_version(dataset)
    if isinstance(pair, str | int):
        item, texts = str(pair), dataset.texts(str(pair))
    elif len(pair) == 2:
        item, texts = dataset.item_of(*pair) or WHOLE_DATASET, (pair[0], pair[1])
    else:
        raise UserError(tr("Give a pair as its id, or as a question and an answer."))
    explained, listing = dataset.explain(*texts), Listing(dataset)
    same_question = listing.table(listing.pairs.rows_with(readable(texts[0])))
    own = same_question[same_question["id"] == item]
    asked = Ask(
        topic="pair",
        item=item,
        question=LABEL if item else "",
        options=(MATCH, NO_MATCH),
        model=MATCH if explained.match else NO_MATCH,
        label=next(iter(own["label"].dropna()), None),
        score=explained.probability,
        threshold=explained.threshold,
    )
    return Case(
        task=dataset.task.name,
        item=item,
        subject=item or list(texts),
        version=version.number,
        is_sample=dataset.is_sample,
        is_held_out=((same_question["split"] == "test") & ~same_question["out_of_fold"]).all(),
        asks=[asked],
        worth=Worth.of(measure_of(version, "Accuracy")),
        passages=[
            Passage(
                text=side.original,
                marks=[at for word in explained.keywords for at in occurrences(side.folded, word)],
            )
            for side in explained.texts
        ],
        facts=[(t.head, t.relation, t.tail) for t in explained.triples[:MOST_FACTS]],
        identifiers=identifiers_in(own.to_dict("records")),
    )


def candidates(dataset: QADataset) -> list[Offer]:
    live_version(dataset)
    listing = Listing(dataset)
    scores, threshold = listing.scores, listing.scores.threshold
    is_other = (scores.table["out_of_fold"] | scores.table["inherited"]).to_numpy()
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
