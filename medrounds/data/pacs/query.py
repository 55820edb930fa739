"""Which PACS is asked, what is asked of it, and what a search found. None of it needs the client."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from typing import Self
from urllib.parse import urlsplit

from pydantic import BaseModel

from core.common.errors import UserError
from core.common.language import tr, trn
from medrounds.settings import Settings
from medrounds.task import Task
from medrounds.task_scope import TaskWorkspace

Day = date | str | None
IDS_IN_NOTE = 10
NARROW_ENOUGH = 4
"""Characters beside the wildcards, without which a search would list much of the PACS."""


class Query(BaseModel, frozen=True):
    """Studies of these patients, or of all, from `since` to `until`. Both days are included."""

    patients: list[str] | None = None
    since: date | None = None
    until: date | None = None
    any_part: bool = False
    """Also take radiographs whose tags name another body part. Some devices fill them in wrongly."""

    @classmethod
    def of(
        cls, patients: str | Iterable[str] | None, since: Day, until: Day, any_part: bool
    ) -> Self:
        """Raises a `UserError` for a query that is malformed, or would take the whole PACS."""
        given = [patients] if isinstance(patients, str) else [] if patients is None else patients
        ids = list(dict.fromkeys(filter(None, (str(each).strip() for each in given))))
        # A cohort that came out empty must not fetch every patient of those days.
        if patients is not None and not ids:
            raise UserError(tr("The list of patients is empty."))
        if wild := [each for each in ids if re.search(r"[*?\\]", each)]:
            raise UserError(
                tr("Give each patient's id in full. “{id}” has a wildcard.", id=wild[0])
            )
        query = cls(patients=ids or None, since=_day(since), until=_day(until), any_part=any_part)
        if not (ids or query.since):
            raise UserError(tr("Name some patients, or the first day to import."))
        if query.since and query.until and query.since > query.until:
            raise UserError(tr("The first day is after the last day."))
        return query

    def filters(self) -> list[dict[str, str]]:
        """The DICOM attributes of each search that it takes."""
        days = "-".join(_dicom_date(each) for each in (self.since, self.until))
        when = {"StudyDate": days} if self.since or self.until else {}
        ids = [each for patient in self.patients or [] for each in _spellings(patient)]
        return [when | {"PatientID": each} for each in ids] or [when]

    def covers(self, patient: str, day: str) -> bool:
        """Whether a study was asked for. A PACS may ignore a filter, or match ids loosely."""
        first, last = _dicom_date(self.since), _dicom_date(self.until)
        is_in_time = first <= day and (not last or "" < day <= last)
        return is_in_time and (not self.patients or patient in self.patients)


class Study(BaseModel):
    """One study that matches. `new` has the series' and the image's UID of each file to fetch."""

    uid: str
    patient: str
    date: str
    description: str
    new: list[tuple[str, str]] = []
    held: int = 0
    left_out: list[str] = []
    """Why, once for each file. A study that is left out unopened has one reason."""


class Found(BaseModel):
    """The preview of an import from a PACS. No pixels were fetched for it."""

    studies: list[Study]
    unknown_patients: list[str] = []
    erased_patients: int = 0
    any_part: bool = False

    @property
    def assumed(self) -> dict[str, str]:
        """What the reader has to be told, so that it takes what the search took."""
        return {"body": "chest"} if self.any_part else {}

    @property
    def new_images(self) -> int:
        """How many files an import would fetch."""
        return sum(len(each.new) for each in self.studies)

    def summary(self) -> str:
        """What was found and how much of it is new, in words."""
        patients = len({each.patient for each in self.studies})
        return tr(
            "Found {studies} of {patients}. New images: {new:,}. Already in the data set: {held:,}.",
            studies=trn("{count:,} study", "{count:,} studies", len(self.studies)),
            patients=trn("{count:,} patient", "{count:,} patients", patients),
            new=self.new_images,
            held=sum(each.held for each in self.studies),
        )

    def notes(self) -> list[str]:
        """A sentence for each reason why something that was asked for is not fetched."""
        causes = [cause for each in self.studies for cause in each.left_out]
        notes = [
            tr("Not fetched ({count:,}): {cause}", count=causes.count(cause), cause=cause)
            for cause in dict.fromkeys(causes)
        ]
        if unknown := self.unknown_patients:
            ids = ", ".join(unknown[:IDS_IN_NOTE] + ["…"] * (len(unknown) > IDS_IN_NOTE))
            notes.append(
                tr("Patients with no such study: {count:,} ({ids}).", count=len(unknown), ids=ids)
            )
        if count := self.erased_patients:
            notes.append(
                tr("Patients who were erased from this data set stay out: {count:,}.", count=count)
            )
        return notes


def address() -> str | None:
    """The PACS's address, which holds no credentials, or None if none is set."""
    if (url := Settings().pacs_url) is None:
        return None
    try:
        parts = urlsplit(url)
        is_plain = parts.hostname and parts.port != 0 and not ("@" in url or parts.query)
    except ValueError:
        is_plain = False
    if not is_plain or parts.scheme not in ("http", "https"):
        raise UserError(
            tr(
                "MEDROUNDS_PACS_URL must be a plain address, such as "
                "https://pacs.example.org/dicom-web. Give credentials in MEDROUNDS_PACS_USER and "
                "MEDROUNDS_PACS_PASSWORD, or in MEDROUNDS_PACS_TOKEN."
            )
        )
    return url.rstrip("/")


def dicom_task(workspace: TaskWorkspace) -> Task:
    """The task whose data sets take what a PACS sends."""
    return next(task for task in workspace.tasks.values() if task.reads_dicom)


def _spellings(patient: str) -> set[str]:
    """Orthanc 1.10 does not decode a query, so it finds an id such as 24/0071 only by wildcard."""
    loose = re.sub(r"[^A-Za-z0-9_.-]+", "*", patient)
    return {patient, loose} if len(loose.replace("*", "")) >= NARROW_ENOUGH else {patient}


def _day(given: Day) -> date | None:
    if isinstance(given, datetime):
        return given.date()
    if not isinstance(given, str):
        return given
    with suppress(ValueError):
        return date.fromisoformat(given.strip())
    raise UserError(tr("Write a day as 2024-03-31, and not as “{day}”.", day=given))


def _dicom_date(day: date | None) -> str:
    return day.isoformat().replace("-", "") if day else ""
