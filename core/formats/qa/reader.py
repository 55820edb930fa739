"""A QA data set: pairs and their splits, a knowledge graph and synonyms."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from core.common.errors import FileError
from core.common.files import text_digest
from core.common.language import tr, tr_noop
from core.formats.annotators import ANNOTATOR, labels_and_votes
from core.formats.imported import LABEL_COLUMNS, VOTE_COLUMNS, Imported
from core.formats.qa.graphs import read_graph
from core.formats.qa.layouts import ANSWERS, PairReader, content_ids, holds_pairs
from core.formats.qa.synonyms import read_synonyms
from core.formats.reading import Doubt, Reading
from core.formats.splits import splits_of
from core.formats.tables.reader import tables_in
from core.kkbert import questions
from core.kkbert.negatives import sample_negatives

SAMPLED = "sampled_negative"
JUDGEMENTS = {True: questions.MATCH, False: questions.NO_MATCH}
TABLES = Doubt(
    "tables",
    tr_noop("The folder's several tables are"),
    {
        "parts": tr_noop("parts of one set of pairs"),
        "annotators": tr_noop("each the work of one annotator"),
    },
)
ROLES = {
    "train": r"(medqa\.)?train(_candidates)?",
    "dev": r"(medqa\.)?(dev|valid|validation)(_candidates)?",
    "test": r"(medqa\.)?test(_candidates)?",
    "graph": "graph|kg|triples",
    "aliases": "aliases|synonyms",
    "question": "questions?",
    "answer": "answers?",
}


def read_qa(
    path: Path,
    reading: Reading,
    graph: Path | None = None,
    aliases: Path | None = None,
    dev: Path | None = None,
    test: Path | None = None,
    reference: bool = False,
) -> Imported:
    """`path` is a table of pairs, or a folder whose files' names say what each is."""
    options = {"dev": dev, "test": test, "graph": graph, "aliases": aliases}
    paths, others = files_in(path, reading) if path.is_dir() else ({"train": path}, [])
    paths |= {role: given for role, given in options.items() if given}
    reader = PairReader(reading)
    parts: dict[str, pd.DataFrame] = {
        split: reader.read(paths[split]) for split in ("test", "dev") if split in paths
    }
    parts["train"] = _several(others, reader, reading) if others else reader.read(paths["train"])
    rows = _joined(parts, reading)
    tables = _knowledge(paths, rows, reading)
    rows, votes = _without_answers(rows, reading, reference)
    # An export, known by its hard_negative column, comes back exactly as it was.
    if len(rows) and rows["label"].eq(True).all() and "hard_negative" not in rows:
        rows = _with_negatives(rows, reading)
    labels = _labels(rows)
    if reference:
        tables["reference"] = labels.loc[labels["question"] == questions.LABEL, ["item", "value"]]
        labels = labels.iloc[:0]
    unwanted = ["label", "hard_negative", "corrections"]
    first = ["id", "question", "answer"]
    items = rows[[*first, *rows.columns.drop([*first, *unwanted], errors="ignore")]]
    return Imported(items.fillna(""), labels, tables, votes=votes)


def files_in(folder: Path, reading: Reading) -> tuple[dict[str, Path], list[Path]]:
    """The folder's tables by role, and its tables of pairs if several have no telling name."""
    found, others = {}, []
    for stem, path in tables_in(folder).items():
        role = next((role for role, name in ROLES.items() if re.fullmatch(name, stem)), None)
        if role or path.name.lower().endswith((".spo", ".spo.gz")):
            found[role or "graph"] = path
        elif stem not in ("readme", "license", "licence", "requirements"):
            others.append(path)
    if "train" in found:
        return found, []
    if len(others) > 1 or found:
        fitting = list(filter(holds_pairs, others))
        others = fitting or [path for path in others if path.suffix.lower() != ".json"]
    held_out = [] if others else [found.pop(split) for split in ("dev", "test") if split in found]
    choices = others or held_out or ([found["answer"]] if "answer" in found else [])
    if not choices:
        raise FileError(folder, None, tr("holds no table of pairs."))
    if len(choices) == 1:
        return found | {"train": choices[0]}, []
    names = ", ".join(path.name for path in choices)
    cause = tr("holds several tables of pairs ({names}). Import one of them by name.", names=names)
    reading.ask(TABLES, folder, cause)
    return found, choices


def _several(paths: list[Path], reader: PairReader, reading: Reading) -> pd.DataFrame:
    """Each file numbers its rows in its own way, so the texts tell which pairs are the same."""
    by_person = reading.answer(TABLES) == "annotators"
    parts = [reader.read(path, path.name.split(".")[0] * by_person) for path in paths]
    parts = [
        part
        if ANSWERS in part
        else part.assign(**{ANSWERS: [[] if pd.isna(v) else [("", v)] for v in part["label"]]})
        for part in parts
    ]
    rows = pd.concat(parts, ignore_index=True).assign(label=None)
    pairs = pd.Series(content_ids(rows))
    answers: dict[str, list[Any]] = defaultdict(list)
    for pair, own in zip(pairs, rows[ANSWERS], strict=True):
        answers[pair] += own
    rows = rows.assign(**{ANSWERS: [answers[pair] for pair in pairs]})[~pairs.duplicated()]
    return rows.assign(id=pairs) if rows["id"].duplicated().any() else rows


def _without_answers(
    rows: pd.DataFrame, reading: Reading, reference: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows with the labels that annotators' answers come to, and the votes that stay apart."""
    if ANSWERS not in rows:
        return rows, pd.DataFrame(columns=VOTE_COLUMNS)
    given = [
        (key, questions.LABEL, JUDGEMENTS[label], person)
        for key, own in zip(rows["id"], rows.pop(ANSWERS), strict=True)
        for person, label in (own if isinstance(own, list) else [])
    ]
    answers = pd.DataFrame(given, columns=VOTE_COLUMNS, dtype=object)
    labels, votes = labels_and_votes(answers, reading, reference)
    values = (labels["value"] == questions.MATCH).groupby(labels["item"])
    merged = rows["id"].map(values.first()[values.nunique() == 1].astype(object))
    rows = rows.assign(label=merged.where(merged.notna(), rows["label"]))
    return rows.drop(columns=[ANNOTATOR.name] * bool(len(votes)), errors="ignore"), votes


def _knowledge(
    paths: dict[str, Path], rows: pd.DataFrame, reading: Reading
) -> dict[str, pd.DataFrame]:
    tables: dict[str, pd.DataFrame] = {}
    names = pd.Series(dtype="str")

    def is_data(row: list[str]) -> bool:
        """A header's words are neither in the graph nor what the pairs speak of."""
        ends = [cell for cell in (row[0], row[-1]) if len(cell) > 1]
        texts = rows["question"], rows["answer"]
        return any(
            names.eq(cell).any() or any(own.str.contains(cell, regex=False).any() for own in texts)
            for cell in ends
        )

    if "graph" in paths:
        tables["graph"] = graph = read_graph(paths["graph"], reading, is_data)
        names = pd.concat([graph["head"], graph["tail"]])
    if "aliases" in paths:
        tables["aliases"] = read_synonyms(paths["aliases"], reading, names, is_data)
    return tables


def _joined(parts: dict[str, pd.DataFrame], reading: Reading) -> pd.DataFrame:
    """All the files' rows, each with its question's group, and its split if the files give any."""
    for split, rows in parts.items():
        codes, distinct = pd.factorize(rows["question"])
        digests = pd.array([text_digest(text)[:16] for text in distinct.tolist()], "str")
        groups = pd.Series(digests.take(codes), rows.index)
        rows["group"] = (
            rows["group"].where(rows["group"] != "", groups) if "group" in rows else groups
        )
        if split != "train":
            rows["split"] = split
        elif len(parts) > 1 or "split" in rows:
            drawn = splits_of(rows["group"])
            drawn = drawn.mask(drawn.isin(list(parts)), "train")
            rows["split"] = rows["split"].fillna(drawn) if "split" in rows else drawn
    if len(parts) == 1:
        return parts["train"].reset_index(drop=True)

    rows = pd.concat(parts, names=["file", "line"]).reset_index("file").reset_index(drop=True)
    if (again := rows.duplicated(["id", "question", "answer"])).any():
        reading.notes.append(
            tr("Pairs in two files, kept in the held-out one: {count:,}.", count=again.sum())
        )
        rows = rows[~again]
    # Files that each number their rows from 1.
    if rows["id"].duplicated().any():
        held_out = rows["file"] != "train"
        rows.loc[held_out, "id"] = rows["file"] + "-" + rows["id"]
        reading.notes.append(
            tr("The files share ids, so held-out ids now begin with dev- or test-.")
        )
    if shared := int((rows.groupby("group")["split"].nunique() > 1).sum()):
        reading.notes.append(
            tr("Questions in two splits, which training leaves out: {count:,}.", count=shared)
        )
    order = rows.pop("file").map({"train": 0, "dev": 1, "test": 2})
    return rows.loc[order.sort_values(kind="stable").index].reset_index(drop=True)


def _with_negatives(rows: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    sampled = []
    for _, part in rows.groupby(rows["split"] if "split" in rows else splits_of(rows["group"])):
        asked, answered = sample_negatives(part["question"].tolist(), part["answer"].tolist())
        answer_columns = {
            c: part[c].to_numpy()[answered] for c in ("answer", "ans_id") if c in part
        }
        sampled.append(part.iloc[asked].assign(**answer_columns, label=False))
    negatives = pd.concat(sampled)
    if negatives.empty:
        return rows
    reading.notes.append(
        tr(
            "Every pair matches, so {count:,} that do not were sampled from other "
            "questions' answers. They are marked in the column {column}, and a few may "
            "be fair answers.",
            count=len(negatives),
            column=SAMPLED,
        )
    )
    negatives = negatives.assign(id=content_ids(negatives), **{SAMPLED: "yes"}).drop_duplicates(
        "id"
    )
    both = pd.concat([rows, negatives[~negatives["id"].isin(rows["id"])]])
    return both.sort_index(kind="stable").reset_index(drop=True)


def _labels(rows: pd.DataFrame) -> pd.DataFrame:
    def answers(question: str, values: pd.Series) -> pd.DataFrame:
        return pd.DataFrame({"item": rows["id"], "question": question, "value": values}).dropna()

    labels = rows["label"].map(JUDGEMENTS).astype(object)
    if "hard_negative" in rows:
        # In an export, an empty label beside the mark is a dispute, and stays unlabelled.
        is_blank = labels.isna() & ("corrections" not in rows)
        is_hard = rows["hard_negative"].eq(True) & (labels.eq(questions.NO_MATCH) | is_blank)
        labels = labels.mask(is_hard.fillna(False), questions.HARD_NEGATIVE)
    found = [answers(questions.LABEL, labels)]
    if "corrections" in rows:
        corrected = rows[["id", "corrections"]].dropna().to_numpy()
        others = [(item, *each) for item, held in corrected for each in held.items()]
        found.append(pd.DataFrame(others, columns=LABEL_COLUMNS, dtype=object).dropna())
    return pd.concat(found, ignore_index=True)
