"""A model version as a folder that `core` loads with no database."""

from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from core.errors import UserError
from core.files import file_digest
from core.language import tr
from medrounds.exporting.places import new_bundle
from medrounds.model_card import model_card
from medrounds.store.schema import model_version
from medrounds.team.roles import Role

if TYPE_CHECKING:
    from medrounds.dataset import Dataset
    from medrounds.registry import Version

USAGE = {
    "entities": """\
from medrounds import EntityModel

model = EntityModel(folder)
print(model.expand(model.names[:3], top=10))""",
    "qa": """\
from medrounds import Matcher

print(Matcher.load(folder).score([("感冒了吃什么好？", "多喝水，吃清淡的粥。")]))""",
    "patients": """\
from medrounds import PatientModel

model = PatientModel.load(folder)
print(model.knowledge.findings, model.findings(sys.argv[1:]))  # Name some image files""",
}

# These serve the pages, and hold the data set's own texts or a row for each of its items.
LEFT_OUT = {"features.safetensors", "predictions.parquet"}
LEFT_OUT |= {"visits.faiss", "visits.json", "doubts.json"}


def export_model(
    dataset: "Dataset", path: Path, version: "Version | int | None" = None, overwrite: bool = False
) -> Path:
    """By default the live version, to a new folder or a zip file, with its card and an example."""
    dataset.require(Role.REVIEWER)
    number = dataset.models.live_number() if version is None else version
    if number is None:
        raise UserError(
            tr("“{name}” has no live model. Train one, or name a version.", name=dataset.name)
        )
    found = dataset.models.usable(number)
    with dataset.reading() as connection:
        query = sa.select(model_version.c.file_hashes).filter_by(run_id=found.run_id)
        hashes = connection.execute(query).scalar_one()
    with new_bundle(path := path.expanduser(), overwrite) as (folder, copies):
        for name in sorted(hashes.keys() - LEFT_OUT):
            copies[name] = source = found.folder / name
            if not source.is_file() or file_digest(source) != hashes[name]:
                raise UserError(
                    tr(
                        "The file {source} is missing or has changed since it was trained.",
                        source=source,
                    )
                )
        (folder / "model-card.txt").write_text(model_card(dataset, found), encoding="utf-8")
        (folder / "example.py").write_text(_example(dataset.task), encoding="utf-8")
        dataset.audit(Role.REVIEWER, "model export", version=found.number)
    return path


def _example(task: str) -> str:
    imports, _, use = USAGE[task].partition("\n\n")
    standard = ("import sys\n" if "sys." in use else "") + "from pathlib import Path"
    return (
        '"""Loads this model. It needs the medrounds package, and no workspace or database."""\n\n'
        f"{standard}\n\n{imports}\n\nfolder = Path(__file__).parent\n{use}\n"
    )
