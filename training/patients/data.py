"""A snapshot as patients' visits, and each visit as a training example."""

import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from core.formats.imported import WHOLE_DATASET
from core.medst import lexicon, questions, reports, visits
from core.medst.leads import Leads
from core.medst.questions import ABSENT, BOX, FINDING, LATERAL, PRESENT, UNCERTAIN, VIEW
from core.medst.regions import Region, teaching_regions
from core.medst.visits import Progression, Visit
from core.vocabulary import finding_phrases
from training.patients.sampling import Choice, some_runs
from training.snapshot import Snapshot

FEWEST_EXAMPLES = 3
"""A finding gets a score once this many training visits have it, and as many do not."""
FEWEST_PATIENTS_FOR_A_WORD = 3


@dataclass(frozen=True)
class TrainingExample:
    """A visit and its targets.

    `text` is the report or, without one, sentences made from the labels. It may be empty.
    """

    visit: Visit
    text: str
    findings: dict[str, bool]
    regions: list[Region]


class PatientData:
    """The patients of a snapshot, with their labels applied. `choose` selects the images to read."""

    def __init__(
        self,
        snapshot: Snapshot,
        choose: Choice | None = None,
        *,
        with_reference: bool = False,
        imported_boxes: bool = True,
    ) -> None:
        """Reference labels are for scoring, so training never asks for them."""
        items, labels = snapshot.items, snapshot.labels
        is_imported = labels["source"] == "import"
        asked = labels["question"][is_imported & FINDING.mask(labels["question"])].unique()
        self._imported_findings = {FINDING.subject(question) for question in asked}
        # The set may have its own name for a common finding, such as a Chinese one.
        names = map(FINDING.subject, labels["question"][FINDING.mask(labels["question"])].unique())
        self._own_names = {lexicon.standard_name(name): name for name in sorted(names)[::-1]}
        if not imported_boxes:
            labels = labels[~(is_imported & BOX.mask(labels["question"]))]
        if with_reference and (reference := snapshot.table("reference")) is not None:
            values = pd.Series(map(json.loads, reference["value"]), reference.index, object)
            labels = pd.concat([reference.assign(value=values, source="import"), labels])
        if choose:
            items = items[choose(items, labels)]
            labels = labels[labels["item"].isin([WHOLE_DATASET, *items["id"]])]
        self._labels = labels
        facts = visits.answers_by_item(labels[labels["item"] == WHOLE_DATASET])
        self.phrases = finding_phrases(facts[WHOLE_DATASET])
        disputes = snapshot.disputes.assign(value=None, source="votes")
        said = pd.concat([labels, disputes[disputes["item"].isin(items["id"])]])
        records = items.to_dict("records")
        self.images = visits.radiographs(records, Leads(items), said, snapshot.files)
        self.patients = visits.patients(self.images)

    def timelines(self, split: str) -> list[list[Visit]]:
        """The visits of each patient in this split, in time order."""
        return [own for own in self.patients.values() if own[0].main.record["split"] == split]

    def visits(self, split: str) -> list[Visit]:
        """All visits of this split, patient by patient."""
        return [visit for own in self.timelines(split) for visit in own]

    def progressions(self, split: str) -> list[Progression]:
        """All progression labels of this split, both stated and derived."""
        return [each for own in self.timelines(split) for each in visits.progressions(own)]

    def example(self, visit: Visit) -> TrainingExample:
        """The visit's training targets. Disputed findings and their regions are left out."""
        said = visit.findings()
        report = visit.report if lexicon.words(visit.report) else ""
        known = {
            name: value == PRESENT for name, value in said.items() if value in (PRESENT, ABSENT)
        }
        if report:
            # What the set has no labels for is read from the report. That is never scored against.
            read = reports.findings_in(report, self.phrases)
            known |= {
                name: presence == PRESENT
                for spelling, presence in read.items()
                if presence != UNCERTAIN
                if (name := self._own_names.get(spelling, spelling)) not in said
                if name not in self._imported_findings
                if not visit.is_disputed(FINDING.of(name))
            }
        present, absent = ([n for n in sorted(known) if known[n] == want] for want in (True, False))
        text = report or lexicon.sentences_from_labels(
            present, absent, zlib.crc32(visit.main.id.encode())
        )
        return TrainingExample(visit, text, known, teaching_regions(visit))

    def runs(self, length: int, most: int | None = None) -> list[list[TrainingExample]]:
        """Training visits in runs of consecutive times. One with no place in a run is a run of one."""
        runs: list[list[Visit]] = []
        for own in self.timelines("train"):
            ordered = visits.steps(own)
            runs += [ordered[start : start + length] for start in range(0, len(ordered), length)]
            placed = set(map(id, ordered))
            runs += [[visit] for visit in own if id(visit) not in placed]
        if most:
            runs = some_runs(runs, self._labels, most)
        return [[self.example(visit) for visit in run] for run in runs]


def size_and_laterals(snapshot: Snapshot) -> tuple[int, int]:
    """The longest side of any image, and the number of training laterals, for `Settings.suited_to`."""
    items, labels = snapshot.items, snapshot.labels
    corrected = labels[labels["question"] == VIEW].set_index("item")["value"]
    is_lateral = items["id"].map(corrected).astype("str").fillna(items["view"]) == LATERAL
    laterals = (is_lateral & (items["split"] == "train")).sum()
    return int(items[["width", "height"]].max(axis=None)), int(laterals)


def has_chinese_reports(snapshot: Snapshot) -> bool:
    """Whether the training patients' reports are mostly in Chinese, going by the first thousand."""
    texts = snapshot.items["report"][snapshot.items["split"] == "train"].dropna()
    return reports.is_chinese("".join(texts[texts != ""][:1000]))


def learnable_findings(examples: Sequence[TrainingExample]) -> list[str]:
    """The findings that have enough examples, both present and absent, to be learned."""
    counts = Counter(pair for example in examples for pair in example.findings.items())
    names = {name for name, _ in counts}
    return sorted(n for n in names if min(counts[n, True], counts[n, False]) >= FEWEST_EXAMPLES)


def learnable_progressions(labels: Sequence[Progression]) -> list[str]:
    """The findings that have enough progression labels to be learned."""
    counts = Counter(each.finding for each in labels)
    return sorted(name for name, count in counts.items() if count >= FEWEST_EXAMPLES)


def vocabulary(examples: Sequence[TrainingExample], findings: Sequence[str]) -> list[str]:
    """The words that count as learned: those of several patients, and the findings' names.

    A rarer word is hardly learned, and might identify someone.
    """
    patients = defaultdict(set)
    for example in examples:
        mentions = reports.mentions(example.text)
        named = [each.finding for each in mentions if not each.denied]
        denied = [each for each in mentions if each.denied]
        # A finding that is only ever denied has never been seen.
        told = [
            unit.text
            for unit in lexicon.units(example.text)
            if unit.is_word and not any(each.start <= unit.start < each.end for each in denied)
        ]
        boxed = [region.phrase for region in example.regions if region.inside]
        for word in [*told, *lexicon.words(" ".join([*named, *boxed]))]:
            patients[word].add(example.visit.patient)
    common = {word for word, own in patients.items() if len(own) >= FEWEST_PATIENTS_FOR_A_WORD}
    return sorted(common.union(lexicon.words(" ".join(filter(questions.is_name, findings)))))
