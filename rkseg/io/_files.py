"""Open a file, and hand it to its format's reader: by its content, and not by its name."""

import io
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from .._base.atomic import naming
from . import _arrays, _nifti, _nrrd, _pictures, _tiff
from ._raster import MAX_PIXELS, Raster, Refusal

_SCAN_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".seg.nrrd", ".h5", ".hdf5")
MASK_SUFFIXES = (".png", ".tif", ".tiff", ".npy", *_SCAN_SUFFIXES)
_DOUBLE_SUFFIXES = (".nii.gz", ".seg.nrrd")


def split_name(path: Path) -> tuple[str, str]:
    """The stem, and the ending in lower case: ``a.nii.gz`` gives ``a`` and ``.nii.gz``."""
    suffix = next((s for s in _DOUBLE_SUFFIXES if path.name.lower().endswith(s)), path.suffix)
    return path.name[: len(path.name) - len(suffix)], suffix.lower()


def located(path: Path) -> tuple[Path, str | None]:
    """The file, and the name of the array in it, if `path` is written as ``file.h5:name``."""
    file, name = str(path), None
    while not os.path.exists(file) and ":" in file:
        file, _, last = file.rpartition(":")
        name = last.replace(os.sep, "/") + ("" if name is None else f":{name}")
    return (Path(file), name) if os.path.isfile(file) else (path, None)


@contextmanager
def opened(path: Path) -> Iterator[tuple[BinaryIO, str | None]]:
    """Yield what :func:`decode` takes. A ValueError raised meanwhile gains the file's name."""
    file, name = located(path)
    with naming(path), file.open("rb") as stream:
        yield stream if stream.seekable() else io.BytesIO(stream.read()), name


def head_of(stream: BinaryIO) -> bytes:
    head = stream.read(1024)
    stream.seek(0)
    if not head:
        raise ValueError("it is empty")
    return head


def decode(source: bytes | BinaryIO, name: str | None = None, most: int = MAX_PIXELS) -> Raster:
    """`name` picks an array of an HDF5 file. More than `most` pixels are refused unread."""
    stream = io.BytesIO(source) if isinstance(source, bytes) else source
    head = head_of(stream)
    try:
        with _quietly():
            raster = _by_format(stream, head, name, most)
    except Refusal:
        raise
    except MemoryError:
        raise ValueError("it does not fit in memory; crop or shrink it") from None
    except Exception as error:  # Decoders raise all manner of things on a damaged file.
        raise ValueError(f"it is truncated or damaged ({error})") from error
    array = raster.array
    if array.ndim not in (2, 3, 4) or array.dtype.kind not in "biuf" or not array.size:
        raise ValueError(
            f"it holds {array.dtype} of shape {array.shape}, and not a picture or a volume of "
            f"real numbers"
        )
    return replace(raster, array=array.astype(array.dtype.newbyteorder("="), copy=False))


def _by_format(stream: BinaryIO, head: bytes, name: str | None, most: int) -> Raster:
    if _arrays.HDF5_SIGNATURE in (head[:8], head[512:520]):  # It may follow a user's block.
        return _arrays.read_hdf5(stream, name, most)
    if name is not None:
        raise Refusal(f"it is not HDF5, so it has no array named {name!r}")
    if head.startswith(_arrays.NPY_SIGNATURE):
        return _arrays.read_npy(stream, most)
    if head.startswith(_tiff.SIGNATURES):
        return _tiff.read(stream, most)
    if head.startswith(_nrrd.SIGNATURE):
        return _nrrd.read(stream, most)
    if head.startswith(b"\x1f\x8b"):
        return _nifti.read_compressed(stream, most)
    if _nifti.version(head):
        return _nifti.read(stream, head, most)
    return _pictures.read(stream, head, most)


@contextmanager
def _quietly() -> Iterator[None]:
    """The decoders' warnings are of odd metadata. Bad pixels raise."""
    loggers = [logging.getLogger(name) for name in ("tifffile", "nibabel.global", "imagecodecs")]
    for logger in loggers:
        logger.addFilter(_raise_errors)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for logger in loggers:
            logger.removeFilter(_raise_errors)


def _raise_errors(record: logging.LogRecord) -> bool:
    """tifffile only logs that pages are missing, and would leave them out or fill them with 0."""
    if record.levelno >= logging.ERROR or "data are zeroed" in record.getMessage():
        raise OSError(record.getMessage())
    return False
