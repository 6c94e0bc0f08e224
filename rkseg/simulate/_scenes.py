"""Generated scenes of textured shapes, whose masks are known exactly."""

import numpy as np
from numpy.typing import NDArray

from .._base import checks
from .._base.checks import Floats
from .._model import smooth


def scene(size: int = 128, *, classes: int = 2, seed: int = 0) -> tuple[Floats, NDArray[np.uint8]]:
    """Generate striped shapes on a blotchy background.

    Colours are random and the blotches stray into the shapes' colours, so no one colour threshold
    finds the shapes. Across scenes, only the stripes tell a shape from the background.

    Parameters
    ----------
    size : int
        The side of the square image, 16 pixels or more.
    classes : int
        From 2 to 8: the background, class 0, and one shape for each other class.
    seed : int
        The same seed gives the same scene, at any size.

    Returns
    -------
    image : ndarray, shape (size, size, 3)
        Floats in [0, 1].
    mask : ndarray, shape (size, size)
        The class of each pixel.

    Examples
    --------
    >>> image, mask = rkseg.simulate.scene(64, classes=3)
    >>> image.shape, np.unique(mask).tolist()
    ((64, 64, 3), [0, 1, 2])
    """
    size = checks.whole("size", size, 16)
    if checks.whole("classes", classes, 2) > 8:
        raise ValueError(f"classes is {classes}; a scene has room for 2 to 8")
    rng = np.random.default_rng(checks.whole("seed", seed, 0))
    row, column = (np.mgrid[:size, :size] + 0.5) / size - 0.5
    z = column + 1j * row
    turn, hue = rng.uniform(0, 2 * np.pi, size=2)

    image = _colour(hue, rng) + _blotches(z, rng, 0.10)
    mask = np.zeros((size, size), dtype=np.uint8)
    shapes = classes - 1
    radius = 0.27 / shapes**0.4
    for k in range(1, classes):
        offset = rng.uniform(0, 0.15) if shapes == 1 else 0.44 - radius
        inside = _blob(z - offset * np.exp(1j * (turn + 2 * np.pi * k / shapes)), radius, rng)
        stripes = 0.07 * _wave(z, rng.uniform(8, 12), rng)[..., np.newaxis]
        paint = _colour(hue + 2 * np.pi * k / classes, rng) + _blotches(z, rng, 0.05) + stripes
        image[inside], mask[inside] = paint[inside], k
    return smooth(image, sigma=size / 256, axes=(0, 1)).clip(0, 1), mask


def _colour(hue: float, rng: np.random.Generator) -> Floats:
    return rng.uniform(0.42, 0.58) + 0.14 * np.cos(hue + np.array([0, 2, 4]) * np.pi / 3)


def _wave(z: NDArray, cycles: float, rng: np.random.Generator) -> Floats:
    """A plane wave of random direction and phase over the complex coordinates z."""
    direction, phase = rng.uniform(0, 2 * np.pi, size=2)
    return np.cos(2 * np.pi * cycles * (z * np.exp(1j * direction)).real + phase)


def _blotches(z: NDArray, rng: np.random.Generator, strength: float) -> Floats:
    waves = np.stack([_wave(z, rng.uniform(0.7, 4), rng) for _ in range(12)], axis=-1)
    return waves @ rng.normal(scale=strength / np.sqrt(6), size=(12, 3))


def _blob(z: NDArray, radius: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    """A disc around z = 0 whose rim is bent by a few harmonics."""
    bends = [
        rng.uniform(0, 0.35 / n) * np.cos(n * np.angle(z) + rng.uniform(0, 2 * np.pi))
        for n in (2, 3, 4, 5)
    ]
    return np.abs(z) < radius * (1 + sum(bends))
