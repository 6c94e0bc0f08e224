"""The Potts energy with the heat-content perimeter (chapters 2 and 3)."""

from typing import Any

from numpy.typing import ArrayLike

from .._base import checks
from .heat import smooth_classes


def energy(v: ArrayLike, u: ArrayLike, *, lam: float, sigma: float) -> float:
    r"""Evaluate the energy of a segmentation `v` against a membership `u`.

    .. math:: E(v) = \sum_k \langle 1 - 2u_k, v_k \rangle
              + \lambda \sum_k \langle 1 - v_k, G v_k \rangle

    Inner products are plain sums over pixels. The formula is evaluated as it stands, also off the
    simplex, so that finite differences work.

    Parameters
    ----------
    v, u : array_like, shape (K, \*space)
        For a partition, `v` is one-hot.
    lam : float
        The weight :math:`\lambda \ge 0` of the perimeter term.
    sigma : float
        The width of :math:`G` in pixels; see :func:`smooth`.

    Returns
    -------
    float

    References
    ----------
    Chu, Li, Kang et al., "A unified variational framework for deep weakly supervised image
    segmentation", arXiv:2607.19669.

    Esedoḡlu and Otto, "Threshold dynamics for networks with arbitrary surface tensions",
    Communications on Pure and Applied Mathematics, 2015.

    Examples
    --------
    >>> rkseg.energy([[0.5], [0.5]], [[0.5], [0.5]], lam=1, sigma=0)
    0.5
    """
    v, u = checks.class_array("v", v), checks.class_array("u", u)
    if v.shape != u.shape:
        raise ValueError(f"v has shape {v.shape} and u {u.shape}; both must be (K, *space)")
    lam, sigma = checks.non_negative("lam", lam), checks.non_negative("sigma", sigma)
    return float(total(v, smooth_classes(v, sigma), data_cost(u), lam))


# The two formulas below take NumPy arrays or torch tensors: the solver and the loss share them.


def data_cost(u: Any) -> Any:
    """f, the price of giving each class to each pixel."""
    return 1 - 2 * u


def total(v: Any, smoothed: Any, f: Any, lam: float) -> Any:
    """E(v), given G v."""
    return (f * v).sum() + lam * ((1 - v) * smoothed).sum()
