"""A data set of patients' radiographs, as users of the Python API meet it."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from core.common.progress import Progress
from core.medst import questions
from core.medst.questions import ABSENT, BOX, FINDING, MAP, PRESENT, PROGRESSION, REPORT, VIEW
from medrounds.labelling import Decision
from medrounds.tasks.patients import tables
from medrounds.tasks.patients.orders import LIKELY
from medrounds.tasks.patients.records import PatientRecords
from medrounds.terminal import progress_bar

if TYPE_CHECKING:
    from medrounds.tasks.patients.live import LivePatientModel


class PatientDataset(PatientRecords):
    """Patients' visits, what people say of them, and what the model sees in them."""

    def patients(
        self,
        search: str = "",
        *,
        finding: str | None = None,
        least_visits: int = 1,
        lateral: bool = False,
        report: bool = False,
        split: str | None = None,
    ) -> pd.DataFrame:
        """`patient`, `visits`, `lateral`, `report`, `split`. `search` looks in ids and reports."""
        return tables.patients(self, search.strip(), finding, least_visits, lateral, report, split)

    def visits(self, patient_id: str) -> pd.DataFrame:
        """A row for each frontal image or lone lateral, in time order, those of unknown time last.

        `day` is missing where the set gives only an order, and `step` where it gives none.
        """
        return tables.visit_rows(self.timeline(patient_id))

    def live_model(self) -> "LivePatientModel":
        """The first call imports torch and loads the model."""
        from medrounds.tasks.patients.live import live_patient_model

        return live_patient_model(self)

    def attention(
        self, image_path: str | Path, phrase: str, *, progress: Progress | None = None
    ) -> np.ndarray:
        """Where a phrase is in any image file: its height by its width, with 1 at the peak.

        The map follows the boxes drawn so far, with or without a trained version.
        """
        from core.medst.maps import full_size
        from medrounds.tasks.patients.live_map import LiveMap

        with progress_bar(progress) as report:
            found = LiveMap(self, phrase, report)
        layer = found.of_file(Path(image_path).expanduser())
        if unlearned := found.unlearned:
            message = f"The model never learned “{', '.join(unlearned)}”, so this map means little."
            warnings.warn(message, stacklevel=2)
        return full_size(layer)

    def what_next(
        self, finding: str | None = None, order: str = LIKELY, *, progress: Progress | None = None
    ) -> pd.DataFrame:
        """The training visits to look at next, as `patient` and `item`, the most useful first.

        `order` is "likely" (positives without a box), "uncertain", "change" or "variety". Only the
        last needs no `finding`.
        """
        from medrounds.tasks.patients.what_next import what_next

        with progress_bar(progress) as report:
            return what_next(self, order, finding, report)

    def queue_items(self, question: str, items: Sequence[str] | None) -> Sequence[str]:
        """Boxes are asked for in the order of `what_next`, and a change only where there is a prior."""
        if items is None and question in BOX:
            from medrounds.tasks.patients.what_next import boxes_next

            with progress_bar() as report:
                return boxes_next(self, question, report)
        items = super().queue_items(question, items)
        if question in PROGRESSION and not PROGRESSION.subject(question).prior:
            known = self.lookup()
            later = set(known.leads.ids[tables.successive_visits(self)[0]])
            return [item for item in items if known.leads.of(item) in later]
        return items

    def proposes(self, question: str) -> bool:
        return question in BOX

    def findings(
        self, image_paths: Sequence[str | Path] | str | Path, *, progress: Progress | None = None
    ) -> pd.DataFrame:
        """A row for each image file, and the live model's probability of each finding."""
        paths = [image_paths] if isinstance(image_paths, str | Path) else list(image_paths)
        model = self.live_model().model
        with progress_bar(progress) as report:
            found = model.findings([Path(path).expanduser() for path in paths], report)
        return pd.DataFrame(found, list(map(str, paths)), model.knowledge.findings)

    def live_answer(self, item: str, question: str) -> Any:
        if self.models.live_number() is None:
            return None
        timeline = self.timeline(self.lookup().patient_of(item), every_image=True)
        return self.live_model().answer(timeline, self.visit_of(item), item, question)

    def reports(self) -> pd.Series:
        """For each row of `items`, its report: the visit's corrected one, or else the imported."""
        return tables.reports(self)

    def boxes(self) -> pd.DataFrame:
        """`item`, `phrase`, `x`, `y`, `width` and `height`, in each image's own pixels."""
        return tables.boxes(self)

    def labelled_items(self) -> pd.DataFrame:
        return tables.labelled_items(self)

    def judge(self, item: str, finding: str, judgement: str | None) -> None:
        """Say that a finding is present, absent or uncertain. None withdraws what you said."""
        self.record([Decision(item, FINDING.of(self.finding_name(finding)), judgement)])

    def judge_progression(self, item: str, prior: str, finding: str, change: str | None) -> None:
        """From the image `prior` to `item`: improving, stable or worsening."""
        self.record(
            [Decision(item, questions.progression(self.finding_name(finding), prior), change)]
        )

    def draw(self, item: str, phrase: str, *boxes: Sequence[float]) -> None:
        """Say where a phrase is, as x, y, width and height. This replaces its earlier boxes.

        A box around a finding that is labelled absent also says that it is present.
        """
        drawn = [[float(n) for n in box] for box in boxes]
        decisions = [Decision(item, BOX.of(key := self.phrase_key(phrase)), drawn)]
        if drawn and self.visit_of(item).answers.get(FINDING.of(key)) == ABSENT:
            decisions.append(Decision(item, FINDING.of(key), PRESENT))
        self.record(decisions)

    def judge_map(self, item: str, phrase: str, right: bool, region: Sequence[float]) -> None:
        """Say whether the phrase is in `region`, where the map was hot."""
        verdict = {"right": right, "region": [float(n) for n in region]}
        decision = Decision(item, MAP.of(self.phrase_key(phrase)), verdict)
        self.record([decision], version_shown=self.models.live_number())

    def correct_view(self, item: str, view: str | None) -> None:
        """Say that an image is a frontal or a lateral. None withdraws what you said."""
        self.record([Decision(item, VIEW, view)])

    def correct_report(self, item: str, text: str) -> None:
        """Replace the report of this image's visit."""
        self.record([Decision(item, REPORT, self.store_text(text))])
