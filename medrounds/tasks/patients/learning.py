"""A data set's boxes as they stand, and the learner that turns them into estimates at once."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from core.common.errors import UserError
from core.common.files import FileStore
from core.common.language import tr
from core.common.progress import Progress
from core.medst import questions
from core.medst.backbone import ImageStem
from core.medst.maps import Estimates, Phrase
from core.medst.questions import BOX, FINDING, MAP, VIEW
from core.medst.regions import MOST_REGIONS, BoxLearner, Region, background_rows, teaching_regions
from core.medst.settings import Settings, for_estimates
from core.medst.visits import Radiograph, stored_text
from medrounds.cache import ITEMS, LABELS, MODEL, cached_until
from medrounds.roles import ForbiddenError
from medrounds.store import log, schema
from medrounds.tasks.patients import tables
from medrounds.tasks.patients.live import live_patient_model
from medrounds.tasks.patients.records import PatientRecords

READ_AT_ONCE = 16
"""A page waits for this many images to be read. More are left to a worker."""


class StillReadingError(UserError):
    """The images that an answer needs are not encoded yet. Asking again later will work."""


class Taught(NamedTuple):
    """A region of a training patient, and the event in the log that it stands on."""

    region: Region
    event_id: int
    is_imported: bool


def _corrected_views(dataset: PatientRecords) -> dict[str, str]:
    return tables.corrections(dataset)[1]


@cached_until(ITEMS, MODEL, _corrected_views, maxsize=3)
def learner(dataset: PatientRecords) -> BoxLearner:
    """The data set's learner. It reads the same frozen states as training does."""
    known, is_lateral = dataset.lookup(), tables.is_lateral(dataset)
    live = dataset.models.live()
    settings = for_estimates(
        Settings.load(live.folder) if live else None,
        int(known.items[["width", "height"]].max(axis=None)),
        int((is_lateral & known.is_training).sum()),
    )
    files, stem = dataset.workspace.files, ImageStem(settings, dataset.workspace.cache)
    if live and (model := live_patient_model(dataset).model).settings == settings:
        stem = model.image_stem

    @lru_cache
    def background(view: int) -> list[Radiograph]:
        records = known.records_at(background_rows(known.items, is_lateral, view))
        return [Radiograph(record, {}, files) for record in records]

    return BoxLearner(stem, background)


def read_images(dataset: PatientRecords, paths: Sequence[Path], wait: Progress | None) -> None:
    """See that these stored images are encoded. Without `wait`, many raise `StillReadingError`."""
    stem = learner(dataset).stem
    unread = stem.unread(paths)
    if wait:
        stem.fill_cache(unread, wait)
    elif len(unread) > READ_AT_ONCE:
        if not dataset.runs.active():
            with suppress(ForbiddenError):
                dataset.runs.start("prepare")
        raise StillReadingError(
            tr("The radiographs are still being read: {count:,} to go for this.", count=len(unread))
        )


def estimates(
    dataset: PatientRecords, regions: Sequence[Region], wait: Progress | None
) -> Estimates:
    """Each view's estimate from these regions."""
    if not regions:
        return None, None
    own = learner(dataset)
    background = (image for view in {each.view for each in regions} for image in own.images(view))
    images = [*background, *(each.image for each in regions)]
    if unseen := own.unseen(images):
        read_images(dataset, [image.path for image in unseen], wait)
    return own.estimates(regions)


def warm_up(dataset: PatientRecords) -> None:
    """Do now what a first box on a frontal image would wait for, if its images have been read."""
    own = learner(dataset)
    unseen = [image.path for image in own.unseen(own.images(0))]
    if unseen and not own.stem.unread(unseen):
        own.background(0)


def read_phrase(dataset: PatientRecords, text: str) -> Phrase:
    """The phrase among this data set's findings."""
    return Phrase.read(text, dataset.finding_names(), dataset.phrases())


@cached_until(LABELS)
def marked_phrases(dataset: PatientRecords) -> dict[str, list[str]]:
    """By the name under which a phrase is learned, the keys of the boxes and verdicts that teach it."""
    names: dict[str, list[str]] = {}
    for key in sorted({*dataset.subjects(BOX), *dataset.subjects(MAP)}):
        name = read_phrase(dataset, _text(dataset.workspace.files.root, key)).name
        names.setdefault(name, []).append(key)
    return names


@lru_cache(maxsize=4096)
def _text(files: Path, key: str) -> str:
    return stored_text(FileStore(files), key)


@cached_until(ITEMS, LABELS, maxsize=32)
def taught(dataset: PatientRecords, name: str) -> list[Taught]:
    """The latest regions that teach a phrase, oldest first. Held-out patients have none."""
    if not (keys := marked_phrases(dataset).get(name)):
        return []
    question = schema.label.c.question
    marks = [kind.of(key) for key in keys for kind in (BOX, MAP)]
    in_training = schema.item.c.split == "train"
    labels = dataset.read_labels(question.in_(marks), in_training).tail(4 * MOST_REGIONS)
    events = {
        (item, asked): (event_id, source == log.IMPORT)
        for item, asked, _, source, event_id in labels.itertuples(index=False)
    }
    about = [*marks, VIEW, *map(FINDING.of, filter(questions.is_name, keys))]
    visits = dataset.visits_of({item for item, _ in events}, question.in_(about))
    found = {
        place: Taught(region, *events[place])
        for visit in visits.values()
        for region in teaching_regions(visit)
        if (place := (region.image.id, (MAP if region.is_verdict else BOX).of(region.key)))
        in events
    }
    return sorted(found.values(), key=lambda each: each.event_id)


def unlearned_by(dataset: PatientRecords, run_id: int, regions: Sequence[Taught]) -> list[Taught]:
    """Those of the regions that this training run's snapshot did not hold."""
    last_imported = dataset.runs.get(run_id).settings.get("last_imported", 0)
    event_id = schema.snapshot_label.c.event_id
    held = sa.select(event_id).filter_by(run_id=run_id)
    with dataset.reading() as connection:
        own = set(connection.scalars(held.where(event_id.in_([x.event_id for x in regions]))))
    return [
        each
        for each in regions
        if each.event_id not in own and not (each.is_imported and each.event_id <= last_imported)
    ]
