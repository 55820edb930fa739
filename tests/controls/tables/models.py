"""The Models page, and the buttons of background jobs."""

import shutil

import sqlalchemy as sa

from medrounds.admin import pruning
from medrounds.jobs import records
from medrounds.jobs.states import State
from medrounds.models import tainted
from medrounds.store import schema
from tests.controls.harness import Control


class OnModels(Control):
    def arrange(self):
        return self.address("models")

    def new_version(self):
        """A copy of the live version, since training one would take too long."""
        live, number = self.bobs.models.live(), len(self.bobs.models.versions()) + 1
        run, version, folder = schema.run, schema.model_version, self.unique("copy")
        shutil.copytree(live.folder, live.folder.with_name(folder))
        with self.bob.write() as connection:

            def copy(table, *where, **changes):
                row = dict(connection.execute(sa.select(table).where(*where)).mappings().one())
                del row["id"]
                return connection.scalar(table.insert().values(row | changes).returning(table.c.id))

            run_id = copy(run, run.c.id == live.run_id, folder=folder)
            copy(version, version.c.run_id == live.run_id, run_id=run_id, number=number)
        return number

    def stored(self):
        runs = self.dataset.runs.all()[::-1]
        return [(run.kind, run.settings["quick"]) for run in runs]


class QuickRetrain(OnModels):
    name, refused_meanwhile = "models.train", True

    def aim(self):
        return self.button("Quick retrain")

    def promised(self):
        return [("train", True)]

    def meanwhile(self):
        self.bobs.runs.start("train")


class OnPromotions(OnModels):
    refused_meanwhile = True

    def stored(self):
        entries = self.on_record("promotion", "rollback")
        return [(action, detail["version"], detail["reason"]) for action, detail in entries]

    def meanwhile(self):
        self.bobs.promote(self.new_version())

    def tidy(self):
        self.bobs.promote(1)


class RollBack(OnPromotions):
    name = "models.roll_back"

    def arrange(self):
        self.bobs.promote(self.new_version())
        return super().arrange()

    def aim(self):
        return self.button("Roll back")

    def promised(self):
        return [("rollback", 1, "")]


class PromoteWithReason(OnPromotions):
    name = "models.promote_with_reason"

    def arrange(self):
        self.number = self.new_version()
        return super().arrange()

    def aim(self):
        self.button("Promote").click()
        self.page.get_by_label("Why should it go live?").fill("It knows the new class.")
        return self.button("Promote it")

    def promised(self):
        return [("promotion", self.number, "It knows the new class.")]


class Promote(OnPromotions):
    """With no live version, there is nothing to be worse than."""

    name, refused_after_select = "models.promote", True

    def arrange(self):
        self.number = self.new_version()
        while self.bobs.rollback():
            pass
        return super().arrange()

    def select(self):
        self.pick("Version", "Version 1 ")
        self.number = 1

    def aim(self):
        return self.button("Promote")

    def promised(self):
        return [("promotion", self.number, "")]

    def meanwhile(self):
        self.bobs.promote(1)


class Compare(OnModels):
    name = "models.compare"

    def arrange(self):
        self.new_version()
        return super().arrange()

    def aim(self):
        return self.button("Compare them")

    def promised(self):
        return [("evaluate", False)]


class Settings(OnModels):
    name, refused_meanwhile = "models.settings", True

    def aim(self):
        self.licence = self.unique("licence")
        self.button("Settings").click()
        self.page.get_by_label("The data's licence").fill(self.licence)
        return self.button("Save")

    def promised(self):
        return [self.licence]

    def stored(self):
        licence = self.dataset.models.data_licence or ""
        return [licence] if licence.startswith("licence") else []

    def meanwhile(self):
        self.bobs.models.set_data_licence(self.unique("bobs"))


class Cancel(OnModels):
    name = "jobs.cancel"

    def arrange(self):
        self.run = self.bobs.runs.start("train")
        return super().arrange()

    def aim(self):
        return self.button("Cancel")

    def promised(self):
        return [self.run.id]

    def stored(self):
        return [run.id for run in self.dataset.runs.all() if run.state == State.CANCELLED]

    def meanwhile(self):
        self.bobs.runs.start("prepare")


class TryAgain(OnModels):
    name = "jobs.retry"

    def arrange(self):
        run = self.bobs.runs.start("train", quick=True)
        with self.bob.write() as connection:
            records.end(connection, State.FAILED, schema.run.c.id == run.id, error="No memory.")
        return super().arrange()

    def aim(self):
        return self.button("Try again")

    def promised(self):
        return [("train", True)]


class Prune(OnModels):
    name, refused_meanwhile = "models.prune", True

    def arrange(self):
        pruning.prune_versions(self.bobs, 0)
        self.number = self.new_version()
        return super().arrange()

    def aim(self):
        self.button("Settings").click()
        self.page.get_by_label("Newest versions to keep").fill("0")
        return self.button("Prune older versions and unused caches")

    def promised(self):
        return [self.number]

    def stored(self):
        return [version.number for version in self.dataset.models.versions() if version.pruned]

    def meanwhile(self):
        self.new_version()


class Unlearn(Prune):
    name = "models.unlearn"

    def new_version(self):
        number = super().new_version()
        (folder := self.bob.folder / "runs" / self.bobs.models.version(number).folder.name).mkdir()
        tainted.mark(folder)
        return number

    def aim(self):
        return self.button("Retrain and remove them")

    def tidy(self):
        pruning.prune_versions(self.bobs, 0)


class ScoreAll(OnModels):
    name = "models.score_all"

    def arrange(self):
        pruning.prune_versions(self.bobs, 0)
        self.new_version()
        return self.address("models", view="curve")

    def aim(self):
        return self.button("Score every version")

    def promised(self):
        usable = sum(version.is_usable for version in self.dataset.models.versions())
        return [("evaluate", False)] * ((usable + 1) // 2)
