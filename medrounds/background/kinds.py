"""The kinds of background job, apart from a model's own runs. `KINDS` lists them."""

import shutil
from abc import abstractmethod
from pathlib import Path

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from core.common.progress import Progress
from medrounds.background.imports import Import, Saved
from medrounds.background.predictions import ImportPredictions, Predict
from medrounds.background.spec import JobSpec
from medrounds.data.pacs.query import Found, Query
from medrounds.jobs.states import IDLE, ON_SERVER, Policy
from medrounds.roles import Role
from medrounds.stories import sample
from medrounds.workspace import Workspace

OUTLASTS_ERASURE = ON_SERVER.model_copy(update={"holds_data": False})


class Backup(JobSpec[Path], frozen=True):
    """Writes the workspace as one zip file on the server, and returns its full path."""

    kind = "backup"
    path: Path
    overwrite: bool = False

    def policy(self) -> Policy:
        return OUTLASTS_ERASURE

    def perform(self, workspace: Workspace, folder: Path, progress: Progress) -> Path:
        return workspace.backup(self.path, progress, overwrite=self.overwrite).resolve()


class Fetch(JobSpec[Saved | None], frozen=True):
    """Downloads a public data set and imports it, or a pretrained model, which returns None."""

    kind = "fetch"
    source: str

    def policy(self) -> Policy:
        return OUTLASTS_ERASURE

    def perform(self, workspace: Workspace, folder: Path, progress: Progress) -> Saved | None:
        dataset = workspace.fetch(self.source, accept_licence=True, progress=progress)
        return Saved(name=dataset.name, notes=dataset.import_notes) if dataset else None


class PacsSearch(JobSpec[Found], frozen=True):
    """Returns what the PACS has for the data set `name`. `Import.of_pacs` then fetches it."""

    kind = "pacs"
    name: str
    query: Query

    def perform(self, workspace: Workspace, folder: Path, progress: Progress) -> Found:
        return workspace.search_pacs(self.name, **dict(self.query), progress=progress)


class DatasetJob(JobSpec[None], frozen=True):
    """A job that a data set's reviewers may start. Its `key` is the data set's id."""

    def require(self, workspace: Workspace) -> None:
        workspace.dataset_by_id(int(self.key)).require(Role.REVIEWER)


class Export(DatasetJob, frozen=True):
    """Writes a file into the job's folder, for a page to send."""

    file_name: str

    @abstractmethod
    def write(self, workspace: Workspace, path: Path, progress: Progress) -> None:
        """Write the export to `path`, in this process."""

    def copy_to(self, workspace: Workspace, path: Path) -> None:
        """Copy the file that the job wrote, if this user may still export."""
        self.require(workspace)
        try:
            shutil.copyfile(self.folder(workspace, self.key) / self.file_name, path)
        except FileNotFoundError as error:
            raise UserError(tr("This download is no longer offered. Reload the page.")) from error

    def perform(self, workspace: Workspace, folder: Path, progress: Progress) -> None:
        for earlier in folder.glob("*.zip"):
            earlier.unlink()
        progress(tr_noop("Writing the zip file"), 0, 1)
        self.write(workspace, folder / self.file_name, progress)


class DataExport(Export, frozen=True):
    """A whole data set, in one of its task's layouts."""

    kind = "export"
    layout: str

    def write(self, workspace: Workspace, path: Path, progress: Progress) -> None:
        workspace.dataset_by_id(int(self.key)).export(path, layout=self.layout)


class ModelExport(Export, frozen=True):
    """A version of a data set's model. See `Dataset.export_model`."""

    kind = "export-model"
    version: int
    keep_rare: bool

    def write(self, workspace: Workspace, path: Path, progress: Progress) -> None:
        workspace.dataset_by_id(int(self.key)).export_model(
            path, self.version, keep_rare=self.keep_rare, progress=progress
        )


class Scoring(DatasetJob, frozen=True):
    """Scores the items that training left. It is due again when items, facts or the version change."""

    kind = "score"
    is_shared = True
    revision: str
    version: int

    def policy(self) -> Policy:
        # One core at most, so that people who are labelling keep the other.
        return Policy(queue=IDLE, niceness=19, threads=1)

    def perform(self, workspace: Workspace, folder: Path, progress: Progress) -> None:
        dataset = workspace.dataset_by_id(int(self.key))
        dataset.task.score_backlog(dataset, progress)


class SampleStory(JobSpec[None], frozen=True):
    """Makes the story of the built-in samples, on a worker unless `on_server` is set."""

    kind = "sample-story"
    is_shared = True
    on_server: bool = False

    def policy(self) -> Policy:
        return ON_SERVER if self.on_server else Policy(queue=IDLE)

    def perform(self, workspace: Workspace, folder: Path, progress: Progress) -> None:
        progress(tr_noop("Choosing the cases…"), 0, 1)
        sample.make(workspace)


class Corpus(JobSpec[Saved], frozen=True):
    """Makes an entity corpus of the data set whose id is its `key`.

    `terms` is an uploaded term list: its name's suffix, and its bytes in hexadecimal.
    """

    kind = "corpus"
    name: str
    texts: str
    terms: tuple[str, str] | None = None

    def perform(self, workspace: Workspace, folder: Path, progress: Progress) -> Saved:
        from medrounds.joining import make_corpus

        path = None
        if self.terms:
            (path := folder / f"terms{self.terms[0]}").write_bytes(bytes.fromhex(self.terms[1]))
        source = workspace.dataset_by_id(int(self.key))
        corpus = make_corpus(source, self.name, terms=path, texts=self.texts, progress=progress)
        return Saved(name=corpus.name, notes=corpus.import_notes)


KINDS: dict[str, type[JobSpec]] = {
    each.kind: each
    for each in (
        Import,
        PacsSearch,
        Backup,
        Fetch,
        DataExport,
        ModelExport,
        Scoring,
        SampleStory,
        Predict,
        ImportPredictions,
        Corpus,
    )
}
