"""Noise, uneven lighting and water splashes (chapter 8)."""

import numpy as np
from numpy.typing import ArrayLike

from .._base import checks
from .._base.checks import Floats
from .._model import smooth


def add_noise(image: ArrayLike, *, std: float = 0.2, seed: int = 0) -> Floats:
    """Add independent Gaussian noise of standard deviation `std` to every value, and clip.

    Examples
    --------
    >>> print(rkseg.simulate.add_noise(np.full((99, 99), 0.5), std=0.1).std().round(2))
    0.1
    """
    clean, rng = _prepare(image, seed)
    return (clean + rng.normal(scale=checks.non_negative("std", std), size=clean.shape)).clip(0, 1)


def add_illumination_bias(image: ArrayLike, *, strength: float = 0.7, seed: int = 0) -> Floats:
    """Multiply by a ramp of random direction, from ``1 - strength`` to ``1 + strength``; clip.

    Examples
    --------
    >>> lit = rkseg.simulate.add_illumination_bias(np.full((9, 9), 0.5), strength=0.4)
    >>> print(lit.min().round(2), lit.max().round(2))
    0.3 0.7
    """
    clean, rng = _prepare(image, seed)
    strength = checks.fraction("strength", strength)
    angle = rng.uniform(0, 2 * np.pi)
    rows, columns = np.indices(clean.shape[:2])
    ramp = rows * np.sin(angle) + columns * np.cos(angle)
    ramp = 2 * (ramp - ramp.mean()) / (np.ptp(ramp) or 1)
    return (clean * _per_pixel(1 + strength * ramp, clean)).clip(0, 1)


def add_splashes(image: ArrayLike, *, count: int = 40, seed: int = 0) -> Floats:
    """Scatter `count` drops, each 3% to 9% of the image across, that blur and whiten it.

    Examples
    --------
    >>> print(rkseg.simulate.add_splashes(np.zeros((99, 99))).max().round(2))
    0.7
    """
    clean, rng = _prepare(image, seed)
    side = max(clean.shape[:2])
    rows, columns = np.indices(clean.shape[:2])
    opacity = np.zeros(clean.shape[:2])
    for _ in range(checks.whole("count", count, 0)):
        row, column = rng.uniform(size=2) * clean.shape[:2]
        radius = side * rng.uniform(0.015, 0.045)
        opacity = np.maximum(opacity, (radius - np.hypot(rows - row, columns - column)).clip(0, 1))
    water = 0.3 * smooth(clean, sigma=0.05 * side, axes=(0, 1)) + 0.7
    return (clean + _per_pixel(opacity, clean) * (water - clean)).clip(0, 1)


def _prepare(image: ArrayLike, seed: int) -> tuple[Floats, np.random.Generator]:
    clean = checks.unit_image(image)
    if clean.ndim not in (2, 3):
        raise ValueError(f"image has shape {clean.shape}; it must be (H, W) or (H, W, channels)")
    if clean.min() < -1e-6 or clean.max() > 1 + 1e-6:
        raise ValueError(f"image runs from {clean.min():g} to {clean.max():g}; scale it to [0, 1]")
    return clean, np.random.default_rng(checks.whole("seed", seed, 0))


def _per_pixel(field: Floats, image: Floats) -> Floats:
    return field if image.ndim == 2 else field[..., np.newaxis]
