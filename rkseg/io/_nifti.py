"""NIfTI-1 and NIfTI-2 in one file, which is commonly compressed with gzip."""

import gzip
import math
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from ._geometry import Geometry, converted, slices_first, steps_of, unit_of
from ._raster import STAMP, Raster, Refusal, check_size, stamp_in

_FORMS = (
    *("dim_info", "pixdim", "xyzt_units", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)


def version(head: bytes) -> int | None:
    return 1 if head[344:348] == b"n+1\0" else 2 if head[4:8] == b"n+2\0" else None


def read(stream: Any, head: bytes, most: int, suffix: str = ".nii") -> Raster:
    import nibabel

    kind = nibabel.Nifti1Image if version(head) == 1 else nibabel.Nifti2Image
    file = kind.from_file_map(kind.make_file_map({"image": stream}), mmap=False)
    header, grid, data = file.header, file.shape[:3], file.dataobj
    if len(grid) < 2:
        raise Refusal(f"it has shape {grid}, and is not a picture")
    check_size(grid, math.prod(file.shape[3:]), header.get_data_dtype(), most)
    array, slope = np.asarray(data), abs(getattr(data, "slope", 1))
    if array.dtype.names:  # RGB
        array = structured_to_unstructured(array)
    elif slope < 0.1 and abs(array - np.rint(array)).max() <= 0.6 * slope:
        array = np.rint(array)  # Whole numbers, which their writer scaled into an integer type
    array = slices_first(array, len(grid))
    placed = header["sform_code"] or header["qform_code"]
    steps = np.linalg.norm(file.affine[:3, :3], axis=0) if placed else header.get_zooms()
    unit = {1: "m", 2: "mm", 3: "um"}.get(int(header["xyzt_units"]) % 8)
    affine = file.affine if placed else None
    return Raster(
        array,
        channels=array.size > math.prod(grid),
        geometry=Geometry(
            suffix, steps_of(grid, steps), unit_of(unit), grid, affine, header, bool(placed)
        ),
        text=stamp_in(header["descrip"].item().decode("latin-1")),
    )


def read_compressed(stream: BinaryIO, most: int) -> Raster:
    with gzip.GzipFile(fileobj=stream) as inner:
        if not version(head := inner.read(348)):
            raise Refusal("it is compressed with gzip, and is not NIfTI; unpack it")
        inner.seek(0)
        raster = read(inner, head, most, ".nii.gz")
        inner.read(1)  # Only at its end does gzip check what it has read.
        return raster


def encode(labels: NDArray, geometry: Geometry, stamp: str, compressed: bool) -> bytes:
    import nibabel

    grid, affine = geometry.placed(labels.shape)
    own = isinstance(geometry.header, nibabel.Nifti1Header) and grid == geometry.grid
    wide = isinstance(geometry.header, nibabel.Nifti2Header) or max(grid) >= 2**15
    unit = geometry.unit if geometry.unit in ("", "um") else "mm"
    affine = np.diag([converted(1, geometry.unit, unit)] * 3 + [1]) @ affine
    file = (nibabel.Nifti2Image if wide else nibabel.Nifti1Image)(
        labels.T.reshape(grid), None if own else affine, dtype=labels.dtype
    )
    file.header.set_xyzt_units("micron" if unit == "um" else unit or "unknown")
    for name in _FORMS if own else ():
        file.header[name] = geometry.header[name]
    file.header.set_intent("label")
    file.header["descrip"] = f"{STAMP} {stamp}" if stamp else ""
    return gzip.compress(file.to_bytes(), 6, mtime=0) if compressed else file.to_bytes()
