"""Files of several arrays, and downloads that keep their image's name and place."""

import hashlib
import os
import shutil
from pathlib import Path

import h5py
import nibabel
import nrrd
import numpy as np
import pytest
from PIL import Image

import rkseg
from rkseg._cli import main
from rkseg.widgets import Canvas

AFFINE = np.array([[-1.0, 0, 0, 90], [0, 1.5, 0, -126], [0, 0, 6, -72], [0, 0, 0, 1]])


def two_strokes(shown):
    shown.stroke(1, 0.2, width=40)
    shown.stroke(2, 0.8, width=40)
    return shown.canvas.scribbles


@pytest.fixture
def arrays(screen, halves):
    """What scans/scan.h5 holds."""
    arrays = {"raw/t0": halves(4, 24, 32), "view": halves(20, 30)}
    Path("scans").mkdir()
    with h5py.File("scans/scan.h5", "w") as file:
        file.update(arrays | {"times": [1, 2]})
        file["raw/t0"].attrs["element_size_um"] = [5, 0.5, 0.5]
    return arrays


@pytest.mark.parametrize("way", ["button", "file", "folder", "project"])
def test_each_array_of_an_hdf5_file_is_a_picture(screen, arrays, way):
    if way == "project":
        shutil.copytree("scans", "project/images")

    def opened():
        source = {"button": np.eye(5), "file": "scans/scan.h5", "folder": "scans"}.get(way, way)
        shown = screen(source, folder="project")
        if way == "button":
            shown.upload("scan.h5", Path("scans/scan.h5").read_bytes(), piece=5000)
        return shown

    shown, drawn = opened(), []
    for name, pixels in arrays.items():
        assert f"scan.h5:{name} (" in shown.status
        np.testing.assert_array_equal(shown.canvas.image, pixels)
        drawn.append(two_strokes(shown))
        shown.send("turn", by=1)
    assert sorted(os.listdir("project/scribbles")) == ["scan-raw-t0.tif", "scan-view.png"]
    assert rkseg.io.read_image("project/images/scan-raw-t0.h5").spacing == (5, 0.5, 0.5)

    later = opened()
    assert f" of {2 + (way == 'button')})" in later.status
    later.send("turn", by=(way == "button") - later.canvas._state["index"])
    for strokes in drawn:
        np.testing.assert_array_equal(later.canvas.scribbles, strokes)
        later.send("turn", by=1)


def test_a_named_array_keeps_its_name_and_trains(screen, arrays, monkeypatch):
    shown = screen("scans/scan.h5:/raw/t0", folder="project")
    two_strokes(shown)
    assert os.listdir("project/images") == ["scan-raw-t0.h5"]
    assert shown.download("scribbles", Path()).name == "scan-raw-t0-scribbles.tif"
    assert shown.download("mask", Path()).name == "scan-raw-t0-mask.h5"
    with h5py.File("scan-raw-t0-mask.h5") as file:
        np.testing.assert_array_equal(file["mask"], shown.canvas.mask)
    monkeypatch.setenv("RKSEG_CACHE", "cache")
    assert main(["train", "project", "-o", "run", "--width", "1", "--steps", "1"]) == 0


def test_strokes_that_version_0_2_stored_for_a_named_array_open(screen, arrays):
    pixels = arrays["view"]
    digest = hashlib.sha256(b"|u1 (20, 30)" + pixels.tobytes()).hexdigest()
    strokes = two_strokes(screen(pixels, folder="project"))
    assert os.listdir("project/images") == [f"picture-{digest[:8]}.npy"]  # As it stored them
    np.testing.assert_array_equal(Canvas("scans/scan.h5:view", folder="project").scribbles, strokes)


@pytest.mark.parametrize("name", ["scan.nii.gz", "scan.nii", "scan.nii (1).gz"])
@pytest.mark.parametrize("slices", [1, 4])
def test_a_nifti_mask_lies_on_its_scan(screen, halves, name, slices):
    own = Path("own.nii.gz" if name.endswith(".gz") else "own.nii")
    nibabel.save(nibabel.Nifti1Image(halves(slices, 24, 32).T, AFFINE), own)
    shown = screen(np.eye(5), folder="project")
    shown.upload(name, own.read_bytes())
    two_strokes(shown)
    for each in (shown, screen("project")):
        mask = nibabel.load(each.download("mask", Path()), mmap=False)
        np.testing.assert_allclose(mask.affine, AFFINE)
        assert mask.shape == (32, 24, slices)
        np.testing.assert_array_equal(np.asarray(mask.dataobj).T.squeeze(), each.canvas.mask)


def test_an_nrrd_mask_lies_on_its_scan(screen, halves):
    header = {"space": "RAS", "space directions": AFFINE[:3, :3], "space origin": AFFINE[:3, 3]}
    nrrd.write("scan.nrrd", halves(4, 24, 32).T, header)
    shown = screen("scan.nrrd")
    two_strokes(shown)
    assert shown.download("mask", Path()).name == "scan-mask.nrrd"
    np.testing.assert_allclose(nrrd.read_header("scan-mask.nrrd")["space origin"], AFFINE[:3, 3])


def test_downloads_are_named_after_their_picture(screen, halves):
    Image.fromarray(halves(20, 30)).save("cell.v2.jpg")
    for source, stem in (("cell.v2.jpg", "cell.v2-"), (halves(20, 30), "")):
        shown = screen(source)
        two_strokes(shown)
        for what in ("scribbles", "mask"):
            assert shown.download(what, Path()).name == f"{stem}{what}.png"


def test_the_slices_with_strokes_are_told(screen, halves):
    shown = screen(halves(9, 24, 32))
    for index in (7, 2, 3):
        shown.send("show", slice=index)
        shown.stroke(1, 0.5)
    assert shown.canvas._state["marked"] == [2, 3, 7]
    shown.stroke(0, 0.5, width=80)
    assert shown.canvas._state["marked"] == [2, 7]
