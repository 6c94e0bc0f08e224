"""The affine takes an array's own indices to the place that the file means."""

import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
from scipy.spatial.transform import Rotation

from rkseg import io

AFFINE = np.eye(4)
AFFINE[:3] = np.c_[
    Rotation.from_rotvec([0.3, -1.1, 0.6]).as_matrix() * [0.5, 0.7, 3], [10, -20, 30]
]


@pytest.mark.parametrize("grid", [(4, 5, 6), (4, 5, 1), (4, 1, 6), (1, 5, 6), (4, 5)])
@pytest.mark.parametrize("kind", ["nifti", "nrrd"])
@pytest.mark.parametrize(("unit", "millimetres"), [("mm", 1), ("micron", 1e-3)])
def test_a_voxel_is_where_its_file_puts_it(tmp_path, grid, kind, unit, millimetres):
    stored, index = np.zeros(grid, np.uint8), [side - 1 for side in grid]
    stored[*index] = 1
    if kind == "nifti":
        file = nibabel.Nifti1Image(stored, AFFINE)
        file.header.set_xyzt_units(unit)
        nibabel.save(file, path := tmp_path / "a.nii")
    else:
        lps = AFFINE[:3].T * [-1, -1, 1]
        header = {"space": "LPS", "space directions": lps[: len(grid)], "space origin": lps[3]}
        nrrd.write(str(path := tmp_path / "a.nrrd"), stored, header | {"space units": [unit] * 3})
    image = io.read_image(path)
    found = image.affine @ [*[*np.argwhere(image.pixels)[0], 0][:3], 1]
    assert found[:3] == pytest.approx(millimetres * (AFFINE @ [*[*index, 0][:3], 1])[:3], rel=1e-5)
    lengths = np.linalg.norm(image.affine[:3, : image.pixels.ndim], axis=0)
    assert image.spacing_mm == pytest.approx(lengths, rel=1e-5)
    assert np.linalg.matrix_rank(image.affine) == 4


def test_a_file_that_states_no_orientation_has_no_affine(tmp_path):
    pixels = np.zeros((4, 5, 6), np.uint8)
    nibabel.save(nibabel.Nifti1Image(pixels, None), tmp_path / "a.nii")
    header = {"space dimension": 3, "space directions": np.eye(3)}
    nrrd.write(str(tmp_path / "a.nrrd"), pixels, header)
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 2}
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, resolution=(2, 2), metadata=metadata)
    assert [io.read_image(path).affine for path in tmp_path.iterdir()] == [None] * 3
    image = io.read_image(tmp_path / "a.tif")
    assert (image.spacing, image.spacing_mm) == ((2, 0.5, 0.5), (0.002, 0.0005, 0.0005))
