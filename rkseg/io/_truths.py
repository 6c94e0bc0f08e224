"""Read a mask as people save it: as label values, in colours, or in black and white with greys."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, spatial

from .._base.checks import Integers
from ._classes import SAME_BRUSH, Label, colour_of
from ._files import decode, opened
from ._geometry import OUTSIDE
from ._images import Image
from ._labels import BLURRED, DARK, legend_of, on_grid, stored_labels
from ._layers import as_rgba
from ._painted import MAX_COLOURS
from ._raster import STAMP, Raster

#: In a file of colours, black has the value 0, and any other this plus its hex code.
UNNUMBERED = 1 << 24
_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
_INTERIOR = 0.1  # A colour fills a region if this share of its pixels have only it around them.
_SPECKS = 0.02  # Stray pixels are specks up to this share of the bright ones.


@dataclass(frozen=True, eq=False)
class Mask(Image):
    """Its pixels are the values of its classes."""

    areas: dict[Label, int] = field(default_factory=dict)
    #: Whether rkseg wrote it, so that its grid is its image's.
    stamped: bool = False

    def lies_on(self, other: "Mask") -> bool:
        """Whether it has the other's shape, and lost no labels on the way there."""
        cut_off = any(OUTSIDE in note for note in self.notes)
        return self.pixels.shape == other.pixels.shape and not cut_off


def read_mask(path: Path, like: Image | None = None, expected: Collection[Label] = ()) -> Mask:
    """On the grid of `like`, if it is given. The `expected` classes are never taken for noise."""
    with opened(path) as (stream, name):
        raster = decode(stream, name)
        (values, legend, said), notes = _classes(raster, expected), raster.notes
        if like is not None:
            values, notes = on_grid(values, raster, like)
    geometry = like._geometry if like and like._geometry.affine is not None else raster.geometry
    found, counts = (x.tolist() for x in np.unique(values, return_counts=True))
    areas = {legend.get(k) or Label(k): n for k, n in zip(found, counts, strict=True)}
    spacing = geometry.spacing(values.ndim)
    notes, stamped = (*notes, *said), STAMP in raster.text
    return Mask(values, spacing, notes, geometry, values.ndim, areas=areas, stamped=stamped)


def _classes(
    raster: Raster, expected: Collection[Label]
) -> tuple[Integers, dict[int, Label], tuple[str, ...]]:
    """The values, their legend, and notes."""
    if (shown := _as_rgb(raster)) is None:
        return stored_labels(raster), legend_of(raster), ()
    packed = shown @ np.array([1 << 16, 1 << 8, 1], np.int32)
    codes, which = np.unique(packed, return_inverse=True)
    colours: Integers = codes[:, np.newaxis] >> [16, 8, 0] & 255
    if raster.palette is not None and len(codes) <= MAX_COLOURS and not _are_grey(colours).all():
        cleaned = None
    else:
        known = [_BLACK, _WHITE, *sorted(c.colour or (c.value,) * 3 for c in expected)]
        cleaned = _without_noise(colours, which, np.array(known), raster.lossy)
    notes: tuple[str, ...] = ()
    if cleaned is not None:
        notes = (
            ("took its stray shades as the nearest class",) if (cleaned != colours).any() else ()
        )
        colours = cleaned
    elif raster.lossy:
        raise ValueError(BLURRED)
    elif raster.palette is not None:
        distinct = len(codes) == len(np.unique(raster.array))
        if not (distinct and {*codes.tolist()} <= {0, 0xFFFFFF}):  # Black and white is no legend.
            telling = distinct and not _are_grey(colours).all()
            return stored_labels(raster), legend_of(raster) if telling else {}, ()
    one_channel = colours.max() < DARK and np.count_nonzero(colours.any(axis=0)) == 1
    if _are_grey(colours).all() or one_channel:
        return colours.max(axis=1).astype(np.uint8)[which], {}, notes
    values = np.where(colours.any(axis=1), UNNUMBERED + colours @ [1 << 16, 1 << 8, 1], 0)
    pairs = zip(values.tolist(), colours, strict=True)
    legend = {k: Label(k, colour_of(colour), painted=True) for k, colour in pairs}
    return values.astype(np.int32)[which], legend, notes


def _as_rgb(raster: Raster) -> NDArray[np.uint8] | None:
    """The file as an RGB picture on black, or None if it can only be label values."""
    array, picture = raster.array, raster.geometry.suffix in (None, ".tif") and not raster.paged
    ours = raster.text.get(STAMP) and not raster.channels
    if ours or not picture or array.dtype != np.uint8:
        return None
    if raster.palette is not None:
        return raster.palette[array, :3]
    channels = array.shape[-1] if raster.channels else 1
    exact = not raster.lossy and (array.max() < DARK or not np.any(array % 255))
    if channels > 4 or (channels == 1 and exact):
        return None
    space = array.shape[: array.ndim - bool(raster.channels)]
    rgba = as_rgba(array.reshape(1, -1, channels)).reshape(*space, 4)
    colours, opacity = rgba[..., :3], rgba[..., 3:]
    if opacity.min() < opacity.max() and not colours[opacity[..., 0] > 0].any():  # Black on clear
        return opacity.repeat(3, axis=-1)
    return colours * (opacity >= opacity.max() / 2)


def _without_noise(
    colours: Integers, which: Integers, known: Integers, lossy: bool
) -> Integers | None:
    """The colour that each stands for, or None if all are meant as they are.

    `which` is the picture, as positions in `colours`. A class is a `known` colour, or one that
    fills a region. JPEG, resizing and soft brushes leave other shades, which fill none.
    """
    counts, grey, bright = np.bincount(which.ravel()), _are_grey(colours), colours.max(1) >= DARK
    interior = ndimage.minimum_filter(which, 3) == ndimage.maximum_filter(which, 3)
    solid = np.bincount(which[interior], minlength=len(colours)) > _INTERIOR * counts
    gaps, closest = spatial.KDTree(known).query(colours, p=np.inf)
    # Between two colours, a blend can pass for black or white.
    recognised = (gaps <= SAME_BRUSH) & (grey.all() | ~_are_grey(known)[closest])
    classes: list[int] = []
    candidates = np.flatnonzero(solid | recognised)
    for k in sorted(candidates, key=lambda k: -counts[k] if solid[k] else gaps[k]):
        if (abs(colours[classes] - colours[k]).max(axis=1) > SAME_BRUSH).all():
            classes.append(int(k))
    if len(classes) < 2:
        return colours if lossy and len(colours) == 1 else None

    stray = ~np.isin(np.arange(len(colours)), classes)
    offsets, nearest = spatial.KDTree(colours[classes]).query(colours)
    shades = ((offsets <= SAME_BRUSH) | grey) & (bright | ~solid)  # Else a small class of its own
    few = counts[stray].sum() < _SPECKS * counts[bright].sum()
    specks = few and shades[stray].all() and gaps[stray].any()
    blurred = lossy or np.sum(stray & bright & ~solid) >= (3 if grey.all() else 9)
    # Shades that fill regions are classes, unless lossy coding has shifted a colour in blocks.
    filled = counts[stray & solid].sum() > counts[stray & ~solid].sum()
    if not specks and (not blurred or (filled and (grey.all() or not lossy))):
        return None
    if counts[offsets > SAME_BRUSH].sum() > which.size / 3:
        raise ValueError("it looks like a photograph, and not like a mask")
    exact = np.where((gaps <= SAME_BRUSH)[:, np.newaxis], known[closest], colours)
    exact[colours.max(axis=1) <= SAME_BRUSH] = _BLACK
    return exact[classes][nearest]


def _are_grey(colours: Integers) -> NDArray[np.bool_]:
    return np.ptp(colours, axis=1) == 0
