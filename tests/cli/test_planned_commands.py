import json
from pathlib import Path

import h5py
import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
from PIL import Image

from rkseg import io, learning
from rkseg._cli import main
from tests.learning.scenes import organ

AFFINE = np.array([[0, -1.5, 0, 7], [1.5, 0, 0, -3], [0, 0, 6, 2], [0, 0, 0, 1]])


def save(path, volume):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if path.endswith(".nii.gz"):
        nibabel.save(nibabel.Nifti1Image(volume.T, AFFINE), path)
    elif path.endswith(".nrrd"):
        nrrd.write(path, volume.T, {"spacings": [1.5, 1.5, 6]})
    elif path.endswith(".h5"):
        with h5py.File(path, "w") as file:
            file["data"] = volume
    else:
        tifffile.imwrite(path, volume)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A run on a volume in each format, with the classes 3 and 7."""
    root = tmp_path_factory.mktemp("project")
    for seed, ending in enumerate([".nii.gz", ".nrrd", ".h5", ".tif"]):
        sample = organ(seed)
        strokes = np.uint8(3 * (sample.scribbles == 0) + 7 * (sample.scribbles == 1))
        arrays = {"images": sample.image, "scribbles": strokes, "masks": 3 + 4 * sample.mask}
        for kind, volume in arrays.items():
            save(f"{root}/{kind}/{seed}{ending}", volume)
    options = ["--steps", "120", "--width", "4", "--batch-size", "4", "--learning-rate", "0.02"]
    assert main(["train", str(root), "-o", f"{root}/run", *options]) == 0
    return root


def test_volumes_come_out_as_they_went_in(project, monkeypatch, capsys):
    monkeypatch.chdir(project)
    for _ in range(2):
        assert main(["predict", "run", "images", "-o", "found", "--overlay"]) == 0
    written = nibabel.load("found/0.nii.gz")
    np.testing.assert_allclose(written.affine, AFFINE)
    with h5py.File("found/2.h5") as file:
        masks = [
            written.get_fdata().T,
            nrrd.read("found/1.nrrd")[0].T,
            next(iter(file.values()))[()],
        ]
    for seed, mask in enumerate([*masks, tifffile.imread("found/3.tif")]):
        assert np.mean(mask == 3 + 4 * organ(seed).mask) > 0.97
    in_python = learning.load_run("run").predict(io.read_image("images/0.nii.gz"))
    np.testing.assert_array_equal(in_python, masks[0])
    with Image.open("found/overlays/0.png") as picture:
        assert (picture.size, picture.mode) == ((48, 40), "RGB")

    capsys.readouterr()
    assert main(["evaluate", "run", "."]) == main(["score", "found", "masks"]) == 0
    evaluated, scored = map(json.loads, capsys.readouterr().out.splitlines())
    assert evaluated == scored
    assert scored["background"] == 3
    assert scored["foreground_dice"] > 85


@pytest.mark.parametrize("folder", ["masks", "scribbles"])
def test_predict_spares_the_users_own_labels(project, monkeypatch, capsys, folder):
    monkeypatch.chdir(project)
    before = {path: path.read_bytes() for path in Path(folder).iterdir()}
    assert main(["predict", "run", "images", "-o", folder]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path(folder).iterdir()} == before


def test_a_bad_file_loses_no_other_mask_and_its_name_stays_text(project, tmp_path, capsys):
    for name in ("a", "z"):
        save(f"{tmp_path}/new/{name}.tif", organ(9).image)
    (tmp_path / "new/b\x1b[2J.tif").write_bytes((tmp_path / "new/a.tif").read_bytes()[:200])
    np.save(tmp_path / "new/c.npy", np.ones((6, 40, 48, 5)))
    assert main(["predict", f"{project}/run", f"{tmp_path}/new", "-o", f"{tmp_path}/found"]) == 2
    assert sorted(path.name for path in (tmp_path / "found").iterdir()) == ["a.tif", "z.tif"]
    first, second = capsys.readouterr().err.splitlines()[-2:]
    assert "b\\x1b[2J.tif" in first
    assert "c.npy" in second
    assert "wrote 2 masks" in second
