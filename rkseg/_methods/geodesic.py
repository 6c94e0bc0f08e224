"""Distances to the strokes along paths that pay for every edge they cross (chapter 10)."""

import itertools

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from .._base.checks import Floats


def shortest_paths(graph: sparse.csr_matrix, seeds: NDArray[np.bool_]) -> Floats:
    """The cost of the cheapest path from each class's seeds to each cell, (K, *shape)."""
    paths = [dijkstra(graph, indices=np.flatnonzero(own), min_only=True) for own in seeds]
    return np.reshape(paths, seeds.shape)


def cost_graph(colours: Floats, steps: Floats, length: float, frame: float) -> sparse.csr_matrix:
    """The cost of each move between neighbouring cells.

    A move costs |Δc|² (over √2 on a diagonal), relative to the mean of all moves, plus `length`
    times its length in cells. The square makes a sharp edge dearer than a gradual change.
    Along the frame of a 2-D image, a move costs `frame` times as much: a background that surrounds
    the objects can then reach their far side.
    """
    shape = colours.shape[1:]
    moves = np.array(list(itertools.product((-1, 0, 1), repeat=len(shape))))
    # 8 neighbours in an image, and 6 in a volume.
    moves = moves[np.isin(np.abs(moves).sum(axis=1), (1, 2) if len(shape) == 2 else 1)]
    cells = np.arange(colours[0].size, dtype=np.int32)[:, np.newaxis]
    padded = np.pad(cells.reshape(shape), 1, constant_values=-1)
    windows = np.lib.stride_tricks.sliding_window_view(padded, shape)
    neighbours = windows[tuple(moves.T + 1)].reshape(len(moves), -1).T
    outside = neighbours < 0
    neighbours = np.where(outside, cells, neighbours)  # A move out of the image goes nowhere.

    flat = colours.reshape(len(colours), -1).astype(np.float32)
    change = sum((c.take(neighbours) - c[:, np.newaxis]) ** 2 for c in flat)
    change = change / np.linalg.norm(moves, axis=1)
    costs = change / (change.mean() + 1e-9)
    costs = costs + length * np.linalg.norm(moves * steps, axis=1) / steps.min()
    if len(shape) == 2:
        on_frame = outside.any(axis=1)
        costs[on_frame[cells] & on_frame[neighbours]] *= frame

    starts = np.arange(0, costs.size + 1, len(moves))
    return sparse.csr_matrix((costs.ravel(), neighbours.ravel(), starts))


def nearness(distance: Floats) -> Floats:
    """d' / (d_k + d'), with d' the distance of the nearest other class: 1 on a stroke of k."""
    first, second = two_least(distance)
    rival = np.where(distance == first, second, first)
    return (rival + 1e-9) / (distance + rival + 2e-9)


def two_least(values: Floats) -> tuple[Floats, Floats]:
    """The least and the next, along the first axis."""
    first, second = values[0], np.full_like(values[0], np.inf)
    for value in values[1:]:
        first, second = np.minimum(first, value), np.minimum(second, np.maximum(first, value))
    return first, second
