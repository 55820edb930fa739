"""The story that comes with the built-in samples. It is made once, when all their models are live."""

import sys
from functools import cache
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from core.common.language import tr_noop
from core.common.processes import exit_with_parent, start_child
from medrounds.dataset import Dataset
from medrounds.store.schema import audit, story
from medrounds.stories.case import Case, Offer, Standing
from medrounds.stories.offers import maker, offers
from medrounds.stories.story import add_case
from medrounds.workspace import Workspace

MADE = "sample story"
TITLE = tr_noop("Three models, and how far to trust them")
PLAN: dict[str, dict[Standing, str]] = {
    "patients": {
        "best": tr_noop(
            "We start with the model at its best. The colour shows where it looked, and the "
            "dashed box where the finding really is."
        ),
        "typical": tr_noop(
            "The best case is a poor guide, so here is one from the middle of its results."
        ),
        "failing": tr_noop(
            "The same model, wrong. A map is drawn whatever the answer, so a convincing "
            "picture is no proof."
        ),
    },
    "qa": {
        "typical": tr_noop(
            "A second model judges whether an answer fits a patient's question. It picks out key "
            "words, and looks for known facts that join the two."
        ),
        "failing": tr_noop(
            "The same model, wrong. Even when right, it checks that an answer fits the question, "
            "not that the advice is sound."
        ),
    },
    "entities": {
        "typical": tr_noop(
            "A third model is given a few examples and suggests more of their kind, from the "
            "sentences in which they occur."
        ),
        "failing": tr_noop(
            "Here it ranks outsiders above true members. Each one that a person rejects moves "
            "the list at once."
        ),
    },
}


def awaited(workspace: Workspace) -> list[Dataset]:
    """The samples, if all are there and their story is still to be made."""
    samples = {each.task.name: each for each in workspace.datasets() if each.is_sample}
    if PLAN.keys() - samples.keys() or workspace.database.scalar(
        sa.select(audit.c.id).filter_by(action=MADE)
    ):
        return []
    return [samples[task] for task in PLAN]


def is_due(workspace: Workspace) -> bool:
    samples = awaited(workspace)
    return bool(samples) and all(each.models.live_number() for each in samples)


def make(workspace: Workspace) -> None:
    """All of it or nothing. Once made, it is not made again after someone deletes it."""
    with FileLock(workspace.folder / "sample-story.lock"):
        if not is_due(workspace):
            return
        cases = [(each, *case) for each in awaited(workspace) for case in _cases(each)]
        values = {"title": TITLE, "author_id": workspace.user.id, "is_sample": True}
        with workspace.write(MADE) as connection:
            story_id = connection.execute(story.insert().returning(story.c.id), values).scalar_one()
            for dataset, case, note in cases:
                add_case(connection, story_id, dataset, case, note)


def make_when_due(workspace: Workspace) -> None:
    """For the worker's loop, which must neither wait for the models nor keep them loaded."""
    if is_due(workspace):
        _start_once(workspace.folder)


@cache
def _start_once(folder: Path) -> object:
    return start_child(__name__, str(folder), niceness=10)


def _cases(dataset: Dataset) -> list[tuple[Case, str]]:
    """A standing that the model has no case of, such as failing, is left out."""
    offered = offers(dataset)
    chosen: list[tuple[Offer, str]] = []
    for standing, note in PLAN[dataset.task.name].items():
        subjects, summaries = [o.subject for o, _ in chosen], [o.summary for o, _ in chosen]
        fitting = [o for o in offered if o.standing == standing and o.subject not in subjects]
        # Another finding, where there is one to show.
        fitting.sort(key=lambda offer: (not offer.is_positive, offer.summary in summaries))
        chosen += [(offer, note) for offer in fitting[:1]]
    freeze = maker(dataset).freeze
    return [
        (freeze(dataset, offer.subject, **offer.options).replace(standing=offer.standing), note)
        for offer, note in chosen
    ]


if __name__ == "__main__":
    exit_with_parent()
    make(Workspace(sys.argv[1]))
