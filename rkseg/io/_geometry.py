"""Where a file's pixels lie in space, so that scribbles and masks can be laid on its image."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._base.checks import Floats

#: The length of each unit in millimetres, under the spellings of ImageJ, OME, NIfTI and NRRD.
_UNITS = {"m": 1e3, "cm": 10.0, "mm": 1.0, "um": 1e-3, "nm": 1e-6, "pm": 1e-9, "inch": 25.4}
_SPELLINGS = {"meter": "m", "micron": "um", "microns": "um", "in": "inch"} | dict.fromkeys(
    ["\u00b5m", "\u03bcm", "\\u00B5m"], "um"
)
#: Between right-anterior-superior (RAS), as in NIfTI, and ITK's left-posterior-superior (LPS).
LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
OUTSIDE = "that lie outside the image"


@dataclass(frozen=True, eq=False)
class Geometry:
    #: The ending of the file's format, if that format can hold a volume.
    suffix: str | None = None
    #: The distances between slices, rows and columns, with NaN for any that the file does not give.
    steps: tuple[float, float, float] = (math.nan, math.nan, math.nan)
    unit: str = ""
    #: NIfTI and NRRD: the lengths of the file's own axes, fastest first, those of 1 included.
    grid: tuple[int, ...] | None = None
    #: From positions in `grid` to RAS millimetres, if the file states its orientation.
    affine: Floats | None = None
    #: The same as ITK reads it, which may prefer NIfTI's qform, and ignores NRRD's units.
    in_itk: Floats | None = None
    #: The format's own header, from which a mask in that format takes its geometry word for word.
    header: Any = None
    #: Dots per inch along x and y. They are for printing, but ITK takes its spacing from them.
    dpi: tuple[float, float] | None = None

    def spacing(self, axes: int) -> tuple[float, ...] | None:
        steps = self.steps[-axes:]
        return steps if len(steps) == axes and all(0 < s < math.inf for s in steps) else None

    def array_affine(self) -> Floats | None:
        """The affine for an array's indices, in the order of :func:`slices_first`."""
        if self.affine is None or self.grid is None:
            return None
        kept = _kept(self.grid)
        return self.affine[:, [*kept, *({0, 1, 2} - {*kept}), 3]]

    def placed(self, shape: tuple[int, ...]) -> tuple[tuple[int, ...], Floats]:
        """A grid and an affine with which ITK finds a mask of this shape on the image."""
        steps = [converted(s, self.unit, "mm") for s in self.spacing(len(shape)) or ()][::-1]
        steps = steps or [_UNITS["inch"] / dots for dots in self.dpi or ()]
        made_up = LPS @ np.diag([*[*steps, 1, 1, 1][:3], 1])
        if self.grid is None or math.prod(self.grid) != math.prod(shape):
            return shape[::-1], made_up
        return self.grid, made_up if self.in_itk is None else self.in_itk


def unit_of(spelling: object) -> str:
    name = _SPELLINGS.get(str(spelling), str(spelling))
    return name if name in _UNITS else ""


def converted(length: float, unit: str, into: str) -> float:
    return length * _UNITS[unit] / _UNITS[into] if unit and into and unit != into else length


def rescaled(affine: Floats, unit: str, into: str) -> Floats:
    return np.diag([converted(1, unit, into)] * 3 + [1]) @ affine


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


def laid_on(
    values: NDArray, own: Geometry, image: Geometry, trusted: bool
) -> tuple[NDArray, tuple[str, ...]]:
    """Label values on the image's grid, by the two affines, and what the user should be told.

    Editors save the same voxels with axes in another order or direction, or with another extent.
    Other affines may have been lost on the way, so they count only if they are `trusted`.
    """
    ours = own.in_itk if own.affine is None else own.affine
    if ours is None or own.grid is None or image.grid is None or image.in_itk is None:
        return values, ()
    source, target = (np.array([*grid, 1][:3]) for grid in (own.grid, image.grid))
    if values.size != source.prod():
        return values, ()
    # From the image's voxels to ours. Where an image can be read in two ways, editors differ.
    maps = [np.linalg.pinv(ours) @ x for x in (image.in_itk, image.affine) if x is not None]
    if (source == target).all() and any(_drift(x, np.eye(4), target) < 0.1 for x in maps):
        return values, ()
    block, labelled = values.T.reshape(source), np.count_nonzero(values)
    for exact in maps:
        rounded = np.rint(exact)
        turn = rounded[:3, :3]
        aligned = _drift(exact, rounded, target) < 0.1 and (turn @ turn.T == np.eye(3)).all()
        if not aligned and not trusted:
            continue
        to_ours = np.vstack([(rounded if aligned else exact)[:3], [0, 0, 0, 1]])
        laid = ndimage.affine_transform(
            block, to_ours, output_shape=(*target,), order=0, mode="grid-constant"
        )
        inside = round(np.count_nonzero(laid) * abs(np.linalg.det(to_ours)))
        # The same size in another place is what a lost origin looks like.
        moved = (abs(turn) @ target == source).all() and not _covers(rounded, target)
        fits = inside >= labelled / 2 if trusted else inside == labelled and not moved
        if fits:
            note = "laid on the image's grid by its own geometry"
            if aligned and inside < labelled:
                note += f", less {labelled - inside:,} voxels {OUTSIDE}"
            return slices_first(laid.reshape(image.grid), len(image.grid)), (note,)
    return values, ("its geometry is not the image's, so the two are matched voxel by voxel",)


def _drift(one: Floats, other: Floats, grid: NDArray) -> float:
    """The most that two maps of a grid can differ, in voxels."""
    return float((abs(one - other)[:3] @ [*grid - 1, 1]).max())


def _covers(rounded: Floats, grid: NDArray) -> bool:
    """Whether a grid that is turned and mirrored so still starts at the origin."""
    return not np.minimum(rounded @ [0, 0, 0, 1], rounded @ [*grid - 1, 1])[:3].any()
