"""From a partition of the cells to one of the pixels: drop islands, find edges (chapter 10)."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._base.checks import Floats, Integers
from .grid import Grid

_VOTE_WIDTH = 0.3  # The difference of whitened colours that quarters a vote.
_BLOCK = 2**11  # Pixels that vote at once.


def without_islands(partition: Integers, seeds: NDArray[np.bool_], steps: Floats) -> Integers:
    """Share out the regions that touch no stroke of their class among the nearest that do."""
    kept = np.zeros(partition.shape, dtype=bool)
    for k, own in enumerate(seeds):
        regions, _ = ndimage.label(partition == k, np.ones((3,) * partition.ndim))
        kept |= np.isin(regions, regions[own & (regions > 0)], kind="table")
    if kept.all():
        return partition
    nearest = ndimage.distance_transform_edt(
        ~kept, steps, return_distances=False, return_indices=True
    )
    return partition[tuple(nearest)]


def refined(
    partition: Integers, grid: Grid, channels: NDArray, means: Floats, metric: Floats, radius: int
) -> Integers:
    """Label each pixel x near a boundary by a vote of the cells c within `radius` of it.

    A cell's weight is exp(−|x − c|² / 2) / (1 + ‖I(x) − I(c)‖² / w²)², with distance in cells.
    I(x) is from `channels` and I(c) from `means`, and `metric` whitens both.
    """
    classes = np.unique(partition)
    sizes = np.divide(grid.space, grid.shape)  # Of a cell, in pixels
    radii = np.where(sizes > 1, radius, 0)
    window = tuple(2 * radii + 1)
    mixed = ndimage.morphological_gradient(np.searchsorted(classes, partition), window) > 0
    labels, band = grid.repeat(partition), np.flatnonzero(grid.repeat(mixed))

    margins = [(r, r) for r in radii]
    voters = np.pad(partition, margins, mode="edge")
    metric = (metric / _VOTE_WIDTH).astype(np.float32)
    padded = np.pad(means.astype(np.float32), [(0, 0), *margins], mode="edge")
    colours = metric @ padded.reshape(len(padded), -1)
    offsets = np.indices(window).reshape(len(window), -1, 1)
    shifts = np.ravel_multi_index(tuple(offsets), voters.shape)
    cells = [grid.cells(axis) for axis in range(len(window))]
    # The Gaussian in distance is a product over the axes, of tables (voter, pixel).
    gaps = [grid.coordinates(a) - cells[a] - offsets[a] + r for a, r in enumerate(radii)]
    tables = [np.exp(-(gap**2) / 2, dtype=np.float32) for gap in gaps]

    for start in range(0, len(band), _BLOCK):
        where = np.unravel_index(band[start : start + _BLOCK], grid.space)
        own = [c[i] for c, i in zip(cells, where, strict=True)]
        around = np.ravel_multi_index(own, voters.shape) + shifts
        pixels = metric @ np.array([channel[where] for channel in channels])
        unlike = sum((c.take(around) - p) ** 2 for c, p in zip(colours, pixels, strict=True))
        close = math.prod(table.take(i, 1) for table, i in zip(tables, where, strict=True))
        weights, votes = close / (1 + unlike) ** 2, voters.take(around)
        tally = [(weights * (votes == k)).sum(axis=0) for k in classes]
        labels[where] = classes[np.argmax(tally, axis=0)]

    # Single pixels are noisy. A majority over up to 5 of them a side removes the specks.
    labels.flat[band] = _majority(labels, band, np.minimum(2 * (sizes // 2) + 1, 5).astype(int))
    return labels


def _majority(labels: Integers, at: Integers, window: Integers) -> Integers:
    """The commonest label in the window around each of the flat positions `at`."""
    winner, most = labels.take(at), np.zeros(len(at), np.uint8)
    padded = np.pad(labels, [(width // 2, width // 2) for width in window], mode="symmetric")
    corners = np.ravel_multi_index(np.unravel_index(at, labels.shape), padded.shape)
    shifts = np.ravel_multi_index(tuple(np.indices(tuple(window))), padded.shape).ravel()
    votes = np.array([padded.ravel()[shift:].take(corners) for shift in shifts])
    for k in np.unique(winner):
        counts = (votes == k).sum(axis=0, dtype=np.uint8)
        winner[counts > most] = k
        most = np.maximum(most, counts)
    return winner
