"""An expansion as a case: a few examples, and the first entities that the model adds to them."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Self

from core.common.errors import UserError
from core.common.language import tr, tr_noop, trn
from core.multiexpan.classes import EntityClass
from core.multiexpan.questions import CLASS, MEMBER, NOT_MEMBER
from medrounds.contract.cases import Case, Offer, Options, Passage, Performance, Poll
from medrounds.masking import Masker
from medrounds.stories.offers import live_version
from medrounds.tasks.entities.class_tree import ClassTree
from medrounds.tasks.entities.dataset import EntityDataset
from medrounds.tasks.entities.ranking import Ranker

SUGGESTIONS, SEEDS, MOST_EXAMPLES = 8, 3, 8
MOST_CLASSES_TRIED = 40
LEAD_IN = 36
"""Characters shown before a mention, in a sentence that has to be cut."""


class ExpansionCase(Case, frozen=True):
    """`about` is the class's name, if it has one. There is a poll for each suggestion, best first."""

    figure = Path(__file__).with_suffix(".html")
    answer_names = {MEMBER: tr_noop("Yes"), NOT_MEMBER: tr_noop("No")}
    polls_in_figure = True
    rulings_bias_score = False
    sample_position = 2
    sample_notes = {
        "typical": tr_noop(
            "A third model is given a few examples and suggests more of their kind, from the "
            "sentences in which they occur."
        ),
        "failing": tr_noop(
            "Here it ranks outsiders above true members. Each one that a person rejects moves "
            "the list at once."
        ),
    }

    about: str = ""
    examples: list[str] = []

    @classmethod
    def capture(
        cls,
        dataset: EntityDataset,
        subject: str | Sequence[str],
        *,
        of_class: str | None = None,
        method: str = "blend",
        exclusive: bool = False,
    ) -> Self:
        """Expand `subject`, which is a class or a list of seeds.

        With `of_class`, the seeds test that class fairly: entities whose labels the model was
        trained on are not suggested.
        """
        version, ranker, tree = live_version(dataset), dataset.ranker(), dataset.classes
        if isinstance(subject, str):
            key: str | None = subject if subject in tree.classes else tree.get(subject).key
            judgements = tree.judgements(key or "")
        else:
            key, judgements = (
                of_class,
                dict.fromkeys(map(ranker.lookup.resolve, subject), MEMBER),
            )
        rows, learned = ranker.lookup.corpus.rows, ranker.space.learned_entities
        members = list(rows.among(e for e, value in judgements.items() if value == MEMBER))
        rivals = tree.others(key or "") if exclusive else []
        siblings = tree.others(key or "") if isinstance(subject, str) else None
        left_out = learned if of_class else ()
        found = _suggested(ranker, judgements, left_out, method, rivals, siblings)
        if not found:
            raise UserError(tr("The model has nothing more to suggest for this class."))
        truth = _truth(tree, key, _references(dataset), found)
        polls = [
            Poll(
                topic="member",
                about=each.name,
                item=each.entity,
                question=CLASS.of(key) if key in tree.classes else "",
                options=(MEMBER, NOT_MEMBER),
                model=MEMBER,
                label=truth.get(each.entity),
                evidence=_passage(*each.sentence) if each.sentence else None,
            )
            for each in ranker.explain(members, found)
        ]
        first_ten = (m for m in version.measures if m.metric.startswith("P@10,") and not m.part)
        return cls(
            task=dataset.task.name,
            item="",
            subject=subject if isinstance(subject, str) else list(subject),
            options={"of_class": of_class, "method": method, "exclusive": exclusive},
            version=version.number,
            is_sample=dataset.is_sample,
            is_held_out=learned.isdisjoint(found),
            about=_name(tree, key),
            examples=ranker.lookup.names(members[:MOST_EXAMPLES]),
            polls=polls,
            performance=Performance.of(next(first_ten, None)),
        )

    @classmethod
    def candidates(cls, dataset: EntityDataset) -> list[Offer]:
        """Each class, from three members. It fails if an outsider is suggested over a member."""
        ranker, tree, references = dataset.ranker(), dataset.classes, _references(dataset)
        learned, rows, found = ranker.space.learned_entities, ranker.lookup.corpus.rows, []
        keys = dict.fromkeys([*(each.key for each, _ in tree.walk()), *references])
        for key in list(keys)[:MOST_CLASSES_TRIED]:
            judged = tree.classes[key].members if key in tree.classes else []
            members = list(rows.among([*judged, *references.get(key, [])]))
            seeds = sorted(members, key=lambda entity: entity not in learned)[:SEEDS]
            if not (findable := set(members) - learned - set(seeds)):
                continue
            suggested = _suggested(ranker, dict.fromkeys(seeds, MEMBER), learned)
            right = len(findable.intersection(suggested))
            wrong = list(_truth(tree, key, references, suggested).values()).count(NOT_MEMBER)
            missed = min(wrong, len(findable) - right)
            if right or missed:
                margin = (-missed or right) / SUGGESTIONS
                found.append(Offer(seeds, {"of_class": key}, _name(tree, key), margin))
        return found

    @classmethod
    def subject_text(
        cls, dataset: EntityDataset, subject: str | Sequence[str], options: Options
    ) -> str:
        if isinstance(subject, str):
            return _name(dataset.classes, subject)
        lookup = dataset.lookup()
        return ", ".join(lookup.names([lookup.resolve(each) for each in subject]))

    @classmethod
    def poll_text(cls, poll: Poll) -> str:
        return tr("Does {name} belong?", name=poll.about)

    @classmethod
    def offer_outcome(cls, offer: Offer) -> str:
        if offer.margin >= 0:
            return tr("It finds the members.")
        return tr("It prefers outsiders to members.")

    def headline(self) -> str:
        if self.about:
            return tr("Which of these belong in “{name}”?", name=self.about)
        return tr("Which of these belong with the examples?")

    def describe_performance(self, performance: Performance) -> str:
        claim = tr_noop(
            "Across {units}, with the answers kept out of training, this model’s first ten "
            "suggestions made {model} of the possible hits"
        )
        units = trn("{count:,} class", "{count:,} classes", performance.units)
        return performance.sentence(claim, units=units)

    def tally(self) -> str:
        labels = [poll.label for poll in self.polls]
        return tr(
            "The model suggests all {count}. By the labels: {right} right, {wrong} wrong, "
            "{unknown} not judged.",
            count=len(labels),
            right=labels.count(MEMBER),
            wrong=labels.count(NOT_MEMBER),
            unknown=labels.count(None),
        )

    def summary(self) -> str:
        return ", ".join(self.examples)

    def feedback_topic(self) -> str:
        return self.about

    def text_masked(self, masker: Masker) -> Self:
        examples = list(map(masker.text, self.examples))
        return super().text_masked(masker).replace(about=masker.text(self.about), examples=examples)

    @staticmethod
    def near_mention(sentence: Passage) -> Passage:
        """The sentence with a long beginning cut off, so that its mention shows on one line."""
        [(start, end)] = sentence.marks
        if start <= 2 * LEAD_IN:
            return sentence
        cut = start - LEAD_IN
        return Passage(text="…" + sentence.text[cut:], marks=[(start - cut + 1, end - cut + 1)])


def _suggested(
    ranker: Ranker,
    judgements: Mapping[str, str],
    left_out: Collection[str],
    method: str = "blend",
    rivals: Sequence[EntityClass] = (),
    siblings: Sequence[EntityClass] | None = None,
) -> list[str]:
    top = 8 * SUGGESTIONS
    while True:
        ranked = ranker.rank(judgements, top, method, rivals, siblings)["id"].tolist()
        found = [entity for entity in ranked if entity not in left_out][:SUGGESTIONS]
        if len(found) == SUGGESTIONS or top >= SUGGESTIONS + len(left_out):
            return found
        top *= 8


def _references(dataset: EntityDataset) -> dict[str, list[str]]:
    table = dataset.table("reference")
    return (
        {} if table is None else {key: list(own) for key, own in table.groupby("class")["entity"]}
    )


def _truth(
    tree: ClassTree, key: str | None, references: dict[str, list[str]], found: list[str]
) -> dict[str, str]:
    """A reference lists a class in full. Elsewhere, an entity that nobody judged stays unknown."""
    known = dict.fromkeys(found, NOT_MEMBER) if key in references else {}
    known |= dict.fromkeys(references.get(key or "", []), MEMBER)
    known |= tree.judgements(key or "")
    return {e: MEMBER if known[e] == MEMBER else NOT_MEMBER for e in found if e in known}


def _name(tree: ClassTree, key: str | None) -> str:
    known = tree.classes.get(key or "")
    return (known.name if known else key) or ""


def _passage(before: str, mention: str, after: str) -> Passage:
    return Passage(text=before + mention + after, marks=[(len(before), len(before + mention))])
