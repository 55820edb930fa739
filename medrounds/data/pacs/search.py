"""Finds which of a PACS's images a data set lacks, and downloads them."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import compress
from pathlib import Path
from typing import TypeVar

from core.common.errors import FileError, UserError
from core.common.files import text_digest
from core.common.language import tr, tr_noop
from core.common.progress import Progress, in_steps
from core.formats.xray import dicom
from medrounds.contents import Contents
from medrounds.data.pacs.archive import Archive, Instance, Match
from medrounds.data.pacs.erased import ErasedImages
from medrounds.data.pacs.query import Found, Query, Study

REQUESTS_AT_ONCE = 4
"""Few, since clinicians use the same server."""
RADIOGRAPHY = {"CR", "DX", "DR", "RG", "OT", "SC"}
"""The modalities under which a radiograph may be filed. Other studies are not opened."""

Asked = TypeVar("Asked")
Reply = TypeVar("Reply")


def search(query: Query, dataset: Contents | None, progress: Progress) -> Found:
    """The matching studies, by patient and date. New files are judged by their headers alone."""
    with Archive() as archive:
        pages = _each(archive.studies, query.filters(), tr_noop("Searching the PACS"), progress)
        matches = {
            each.one("StudyInstanceUID"): each
            for page in pages
            for each in page
            if query.covers(each.one("PatientID"), each.one("StudyDate"))
        }
        studies = {uid: _study(each) for uid, each in matches.items()}
        opened = [uid for uid, study in studies.items() if not study.left_out]
        listed = _each(archive.instances, opened, tr_noop("Listing the studies"), progress)
        files = list({each.uid: each for own in listed for each in own}.values())
        held = set(compress(files, dataset.rows_of([f.uid for f in files]) >= 0 if dataset else []))

        erased = ErasedImages(dataset)
        gone = {_person(studies[f.study]) for f in files if f not in held and f.uid in erased}
        named = {each.patient for each in studies.values()}
        studies = {uid: each for uid, each in studies.items() if _person(each) not in gone}
        new = [each for each in files if each not in held and each.study in studies]
        causes = _each(
            lambda each: _refusal(archive, each, query.any_part),
            new,
            tr_noop("Reading headers"),
            progress,
        )
    for each in held:
        if each.study in studies:
            studies[each.study].held += 1
    for each, cause in zip(new, causes, strict=True):
        if cause is not None:
            studies[each.study].left_out.append(tr("the file {cause}", cause=cause))
        else:
            studies[each.study].new.append((each.series, each.uid))
    return Found(
        studies=sorted(studies.values(), key=lambda each: (each.patient, each.date)),
        unknown_patients=[each for each in query.patients or [] if each not in named],
        erased_patients=len(gone),
        any_part=query.any_part,
    )


def download(found: Found, folder: Path, progress: Progress) -> None:
    """Write the new images into `folder`."""
    # A hash, because a UID comes from outside and is no safe name for a file.
    paths = {
        Instance(study.uid, series, uid): folder / f"{text_digest(uid)[:24]}.dcm"
        for study in found.studies
        for series, uid in study.new
    }
    with Archive() as archive:
        try:
            stage = tr_noop("Fetching images")
            _each(lambda each: archive.download(each, paths[each]), list(paths), stage, progress)
        except OSError as error:
            raise UserError(
                tr("Cannot keep “{name}”: {error}.", name=folder, error=error.strerror)
            ) from None


def _study(match: Match) -> Study:
    kinds = match.all("ModalitiesInStudy")
    is_other = kinds and RADIOGRAPHY.isdisjoint(kinds)
    return Study(
        uid=match.one("StudyInstanceUID"),
        patient=match.one("PatientID"),
        date=re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", match.one("StudyDate")),
        description=match.one("StudyDescription"),
        left_out=[tr("the study has only {kinds}.", kinds=", ".join(kinds))] if is_other else [],
    )


def _person(study: Study) -> str:
    return study.patient or study.uid


def _refusal(archive: Archive, instance: Instance, any_part: bool) -> str | None:
    """Why the reader of files would leave this one out."""
    try:
        dicom.check(Path(), archive.header(instance), any_part)
    except FileError as error:
        return error.cause
    return None


def _each(
    ask: Callable[[Asked], Reply], asked: Sequence[Asked], stage: str, progress: Progress
) -> list[Reply]:
    """The replies in order. The first failure stops the requests that have not begun."""
    replies: list[Reply] = []
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as threads:
        for part in in_steps(asked, 4 * REQUESTS_AT_ONCE, stage, progress):
            replies += threads.map(ask, part)
    return replies
