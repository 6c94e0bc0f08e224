"""An image's working range, free of the values that would flatten the rest of it.

There are three kinds. A *hot or dead pixel* is at most three touching pixels of a slice,
far outside the range of everything larger. *No-data* is NaN, an infinity, or a fill value such as
−9999. A *plateau* is any other region of one value, far from all the rest, such as a saturated
object. An image with none of them is left exactly as it is.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

_OBJECT = 4  # So many touching pixels are something real.
_HOT_GAP, _PLATEAU_GAP = 1.5, 10.0  # From the rest, in multiples of the rest's own range
_FILL_VALUES = (-999, -9999, -99999, -999999, -(2**15), 1 - 2**15, -(2**31), 1 - 2**31)
_FILL_FATE = "count as no-data (a fill value)"
_PLATEAU_FATE = "are brought nearer, as saturation or no-data"
_CHUNK, _SAMPLED = 1 << 20, 1 << 17  # values
_AROUND = [step for step in itertools.product((-1, 0, 1), repeat=2) if any(step)]


@dataclass(frozen=True, eq=False)
class Outliers:
    #: The working range: the least and the greatest value of the mended image.
    low: float
    high: float
    #: What the user should be told. It is empty if there is nothing to mend.
    notes: tuple[str, ...] = ()
    hot: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))  # Flat positions
    fills: tuple[float, ...] = ()
    plateaus: tuple[float, ...] = ()

    def no_data(self, values: NDArray) -> NDArray[np.bool_]:
        return ~_usable(values, self.fills)


def find_outliers(image: ArrayLike, *, channels: bool) -> Outliers:
    """Those of an image of shape ([slices,] rows, columns[, channels]), over all its channels.

    It takes a few passes over a contiguous image, and no copy of it.
    """
    stack = _stack(np.asarray(image), channels)
    flat = stack.ravel()
    low, high, notes = float(flat.min()), float(flat.max()), []
    if not math.isfinite(low) or not math.isfinite(high):
        low, high, holes = _extent(flat, (), -math.inf, math.inf)
        notes.append(f"NaN and infinities count as no-data (it has {holes:,})")
    sample = flat[:: 1 + 2 * (flat.size // _SAMPLED)]
    sample = sample[_usable(sample, (low, high))].astype(float)
    if not _has_long_tail(sample, low, high):
        return Outliers(low, high, tuple(notes))

    bulk = _bulk(stack, ())
    fills, plateaus = _far_regions(stack, [x for x in (low, high) if x in bulk], sample, low, high)
    far = (*fills, *plateaus)
    for value in far:
        count = sum(np.count_nonzero(chunk == value) for _, chunk in _chunks(flat))
        fate = _FILL_FATE if value in fills else _PLATEAU_FATE
        notes.append(f"{count:,} values are {value:g}, far from all the others, and {fate}")
    least, most = _bulk(stack, far) if far else bulk
    margin = _HOT_GAP * (most - least) or math.inf
    floor, ceiling = np.float64(least - margin), np.float64(most + margin)
    hot = np.concatenate(
        [
            start + np.flatnonzero(_usable(chunk, far) & ((chunk < floor) | (chunk > ceiling)))
            for start, chunk in _chunks(flat)
        ]
    )
    if hot.size:
        worst = max(flat[hot].tolist(), key=lambda value: abs(value - least))
        notes.append(
            f"lone values such as {worst:g} count as hot or dead pixels (it has {hot.size:,})"
        )
    low, high, _ = _extent(flat, far, floor, ceiling)
    room = (high - low) / 2 if flat.dtype.kind == "f" else math.ceil((high - low) / 2)
    low -= room * any(value < low for value in plateaus)
    high += room * any(value > high for value in plateaus)
    return Outliers(low, high, tuple(notes), hot, fills, plateaus)


def mended(image: ArrayLike, *, channels: bool, found: Outliers | None = None) -> NDArray:
    """The image within its working range, in its own dtype. An ordinary image is not even copied.

    A hot pixel takes the median of its neighbours, and no-data the nearest value in its slice. A
    plateau stays the brightest or darkest thing. `found` saves a second search.
    """
    pixels = np.asarray(image)
    found = found or find_outliers(pixels, channels=channels)
    if not found.notes:
        return pixels
    stack = _stack(pixels.copy(order="C"), channels)
    z, y, x, c = np.unravel_index(found.hot, stack.shape)
    rows, columns = stack.shape[1:3]
    around = np.array(
        [
            stack[z, (y + dy).clip(0, rows - 1), (x + dx).clip(0, columns - 1), c]
            for dy, dx in _AROUND
        ],
        dtype=float,
    )
    around[~((around >= found.low) & (around <= found.high))] = np.nan
    middle = (np.isfinite(around).sum(axis=0) - 1) // 2
    medians = np.sort(around, axis=0)[middle, np.arange(len(middle))]
    stack[z, y, x, c] = np.nan_to_num(medians, nan=found.low)
    for plane in itertools.chain.from_iterable(np.moveaxis(stack, 3, 1)):
        if (missing := found.no_data(plane)).any():
            _fill(plane, missing, found.low)
        for value in found.plateaus:
            plane[plane == value] = min(max(value, found.low), found.high)
    return stack.reshape(pixels.shape)


def _has_long_tail(sample: NDArray, low: float, high: float) -> bool:
    if not sample.size:
        return False
    least, most = map(float, np.quantile(sample, [0.02, 0.98], method="nearest"))
    return max(least - low, high - most) > most - least


def _stack(pixels: NDArray, channels: bool) -> NDArray:
    """As (slices, rows, columns, channels)."""
    pixels = pixels if channels else pixels[..., np.newaxis]
    return np.ascontiguousarray(pixels).reshape(-1, *(1, *pixels.shape)[-3:])


def _chunks(flat: NDArray) -> Iterator[tuple[int, NDArray]]:
    return ((start, flat[start : start + _CHUNK]) for start in range(0, flat.size, _CHUNK))


def _usable(values: NDArray, without: tuple[float, ...]) -> NDArray[np.bool_]:
    usable = np.isfinite(values)
    for value in without:
        usable &= values != value
    return usable


def _extent(
    flat: NDArray, without: tuple[float, ...], floor: float, ceiling: float
) -> tuple[float, float, int]:
    """The least and greatest usable value between two bounds, and how many values are left out."""
    ends, left_out = [], 0
    for _, chunk in _chunks(flat):
        kept = chunk[_usable(chunk, without) & (chunk >= floor) & (chunk <= ceiling)]
        ends += [float(kept.min()), float(kept.max())] if kept.size else []
        left_out += chunk.size - kept.size
    return min(ends, default=0.0), max(ends, default=0.0), left_out


def _bulk(stack: NDArray, without: tuple[float, ...]) -> tuple[float, float]:
    """The range of the values that something larger than a hot pixel reaches."""
    least, most = -_highest_object(stack, without, -1.0), _highest_object(stack, without, 1.0)
    return min(least, most), max(least, most)


def _highest_object(stack: NDArray, without: tuple[float, ...], sign: float) -> float:
    """Lower a threshold until enough pixels above it touch, or they are no longer few."""
    few = min(max(stack.size // 200, 16 * stack.shape[3]), 20_000, stack.size // 8 + 1)
    places, values = np.empty(0, np.intp), np.empty(0)
    for start, chunk in _chunks(stack.ravel()):
        signed = np.multiply(chunk, sign, dtype=float)
        bar = values.min() if len(values) == few else -np.inf
        new = np.flatnonzero(_usable(chunk, without) & (signed > bar))
        places, values = np.append(places, start + new), np.append(values, signed[new])
        if len(values) > few:
            kept = np.argpartition(values, -few)[-few:]
            places, values = places[kept], values[kept]
    if not len(values):
        return 0.0
    # Most of them touch no other, and need no closer look.
    offsets = np.array([(dy * stack.shape[2] + dx) * stack.shape[3] for dy, dx in _AROUND])
    beside = np.isin(places[:, np.newaxis] + offsets, places, kind="sort")
    close = np.flatnonzero(beside.any(axis=1))
    order = close[np.argsort(-values[close], kind="stable")]
    where = np.transpose(np.unravel_index(places[order], stack.shape))
    groups: dict[tuple, set[tuple]] = {}
    for (z, y, x, c), level in zip(where.tolist(), values[order].tolist(), strict=True):
        touching = (groups.get((z, y + dy, x + dx, c), ()) for dy, dx in _AROUND)
        if len(group := {(z, y, x, c)}.union(*touching)) >= _OBJECT:
            return level
        groups |= dict.fromkeys(group, group)
    return float(values.min())


def _far_regions(
    stack: NDArray, ends: list[float], sample: NDArray, low: float, high: float
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Which of the image's `ends` are fill values, and which are plateaus."""
    if not ends:
        return (), ()
    least, most = _bulk(stack, tuple(ends))
    gaps = {end: max(least - end, end - most) for end in ends}
    span = most - least or min(least - low or math.inf, high - most or math.inf)
    fills = tuple(
        end
        for end, gap in gaps.items()
        if (end in _FILL_VALUES and gap > span) or (abs(end) >= 1e9 and gap > 1e4 * span)
    )
    if len(np.unique(sample)) < 16:  # A diagram of a few flat shades
        return fills, ()
    return fills, tuple(e for e in ends if e not in fills and gaps[e] > _PLATEAU_GAP * span)


def _fill(plane: NDArray, missing: NDArray[np.bool_], otherwise: float) -> None:
    """Copy in the nearest values, found on a grid of about a million pixels at most."""
    step = 1 + math.isqrt(plane.size // _CHUNK)
    if (coarse := missing[::step, ::step]).all():
        plane[missing] = otherwise
        return
    nearest = ndimage.distance_transform_edt(coarse, return_distances=False, return_indices=True)
    filled = plane[::step, ::step][tuple(nearest)]
    for dy, dx in itertools.product(range(step), repeat=2):
        part, holes = plane[dy::step, dx::step], missing[dy::step, dx::step]
        np.copyto(part, filled[: part.shape[0], : part.shape[1]], where=holes)
