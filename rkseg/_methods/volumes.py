"""Strokes drawn in slices: solve those slices one by one, and fill the rest from them (chapter 10).

Neighbouring slices of a scan often lie far apart, and do not line up. A slice's own strokes then
say more about it than its neighbours do.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._base.checks import Floats, Integers
from .._model import Scribbled
from . import objects, progress
from .objects import CoarseImage
from .result import Segmentation

# Searched by benchmarks/tune_methods.py.
SLICE = replace(objects.DEFAULT, side=140, position=3, trust=6, sigma=0.025, lam=2, refits=0)
FILL = replace(objects.DEFAULT, side=60, position=1.5, geodesic=3, lam=1.5, refits=0)

# Strokes lie in slices if less than _FLAT of their ink goes straight on in the next slice, and
# less than _FLAT of it is in dots, as that of a line which crosses the slices would be.
_FLAT = 1 / 3
_DOT = 5  # pixels

# Nothing is lent so near a slice's own strokes, and no wider rim of a region is left open.
_MARGIN = 0.05  # In square roots of the slice's area
_ALIKE = 0.8
_SLACK = 0.02  # of the image's range


def slicing_axis(scribbled: Scribbled) -> int | None:
    """The axis across the slices in which the strokes were drawn, if there is one."""
    if len(space := scribbled.space) != 3:
        return None
    marks = np.zeros(space, np.uint16)
    marks.put(scribbled.points, scribbled.indices + 1)
    # Lines along one axis lie in slices of both others. Then the shortest axis is meant.
    for axis in np.argsort(space, kind="stable"):
        stack = np.moveaxis(marks, axis, 0)
        going_on = np.count_nonzero((stack[1:] == stack[:-1]) & (stack[1:] > 0))
        pieces = ndimage.label(stack, np.pad(np.ones((1, 3, 3)), [(1, 1), (0, 0), (0, 0)]))[0]
        sizes = np.bincount(pieces[stack > 0])
        if max(going_on, sizes[sizes < _DOT].sum()) < _FLAT * len(scribbled.points):
            return int(axis)
    return None


def drawn_slices(scribbled: Scribbled, axis: int) -> dict[int, Scribbled]:
    """The strokes of each slice that has any. Their classes are positions in the volume's."""
    where = list(np.unravel_index(scribbled.points, scribbled.space))
    depths, slices = where.pop(axis), {}
    for depth in np.unique(depths).tolist():
        image, inside = np.moveaxis(scribbled.image, axis, 0)[depth], depths == depth
        points = np.ravel_multi_index([i[inside] for i in where], image.shape[:-1])
        present, indices = np.unique(scribbled.indices[inside], return_inverse=True)
        slices[depth] = Scribbled(image, points, indices, present)
    return slices


def segment(
    scribbled: Scribbled,
    axis: int,
    coarse_slice: Callable[[int], CoarseImage],
    coarse_volume: Callable[[], CoarseImage],
) -> Segmentation:
    """Solve the well drawn slices, then the other drawn ones with their help, then the rest."""
    slices, count = drawn_slices(scribbled, axis), len(scribbled.classes)
    ink = np.array([len(one.points) for one in slices.values()])
    enough = np.average(ink, weights=ink) / 2
    effort = {z: min(1, len(one.points) / enough) for z, one in slices.items()}
    well_drawn = [z for z, one in slices.items() if effort[z] == 1 and len(one.classes) == count]
    solved = {z: coarse_slice(z).segment(slices[z]) for z in progress.bar("slices", well_drawn)}
    if others := [z for z in slices if z not in solved]:
        volume = coarse_volume()
        guess = np.moveaxis(_fill(scribbled, axis, solved, volume).labels, axis, 0)
        channels = np.moveaxis(volume.channels, axis + 1, 1)
        for z in progress.bar("slices", others):
            strokes = _borrow(z, slices, guess[z], effort[z], channels)
            solved[z] = _solve(strokes, guess[z], coarse_slice(z))

    space, parts = scribbled.space, list(solved.values())
    partition: Integers = np.zeros(space, np.int16)
    unsure, filled = np.zeros(space), None
    if len(solved) < space[axis]:
        filled = _fill(scribbled, axis, solved, coarse_volume())
        partition, unsure = filled.labels, filled.uncertainty
        parts.append(filled)
    for z, result in solved.items():
        np.moveaxis(partition, axis, 0)[z] = result.labels
        np.moveaxis(unsure, axis, 0)[z] = result.uncertainty
    steps = max(len(part.energies) for part in parts)
    energies = [np.pad(part.energies, (0, steps - len(part.energies)), "edge") for part in parts]
    membership = partial(_membership, (count, *space), axis, solved, filled)
    classes, total = scribbled.classes, np.sum(energies, axis=0)
    return Segmentation(classes[partition], classes, membership, total, _doubt=unsure)


def _fill(
    scribbled: Scribbled, axis: int, solved: dict[int, Segmentation], volume: CoarseImage
) -> Segmentation:
    """Segment the whole volume, with the solved slices as further strokes."""
    known = np.full(scribbled.space, -1, np.int16)
    for z, result in solved.items():
        np.moveaxis(known, axis, 0)[z] = result.labels
    known.put(scribbled.points, scribbled.indices)
    return volume.segment(_as_strokes(known, scribbled))


def _borrow(
    z: int, slices: dict[int, Scribbled], guess: Integers, effort: float, channels: NDArray
) -> Scribbled:
    """A slice's strokes, and the cores of the regions that the volume's `guess` puts in it.

    A class with no stroke here is lent if its region looks like its nearest strokes. The more
    `effort` went into the slice, the more alike they must be. The largest region is always lent.
    """
    one, largest = slices[z], np.bincount(guess.ravel()).argmax()
    marks = np.full(one.space, -1, np.int16)
    marks.put(one.points, one.classes[one.indices])
    margin = _MARGIN * np.sqrt(marks.size)
    free = ndimage.distance_transform_edt(marks < 0) > margin
    for k in np.unique(guess):
        if k in one.classes:
            lent = effort < 1
        else:
            nearest = min((y for y in slices if k in slices[y].classes), key=lambda y: abs(y - z))
            source = slices[nearest]
            drawn = source.points[source.classes[source.indices] == k]
            examples = channels[:, nearest].reshape(len(channels), -1)[:, drawn]
            likeness = _likeness(channels[:, z][:, guess == k], examples)
            lent = likeness >= _ALIKE * effort
        if lent or k == largest:
            depth = ndimage.distance_transform_edt(guess == k)
            rim = min(np.median(depth[guess == k]) - 0.5, margin)
            marks[free & (depth > rim)] = k
    return _as_strokes(marks, one)


def _likeness(values: NDArray, examples: NDArray) -> float:
    """The share of `values` within the usual range of `examples`, in the least alike channel."""
    low, high = np.quantile(examples, [0.05, 0.95], axis=1, keepdims=True)
    return float(((values > low - _SLACK) & (values < high + _SLACK)).mean(axis=1).min())


def _solve(strokes: Scribbled, guess: Integers, image: CoarseImage) -> Segmentation:
    """Where the slice and the volume's `guess` disagree, the result is unsure."""
    if len(strokes.classes) > 1:
        result = image.segment(strokes)
    else:
        labels, u = np.full(guess.shape, strokes.classes[0]), np.ones((1, *guess.shape))
        result = Segmentation(labels, strokes.classes, u, np.zeros(1))
    return replace(result, _doubt=np.maximum(result.uncertainty, result.labels != guess))


def _as_strokes(marks: Integers, like: Scribbled) -> Scribbled:
    points = np.flatnonzero(marks >= 0)
    classes, indices = np.unique(marks.take(points), return_inverse=True)
    return Scribbled(like.image, points, indices, classes)


def _membership(
    shape: tuple[int, ...], axis: int, solved: dict[int, Segmentation], filled: Segmentation | None
) -> Floats:
    u = filled.membership if filled else np.empty(shape)
    for z, result in solved.items():
        plane = np.moveaxis(u, axis + 1, 0)[z]
        plane[:] = 0
        plane[result.classes] = result.membership
    return u
