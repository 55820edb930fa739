"""The Data page, and loading the sample."""

from unittest.mock import patch

from playwright.sync_api import expect
from pydantic_core import to_json

from core.common.progress import silent
from medrounds.background.imports import MAIN, Import
from medrounds.background.kinds import Backup, DataExport, Fetch
from medrounds.background.spec import RESULT
from medrounds.data import exporting
from medrounds.jobs import records
from medrounds.jobs.states import State
from medrounds.store import schema
from tests.controls.harness import Control
from tests.support import settled


class StartsJob(Control):
    """A person has one job of a kind, so what counts is that it is the one that was asked for."""

    task, key = "qa", ""

    def stored(self):
        latest = self.kind.latest(self.ann, self.key)
        return [latest[0]] if latest else []

    def tidy(self):
        for job in self.stored():
            job.cancel(self.ann)


class BackUp(StartsJob):
    name, kind = "data.back_up", Backup

    def arrange(self):
        self.path = self.ann.folder.with_name(f"{self.unique('backup')}.zip")
        return self.address("data", view="keeping")

    def aim(self):
        self.page.get_by_label("File on the server", exact=True).fill(str(self.path))
        return self.button("Back up")

    def promised(self):
        return [Backup(path=self.path)]


class Download(StartsJob):
    name, kind = "data.fetch", Fetch

    def arrange(self):
        return "/data?view=public"

    def aim(self):
        return self.page.locator(".st-key-fetch_bc5cdr button").first

    def promised(self):
        return ["bc5cdr"]

    def stored(self):
        return [job.source for job in super().stored()]

    def tidy(self):
        Fetch(source="bc5cdr").cancel(self.ann)


class WriteZip(StartsJob):
    name, kind, refused_after_select = "data.export", DataExport, True

    def arrange(self):
        self.target = self.dataset
        return self.address("data", view="export")

    def select(self):
        self.target = self.ann.dataset("sample-entities")
        self.pick("Data set", self.target.name)

    def aim(self):
        return self.button("Write the zip")

    def promised(self):
        return [str(self.target.id)]

    def jobs(self):
        found = (DataExport.latest(self.ann, str(each.id)) for each in self.ann.datasets())
        return [latest for latest in found if latest]

    def stored(self):
        return [job.key for job, _ in self.jobs()]

    def tidy(self):
        for job, _ in self.jobs():
            job.cancel(self.ann)


def done_here(job, workspace):
    """Carry out a job in this process, which is far quicker than starting one for it."""
    with patch("medrounds.jobs.queue.enqueue"):
        job.start(workspace)
    _, run = job.latest(workspace, job.key)
    run.job.write(RESULT, to_json(job.perform(workspace, run.job.folder, silent)).decode())
    with workspace.write() as connection:
        records.end(connection, State.DONE, schema.run.c.id == run.id, started_at=schema.now())


class DeleteZip(StartsJob):
    name = "data.delete_export"

    def arrange(self):
        layout = next(iter(exporting.layouts(self.dataset.task)))
        self.job = DataExport(key=str(self.dataset.id), file_name=f"qa-{layout}.zip", layout=layout)
        done_here(self.job, self.ann)
        return self.address("data", view="export")

    def aim(self):
        return self.button("Delete it from the server")

    def promised(self):
        return ["deleted"]

    def stored(self):
        return [] if DataExport.latest(self.ann, self.job.key) else ["deleted"]

    def tidy(self):
        self.job.cancel(self.ann)


class OnImport(StartsJob):
    kind = Import

    def arrange(self):
        self.new, self.path = self.unique("pairs"), self.ann.folder.with_name("new.csv")
        self.path.write_text("question,answer,other\n头痛怎么办,多休息,多喝水\n", "utf-8")
        return "/data?view=import"

    def tidy(self):
        if latest := Import.latest(self.ann):
            latest[0].cancel(self.ann)
        if made := self.bob.find_dataset(self.new):
            made.erase()


class CheckFiles(OnImport):
    """The name is typed and the button pressed with no Enter in between."""

    name = "data.check"

    def aim(self):
        self.page.get_by_text("Questions and answers", exact=True).click()
        settled(self.page)
        self.page.locator("input[type=file]").first.set_input_files(self.path)
        expect(self.button("Check the files")).to_be_enabled()
        self.page.get_by_role("textbox", name="Name").fill(self.new)
        return self.button("Check the files")

    def promised(self):
        return [("qa", self.new)]

    def stored(self):
        return [(job.task, job.name) for job in super().stored()]


class OnPreview(OnImport):
    def arrange(self):
        address = super().arrange()
        self.checked = Import.of(self.ann, "qa", self.new, {MAIN: str(self.path)}, {})
        done_here(self.checked, self.ann)
        return address

    def stored(self):
        return [job for job in super().stored() if job != self.checked]


class ConfirmImport(OnPreview):
    name = "data.import"

    def aim(self):
        return self.button("Import").last

    def promised(self):
        return [(self.checked.upload_id, False)]

    def stored(self):
        return [(job.upload_id, job.choice.replace) for job in super().stored()]


class ChooseColumn(OnPreview):
    name = "data.check_again"

    def aim(self):
        self.page.get_by_role("combobox", name="Answer").first.click()
        return self.page.get_by_role("option", name="other")

    def promised(self):
        return [self.checked.with_column("answer", "other")]


class StartAgain(OnPreview):
    name = "data.start_again"

    def aim(self):
        return self.button("Start again")

    def promised(self):
        return ["discarded"]

    def stored(self):
        return [] if Import.latest(self.ann) else ["discarded"]


class OnOwnDataset(Control):
    task = "qa"

    def bring(self, name, **options):
        path = self.ann.folder.with_name("pairs.csv")
        path.write_text(f"question,answer\n{self.unique('问')},多喝水\n", "utf-8")
        return self.bob.import_dataset("qa", path, name=name, **options)

    def tidy(self):
        if self.bob.find_dataset(self.own.name):
            self.own.erase()


class TakeBack(OnOwnDataset):
    name, refused_meanwhile = "data.take_back", True

    def arrange(self):
        self.own = self.bring(self.unique("pairs"))
        self.bring(self.own.name, add=True)
        return f"/data?view=imports&dataset={self.own.id}"

    def aim(self):
        self.button("Take back").click()
        return self.button("Take back import 2")

    def promised(self):
        return [2]

    def stored(self):
        return self.bob.imports(self.own.name).query("undone")["number"].tolist()

    def meanwhile(self):
        self.bring(self.own.name, add=True)


class Erase(OnOwnDataset):
    name = "data.erase"

    def arrange(self):
        self.own = self.bring(self.unique("pairs"))
        self.names = {each.name for each in self.bob.datasets()}
        return f"/data?view=keeping&dataset={self.own.id}"

    def aim(self):
        self.page.get_by_label("To confirm").fill(self.own.name)
        return self.button("Erase the data set")

    def promised(self):
        return [self.own.name]

    def stored(self):
        return sorted(self.names - {each.name for each in self.bob.datasets()})


class LoadSample(Control):
    name, goes_last = "home.load_sample", True

    def arrange(self):
        for dataset in self.bob.datasets("qa"):
            dataset.erase()
        return "/qa"

    def aim(self):
        return self.button("Load the sample")

    def promised(self):
        return ["sample-qa"]

    def stored(self):
        return [dataset.name for dataset in self.bob.datasets("qa")]
