"""A QA data set with its graph and synonyms, or as splits for Hugging Face `datasets`."""

from pathlib import Path

from core.common.language import tr_noop
from medrounds.contract.layouts import EVERYTHING, FULL, Layout
from medrounds.data.exporting.tables import write_table
from medrounds.tasks.qa.dataset import QADataset

# `datasets` finds a split by its file's name.
SPLIT_FILES = {"train": "train", "dev": "validation", "test": "test"}


def write_everything(dataset: QADataset, folder: Path, copies: dict[str, Path]) -> None:
    write_table(dataset.labelled_items(), folder / "pairs.csv")
    for name, table in dataset.knowledge_tables().items():
        if len(table):
            write_table(table, folder / f"{name}.csv")


def write_splits(dataset: QADataset, folder: Path, copies: dict[str, Path]) -> None:
    for split, pairs in dataset.labelled_items().groupby("split"):
        write_table(pairs, folder / f"{SPLIT_FILES[split]}.parquet")


LAYOUTS: dict[str, Layout[QADataset]] = {
    FULL: Layout(EVERYTHING, write_everything),
    "huggingface": Layout(tr_noop("Pairs for Hugging Face datasets"), write_splits),
}
