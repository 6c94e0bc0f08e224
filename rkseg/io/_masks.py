"""Encode masks and overlays, in the format that a file name's suffix asks for."""

import io
import math
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike, NDArray

from .._base import checks
from .._base.atomic import write_atomically
from .._base.checks import Integers
from . import _arrays, _nifti, _nrrd, _palette, _pictures, _tiff
from ._classes import Colour, Label, as_json
from ._files import MASK_SUFFIXES, split_name
from ._geometry import Geometry
from ._guard import stamp_of
from ._images import Image, as_image, axes_of, fitted
from ._raster import CLASSES, STAMP
from ._scribbles import Scribbles

Classes = Iterable[Label | int] | None


def write_mask(
    path: str | os.PathLike[str],
    labels: ArrayLike,
    *,
    like: Image | None = None,
    classes: Classes = None,
) -> None:
    """Write a mask, atomically, in the format that the ending of `path` asks for.

    Parameters
    ----------
    path : path
        It ends in ``.png``, ``.tif``, ``.npy``, ``.nii``, ``.nii.gz``, ``.nrrd`` or ``.h5``.
    labels : array_like of int, 2-D or 3-D
        They are stored as they are.
    like : Image, optional
        The image that the mask belongs to. The mask takes as much of its spacing, position and
        orientation as the format can hold.
    classes : iterable of Label or int, optional
        All the classes, so that each has the same colour in every mask. The file keeps their names
        and colours.

    Examples
    --------
    >>> rkseg.io.write_mask("mask.tif", [[300, 300], [300, 7]])
    >>> rkseg.io.read_image("mask.tif").pixels.tolist()
    [[300, 300], [300, 7]]
    """
    suffix, image = split_name(Path(path))[1], None if like is None else as_image(like)
    write_atomically({Path(path): mask_bytes(suffix, labels, image, classes, stamped=False)})


def overlay(
    image: Image | ArrayLike,
    labels: ArrayLike,
    *,
    classes: Classes = None,
    scribbles: Scribbles | None = None,
    uncertainty: ArrayLike | None = None,
) -> NDArray[np.uint8]:
    """Tint an image by its mask, and outline the regions. The result is 8-bit RGB, (H, W, 3).

    `classes` is as in :func:`write_mask`, and `scribbles` are drawn in white. Hatching marks
    where `uncertainty`, as :func:`rkseg.segment` gives it, is above one half. Of a volume, one
    slice is shown: the most scribbled, or without scribbles the middle one.

    Examples
    --------
    >>> image, mask = rkseg.simulate.scene(32)
    >>> rkseg.io.overlay(image, mask).shape
    (32, 32, 3)
    """
    mask, shown = _checked(labels, as_image(image))
    pixels = shown.pixels
    _, values, colours = _legend(mask, classes)
    marked = np.zeros(mask.shape, bool)
    if scribbles is not None:
        marked = scribbles.values != scribbles.unlabelled
    unsure = np.zeros(mask.shape, bool) if uncertainty is None else np.greater(uncertainty, 0.5)
    for name, given in (("scribbles", marked), ("uncertainty", unsure)):
        if given.shape != mask.shape:
            raise ValueError(f"{name} has shape {given.shape}; it must be {mask.shape}, as labels")
    if mask.ndim == 3:
        chosen = marked.sum(axis=(1, 2)).argmax() if marked.any() else len(mask) // 2
        pixels, mask, marked, unsure = (a[chosen] for a in (pixels, mask, marked, unsure))
    indices = np.searchsorted(values, mask).astype(np.min_scalar_type(len(values)))
    line = 1 + max(mask.shape) // 1000
    tinted = _palette.tint(_palette.viewable(pixels), indices, np.array(colours, np.uint8), line)
    _palette.hatch(tinted, unsure, line)
    tinted[marked] = 255
    return tinted


def mask_suffix(image: Image, classes: Iterable[Label | int]) -> str:
    """The ending of a mask in its image's format. An ordinary picture's is PNG, if that will do."""
    own, volume = image._geometry.suffix, axes_of(image) == 3
    if own and (volume or own not in (".tif", ".npy")):
        return own
    return ".png" if not volume and _fit_a_palette(np.array([*map(int, classes)])) else ".tif"


def mask_bytes(
    suffix: str, labels: ArrayLike, like: Image | None, classes: Classes, *, stamped: bool = True
) -> bytes:
    """A command's mask is stamped, so that a later command knows that it may be replaced."""
    mask, like = _checked(labels, like)
    listed, values, colours = _legend(mask, classes)
    check_format(suffix, mask.ndim, values)
    geometry = Geometry() if like is None else like._geometry
    if like is not None and like.spacing and like.spacing != geometry.spacing(mask.ndim):
        z, y, x = (math.nan, *like.spacing)[-3:]
        geometry = replace(geometry, steps=(z, y, x), unit="")
    text = {STAMP: stamp_of(mask if stamped else None)}
    if any(label.name or _palette.has_own_colour(label) for label in listed):
        text[CLASSES] = as_json(listed)
    if suffix == ".npy":
        return _arrays.encode_npy(mask, text)
    palette = None
    if _fit_a_palette(values):
        mask, palette = mask.astype(np.uint8), np.zeros((256, 3), dtype=np.uint8)
        palette[values] = colours
    elif values.min() >= -(2**31) and values.max() < 2**31:
        mask = mask.astype(np.int32)
    if suffix == ".png" and palette is not None:
        return _pictures.png(mask, palette, text)
    if suffix in (".nii", ".nii.gz"):
        return _nifti.encode(mask, geometry, text, compressed=suffix != ".nii")
    if suffix in (".nrrd", ".seg.nrrd"):
        shown = [replace(c, colour=colour) for c, colour in zip(listed, colours, strict=True)]
        return _nrrd.encode(mask, geometry, text, shown, slicer=suffix != ".nrrd")
    if suffix in (".h5", ".hdf5"):
        return _arrays.encode_hdf5(mask, geometry, text)
    return _tiff.encode(mask, palette, geometry, text)


def _checked(labels: ArrayLike, image: Image | None) -> tuple[Integers, Any]:
    """The mask, and the image as the mask's shape says that it is to be read."""
    mask = checks.label_array("labels", labels)
    if mask.ndim not in (2, 3):
        raise ValueError(f"labels has shape {mask.shape}; it must be 2-D or 3-D")
    if image is None:
        return mask, None
    if (fitting := fitted(image, mask.shape)) is None:
        raise ValueError(
            f"labels has shape {mask.shape} and the image {image.pixels.shape}; they must be one "
            f"size"
        )
    return mask, fitting


def check_format(suffix: str, dimensions: int, classes: Integers) -> None:
    if suffix not in MASK_SUFFIXES:
        raise ValueError(f"a mask's name cannot end in {suffix!r}; use {', '.join(MASK_SUFFIXES)}")
    if suffix != ".png":
        return
    if dimensions != 2:
        raise ValueError("a PNG cannot hold a volume; end the mask's name in .tif, .nii.gz or .npy")
    if not _fit_a_palette(classes):
        raise ValueError(
            f"the labels run from {classes.min()} to {classes.max()}, and a palette PNG holds 0 to "
            f"255; end the mask's name in .tif or .npy"
        )


def encode_picture(picture: NDArray[np.uint8], suffix: str) -> bytes:
    buffer = io.BytesIO()
    PIL.Image.fromarray(picture).save(buffer, PIL.Image.registered_extensions()[suffix.lower()])
    return buffer.getvalue()


def _legend(labels: Integers, classes: Classes) -> tuple[list[Label], Integers, list[Colour]]:
    """The classes, sorted, with their values and the colours that show them."""
    found = np.unique(labels).tolist()
    listed = [
        c if isinstance(c, Label) else Label(c) for c in (found if classes is None else classes)
    ]
    listed.sort(key=int)
    values = np.array([int(label) for label in listed])
    if stray := set(found) - set(values.tolist()):
        raise ValueError(f"labels holds {min(stray)}, which is not among classes; add it")
    return listed, values, _palette.colours_of(listed)


def _fit_a_palette(classes: Integers) -> bool:
    return bool(classes.min() >= 0 and classes.max() <= 255)
