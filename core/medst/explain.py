"""Why a visit got its score: attention weights, occlusion tests, and alignment over time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from core.medst import lexicon, losses
from core.medst.geometry import EncodedImage
from core.medst.maps import Layers
from core.medst.network import phrase_vectors
from core.medst.output import VisitOutput
from core.medst.predictor import PatientModel

HIDDEN_SHARE = 0.08
RANDOM_REGIONS = 9


def in_context(model: PatientModel, report: str, first: int, last: int) -> torch.Tensor:
    """The vector of a report's words `first` to `last`, as the paper reads them: in their sentence.

    A phrase that was taught as such keeps its own vector, since that is the map that was measured.
    """
    phrase = " ".join(lexicon.words(report)[first : last + 1])
    if (
        model.was_taught(phrase)
        or not model.knowledge.vocabulary
        or last >= len(words := model.report(report)[1])
    ):
        return model.phrase(phrase)
    return phrase_vectors(words[None, first : last + 1])[0]


@torch.no_grad()
def weights(model: PatientModel, output: VisitOutput, text: str) -> tuple[np.ndarray, np.ndarray]:
    """The local loss's ω for the text's words, and for the patches as [views, grid, grid]."""
    words = model.report(text)[1][None]
    every = torch.ones(words.shape[:2], dtype=torch.bool, device=words.device)
    patches, real = output.patches.flatten(0, 1)[None], output.real.flatten()[None]
    of_words = model.network.words_to_patches.attend(words, every, patches, real)[1]
    of_patches = model.network.patches_to_words.attend(patches, real, words, every)[1]
    grid = math.isqrt(output.real.shape[1])
    return of_words[0].cpu().numpy(), of_patches.view(-1, grid, grid).cpu().numpy()


def patch_at(output: VisitOutput, view: int, x: float, y: float) -> np.ndarray | None:
    """A boolean grid that marks the patch under this pixel, or None if the model did not see it."""
    frame, grid = output.frames[view], math.isqrt(output.real.shape[1])
    if frame is None:
        return None
    covered = frame.coverage([(x, y, 1, 1)], grid) * frame.real_patches(grid)
    return (np.arange(grid**2) == covered.argmax()).reshape(grid, grid) if covered.any() else None


def patch_to_words(
    output: VisitOutput, view: int, patch: np.ndarray, words: torch.Tensor
) -> np.ndarray:
    """The patch's attention over these words or phrases."""
    vector = output.patches[view, int(patch.argmax())]
    return (words @ vector / losses.LOCAL_TEMPERATURE).softmax(0).cpu().numpy()


@dataclass(frozen=True)
class Occlusion:
    """Logits: with nothing hidden, with the hot region hidden, and with random regions of its shape."""

    whole: float
    without_hot: float
    without_random: list[float]
    view: int
    is_probability: bool

    @property
    def beaten(self) -> int:
        """How many random regions lower the logit less, when hidden, than the hot region does."""
        return sum(self.without_hot < min(other, self.whole) for other in self.without_random)


def occlusion(
    model: PatientModel,
    pixels: Sequence[np.ndarray | None],
    attention: Layers,
    phrase: str,
    query: torch.Tensor,
) -> Occlusion:
    """Grey out the hottest patches of `attention` in the image itself, and read the visit again."""
    stem = model.image_stem
    frontal, lateral = (None if each is None else stem.encoded_pixels(each) for each in pixels)
    view = int(np.argmax([layer.top if layer else -1 for layer in attention]))
    source, layer = pixels[view], attention[view]
    assert source is not None and layer is not None
    frame, real, grid = layer.frame, layer.real, len(layer.values)
    hot = layer.values >= np.quantile(layer.values[real], 1 - HIDDEN_SHARE)
    moved = [np.roll(hot, shift, (0, 1)) for shift in np.ndindex(grid, grid)]
    np.random.default_rng(0).shuffle(moved)
    # Elsewhere on the image: neither over the hot region nor over padding.
    moved.sort(key=lambda region: (region & (hot | ~real)).sum())
    square = stem.square(source)
    cell = np.ones((len(square) // grid,) * 2, bool)
    grey = np.float32(square[np.kron(real, cell)].mean())
    hidden = [
        np.where(np.kron(region, cell), grey, square) for region in [hot, *moved[:RANDOM_REGIONS]]
    ]
    changed = [EncodedImage(stem.encode(each), frame) for each in hidden]
    visits = [(frontal, lateral), *((frontal, x) if view else (x, lateral) for x in changed)]
    outputs = model.predict_views(list(map(model.through_experts, visits)), visits)
    findings, name = model.knowledge.findings, model.finding_name(phrase)
    whole, without_hot, *others = (
        float(each.logits[findings.index(name)])
        if name in findings
        else float(model.patch_logits(each, query[None]).flatten().logsumexp(0))
        for each in outputs
    )
    return Occlusion(whole, without_hot, others, view, name in findings)


def alignment(images: np.ndarray, reports: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """α, each image's weights over the reports, and by how many visits each image's cycle misses."""
    log_forward, error, _ = losses.cycle(torch.from_numpy(images), torch.from_numpy(reports))
    return log_forward.exp().numpy(), error.numpy()
