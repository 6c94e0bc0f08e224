"""Partial cross-entropy plus a term that looks at the image (chapter 12)."""

from functools import reduce

from .._base import checks
from . import _affinity
from ._batch import Batch
from ._supervised import balanced_cross_entropy, partial_cross_entropy, soft_cross_entropy
from ._torch import exact_products, torch, widened

_PRIOR = 0.1  # Its weight, over that of the perimeter
_CONFIDENT = 0.95  # FixMatch's threshold for a pseudo-label
_RIM = 2  # The prior does not act within this many pixels of a boundary.


def chan_vese(
    logits: torch.Tensor, batch: Batch, *, weight: float = 0.0625, ratio: float = 10
) -> torch.Tensor:
    r"""PCE plus `weight` times a Chan-Vese term per pixel, after Kim and Ye (2020).

    .. math:: \sum_k \sum_x v_k(x) \|I(x) - c_k\|^2 + \tfrac1r \sum_k \|\nabla v_k\|_1

    Here :math:`c_k` is the image's mean colour, weighted by :math:`v_k`, and :math:`r` is `ratio`.

    References
    ----------
    Kim and Ye, "Mumford-Shah loss functional for image segmentation with deep learning", IEEE
    Transactions on Image Processing, 2020.

    Examples
    --------
    >>> batch = rkseg.learning.prepare([Sample("a", *rkseg.simulate.scene())], progress=False)
    >>> logits = torch.zeros(1, 2, 64, 64)  # Undecided, so that PCE is log 2
    >>> bool(rkseg.losses.chan_vese(logits, batch) > np.log(2))
    True
    """
    v = _softmax(logits, batch)
    shares, colours = v.flatten(2), batch.images.to(v).flatten(2)
    areas = shares.sum(dim=2, keepdim=True)
    with exact_products(v):
        means = shares @ colours.mT / (areas + 1e-8)
    spread = colours.square().sum() - (areas * means.square()).sum()
    variation = v.diff(dim=2).abs().sum() + v.diff(dim=3).abs().sum()
    term = spread + variation / checks.positive("ratio", ratio)
    return _with_pce(logits, batch, weight, term / v[:, 0].numel())


def normalised_cut(logits: torch.Tensor, batch: Batch, *, weight: float = 0.4) -> torch.Tensor:
    r"""PCE plus `weight` times the normalised cut, after Tang et al. (CVPR 2018).

    .. math:: \sum_k \frac{v_k^\top W (1 - v_k)}{v_k^\top W 1}

    :math:`W` links all pairs of at most 32 by 32 blocks. It is a Gaussian in their distance, of
    width a fifth of the longest side, times a Gaussian in their colours, of width 15/255.

    References
    ----------
    Tang, Djelouah, Perazzi, Boykov and Schroers, "Normalized cut loss for weakly-supervised CNN
    segmentation", CVPR, 2018.

    Examples
    --------
    >>> batch = rkseg.learning.prepare([Sample("a", *rkseg.simulate.scene())], progress=False)
    >>> logits = torch.zeros(1, 2, 64, 64)  # Undecided, so that PCE is log 2
    >>> bool(rkseg.losses.normalised_cut(logits, batch) > np.log(2))
    True
    """
    return _with_pce(logits, batch, weight, dense_cuts(_softmax(logits, batch), batch)[0])


def kernel_cut(logits: torch.Tensor, batch: Batch, *, weight: float = 0.8) -> torch.Tensor:
    r"""PCE plus `weight` times the normalised cut and a CRF term, after Tang et al. (ECCV 2018).

    The CRF term is :math:`10 \sum_k v_k^\top W (1 - v_k) / N^2`, on the :math:`N` blocks and with
    the :math:`W` of :func:`normalised_cut`.

    References
    ----------
    Tang, Perazzi, Djelouah, Ben Ayed, Schroers and Boykov, "On regularized losses for weakly-
    supervised CNN segmentation", ECCV, 2018.

    Examples
    --------
    >>> batch = rkseg.learning.prepare([Sample("a", *rkseg.simulate.scene())], progress=False)
    >>> logits = torch.zeros(1, 2, 64, 64)  # Undecided, so that PCE is log 2
    >>> bool(rkseg.losses.kernel_cut(logits, batch) > np.log(2))
    True
    """
    normalised, plain = dense_cuts(_softmax(logits, batch), batch)
    return _with_pce(logits, batch, weight, normalised + 10 * plain)


def gated_crf(
    logits: torch.Tensor, batch: Batch, *, weight: float = 8.0, sigma: float = 6.0
) -> torch.Tensor:
    r"""PCE plus `weight` times a local CRF term, after Obukhov et al. (2019).

    .. math:: \sum_k v_k^\top W (1 - v_k) / N

    :math:`W` links each pixel to the others in its 11 by 11 window, and to nothing outside the
    image. It is a Gaussian in distance, of width `sigma` and scaled to sum to 1, times a Gaussian
    in colour, of width 0.1. The window grows and shrinks with `sigma`.

    References
    ----------
    Obukhov, Georgoulis, Dai and Van Gool, "Gated CRF loss for weakly supervised semantic image
    segmentation", arXiv:1906.04651.

    Examples
    --------
    >>> batch = rkseg.learning.prepare([Sample("a", *rkseg.simulate.scene())], progress=False)
    >>> logits = torch.zeros(1, 2, 64, 64)  # Undecided, so that PCE is log 2
    >>> bool(rkseg.losses.gated_crf(logits, batch) > np.log(2))
    True
    """
    v = _softmax(logits, batch)
    linked = _affinity.windowed(batch.images, v, checks.positive("sigma", sigma))
    cuts, _ = _affinity.cut(v, linked)
    return _with_pce(logits, batch, weight, cuts.sum(dim=1).mean())


def pseudo_label(logits: torch.Tensor, batch: Batch, *, weight: float = 8.0) -> torch.Tensor:
    r"""Cross-entropy against the memberships, plus half of :func:`gated_crf` with this `weight`.

    The first term is the mean of :math:`-\sum_k u_k \log v_k` over the images that have a scribble.
    Its softmax runs over the classes that the image's memberships hold: a class that nobody drew
    may still be there. This loss is made for the memberships of ``prepare(method="default")``.

    Examples
    --------
    >>> batch = rkseg.learning.prepare([Sample("a", *rkseg.simulate.scene())], progress=False)
    >>> rkseg.losses.pseudo_label(torch.zeros(1, 2, 64, 64), batch, weight=0)  # 1.5 log 2
    tensor(1.039...)
    """
    return soft_cross_entropy(logits, batch) + gated_crf(logits, batch, weight=weight) / 2


def edge_potts(
    logits: torch.Tensor, batch: Batch, *, weight: float = 5.0, background: int | None = None
) -> torch.Tensor:
    r"""PCE with balanced classes, plus `weight` times a perimeter that stops at edges (chapter 16).

    .. math:: \sum_k v_k^\top W (1 - v_k) / N - \sum_x g(x) \log v_b(x) / 10 N

    :math:`W` links each pixel to twelve neighbours, by a Gaussian in colour of width 0.08. The
    second sum is there if `background` gives a class :math:`b`. It is a prior against the
    regions that no stroke supports. It leaves outlines alone, since the constant :math:`g` is 1
    less the range of :math:`v_b` within two pixels.

    Examples
    --------
    >>> batch = rkseg.learning.prepare([Sample("a", *rkseg.simulate.scene())], progress=False)
    >>> rkseg.losses.edge_potts(torch.zeros(1, 2, 64, 64), batch, weight=0)  # log 2
    tensor(0.693...)
    """
    v = _softmax(logits, batch)
    term = _affinity.total_cut(v, _affinity.sparse(batch.images, v))
    if background is not None:
        if checks.whole("background", background, 0) >= v.shape[1]:
            raise ValueError(f"background is {background}; the last class is {v.shape[1] - 1}")
        inside = 1 - _range_nearby(v[:, background].detach())
        term = term - _PRIOR * (inside * widened(logits).log_softmax(dim=1)[:, background]).mean()
    return balanced_cross_entropy(logits, batch) + checks.non_negative("weight", weight) * term


def edge_potts_taught(logits: torch.Tensor, batch: Batch, *, weight: float = 5.0) -> torch.Tensor:
    """:func:`pseudo_label`, with :func:`edge_potts` in the place of the gated CRF.

    Examples
    --------
    >>> batch = rkseg.learning.prepare([Sample("a", *rkseg.simulate.scene())], progress=False)
    >>> rkseg.losses.edge_potts_taught(torch.zeros(1, 2, 64, 64), batch, weight=0)  # 1.5 log 2
    tensor(1.039...)
    """
    return soft_cross_entropy(logits, batch) + edge_potts(logits, batch, weight=weight) / 2


def consistency(logits: torch.Tensor, batch: Batch, *, weight: float = 1.0) -> torch.Tensor:
    r"""PCE with balanced classes, plus `weight` times a cross-entropy against confident guesses.

    .. math:: -\frac1N \sum_x [\max_k u_k(x) \ge 0.95] \log v_{\arg\max_k u_k(x)}(x)

    Under the name ``consistency``, training fills the memberships :math:`u` with the network's own
    probabilities. It then pastes a rectangle of each crop into the next, with all its labels.

    References
    ----------
    Sohn et al., "FixMatch: simplifying semi-supervised learning with consistency and confidence",
    NeurIPS, 2020.

    French, Laine, Aila, Mackiewicz and Finlayson, "Semi-supervised semantic segmentation needs
    strong, varied perturbations", BMVC, 2020.

    Examples
    --------
    >>> batch = rkseg.learning.prepare([Sample("a", *rkseg.simulate.scene())], progress=False)
    >>> rkseg.losses.consistency(torch.zeros(1, 2, 64, 64), batch, weight=0)  # log 2
    tensor(0.693...)
    """
    confident = batch.memberships >= _CONFIDENT  # At most one class at each pixel
    term = -(confident * widened(logits).log_softmax(dim=1)).sum(dim=1).mean()
    return balanced_cross_entropy(logits, batch) + checks.non_negative("weight", weight) * term


def _range_nearby(maps: torch.Tensor) -> torch.Tensor:
    """The highest value less the lowest, in a square around each pixel of (B, H, W)."""
    both = torch.nn.functional.pad(torch.stack([maps, -maps]), (_RIM,) * 4, mode="replicate")
    for axis, length in enumerate(maps.shape[1:], start=2):  # Far quicker than max_pool2d
        both = reduce(torch.maximum, (both.narrow(axis, n, length) for n in range(2 * _RIM + 1)))
    return both.sum(dim=0)


def _softmax(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    if logits.shape[:1] + logits.shape[2:] != batch.images[:, 0].shape:
        raise ValueError(
            f"logits has shape {tuple(logits.shape)} and images {tuple(batch.images.shape)}; they "
            f"must be (B, K, H, W) and (B, channels, H, W)"
        )
    return widened(logits).softmax(dim=1)


def _with_pce(
    logits: torch.Tensor, batch: Batch, weight: float, term: torch.Tensor
) -> torch.Tensor:
    return partial_cross_entropy(logits, batch) + checks.non_negative("weight", weight) * term


def dense_cuts(v: torch.Tensor, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
    """The normalised cut and the plain one, as means over the batch."""
    with exact_products(v):
        v = _affinity.coarse(v)
        cuts, volumes = _affinity.cut(v, _affinity.dense(batch.images, v))
    return (cuts / (volumes + 1e-10)).sum(dim=1).mean(), cuts.sum(dim=1).mean()
