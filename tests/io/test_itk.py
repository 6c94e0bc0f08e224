"""A mask lies on its image as ITK reads the two, since 3D Slicer and ITK-SNAP read with it."""

import warnings

import h5py
import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.spatial.transform import Rotation

from rkseg import io

with warnings.catch_warnings(action="ignore"):  # SWIG's, which crash the import if they raise.
    import SimpleITK as sitk

VOLUME = np.random.default_rng(0).integers(1, 4, (5, 16, 17), np.uint8)
STEPS = [0.5, 2, 3]
TILTED = np.eye(4)
TILTED[:3] = np.c_[Rotation.from_rotvec([0.3, 0.2, 0.5]).as_matrix() * STEPS, [1, 2, 3]]
PLAIN = np.diag([*STEPS, 1])
SHIFTED = PLAIN + np.outer([1, 4, 0, 0], [0, 0, 0, 1])  # By two voxels along x and y


def nifti(array, sform=TILTED, qform=None, code="aligned", unit="mm"):
    file = nibabel.Nifti1Image(array.T, None)
    file.header.set_zooms(STEPS[: array.ndim])
    file.header.set_xyzt_units(unit)
    if sform is not None:
        file.set_qform(qform, None if qform is None else "scanner")
        file.set_sform(sform, code)
    return file.to_filename


def header(array=VOLUME, **fields):
    fields = {name.replace("_", " "): value for name, value in fields.items()}
    return lambda path: nrrd.write(str(path), array.T, fields)


def by_itk(array):
    image = sitk.GetImageFromArray(array)
    image.SetSpacing(STEPS[: array.ndim])
    return lambda path: sitk.WriteImage(image, path)


PLACE = {"space_directions": TILTED[:3, :3].T, "space_origin": TILTED[:3, 3]}
IMAGES = {
    "a.png": Image.fromarray(VOLUME[0]).save,
    "dpi.jpg": lambda path: Image.fromarray(VOLUME[0]).save(path, dpi=(300, 150)),
    "dpi.tif": lambda path: Image.fromarray(VOLUME[0]).save(path, dpi=(300, 150)),
    "itk.png": by_itk(VOLUME[0]),
    "stack.tif": lambda path: tifffile.imwrite(path, VOLUME),
    "itk.tif": by_itk(VOLUME),
    "itk.nrrd": by_itk(VOLUME[0]),
    "bare.nrrd": header(),
    "spacings.nrrd": header(spacings=[0.5, -2, 3], axis_mins=[1.0, 2, 3]),
    "no space.nrrd": header(space_dimension=3, **PLACE),
    "scanner.nrrd": header(space="scanner-xyz", **PLACE),
    "ras.nrrd": header(space="RAS", **PLACE),
    "microns.nrrd": header(space="LPS", space_units=["um"] * 3, **PLACE),
    "a.nii": nifti(VOLUME),
    "picture.nii": nifti(VOLUME[0]),
    "one slice.nii": nifti(VOLUME[:1]),
    "microns.nii": nifti(VOLUME, unit="micron"),
    "metres.nii": nifti(VOLUME, unit="meter"),
    "no form.nii": nifti(VOLUME, None, unit="micron"),
    "two forms.nii": nifti(VOLUME, qform=PLAIN),
    "sheared.nii": nifti(VOLUME, PLAIN + 0.3 * np.eye(4, k=1), PLAIN, code="scanner"),
    "scanner's sform.nii": nifti(VOLUME, qform=PLAIN, code="scanner"),
}


def assert_same_place(one, other):
    assert one.GetSize() == other.GetSize()
    for what in ("GetSpacing", "GetOrigin", "GetDirection"):
        assert getattr(one, what)() == pytest.approx(getattr(other, what)(), rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd"])
@pytest.mark.parametrize("name", IMAGES)
def test_a_mask_lies_on_its_image(tmp_path, name, suffix):
    IMAGES[name](path := tmp_path / name)
    image = io.read_image(path)
    labels = VOLUME if image.pixels.ndim == 3 else VOLUME[0]
    classes = [io.Label(k, name=name) for k, name in enumerate(["air", "côte", "肝"], start=1)]
    io.write_mask(mask := tmp_path / f"mask{suffix}", labels, like=image, classes=classes)
    assert_same_place(sitk.ReadImage(mask), sitk.ReadImage(path))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(mask)).squeeze(), labels)
    np.testing.assert_array_equal(io.read_mask(mask, image).pixels, labels)


@pytest.mark.parametrize("name", ["a.png", "dpi.jpg", "dpi.tif", "stack.tif", "itk.tif"])
def test_a_tiff_mask_reads_as_labels_on_its_image(tmp_path, name):
    IMAGES[name](path := tmp_path / name)
    image = io.read_image(path)
    labels = VOLUME if image.pixels.ndim == 3 else VOLUME[0]
    io.write_mask(mask := tmp_path / "mask.tif", labels, like=image)
    assert_same_place(sitk.ReadImage(mask), sitk.ReadImage(path))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(mask)), labels)


def test_a_segmentation_of_a_tilted_picture_lies_where_itk_puts_the_picture(tmp_path):
    IMAGES["picture.nii"](path := tmp_path / "a.nii")
    io.write_mask(mask := tmp_path / "mask.seg.nrrd", VOLUME[0], like=io.read_image(path))
    corner = sitk.ReadImage(path).TransformIndexToPhysicalPoint((16, 15))
    found = sitk.ReadImage(mask).TransformIndexToPhysicalPoint((16, 15, 0))
    assert found == pytest.approx((*corner, 0), abs=1e-4)


@pytest.mark.parametrize("labels", [VOLUME, VOLUME[0]])
def test_masks_of_a_tiff_in_microns(tmp_path, labels):
    metadata = {"axes": "ZYX"[-labels.ndim :], "unit": "um", "spacing": 3}
    tifffile.imwrite(tmp_path / "a.tif", labels, imagej=True, resolution=(2, 4), metadata=metadata)
    for name in ("m.nii", "m.nrrd", "m.tif", "m.h5"):
        io.write_mask(tmp_path / name, labels, like=io.read_image(tmp_path / "a.tif"))
    found = sitk.ReadImage(tmp_path / "m.nrrd")
    assert_same_place(found, sitk.ReadImage(tmp_path / "m.nii"))
    assert found.GetSpacing() == pytest.approx([0.0005, 0.00025, 0.003][: labels.ndim])
    assert found.GetDirection() == sitk.ReadImage(tmp_path / "a.tif").GetDirection()
    assert_same_place(sitk.ReadImage(tmp_path / "m.tif"), sitk.ReadImage(tmp_path / "a.tif"))
    with h5py.File(tmp_path / "m.h5") as file:  # Fiji reads three, even for a picture.
        sizes = file["mask"].attrs["element_size_um"].tolist()
    assert sizes == [3 if labels.ndim == 3 else 1, 0.25, 0.5]


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd"])
@pytest.mark.parametrize("cropped", [False, True])
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.nii", nifti(VOLUME, SHIFTED, PLAIN)),
        ("a.nii", nifti(VOLUME, PLAIN, SHIFTED)),
        ("a.nii", nifti(VOLUME, np.diag([-1, 1, 1, 1]) @ PLAIN + 8 * np.eye(4, k=3), PLAIN)),
        *((name, IMAGES[name]) for name in ("microns.nii", "microns.nrrd", "no space.nrrd")),
    ],
)
def test_scribbles_saved_through_itk_stay_where_they_were(tmp_path, name, write, cropped, suffix):
    write(path := tmp_path / name)
    marks = np.zeros_like(VOLUME)
    marks[2, 6, 5:9], marks[3, 9, 6:11] = 1, 2
    saved = sitk.GetImageFromArray(marks)
    saved.CopyInformation(sitk.ReadImage(path))
    sitk.WriteImage(saved[4:12, 5:11, 1:4] if cropped else saved, tmp_path / f"s{suffix}")
    found = io.read_scribbles(tmp_path / f"s{suffix}", io.read_image(path))
    np.testing.assert_array_equal(found.values, marks)
    assert len(found.notes) == cropped
