"""One colour-blind-safe palette (Okabe and Ito's), and a mask laid over its image."""

import colorsys
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor
from scipy import ndimage

from .._base import intensities
from .._base.checks import Integers
from ._classes import Colour, Label, colour_of

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#999999")
Bytes = NDArray[np.uint8]


def class_colours(count: int) -> Bytes:
    """RGB rows, (count, 3). Past the palette's eight, hues are spread by the golden ratio."""
    further = [colorsys.hsv_to_rgb(k * 0.618034 % 1, 0.7, 230) for k in range(count - len(COLOURS))]
    return np.array([*map(ImageColor.getrgb, COLOURS), *further])[:count].astype(np.uint8)


_OURS = {colour_of(colour) for colour in class_colours(256)}


def colours_of(classes: Sequence[Label]) -> list[Colour]:
    """The classes' own colours, unless they are too dark or too alike to show them."""
    own = [label.colour for label in classes if label.colour]
    if len(set(own)) == len(classes) and (classes[0].painted or max(map(max, own)) > 50):
        return own
    return [colour_of(colour) for colour in class_colours(len(classes))]


def has_own_colour(label: Label) -> bool:
    """Whether somebody chose its colour. Ours only go by its place among the classes."""
    return label.painted or (label.colour is not None and label.colour not in _OURS)


def viewable(image: NDArray) -> Bytes:
    """Any 2-D image as 8-bit RGB. Other types are stretched, and other channel counts averaged.

    The stretch is over the working range, and no-data is black.
    """
    pixels, missing = np.atleast_3d(image), None
    stretched = pixels.dtype != np.uint8 or pixels.shape[2] not in (1, 3)
    if stretched and (found := intensities.find_outliers(pixels, channels=True)).notes:
        missing = found.no_data(pixels).any(axis=2)
        pixels = intensities.mended(pixels, channels=True, found=found)
    if pixels.shape[2] not in (1, 3):
        pixels = pixels.mean(axis=2, keepdims=True)
    if stretched:
        pixels = np.subtract(pixels, pixels.min(), dtype=np.float64)
        pixels = np.rint(pixels * (255 / (pixels.max() or 1))).astype(np.uint8)
    if missing is not None:
        pixels[missing] = 0
    return np.broadcast_to(pixels, (*pixels.shape[:2], 3))


def tint(picture: Bytes, indices: Integers, colours: Bytes, line: int = 1) -> Bytes:
    """Tint a picture by class, and outline the regions `line` pixels deep."""
    size, paint = 2 * line + 1, colours[indices]
    edge = ndimage.maximum_filter(indices, size) != ndimage.minimum_filter(indices, size)
    tinted = ((3 * picture.astype(np.uint16) + 2 * paint.astype(np.uint16)) // 5).astype(np.uint8)
    tinted[edge] = paint[edge]
    return tinted


def hatch(picture: Bytes, where: NDArray[np.bool_], line: int = 1) -> None:
    """Draw white diagonals in place, each with a dark one beside it to show on any colour."""
    rows, columns = np.nonzero(where)
    phase = (rows + columns) // line % 6
    picture[rows[phase == 0], columns[phase == 0]] = 255
    picture[rows[phase == 1], columns[phase == 1]] //= 2
