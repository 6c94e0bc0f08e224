"""An image as its file means it: upright, slices first and channels last, with its spacing."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base import intensities
from ._files import decode, head_of, opened
from ._geometry import Geometry, converted
from ._raster import MAX_CHANNELS, MAX_PIXELS, Raster
from ._shapes import is_text


@dataclass(frozen=True, eq=False)
class Image:
    """What :func:`read_image` returns.

    Attributes
    ----------
    pixels : ndarray, shape ([slices,] rows, columns[, channels])
        The values in the file, upright. Hot pixels and no-data are still there.
    spacing : tuple of float, or None
        The distance between slices, rows and columns, in the file's unit, if the file gives it.
    spacing_mm : tuple of float, or None
        The same in millimetres. A spacing with no unit is taken to be in millimetres.
    affine : ndarray, shape (4, 4), or None
        From ``(slice, row, column, 1)``, or a picture's ``(row, column, 0, 1)``, to millimetres
        right, anterior and superior (RAS). None if the file states no orientation.
    notes : tuple of str
        What ``rkseg segment`` says about the file: that it was turned, its spacing, hot pixels,
        no-data.
    """

    pixels: NDArray
    spacing: tuple[float, ...] | None = None
    notes: tuple[str, ...] = ()
    _geometry: Geometry = field(default_factory=Geometry, repr=False)
    #: The number of axes in space, if the file or the scribbles have settled it.
    _axes: int | None = field(default=None, repr=False)
    #: What it was made from, if its scribbles may yet show that its axes mean something else.
    _raster: Raster | None = field(default=None, repr=False)

    @property
    def spacing_mm(self) -> tuple[float, ...] | None:
        return self.spacing and tuple(converted(s, self._geometry.unit, "mm") for s in self.spacing)

    @property
    def affine(self) -> NDArray[np.float64] | None:
        return self._geometry.array_affine()


def read_image(path: str | os.PathLike[str]) -> Image:
    """Read a picture or a volume at its full depth: PNG, JPEG, TIFF, NIfTI, NRRD, HDF5, ``.npy``.

    Name one of several arrays in an HDF5 file as ``"file.h5:name"``. The axes of NIfTI and NRRD
    are reversed, so that slices come first in every format.

    Raises
    ------
    ValueError
        If the file is damaged, or has over 175 million pixels or 2 GB of them.

    Examples
    --------
    >>> np.save("image.npy", np.eye(3))
    >>> rkseg.io.read_image("image.npy").pixels.shape
    (3, 3)
    """
    return read_within(Path(path), MAX_PIXELS)


def read_within(path: Path, most: int) -> Image:
    """Refuse more than `most` pixels, by the file's header."""
    with opened(path) as (stream, name):
        if is_text(head_of(stream)):
            raise ValueError("it is XML or JSON; the image comes first and the scribbles second")
        return from_raster(decode(stream, name, most))


def from_raster(raster: Raster, axes: int | None = None) -> Image:
    """`axes` is the number in space, for a file that leaves it open."""
    notes, open_question = [*raster.notes], raster.paged or raster.channels is None
    if raster.paged and axes == 3:
        pixels = np.ascontiguousarray(raster.pages())
        notes.append("took its pages as slices; if they are channels, give 2-D scribbles")
    else:
        pixels = raster.image()
        if raster.keeps_alpha():
            notes.append("kept its last channel, which is marked as opacity, since it varies")
    if axes is None and raster.channels is not None:
        axes = raster.array.ndim - raster.channels
    geometry = raster.geometry
    space = _likely_axes(pixels, axes)
    if spacing := geometry.spacing(space):
        between = ("slices, " if space == 3 else "") + "rows and columns"
        steps = ",".join(f"{step:.4g}" for step in spacing)
        notes.append(f"spacing {steps} {geometry.unit}".rstrip() + f" between {between}")
    notes += intensities.find_outliers(pixels, channels=pixels.ndim > space).notes
    return Image(pixels, spacing, tuple(notes), geometry, axes, raster if open_question else None)


def fitted(image: Image, space: tuple[int, ...]) -> Image | None:
    """The image as it must be read for labels of this shape, or None if they do not fit it."""
    shape, raster = image.pixels.shape, image._raster
    if raster is not None and raster.paged:
        fits = space in (raster.pages().shape, raster.array.shape[:2])
    elif raster is None and image._axes:
        fits = space == shape[: image._axes]
    else:
        fits = space in (shape, shape[:-1]) and len(space) in (2, 3)
    if raster is not None and fits and len(space) != axes_of(image):
        return from_raster(raster, len(space))
    return image if fits else None


def axes_of(image: Image) -> int:
    """2 for a picture and 3 for a volume."""
    return _likely_axes(image.pixels, image._axes)


def as_seen_by(image: Image, channels: int, volumes: bool) -> Image:
    """For a network that takes so many channels, and was trained on volumes or on pictures."""
    pixels, raster = image.pixels, image._raster
    if raster is not None and raster.paged:  # Three or four pages may be colours or slices.
        return from_raster(raster, 3 if volumes and channels == 1 else 2)
    if image._axes or pixels.ndim != 3:
        return replace(image, _axes=axes_of(image))
    last = pixels.shape[2]
    axes = 2 if last == channels else 3 if volumes and last > 4 else axes_of(image)
    return from_raster(raster, axes) if raster else replace(image, _axes=axes)


def _likely_axes(pixels: NDArray, known: int | None) -> int:
    if known or pixels.ndim != 3:
        return known or min(pixels.ndim, 3)
    return 2 if pixels.shape[2] <= min(MAX_CHANNELS, max(4, min(pixels.shape[:2]) // 2)) else 3


def as_image(image: Image | ArrayLike) -> Image:
    return image if isinstance(image, Image) else Image(np.asarray(image))
