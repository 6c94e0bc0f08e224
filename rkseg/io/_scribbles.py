"""Tell which kind of scribble file this is, and read its labels."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base import checks
from .._base.checks import Integers
from .._model import Unlabelled, doubt, find_unlabelled, misplaced_channels, unlabelled_values
from . import _layers, _shapes
from ._classes import Label
from ._files import decode, head_of, opened
from ._images import Image, as_image, axes_of, fitted
from ._labels import BLURRED, DARK, ScribbleFile, legend_of, on_grid, stored_labels
from ._raster import CANVAS_KEY, MAX_PIXELS, STAMP, Raster, TooManyPixels

CANVAS_VERSION = "1"
_SLACK = 20_000_000  # Scribbles of another size are read, to say what it is, up to so many pixels.


@dataclass(frozen=True, eq=False)
class Scribbles:
    """What :func:`read_scribbles` returns.

    Attributes
    ----------
    values : ndarray of int
        A class's value on each scribbled pixel, and `unlabelled` elsewhere.
    unlabelled : int
        If several values mean no label, the first stands for them all.
    classes : tuple of Label
        Those that have a stroke, in the order of their values.
    image : Image
        The image that they belong to. Where its file leaves open whether an axis holds channels
        or slices, the shape of the scribbles has settled it.
    notes : tuple of str
        What ``rkseg segment`` says about the file: that it was turned, or that the guess at
        `unlabelled` is doubtful.
    """

    values: Integers
    unlabelled: int
    classes: tuple[Label, ...]
    image: Image
    notes: tuple[str, ...] = ()


def read_scribbles(
    path: str | os.PathLike[str],
    image: Image | ArrayLike,
    *,
    unlabelled: Unlabelled = None,
) -> Scribbles:
    """Read label values, painted strokes, ScribbleSup's XML or labelme's JSON.

    Parameters
    ----------
    path : path
        In any format of :func:`read_image`, or XML or JSON.
    image : Image or array_like
        It gives drawn shapes their size, and may show behind painted strokes.
    unlabelled : int or sequence of int, optional
        By default, what the kind of file implies, or else the value that covers at least 80%.

    Examples
    --------
    >>> np.save("strokes.npy", np.diag([0, 0, 3, 7]))
    >>> found = rkseg.io.read_scribbles("strokes.npy", np.ones((4, 4)))
    >>> found.unlabelled, [label.value for label in found.classes]
    (0, [3, 7])
    """
    blank = [*unlabelled_values(unlabelled)]
    image, file = read_for(as_image(image), Path(path))
    notes = file.notes
    if file.unlabelled is not None:
        blank.append(file.unlabelled)
    if not blank:
        blank = [find_unlabelled(file.values)]
        if warning := doubt(file.values, blank[0]):
            notes += (warning,)
    file = replace(file, values=_merged(file.values, blank), unlabelled=blank[0])
    return Scribbles(file.values, blank[0], file.classes(), image, notes)


def _merged(values: Integers, blank: list[int]) -> Integers:
    """With the first of `blank` in place of the others."""
    if len(set(blank)) == 1:
        return values
    wide = values.astype(np.result_type(values, np.min_scalar_type(blank[0])))
    return np.where(np.isin(values, blank), blank[0], wide)


def read_for(image: Image, path: Path) -> tuple[Image, ScribbleFile]:
    """The scribbles, and the image as their shape says that it is to be read."""
    file, space = read_file(path, image), image.pixels.shape[:3]
    if 1 in space[:2] and file.values.squeeze().shape == tuple(n for n in space if n > 1):
        file = replace(file, values=file.values.reshape(space))  # Files drop an axis of length 1.
    return fitted_to(image, file.values.shape, path), file


def fitted_to(image: Image, space: tuple[int, ...], path: Path) -> Image:
    """As :func:`fitted`, with an error that says why the labels in `path` may not fit."""
    if fitting := fitted(image, space):
        return fitting
    shape, cure = image.pixels.shape, "they must be one size"
    if len(space) == 3 and space == shape[2::-1]:
        cure += ", with slices first; the axes of NIfTI and NRRD are reversed on reading"
    elif space == shape[1::-1]:
        turned = [f"; the image was {note}" for note in image.notes if "orientation" in note]
        cure += turned[0] if turned else "; one of them may have been rotated"
    elif image._raster is not None or image._axes is None:
        cure = misplaced_channels(shape, space) or cure
    elif space == shape[1 : image._axes]:
        cure = (
            "the image's file gives axis 0 as slices, so scribble on a volume, or save the image "
            "with that as its channel axis"
        )
    raise ValueError(f"{path} has shape {space} and its image has shape {shape}; {cure}")


def read_file(path: Path, image: Image | ArrayLike) -> ScribbleFile:
    """`image` gives vector strokes their size, and may show behind painted ones."""
    image = as_image(image)
    with opened(path) as (stream, name):
        if _shapes.is_text(head_of(stream)):
            if image.pixels.ndim < 2 or image._axes == 3:
                raise ValueError("it holds shapes on a picture, and the image is not one")
            values, legend = _shapes.read(stream, image.pixels.shape[:2])
            return ScribbleFile(values, _shapes.UNLABELLED, legend)
        try:
            raster = decode(stream, name, min(max(image.pixels.size, _SLACK), MAX_PIXELS))
        except TooManyPixels:
            raise ValueError(
                f"it has too many pixels for its image, of shape {image.pixels.shape}; they must "
                f"be one size, within the limit of {MAX_PIXELS:,}"
            ) from None
        file = _from_raster(raster, image)
        values, notes = on_grid(file.values, raster, image)
    return replace(file, values=values, notes=(*notes, *file.notes))


def _from_raster(raster: Raster, image: Image) -> ScribbleFile:
    if (version := raster.text.get(CANVAS_KEY)) and version != CANVAS_VERSION:
        raise ValueError(f"its format is version {version}; upgrade rkseg")
    ours = bool(version or raster.text.get(STAMP)) and not raster.channels
    rgba = None if ours else _as_rgba(raster, image)
    if rgba is not None and (raster.palette is None or _layers.is_painting(raster.array, rgba)):
        file = _layers.read(rgba, image.pixels, raster.lossy)
        grey = (rgba[..., :3] == rgba[..., :1]).all() and np.ptp(rgba[..., 0]) > 0
        if raster.lossy and grey and len(file.legend) < 2:
            raise ValueError(BLURRED)
        return file
    values, legend = stored_labels(raster), legend_of(raster)
    unlabelled = 0 if version or raster.segments is not None else None
    clear = [] if raster.transparent is None else [raster.transparent]
    if raster.palette is not None:
        clear = np.flatnonzero(raster.palette[:, 3] == 0).tolist()
    elif raster.alpha and not raster.paged and (hidden := raster.array[..., -1] == 0).any():
        free = next(k for k in range(0, -9, -1) if k not in values[~hidden])
        values, clear = np.where(hidden, free, values.astype(np.int64)), [free]
    clear = [value for value in clear if value in values]
    # Label files often make the background class transparent, and have 255 for no label.
    if clear and not version and np.mean(values == checks.NO_LABEL) < 0.8:
        values, unlabelled = _merged(values, clear), clear[0]
    foreign_palette = raster.palette is not None and not ours
    return ScribbleFile(values, unlabelled, legend, foreign_palette=foreign_palette)


def _as_rgba(raster: Raster, image: Image) -> NDArray[np.uint8] | None:
    """The file as an 8-bit picture, or None if it can only be label values."""
    array = raster.array
    if raster.palette is not None:
        return raster.palette[array] if array.ndim == 2 else None
    if array.ndim == 2:
        plain = raster.geometry.suffix in (None, ".tif") and raster.transparent is None
        return _layers.as_rgba(array) if plain and array.dtype == np.uint8 else None
    if raster.channels is None:  # It is a volume, unless the image is a plain picture.
        coloured = axes_of(image) == 2 and image.pixels.shape[2:] in ((), (3,), (4,))
    else:
        coloured = raster.channels and not (raster.paged and fitted(image, raster.pages().shape))
    if not coloured or array.shape[2:] not in ((2,), (3,), (4,)):
        return None
    shades = array[..., : -1 if raster.alpha else None]
    lone = np.count_nonzero(shades.any(axis=(0, 1))) == 1 < shades.shape[2]
    if lone and shades.max() < DARK and not raster.lossy:  # Labels on one channel
        return None
    if array.dtype == np.uint16 and raster.channels:
        if not raster.paged and (shades == shades[..., :1]).all():
            return None
        array = (array >> (8 if array.max() > 255 else 0)).astype(np.uint8)
    return _layers.as_rgba(array) if array.dtype == np.uint8 else None
