"""The entity corpora that were made from a data set, and a patient's sentences in them."""

import copy
from dataclasses import replace
from pathlib import Path

import pandas as pd

from medrounds.admin.erasure.reports import ReportMasker
from medrounds.data.origins import corpora_of, origin
from medrounds.store.files import store_table
from medrounds.task_scope import TaskDataset
from training.job import Job
from training.snapshot import Snapshot


def made_from(source: TaskDataset) -> list[TaskDataset]:
    """All of them, with an owner's rights: whoever may erase the texts may erase their copies."""
    unlimited = copy.copy(source.workspace)
    unlimited.access = replace(unlimited.access, is_unlimited=True)
    return corpora_of(unlimited.dataset_by_id(source.id))


class SentenceScrubber:
    """Takes the sentences of these items of the source out of a corpus and its snapshots."""

    def __init__(self, corpus: TaskDataset, patient: str, keys: set[str]) -> None:
        made = origin(corpus)
        assert made is not None
        self._files, self._documents = corpus.workspace.files, set(map(made.handle, keys))
        self._reports = ReportMasker(self._files, patient)

    def scrub_tables(self, tables: dict[str, str]) -> dict[str, str]:
        return self._without_sentences(self._without_documents(tables))

    def _without_documents(self, tables: dict[str, str]) -> dict[str, str]:
        if "documents" not in tables:
            return tables
        documents = pd.read_parquet(self._files.checked(tables["documents"]))
        kept = documents[~documents["id"].isin(self._documents)].reset_index(drop=True)
        kept = kept.assign(text=self._reports.in_texts(kept["text"]))
        return (
            tables
            if kept.equals(documents)
            else tables | {"documents": store_table(self._files, kept)}
        )

    def _without_sentences(self, tables: dict[str, str]) -> dict[str, str]:
        sentences, mentions = (
            pd.read_parquet(self._files.checked(tables[name])) for name in ("sentences", "mentions")
        )
        stays = ~sentences["doc"].isin(self._documents).to_numpy()
        texts = self._reports.in_texts(sentences["text"])
        if stays.all() and texts.equals(sentences["text"]):
            return tables
        sentences = sentences.assign(text=texts)
        mentions = mentions[stays[mentions["sentence"]]]
        mentions = mentions.assign(sentence=(stays.cumsum() - 1)[mentions["sentence"]])
        kept = {"sentences": sentences[stays], "mentions": mentions}
        return tables | {
            name: store_table(self._files, rows.reset_index(drop=True))
            for name, rows in kept.items()
        }

    def is_in(self, run: Path) -> bool:
        snapshot = Snapshot(run / "snapshot", self._files)
        sentences = snapshot.table("sentences") if snapshot.is_whole else None
        return sentences is not None and bool(sentences["doc"].isin(self._documents).any())

    def scrub_run(self, folder: Path) -> None:
        Job(folder).forget_errors()
        if (snapshot := Snapshot(folder / "snapshot", self._files)).is_whole:
            snapshot.write_table_names(self.scrub_tables(snapshot.table_names()))
