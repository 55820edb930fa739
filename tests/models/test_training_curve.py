"""The training curve has a point every few steps, however few the epochs."""

from pages.models.runs import lines_of
from training.job import CurvePoint, Job


def point(phase, step, **values):
    return CurvePoint(phase=phase, epoch=1, step=step, values=values)


def test_phases_follow_each_other_and_a_resumed_run_replaces_its_later_steps(tmp_path):
    job = Job(tmp_path)
    for phase, step, loss in [("a", 2, 9), ("a", 4, 8), ("a", 2, 7), ("a", 4, 6), ("b", 3, 5)]:
        job.add_steps(point(phase, step, loss=loss))
    job.add_point(point("a", 4, loss=6.5, validation=0.5))
    drawn = {
        name: [(x, y) for x, y in zip(*line, strict=True) if y is not None]
        for name, line in lines_of(job).items()
    }
    assert drawn == {"loss": [(2, 7), (4, 6), (7, 5)], "validation": [(4, 0.5)]}


def test_a_run_of_the_first_release_is_drawn_by_epochs(tmp_path):
    lines = (f'{{"phase": "a", "epoch": {at}, "values": {{"loss": {at}}}}}' for at in (1, 2))
    (job := Job(tmp_path)).write("curve.jsonl", "\n".join(lines))
    assert lines_of(job) == {"loss": ([1, 2, 2], [1, 2, None])}
