"""A phase's state after each epoch, as safetensors. Accelerate's own format would unpickle."""

import math
from collections import defaultdict
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import nn

from core.common.files import text_digest, written_whole


class Checkpoint:
    """Saves and restores one phase's weights and optimiser, and keeps its best epoch's weights."""

    def __init__(
        self, folder: Path, phase: str, module: nn.Module, optimizer: torch.optim.Optimizer
    ) -> None:
        self._path = folder / f"{text_digest(phase)}.safetensors"
        self._module = module
        self._optimizer = optimizer
        self._best: dict[str, torch.Tensor] = {}
        self._best_score = -math.inf

    def save(self, epochs_done: int, score: float | None, *, to_disk: bool) -> None:
        """Note an epoch's validation `score`, where higher is better. If `to_disk`, write the state."""
        weights = {name: value.cpu().clone() for name, value in self._module.state_dict().items()}
        if score is not None and score > self._best_score:
            self._best, self._best_score = weights, score
        if not to_disk:
            return
        sections = {
            "run": {
                "epochs_done": torch.tensor(epochs_done),
                "best_score": torch.tensor(self._best_score, dtype=torch.float64),
            },
            "weights": weights,
            "best": {name: value.clone() for name, value in self._best.items()},
            **self._optimizer.state_dict()["state"],
        }
        tensors = {
            f"{section}/{name}": value.contiguous()
            for section, entries in sections.items()
            for name, value in entries.items()
        }
        with written_whole(self._path) as scratch:
            save_file(tensors, scratch)

    def resume(self) -> int:
        """Load the saved state, if there is one, and return the number of epochs done."""
        if not self._path.exists():
            return 0
        sections: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
        for key, value in load_file(self._path).items():
            section, name = key.split("/", 1)
            sections[section][name] = value
        self._module.load_state_dict(sections["weights"])
        moments = {int(index): state for index, state in sections.items() if index.isdigit()}
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})
        self._best, self._best_score = sections["best"], float(sections["run"]["best_score"])
        return int(sections["run"]["epochs_done"])

    def restore_best(self) -> None:
        """Load the weights of the best epoch. It does nothing if no epoch had a score."""
        if self._best:
            self._module.load_state_dict(self._best)
