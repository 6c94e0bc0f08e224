"""Bare arrays: NumPy's ``.npy``, and HDF5 as ilastik and Fiji write it."""

import io
import json
import math
import os
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from ._geometry import Geometry, converted
from ._raster import (
    Raster,
    Refusal,
    abridged,
    arranged,
    as_lines,
    check_size,
    check_unnamed,
    from_lines,
    squeezed,
)

NPY_SIGNATURE, HDF5_SIGNATURE = b"\x93NUMPY", b"\x89HDF\r\n\x1a\n"


def read_npy(stream: BinaryIO, most: int) -> Raster:
    first = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(stream)
    check_unnamed(shape, dtype, most)
    stream.seek(0)
    array = squeezed(np.load(stream, allow_pickle=False))
    text = from_lines(stream.read(1 << 20).decode("latin-1"))
    return Raster(array, None, geometry=Geometry(".npy"), text=text)


def encode_npy(labels: NDArray, text: dict[str, str]) -> bytes:
    """The header has no room for text. It follows the array, where NumPy does not look."""
    np.save(buffer := io.BytesIO(), labels)
    return buffer.getvalue() + as_lines(text).encode()


def array_names(file: Any) -> list[str]:
    """Those of an open HDF5 file that could be images."""
    names: list[str] = []
    file.visit(names.append)
    return [name for name in names if getattr(file[name], "ndim", 0) >= 2]


def read_hdf5(stream: BinaryIO, name: str | None, most: int) -> Raster:
    import h5py

    with h5py.File(stream, "r") as file:
        if not (names := array_names(file)):
            raise Refusal("it has no array of two or more axes")
        chosen = name.strip("/") if name else names[0]
        if chosen not in names or (not name and len(names) > 1):
            found = f"no array named {name!r}, but" if name else f"{len(names)} arrays:"
            own = os.path.basename(getattr(stream, "name", "FILE.h5"))
            raise Refusal(f"it has {found} {abridged(names)}; say which, as {own}:{names[0]}")
        data = file[chosen]
        z, y, x = np.append([math.nan] * 3, data.attrs.get("element_size_um", ()))[-3:]
        geometry = Geometry(".h5", (float(z), float(y), float(x)), "um")
        text = {k: str(data.attrs[k]) for k in data.attrs if "rkseg-" in k and len(file) == 1}
        if axes := _axes(data):
            space = [n for a, n in zip(axes, data.shape, strict=True) if a != "C"]
            check_size(space, data.size // math.prod(space), data.dtype, most)
            return Raster(*arranged(data[()], axes), geometry=geometry, text=text)
        check_unnamed(data.shape, data.dtype, most)
        return Raster(squeezed(data[()]), None, geometry=geometry, text=text)


def _axes(data: Any) -> str | None:
    """From ilastik's tags, or else from HDF5's own labels."""
    if "axistags" in data.attrs:
        labels = [axis["key"] for axis in json.loads(data.attrs["axistags"])["axes"]]
    else:
        labels = [axis.label for axis in data.dims]
    axes = "".join(label[:1] for label in labels).upper()
    return axes if len(axes) == data.ndim and {*"YX"} <= {*axes} <= {*"TZYXC"} else None


def encode_hdf5(labels: NDArray, geometry: Geometry, text: dict[str, str]) -> bytes:
    import h5py

    with h5py.File(buffer := io.BytesIO(), "w") as file:
        data = file.create_dataset("mask", data=labels, compression="gzip")
        for axis, label in zip(data.dims, "zyx"[-labels.ndim :], strict=True):
            axis.label = label
        if spacing := geometry.spacing(labels.ndim):
            microns = [converted(step, geometry.unit, "um") for step in spacing]
            data.attrs["element_size_um"] = [1.0, *microns][-3:]  # Fiji reads three, always.
        data.attrs.update(text)
    return buffer.getvalue()
