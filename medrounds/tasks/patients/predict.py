"""Findings, boxes and maps for new radiographs."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from PIL import Image

from core.common.errors import FileError, UserError
from core.common.files import FileStore, file_digest, text_digest
from core.common.language import tr, tr_noop
from core.common.progress import Progress, silent
from core.formats.archives import files_in, inside
from core.formats.reading import Reading
from core.formats.tables.reader import ID, Column, TableFile, table_stem
from core.formats.tables.streaming import in_pieces
from core.formats.xray import dicom
from core.formats.xray.pixels import PICTURE_SUFFIXES
from core.medst.questions import FINDING, LATERAL
from medrounds.contract.inference import Call, Inference, beside
from medrounds.tasks.patients.dataset import PatientDataset

if TYPE_CHECKING:
    from core.medst.predictor import PatientModel

IMAGE = Column("image", ("path", "file", "filename", "image path", "图像", "文件"), required=True)
PATH = "\0path"
"""The column that says where an image lies. No file can have such a header."""
BOX_LEVEL = 0.5
"""A box surrounds the part of the map, around its peak, that is at least this share of the peak."""
BOX_GRID = 256


class ImageInference(Inference[PatientDataset]):
    """Each image is read alone, as a frontal. `Inference` explains each member."""

    has_maps = True
    takes_rows = False
    batch_rows = 8
    most_per_request = 32
    most_compared = 500
    help = tr_noop(
        "Frontal radiographs as DICOM, PNG, JPEG or TIFF, or a zip file of them. Each gets the "
        "probability of every finding, and a box for those that the model calls present."
    )

    def probabilities(
        self, model: "PatientModel", items: pd.DataFrame, files: FileStore, progress: Progress
    ) -> pd.DataFrame:
        is_frontal = (items["view"] != LATERAL).to_numpy()
        found = model.findings(list(map(files.path, items["image"][is_frontal])), progress)
        questions = list(map(FINDING.of, model.knowledge.findings))
        return pd.DataFrame(found, np.flatnonzero(is_frontal), questions).reindex(range(len(items)))

    def read(self, path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
        if table_stem(path):
            yield from _listed_in(path, reading)
            return
        folder, files = (path, files_in(path)) if path.is_dir() else (path.parent, [path])
        others = 0
        for start in range(0, len(files), self.batch_rows):
            found = []
            for file in files[start : start + self.batch_rows]:
                if file == path or file.suffix.lower() in PICTURE_SUFFIXES or dicom.is_dicom(file):
                    found += _described(file, file.relative_to(folder).as_posix(), "", reading)
                else:
                    others += 1
            yield pd.DataFrame(found, columns=["id", "image", PATH])
        if others:
            reading.notes.append(tr("Files left out, not being images: {count:,}.", count=others))

    def predict(self, dataset: PatientDataset, rows: pd.DataFrame, call: Call) -> pd.DataFrame:
        if not (names := call.model.knowledge.findings):
            raise UserError(tr("The live model has learned no findings. Label some, and retrain."))
        found = {}
        for at, path in enumerate(rows[PATH]):
            with call.reading.row():
                found[at] = self._of_image(dataset, path, call)
        columns = [*names, "findings", "boxes", *["maps"] * bool(call.maps)]
        answers = pd.DataFrame([*found.values()], columns=columns).astype(
            dict.fromkeys(names, float)
        )
        return beside(rows.iloc[[*found]].drop(columns=PATH), answers)

    def answers(self, dataset: PatientDataset, rows: pd.DataFrame, call: Call) -> pd.DataFrame:
        is_frontal = (rows["view"] != LATERAL).to_numpy()
        paths = list(map(dataset.workspace.files.path, rows["image"][is_frontal]))
        found = dataset.findings(paths, progress=silent).set_axis(np.flatnonzero(is_frontal))
        return found.reindex(range(len(rows)))

    def _of_image(self, dataset: PatientDataset, path: Path, call: Call) -> dict[str, Any]:
        scores = dataset.findings([path], progress=silent).iloc[0].to_dict()
        present = [name for name in scores if scores[name] > self.threshold(call.model)]
        boxes, maps = {}, {}
        for name in scores if call.maps else present:
            # The row names a version, so the map is that version's alone.
            attention = call.model.attention(path, name)
            if name in present:
                boxes[name] = box_around_peak(attention)
            if call.maps:
                # Named by content, since a file's own name may hold the patient's.
                maps[name] = f"{text_digest(file_digest(path), name)[:16]}.png"
                grey = Image.fromarray((255 * attention.clip(0, 1)).round().astype(np.uint8))
                grey.save(call.maps / maps[name], compress_level=1)
        return scores | {"findings": present, "boxes": boxes, "maps": maps}


def box_around_peak(attention: np.ndarray) -> list[int]:
    """x, y, width and height of the connected hot region that holds a map's highest point."""
    from scipy import ndimage

    step = max(1, max(attention.shape) // BOX_GRID)
    small = attention[::step, ::step]
    regions, _ = ndimage.label(small >= BOX_LEVEL * small.max())
    down, across = ndimage.find_objects(regions)[regions.flat[small.argmax()] - 1]
    x, y = across.start * step, down.start * step
    height, width = np.minimum([down.stop * step, across.stop * step], attention.shape) - (y, x)
    return [x, y, int(width), int(height)]


def _listed_in(table: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    """The images that a table names. Like an import, it can name none outside its own folder."""

    def listed(file: TableFile) -> pd.DataFrame:
        return file.read([ID, IMAGE]).rows.reindex(columns=["id", "image"], fill_value="")

    for rows in in_pieces(table, reading, listed):
        found = []
        for line, key, name in rows.itertuples():
            if (path := inside(table.parent, name)) is None or not path.is_file():
                reading.reject(table, line, tr("there is no image “{name}” beside it.", name=name))
            else:
                found += _described(path, name, key, reading)
        yield pd.DataFrame(found, columns=["id", "image", PATH])


def _described(path: Path, name: str, key: str, reading: Reading) -> list[tuple[str, str, Path]]:
    """The image's id, name and path, or nothing if its header says that it does not suit."""
    with reading.row():
        header = dicom.placing(path) if dicom.is_dicom(path) else None
        if header and header.view == LATERAL:
            raise FileError(path, None, tr("is a lateral view, and only frontal ones are scored."))
        return [(key or (header and header.uid) or name, name, path)]
    return []
