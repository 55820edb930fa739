"""Finds a data set's images by id and by patient, and gives them opaque names for use in URLs."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from core.common.errors import UserError
from core.common.files import text_digest
from core.common.language import tr
from core.medst.leads import Leads
from core.medst.questions import LATERAL, tag


class ImageLookup:
    """Indexes over the `items` of a patient data set. A record is one item as a dictionary."""

    def __init__(self, items: pd.DataFrame, secret: str) -> None:
        self.items = items
        self._secret = secret
        self._rows = {item: row for row, item in enumerate(items["id"].tolist())}
        self._table = pa.Table.from_pandas(items)
        grouped = items.groupby("group", sort=False)
        self._patients: dict[str, np.ndarray] = grouped.indices
        self._codes = grouped.ngroup().to_numpy()

    def handle(self, name: str) -> str:
        """An opaque name for a patient's or an image's id.

        The hash is salted, since short ids could be guessed from a plain one.
        """
        return text_digest(self._secret, name)[:12]

    @cached_property
    def _by_handle(self) -> dict[str, str]:
        return {self.handle(patient): patient for patient in self._patients}

    def patient_of_handle(self, handle: str) -> str:
        """The id of the patient with this `handle`. Raises a `UserError` if there is none."""
        if handle not in self._by_handle:
            raise UserError(tr("This address leads to no patient of this data set."))
        return self._by_handle[handle]

    def record(self, item: str) -> dict[str, Any]:
        """The item with this id. Raises a `UserError` if there is none."""
        if item not in self._rows:
            raise UserError(tr("There is no image with the id “{item}”.", item=item))
        return self.records_at([self._rows[item]])[0]

    def patient_of(self, item: str) -> str:
        """The id of the patient to whom this image belongs."""
        return self.record(item)["group"]

    def records_of(self, patient: str) -> list[dict[str, Any]]:
        """The items of one patient. Raises a `UserError` if there is no such patient."""
        if patient not in self._patients:
            raise UserError(tr("There is no patient “{patient}”.", patient=patient))
        return self.records_at(self._patients[patient].tolist())

    def rows_of_patients(self, items: Iterable[str]) -> np.ndarray:
        """The rows of all images of the patients to whom these images belong."""
        rows = [self._rows[item] for item in items if item in self._rows]
        return np.flatnonzero(np.isin(self._codes, self._codes[rows]))

    def records_at(self, rows: list[int]) -> list[dict[str, Any]]:
        """The items in these rows, as dictionaries."""
        # Slices, since taking rows from a table in several chunks would copy all of it.
        return [self._table.slice(row, 1).to_pylist()[0] for row in rows]

    def patients_among(self, rows: np.ndarray) -> np.ndarray:
        """Turn a mask of the items into a mask of `patients`: true if any of their images is."""
        return np.bincount(self._codes[rows], minlength=len(self._patients)) > 0

    @cached_property
    def stored_images(self) -> set[str]:
        """The names of this data set's images in the file store."""
        return set(self.items["image"].tolist())

    @cached_property
    def by_tag(self) -> dict[str, str]:
        """Maps each image's tag to its id."""
        return {tag(item): item for item in self._rows}

    @cached_property
    def patients(self) -> pd.DataFrame:
        """By patient: the number of `visits`, and the `split`."""
        return self.items.groupby("group", sort=False).agg(
            visits=("visit", "nunique"),
            split=("split", "first"),
        )

    @cached_property
    def leads(self) -> Leads:
        """The image of each visit on which people's answers about the visit are logged."""
        return Leads(self.items)

    @cached_property
    def is_training(self) -> np.ndarray:
        """A mask of the training patients' images."""
        return (self.items["split"] == "train").to_numpy()

    @cached_property
    def shuffled(self) -> np.ndarray:
        """All rows, patient by patient, in an order that is random and always the same."""
        return pd.util.hash_array(self.items["group"].to_numpy(object)).argsort(kind="stable")

    @cached_property
    def is_lead(self) -> np.ndarray:
        """A mask of the lead images. A lateral counts only if its study has no other view."""
        lateral = self.items["view"] == LATERAL
        alone = lateral.groupby([self._codes, self.items["visit"]]).transform("all")
        return (~lateral | alone).to_numpy() & (self.leads.rows == np.arange(len(lateral)))
