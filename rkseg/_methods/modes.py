"""One image, with what each mode needs of it. Each part is computed when first used, and kept."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .._base.checks import Floats
from .._model import Scribbled
from . import appearance, choice, objects, volumes
from .filter_bank import FilterBank
from .grid import Grid
from .learned import LearnedImage
from .objects import CoarseImage
from .result import Segmentation

_SMALL = 1_100_000  # The modes of a larger image are weighed on a copy with `_SIDE` cells a side.
_SIDE = 600
_KEPT_SLICES = 32
_VOTING_SLICES = 3


class PreparedImage:
    """`channels` is from `features.unit_channels`. With `learned`, that finds marked objects."""

    def __init__(
        self,
        channels: NDArray[np.float32],
        spacing: Floats | None,
        learned: LearnedImage | None = None,
    ) -> None:
        self._channels, self._spacing, self._learned = channels, spacing, learned
        self._settings = objects.DEFAULT
        self._slices: dict[tuple[int, int], PreparedImage] = {}

    def segment(self, scribbled: Scribbled, many_objects: bool | None) -> Segmentation:
        if many_objects:
            return appearance.segment(self._bank, scribbled)
        axis = volumes.slicing_axis(scribbled)
        if many_objects is False or len(scribbled.classes) > appearance.MAX_CLASSES:
            return self._marked_objects(scribbled, axis)

        odds, largest = self._log_odds(scribbled, axis)
        weights = choice.weights(odds)
        if not weights.any():
            return self._marked_objects(scribbled, axis)
        if (least := np.delete(weights, largest).min()) == 1:
            return appearance.segment(self._bank, scribbled)
        marked = self._marked_objects(scribbled, axis)
        partition = np.searchsorted(scribbled.classes, marked.labels).astype(np.uint8)
        table = choice.penalties(weights, largest, np.bincount(partition.ravel()))
        both = appearance.segment(self._bank, scribbled, prior=lambda at: -table[:, partition[at]])
        unsure = np.maximum(both.uncertainty, (1 - least) * marked.uncertainty)
        return replace(both, many_objects=bool(weights.max() > 0.5), _doubt=unsure)

    def _marked_objects(self, scribbled: Scribbled, axis: int | None) -> Segmentation:
        if axis is None:
            return (self._learned or self._coarse).segment(scribbled)
        return volumes.segment(
            scribbled, axis, lambda z: self._slice(axis, z)._coarse, lambda: self._to_fill
        )

    def _log_odds(self, scribbled: Scribbled, axis: int | None) -> tuple[Floats, int]:
        """Where the strokes lie in slices, each class gets the median over its fullest slices."""
        drawn = {} if axis is None else volumes.drawn_slices(scribbled, axis)
        slices = {z: one for z, one in drawn.items() if len(one.classes) > 1}
        if axis is None or not slices:
            if self._channels[0].size <= _SMALL:
                return choice.log_odds(self._coarse, self._bank, scribbled)
            grid, small = self._shrunk
            indices, points = np.nonzero(grid.seeds(scribbled).reshape(len(scribbled.classes), -1))
            image: NDArray = np.moveaxis(small._channels, 0, -1)
            return small._log_odds(Scribbled(image, points, indices, scribbled.classes), None)
        votes: list[list[float]] = [[] for _ in scribbled.classes]
        for z in sorted(slices, key=lambda z: len(slices[z].points))[-_VOTING_SLICES:]:
            odds, index = self._slice(axis, z)._log_odds(slices[z], None)
            largest = int(slices[z].classes[index])
            for k, vote in zip(slices[z].classes, odds, strict=True):
                votes[k].append(vote)
        votes[largest] = []
        return np.array([np.median(own) if own else -np.inf for own in votes]), largest

    @cached_property
    def _coarse(self) -> CoarseImage:
        return CoarseImage(self._channels, self._settings, self._spacing)

    @cached_property
    def _to_fill(self) -> CoarseImage:
        return CoarseImage(self._channels, volumes.FILL, self._spacing)

    @cached_property
    def _bank(self) -> FilterBank:
        components = self._learned.components if self._learned else None
        return FilterBank(self._channels, self._spacing, components)

    @cached_property
    def _shrunk(self) -> tuple[Grid, "PreparedImage"]:
        grid = Grid.over(self._channels.shape[1:], _SIDE, self._spacing)
        return grid, PreparedImage(grid.shrink(self._channels).astype(np.float32), grid.steps)

    def _slice(self, axis: int, z: int) -> "PreparedImage":
        if (axis, z) in self._slices:
            return self._slices[axis, z]
        spacing = None if self._spacing is None else np.delete(self._spacing, axis)
        plane = PreparedImage(np.moveaxis(self._channels, axis + 1, 0)[z].copy(), spacing)
        plane._settings = volumes.SLICE
        if len(self._slices) < _KEPT_SLICES:
            self._slices[axis, z] = plane
        return plane
