"""A look inside the default method, for chapter 10."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Floats, Integers
from .._methods import CoarseImage, unit_channels
from .._model import parse


@dataclass(frozen=True, eq=False)
class Stages:
    """What :func:`default_stages` returns. All but the last two lie on the grid of cells, (h, w).

    Attributes
    ----------
    cells : ndarray, shape (channels, h, w)
        The mean colour of each cell, from 0 to 1.
    whitening : float
        How far the colours are whitened: their covariance to half this power is divided out.
    colours, context : ndarray, shape (channels, h, w)
    texture : ndarray, shape (1, h, w)
    nearness, membership : ndarray, shape (K, h, w)
        The membership is that of the first fit.
    blur : callable
        The operator :math:`G` that stops at edges, for arrays (n, h, w).
    first, last : ndarray of int, shape (h, w)
        The first solution, and the last one without its islands.
    blocks, labels : ndarray of int, shape (H, W)
        Class indices of the pixels, before and after they have voted.
    """

    cells: Floats
    whitening: float
    colours: Floats
    context: Floats
    texture: Floats
    nearness: Floats
    membership: Floats
    blur: Callable[[Floats], Floats]
    first: Integers
    last: Integers
    blocks: Integers
    labels: Integers


def default_stages(
    image: ArrayLike, scribbles: ArrayLike, *, unlabelled: int | None = None
) -> Stages:
    """Run chapter 10's method, as :func:`rkseg.segment` does, and keep what led to the mask.

    Examples
    --------
    >>> stages = rkseg.book.default_stages(*rkseg.book.cameraman())
    >>> stages.nearness.shape, stages.labels.shape
    ((3, 90, 90), (128, 128))
    """
    scribbled = parse(image, scribbles, unlabelled)
    coarse = CoarseImage(unit_channels(scribbled.image))
    seeds = coarse.grid.seeds(scribbled)
    fits = coarse.fits(seeds, coarse.settings)
    return Stages(
        cells=coarse.means,
        whitening=coarse.settings.whitening,
        colours=coarse.colours,
        context=coarse.context,
        texture=coarse.texture,
        nearness=coarse.nearness(seeds),
        membership=fits[0].membership,
        blur=coarse.smooth,
        first=fits[0].solution.partition,
        last=fits[-1].partition,
        blocks=coarse.grid.repeat(fits[-1].partition),
        labels=np.searchsorted(scribbled.classes, coarse.segment(scribbled).labels),
    )
