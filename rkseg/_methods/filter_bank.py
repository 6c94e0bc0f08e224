"""What surrounds a pixel, at several scales: level, slope and curvature (chapter 15)."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from .._base.checks import Floats, Integers
from .._base.resampling import resampled
from . import features, progress

Singles = NDArray[np.float32]
Box = tuple[slice, ...]

_TILE = {2: 400**2, 3: 100**3}  # Pixels filtered at once, in an image and in a volume
_KEPT = 1_100_000  # The responses of so many pixels or fewer are kept.
_SCALES = {2: 4, 3: 3}
_COLOURS = 6  # Of more channels, this many principal components are kept.
_WHITENING = 0.5
_LEARNED = 4  # Principal components of the network's features.


class FilterBank:
    """`channels` is from `features.unit_channels`, and `learned` from `features.components`."""

    def __init__(
        self, channels: Singles, spacing: Floats | None = None, learned: Floats | None = None
    ) -> None:
        self.space = channels.shape[1:]
        self._channels = channels
        self._learned = [] if learned is None else [*resampled(learned[:_LEARNED], self.space)]
        spacing = np.ones(len(self.space)) if spacing is None else spacing
        # In pixels, (scale, axis). A gap is 0 across slices that lie too far apart.
        widths = 2 ** np.arange(_SCALES[len(self.space)])
        gaps = np.rint(np.outer(widths, spacing.min() / spacing)).astype(int)
        self._gaps = gaps * np.greater(self.space, 1)
        some = channels.reshape(len(channels), -1)[:, :: 1 + 2 * (channels[0].size >> 15)]
        whitening = features.whitening(some, _WHITENING)
        self._metric = whitening[::-1][:_COLOURS].astype(np.float32)
        self._boxes = _tiles(self.space)
        small = math.prod(self.space) <= _KEPT
        self._kept = [self._filtered(box) for box in self._boxes] if small else None

    def tiles(self) -> Iterator[tuple[Box, Singles]]:
        """Each tile's place, and its responses (features, *tile)."""
        for i, box in enumerate(progress.bar("classifying", self._boxes)):
            yield box, self._kept[i] if self._kept else self._filtered(box)

    def at(self, points: Integers) -> Singles:
        """The responses at flat positions, (points, features)."""
        where = np.transpose(np.unravel_index(points, self.space))
        order, parts = [], []
        for i, box in enumerate(progress.bar("filtering", self._boxes)):
            starts, stops = np.transpose([(side.start, side.stop) for side in box])
            inside = np.flatnonzero(((where >= starts) & (where < stops)).all(axis=1))
            local = tuple((where[inside] - starts).T)
            parts.append(self._kept[i][:, *local] if self._kept else self._filtered(box, local))
            order.append(inside)
        return np.hstack(parts).T[np.argsort(np.concatenate(order))]

    def _filtered(self, box: Box, pixels: tuple = (...,)) -> Singles:
        """The responses in a box, or at some of its pixels."""
        wide, beyond = [], [(0, 0)]
        for side, halo, n in zip(box, reach(self._gaps), self.space, strict=True):
            wide.append(slice(max(side.start - halo, 0), side.stop + halo))
            beyond.append((max(halo - side.start, 0), max(side.stop + halo - n, 0)))
        colours = np.tensordot(self._metric, self._channels[:, *wide], 1)
        maps = responses(np.pad(colours, beyond, "symmetric"), self._gaps, pixels)
        return np.array([*maps, *(z[box][pixels] for z in self._learned)], np.float32)


def _tiles(space: tuple[int, ...]) -> list[Box]:
    counts = np.ones(len(space), int)
    while np.prod(sides := np.ceil(np.divide(space, counts))) > _TILE[len(space)]:
        counts[sides.argmax()] += 1
    ends = [np.linspace(0, n, m + 1).astype(int) for n, m in zip(space, counts, strict=True)]
    return list(itertools.product(*(map(slice, e[:-1], e[1:]) for e in ends)))


def reach(gaps: Integers) -> Integers:
    """How far all the blurs and the last differences reach along each axis."""
    return 2 * gaps.sum(axis=0) + gaps[-1]


def responses(colours: Singles, gaps: Integers, pixels: tuple = (...,)) -> Iterator[Singles]:
    """The first colour's `shape` at each scale, then each colour's level and local contrasts.

    Each scale blurs the last with the weights (1, 4, 6, 4, 1) / 16, set `gaps` apart. So a wide
    blur costs no more than a narrow one. A local contrast is a level less the widest level, so
    uneven light cancels in it. `colours` has a margin of `reach`, which the responses have not.
    """
    core = colours.shape[1:] - 2 * reach(gaps)

    def shifted(level: Singles, offset: Integers | int) -> Singles:
        corner = (level.shape - core) // 2 + offset
        return level[*map(slice, corner, corner + core)][pixels]

    for i, colour in enumerate(colours):
        level, levels = colour, []
        for gap in gaps:
            level = binomial_sums(level, gap, 4) / 16 ** int(np.count_nonzero(gap))
            levels.append(shifted(level, 0))
            if i == 0:
                yield from shape(partial(shifted, level), gap)
        yield levels[0]
        yield from (narrower - levels[-1] for narrower in levels[:-1])
        if i == 0:
            yield shifted(colour, 0) - levels[0]  # Only this tells a thin line from its blur.


def binomial_sums(values: NDArray, gaps: Integers, order: int) -> NDArray:
    """Add pairs `gaps` apart, `order` times along each axis: a row of Pascal's triangle."""
    for axis in np.flatnonzero(gaps).tolist():
        before, gap = (slice(None),) * axis, gaps[axis]
        for _ in range(order):
            values = values[*before, :-gap] + values[*before, gap:]
    return values


def shape(level: Callable[[Integers | int], Singles], gaps: Integers) -> Iterator[Singles]:
    """Three maps that ignore direction: the gradient's length, and two parts of the Hessian H.

    Those are its trace, and the norm of what is left without it. In an image they are the sum of
    H's eigenvalues and, up to a factor, their difference. `level` gives the values at an offset.
    """
    steps, twice = np.diag(gaps)[gaps > 0], 2 * level(0)
    slope, trace, squares = (np.zeros_like(twice) for _ in range(3))
    for step in steps:
        before, after = level(-step), level(step)
        second = after + before - twice
        slope += (after - before) ** 2
        trace += second
        squares += second**2
    for a, b in itertools.combinations(steps, 2):
        squares += (level(a + b) - level(a - b) - level(b - a) + level(-a - b)) ** 2 / 8
    yield np.sqrt(slope / 4)
    yield trace
    yield np.sqrt((squares - trace**2 / max(len(steps), 1)).clip(0))
