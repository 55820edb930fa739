"""Finds text that is burnt into a radiograph, by its thin, sharp strokes. It reads nothing."""

import numpy as np

STROKE = 0.011
"""The widest stroke that counts as lettering, as a share of the image's longer side."""
CONTRAST, FAINT_CONTRAST = 60, 25
BLACK, WHITE = 10, 245
MARGIN = 0.008


def lettered(pixels: np.ndarray) -> np.ndarray:
    """Where an 8-bit grey image may hold text, with a margin. Wires and clips can be caught too."""
    from scipy import ndimage

    stroke, margin = (max(2, round(share * max(pixels.shape))) for share in (STROKE, MARGIN))
    # A top-hat keeps what is narrower than the window, and so drops ribs, lungs and the heart.
    bright = ndimage.white_tophat(pixels, stroke + 1)
    dark = ndimage.black_tophat(pixels, stroke + 1)
    strokes = np.maximum(bright, dark) > CONTRAST
    # Pure white stands out little from the abdomen, and black from a lung, yet both can be read.
    strokes |= (bright > FAINT_CONTRAST) & (pixels >= WHITE)
    strokes |= (dark > FAINT_CONTRAST) & (pixels <= BLACK)
    # Wider than high, so that a line's letters join and leave no outline to guess from.
    return ndimage.maximum_filter(strokes, (2 * margin + 1, 4 * margin + 1))
