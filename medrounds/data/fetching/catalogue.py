"""What can be downloaded, and on which terms. `pins.json` pins each set's files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from core.common.errors import UserError
from core.common.language import tr, tr_noop

RAW_FILES = "https://raw.githubusercontent.com"
BACKBONES = {"backbones": "compact", "paper-backbones": "paper"}
"""The sources that are a profile's pretrained models."""


class RemoteFile(NamedTuple):
    url: str
    path: str
    size: int
    sha256: str


@dataclass(frozen=True)
class Source:
    """`task` is None for a model, which is installed and not imported."""

    task: str | None
    title: str
    licence: str
    credit: str
    is_non_commercial: bool = False

    @property
    def terms(self) -> str:
        return f"Licence: {self.licence}\nCredit: {self.credit}"


SOURCES = {
    "hannover": Source(
        "patients",
        tr_noop("Hannover COVID-19 radiographs: 243 images of 71 patients, over time"),
        "CC BY 3.0.",
        tr_noop(
            "Institute for Diagnostic and Interventional Radiology, Hannover Medical School. Cite "
            "DOI 10.6084/m9.figshare.12275009."
        ),
    ),
    "cohen": Source(
        "patients",
        tr_noop("Cohen COVID-19 image collection: 270 radiographs with case notes"),
        tr_noop(
            "Non-commercial use only. Most images are CC BY-NC-SA; each one's license, url and doi "
            "columns give its own licence and credit, and must stay with it."
        ),
        tr_noop(
            "Cohen, Morrison and Dao, arXiv 2003.11597, gathered from Radiopaedia, Eurorad and "
            "journal figures."
        ),
        is_non_commercial=True,
    ),
    "toyhom": Source(
        "qa",
        tr_noop(
            "Toyhom Chinese medical dialogues: 7,644 questions on internal medicine, with answers"
        ),
        tr_noop("MIT. The medical content was scraped and is unverified."),
        "Toyhom, Chinese-medical-dialogue-data.",
    ),
    "bc5cdr": Source(
        "entities",
        tr_noop("BC5CDR: chemicals and diseases in 1,500 PubMed abstracts"),
        tr_noop("Public Domain Mark, according to the BigBIO loader. This copy carries no notice."),
        tr_noop(
            "BioCreative V (Li et al. 2016), annotated by people; the copy in cambridgeltl/bmip-2018."
        ),
    ),
    "pkuseg": Source(
        None,
        tr_noop("pkuseg's medicine model, which cuts Chinese medical text into words"),
        tr_noop("pkuseg's code is MIT. The model is a file of the project's release v0.0.16."),
        tr_noop("The lancopku/pkuseg-python project."),
    ),
    "backbones": Source(
        None,
        tr_noop("The default pretrained backbones, for a machine that will work offline"),
        tr_noop("Each is under its publisher's licence, stated on its page at huggingface.co."),
        tr_noop(
            "The Sentence Transformers project, Google's BERT, Meta's DINOv2, and the timm "
            "collection."
        ),
    ),
    "paper-backbones": Source(
        None,
        tr_noop(
            "The paper profiles' pretrained backbones, for a GPU machine that will work offline"
        ),
        tr_noop("Each is under its publisher's licence, stated on its page at huggingface.co."),
        tr_noop(
            "The Sentence Transformers project, Google's BERT, Bio_ClinicalBERT, Meta's DeiT, and "
            "the timm collection."
        ),
    ),
}


def source(name: str) -> Source:
    if name not in SOURCES:
        raise UserError(
            tr(
                "There is nothing to fetch called “{name}”. Choose from: {sources}.",
                name=name,
                sources=", ".join(SOURCES),
            )
        )
    return SOURCES[name]


def remote_files(name: str) -> list[RemoteFile]:
    if name == "pkuseg":
        from spacy_pkuseg.config import config

        url, sha256 = config.model_urls["medicine"], config.model_hash["medicine"]
        return [RemoteFile(url, "medicine.zip", 0, sha256)]
    pins = json.loads(Path(__file__).with_name("pins.json").read_bytes())
    return [
        RemoteFile(f"{RAW_FILES}/{repository_and_commit}/{quote(path)}", path, size, sha256)
        for repository_and_commit, files in pins.get(name, {}).items()
        for path, (size, sha256) in files.items()
    ]


def megabytes(name: str) -> int:
    """0 where the size is not known beforehand."""
    return round(sum(file.size for file in remote_files(name)) / 1e6) if source(name).task else 0
