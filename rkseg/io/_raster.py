"""What every format's reader returns, and the limits that it checks before it decodes."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._classes import Label
from ._geometry import Geometry

MAX_PIXELS = 175_000_000  # Pillow refuses a little above this.
MAX_BYTES = 2_000_000_000
MAX_CHANNELS = 64  # Of an array that does not name its axes. A longer last axis is one of space.

#: The keys of the text that marks a mask of ours, lists its classes, and marks a canvas's file.
STAMP, CLASSES, CANVAS_KEY = "rkseg-mask", "rkseg-classes", "rkseg-scribbles"

# The orientation tag of TIFF and EXIF: whether to transpose, which axes to reverse then, and words.
_TURNS = {
    2: (False, (1,), "mirrored left to right"),
    3: (False, (0, 1), "turned by 180 degrees"),
    4: (False, (0,), "mirrored top to bottom"),
    5: (True, (), "mirrored and turned by 90 degrees"),
    6: (True, (1,), "turned by 90 degrees clockwise"),
    7: (True, (0, 1), "mirrored and turned by 90 degrees"),
    8: (True, (0,), "turned by 90 degrees anticlockwise"),
}


class Refusal(ValueError):
    """A reader's own objection to a file, as against a decoder's failure on a damaged one."""


class TooManyPixels(Refusal):
    pass


@dataclass(frozen=True, eq=False)
class Raster:
    """A file's stored numbers, as ([slices,] rows, columns[, channels]), and their meaning."""

    array: NDArray
    #: Whether the last axis holds channels. None if the file does not name its axes.
    channels: bool | None = False
    #: Whether the last channel is opacity, by the file's word.
    alpha: bool = False
    #: The RGBA colour of each value, (256, 4), if `array` holds indices.
    palette: NDArray[np.uint8] | None = None
    #: The grey value that the file calls transparent.
    transparent: int | None = None
    #: The value that is shown as black, if the file shows 0 as white.
    black: int | None = None
    #: Whether the channels are stored as pages, as the slices of a stack are.
    paged: bool = False
    lossy: bool = False
    geometry: Geometry = field(default_factory=Geometry)
    text: dict[str, str] = field(default_factory=dict)
    #: The class of each value, if the file is a segmentation from 3D Slicer. There 0 is no label.
    segments: dict[int, Label] | None = None
    notes: tuple[str, ...] = ()

    def keeps_alpha(self) -> bool:
        """TIFF writers call any fourth channel opacity, so there one that varies is data."""
        opacity = self.array[..., -1]
        return self.alpha and self.geometry.suffix == ".tif" and opacity.min() != opacity.max()

    def pages(self) -> NDArray:
        """With the channels as slices. tifffile and ImageJ call a short stack's slices channels."""
        return np.moveaxis(self.array, -1, 0)

    def image(self) -> NDArray:
        """Colours or intensities, with no opacity. Channels that are all equal become one."""
        if self.palette is not None:
            array = self.palette[:, :3][self.array]
        elif self.alpha and not self.keeps_alpha():
            array = self.array[..., :-1]
        else:
            array = self.array
        if self.black is not None:
            array = np.subtract(self.black, array).astype(array.dtype)
        if (self.channels or self.palette is not None) and (array == array[..., :1]).all():
            array = array[..., 0]
        return np.ascontiguousarray(array)

    def upright(self, orientation: object) -> "Raster":
        if not isinstance(orientation, int) or orientation not in _TURNS:
            return self
        transposed, reversed_axes, words = _TURNS[orientation]
        rows = self.array.ndim - 2 - bool(self.channels)
        array, (z, y, x) = self.array, self.geometry.steps
        if transposed:
            array, y, x = array.swapaxes(rows, rows + 1), x, y
        return replace(
            self,
            array=np.flip(array, tuple(rows + axis for axis in reversed_axes)),
            geometry=replace(self.geometry, steps=(z, y, x)),
            notes=(*self.notes, f"{words}, as its orientation tag asks"),
        )


def abridged(names: Sequence[str], most: int = 12) -> str:
    return ", ".join([*names[:most], "..."] if len(names) > most else names)


def as_lines(text: Mapping[str, str]) -> str:
    """For a format that has a field of free text, and no keys."""
    return "\n".join(f"{key} {value}" for key, value in text.items())


def from_lines(lines: str) -> dict[str, str]:
    return dict(re.findall(r"^(rkseg-\w+) (.*)", lines, re.MULTILINE))


def check_size(space: Sequence[int], channels: int, dtype: DTypeLike, most: int) -> None:
    """From the header alone. `most` is the limit on pixels."""
    sides = [int(side) for side in space]
    pixels, size = math.prod(sides), "x".join(str(side) for side in sides if side != 1)
    if pixels > most:
        raise TooManyPixels(
            f"it has {pixels:,} pixels ({size}), and the limit is {most:,}; crop or shrink it"
        )
    if (needed := pixels * int(channels) * np.dtype(dtype).itemsize) > MAX_BYTES:
        raise Refusal(
            f"it holds {needed / 1e9:.1f} GB of pixels, and the limit is {MAX_BYTES / 1e9:g} GB; "
            f"crop or shrink it"
        )


def check_unnamed(shape: Sequence[int], dtype: DTypeLike, most: int) -> None:
    sides = [side for side in shape if side != 1]
    channels = sides.pop() if len(sides) > 2 and sides[-1] <= MAX_CHANNELS else 1
    check_size(sides, channels, dtype, most)


def squeezed(array: NDArray) -> NDArray:
    """Drop the axes of length 1 that ilastik and others add, down to a picture's two."""
    while array.ndim > 2 and 1 in array.shape:
        array = array.squeeze(array.shape.index(1))
    return array


def arranged(array: NDArray, axes: str) -> tuple[NDArray, bool]:
    """As ([slices,] rows, columns[, channels]), and whether there are channels.

    `axes` has a letter for each axis: Y and X, C or S for channels, and any other for slices.
    """
    slices = [k for k, a in enumerate(axes) if a not in "YXCS" and array.shape[k] > 1]
    if len(slices) > 1 or axes.count("Y") != 1 or axes.count("X") != 1:
        raise Refusal(
            f"its axes are {axes}, of lengths {array.shape}; save one picture or one volume, such "
            f"as a single time point"
        )
    space = [*slices, axes.index("Y"), axes.index("X")]
    array = np.moveaxis(array, space, range(len(space)))
    array = array.reshape(*array.shape[: len(space)], -1)
    return (array, True) if array.shape[-1] > 1 else (array[..., 0], False)
