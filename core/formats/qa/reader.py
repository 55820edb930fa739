"""A QA data set: pairs and their splits, a knowledge graph and synonyms."""

import re
from pathlib import Path

import pandas as pd

from core.common.errors import FileError
from core.common.files import text_digest
from core.common.language import tr
from core.formats.imported import LABEL_COLUMNS, Imported
from core.formats.qa.layouts import PairReader, content_ids
from core.formats.reading import Reading
from core.formats.splits import splits_of
from core.formats.tables.reader import Column, read_table, tables_in
from core.kkbert import questions
from core.kkbert.negatives import sample_negatives

SAMPLED = "sampled_negative"
SIDE_TABLES = {
    "graph": [
        Column("head", ("subject", "头实体", "主语", "主体", "实体1", "entity1", "source"), True),
        Column("relation", ("predicate", "关系", "谓语", "谓词", "rel"), True),
        Column("tail", ("object", "尾实体", "宾语", "客体", "实体2", "entity2", "target"), True),
    ],
    "aliases": [
        Column("alias", ("synonym", "别名", "同义词", "别称"), True),
        Column(
            "name", ("standard name", "标准名", "标准名称", "标准词", "名称", "canonical"), True
        ),
    ],
}
ROLES = {
    "train": r"(medqa\.)?train(_candidates)?",
    "dev": r"(medqa\.)?(dev|valid|validation)(_candidates)?",
    "test": r"(medqa\.)?test(_candidates)?",
    "graph": "graph",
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
    paths = files_in(path) if path.is_dir() else {"train": path}
    paths |= {role: given for role, given in options.items() if given}
    reader = PairReader(reading)
    parts: dict[str, pd.DataFrame] = {
        split: reader.read(paths[split]) for split in ("test", "dev", "train") if split in paths
    }
    rows = _joined(parts, reading)
    tables = {
        role: read_table(paths[role], columns, reading, role, positional=True)
        .rows[[column.name for column in columns]]
        .drop_duplicates()
        for role, columns in SIDE_TABLES.items()
        if role in paths
    }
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
    return Imported(items.fillna(""), labels, tables)


def files_in(folder: Path) -> dict[str, Path]:
    """The folder's tables by role. Its one table with no telling name holds the pairs."""
    found, others = {}, []
    for stem, path in tables_in(folder).items():
        role = next((role for role, name in ROLES.items() if re.fullmatch(name, stem)), None)
        if role or path.name.lower().endswith((".spo", ".spo.gz")):
            found[role or "graph"] = path
        elif stem not in ("readme", "license", "licence", "requirements"):
            others.append(path)
    if "train" in found:
        return found
    held_out = [] if others else [found.pop(split) for split in ("dev", "test") if split in found]
    choices = others or held_out or ([found["answer"]] if "answer" in found else [])
    if len(choices) != 1:
        names = ", ".join(path.name for path in choices)
        cause = tr(
            "holds several tables of pairs ({names}). Import one of them by name.", names=names
        )
        raise FileError(folder, None, cause if choices else tr("holds no table of pairs."))
    return found | {"train": choices[0]}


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

    words = {True: questions.MATCH, False: questions.NO_MATCH}
    labels = rows["label"].map(words).astype(object)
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
