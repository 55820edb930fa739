"""The Data page's tab for predictions."""

from medrounds.background.predictions import ImportPredictions, Predict
from medrounds.jobs import slots
from tests.controls.harness import Control
from tests.support import settled


class StartPredicting(Control):
    name, task, kind = "data.predict", "qa", Predict
    label, side = "Predict", 0

    def arrange(self):
        self.file = f"{self.unique('pairs')}.csv"
        return self.address("data", view="predict")

    def aim(self):
        upload = {"name": self.file, "mimeType": "text/csv", "buffer": b"id,probability\n"}
        self.page.locator("input[type=file]").nth(self.side).set_input_files(upload)
        settled(self.page)
        return self.button(self.label)

    def promised(self):
        return [self.file]

    def jobs(self):
        return [job for job, _ in filter(None, [self.kind.latest(self.ann, str(self.dataset.id))])]

    def stored(self):
        return [job.path.name for job in self.jobs()]

    def tidy(self):
        for job in self.jobs():
            job.cancel(self.ann)


class BringPredictions(StartPredicting):
    name, kind = "data.import_predictions", ImportPredictions
    label, side = "Import the predictions", 1

    def aim(self):
        self.page.get_by_label("Name of the model").fill("theirs")
        return super().aim()


class ClearPredictions(StartPredicting):
    name = "data.clear_predictions"

    def arrange(self):
        self.cleared = self.unique("job")
        job = Predict.of(self.dataset, self.cleared, suffix=".csv", maps=False)
        job.start(self.ann)
        slots.cancel(self.ann, job.slot(self.ann, job.key))
        return super().arrange()

    def aim(self):
        return self.button("Start again")

    def promised(self):
        return [self.cleared]

    def stored(self):
        return [] if self.jobs() else [self.cleared]
