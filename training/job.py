"""The folder through which a job's process, such as a trainer, and its supervisor talk."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from core.common.backbone_record import changed_files, require_vocabulary
from core.common.errors import UserError
from core.common.files import FileStore, written_whole
from core.common.language import tr, tr_noop
from core.common.saved import ModelSettings
from core.metrics import LIVE, MODEL, Measure
from training.snapshot import Snapshot

Profile = TypeVar("Profile", bound=ModelSettings)
Kind = Literal["prepare", "train", "evaluate"]


class Request(BaseModel, frozen=True):
    """What to do. `live` is the model that serves now, and a quick retrain starts from it.

    `subject` is the model that an `evaluate` job scores.
    """

    task: str
    kind: Kind
    files: Path
    cache: Path
    live: Path | None = None
    subject: Path | None = None
    quick: bool = False
    profile: str | None = None
    options: dict[str, Any] = {}
    seed: int = 0

    def with_paths(self, change: Callable[[Path], Path]) -> "Request":
        """A copy with `change` applied to each of its paths."""
        return self.model_copy(update={name: change(v) for name, v in self if isinstance(v, Path)})


class Change(BaseModel, frozen=True):
    """A held-out example that the model gets right and the live one wrong, or the reverse.

    `what` says in a few words what was asked and what is true, and holds no patient text.
    """

    item: str
    question: str
    fixed: bool
    what: str


def changes_between(
    right: Mapping[str, np.ndarray], describe: Callable[[int], tuple[str, str, str]]
) -> Iterator[Change]:
    """From whether each system got each example right. `describe` gives item, question, what."""
    for at in np.flatnonzero(right[MODEL] != right.get(LIVE, right[MODEL])).tolist():
        item, question, what = describe(at)
        yield Change(item=item, question=question, fixed=bool(right[MODEL][at]), what=what)


class Outcome(BaseModel, frozen=True):
    """How a job ended. The first measure is the headline. `error` is packed by `core.common.language`."""

    error: str | None = None
    measures: list[Measure] = []
    code: str = ""


class CurvePoint(BaseModel, frozen=True):
    """The mean losses, and any validation score, of one epoch or of a few steps in it.

    `step` counts the phase's steps so far. It is 0 in a run of the first release.
    """

    phase: str
    epoch: int
    values: dict[str, float]
    step: int = 0


@dataclass(frozen=True)
class Job:
    """Of several ranks that do one job, only one `reports`, and only that one writes here."""

    folder: Path
    reports: bool = True

    @cached_property
    def request(self) -> Request:
        """What was submitted, with its paths made absolute."""
        stored = Request.model_validate_json((self.folder / "request.json").read_bytes())
        return stored.with_paths(lambda path: (self.folder / path).resolve())

    @cached_property
    def snapshot(self) -> Snapshot:
        """The data that the job works on."""
        return Snapshot(self.folder / "snapshot", FileStore(self.request.files))

    @property
    def model_folder(self) -> Path:
        """Where the trained model is put. It exists only once the model is complete."""
        return self.folder / "model"

    @property
    def checkpoints(self) -> Path:
        """The folder from which an interrupted training resumes."""
        return self.folder / "checkpoints"

    @property
    def log_path(self) -> Path:
        """The file that receives the trainer's output."""
        return self.folder / "log.txt"

    def submit(self, request: Request) -> None:
        """Paths are stored relative to the job, since each machine may mount the workspace anywhere."""
        relative = request.with_paths(lambda path: Path(os.path.relpath(path, self.folder)))
        self.write("request.json", relative.model_dump_json())

    def settings(self, profiles: dict[str, Profile]) -> Profile:
        """The requested profile with the user's options laid over it.

        Without a request for one, a quick retrain has the live model's settings, and any other
        job the profile that suits this machine.
        """
        request, name = self.request, self._profile_name()
        if name not in profiles:
            raise UserError(
                tr(
                    "There is no profile “{name}”. Choose from: {choices}.",
                    name=name,
                    choices=", ".join(profiles),
                )
            )
        base = profiles[name]
        if request.quick and request.live and not request.profile:
            base = base.load(request.live)
        known = base.model_dump()
        if unknown := request.options.keys() - known.keys():
            raise UserError(
                tr(
                    "There is no setting “{name}”. Choose from: {choices}.",
                    name=min(unknown),
                    choices=", ".join(known),
                )
            )
        try:
            return base.model_validate(known | request.options)
        except ValidationError as error:
            problem = error.errors()[0]
            raise UserError(
                tr(
                    "The setting “{name}” is not valid: {cause}.",
                    name=".".join(map(str, problem["loc"])),
                    cause=problem["msg"],
                )
            ) from error

    def start_over_if_profile_changed(self) -> None:
        """A run that moves between a GPU and a CPU may change profile, and so cannot be resumed."""
        if self.read("profile.txt") not in ("", self._profile_name()):
            shutil.rmtree(self.checkpoints, ignore_errors=True)
            self.write("curve.jsonl", "")
            self.write("steps.jsonl", "")
        self.write("profile.txt", self._profile_name())

    def parent(self, settings: ModelSettings) -> Path | None:
        """The model that a quick retrain starts from: the live one, if its weights fit."""
        live = self._usable_live() if self.request.quick else None
        if live:
            require_vocabulary(live)
        return live if live and settings.takes_weights_of(settings.load(live)) else None

    def scored(self, model: Path | None) -> dict[str, Path]:
        """`MODEL` and, if there is one, `LIVE`, for a task that has nothing to score untrained."""
        if model is None:
            raise UserError(tr("There is no model to score yet. Train one first."))
        return {MODEL: model} | ({LIVE: live} if (live := self._usable_live()) else {})

    def _usable_live(self) -> Path | None:
        """The live model, unless its backbone's files have changed since it was trained."""
        live = self.request.live
        return None if live is None or changed_files(live) else live

    def progress(self, stage: str, done: int, total: int) -> None:
        """Record how far the job is. This is a `Progress` function."""
        self.write("progress.json", json.dumps([stage, done, total]))

    def last_progress(self) -> tuple[str, int, int]:
        """The stage, the units done and the units in all, as last recorded."""
        return tuple(json.loads(self.read("progress.json") or "[]")) or (tr_noop("Starting"), 0, 1)

    def add_point(self, point: CurvePoint) -> None:
        """Add an epoch's values to the learning curve."""
        # An epoch that was reported but not yet checkpointed is run again after a crash.
        others = [
            old for old in self.curve() if (old.phase, old.epoch) != (point.phase, point.epoch)
        ]
        self.write("curve.jsonl", "\n".join(each.model_dump_json() for each in [*others, point]))

    def add_steps(self, point: CurvePoint) -> None:
        """Add the mean losses since the last such point, without waiting for the epoch's end."""
        # A run that resumes from its checkpoint takes some steps again.
        kept = [old for old in self.steps() if old.phase != point.phase or old.step < point.step]
        self.write("steps.jsonl", "\n".join(each.model_dump_json() for each in [*kept, point]))

    def steps(self) -> list[CurvePoint]:
        """The losses so far, at a few dozen points of each phase."""
        return list(map(CurvePoint.model_validate_json, self.read("steps.jsonl").splitlines()))

    def curve(self) -> list[CurvePoint]:
        """The learning curve so far, one point an epoch."""
        return list(map(CurvePoint.model_validate_json, self.read("curve.jsonl").splitlines()))

    def report_changes(self, changes: Iterable[Change]) -> None:
        """Record the examples on which the model and the live one differ."""
        self.write("changes.jsonl", "\n".join(change.model_dump_json() for change in changes))

    def changes(self) -> list[Change]:
        """What `report_changes` recorded."""
        lines = filter(None, self.read("changes.jsonl").split("\n"))
        return list(map(Change.model_validate_json, lines))

    def log(self) -> str:
        """All that the job's process has printed."""
        return self.read(self.log_path.name)

    def forget_errors(self) -> None:
        """Delete the log and the cause of a failure, since either may quote an item."""
        self.log_path.unlink(missing_ok=True)
        if (outcome := self.outcome()) and outcome.error:
            self.finish(Outcome(error=tr_noop("Its cause was erased with a patient's data.")))

    def reset(self) -> None:
        """Forget the progress and the outcome, so that the folder can serve another job."""
        for name in ("progress.json", "outcome.json"):
            (self.folder / name).unlink(missing_ok=True)

    def finish(self, outcome: Outcome) -> None:
        """Record how the job ended. Call this last: the supervisor then takes the job for done."""
        self.write("outcome.json", outcome.model_dump_json())

    def outcome(self) -> Outcome | None:
        """How the job ended, or None until it has."""
        text = self.read("outcome.json")
        return Outcome.model_validate_json(text) if text else None

    def _profile_name(self) -> str:
        from core.common.hardware import device

        return self.request.profile or ("paper" if device().type == "cuda" else "compact")

    def write(self, name: str, text: str) -> None:
        """Write a file in the folder, all of it or nothing."""
        if self.reports:
            with written_whole(self.folder / name) as scratch:
                scratch.write_text(text, encoding="utf-8")

    def read(self, name: str) -> str:
        """A file in the folder, or an empty text if it is not there."""
        with suppress(FileNotFoundError):
            return (self.folder / name).read_text(encoding="utf-8", errors="replace")
        return ""
