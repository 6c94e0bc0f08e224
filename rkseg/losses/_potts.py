"""The Potts energy as a loss (chapter 11)."""

from functools import lru_cache

import numpy as np

from .._base import checks
from .._base.checks import Floats
from .._model import data_cost, total_energy
from .._model import smooth as heat_smooth
from ._torch import torch


def potts(
    probabilities: torch.Tensor, u: torch.Tensor, *, lam: float, sigma: float
) -> torch.Tensor:
    r"""The Potts energy per pixel, :math:`E(v) / N`, averaged over a batch.

    Parameters
    ----------
    probabilities : Tensor, shape (B, K, H, W)
        :math:`v`: the network's output after the softmax.
    u : Tensor, shape (B, K, H, W)
        The memberships.
    lam, sigma : float
        As in :func:`rkseg.energy`.

    Returns
    -------
    Tensor
        A scalar.

    References
    ----------
    Chu, Li, Kang et al., "A unified variational framework for deep weakly supervised image
    segmentation", arXiv:2607.19669.

    Examples
    --------
    >>> half = torch.full((1, 2, 4, 4), 0.5)
    >>> rkseg.losses.potts(half, half, lam=1, sigma=1)
    tensor(0.5000)
    """
    v = probabilities
    if v.ndim != 4 or v.shape != u.shape:
        raise ValueError(
            f"probabilities has shape {tuple(v.shape)} and u {tuple(u.shape)}; both must be "
            f"(B, K, H, W)"
        )
    lam, sigma = checks.non_negative("lam", lam), checks.non_negative("sigma", sigma)
    v = v.to(torch.promote_types(v.dtype, torch.float32))  # Half precision overflows in the sums.
    return total_energy(v, smooth(v, sigma), data_cost(u), lam) / v[:, 0].numel()


def smooth(v: torch.Tensor, sigma: float) -> torch.Tensor:
    """G v, for a batch."""
    down, across = (v.new_tensor(_matrix(n, sigma)) for n in v.shape[2:])
    return down @ v @ across


@lru_cache(maxsize=16)
def _matrix(n: int, sigma: float) -> Floats:
    """G along one axis of n pixels, taken from the solver's own operator."""
    matrix = heat_smooth(np.eye(n), sigma=sigma, axes=(0,))
    return np.where(matrix < 1e-15, 0, matrix)  # Rounding noise would breed slow subnormals.
