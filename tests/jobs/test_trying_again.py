"""A failed run names its cause, and can be started again."""

from core.common.language import unpack
from medrounds.jobs import supervisor
from medrounds.tasks import TASKS
from training import recipe


def test_an_unexpected_error_is_quoted_until_a_patient_is_erased(drugs, monkeypatch):
    def fail(*_):
        raise KeyError("Amina Abara")

    monkeypatch.setattr(recipe, "_perform", fail)
    job = drugs.runs.start("train").job
    job.finish(recipe.run(job, TASKS[job.request.task].recipe))
    assert "KeyError: 'Amina Abara'" in unpack(job.outcome().error)
    job.forget_errors()
    assert "Abara" not in job.outcome().error


def test_a_run_starts_again_with_its_settings(drugs):
    failed = drugs.runs.start("train", quick=True, promote=True, seed=3, options={"epochs": 2})
    supervisor.fail(drugs.workspace, failed.id, "No connection.")
    again = drugs.runs.start_again(failed.id)
    assert again.active and again.id != failed.id
    assert (again.kind, again.settings) == (failed.kind, failed.settings)
