"""A patient data set as the tables that the Python API returns and an export writes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from core.common.text_search import TextSearch
from core.medst.questions import (
    ABSENT,
    BOX,
    FINDING,
    LATERAL,
    MAP,
    PRESENT,
    PROGRESSION,
    REPORT,
    VIEW,
)
from core.medst.visits import CLOCKS, Radiograph, Visit, answers_by_item, stored_text
from medrounds.cache import ITEMS, LABELS, cached_until
from medrounds.store import log
from medrounds.tasks.patients.records import PatientRecords

BY_PEOPLE = (log.VOTES, log.RULING)


def patients(
    dataset: PatientRecords,
    search: str,
    finding: str | None,
    least_visits: int,
    lateral: bool,
    report: bool,
    split: str | None,
) -> pd.DataFrame:
    """The patients who pass all these filters. With a `search`, matches in the id come first."""
    known = dataset.lookup()
    found = _patients(dataset)
    kept = (found["visits"] >= least_visits) & (found["lateral"] >= lateral)
    kept &= (found["report"] >= report) & (found["split"] == (split or found["split"]))
    if finding:
        kept &= _having(dataset, dataset.finding_name(finding))
    if search:
        hits = _search(dataset).holding_any([search])
        kept &= known.patients_among(hits)
    found = found[kept]
    if search:
        in_id = found.index.str.contains(search, case=False, regex=False)
        closeness = in_id.astype(int) + (found.index.str.lower() == search.lower())
        found = found.iloc[(-closeness).argsort(kind="stable")]
    return found.rename_axis("patient").reset_index()


@cached_until(ITEMS, LABELS, maxsize=16)
def corrections(dataset: PatientRecords) -> list[dict[str, str]]:
    """People's corrected reports, and their corrected views: two dictionaries by image id."""
    return [
        dict(dataset.labels(q, by_people=True)[["item", "value"]].values) for q in (REPORT, VIEW)
    ]


@cached_until(ITEMS, corrections, maxsize=16)
def reports(dataset: PatientRecords) -> pd.Series:
    """Each image's report, with its visit's correction in place of the imported text."""
    items = dataset.items("id", "report")
    visits = dataset.visits_of(corrections(dataset)[0])
    return _replaced(
        items, "report", {i: v.report for i, v in visits.items() if REPORT in v.answers}
    )


def _replaced(items: pd.DataFrame, column: str, by_item: dict[str, str]) -> pd.Series:
    return (
        items["id"].map(by_item).astype("str").fillna(items[column]) if by_item else items[column]
    )


@cached_until(ITEMS, corrections)
def is_lateral(dataset: PatientRecords) -> np.ndarray:
    """A mask of the items, by their views as corrected."""
    return (
        _replaced(dataset.lookup().items, "view", corrections(dataset)[1]) == LATERAL
    ).to_numpy()


@cached_until(ITEMS)
def successive_visits(dataset: PatientRecords) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the lead images that have an earlier visit, and the rows of those visits' leads."""
    known = dataset.lookup()
    clocks = known.items.reindex(columns=CLOCKS).replace("", None)
    # As in `visits.clock_of`, a patient's times come from the column that has most of them.
    best = clocks.notna().groupby(known.items["group"]).transform("sum").to_numpy().argmax(1)
    times = clocks.rank(method="dense").to_numpy(float)[np.arange(len(best)), best]
    timed = known.items[["group", "visit"]].assign(time=times)[known.is_lead].dropna()
    timed = timed.sort_values(["group", "time"], kind="stable").drop_duplicates(["group", "visit"])
    timed = timed.drop_duplicates(["group", "time"])
    later = np.flatnonzero(timed["group"].duplicated())
    return timed.index.to_numpy()[later], timed.index.to_numpy()[later - 1]


@cached_until(ITEMS, corrections)
def _patients(dataset: PatientRecords) -> pd.DataFrame:
    known = dataset.lookup()
    return known.patients.assign(
        lateral=known.patients_among(is_lateral(dataset)),
        report=known.patients_among((reports(dataset) != "").to_numpy()),
    )[["visits", "lateral", "report", "split"]]


@cached_until(ITEMS, corrections)
def _search(dataset: PatientRecords) -> TextSearch:
    items = dataset.items("group", "file")
    return TextSearch(items["group"], items["file"], reports(dataset))


def _having(dataset: PatientRecords, finding: str) -> np.ndarray:
    """A mask of the lookup's patients."""
    is_present = dataset.answers(FINDING.of(finding))["value"] == PRESENT
    return dataset.lookup().patients_among(is_present.to_numpy())


def visit_rows(visits: Sequence[Visit]) -> pd.DataFrame:
    """These visits as a table, with the file names of their images."""

    def file(image: Radiograph | None) -> str | None:
        return image.get("file") if image else None

    rows = [
        (v.key, v.day, file(v.frontal), file(v.lateral), v.report or None, v.step, v.main.id)
        for v in visits
    ]
    columns = ["visit", "day", "frontal", "lateral", "report", "step", "item"]
    return pd.DataFrame(rows, columns=columns).astype({"day": float, "step": "Int64"})


def boxes(dataset: PatientRecords) -> pd.DataFrame:
    """A row for each box, without those around a finding that people have since called absent."""
    labels, files = dataset.labels(prefix=BOX.prefix), dataset.workspace.files
    corrected = _corrected_visits(dataset)
    rows = [
        (item, stored_text(files, BOX.subject(question)), *box)
        for item, question, own in labels[["item", "question", "value"]].to_numpy()
        if not is_overruled(corrected.get(item), question)
        for box in own
    ]
    return pd.DataFrame(rows, columns=["item", "phrase", "x", "y", "width", "height"])


def _corrected_visits(dataset: PatientRecords) -> dict[str, Visit]:
    return dataset.visits_of(dataset.corrected_images())


def is_overruled(visit: Visit | None, question: str) -> bool:
    """Whether this is the question for a box around a finding that people have called absent."""
    key = BOX.find(question)
    return bool(visit and key and visit.by_people.get(FINDING.of(key)) == ABSENT)


def labelled_items(dataset: PatientRecords) -> pd.DataFrame:
    """A plain manifest. People's answers about a visit stand in the rows of all its images."""
    known, answers = dataset.lookup(), answers_by_item(dataset.labels())
    corrected = _corrected_visits(dataset)

    def row(record: dict[str, Any]) -> dict[str, Any]:
        said = answers[record["id"]]
        if visit := corrected.get(record["id"]):
            [own] = (image for image in visit.images if image.id == record["id"])
            said = {
                question: value
                for question, value in {**own.answers, **visit.by_people}.items()
                if value is not None and not (value and is_overruled(visit, question))
            }
        image = Radiograph(record, said, dataset.workspace.files)
        changes = [
            {"finding": finding, "prior": known.by_tag[prior], "change": change}
            for (finding, prior), change in PROGRESSION.select(image.answers).items()
            if prior in known.by_tag
        ]
        return (
            record
            | {"view": said.get(VIEW, record["view"])}
            | {"report": image.text(said[REPORT]) if REPORT in said else image.get("report") or ""}
            | {FINDING.of(name): image.answers.get(FINDING.of(name)) for name in names}
            | {
                column: {
                    image.text(key): value for key, value in kind.select(image.answers).items()
                }
                or None
                for column, kind in (("boxes", BOX), ("maps", MAP))
            }
            | {"progression": changes or None}
        )

    names = dataset.finding_names()
    return pd.DataFrame(map(row, known.items.to_dict("records")))
