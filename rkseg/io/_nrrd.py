"""NRRD, as 3D Slicer and ITK write it."""

import io
import math
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ._geometry import Geometry, slices_first, steps_of, unit_of
from ._raster import STAMP, Raster, Refusal, check_size

SIGNATURE = b"NRRD000"
_SPATIAL = ("domain", "space", "time", "???", "none")
# The fields of the header that place the pixels
_WHOLE = ("space", "space dimension", "space origin", "space units")
_BY_AXIS = ("space directions", "spacings", "units", "axis mins", "centerings")
#: The signs that take each anatomical space to right, anterior and superior.
_SIGNS = {
    **dict.fromkeys(["left-posterior-superior", "lps"], (-1, -1, 1)),
    **dict.fromkeys(["left-anterior-superior", "las"], (-1, 1, 1)),
    **dict.fromkeys(["right-anterior-superior", "ras"], (1, 1, 1)),
}


def read(stream: BinaryIO, most: int) -> Raster:
    import nrrd

    header = nrrd.read_header(stream)
    sizes, directions = header["sizes"].tolist(), header.get("space directions")
    named = directions is not None or "kinds" in header
    if directions is not None:
        space = [k for k, row in enumerate(directions) if np.isfinite(row).all()]
    else:
        space = [
            k for k, a in enumerate(header.get("kinds", ["none"] * len(sizes))) if a in _SPATIAL
        ]
        space = space if named else space[-3:]
    if len(space) not in (2, 3):
        raise Refusal(f"it has {len(space)} axes in space; save one picture or one volume")
    grid = tuple(sizes[k] for k in space)
    bits = [n for n in (16, 32, 64) if str(n) in header["type"]]
    width = {"float": 4, "double": 8}.get(header["type"], max(bits, default=8) // 8)
    check_size(grid, math.prod(sizes) // math.prod(grid), f"V{width}", most)
    array = nrrd.read_data(header, stream, getattr(stream, "name", None))
    array = slices_first(np.moveaxis(array, space, range(len(space))), len(space))

    kept = {name: header[name] for name in _WHOLE if name in header}
    kept |= {name: np.asarray(header[name])[space] for name in _BY_AXIS if name in header}
    steps, affine = kept.get("spacings", [math.nan] * 3), None
    if directions is not None:
        steps, affine = np.linalg.norm(kept["space directions"], axis=1), _affine(kept)
    unit = unit_of(next(iter(kept.get("space units", kept.get("units", []))), ""))
    oriented = header.get("space", "").lower() in _SIGNS
    channels = array.size > math.prod(grid)
    return Raster(
        array,
        channels if named or channels else None,
        geometry=Geometry(".nrrd", steps_of(grid, steps), unit, grid, affine, kept, oriented),
        text={STAMP: header.get(STAMP, "")},
    )


def _affine(fields: dict[str, Any]) -> NDArray:
    affine, directions = np.eye(4), fields["space directions"][:, :3].T
    affine[: directions.shape[0], : directions.shape[1]] = directions
    origin = np.nan_to_num(fields.get("space origin", [0]))[:3]
    affine[: len(origin), 3] = origin
    return np.diag([*_SIGNS.get(fields.get("space", "").lower(), (1, 1, 1)), 1]) @ affine


def encode(labels: NDArray, geometry: Geometry, stamp: str) -> bytes:
    import nrrd

    grid, affine = geometry.placed(labels.shape)
    header: dict[str, Any] = {STAMP: stamp} if stamp else {}
    if isinstance(geometry.header, dict) and grid == geometry.grid:
        header |= geometry.header
    elif geometry.affine is not None or geometry.spacing(labels.ndim):
        lps = (np.diag([*_SIGNS["lps"], 1]) @ affine)[:3].T
        header |= {"space": "left-posterior-superior", "space origin": lps[3]}
        header |= {"space directions": lps[: len(grid)]}
        header |= {"space units": [geometry.unit] * 3} if geometry.unit else {}
    header |= {"kinds": ["domain"] * len(grid)}
    nrrd.write(buffer := io.BytesIO(), labels.T.reshape(grid), header, compression_level=6)
    return buffer.getvalue()
