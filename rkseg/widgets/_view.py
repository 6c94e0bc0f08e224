"""What the screen shows: a window on the picture, the mask and the strokes."""

from typing import NamedTuple

import imagecodecs
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from ..io import hatch, tint
from ._strokes import COLOURS, Strokes

VIEW = 640  # The longest side on the screen, in pixels.


class Window(NamedTuple):
    """The part that is shown, in fractions of the picture's width and height."""

    left: float = 0.0
    top: float = 0.0
    size: float = 1.0


WHOLE = Window()


def scaled(shape: tuple[int, ...], side: int) -> tuple[int, int]:
    height, width = (max(1, round(n * side / max(shape))) for n in shape)
    return height, width


def sampled(plane: NDArray, shape: tuple[int, int], window: Window = WHOLE) -> NDArray:
    """The nearest pixel to each of a grid of points in the window."""
    rows, columns = (
        ((start + (np.arange(m) + 0.5) * window.size / m) * n).astype(int).clip(0, n - 1)
        for start, m, n in zip((window.top, window.left), shape, plane.shape, strict=False)
    )
    return plane[rows][:, columns]


def sampled_strokes(plane: Strokes, shape: tuple[int, int], window: Window = WHOLE) -> Strokes:
    """As `sampled`, but a stroke that is thinner than the grid is not missed."""
    grid = sampled(plane, shape, window)
    points = np.flatnonzero(plane != 0)
    where, starts = np.divmod(points, plane.shape[1]), (window.top, window.left)
    rows, columns = (
        np.floor(((np.arange(n) + 0.5) / n - start) * m / window.size).astype(np.int32)[i]
        for i, start, m, n in zip(where, starts, shape, plane.shape, strict=True)
    )
    inside = (rows >= 0) & (rows < shape[0]) & (columns >= 0) & (columns < shape[1])
    grid[rows[inside], columns[inside]] = plane.ravel()[points[inside]]
    return grid


def backdrop(plane: NDArray[np.uint8], window: Window) -> NDArray[np.uint8]:
    """The window at the screen's size. From close by, pixels show as squares."""
    left, top, size = window
    box = np.clip([[left, top], [left + size, top + size]], 0, 1) * plane.shape[1::-1]
    corner, end = box[0].astype(int), np.ceil(box[1]).astype(int)
    part = PIL.Image.fromarray(plane[corner[1] : end[1], corner[0] : end[0]])
    close = 3 * size * max(plane.shape[:2]) <= VIEW
    how = PIL.Image.Resampling.NEAREST if close else PIL.Image.Resampling.BILINEAR
    shape = scaled(plane.shape[:2], VIEW)
    return np.array(part.resize(shape[::-1], how, tuple((box - corner).flat), reducing_gap=2))


def render(
    ground: NDArray[np.uint8],
    window: Window,
    strokes: Strokes,
    labels: NDArray | None = None,
    uncertainty: NDArray | None = None,
) -> bytes:
    """The backdrop, the mask and the strokes as one PNG. The last two arrays may be coarser."""
    shown, shape = ground.copy(), (ground.shape[0], ground.shape[1])
    if labels is not None:
        shown = tint(shown, sampled(labels, shape, window), COLOURS)
    if uncertainty is not None:
        hatch(shown, sampled(uncertainty, shape, window) > 0.5)
    marks = sampled_strokes(strokes, shape, window)
    shown[marks > 0] = COLOURS[marks[marks > 0]]
    png = imagecodecs.PNG  # These settings take half of Pillow's least time.
    return bytes(
        imagecodecs.png_encode(shown, level=1, filter=png.FILTER.SUB, strategy=png.STRATEGY.RLE)
    )
