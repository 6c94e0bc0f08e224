"""A smoothing operator G that stops at edges, and threshold dynamics with it (chapter 10)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from .._base.checks import Floats
from .._model import Solution, descend, first_least

Smoother = Callable[[Floats], Floats]  # (n, *shape) -> (n, *shape)

_MAX_STEPS = 20  # Later steps move a handful of cells.


def edge_heat(colours: Floats, steps: Floats, sigma: float, edge: float) -> Smoother:
    """G = A₁A₂A₁, where A = (I − tΔ_w)⁻¹ is an implicit step of the heat equation on one axis.

    Between neighbours, w is 1 / (1 + |Δc|² / (edge · mean |Δc|²)). Each A is symmetric,
    positive definite, non-negative and keeps constants, and so is a product that reads the same
    backwards: the proofs of chapter 7 hold. In a volume, G = A₁A₂A₃A₂A₁.
    """
    axes = [axis for axis in range(1, colours.ndim) if colours.shape[axis] > 1]
    jumps = [(np.diff(colours, axis=axis) ** 2).sum(axis=0, keepdims=True) for axis in axes]
    typical = min(jump.mean() for jump in jumps) + 1e-6
    factors = []
    for axis, jump in zip(axes, jumps, strict=True):
        time = (sigma / steps[axis - 1]) ** 2 / (2 if axis == axes[-1] else 4)
        factors.append(_implicit_step(time / (1 + jump / (edge * typical)), axis))

    def smooth(v: Floats) -> Floats:
        for factor in factors + factors[-2::-1]:
            v = factor(v)
        return v

    return smooth


def _implicit_step(conductance: Floats, axis: int) -> Smoother:
    """Laid end to end, the lines along `axis` make one tridiagonal system."""
    lines = conductance.swapaxes(axis, -1)
    links = np.concatenate([lines, np.zeros_like(lines[..., :1])], axis=-1).ravel()
    diagonal, beside, _ = lapack.dpttrf(1 + links + np.roll(links, 1), -links[:-1])

    def step(v: Floats) -> Floats:
        v = v.swapaxes(axis, -1)
        solved, _ = lapack.dpttrs(diagonal, beside, v.reshape(len(v), -1).T)
        return solved.T.reshape(v.shape).swapaxes(axis, -1)

    return step


def pinned_dynamics(u: Floats, seeds: NDArray[np.bool_], smooth: Smoother, lam: float) -> Solution:
    """Threshold dynamics over the partitions that give each scribbled cell a class drawn in it."""
    barred = np.where(seeds.any(axis=0) & ~seeds, np.inf, 0)
    return descend(u, first_least(barred - u), smooth, lam, _MAX_STEPS, barred=barred)
