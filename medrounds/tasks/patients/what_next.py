"""Which visit to look at next. Only training patients are ranked, since only they teach."""

import numpy as np
import pandas as pd

from core.common.errors import UserError
from core.common.language import tr
from core.common.progress import Progress
from core.medst import variety, visit_scores
from core.medst.questions import ABSENT, BOX, FINDING, MAP, PRESENT
from core.medst.visits import Radiograph, stored_text
from medrounds.cache import ITEMS, MODEL, cached_until
from medrounds.tasks.patients import learning, tables
from medrounds.tasks.patients.orders import CHANGE, LIKELY, ORDERS, UNCERTAIN, VARIETY
from medrounds.tasks.patients.records import PatientRecords

POOL = 1500
"""Without a version's scores, about this many images are looked at: a second's work."""
SAMPLE = 800
EVIDENCE_WEIGHT = 0.5
"""Logits for each standard deviation by which an image's peak is above the usual one."""


def what_next(
    dataset: PatientRecords, order: str, finding: str | None, wait: Progress | None
) -> pd.DataFrame:
    """`patient` and `item`, the most useful first. `orders.ORDERS` says what each order holds."""
    if order not in ORDERS:
        raise UserError(
            tr(
                "There is no order “{order}”. Choose from: {orders}.",
                order=order,
                orders=", ".join(ORDERS),
            )
        )
    if order != VARIETY and not finding:
        raise UserError(tr("The order “{order}” needs a finding.", order=order))
    ranking = _Ranking(dataset, finding or "", wait)
    rank = {
        LIKELY: ranking.likely,
        UNCERTAIN: ranking.uncertain,
        CHANGE: ranking.changed,
        VARIETY: ranking.varied,
    }
    found = dataset.lookup().items[["group", "id"]].iloc[rank[order]()]
    return found.set_axis(["patient", "item"], axis=1).reset_index(drop=True)


def boxes_next(dataset: PatientRecords, question: str, wait: Progress | None) -> list[str]:
    """The images for a queue that asks this question about boxes."""
    phrase = stored_text(dataset.workspace.files, BOX.subject(question))
    return what_next(dataset, LIKELY, phrase, wait)["item"].tolist()


class _Ranking:
    """Each order is a list of rows of the items. A visit is ranked by one of its images."""

    def __init__(self, dataset: PatientRecords, finding: str, wait: Progress | None) -> None:
        self._dataset, self._wait, self._known = dataset, wait, dataset.lookup()
        self._name = finding and learning.read_phrase(dataset, finding).name
        self._open = self._known.is_training & self._known.is_lead

    def likely(self) -> list[int]:
        """Labelled present, so as to cover their variety, and then the unlabelled by score."""
        said, marked = self._said(), self._marked()
        first = self._varied(self._open & (said == PRESENT), marked)
        unknown = self._open & ~marked & (said != PRESENT) & (said != ABSENT)
        if np.isnan(scores := self._scores(unknown)).all():
            return first + self._varied(self._open & (unknown | marked) & (said != PRESENT), marked)
        return first + _ranked(unknown, -scores)

    def uncertain(self) -> list[int]:
        """Nearest to even odds, of those that no person has answered."""
        answers = self._dataset.answers(FINDING.of(self._name))
        unjudged = (
            self._open & ~answers["source"].isin(tables.BY_PEOPLE).to_numpy() & ~self._marked()
        )
        # An imported label is less in doubt than none.
        doubts = abs(self._required_scores(unjudged)) + 1e3 * answers["value"].notna().to_numpy()
        return _ranked(unjudged, doubts)

    def changed(self) -> list[int]:
        """By how far the finding's probability moved since the visit before."""
        later, earlier = tables.successive_visits(self._dataset)
        in_series = (
            np.isin(np.arange(len(self._open)), [*later, *earlier]) & self._known.is_training
        )
        chances = 1 / (1 + np.exp(-self._required_scores(in_series)))
        moves = np.full(len(chances), np.nan)
        moves[later] = abs(chances[later] - chances[earlier])
        return _ranked(in_series & np.isin(np.arange(len(moves)), later), -moves)

    def varied(self) -> list[int]:
        """So that the visits that people have corrected come to stand for them all."""
        return self._varied(
            self._open, self._known.items["id"].isin(self._dataset.corrected_images()).to_numpy()
        )

    def _said(self) -> np.ndarray:
        return self._dataset.answers(FINDING.of(self._name))["value"].to_numpy(object)

    def _marked(self) -> np.ndarray:
        """The images with a box for the phrase, a verdict on its map, or a dispute about either."""
        marked = np.zeros(len(self._open), bool)
        for key in learning.marked_phrases(self._dataset).get(self._name, []):
            for kind in (BOX, MAP):
                marked |= self._dataset.answers(kind.of(key))["source"].notna().to_numpy()
        return marked

    def _pool(self, among: np.ndarray, most: int = POOL) -> tuple[list[int], list[Radiograph]]:
        """The rows and images of some whole patients, once they are encoded."""
        rows = self._known.shuffled[among[self._known.shuffled]][:most].tolist()
        files = self._dataset.workspace.files
        images = [Radiograph(record, {}, files) for record in self._known.records_at(rows)]
        learning.read_images(self._dataset, [image.path for image in images], self._wait)
        return rows, images

    def _varied(self, among: np.ndarray, done: np.ndarray) -> list[int]:
        if not (among & ~done).any():
            return []
        rows, images = self._pool(among)
        sample = self._pool(self._open, SAMPLE)[1]
        mean_patch = learning.learner(self._dataset).mean_patch
        vectors, others = (np.stack(list(map(mean_patch, own))) for own in (images, sample))
        first = [rows[at] for at in variety.herding(vectors, done[rows], others)]
        return list(dict.fromkeys([*first, *np.flatnonzero(among & ~done).tolist()]))

    def _required_scores(self, among: np.ndarray) -> np.ndarray:
        if np.isnan(scores := self._scores(among))[among].all() and among.any():
            raise UserError(
                tr(
                    "Nothing scores “{finding}” yet. Draw a box for it, or train a model.",
                    finding=self._name,
                )
            )
        return scores

    def _scores(self, among: np.ndarray) -> np.ndarray:
        """A logit for each item, or NaN: the version's, plus the evidence of the boxes so far."""
        dataset, stored = self._dataset, _version_scores(self._dataset)
        scores = np.full(len(among), np.nan)
        if self._name in stored:
            scores = stored[self._name].to_numpy(float, copy=True)
        regions = [each.region for each in learning.taught(dataset, self._name)]
        estimate = learning.estimates(dataset, regions, self._wait)[0]
        among = among & ~tables.is_lateral(dataset)
        if estimate and estimate.area and among.any():
            rows, images = self._pool(among)
            stem = learning.learner(dataset).stem
            peaks = np.array([estimate.evidence(stem.encoded(image)).top for image in images])
            scores[rows] = np.nan_to_num(scores[rows]) + EVIDENCE_WEIGHT * (
                peaks - np.median(peaks)
            )
        return scores


def _ranked(among: np.ndarray, keys: np.ndarray) -> list[int]:
    """The rows `among`, by rising key. Those whose key is NaN come last."""
    rows = np.flatnonzero(among)
    return rows[keys[rows].argsort(kind="stable")].tolist()


@cached_until(ITEMS, MODEL)
def _version_scores(dataset: PatientRecords) -> pd.DataFrame:
    """The live version's logits, with a row for each item."""
    live = dataset.models.live()
    stored = visit_scores.read(live.folder) if live else pd.DataFrame()
    return stored.reindex(list(dataset.lookup().by_tag)) if len(stored) else stored
