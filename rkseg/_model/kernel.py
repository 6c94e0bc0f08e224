"""From scribbles to a membership, by kernel ridge regression (chapter 4)."""

import math
from collections.abc import Callable, Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy import linalg

from .._base import checks
from .._base.checks import Floats, Integers
from . import examples
from .examples import Scribbled
from .simplex import one_hot, project_simplex

# Chosen on the tuning half of the Gulshan set by benchmarks/tune_segment.py.
INTENSITY_WIDTH = 0.7  # σ_I, in standard deviations of the image
SPACE_WIDTH = 0.3  # σ_s, in longest sides of the image
RADIUS = 1
GAMMA = 1e-4

_MAX_POINTS = 8_000  # Their Gram matrix takes 512 MB.
_BLOCK = 2**18  # Kernel values held at once while evaluating: 2 MB, which stays in the cache.


def extend_labels(
    image: ArrayLike,
    scribbles: ArrayLike,
    *,
    unlabelled: int | None = None,
    sigma_intensity: float | None = None,
    sigma_space: float | None = None,
    radius: int = RADIUS,
    gamma: float = GAMMA,
) -> Floats:
    r"""Spread scribbles over an image with a kernel, and return the membership :math:`u`.

    With one-hot labels :math:`\psi_i` at the :math:`m` scribbled pixels :math:`x_i`, solve

    .. math:: \min_\Psi\ \frac1m \sum_i \|\Psi(x_i) - \psi_i\|^2 + \gamma \|\Psi\|_{\mathcal H}^2

    exactly, in the Hilbert space of the kernel

    .. math:: \kappa(x, y) = \exp\Bigl(-\frac{\|P(x) - P(y)\|^2}{2 \sigma_I^2 (2R + 1)^d}\Bigr)
              \exp\Bigl(-\frac{|x - y|^2}{2 \sigma_s^2}\Bigr),

    and project :math:`\Psi(x)` on the simplex. :math:`P(x)` is the patch around :math:`x`, mirrored
    at the border, and :math:`d` is 2 or 3.

    Parameters
    ----------
    image : array_like
        The shape of `scribbles`, with or without a last axis of channels. 8- and 16-bit unsigned
        integers are scaled to [0, 1]; other numbers are taken as they are.
    scribbles : array_like of int, 2-D or 3-D
        A class value on each scribbled pixel, and `unlabelled` elsewhere. At least two classes,
        and at most 8,000 scribbled pixels: :func:`segment` takes more.
    unlabelled : int, optional
        By default, the value that covers at least 80% of `scribbles`.
    sigma_intensity : float, optional
        :math:`\sigma_I`. The default is proportional to the image's standard deviation, so that
        the intensity scale does not matter. Infinity ignores the image.
    sigma_space : float, optional
        :math:`\sigma_s`, in pixels. The default is proportional to the image's longest side.
        Infinity ignores position.
    radius : int
        :math:`R`; 0 compares single pixels.
    gamma : float
        :math:`\gamma > 0`.

    Returns
    -------
    ndarray, shape (K, \*space)
        One map for each class, in the order of the sorted class values.

    References
    ----------
    Chu, Li, Kang et al., "A unified variational framework for deep weakly supervised image
    segmentation", arXiv:2607.19669.

    Examples
    --------
    >>> image, strokes = [[0.1, 0.1, 0.9, 0.9]], [[1, 0, 0, 2]]
    >>> rkseg.extend_labels(image, strokes, unlabelled=0, radius=0).argmax(axis=0)
    array([[0, 0, 1, 1]])
    """
    scribbled = examples.parse(image, scribbles, unlabelled)
    if len(scribbled.points) > _MAX_POINTS:
        raise ValueError(
            f"scribbles marks {len(scribbled.points):,} pixels, and extend_labels solves exactly "
            f"for at most {_MAX_POINTS:,}; thin them, or call segment, which subsamples them"
        )
    return membership(scribbled, sigma_intensity, sigma_space, radius, gamma)


def membership(
    scribbled: Scribbled,
    sigma_intensity: float | None = None,
    sigma_space: float | None = None,
    radius: int = RADIUS,
    gamma: float = GAMMA,
    *,
    at: Integers | None = None,
    each: Callable[[list[Integers]], Iterable[Integers]] = iter,
) -> Floats:
    """u at the flat positions `at`, or everywhere. `each` goes through the blocks of pixels."""
    if sigma_intensity is None:
        sigma_intensity = INTENSITY_WIDTH * spread(scribbled.image)
    if sigma_space is None:
        sigma_space = SPACE_WIDTH * max(scribbled.space)
    if at is None:
        at = np.arange(math.prod(scribbled.space)).reshape(scribbled.space)
    features = _feature_map(
        scribbled.image,
        checks.positive("sigma_intensity", sigma_intensity, infinite=True),
        checks.positive("sigma_space", sigma_space, infinite=True),
        checks.whole("radius", radius, 0),
    )
    centres = features(scribbled.points)
    psi = one_hot(scribbled.indices, len(scribbled.classes)).T
    a = _coefficients(gaussian(centres, centres), psi, checks.positive("gamma", gamma))
    blocks = np.array_split(at.ravel(), math.ceil(at.size / max(1, _BLOCK // len(centres))))
    extension = np.concatenate([gaussian(features(block), centres) @ a for block in each(blocks)])
    return project_simplex(extension.T.reshape(-1, *at.shape))


def spread(image: Floats) -> float:
    """The root mean square distance of the colours from their mean; 1 for a constant image."""
    colours = image.reshape(-1, image.shape[-1])
    return float(np.sqrt((colours - colours[0]).var(axis=0).sum())) or 1.0


def _feature_map(
    image: Floats, sigma_intensity: float, sigma_space: float, radius: int
) -> Callable[[Integers], Floats]:
    """Return z, `lifted`, such that κ(x, y) = exp(−‖z(x) − z(y)‖² / 2)."""
    space, side = image.shape[:-1], 2 * radius + 1
    axes = tuple(range(len(space)))
    # Differences ignore the mean, and without it `gaussian` loses fewer digits.
    scaled = (image - image.mean(axis=axes)) / (sigma_intensity * side ** (len(space) / 2))
    padded = np.pad(scaled, [(radius, radius)] * len(space) + [(0, 0)], mode="symmetric")
    patches = sliding_window_view(padded, (side,) * len(space), axis=axes)

    def features(points: Integers) -> Floats:
        where = np.unravel_index(points, space)
        positions = np.column_stack(where) / sigma_space
        return lifted(np.hstack([patches[where].reshape(len(points), -1), positions]))

    return features


def gaussian(rows: NDArray, columns: NDArray) -> NDArray:
    """exp(−‖z − z'‖² / 2) for all pairs, in the precision of its `lifted` arguments."""
    exponent = rows @ columns[:, [*range(columns.shape[1] - 2), -1, -2]].T
    # Rounding can leave an exponent above 0, and one that underflows makes exp slow.
    floor = -30 if exponent.dtype == np.float32 else -200
    return np.exp(exponent.clip(floor, 0, out=exponent), out=exponent)


def lifted(z: Floats, dtype: DTypeLike = np.float64) -> NDArray:
    """Append −‖z‖² / 2 and 1 to each row, so that one matrix product gives −‖z − z'‖² / 2."""
    halved_squares = (z**2).sum(axis=1) / 2
    return np.column_stack([z, -halved_squares, np.ones(len(z), z.dtype)]).astype(dtype, copy=False)


def _coefficients(gram: Floats, psi: Floats, gamma: float) -> Floats:
    """Solve (K + mγI) a = ψ, overwriting K."""
    gram[np.diag_indices_from(gram)] += len(gram) * gamma
    try:
        return linalg.cho_solve(linalg.cho_factor(gram.T, overwrite_a=True), psi)
    except linalg.LinAlgError:
        raise ValueError(
            f"gamma is {gamma:g}, which leaves the system singular to rounding; raise it"
        ) from None
