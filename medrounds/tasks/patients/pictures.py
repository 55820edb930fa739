"""The images of a story's case, kept inside it as data URLs."""

import base64
from io import BytesIO
from typing import Literal, Self

import numpy as np
from PIL import Image, ImageDraw

from core.medst.visits import Radiograph
from medrounds.contract.cases import Immutable
from medrounds.tasks.patients import previews
from medrounds.tasks.patients.lettering import lettered

LONGEST_SIDE, MAP_SIDE = 1000, 200
EDGE = 0.1
"""The share of an image's height, at the top and at the bottom, that can be blacked out."""
# Plasma, as in the patient viewer: its lightness rises steadily, so it reads without colour vision.
HEAT = [(13, 8, 135), (126, 3, 168), (204, 71, 120), (248, 149, 64), (240, 249, 33)]


class Picture(Immutable, frozen=True):
    """`image` and `heat` are data URLs. Boxes are x, y, width and height within `size`."""

    image: str
    size: tuple[int, int]
    view: str
    is_prior: bool = False
    date: str = ""
    heat: str = ""
    boxes: list[list[float]] = []
    burned_in: Literal["", "shown", "covered"] = ""
    """Not empty if the DICOM header says that the pixels hold text which identifies the patient."""

    @classmethod
    def of(cls, image: Radiograph) -> Self:
        """The radiograph, scaled down for a screen, with no map or boxes yet."""
        return cls(
            image=data_url(previews.within(image.path, LONGEST_SIDE), "JPEG"),
            size=image.size,
            view=image.view,
            date=(image.get("date") or "")[:10],
            burned_in="shown" if image.get("burned_in") == "yes" else "",
        )

    def masked(self) -> Self:
        """A copy without its date and, if it has burnt-in text, with that and its edges black."""
        if self.burned_in != "shown":
            return self.replace(date="")
        pixels = np.asarray(from_data_url(self.image).convert("L"))
        image = data_url(Image.fromarray(np.where(lettered(pixels), 0, pixels)), "JPEG")
        # Text that is too faint to be found is nearly always at the top or the bottom.
        return self.replace(date="", image=image, burned_in="covered").with_edges_covered()

    def with_edges_covered(self) -> Self:
        """A copy whose top and bottom pixels are black. A shape drawn on top could be removed."""
        image = from_data_url(self.image)
        draw, (width, height) = ImageDraw.Draw(image), image.size
        for top in (0, (1 - EDGE) * height):
            draw.rectangle((0, top, width, top + EDGE * height), fill=0)
        return self.replace(image=data_url(image, "JPEG"))


def heat_map(values: np.ndarray) -> str:
    """A data URL of values from 0 to 1 in colour. Low values fade out, to leave anatomy readable."""
    (small := Image.fromarray(values)).thumbnail((MAP_SIDE, MAP_SIDE))
    level = np.asarray(small).clip(0, 1)
    stops = np.linspace(0, 1, len(HEAT))
    channels = [np.interp(level, stops, channel) for channel in zip(*HEAT, strict=True)]
    pixels = np.dstack([*channels, 255 * (2.2 * level).clip(0, 1)])
    return data_url(Image.fromarray(pixels.round().astype(np.uint8)), "PNG")


def from_data_url(url: str) -> Image.Image:
    """Decode a picture's `image` or `heat`."""
    return Image.open(BytesIO(base64.b64decode(url.partition(",")[2])))


def data_url(image: Image.Image, kind: str) -> str:
    """The image as a data URL in that format, with no metadata."""
    image.info = {}  # Pillow would otherwise copy the file's comment, which may name the patient.
    image.save(content := BytesIO(), kind, quality=88)
    return f"data:{Image.MIME[kind]};base64,{base64.b64encode(content.getvalue()).decode()}"
