"""The coarse grid on which the default method works, and the way to it and back (chapter 10)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._base.checks import Floats, Integers
from .._model import Scribbled

_MAX_CELLS = 400_000


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells over an image. Lengths are in sides of a square, or a cube, of the image's size."""

    space: tuple[int, ...]  # The image's shape
    shape: tuple[int, ...]  # The number of cells along each axis
    steps: Floats  # The length of a cell along each axis

    @classmethod
    def over(cls, space: tuple[int, ...], side: float, spacing: Floats | None = None) -> "Grid":
        """About `side` cells to a unit of length, but none smaller than a pixel."""
        extent = np.multiply(space, 1.0 if spacing is None else spacing)
        extent = extent / np.exp(np.log(extent[np.greater(space, 1)]).mean())
        while (shape := np.rint(side * extent).clip(1, space)).prod() > _MAX_CELLS:
            side *= 0.95
        steps = extent / shape
        steps[shape == 1] = steps[shape > 1].max()  # Nothing moves that way: keep it harmless.
        return cls(space, tuple(int(m) for m in shape), steps)

    def coordinates(self, axis: int) -> Floats:
        """Where the pixels along an axis lie, if the cells' centres lie at 0, 1, 2, ..."""
        return (np.arange(self.space[axis]) + 0.5) * self.shape[axis] / self.space[axis] - 0.5

    def cells(self, axis: int) -> Integers:
        """The cell of each pixel along an axis."""
        return np.floor(self.coordinates(axis) + 0.5).astype(np.intp)

    def positions(self) -> Floats:
        """The centres of the cells, (d, *shape)."""
        return np.stack([i * h for i, h in zip(np.indices(self.shape), self.steps, strict=True)])

    def centres(self) -> Integers:
        """The flat position of the pixel at the centre of each cell."""
        sizes = zip(self.shape, self.space, strict=True)
        along = [((np.arange(cells) + 0.5) * pixels / cells).astype(int) for cells, pixels in sizes]
        return np.ravel_multi_index(np.ix_(*along), self.space).ravel()

    def seeds(self, scribbled: Scribbled) -> NDArray[np.bool_]:
        """The cells that each class's strokes touch, (K, *shape)."""
        seeds = np.zeros((len(scribbled.classes), math.prod(self.shape)), dtype=bool)
        seeds[scribbled.indices, self.holding(scribbled.points)] = True
        return seeds.reshape(-1, *self.shape)

    def holding(self, points: Integers) -> Integers:
        """The flat position of the cell that holds each of the flat positions of pixels."""
        cells, stride = np.zeros_like(points), 1
        for axis in reversed(range(len(self.shape))):
            outer = points // self.space[axis]
            cells += (stride * self.cells(axis)).take(points - outer * self.space[axis])
            points, stride = outer, stride * self.shape[axis]
        return cells

    def shrink(self, maps: NDArray) -> Floats:
        """Average (n, *space) over each cell."""
        for axis in reversed(range(len(self.shape))):
            _, starts, counts = np.unique(self.cells(axis), return_index=True, return_counts=True)
            maps = np.add.reduceat(maps, starts, axis + 1) / self._along(axis, counts)
        return maps

    def repeat(self, values: NDArray) -> NDArray:
        """Give each pixel its cell's value."""
        for axis in reversed(range(len(self.shape))):
            values = values.take(self.cells(axis), axis)
        return values

    def enlarge(self, maps: NDArray) -> Floats:
        """Interpolate (n, *shape) linearly, which keeps a membership in the simplex."""
        enlarged = np.empty((len(maps), *self.space))
        for k, values in enumerate(maps):
            for axis in reversed(range(len(self.shape))):
                share, below = np.modf(self.coordinates(axis).clip(0, self.shape[axis] - 1))
                above = values.take(below.astype(np.intp) + 1, axis, mode="clip")
                above *= self._along(axis, share)
                values = values.take(below.astype(np.intp), axis)
                values *= self._along(axis, 1 - share)
                values = np.add(values, above, out=values if axis else enlarged[k])
        return enlarged

    def _along(self, axis: int, values: NDArray) -> NDArray:
        return values.reshape(-1, *[1] * (len(self.shape) - 1 - axis))
