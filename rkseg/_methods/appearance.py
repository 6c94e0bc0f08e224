"""The mode for many or thin objects: a kernel on the filter bank, at every pixel (chapter 15)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._base.checks import Floats, Integers
from .._model import Scribbled, evenly, gaussian, lifted
from . import balanced_kernel, progress
from .filter_bank import FilterBank, Singles, binomial_sums
from .geodesic import two_least
from .result import Segmentation, doubt, own

MAX_CLASSES = 255

Prior = Callable[[tuple], NDArray | float]  # What is added to Ψ at an index of the image

_EXAMPLES = 400  # Scribbled pixels of each class that are fitted
_UNLABELLED = 2000  # Pixels that stand for the whole image
_BLOCK = 2**12  # Pixels evaluated at once
_MAX_STEPS = 3


@dataclass(frozen=True)
class Settings:
    """The parameters, near the best of benchmarks/tune_methods.py. Brackets switch an idea off.

    `sure` and `relevance` give up a point on lines, to keep faint cells.
    """

    centres: int = 24  # Of the kernel, for each class
    gamma: float = 1e-3
    width: float = 0.7  # Of the kernel, in root mean square spreads of the examples
    relevance: float = 0.5  # [0] The power of a feature's share of variance between the classes
    refits: int = 10  # [0] How often the kernel is fitted again, to its own labels as well
    own_labels: float = 3  # Their weight, against 1 for the strokes
    lam: float = 0.4  # Below 1, so that no scribbled pixel can move
    sure: float = 0.8  # [0] A region stays if the membership reaches this somewhere in it


DEFAULT = Settings()


@dataclass(frozen=True, eq=False)
class Classifier:
    mean: NDArray
    gains: NDArray
    centres: Singles  # Lifted
    coefficients: Singles

    def __call__(self, z: Singles) -> Singles:
        """Ψ, (K, n), for the responses (n, features)."""
        parts = []
        for block in np.array_split(z, math.ceil(len(z) / _BLOCK)):
            rows = lifted((block - self.mean) * self.gains, np.float32)
            parts.append(gaussian(rows, self.centres) @ self.coefficients)
        return np.concatenate(parts).T.copy()


def everywhere(space: tuple[int, ...]) -> Integers:
    """Flat positions that stand for the whole image."""
    size = math.prod(space)
    return (evenly(min(size, _UNLABELLED)) * size).astype(np.intp)


def trained(
    bank: FilterBank, scribbled: Scribbled, s: Settings = DEFAULT, prior: Prior = lambda _: 0
) -> Classifier:
    groups = [scribbled.points[scribbled.indices == k] for k in range(len(scribbled.classes))]
    most = balanced_kernel.affordable(_EXAMPLES, 1 + len(groups) // 16)
    points, indices = balanced_kernel.sample(groups, most)
    others = everywhere(bank.space)
    z, bias = bank.at(np.append(points, others)), prior(np.unravel_index(others, bank.space))
    return fit(z[: len(points)], indices, z[len(points) :], s, np.transpose(bias))


def fit(
    marked: Singles, indices: Integers, others: Singles, s: Settings, bias: NDArray | float = 0
) -> Classifier:
    """Fit the responses `marked` to their classes, and then `others` to what Ψ + `bias` says."""
    weights = balanced_kernel.balanced(indices)
    groups = [np.flatnonzero(indices == k) for k in range(indices.max() + 1)]
    mean = weights @ marked
    total = weights @ (marked - mean) ** 2
    between = np.var([marked[group].mean(axis=0) for group in groups], axis=0)
    spread = np.concatenate([others, marked[:: 1 + len(marked) // 20]]).var(axis=0)
    gains = (between / (total + 1e-12) + 0.02) ** s.relevance / np.sqrt(spread + 1e-10)
    gains /= s.width * np.sqrt(gains**2 @ total) + 1e-3

    mean, gains = mean.astype(np.float32), gains.astype(np.float32)
    rows = lifted((np.concatenate([marked, others]) - mean) * gains, np.float32)
    chosen, _ = balanced_kernel.sample(groups, balanced_kernel.affordable(s.centres, len(groups)))
    centres = rows[chosen]
    phi = gaussian(rows, centres).astype(np.float64)
    # A class that `bias` holds back nearly everywhere should not compete with its look-alikes.
    bias = np.broadcast_to(bias, (len(others), len(groups)))
    weights = weights * np.exp(2 * bias).mean(axis=0)[indices]
    a = balanced_kernel.coefficients(phi[: len(marked)], centres, indices, weights, s.gamma)
    for _ in range(s.refits):
        psi = phi[len(marked) :] @ a + bias
        first, second = two_least(-psi.T)
        margins = (second - first).clip(0, 1)  # A pixel in doubt teaches little.
        both = np.append(weights, margins * s.own_labels / len(others))
        labels = np.append(indices, psi.argmax(axis=1))
        a = balanced_kernel.coefficients(phi, centres, labels, both / both.sum(), s.gamma)
    return Classifier(mean, gains, centres, a)


def segment(
    bank: FilterBank, scribbled: Scribbled, s: Settings = DEFAULT, prior: Prior = lambda _: 0
) -> Segmentation:
    classifier = trained(bank, scribbled, s, prior)

    u = np.empty((len(scribbled.classes), *bank.space), np.float32)
    for box, tile in bank.tiles():
        psi = classifier(tile.reshape(len(tile), -1).T).reshape(-1, *tile.shape[1:])
        u[:, *box] = balanced_kernel.projected(psi + prior(box))
    flat = u.reshape(len(u), -1)
    flat[:, scribbled.points] = 0
    flat[scribbled.indices, scribbled.points] = 1

    partition, energies = dynamics(u, s.lam)
    _drop_doubtful(partition, u, s.sure)
    classes, membership = scribbled.classes, partial(_in_double_precision, u)
    labels, unsure = classes[partition], doubt(u, partition)
    return Segmentation(labels, classes, membership, energies, many_objects=True, _doubt=unsure)


def dynamics(u: Singles, lam: float) -> tuple[NDArray[np.uint8], Floats]:
    """Threshold dynamics with G the weights (1, 2, 1) / 4 along each axis, sparing of memory."""
    gaps, energies = np.ones(u.ndim - 1, int), []
    partition = _largest(u, np.zeros(u.shape[1:], np.uint8))
    gains, weight = np.empty_like(u), np.float32(lam / 4**partition.ndim)
    for step in progress.bar("smoothing", range(_MAX_STEPS + 1)):
        padded = np.pad(partition, 1, "symmetric")
        for k, gain in enumerate(gains):  # The least first variation is the largest u + λGv.
            np.multiply(weight, binomial_sums((padded == k).view(np.uint8), gaps, 2), out=gain)
        gains += u
        both = sum(own(maps, partition).sum(dtype=np.float64) for maps in (u, gains))
        energies.append((1 + lam) * partition.size - both)
        if step == _MAX_STEPS or np.array_equal(following := _largest(gains, partition), partition):
            break
        partition = following
    return partition, np.array(energies)


def _largest(maps: Singles, partition: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The class of the largest map. A pixel keeps its class on a tie."""
    partition, best = partition.copy(), own(maps, partition) + 1e-5
    for k, values in enumerate(maps):
        np.copyto(partition, k, where=values > best)
        np.maximum(best, values, out=best)
    return partition


def _drop_doubtful(partition: Integers, u: Singles, sure: float) -> None:
    """Give to the largest class each region in which no pixel's membership reaches `sure`."""
    largest = int(np.argmax([np.count_nonzero(partition == k) for k in range(len(u))]))
    for k in set(range(len(u))) - {largest}:
        inside = partition == k
        regions, _ = ndimage.label(inside, np.ones((3,) * inside.ndim))
        members = regions[inside]
        kept = np.bincount(members, u[k][inside] >= sure) > 0
        partition[inside] = np.where(kept[members], k, largest)


def _in_double_precision(u: Singles) -> Floats:
    return u / u.sum(axis=0, dtype=np.float64)
