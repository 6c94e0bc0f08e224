"""NIfTI-1 and NIfTI-2 in one file, which is commonly compressed with gzip."""

import gzip
import math
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray
from scipy.linalg import block_diag

from .._base.checks import Floats
from ._geometry import LPS, Geometry, rescaled, slices_first, steps_of
from ._raster import STAMP, Raster, Refusal, as_lines, check_size, from_lines

_FORMS = (
    *("dim_info", "pixdim", "xyzt_units", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)
_SCANNER, _COMMENT = 1, 6  # NIfTI's codes for a form, and for an extension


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
    unit = {1: "m", 2: "mm", 3: "um"}.get(int(header["xyzt_units"]) % 8, "")
    steps, affine, in_itk = header.get_zooms(), None, None
    if header["sform_code"] or header["qform_code"]:
        steps = np.linalg.norm(file.affine[:3, :3], axis=0)
        affine, in_itk = (rescaled(x, unit, "mm") for x in (file.affine, _in_itk(header, grid)))
    comments = [x.content for x in header.extensions if x.get_code() == _COMMENT]
    return Raster(
        array,
        channels=array.size > math.prod(grid),
        geometry=Geometry(suffix, steps_of(grid, steps), unit, grid, affine, in_itk, header),
        text=from_lines(b"\n".join([*comments, header["descrip"].item()]).decode("latin-1")),
    )


def _in_itk(header: Any, grid: tuple[int, ...]) -> Floats:
    """ITK prefers the qform to an sform that is sheared or not the scanner's, and reads pixdim."""
    affine = header.get_sform()
    axes = _unit_columns(affine[:3, :3])
    sheared = not np.allclose(axes.T @ axes, np.eye(3), atol=1e-4)
    if header["qform_code"] and (sheared or header["sform_code"] != _SCANNER):
        affine = header.get_qform()
        axes = _unit_columns(affine[:3, :3])
    if len(grid) == 2:  # It sees a tilted picture from above, and puts it at the height 0.
        from_above = axes[:2, :2] if np.linalg.det(axes[:2, :2]) else LPS[:2, :2]
        axes, affine[2, 3] = block_diag(_unit_columns(from_above), 1), 0
    affine[:3, :3] = axes * header["pixdim"][1:4]
    return affine


def _unit_columns(matrix: Floats) -> Floats:
    lengths = np.linalg.norm(matrix, axis=0)
    return matrix / np.where(lengths > 0, lengths, 1)


def read_compressed(stream: BinaryIO, most: int) -> Raster:
    with gzip.GzipFile(fileobj=stream) as inner:
        if not version(head := inner.read(348)):
            raise Refusal("it is compressed with gzip, and is not NIfTI; unpack it")
        inner.seek(0)
        raster = read(inner, head, most, ".nii.gz")
        inner.read(1)  # Only at its end does gzip check what it has read.
        return raster


def encode(labels: NDArray, geometry: Geometry, text: dict[str, str], compressed: bool) -> bytes:
    import nibabel

    grid, affine = geometry.placed(labels.shape)
    wide = isinstance(geometry.header, nibabel.Nifti2Header) or max(grid) >= 2**15
    kind = nibabel.Nifti2Image if wide else nibabel.Nifti1Image
    file = kind(labels.T.reshape(grid), None, dtype=labels.dtype)
    if isinstance(geometry.header, nibabel.Nifti1Header) and grid == geometry.grid:
        for name in _FORMS:
            file.header[name] = geometry.header[name]
    else:
        unit = "um" if geometry.unit == "um" else "mm" if geometry.unit else ""
        if geometry.in_itk is not None and geometry.unit != "mm":
            unit = ""  # ITK scales by NIfTI's unit, and did not scale the NRRD image by its own.
        file.set_qform(rescaled(affine, "mm", unit), _SCANNER)
        file.set_sform(rescaled(affine, "mm", unit), "aligned")
        file.header.set_xyzt_units({"um": "micron", "mm": "mm"}.get(unit))
    file.header.set_intent("label")
    file.header["descrip"] = as_lines({STAMP: text[STAMP]})
    if len(text) > 1:
        comment = nibabel.nifti1.Nifti1Extension(_COMMENT, as_lines(text).encode())
        file.header.extensions.append(comment)
    return gzip.compress(file.to_bytes(), 6, mtime=0) if compressed else file.to_bytes()
