"""Does a class mean its marked objects, or all that looks like its strokes? (chapter 15)

The mode for marked objects is made for a few thick things. So appearance gains weight as the marked
things become many or thin. They count as many as far as both modes find them apart, and more if
each predicts the others. The more that appearance would add to them, the more evidence it needs.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._base.checks import Floats, Integers
from .._model import Scribbled
from . import appearance, balanced_kernel
from .filter_bank import FilterBank, Singles
from .objects import CoarseImage

# The log odds of appearance: for each doubling of the number of examples and of their thickness,
# for the share of the look-alikes that is unmarked, and to begin with. They are in the proportions
# of a logistic regression on the tuning images.
ODDS = (8, -6, -8, 1)
_DECIDED = 2  # Beyond these log odds, one mode has all the weight.
_SMALLEST = 6  # A lone object of fewer cells a side than this is small, and not thin.
_SCORED = 100  # Pixels of each class and half
_BOTH = 2  # In place of a half: the pixel is always fitted.


def log_odds(image: CoarseImage, bank: FilterBank, scribbled: Scribbled) -> tuple[Floats, int]:
    """The evidence for appearance in each class against the largest, and the largest class."""
    seeds = image.grid.seeds(scribbled)
    marked = image.fits(seeds, replace(image.settings, refits=0, reach=0))[0].partition
    psi = appearance.trained(bank, scribbled)(bank.at(image.grid.centres())).reshape(seeds.shape)
    largest = int(np.bincount(psi.argmax(axis=0).ravel()).argmax())
    errors = held_out_errors(bank, scribbled, largest)

    odds = np.full(len(seeds), -np.inf)
    for k in set(range(len(seeds))) - {largest}:
        alike = psi[k] > psi[largest]
        pieces = alike * _regions(alike | seeds[k], seeds[k])
        counts = _doublings(_regions(marked == k, seeds[k])), _doublings(pieces)
        trust = max(1 - 2 * errors[k], 0)  # A guess is wrong half of the time.
        examples = min(counts) + trust * np.mean(counts)
        thickness = np.log2(_thickness(pieces > 0))
        unmarked = np.sum(alike & (marked != k)) / max(alike.sum(), 1)
        odds[k] = np.dot(ODDS, [examples, thickness, unmarked, 1])
    return odds, largest


def weights(odds: Floats) -> Floats:
    """From 0 for marked objects to 1 for appearance."""
    return (0.5 + odds / (2 * _DECIDED)).clip(0, 1)


def penalties(weights: Floats, largest: int, areas: Integers) -> Singles:
    """What is taken from Ψ_k where the marked objects give the class j, as a matrix (k, j).

    A class spreads as freely as its weight allows. Its marked objects, of these `areas`, resist
    larger classes in the same measure, and hardly resist far smaller ones.
    """
    costs = (1 - weights) / (0.5 + weights)
    costs[largest] = 0
    larger = np.minimum(areas[:, np.newaxis] / areas, 1)
    larger[largest] = 1
    table = costs[:, np.newaxis] + larger * costs
    np.fill_diagonal(table, 0)
    return table.astype(np.float32)


def _regions(inside: NDArray[np.bool_], seeds: NDArray[np.bool_]) -> Integers:
    """Number the connected regions that hold a seed."""
    regions, _ = ndimage.label(inside, np.ones((3,) * inside.ndim))
    return regions * np.isin(regions, regions[seeds])


def _doublings(regions: Integers) -> float:
    """log₂ of the number of regions, as (Σ width)² / Σ width², so that a crumb adds little."""
    widths = np.bincount(regions[regions > 0]) ** (1 / regions.ndim)
    return np.log2(widths.sum() ** 2 / (widths**2).sum()) if widths.any() else 0


def _thickness(inside: NDArray[np.bool_]) -> float:
    """Area over perimeter, in cells. It is a quarter of the side of a square, or of a cube."""
    axes, area = inside.ndim, max(inside.sum(), 1)
    perimeter = max(sum(np.diff(inside, axis=axis).sum() for axis in range(axes)), 2 * axes)
    return max(area, _SMALLEST * area ** (1 - 1 / axes)) / perimeter * axes / 2


def halves(scribbled: Scribbled) -> Integers:
    """Deal each class's strokes into halves 0 and 1, longest first. A lone stroke goes to both."""
    half = np.full(len(scribbled.points), _BOTH)
    for k in range(len(scribbled.classes)):
        members = scribbled.indices == k
        where = np.array(np.unravel_index(scribbled.points[members], scribbled.space))
        where -= where.min(axis=1, keepdims=True)
        drawn = np.zeros(where.max(axis=1) + 1, dtype=bool)
        drawn[*where] = True
        strokes = ndimage.label(drawn, np.ones((3,) * drawn.ndim))[0][*where] - 1
        if strokes.any():
            ranks = np.argsort(np.argsort(-np.bincount(strokes), kind="stable"))
            half[members] = ranks[strokes] % 2
    return half


def held_out_errors(bank: FilterBank, scribbled: Scribbled, largest: int) -> Floats:
    """How often a fit to the other half of the strokes confuses each class with the largest."""
    half = halves(scribbled)
    kinds = 3 * scribbled.indices + half
    groups = [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]
    some, _ = balanced_kernel.sample(groups, _SCORED)
    z, others = bank.at(scribbled.points[some]), bank.at(appearance.everywhere(bank.space))
    indices, half = scribbled.indices[some], half[some]
    psi = np.empty((len(scribbled.classes), len(some)))
    for hidden in (0, 1):
        fitted, scored = half != hidden, half != 1 - hidden
        quick = replace(appearance.DEFAULT, refits=0)
        psi[:, scored] = appearance.fit(z[fitted], indices[fitted], others, quick)(z[scored])
    alike = psi > psi[largest]
    missed = [1 - alike[k, indices == k].mean() for k in range(len(psi))]
    return (missed + alike[:, indices == largest].mean(axis=1)) / 2
