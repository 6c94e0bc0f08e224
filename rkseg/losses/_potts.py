"""The Potts energy as a loss (chapter 11)."""

from functools import lru_cache

import numpy as np

from .._base import checks
from .._base.checks import Floats
from .._model import data_cost, total_energy
from .._model import smooth as heat_smooth
from ._batch import Batch
from ._torch import exact_products, torch, widened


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
    v = widened(v)
    return total_energy(v, smooth(v, sigma), data_cost(u), lam) / v[:, 0].numel()


def paper_potts(
    logits: torch.Tensor, batch: Batch, *, weight: float = 0.15, sigma: float = 1.5
) -> torch.Tensor:
    r""":func:`potts` of the softmax and the batch's memberships, with `weight` as :math:`\lambda`.

    Examples
    --------
    >>> batch = rkseg.learning.prepare([Sample("a", *rkseg.simulate.scene())], progress=False)
    >>> rkseg.losses.paper_potts(torch.zeros(1, 2, 64, 64), batch, weight=1)
    tensor(0.5000)
    """
    return potts(widened(logits).softmax(dim=1), batch.memberships, lam=weight, sigma=sigma)


def smooth(v: torch.Tensor, sigma: float) -> torch.Tensor:
    """G v, for a batch."""
    down, across = (v.new_tensor(_matrix(n, sigma)) for n in v.shape[2:])
    with exact_products(v):
        return down @ v @ across


@lru_cache(maxsize=16)
def _matrix(n: int, sigma: float) -> Floats:
    """G along one axis of n pixels, taken from the solver's own operator."""
    matrix = heat_smooth(np.eye(n), sigma=sigma, axes=(0,))
    return np.where(matrix < 1e-15, 0, matrix)  # Rounding noise would breed slow subnormals.
