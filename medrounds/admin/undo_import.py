"""Takes an import back, also the first one, which made its data set."""

from core.common.errors import UserError
from core.common.language import tr
from core.common.progress import Progress
from medrounds.admin.erasure.erase import erase
from medrounds.data.importing import history, votes
from medrounds.data.origins import corpora_of
from medrounds.task_scope import TaskDataset


def undo_import(dataset: TaskDataset, number: int | None, progress: Progress) -> list[str]:
    """Take back the latest import, and return what happened, in sentences. See `history.undo`."""
    return history.undo(dataset, number, progress) or _remove(dataset, progress)


def _remove(dataset: TaskDataset, progress: Progress) -> list[str]:
    """Take back the import that made the data set, unless work would go with it."""
    with dataset.reading() as connection:
        is_labelled = votes.has_own_work(connection, dataset.id)
    if is_labelled or dataset.models.versions() or corpora_of(dataset):
        raise UserError(
            tr(
                "This import made “{name}”, and labels, models or corpora have been made from it "
                "since. To remove them too, erase the data set.",
                name=dataset.name,
            )
        )
    erase(dataset, progress=progress)
    return [tr("This import made “{name}”, so the data set was removed.", name=dataset.name)]
