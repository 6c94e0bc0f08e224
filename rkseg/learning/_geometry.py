"""Bring scans to one orientation and one spacing, however their files store them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from .._base.checks import NO_LABEL

Spacing = tuple[float, ...]  # In millimetres, along each axis of an array
_LINES = "LR", "PA", "IS"  # The directions in the body, backwards and forwards along x, y and z
MOST_ZOOM = 8  # Spacings further apart than this are more likely wrong than real.
THICK = 1.5  # Slices that are this much further apart than their pixels were scanned as slices.


@dataclass(frozen=True)
class Axes:
    """A new order of an array's axes in space, and those of the new axes that run backwards."""

    order: tuple[int, ...]
    flipped: tuple[int, ...] = ()

    def apply(self, array: NDArray) -> NDArray:
        """A view of the array, so that writing to it fills the array on its own grid."""
        channels = range(len(self.order), array.ndim)
        return np.flip(array.transpose(*self.order, *channels), self.flipped)

    def of(self, spacing: Spacing) -> Spacing:
        return tuple(spacing[axis] for axis in self.order)

    def starting_with(self, first: int) -> "Axes":
        moved = [first, *(axis for axis in range(len(self.order)) if axis != first)]
        order = tuple(self.order[axis] for axis in moved)
        return Axes(order, tuple(moved.index(axis) for axis in self.flipped))


@dataclass(frozen=True)
class Geometry:
    """How the training set lies. A file that is silent on a point is taken to lie the same way."""

    #: The direction in the body of each axis, such as "SAR": superior, anterior, right
    orientation: str | None = None
    slice_axis: int = 0  # In that orientation, for a volume whose spacing does not tell
    spacing: Spacing | None = None  # Of the rows and the columns within a slice

    def axes(self, dimensions: int, affine: NDArray | None, spacing: Spacing | None) -> Axes:
        """What takes an image to this orientation, with any slices first."""
        axes = reoriented(dimensions, affine, self.orientation)
        if dimensions == 2:
            return axes
        thick = thick_axis(axes.of(spacing)) if spacing else None
        return axes.starting_with(self.slice_axis if thick is None else thick)

    def zoom(self, spacing: Spacing) -> NDArray[np.float64]:
        """The factors that take a slice's rows and columns to this spacing, or else to squares."""
        own = np.array(spacing[-2:])
        if self.spacing is None:
            return np.minimum(own / own.min(), MOST_ZOOM)
        zoom = own / self.spacing
        if zoom.max() > MOST_ZOOM or zoom.min() < 1 / MOST_ZOOM:
            raise ValueError(
                f"its pixels are {spelled(own)}, and those of the training images "
                f"{spelled(self.spacing)}; correct the spacing in its file, or train at its scale"
            )
        return zoom


def spelled(spacing: Iterable[float]) -> str:
    return " by ".join(f"{step:.3g}" for step in spacing) + " mm"


def orientation_of(dimensions: int, affine: NDArray | None) -> str | None:
    """The direction in the body that lies nearest to each axis."""
    if affine is None or not np.isfinite(affine).all():
        return None
    steps = np.asarray(affine)[:3, :dimensions].T
    lengths = np.linalg.norm(steps, axis=1, keepdims=True)
    if not lengths.all():
        return None
    nearest = zip(*linear_sum_assignment(abs(steps) / lengths, maximize=True), strict=True)
    return "".join(_LINES[line][int(steps[axis, line] > 0)] for axis, line in nearest)


def reoriented(dimensions: int, affine: NDArray | None, orientation: str | None) -> Axes:
    """An image stays as it is stored if either orientation is unknown, or lies in another plane."""
    own, as_stored = orientation_of(dimensions, affine), Axes(tuple(range(dimensions)))
    if own is None or orientation is None:
        return as_stored
    own_lines, lines = _lines_of(own), _lines_of(orientation)
    if sorted(own_lines) != sorted(lines):
        return as_stored
    order = tuple(own_lines.index(line) for line in lines)
    flipped = (new for new, old in enumerate(order) if own[old] != orientation[new])
    return Axes(order, tuple(flipped))


def _lines_of(orientation: str) -> list[str]:
    return [line for direction in orientation for line in _LINES if direction in line]


def thick_axis(spacing: Spacing) -> int | None:
    return int(np.argmax(spacing)) if max(spacing) >= THICK * np.median(spacing) else None


def drawn_axis(strokes: NDArray) -> int:
    """The axis along which the strokes touch fewest slices, or the shorter one in a near tie."""
    counts = [len(np.unique(places)) for places in np.nonzero(strokes != NO_LABEL)]
    likely = (axis for axis, count in enumerate(counts) if count <= 2 * min(counts))
    return min(likely, key=lambda axis: (strokes.shape[axis], counts[axis]))
