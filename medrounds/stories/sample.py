"""The story that comes with the built-in samples. It is made once, when all their models are live."""

import sqlalchemy as sa
from filelock import FileLock

from core.common.language import tr_noop
from medrounds.contract.cases import Case, Offer
from medrounds.store.schema import audit, story
from medrounds.stories.offers import case_class, offers
from medrounds.stories.story import add_case
from medrounds.task_scope import D, TaskDataset, TaskWorkspace
from medrounds.versions import Registry

MADE = "sample story"
TITLE = tr_noop("Three models, and how far to trust them")


def awaited(workspace: TaskWorkspace[D]) -> list[D]:
    """The samples that the story shows, in order. Empty if one is missing, or the story was made."""
    samples = {each.task.name: each for each in workspace.datasets() if each.is_sample}
    if not samples or workspace.database.scalar(sa.select(audit.c.id).filter_by(action=MADE)):
        return []
    kinds = {name: task.story_case() for name, task in workspace.tasks.items()}
    shown = {
        name: each.sample_position for name, each in kinds.items() if each and each.sample_notes
    }
    if shown.keys() - samples.keys():
        return []
    return [samples[name] for name in sorted(shown, key=shown.__getitem__)]


def is_due(workspace: TaskWorkspace) -> bool:
    """Whether the story is still to be made, and every sample in it has a live model."""
    samples = awaited(workspace)
    return bool(samples) and all(Registry(each).live_number() for each in samples)


def make(workspace: TaskWorkspace) -> None:
    """Make the whole story if it is due. It is not made again after someone deletes it."""
    with FileLock(workspace.folder / "sample-story.lock"):
        if not is_due(workspace):
            return
        cases = [(each, *case) for each in awaited(workspace) for case in _cases(each)]
        values = {"title": TITLE, "author_id": workspace.user.id, "is_sample": True}
        with workspace.write(MADE) as connection:
            story_id = connection.execute(story.insert().returning(story.c.id), values).scalar_one()
            for dataset, case, note in cases:
                add_case(connection, story_id, dataset, case, note)


def _cases(dataset: TaskDataset) -> list[tuple[Case, str]]:
    """A standing that the model has no case of, such as failing, is left out."""
    kind, offered = case_class(dataset), offers(dataset)
    chosen: list[tuple[Offer, str]] = []
    for standing, note in kind.sample_notes.items():
        subjects, summaries = [o.subject for o, _ in chosen], [o.summary for o, _ in chosen]
        fitting = [o for o in offered if o.standing == standing and o.subject not in subjects]
        # Another finding, where there is one to show.
        fitting.sort(key=lambda offer: (not offer.is_positive, offer.summary in summaries))
        chosen += [(offer, note) for offer in fitting[:1]]
    return [
        (
            kind.capture(dataset, offer.subject, **offer.options).replace(standing=offer.standing),
            note,
        )
        for offer, note in chosen
    ]
