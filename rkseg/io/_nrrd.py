"""NRRD, as 3D Slicer and ITK write it."""

import io
import math
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from . import _slicer
from ._classes import Label
from ._geometry import LPS, Geometry, rescaled, slices_first, steps_of, unit_of
from ._raster import Raster, Refusal, check_size

SIGNATURE = b"NRRD000"
_SPATIAL = ("domain", "space", "time", "???", "none")
# The fields of the header that place the pixels
_OVERALL = ("space", "space dimension", "space origin", "space units")
_BY_AXIS = ("space directions", "spacings", "units", "axis mins", "centerings")
#: The signs that take each anatomical space to right, anterior and superior.
_SIGNS = {
    **dict.fromkeys(["left-posterior-superior", "lps"], (-1, -1, 1)),
    **dict.fromkeys(["left-anterior-superior", "las"], (-1, 1, 1)),
    **dict.fromkeys(["right-anterior-superior", "ras"], (1, 1, 1)),
}


def read(stream: BinaryIO, most: int) -> Raster:
    import nrrd

    # Given bytes, pynrrd would drop the letters of a segment's name that are not ASCII.
    header = nrrd.read_header(line.decode(errors="replace") for line in iter(stream.readline, b""))
    sizes, directions = header["sizes"].tolist(), header.get("space directions")
    named = directions is not None or "kinds" in header
    if directions is not None:
        space = [k for k, row in enumerate(directions) if np.isfinite(row).all()]
    elif named:
        space = [k for k, kind in enumerate(header["kinds"]) if kind in _SPATIAL]
    else:
        space = [*range(len(sizes))][-3:]
    if len(space) not in (2, 3):
        raise Refusal(f"it has {len(space)} axes in space; save one picture or one volume")
    grid = tuple(sizes[k] for k in space)
    bits = [n for n in (16, 32, 64) if str(n) in header["type"]]
    width = {"float": 4, "double": 8}.get(header["type"], max(bits, default=8) // 8)
    check_size(grid, math.prod(sizes) // math.prod(grid), f"V{width}", most)
    array = nrrd.read_data(header, stream, getattr(stream, "name", None))
    array, segments, overlap = np.moveaxis(array, space, range(len(space))), None, 0
    if _slicer.holds_segments(header):
        array, segments, overlap = _slicer.merged(array.reshape(*grid, -1), header)
    overlapping = f"its segments overlap in {overlap:,} voxels; the smaller counts"
    channels = array.size > math.prod(grid)
    return Raster(
        slices_first(array, len(space)),
        channels if named or channels else None,
        geometry=_geometry(header, space),
        text={key: text for key, text in header.items() if key.startswith("rkseg-")},
        segments=segments,
        notes=(overlapping,) if overlap else (),
    )


def _geometry(header: dict[str, Any], space: list[int]) -> Geometry:
    grid = tuple(header["sizes"][space].tolist())
    kept = {name: header[name] for name in _OVERALL if name in header}
    kept |= {name: np.asarray(header[name])[space] for name in _BY_AXIS if name in header}
    unit = unit_of(next(iter(kept.get("space units", kept.get("units", []))), ""))
    steps = kept.get("spacings", np.full(len(grid), math.nan))
    directions = np.diag(np.nan_to_num(steps, nan=1))
    # An axis starts at the edge of its first pixel, unless that is a node.
    cells = np.not_equal(kept.get("centerings", "cell"), "node")
    origin = kept.get("space origin", kept.get("axis mins", math.nan) + cells * steps / 2)
    if "space directions" in kept:
        directions = kept["space directions"][:, :3].T
        steps = np.linalg.norm(directions, axis=0)
    placed, signs = np.eye(4), _SIGNS.get(kept.get("space", "").lower())
    placed[: directions.shape[0], : directions.shape[1]] = directions
    placed[: len(origin[:3]), 3] = np.nan_to_num(origin[:3])
    if len(grid) == 2 and (normal := np.cross(placed[:3, 0], placed[:3, 1])).any():
        placed[:3, 2] = normal / np.linalg.norm(normal)
    in_itk = np.diag([*(signs or _SIGNS["lps"]), 1]) @ placed
    affine = rescaled(in_itk, unit, "mm") if signs and "space directions" in kept else None
    return Geometry(".nrrd", steps_of(grid, steps), unit, grid, affine, in_itk, kept)


def encode(
    labels: NDArray, geometry: Geometry, text: dict[str, str], classes: list[Label], slicer: bool
) -> bytes:
    """A file for `slicer` has three axes, even if it holds a picture."""
    import nrrd

    grid, affine = geometry.placed(labels.shape)
    if slicer and len(grid) == 2:
        grid = (*grid, 1)
    lps = (LPS @ affine)[:3].T  # The three directions, and then the origin
    if isinstance(geometry.header, dict) and grid == geometry.grid:
        header = geometry.header
    elif len(grid) == 2:  # ITK wants a space of two axes.
        header = {"space dimension": 2, "space origin": lps[3, :2], "space directions": lps[:2, :2]}
    else:
        header = {"space": "left-posterior-superior", "space origin": lps[3]}
        header |= {"space directions": lps[:3]}
    if geometry.unit and not isinstance(geometry.header, dict):
        header |= {"space units": ["mm"] * len(grid)}
    header = header | {"kinds": ["domain"] * len(grid)}
    nrrd.write(buffer := io.BytesIO(), labels.T.reshape(grid), header, compression_level=6)
    segments = [label for label in classes if label.value]  # The class 0 is what none covers.
    if segments and all(label.name and label.value > 0 for label in segments):
        text = text | _slicer.fields(segments, grid)
    entries = "".join(f"\n{key}:={value}" for key, value in text.items())  # pynrrd writes ASCII.
    return buffer.getvalue().replace(b"\n\n", f"{entries}\n\n".encode(), 1)
