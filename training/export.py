"""What a task supplies for its model to leave the workspace.

A version's folder also holds records of single texts and patients, which the pages need. So an
export is written anew, part by part, and never copied from it.
"""

from dataclasses import dataclass
from pathlib import Path

from core.common.progress import Progress
from core.metrics import Measure
from training.snapshot import Snapshot

FEWEST_TEXTS = 5
"""An export holds no word that fewer texts use."""


@dataclass(frozen=True)
class Source:
    """A version's folder, and the snapshot that it was trained on.

    With `keep_rare`, the user vouches that the data is public, so that rare items may stay.
    """

    model: Path
    snapshot: Snapshot
    cache: Path
    progress: Progress
    keep_rare: bool = False


@dataclass(frozen=True)
class Exported:
    """What the card says of an export.

    holds: all that its files hold.
    reveals: what those may still give away.
    measures: its scores as `MODEL` beside the version's as `LIVE`; None if it answers the same.
    """

    holds: list[str]
    reveals: list[str]
    measures: list[Measure] | None = None
