"""Words for places in the chest, such as "right upper lobe", as zones of a radiograph.

The zones are fixed shares of the image, which is taken to be upright and framed on the chest. The
patient's right is on a frontal image's left. Lobes overlap there, so a lobe stands for its zone.
"""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from core.medst import lexicon
from core.medst.geometry import Frame


class Span(NamedTuple):
    """Along one axis, in shares of the image: where a place may lie, and its middle."""

    start: float
    middle: float
    end: float


class Zone(NamedTuple):
    """`across` is the distance from the midline. `side` is -1 for the patient's right, 0 for both."""

    side: int
    across: Span
    down: Span


_ACROSS, _DOWN = Span(0.02, 0.2, 0.5), Span(0, 0.45, 1)
_SIDES = {"right": -1, "left": 1, "both": 0}
_LEVELS = {
    "apex": (_ACROSS._replace(middle=0.14), Span(0, 0.17, 0.3)),
    "upper": (_ACROSS._replace(middle=0.17), Span(0, 0.27, 0.45)),
    "middle": (_ACROSS, Span(0.3, 0.47, 0.68)),
    "lower": (_ACROSS._replace(middle=0.23), Span(0.48, 0.67, 1)),
    "angle": (Span(0.2, 0.33, 0.5), Span(0.55, 0.77, 1)),
    "hilum": (Span(0.02, 0.11, 0.24), Span(0.28, 0.43, 0.6)),
    "heart": (Span(0.02, 0.12, 0.28), Span(0.48, 0.63, 0.88)),
}
_WORDS = {
    "right upper": "rul",
    "right middle": "rml",
    "right lower": "rll",
    "left upper": "lul",
    "left lower": "lll",
    "left middle": "lingular?|舌 [叶段]",
    "left heart": "retrocardiac|behind the heart|心 影? ?后",
    "both lower": "bibasilar|bibasal",
    "both apex": "biapical",
    "right": "right|右",
    "left": "left|左",
    "both": "bilateral(?:ly)?|both|双|两",
    "apex": "apex|apices|apical|(?:肺 )?尖",
    "upper": "upper|(?:(?<=[左右双两肺侧] )上|上(?= [叶肺野]))",
    "middle": "middle|mid|midlung|midzone|(?:(?<=[左右双两肺侧] )中|中(?= [下叶肺野]))",
    "lower": "lower|bases?|basal|basilar|肺 底|(?:(?<=[左右双两肺侧中] )下|下(?= [叶肺野]))",
    "angle": "costophrenic|肋 膈 角",
    "hilum": "(?:peri|para|infra|supra)?hilar|hilum|hila|肺 门",
}
"""What each pattern of spaced words means. An earlier one wins."""
_FILLER = (
    r"lobes?|lungs?|zones?|fields?|sided?|sides|hemithorax|angles?|regions?|and|in|of|at|on|the"
    r"|侧|叶|野|区|及|和|肺(?! [炎不水气纤结实部感萎大])"
)
_PLACE = re.compile(
    rf"(?:{'|'.join(f'({words})' for words in _WORDS.values())})(?: |$)|(?:{_FILLER})(?: |$)"
)
# Their side is the heart's own, and no side of the image.
_NO_PLACE = re.compile(r"ventric|atri(um|al)|heart failure|to (left|right)|心 [室房衰]")
EDGE, WIDTH = 0.015, 0.09
"""How quickly a map falls off outside a zone, and around the middle of a place alone."""


class Placed(NamedTuple):
    """A phrase as what it names, which may be nothing, and the zones in which it puts that."""

    subject: str
    zones: tuple[Zone, ...]


@lru_cache(maxsize=1024)
def split(phrase: str) -> Placed:
    """Take the words for places out of a phrase: "left basal effusion" names "effusion"."""
    text, kept, meanings = lexicon.spaced(phrase), [], []
    at = 0
    while at < len(text):
        if found := _PLACE.match(text, at):
            meanings += list(_WORDS)[found.lastindex - 1].split() if found.lastindex else []
            at = found.end()
        else:
            kept.append(word := text[at:].partition(" ")[0])
            at += len(word) + 1
    if not meanings or _NO_PLACE.search(text):
        return Placed(phrase, ())
    return Placed(lexicon.finding_name(" ".join(kept)), _zones(meanings))


def _zones(meanings: list[str]) -> tuple[Zone, ...]:
    """Each side goes with the levels after it or, if there are none, with the other side's."""
    groups: list[tuple[int, list[str]]] = [(0, [])]
    for meaning in meanings:
        if meaning in _SIDES:
            groups.append((_SIDES[meaning], []))
        else:
            groups[-1][1].append(meaning)
    named = [level for _, levels in groups for level in levels]
    return tuple(
        Zone(side, *_LEVELS.get(level, (_ACROSS, _DOWN)))
        for side, levels in groups[1:] or groups
        for level in levels or named or [""]
    )


def logits(
    zones: tuple[Zone, ...], frame: Frame, grid: int, *, lateral: bool, alone: bool
) -> np.ndarray:
    """What the zones add to a map, [grid, grid]: 0 inside them, and much less outside.

    If the place is `alone` in its phrase, they peak at its middle. A lateral view has no sides.
    """
    x, y = frame.centres(grid)

    def along(places: np.ndarray, span: Span) -> np.ndarray:
        outside = np.maximum(span.start - places, places - span.end).clip(0)
        return -((outside / EDGE) ** 2) - alone * ((places - span.middle) / WIDTH) ** 2 / 2

    def across(zone: Zone) -> np.ndarray:
        if lateral:
            return along(x, Span(0, 0.5, 1)) / 4
        return along(zone.side * (x - 0.5) if zone.side else abs(x - 0.5), zone.across)

    return np.max([across(zone) + along(y, zone.down) for zone in zones], 0)
