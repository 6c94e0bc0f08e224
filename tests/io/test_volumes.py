"""Volumes come slices first with their spacing, and their masks go back where the image lies."""

import json

import h5py
import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from rkseg.io import mask_suffix, read_image, read_mask, read_scribbles, write_mask

VOLUME = np.random.default_rng(0).integers(100, 900, (5, 6, 7), np.uint16)
MARKS = np.zeros(VOLUME.shape, np.uint8)
MARKS[1, 2, 1:4], MARKS[3, 4, 2:6] = 1, 2
SPACING = (3.0, 0.75, 0.5)
OBLIQUE = np.array([[0.3, -0.6, 0, 10], [0.4, 0.45, 0, -20], [0, 0, -3, 30], [0, 0, 0, 1]])


def nifti(path, array, affine=OBLIQUE, kind=nibabel.Nifti1Image):
    nibabel.save(kind(array.T, affine), path)
    return path


def slicer(path, array, affine=OBLIQUE):
    lps = (np.diag([-1, -1, 1, 1]) @ affine)[:3].T
    header = {
        "space": "left-posterior-superior",
        "space directions": lps[:3],
        "space origin": lps[3],
    }
    nrrd.write(str(path), array.T, header)
    return path


def hdf5(path, array, **attributes):
    with h5py.File(path, "w") as file:
        file.create_dataset("a/b", data=array).attrs.update(attributes)


def imagej(path, array, axes="ZYX", **more):
    metadata = {"axes": axes, "spacing": 3, "unit": "micron"} | more
    tifffile.imwrite(path, array, imagej=True, resolution=(2, 4 / 3), metadata=metadata)


def ome(path, array):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.75, "PhysicalSizeZ": 3000}
    tifffile.imwrite(
        path, array, ome=True, metadata={"axes": "ZYX", "PhysicalSizeZUnit": "nm"} | sizes
    )


WRITERS = {
    "a.nii": nifti,
    "a.nii.gz": nifti,
    "two.nii.gz": lambda path, array: nifti(path, array, kind=nibabel.Nifti2Image),
    "spare axis.nii": lambda path, array: nifti(path, array[None]),
    "a.nrrd": slicer,
    "spacings.nrrd": lambda path, a: nrrd.write(str(path), a.T, {"spacings": SPACING[::-1]}),
    "a.h5": lambda path, array: hdf5(path, array, element_size_um=SPACING),
    "imagej.tif": imagej,
    "imagej in two units.tif": lambda path, array: imagej(path, array, spacing=3000, zunit="nm"),
    "a.ome.tif": ome,
}


@pytest.mark.parametrize("name", WRITERS)
def test_spacing_goes_in_and_out_of_every_format(tmp_path, name):
    WRITERS[name](tmp_path / name, VOLUME)
    image = read_image(tmp_path / name)
    np.testing.assert_array_equal(image.pixels, VOLUME)
    assert image.spacing == pytest.approx(SPACING)
    assert image.notes[0].startswith("spacing 3,0.75,0.5")
    assert name.endswith(mask_suffix(image, [1, 2]))
    for suffix in (".tif", ".nii.gz", ".nrrd", ".h5"):
        for labels in (MARKS, 1000 * MARKS.astype(int) - 1):
            write_mask(path := tmp_path / f"mask{suffix}", labels, like=image)
            np.testing.assert_array_equal(read_mask(path).pixels, labels)
            # NRRD is written in millimetres, as ITK reads it. The others keep a scale of microns.
            spacing = image.spacing_mm if suffix == ".nrrd" else SPACING
            assert read_mask(path).spacing == pytest.approx(spacing)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd"])
def test_other_libraries_find_the_mask_where_the_image_is(tmp_path, name):
    image = read_image(WRITERS[name](tmp_path / name, VOLUME))
    write_mask(tmp_path / "mask.nii.gz", MARKS, like=image)
    found = nibabel.load(tmp_path / "mask.nii.gz")
    np.testing.assert_allclose(found.affine, OBLIQUE, atol=1e-6)
    np.testing.assert_array_equal(found.dataobj, MARKS.T)
    write_mask(tmp_path / "mask.nrrd", MARKS, like=image)
    values, header = nrrd.read(str(tmp_path / "mask.nrrd"))
    expected = nrrd.read_header(str(slicer(tmp_path / "expected.nrrd", MARKS)))
    np.testing.assert_array_equal(values, MARKS.T)
    assert header["space"] == expected["space"]
    for field in ("space directions", "space origin"):
        np.testing.assert_allclose(header[field], expected[field], atol=1e-6)


def test_a_nifti_mask_keeps_both_forms_and_a_single_slice(tmp_path):
    file = nibabel.Nifti1Image(VOLUME[:1].T, OBLIQUE)
    file.set_qform(np.diag([2, 2, 5, 1]), code="scanner")
    file.header.set_slope_inter(2, -1024)
    nibabel.save(file, tmp_path / "a.nii")
    image = read_image(tmp_path / "a.nii")
    np.testing.assert_array_equal(image.pixels, 2.0 * VOLUME[0] - 1024)
    write_mask(tmp_path / "mask.nii", MARKS[1], like=image)
    found = nibabel.load(tmp_path / "mask.nii", mmap=False)
    np.testing.assert_array_equal(found.dataobj, MARKS[1:2].T)
    np.testing.assert_allclose(found.get_qform(), np.diag([2, 2, 5, 1]))
    np.testing.assert_allclose(found.get_sform(), OBLIQUE, atol=1e-6)
    assert found.header["qform_code"] == 1


@pytest.mark.parametrize("order", [[[0, -1], [1, 1], [2, 1]], [[2, 1], [0, -1], [1, -1]]])
@pytest.mark.parametrize("save", [nifti, slicer])
def test_scribbles_that_an_editor_cropped_or_reoriented(tmp_path, order, save):
    image = read_image(nifti(tmp_path / "a.nii", VOLUME))
    saved = nibabel.Nifti1Image(MARKS.T, OBLIQUE).slicer[1:, 1:5, :4].as_reoriented(order)
    path = tmp_path / ("s.nii" if save is nifti else "s.seg.nrrd")
    found = read_scribbles(save(path, np.asarray(saved.dataobj).T, saved.affine), image)
    np.testing.assert_array_equal(found.values, MARKS)
    assert "laid on the image's grid" in found.notes[0]


TURNS = st.builds(
    lambda *columns: np.transpose(columns),
    st.permutations([0, 1, 2]),
    st.tuples(*[st.sampled_from([1, -1])] * 3),
)
FORMATS = st.sampled_from([".nii", ".nrrd"])


@given(turns=st.tuples(TURNS, TURNS), suffixes=st.tuples(FORMATS, FORMATS, FORMATS))
def test_storage_does_not_move_a_stroke_on_its_way_to_the_mask(tmp_path_factory, turns, suffixes):
    root = tmp_path_factory.getbasetemp()
    paths = [root / (name + suffix) for name, suffix in zip("asm", suffixes, strict=True)]
    for array, turn, path in zip((VOLUME, MARKS), turns, paths, strict=False):
        file = nibabel.Nifti1Image(array.T, OBLIQUE).as_reoriented(turn)
        (nifti if path.suffix == ".nii" else slicer)(path, np.asarray(file.dataobj).T, file.affine)
    image = read_image(paths[0])
    write_mask(paths[2], read_scribbles(paths[1], image).values, like=image)
    mask = read_mask(paths[2])
    for k in (1, 2):
        found = mask.affine @ [*np.argwhere(mask.pixels == k).mean(axis=0), 1]
        expected = OBLIQUE @ [*np.argwhere(k == MARKS.T).mean(axis=0), 1]
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_scribbles_with_an_unrelated_affine_are_announced(tmp_path):
    image = read_image(nifti(tmp_path / "a.nii", VOLUME))
    found = read_scribbles(nifti(tmp_path / "s.nii", MARKS, np.eye(4)), image)
    np.testing.assert_array_equal(found.values, MARKS)
    assert "voxel by voxel" in found.notes[0]
    assert not read_scribbles(nifti(tmp_path / "s.nii", MARKS), image).notes
    np.save(tmp_path / "s.npy", MARKS.T)
    with pytest.raises(ValueError, match="slices first"):
        read_scribbles(tmp_path / "s.npy", image)


def test_labels_that_nibabel_scaled_into_bytes(tmp_path):
    labels = np.where(MARKS == 2, 7.0, MARKS)
    nibabel.save(nibabel.Nifti1Image(labels.T, OBLIQUE, dtype="u1"), tmp_path / "s.nii")
    np.testing.assert_array_equal(read_scribbles(tmp_path / "s.nii", VOLUME).values, labels)


def test_channels_of_a_volume_come_last(tmp_path):
    both = np.stack([VOLUME, VOLUME // 2], axis=-1)
    imagej(tmp_path / "a.tif", both.transpose(0, 3, 1, 2), "ZCYX")
    nifti(tmp_path / "a.nii", both.transpose(3, 0, 1, 2))
    kinds = {"kinds": ["list", "domain", "domain", "domain"]}
    nrrd.write(str(tmp_path / "a.nrrd"), both.T, kinds)
    tags = json.dumps({"axes": [{"key": key} for key in "tcxyz"]})
    hdf5(tmp_path / "a.h5", both.T[None], axistags=tags)
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_image(path).pixels, both)


def test_a_volume_in_time_is_refused_by_its_axes(tmp_path):
    imagej(tmp_path / "a.tif", np.stack([VOLUME] * 2), "TZYX")
    with pytest.raises(ValueError, match=r"TZYX.*single time point"):
        read_image(tmp_path / "a.tif")


def test_slices_that_imagej_calls_channels_keep_their_spacing(tmp_path):
    imagej(tmp_path / "a.tif", VOLUME, "CYX")
    np.save(tmp_path / "s.npy", MARKS)
    image = read_image(tmp_path / "a.tif")
    assert (image.pixels.shape, image.spacing) == ((6, 7, 5), pytest.approx(SPACING[1:]))
    image = read_scribbles(tmp_path / "s.npy", image).image
    assert (image.pixels.shape, image.spacing) == (VOLUME.shape, pytest.approx(SPACING))


def test_an_hdf5_file_with_several_arrays_asks_which(tmp_path):
    with h5py.File(path := tmp_path / "scan.h5", "w") as file:
        file["raw/t:0"], file["scribble"], file["age"] = VOLUME, MARKS, 61
    with pytest.raises(ValueError, match=r"2 arrays: raw/t:0, scribble; .*scan.h5:raw/t:0"):
        read_image(path)
    with pytest.raises(ValueError, match="no array named 'label'"):
        read_image(f"{path}:label")
    image = read_image(f"{path}:/raw/t:0")
    np.testing.assert_array_equal(image.pixels, VOLUME)
    np.testing.assert_array_equal(read_scribbles(f"{path}:scribble", image).values, MARKS)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.h5", "imagej.tif"])
def test_truncated(tmp_path, name):
    WRITERS[name](path := tmp_path / name, VOLUME)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match="truncated or damaged"):
        read_image(path)


def test_an_ome_stack_that_lacks_slices_is_not_filled_with_zeros(tmp_path):
    ome(path := tmp_path / "a.ome.tif", VOLUME)
    path.write_bytes(path.read_bytes().replace(b'SizeZ="5"', b'SizeZ="7"'))
    with pytest.raises(ValueError, match="missing 2 frames"):
        read_image(path)


def test_pixels_are_in_memory_and_in_this_machines_byte_order(tmp_path):
    image = read_image(path := nifti(tmp_path / "a.nii", VOLUME))
    path.write_bytes(bytes(path.stat().st_size))
    np.testing.assert_array_equal(image.pixels, VOLUME)
    assert read_image(slicer(tmp_path / "a.nrrd", VOLUME.astype(">u2"))).pixels.dtype == np.uint16


@pytest.mark.parametrize("mode", ["composite", "grayscale"])
def test_labels_on_one_page_of_fijis_channels(tmp_path, mode):
    """tifffile marks a plain stack as channels too, but never asks to show them in colours."""
    pages = np.random.default_rng(0).integers(999, size=(3, 20, 24), dtype=np.uint16)
    labels = np.zeros(pages.shape, np.int32)
    labels[1, 4, 2:9], labels[1, 9, 2:9] = 1, 2
    tifffile.imwrite(tmp_path / "a.tif", pages, imagej=True, metadata={"mode": mode})
    tifffile.imwrite(tmp_path / "s.tif", labels, photometric="minisblack")
    found = read_scribbles(tmp_path / "s.tif", read_image(tmp_path / "a.tif"))
    np.testing.assert_array_equal(found.values, labels[1] if mode == "composite" else labels)
    assert any("pages as slices" in note for note in found.image.notes) == (mode == "grayscale")
