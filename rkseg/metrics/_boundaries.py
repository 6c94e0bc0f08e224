"""Scores that measure how far apart two outlines lie."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage, spatial

from .._base import checks
from .._base.checks import Floats, Integers
from ._overlap import pair


def boundary_f(
    prediction: ArrayLike,
    truth: ArrayLike,
    *,
    ignore: int | None = None,
    tolerance: float | None = None,
) -> float:
    """Score one image's outlines: the harmonic mean of their precision and their recall.

    A boundary pixel has a neighbour, along an axis, with another label. It is matched if the other
    labelling has a boundary pixel of the same class within `tolerance` pixels, by default 0.75% of
    the image's diagonal. Pixels whose true value is `ignore` form one more region in both
    labellings, and are not themselves scored. With no boundary in either, the score is 1.

    References
    ----------
    Csurka, Larlus and Perronnin, "What is a good evaluation measure for semantic segmentation?",
    BMVC, 2013.

    Examples
    --------
    >>> [rkseg.metrics.boundary_f([0, 1, 1, 1], [0, 0, 0, 1], tolerance=t) for t in (1, 2)]
    [0.0, 1.0]
    """
    predicted, true = pair(prediction, truth)
    if tolerance is None:
        tolerance = 0.0075 * float(np.linalg.norm(true.shape))
    reach = checks.non_negative("tolerance", tolerance) + 1e-9
    if ignore is not None:
        predicted = np.where(true == ignore, true, predicted)
    ours, theirs = (_boundary(labels, ignore, 2 * reach) for labels in (predicted, true))
    if not len(ours) or not len(theirs):
        return float(len(ours) == len(theirs))
    precision, recall = (
        np.mean(spatial.KDTree(b).query(a, distance_upper_bound=reach)[0] < reach)
        for a, b in ((ours, theirs), (theirs, ours))
    )
    return float(2 * precision * recall / ((precision + recall) or 1))


def hausdorff(
    prediction: ArrayLike, truth: ArrayLike, *, spacing: Sequence[float] | None = None
) -> float:
    """The 95% Hausdorff distance between two regions, given as masks that are non-zero inside.

    Take the distance from each surface pixel of either region to the other's surface. The result is
    the 95th percentile of them all, in pixels or in the unit of `spacing`. It is NaN if a region is
    empty. A surface pixel has a neighbour, along an axis, outside the region or the image.

    Examples
    --------
    >>> rkseg.metrics.hausdorff([1, 1, 0, 0], [0, 0, 1, 1], spacing=[1.5])
    3.0
    """
    regions = [labels != 0 for labels in pair(prediction, truth)]
    steps = np.ones(regions[0].ndim) if spacing is None else checks.finite_array("spacing", spacing)
    if steps.shape != (regions[0].ndim,) or steps.min() <= 0:
        raise ValueError(f"spacing is {spacing!r}; it must be a positive number for each axis")
    ours, theirs = (steps * np.argwhere(r & ~ndimage.binary_erosion(r)) for r in regions)
    if not len(ours) or not len(theirs):
        return math.nan
    gaps = [spatial.KDTree(b).query(a)[0] for a, b in ((ours, theirs), (theirs, ours))]
    return float(np.percentile(np.concatenate(gaps), 95))


def _boundary(labels: Integers, ignore: int | None, gap: float) -> Floats:
    """Boundary pixels as points, with a last coordinate that sets the classes `gap` apart."""
    edge = np.zeros(labels.shape, bool)
    for axis in range(labels.ndim):
        along, marks = np.moveaxis(labels, axis, 0), np.moveaxis(edge, axis, 0)
        changes = along[1:] != along[:-1]
        marks[1:] |= changes
        marks[:-1] |= changes
    edge &= labels != ignore
    return np.column_stack([*np.nonzero(edge), gap * labels[edge]])
