"""Keeps an erased patient from coming back with the next import from a PACS.

An erasure leaves a hash of each DICOM image's UID in a side table. Ids and names can be guessed
from a hash, so they leave none.
"""

import re
from collections.abc import Iterable

import pandas as pd

from core.common.files import FileStore, text_digest
from medrounds.contents import Contents
from medrounds.store.files import store_table

TABLE = "erased_images"
_UID = re.compile(r"\d+(\.\d+){2,}")


def with_erased(files: FileStore, tables: dict[str, str], items: Iterable[str]) -> dict[str, str]:
    """The stored names of a data set's side `tables`, once these items are erased too."""
    if not (hashes := {text_digest(each) for each in items if _UID.fullmatch(each)}):
        return tables
    if TABLE in tables:
        hashes.update(pd.read_parquet(files.checked(tables[TABLE]))["hash"])
    return tables | {TABLE: store_table(files, pd.DataFrame({"hash": sorted(hashes)}))}


class ErasedImages:
    """Says with `in` whether a UID is that of an image which was erased from the data set."""

    def __init__(self, dataset: Contents | None) -> None:
        table = dataset.table(TABLE) if dataset else None
        self._hashes = set() if table is None else set(table["hash"])

    def __contains__(self, uid: str) -> bool:
        return text_digest(uid) in self._hashes
