"""Strokes as the canvas holds and stores them: brushes 1 to 8, and 0 for unlabelled."""

import io
import zlib
from collections.abc import Sequence
from contextlib import suppress
from numbers import Integral
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile
from numpy.typing import ArrayLike, NDArray
from PIL import ImageDraw, PngImagePlugin

from .._base import checks
from .._base.atomic import reading
from ..io import CANVAS_KEY, CANVAS_VERSION, Image, Point, class_colours, draw_line, read_scribbles
from ..io import decode as decode_raster

Strokes = NDArray[np.uint8]
BRUSHES = 8
COLOURS = np.vstack([np.zeros((1, 3), np.uint8), class_colours(BRUSHES)])
SUFFIXES = {2: ".png", 3: ".tif"}  # By the number of axes


def caller_values(unlabelled: int) -> NDArray:
    """The caller's value for no stroke, and then for each brush."""
    if not isinstance(unlabelled, Integral):
        raise ValueError(f"unlabelled is {unlabelled!r}; it must be an integer, such as 0 or 255")
    classes = [k for k in range(BRUSHES + 1) if k != unlabelled][:BRUSHES]
    return np.array([unlabelled, *classes], np.uint8 if 0 <= unlabelled <= 255 else np.int64)


def from_array(scribbles: ArrayLike, unlabelled: int) -> Strokes:
    marks, values = checks.label_array("scribbles", scribbles), caller_values(unlabelled)
    strokes = np.zeros(marks.shape, np.uint8)
    for brush, value in enumerate(values[1:], start=1):
        strokes[marks == value] = brush
    if (stray := marks[(strokes == 0) & (marks != unlabelled)]).size:
        raise ValueError(
            f"scribbles holds {stray[0]}, and the canvas has the classes {values[1]} to "
            f"{values[-1]}, with {unlabelled} for unlabelled; if another value means no label, "
            f"pass it as unlabelled"
        )
    return strokes


def from_file(path: Path, image: Image, unlabelled: int) -> tuple[Image, Strokes]:
    """The strokes, and the image as their shape says that it is to be read."""
    ours = is_ours(path)
    try:
        found = read_scribbles(path, image, unlabelled=None if ours else unlabelled or None)
    except ValueError:  # The strokes may be too dense for the file to tell what is unlabelled.
        found = read_scribbles(path, image, unlabelled=0 if ours else unlabelled)
    if ours:
        with reading(path) as content:
            return found.image, decode(content, found.values.shape)
    if found.unlabelled != unlabelled and unlabelled in map(int, found.classes):
        raise ValueError(f"{path} has a class {unlabelled}; pass unlabelled=255")
    marks = np.where(found.values == found.unlabelled, unlabelled, found.values.astype(np.int64))
    return found.image, from_array(marks, unlabelled)


def paint(plane: Strokes, points: Sequence[Point], brush: int, width: int) -> None:
    """Draw in place, copying only the stroke's surroundings."""
    whole = np.rint(points).astype(int)
    left, top = corner = (whole.min(axis=0) - width).clip(0)
    right, bottom = (whole.max(axis=0) + width + 1).clip(0)
    if (part := plane[top:bottom, left:right]).size:
        layer = PIL.Image.fromarray(part).copy()
        draw_line(ImageDraw.Draw(layer), (whole - corner).tolist(), brush, width)
        part[:] = np.array(layer)


def encode(strokes: Strokes) -> bytes:
    """The format rkseg-scribbles 1. It is written after each stroke, so it is packed lightly."""
    buffer = io.BytesIO()
    if strokes.ndim == 2:
        picture, entries = PIL.Image.fromarray(strokes), PngImagePlugin.PngInfo()
        picture.putpalette(COLOURS.tobytes().ljust(3 * 256, b"\0"))
        entries.add_text(CANVAS_KEY, CANVAS_VERSION)
        picture.save(buffer, "png", pnginfo=entries, compress_level=1, compress_type=zlib.Z_RLE)
    else:
        tifffile.imwrite(
            buffer,
            strokes,
            photometric="minisblack",
            compression="zlib",
            compressionargs={"level": 1},
            metadata={"axes": "ZYX", CANVAS_KEY: CANVAS_VERSION},
        )
    return buffer.getvalue()


def is_ours(path: Path) -> bool:
    """Whether the header says that the canvas wrote it, in any version."""
    with suppress(OSError), path.open("rb") as file:
        return CANVAS_KEY.encode() in file.read(2000)
    return False


def decode(content: bytes, space: tuple[int, ...]) -> Strokes:
    """Read back what `encode` wrote, whole. Anything else raises ValueError."""
    stored = decode_raster(content)
    if (version := stored.text.get(CANVAS_KEY)) != CANVAS_VERSION:
        raise ValueError(f"its format is version {version}; upgrade rkseg")
    if stored.array.squeeze().shape != tuple(side for side in space if side > 1):
        raise ValueError(f"it has shape {stored.array.shape}, and its image has {space}")
    if stored.array.dtype != np.uint8 or stored.array.max() > BRUSHES:
        raise ValueError(f"it holds other values than 0 to {BRUSHES}")
    return stored.array.reshape(space)
