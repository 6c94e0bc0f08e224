"""Bring planes to another size. Pixels are squares, so the planes' outer edges stay in place."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .checks import NO_LABEL, Integers

Box = tuple[float, float, float, float]  # Left, top, right and bottom, in pixels


def resampled(maps: NDArray, shape: tuple[int, ...], box: Box | None = None) -> NDArray[np.float32]:
    """From (n, H, W), or the `box` in it, to (n, *shape), linearly. Shrinking averages."""
    height, width = shape
    planes = (Image.fromarray(np.asarray(plane, np.float32)) for plane in maps)
    return np.array([x.resize((width, height), Image.Resampling.BILINEAR, box) for x in planes])


def resampled_mask(mask: Integers, shape: tuple[int, ...]) -> Integers:
    """Take the label under the centre of each new pixel."""
    rows = _under(np.arange(shape[0]), shape[0], mask.shape[0])
    columns = _under(np.arange(shape[1]), shape[1], mask.shape[1])
    return mask[np.ix_(rows, columns)]


def resampled_strokes(strokes: Integers, shape: tuple[int, ...]) -> Integers:
    """Give each new pixel the commonest class of the strokes in it, so that thin ones survive."""
    nearest = resampled_mask(strokes, shape)
    rows, columns = np.nonzero(strokes != NO_LABEL)
    if not len(rows) or strokes.shape == shape:
        return nearest
    classes, voted_for = np.unique(strokes[rows, columns], return_inverse=True)
    new_rows = _under(rows, strokes.shape[0], shape[0])
    new_columns = _under(columns, strokes.shape[1], shape[1])
    votes = np.zeros((len(classes), *shape), np.int32)
    np.add.at(votes, (voted_for, new_rows, new_columns), 1)
    return np.where(votes.any(axis=0), classes[votes.argmax(axis=0)], nearest)


def _under(pixels: Integers, size: int, other_size: int) -> Integers:
    """Along an axis, the pixels of another grid in which the centres of these pixels lie."""
    return ((pixels + 0.5) * other_size / size).astype(int)
