"""Reads small files as an import would, and gives the result in forms that are easy to compare."""

import json
from dataclasses import dataclass

import numpy as np
import pydicom

from core.formats.entities.reader import read_entities
from core.formats.imported import Imported
from core.formats.qa.reader import read_qa
from core.formats.reading import Reading
from core.formats.xray.reader import read_patients

READERS = {"entities": read_entities, "qa": read_qa, "patients": read_patients}
RAMP = np.tile(np.linspace(0, 4095, 64), (32, 1)).round()


@dataclass
class Result:
    imported: Imported
    reading: Reading

    def column(self, *names, by="id"):
        rows = self.imported.items.set_index(by, drop=False)[list(names)]
        return {key: row[0] if len(names) == 1 else tuple(row) for key, *row in rows.itertuples()}

    def table(self, name):
        return list(map(tuple, self.imported.tables[name].to_numpy()))

    def said(self, kind="finding"):
        """For each item that has any, its labels of one kind."""
        found = {}
        for item, question, value in self.imported.labels.to_numpy():
            if question.startswith(f"{kind}:") and item:
                found.setdefault(item, {})[question.partition(":")[2]] = value
        return found

    @property
    def votes(self):
        return {(i, q, who): value for i, q, value, who in self.imported.votes.to_numpy()}

    @property
    def pairs(self):
        """The files' own pairs, each with its label or None."""
        labels = dict(self.imported.labels[["item", "value"]].to_numpy())
        rows = self.imported.items.to_dict("records")
        own = (row for row in rows if not row.get("sampled_negative"))
        return [(row["question"], row["answer"], labels.get(row["id"])) for row in own]

    @property
    def classes(self):
        """For each entity's name, the classes that it is a member of."""
        names, said = self.column("name"), self.said("class")
        return {
            name: [key for key, value in said.get(item, {}).items() if value == "member"]
            for item, name in names.items()
        }

    @property
    def mentions(self):
        texts = self.imported.tables["sentences"]["text"]
        return [texts[row][start:end] for row, _, start, end, _ in self.table("mentions")]

    @property
    def notes(self):
        return "\n".join(self.imported.notes)

    def left_out(self, kind="files"):
        """Why each file, column or line was not read."""
        entries = [
            e for e in self.reading.account.entries if (e.kind, e.outcome) == (kind, "left out")
        ]
        return {name: entry.detail for entry in entries for name in entry.names}


def read(task, path, columns=None, assume=None, skip=False, **options):
    reading = Reading(columns or {}, assumptions=assume or {}, skip_bad_rows=skip)
    return Result(reading.run(READERS[task], path, **options), reading)


def json_lines(*records):
    return "\n".join(json.dumps(record, ensure_ascii=False) for record in records)


def label_studio(*tasks):
    """Its JSON export. A task is its data, and then each annotator with their results' values."""
    return json.dumps(
        [
            {
                "id": number,
                "data": data,
                "predictions": [
                    {"result": [{"from_name": "verdict", "value": {"choices": ["no"]}}]}
                ],
                "annotations": [
                    {
                        "completed_by": {"email": person},
                        "was_cancelled": values is None,
                        "result": [
                            {
                                "from_name": "verdict" if "choices" in value else "marks",
                                "value": value,
                            }
                            for value in values or ()
                        ],
                    }
                    for person, values in answers.items()
                ],
            }
            for number, (data, answers) in enumerate(tasks, 1)
        ],
        indent=1,
    )


def dicom(path, pixels=RAMP, bare=None, **tags):
    """A chest film of P1. A tag that is None is left out. `bare` is a syntax, with no preamble."""
    file = pydicom.Dataset()
    file.SpecificCharacterSet = "ISO_IR 192"
    file.SOPClassUID = pydicom.uid.ComputedRadiographyImageStorage
    file.set_pixel_data(pixels.astype(np.uint16), "MONOCHROME2", 16)
    usual = {"PatientID": "P1", "StudyDate": "20210301", "Modality": "CR", "ViewPosition": "PA"}
    tags = usual | {"StudyInstanceUID": f"1.2.{tags.get('StudyDate', 1)}"} | tags
    file.update({tag: value for tag, value in tags.items() if value is not None})
    path.parent.mkdir(parents=True, exist_ok=True)
    if bare:
        del file.file_meta
        file.save_as(path, implicit_vr=bare == "implicit", little_endian=True)
    else:
        file.save_as(path, enforce_file_format=True)
    return path
