"""Kernel ridge regression with balanced classes, on a few centres (chapter 10)."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._base.checks import Floats, Integers
from .._model import evenly, gaussian, lifted, one_hot, project_simplex

_EXAMPLES_PER_CENTRE = 10
_MAX_CENTRES = 600  # In all, unless there are more classes.
_BLOCK = 2**17  # Kernel values held at once.


def extension(features: Floats, marked: NDArray[np.bool_], centres: int, gamma: float) -> Floats:
    """Ψ, (K, *shape), for the kernel exp(−‖z − z'‖² / 2) and the cells `marked` with each class.

    Ψ = Σ_j κ(·, c_j) a_j minimises Σ_i w_i ‖Ψ(x_i) − ψ_i‖² + γ‖Ψ‖², where each class has `centres`
    of the c_j and a weight of 1 / K in all. So (ΦᵀWΦ + γ𝐊) a = ΦᵀWψ, with Φ_ij = κ(x_i, c_j).
    """
    groups = [np.flatnonzero(own) for own in marked]
    centres = affordable(centres, len(groups))
    chosen, _ = sample(groups, centres)
    examples, indices = sample(groups, _EXAMPLES_PER_CENTRE * centres)
    rows = lifted(features.reshape(len(features), -1).T, np.float32)
    columns = rows[chosen]

    phi = gaussian(rows[examples], columns)
    a = coefficients(phi, columns, indices, balanced(indices), gamma)
    blocks = np.array_split(rows, math.ceil(len(rows) * len(columns) / _BLOCK))
    psi = np.concatenate([gaussian(block, columns) @ a for block in blocks])
    return psi.T.copy().reshape(marked.shape)


def affordable(centres: int, classes: int) -> int:
    return max(1, min(centres, _MAX_CENTRES // classes))


def balanced(indices: Integers) -> Floats:
    """Weights that give each class 1 / K in all."""
    counts = np.bincount(indices)
    return 1 / (len(counts) * counts[indices])


def coefficients(
    phi: NDArray, columns: NDArray, indices: Integers, weights: Floats, gamma: float
) -> NDArray[np.float32]:
    """Solve (ΦᵀWΦ + γ𝐊) a = ΦᵀWψ, for the `lifted` centres `columns`."""
    phi = phi.astype(np.float64, copy=False)
    weighted = phi.T * weights
    # Centres may coincide, and single precision has rounded the kernel: hence the small diagonal.
    system = weighted @ phi + gamma * (gaussian(columns, columns) + 1e-2 * np.eye(len(columns)))
    psi = one_hot(indices, int(indices.max()) + 1).T
    return np.linalg.solve(system, weighted @ psi).astype(np.float32)


def projected(psi: NDArray) -> NDArray:
    """The projection on the simplex, by its closed form where there are two classes."""
    if len(psi) > 2:
        return project_simplex(psi)
    second = ((1 + psi[1] - psi[0]) / 2).clip(0, 1)
    return np.stack([1 - second, second])


def sample(groups: Sequence[Integers], most: int) -> tuple[Integers, Integers]:
    """Up to `most` members of each group, spread evenly, and the groups that they came from."""
    groups = [g if len(g) <= most else g[(evenly(most) * len(g)).astype(int)] for g in groups]
    return np.concatenate(groups), np.repeat(np.arange(len(groups)), [len(g) for g in groups])
