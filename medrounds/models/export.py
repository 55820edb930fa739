"""A model version as a folder that `core` loads with no database."""

from pathlib import Path

import sqlalchemy as sa

from core.common.backbone_record import BackboneRecord
from core.common.errors import UserError
from core.common.files import file_digest
from core.common.language import tr
from core.common.progress import Progress
from medrounds.data.exporting.places import new_bundle
from medrounds.jobs.runs import Runs
from medrounds.models import tainted
from medrounds.models.card import model_card
from medrounds.roles import Role
from medrounds.store.schema import model_version
from medrounds.task_scope import TaskDataset
from medrounds.terminal import progress_bar
from medrounds.versions import Version
from training.export import Source


def export_model(
    dataset: TaskDataset,
    path: Path,
    version: Version | int | None = None,
    overwrite: bool = False,
    *,
    keep_rare: bool = False,
    progress: Progress | None = None,
) -> Path:
    """By default the live version, to a new folder or a zip file, with its card and an example.

    It holds no record of a single text or patient. An entity that fewer than five texts mention is
    left out, unless `keep_rare` says that the corpus is public, as a sample's is.
    """
    dataset.require(Role.REVIEWER)
    if not dataset.task.model_example:
        raise UserError(tr("Models of this kind cannot be exported."))
    number = dataset.models.live_number() if version is None else version
    if number is None:
        raise UserError(
            tr("“{name}” has no live model. Train one, or name a version.", name=dataset.name)
        )
    found = dataset.models.usable(number)
    if found.imported_as:
        raise UserError(
            tr("“{name}” holds imported predictions, and no model.", name=found.imported_as)
        )
    if found in tainted.affected(dataset):
        raise UserError(
            tr(
                "Version {version} learned from a patient who was erased, so it cannot be exported. "
                "Retrain it on the Models page, or with `medrounds unlearn`.",
                version=found.number,
            )
        )
    _check_files(dataset, found)
    snapshot, cache = Runs(dataset).get(found.run_id).job.snapshot, dataset.workspace.cache
    with (
        new_bundle(path := path.expanduser(), overwrite) as (folder, _),
        progress_bar(progress) as report,
    ):
        source = Source(found.folder, snapshot, cache, report, keep_rare or dataset.is_sample)
        card = model_card(dataset, found, dataset.task.export_model(source, folder))
        if (found.folder / BackboneRecord.file).exists():  # The first release kept none.
            BackboneRecord.load(found.folder).save(folder)
        (folder / "model-card.txt").write_text(card, encoding="utf-8")
        (folder / "example.py").write_text(_example(dataset.task.model_example), encoding="utf-8")
        dataset.audit(Role.REVIEWER, "model export", version=found.number, keep_rare=keep_rare)
    return path


def _check_files(dataset: TaskDataset, version: Version) -> None:
    with dataset.reading() as connection:
        query = sa.select(model_version.c.file_hashes).filter_by(run_id=version.run_id)
        hashes = connection.execute(query).scalar_one()
    for name, digest in hashes.items():
        if not (source := version.folder / name).is_file() or file_digest(source) != digest:
            raise UserError(
                tr(
                    "The file {source} is missing or has changed since it was trained.",
                    source=source,
                )
            )


def _example(code: str) -> str:
    imports, _, use = code.partition("\n\n")
    standard = ("import sys\n" if "sys." in use else "") + "from pathlib import Path"
    return (
        '"""Loads this model. It needs the medrounds package, and no workspace or database."""\n\n'
        f"{standard}\n\n{imports}\n\nfolder = Path(__file__).parent\n{use}\n"
    )
