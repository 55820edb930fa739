"""A model's trained weights, as safetensors in its folder."""

from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import Tensor, nn

WEIGHTS = "weights.safetensors"


def save_weights(module: nn.Module, folder: Path) -> None:
    """Write the module's parameters and buffers into a model folder."""
    weights = {name: value.cpu().contiguous() for name, value in module.state_dict().items()}
    save_file(weights, folder / WEIGHTS)


def load_weights(folder: Path) -> dict[str, Tensor]:
    """The state dict that `save_weights` wrote, on the CPU."""
    return load_file(folder / WEIGHTS)
