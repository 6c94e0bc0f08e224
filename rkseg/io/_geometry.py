"""Where a file's pixels lie in space, so that scribbles and masks can be laid on its image."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.checks import Floats

#: The length of each unit in millimetres, under the spellings of ImageJ, OME, NIfTI and NRRD.
_UNITS = {"m": 1e3, "cm": 10.0, "mm": 1.0, "um": 1e-3, "nm": 1e-6, "pm": 1e-9, "inch": 25.4}
_SPELLINGS = {"meter": "m", "micron": "um", "microns": "um", "in": "inch"} | dict.fromkeys(
    ["\u00b5m", "\u03bcm", "\\u00B5m"], "um"
)


@dataclass(frozen=True, eq=False)
class Geometry:
    #: The ending of the file's format, if that format can hold a volume.
    suffix: str | None = None
    #: The distances between slices, rows and columns, with NaN for any that the file does not give.
    steps: tuple[float, float, float] = (math.nan, math.nan, math.nan)
    unit: str = ""
    #: NIfTI and NRRD: the lengths of the file's own axes, fastest first, those of 1 included.
    grid: tuple[int, ...] | None = None
    #: From positions in `grid` to right, anterior and superior, as in NIfTI.
    affine: Floats | None = None
    #: The format's own header, from which a mask in that format takes its geometry word for word.
    header: Any = None
    #: Whether the file says which way its axes point in the body.
    oriented: bool = False

    def spacing(self, axes: int) -> tuple[float, ...] | None:
        steps = self.steps[-axes:]
        return steps if len(steps) == axes and all(0 < s < math.inf for s in steps) else None

    def anatomical_affine(self) -> Floats | None:
        """From an array's indices, in the order of :func:`slices_first`, to RAS millimetres."""
        if not self.oriented or self.affine is None or self.grid is None:
            return None
        kept = _kept(self.grid)
        affine = self.affine[:, [*kept, *({0, 1, 2} - {*kept}), 3]]
        return np.diag([converted(1, self.unit, "mm")] * 3 + [1]) @ affine

    def placed(self, shape: tuple[int, ...]) -> tuple[tuple[int, ...], Floats]:
        """A grid and an affine for a mask, made up from the spacing if the file had none."""
        steps = (*(self.spacing(len(shape)) or ())[::-1], 1, 1, 1)[:3]
        made_up = np.diag([*steps, 1.0])
        if self.grid is None or math.prod(self.grid) != math.prod(shape):
            return shape[::-1], made_up
        return self.grid, made_up if self.affine is None else self.affine


def unit_of(spelling: object) -> str:
    name = _SPELLINGS.get(str(spelling), str(spelling))
    return name if name in _UNITS else ""


def converted(length: float, unit: str, into: str) -> float:
    return length * _UNITS[unit] / _UNITS[into] if unit and into and unit != into else length


def slices_first(array: NDArray, axes: int) -> NDArray:
    """From a file's order, (x, y[, z], channels), to ours. Spare axes of length 1 go."""
    array = np.moveaxis(array, range(axes), range(axes)[::-1])
    array = array.reshape(
        [array.shape[axes - 1 - k] for k in _kept(array.shape[:axes][::-1])] + [-1]
    )
    return array if array.shape[-1] > 1 else array[..., 0]


def steps_of(grid: tuple[int, ...], steps: Any) -> tuple[float, float, float]:
    """The steps of the axes that :func:`slices_first` keeps, less the noise of 32-bit floats."""
    z, y, x = [math.nan, *(float(f"{abs(steps[k]):.7g}") for k in _kept(grid))][-3:]
    return z, y, x


def _kept(grid: tuple[int, ...]) -> list[int]:
    spare = [k for k, side in enumerate(grid) if side == 1][-1:] if len(grid) == 3 else []
    return [k for k in reversed(range(len(grid))) if k not in spare]


def laid_on(values: NDArray, own: Geometry, image: Geometry) -> tuple[NDArray, str | None]:
    """Label values on the image's grid, by the two affines, and what the user should be told.

    Editors save the same voxels with axes in another order or direction, and 3D Slicer can crop
    to what was painted. Anything else is matched voxel by voxel.
    """
    if own.affine is None or image.affine is None or own.grid is None or image.grid is None:
        return values, None
    source, target = (np.array([*grid, 1][:3]) for grid in (own.grid, image.grid))
    if values.size != source.prod():
        return values, None
    exact = (np.linalg.pinv(image.affine) @ own.affine)[:3]
    turn, shift = np.rint(exact[:, :3]).astype(int), np.rint(exact[:, 3]).astype(int)
    corners = np.sort([shift, shift + turn @ (source - 1)], axis=0)
    error = abs(exact[:, :3] - turn) @ source + abs(exact[:, 3] - shift)  # In voxels
    fits = corners[0].min() >= 0 and (corners[1] < target).all()
    if not (fits and error.max() < 0.1 and (turn @ turn.T == np.eye(3)).all()):
        return values, "its geometry is not the image's, so the two are matched voxel by voxel"
    if (turn == np.eye(3)).all() and (source == target).all():
        return values, None
    block = values.T.reshape(source).transpose(abs(turn).argmax(axis=1))
    block = np.flip(block, tuple(np.flatnonzero(turn.sum(axis=1) < 0)))
    laid = np.pad(block, np.transpose([corners[0], target - 1 - corners[1]]))
    note = "laid on the image's grid by its own geometry"
    return slices_first(laid.reshape(image.grid), len(image.grid)), note
