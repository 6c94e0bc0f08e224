"""Draw the strokes of a ScribbleSup XML file or a labelme JSON file."""

import base64
import io
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageDraw

from .._base.checks import Integers
from . import _pictures
from ._classes import Label, number, tidy
from ._raster import MAX_PIXELS

UNLABELLED = -1
_WIDTH = 3  # pixels
MAX_BYTES = 200_000_000  # labelme keeps a copy of the image in its file.
#: Every shape of labelme 7.9, which also saves polygons that have been edited down to a line.
_LEAST_POINTS = {
    **{"point": 1, "points": 1, "line": 2, "linestrip": 1, "polygon": 2},
    **{"rectangle": 2, "oriented_rectangle": 4, "circle": 2, "mask": 2},
}
Point = tuple[float, float]  # x and y, from the centre of the top left pixel


@dataclass(frozen=True)
class _Shape:
    name: str
    kind: str
    points: list[Point]
    #: Of the kind "mask": a PNG in base 64, whose top left pixel lies at the first point.
    mask: Any = None


def draw_line(pen: ImageDraw.ImageDraw, points: Sequence[Point], value: int, width: int) -> None:
    """An open line through the points, with round joints and ends."""
    whole = [(round(x), round(y)) for x, y in points]
    pen.line(whole, fill=value, width=width)
    for x, y in whole:
        r = (width - 1) / 2
        pen.ellipse((x - r, y - r, x + r, y + r), fill=value)
        pen.point((x, y), fill=value)


def is_text(head: bytes) -> bool:
    """Whether a file that starts so is XML or JSON."""
    return _first_character(head) in (b"<", b"{", b"[")


def _first_character(head: bytes) -> bytes:
    return head[:400].translate(None, b"\0\xef\xbb\xbf\xff\xfe \t\r\n")[:1]


def read(stream: BinaryIO, space: tuple[int, ...]) -> tuple[Integers, dict[int, Label]]:
    """The values, and the class of each. A file with no shapes leaves every pixel unlabelled."""
    if stream.seek(0, io.SEEK_END) > MAX_BYTES:
        raise ValueError(f"it is XML or JSON of over {MAX_BYTES / 1e6:g} MB, which is the limit")
    stream.seek(0)
    content = stream.read()
    size, shapes = _from_xml(content) if _first_character(content) == b"<" else _from_json(content)
    if size not in (None, space):
        raise ValueError(
            f"it was drawn on a picture of {size[1]:g}x{size[0]:g} pixels, and the image has "
            f"{space[1]}x{space[0]}; they must be one size"
        )
    labels = number({shape.name for shape in shapes} - {"__ignore__"})
    numbers = {name: label.value for name, label in labels.items()}
    layer = Image.new("I", (space[1], space[0]), UNLABELLED)
    for shape in shapes:
        _draw(ImageDraw.Draw(layer), shape, numbers.get(shape.name, UNLABELLED))
    values = np.array(layer)
    drawn = set(np.unique(values[values != UNLABELLED]).tolist())
    if lost := sorted(name for name, k in numbers.items() if k not in drawn):
        raise ValueError(f"its label {lost[0]!r} lies outside the image, or under later shapes")
    return values, {label.value: label for label in labels.values()}


def _draw(pen: ImageDraw.ImageDraw, shape: _Shape, value: int) -> None:
    (x, y), (xs, ys) = shape.points[0], zip(*shape.points, strict=True)
    if shape.kind in ("polygon", "oriented_rectangle") and len(shape.points) > 2:
        pen.polygon(shape.points, fill=value)
    elif shape.kind == "mask":
        pen.bitmap((round(x), round(y)), _patch(shape), fill=value)
    elif shape.kind == "points":
        for point in shape.points:
            draw_line(pen, [point], value, _WIDTH)
    elif shape.kind == "rectangle":
        pen.rectangle((min(xs), min(ys), max(xs), max(ys)), fill=value)
    elif shape.kind == "circle":
        r = math.dist(*shape.points[:2])
        pen.ellipse((x - r, y - r, x + r, y + r), fill=value)
    else:
        draw_line(pen, shape.points, value, _WIDTH)


def _patch(shape: _Shape) -> Image.Image:
    try:
        content = base64.b64decode(shape.mask)
        inside = _pictures.read(io.BytesIO(content), content[:1024], MAX_PIXELS).array != 0
        (x, y), (right, bottom) = shape.points[:2]
        if all(side.is_integer() for side in (x, y, right, bottom)):  # labelme crops it then.
            inside = inside[: int(bottom - y) + 1, : int(right - x) + 1]
        return Image.fromarray(inside)
    except Exception as error:  # Decoders raise all manner of things on a damaged file.
        raise ValueError(f"the mask of its shape {shape.name!r} is not a PNG in base 64") from error


def _from_xml(content: bytes) -> tuple[Point | None, list[_Shape]]:
    try:
        root = ElementTree.fromstring(content.removeprefix(b"\xef\xbb\xbf").lstrip())
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"its XML is truncated or damaged ({error})") from None
    shapes = []
    for count, polygon in enumerate(root.iterfind("{*}polygon"), start=1):
        points = [(p.findtext("{*}X"), p.findtext("{*}Y")) for p in polygon.iterfind("{*}point")]
        shapes.append(_shape(count, polygon.findtext("{*}tag"), "linestrip", points, origin=1))
    if not shapes and (root.find("{*}size") is None or root.find("{*}object") is not None):
        raise ValueError("it has no <polygon> under its root, as ScribbleSup's XML does")
    return _size(root.findtext("{*}size/{*}height"), root.findtext("{*}size/{*}width")), shapes


def _from_json(content: bytes) -> tuple[Point | None, list[_Shape]]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"its JSON is truncated, damaged or not UTF-8 ({error})") from None
    listed = document.get("shapes") if isinstance(document, dict) else None
    if not isinstance(listed, list) or not all(isinstance(s, dict) for s in listed):
        raise ValueError('it has no list of "shapes", as labelme\'s JSON does')
    shapes = [
        _shape(count, s.get("label"), s.get("shape_type"), s.get("points"), 0, s.get("mask"))
        for count, s in enumerate(listed, start=1)
    ]
    return _size(document.get("imageHeight"), document.get("imageWidth")), shapes


def _shape(count: int, name: Any, kind: Any, points: Any, origin: int, mask: Any = None) -> _Shape:
    kind = kind or "polygon"
    if name is None or not str(name).strip():
        raise ValueError(f"its shape {count} has no label")
    if str(kind) not in _LEAST_POINTS:
        raise ValueError(f"its shape {count} is a {kind!r}; use one of {', '.join(_LEAST_POINTS)}")
    pairs = isinstance(points, list) and all(
        isinstance(p, list | tuple) and len(p) == 2 for p in points
    )
    if not pairs or len(points) < _LEAST_POINTS[kind]:
        raise ValueError(f"its shape {count} needs {_LEAST_POINTS[kind]} or more points (x, y)")
    where = f"a coordinate of its shape {count}"
    found = [(_float(x, where) - origin, _float(y, where) - origin) for x, y in points]
    return _Shape(tidy(name), kind, found, mask)


def _size(height: Any, width: Any) -> Point | None:
    if height in (None, "") or width in (None, ""):
        return None
    return _float(height, "its height"), _float(width, "its width")


def _float(value: Any, what: str) -> float:
    try:
        if abs(float(value)) < 1e6:
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{what} is {value!r}; it must be a number of pixels, such as 12.5")
