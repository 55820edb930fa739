"""The paper's own ranking, ProbExpan's window search and re-ranking, with no V×V table.

An entity's mean log-probabilities are linear in its mean feature ū, so the search score g is an
inner product over the rows [W, b] of the entity head. The divergence D needs only two numbers an
entity from its mean distribution P, and P at the members, which its few samples give on demand.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from core.multiexpan.vectors import one_thread
from core.search import VectorIndex

# (the last position that a weight holds for, the weight)
WINDOW_WEIGHTS = [(41, 1000), (75, 500), (np.inf, 300)]
RERANK_WEIGHTS = [(20, 1600), (35, 900), (70, 600), (np.inf, 150)]
SHORTLIST = 400
FOLDER = "window"


def window_size(added: int) -> int:
    """How many candidates the paper compares at a step, after `added` entities have been added."""
    if added < 20 or added >= 100:
        return 1
    return 1 + added // 8 if added < 50 else 1 + 5 * added // 32


def position_weights(bands: list[tuple[float, int]], count: int) -> np.ndarray:
    """The weight of each of the first `count` positions in a set, from a table of bands."""
    lasts, weights = zip(*bands, strict=True)
    return np.array(weights, np.float64)[np.searchsorted(lasts, np.arange(1, count + 1))]


@dataclass(frozen=True)
class WindowTables:
    """head: [V, W+1], the rows [W, b]. queries: [V, W+1], [ū, 1] over the deviation of L.

    features: [N, W+1], each sample's [u, 1], entity by entity, the entity's ending at `ends`.
    normalisers: [N], each sample's log Σ exp(logits). log_p_sum: [V], Σⱼ log P[j].
    log_p_own: [V], log P at the entity itself.
    """

    head: np.ndarray
    queries: np.ndarray
    features: np.ndarray
    ends: np.ndarray
    normalisers: np.ndarray
    log_p_sum: np.ndarray
    log_p_own: np.ndarray


@dataclass(frozen=True)
class WindowSearch:
    """The paper's set expansion. `index` holds the rows of the entity head."""

    tables: WindowTables
    index: VectorIndex

    @classmethod
    def load(cls, folder: Path) -> "WindowSearch":
        """Open the search's folder. Its tables are memory-mapped."""
        arrays = (
            np.load(folder / f"{each.name}.npy", mmap_mode="r") for each in fields(WindowTables)
        )
        return cls(WindowTables(*map(np.asarray, arrays)), VectorIndex.load(folder / "head.faiss"))

    def save(self, folder: Path) -> None:
        """Write the search into a folder that does not exist yet."""
        folder.mkdir()
        for name, array in vars(self.tables).items():
            np.save(folder / f"{name}.npy", array)
        self.index.save(folder / "head.faiss")

    @cached_property
    def sample_counts(self) -> np.ndarray:
        """Each entity's number of samples. An entity that has none is never proposed."""
        return np.diff(self.tables.ends, prepend=0)

    def expand(self, seeds: Sequence[int], count: int, closed: Collection[int] = ()) -> list[int]:
        """Up to `count` rows that join the seeds, best first. Rows in `closed` are never chosen."""
        return self.expand_together([seeds], count, closed)[0]

    def expand_together(
        self, seed_sets: Sequence[Sequence[int]], count: int, closed: Collection[int] = ()
    ) -> list[list[int]]:
        """Grow the sets in turn from one pool, so that no entity goes to two of them."""
        is_open = self.sample_counts > 0
        is_open[[*closed, *(seed for seeds in seed_sets for seed in seeds)]] = False
        count = min(count, len(is_open))
        with one_thread():
            growing = [_Growth(self, seeds, count, is_open) for seeds in seed_sets]
            for _ in range(count):
                for each in growing:
                    each.grow()
            return [each.reranked() for each in growing]


class _Growth:
    """One set as it grows. `is_open` is shared with the sets that it competes with."""

    def __init__(
        self, search: WindowSearch, seeds: Sequence[int], count: int, is_open: np.ndarray
    ) -> None:
        self.search, self.tables, self.is_open = search, search.tables, is_open
        self.members, self.seed_count = list(seeds), len(seeds)
        self.query = self.tables.queries[self.members].sum(0)
        self.refreshed_at = 0
        self.shortlist = np.zeros(0, int)
        self.weights = position_weights(WINDOW_WEIGHTS, len(seeds) + count)
        self.member_rows = np.empty((len(seeds) + count, self.tables.head.shape[1]), np.float32)
        self.member_rows[: len(seeds)] = self.tables.head[self.members]
        # For the candidates of the last window: Σ (weight - 1) log P over the members so far.
        self.at_members: dict[int, float] = {}

    def grow(self) -> None:
        size = window_size(len(self.members) - self.seed_count)
        # FAISS is asked again whenever the set has doubled; between, g moves little.
        if len(self.members) >= 2 * self.refreshed_at or self.is_open[self.shortlist].sum() < size:
            self._refresh()
        still_open = np.flatnonzero(self.is_open[self.shortlist])
        scores = (self.shortlist_rows @ self.query)[still_open]
        window = self.shortlist[still_open[np.argsort(-scores)[:size]]]
        if not len(window):
            return
        chosen = int(window[self._divergences(window).argmin() if len(window) > 1 else 0])
        self.member_rows[len(self.members)] = self.tables.head[chosen]
        self.members.append(chosen)
        self.is_open[chosen] = False
        self.query += self.tables.queries[chosen]

    def reranked(self) -> list[int]:
        added = np.array(self.members[self.seed_count :], int)
        if not len(added):
            return []
        weights = position_weights(RERANK_WEIGHTS, len(self.members))
        # All are members now and share A, so only the cross-entropy differs between them.
        cross_entropy = -(self.tables.log_p_sum[added] + self._log_p(added, 0) @ (weights - 1))
        by_divergence = np.argsort(np.argsort(cross_entropy, kind="stable"))
        merit = 9 / np.arange(1, len(added) + 1) + 1 / (by_divergence + 1)
        return added[np.lexsort([added, -merit])].tolist()

    def _refresh(self) -> None:
        rows, _ = self.search.index.search(self.query, SHORTLIST + int((~self.is_open).sum()))
        self.shortlist = rows[self.is_open[rows]][:SHORTLIST]
        self.shortlist_rows = self.tables.head[self.shortlist]
        self.refreshed_at = len(self.members)

    def _divergences(self, window: np.ndarray) -> np.ndarray:
        """KL(A‖P) for candidates that are not members, from sums over the entries that are not 1."""
        entities, weights = len(self.tables.head), self.weights[: len(self.members)]
        at_members = np.array([self.at_members.get(each, np.nan) for each in window.tolist()])
        new = np.isnan(at_members)
        if new.any():
            at_members[new] = self._log_p(window[new], 0) @ (weights - 1)
        if not new.all():
            at_members[~new] += self._log_p(window[~new], len(weights) - 1) @ (weights[-1:] - 1)
        self.at_members = dict(zip(window.tolist(), at_members.tolist(), strict=True))

        log_own = self.tables.log_p_own[window]
        own = entities * np.exp(log_own)
        total = entities + (weights - 1).sum() + own - 1
        a_log_a = weights @ np.log(weights) + own * (np.log(entities) + log_own)
        a_log_p = self.tables.log_p_sum[window] + at_members + (own - 1) * log_own
        return (a_log_a - a_log_p) / total - np.log(total)

    def _log_p(self, candidates: np.ndarray, first: int) -> np.ndarray:
        """[candidates, members from the `first` on]: the log of each candidate's mean distribution."""
        counts = self.search.sample_counts[candidates]
        starts = counts.cumsum() - counts
        samples = np.arange(counts.sum()) + np.repeat(
            self.tables.ends[candidates] - counts - starts, counts
        )
        logits = self.tables.features[samples] @ self.member_rows[first : len(self.members)].T
        p = np.exp(logits - self.tables.normalisers[samples, None], dtype=np.float64)
        return np.log(np.maximum(np.add.reduceat(p, starts) / counts[:, None], 1e-300))
