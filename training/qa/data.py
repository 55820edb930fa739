"""A snapshot of a QA data set as the pairs to learn from, to calibrate on and to score on."""

from collections import defaultdict
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from core.common.errors import UserError
from core.common.files import text_digest
from core.common.language import tr
from core.kkbert import questions
from core.kkbert.calibration import FEWEST_OF_EACH
from core.kkbert.graph import KnowledgeGraph
from core.kkbert.keys import combine_keys, text_keys
from core.kkbert.negatives import PER_MATCH, sample_negatives
from core.kkbert.preprocessing import Pair
from core.kkbert.settings import COMPACT
from training.snapshot import Snapshot

DEV_SHARE = 6
MOST_DEV_PAIRS = 4000
FEWEST_QUESTIONS_TO_SHARE = 30


class QAData:
    """`pairs` has a row of numbers for each item, and `with_texts` adds the items' own columns.

    label: 1, 0 or NaN. hard: a hard negative. judged: a person gave its label here.
    disputed: people disagree on its label, so it is neither learned nor scored.
    corrected: it is judged, or a person changed how it is read.
    mined: the model proposed it as a confusion.
    asked: its question's key. draw: its group's key, by which samples are drawn.
    """

    def __init__(self, snapshot: Snapshot, most_pairs: int = COMPACT.training_pairs) -> None:
        self._snapshot, self._most_pairs = snapshot, most_pairs
        labels, items = snapshot.labels, snapshot.items
        is_label = (labels["question"] == questions.LABEL).to_numpy(bool)
        by_people = (labels["source"] != "import").to_numpy(bool)
        self._answers: dict[str, dict[str, Any]] = defaultdict(dict)
        for item, question, value in labels[~is_label][["item", "question", "value"]].to_numpy():
            self._answers[item][question] = value

        def among(ids: Any) -> np.ndarray:
            return self._places_in(ids) >= 0

        # A snapshot of release 0.1.0 has the hard negative as a question of its own.
        is_hard = labels[["question", "value"]].eq(questions.HARD_NEGATIVE).any(axis=1)
        label, disputes = self._labels_in(labels[is_label]), snapshot.disputes
        asked = text_keys(items["question"])
        self.pairs = pd.DataFrame(
            {
                "split": items["split"].astype("category"),
                "label": label,
                "hard": among(labels["item"][is_hard]) & (label == 0),
                "disputed": among(disputes["item"][disputes["question"] == questions.LABEL]),
                "judged": among(labels["item"][is_label & by_people]),
                "corrected": among(labels["item"][by_people]),
                "mined": items.get(questions.CONFUSION, "") == "yes",
                "asked": asked,
                "draw": np.where(items["group"] == "", asked, text_keys(items["group"])),
            }
        )

    @cached_property
    def knowledge(self) -> KnowledgeGraph:
        """The imported knowledge graph, with people's edits applied."""
        imported = KnowledgeGraph(*map(self._snapshot.table, ("graph", "aliases")))
        return imported.edited(*questions.graph_edits(self.facts))

    @property
    def facts(self) -> dict[str, Any]:
        """What holds of the data set itself, by question: people's edits to the graph."""
        return self._answers[""]

    @cached_property
    def keys(self) -> np.ndarray:
        """Each pair's 64-bit key, under which its predictions are stored."""
        return combine_keys(
            self.pairs["asked"].to_numpy(), text_keys(self._snapshot.items["answer"])
        )

    def with_texts(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Add the id, group, texts and department to some rows of `pairs`. Keep their index."""
        items = self._snapshot.items.filter(["id", "group", "question", "answer", "department"])
        return rows.assign(**items.iloc[rows.index])

    def corrected(self, rows: pd.DataFrame) -> list[Pair]:
        """These rows as `Pair`s, with people's keyword and triple corrections."""
        columns = (rows[name].tolist() for name in ("id", "question", "answer"))
        return [
            questions.corrected_pair(question, answer, self._answers.get(item, {}))
            for item, question, answer in zip(*columns, strict=True)
        ]

    def has_no_corrections(self, rows: pd.DataFrame) -> np.ndarray:
        """False for the rows with a keyword or triple correction."""
        noted = {i for i, own in self._answers.items() if own.keys() - {questions.HARD_NEGATIVE}}
        return np.array([item not in noted for item in rows["id"]], bool)

    @cached_property
    def presumed(self) -> bool:
        """True if no training pair is labelled a match. Unlabelled pairs then count as matches."""
        return not (self._trainable.query("not mined")["label"] == 1).any()

    @cached_property
    def train_and_dev(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The pairs to train on and to calibrate on, with texts and any sampled negatives.

        If the dev split is too small, some training questions join it. Raises a `UserError` if the
        training pairs do not include both a match and a non-match.
        """
        train = self._sample(self._trainable, self._most_pairs)
        dev = self._sample(self._unshared("dev", ["test"]).query("not mined"), MOST_DEV_PAIRS)
        if (
            _rarer_count(dev) < FEWEST_OF_EACH
            and train["draw"].nunique() >= FEWEST_QUESTIONS_TO_SHARE
        ):
            # A question that someone corrected stays where it is learned.
            kept = train["draw"].isin(train.loc[train["corrected"], "draw"])
            names = train["group"].where(train["group"] != "", train["question"])
            is_dev = names.map(lambda g: int(text_digest("dev", g), 16) % DEV_SHARE == 0) & ~kept
            if _rarer_count(train[~is_dev]):
                train, dev = train[~is_dev], pd.concat([dev, train[is_dev]])
        if not _rarer_count(train):
            raise UserError(
                tr(
                    "There is too little to learn from: the training split needs a pair that "
                    "matches and one that does not, or two matches with different answers. Label "
                    "more pairs."
                )
            )
        return train.reset_index(drop=True), dev.reset_index(drop=True)

    @property
    def left_out(self) -> int:
        """The training pairs with a label that are beyond the limit."""
        rows = self._labelled(self._trainable)
        return len(rows) - len(self._within(rows, self._most_pairs))

    @cached_property
    def test(self) -> pd.DataFrame:
        """The test split's labels, and reference labels wherever training saw none of the question."""
        pairs, reference = self.pairs, self._snapshot.table("reference")
        held_out = pairs["split"] == "test"
        if reference is not None:
            seen = pairs["label"].notna() | self.presumed
            held_out |= ~pairs["draw"].isin(pairs.loc[seen & ~held_out, "draw"])
            is_judged = pairs["label"].notna() | pairs["disputed"]
            label = pairs["label"].where(is_judged, self._labels_in(reference))
            pairs = pairs.assign(label=label)
        return pairs[held_out & pairs["label"].notna() & ~pairs["mined"]]

    @cached_property
    def hard_test(self) -> pd.DataFrame:
        """The judged confusions of the test and dev splits, and their questions' matches."""
        held_out = self.pairs[(self.pairs["split"] != "train") & self.pairs["label"].notna()]
        has_confusion = held_out["asked"].isin(held_out.loc[held_out["mined"], "asked"])
        return held_out[held_out["mined"] | (has_confusion & (held_out["label"] == 1))]

    @cached_property
    def _trainable(self) -> pd.DataFrame:
        return self._unshared("train", ["dev", "test"])

    def _unshared(self, split: str, later: list[str]) -> pd.DataFrame:
        own, taken = (self.pairs[self.pairs["split"].isin(names)] for names in ([split], later))
        return own[~own["draw"].isin(taken["draw"]) & ~own["asked"].isin(taken["asked"])]

    def _labelled(self, rows: pd.DataFrame) -> pd.DataFrame:
        if self.presumed:
            is_open = rows["disputed"] | (rows["mined"] & rows["label"].isna())
            return rows[~is_open].fillna({"label": 1.0})
        return rows.dropna(subset="label")

    def _within(self, rows: pd.DataFrame, most: int) -> pd.DataFrame:
        """All that people corrected, and others up to `most`, with room for sampled negatives."""
        room = most // (1 + PER_MATCH) if _lacks_negatives(rows) else most
        others = sample_by_question(rows[~rows["corrected"]], room)
        return pd.concat([rows[rows["corrected"]], others]).sort_index()

    def _sample(self, rows: pd.DataFrame, most: int) -> pd.DataFrame:
        """Rows with labels and texts, and sampled negatives too where those are scarce."""
        rows = self.with_texts(self._within(self._labelled(rows), most))
        if not _lacks_negatives(rows):
            return rows
        matches = rows[rows["label"] == 1]
        asked, answered = sample_negatives(matches["question"], matches["answer"])
        wrong = matches["answer"].array[answered]
        flags = {"judged": False, "corrected": False}
        return pd.concat(
            [rows, matches.iloc[asked].assign(id=None, answer=wrong, label=0.0, **flags)]
        )

    def _places_in(self, ids: Any) -> np.ndarray:
        """Where each item is among `ids`, or -1."""
        own, ids = (pa.array(each, pa.large_string()) for each in (self._snapshot.items["id"], ids))
        return np.asarray(pc.index_in(own, ids).fill_null(-1))

    def _labels_in(self, labels: pd.DataFrame) -> np.ndarray:
        is_match = (labels["value"] == questions.MATCH).to_numpy(float)
        return np.append(is_match, np.nan)[self._places_in(labels["item"])]


@lru_cache(maxsize=1)
def data_of(snapshot: Snapshot, most_pairs: int) -> QAData:
    """A cached `QAData`, so that training and scoring share one. A million pairs take seconds."""
    return QAData(snapshot, most_pairs)


def sample_by_question(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """A fixed random sample of `most` rows, question by question, in their original order.

    A larger sample contains a smaller one.
    """
    return rows.iloc[np.sort(rows["draw"].to_numpy().argsort(kind="stable")[:most])]


def distinct_matches(rows: pd.DataFrame) -> pd.DataFrame:
    """Matches in which no text comes twice, in a fixed random order."""
    matches = rows[rows["label"] == 1].drop_duplicates("question").drop_duplicates("answer")
    return matches.sort_values("asked")


def texts_of(rows: pd.DataFrame) -> list[str]:
    """The distinct questions and answers of these rows."""
    return list(dict.fromkeys([*rows["question"].tolist(), *rows["answer"].tolist()]))


def _lacks_negatives(rows: pd.DataFrame) -> bool:
    return bool(4 * ((rows["label"] == 0) & ~rows["mined"]).sum() < (rows["label"] == 1).sum())


def _rarer_count(rows: pd.DataFrame) -> int:
    return int(min((rows["label"] == 1).sum(), (rows["label"] == 0).sum()))
