"""A data set's model versions, and which of them is live."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import pandas as pd
import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from core.metrics import Measure
from medrounds.roles import Role
from medrounds.scope import DatasetScope
from medrounds.store import log, promotions
from medrounds.store.promotions import Live
from medrounds.store.schema import (
    BY_PEOPLE,
    item,
    label,
    label_event,
    model_version,
    promotion,
    run,
    snapshot_label,
    user,
)
from medrounds.store.schema import dataset as dataset_table

UNKNOWN_TRAINING = tr_noop(
    "MedRounds cannot know what the imported model was trained on. If it has seen the held-out "
    "items, its scores on them are too high."
)


@dataclass(frozen=True)
class Version:
    """Weights and index lie in one folder that never changes, so they go live together."""

    number: int
    run_id: int
    folder: Path
    quick: bool
    compared_with: int | None
    measures: list[Measure]
    created_at: datetime
    pruned: bool
    lacks_vocabulary: bool = False
    """It was trained with a tokenizer that knew no words, and is never used."""
    is_outdated: bool = False
    """Its network has been replaced, so it is never used."""
    imported_as: str | None = None
    """The name of a version that has no weights, but another model's imported predictions."""

    def measure(self, metric: str, part: str | None = None) -> Measure | None:
        """Its held-out score on this metric, or on one part of it. None if it has none."""
        return next((m for m in self.measures if (m.metric, m.part) == (metric, part)), None)

    @property
    def is_usable(self) -> bool:
        """Whether it can go live or be scored."""
        return not (self.pruned or self.lacks_vocabulary or self.is_outdated)

    @property
    def has_weights(self) -> bool:
        """Whether it is a usable model, which can answer for new input and be exported."""
        return self.is_usable and self.imported_as is None

    def __int__(self) -> int:
        return self.number

    def __str__(self) -> str:
        return str(self.number)


class Registry:
    """A version is given as itself, by its number or, if it was imported, by its name."""

    def __init__(self, dataset: DatasetScope) -> None:
        self._dataset = dataset
        self._workspace = dataset.workspace

    def versions(self) -> list[Version]:
        """Oldest first."""
        return self._versions()

    def version(self, version: Version | int | str) -> Version:
        """Of several versions with one name, the newest. Raises a `UserError` if there is none."""
        if isinstance(version, str) and not version.isdecimal():
            found = [each for each in self.versions() if each.imported_as == version]
        else:
            found = self._versions(model_version.c.number == min(int(version), 2**31 - 1))
        if found:
            return found[-1]
        numbers = ", ".join(v.imported_as or str(v) for v in self.versions()) or tr("none yet")
        raise UserError(
            tr(
                "“{name}” has no version {version}. Its versions: {numbers}.",
                name=self._dataset.name,
                version=version,
                numbers=numbers,
            )
        )

    def usable(self, version: Version | int | str) -> Version:
        """Like `version`, but raises a `UserError` that says why if it cannot be used."""
        if (found := self.version(version)).pruned:
            raise UserError(
                tr(
                    "Version {version} was pruned: its scores remain, its weights do not.",
                    version=version,
                )
            )
        if found.is_outdated:
            raise UserError(
                tr(
                    "Version {version} has a network that MedRounds no longer has. Its scores and "
                    "files remain. Use its successor, which is trained on the same labels.",
                    version=version,
                )
            )
        if found.lacks_vocabulary:
            raise UserError(
                tr(
                    "Version {version} was trained without a vocabulary, by a fault of an earlier "
                    "MedRounds. It cannot tell words apart, so it is not used. Use its successor.",
                    version=version,
                )
            )
        return found

    def live(self) -> Version | None:
        """The live model. It always has weights: see `live_import`."""
        number = self.live_number()
        return None if number is None else self.version(number)

    def live_number(self) -> int | None:
        """The number of the live model, or None."""
        return self.live_numbers().model

    def live_import(self) -> Version | None:
        """The imported version that drives queues, doubted labels and stories, if one does.

        The live model stays beneath it, and answers for new input.
        """
        number = self.live_numbers().imported
        return None if number is None else self.version(number)

    def live_numbers(self) -> Live:
        """What is live now."""
        with self._workspace.database.read() as connection:
            return promotions.states(connection, self._dataset.id)[-1]

    def promote(self, version: Version | int | str, reason: str = "") -> Version:
        """Make a version live, and return it."""
        with self._dataset.write(Role.OWNER) as connection:
            promotions.lock(connection, self._dataset.id)
            found = self.usable(version)
            if promotions.states(connection, self._dataset.id)[-1].latest != found.number:
                author = self._workspace.user.id
                promotions.record(connection, self._dataset.id, found.number, author, reason)
        return found

    def rollback(self, reason: str = "") -> Version | None:
        """Take back the last promotion. Return the version that was promoted before it, if any."""
        with self._dataset.write(Role.OWNER) as connection:
            promotions.lock(connection, self._dataset.id)
            if not (before := promotions.states(connection, self._dataset.id)[:-1]):
                raise UserError(
                    tr("“{name}” has no live model to roll back.", name=self._dataset.name)
                )
            earlier = [self.usable(number) for number in before[-1] if number]
            latest, author = before[-1].latest, self._workspace.user.id
            promotions.record(connection, self._dataset.id, latest, author, reason, True)
        return earlier[-1] if earlier else None

    def promotions(self) -> pd.DataFrame:
        """A row for each promotion and rollback, oldest first."""
        query = (
            sa.select(*promotion.c["created_at", "version", "is_rollback", "reason"], user.c.name)
            .join(user)
            .where(promotion.c.dataset_id == self._dataset.id)
            .order_by(promotion.c.id)
        )
        columns = ["time", "version", "is_rollback", "reason", "author"]
        return pd.DataFrame(self._workspace.database.rows(query), columns=columns)

    def unlearned_corrections(self) -> int:
        """People's labels that the live version did not learn, and that a retraining would."""
        live = self.live()
        return self.corrections_since(live.run_id if live else None)

    def corrections_since(self, run_id: int | None) -> int:
        """People's labels that teach, and that this run's snapshot did not hold."""
        frozen = snapshot_label.c.run_id == run_id, snapshot_label.c.event_id == label.c.event_id
        count = sa.select(sa.func.count()).where(
            label.c.dataset_id == self._dataset.id,
            BY_PEOPLE,
            label.c.value.is_not(None),
            ~sa.exists().where(*frozen),
            self._teaches(label),
        )
        return self._workspace.database.scalar(count)

    def corrections_learned(self, version: Version | int) -> int:
        """The labels in a version's snapshot that a person had the last word on, and that teach."""
        count = sa.select(sa.func.count()).join_from(snapshot_label, label_event)
        own = snapshot_label.c.run_id == self.version(version).run_id
        count = count.where(own, label_event.c.lane != log.IMPORT, self._teaches(label_event))
        return self._workspace.database.scalar(count)

    def _teaches(self, table: sa.Table) -> sa.ColumnElement[bool]:
        """Of a label or an event: its item is not held out."""
        if not (held_out := self._dataset.held_out_splits()):
            return sa.true()
        return sa.exists().where(item.c.id == table.c.item_id, item.c.split.not_in(held_out))

    @property
    def data_licence(self) -> str | None:
        """The data's licence and credit, as model cards give it."""
        query = sa.select(dataset_table.c.licence).filter_by(id=self._dataset.id)
        return self._workspace.database.scalar(query)

    def set_data_licence(self, licence: str) -> None:
        """Record the data's licence and credit, for model cards."""
        with self._dataset.write(Role.OWNER) as connection:
            connection.execute(
                dataset_table.update().filter_by(id=self._dataset.id).values(licence=licence)
            )

    def _versions(self, *where: sa.ColumnElement[bool]) -> list[Version]:
        query = (
            sa.select(
                *model_version.c["number", "run_id", "measures", "created_at", "pruned_at"],
                *model_version.c["has_vocabulary", "is_outdated"],
                *run.c["folder", "settings", "live_version"],
            )
            .join(run)
            .where(model_version.c.dataset_id == self._dataset.id, *where)
            .order_by(model_version.c.number)
        )
        return [
            Version(
                number=row.number,
                run_id=row.run_id,
                folder=self._workspace.folder / "models" / row.folder,
                quick=row.settings.get("quick", False),
                compared_with=row.live_version,
                measures=list(map(Measure.model_validate, row.measures)),
                created_at=row.created_at,
                pruned=row.pruned_at is not None,
                lacks_vocabulary=row.has_vocabulary is False,
                imported_as=row.settings.get("imported_as"),
                is_outdated=bool(row.is_outdated),
            )
            for row in self._workspace.database.rows(query)
        ]
