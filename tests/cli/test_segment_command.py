import os
import warnings
from pathlib import Path

import h5py
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

from rkseg import _cli, io, metrics, segment
from rkseg._base import atomic
from rkseg._cli import main


@pytest.fixture
def files(square, tmp_path, monkeypatch):
    """image.png and marks.png in the working folder. Returns the mask that they should give."""
    monkeypatch.chdir(tmp_path)
    image, scribbles = (255 * square[0]).astype(np.uint8), square[1].astype(np.uint8)
    Image.fromarray(image).save("image.png")
    Image.fromarray(scribbles).save("marks.png")
    return segment(image, scribbles).labels


def run(line):
    try:
        return main(["segment", *line.split()])
    except SystemExit as stop:
        return stop.code


def pixels(name, mode=None):
    with Image.open(name) as picture:
        return np.array(picture.convert(mode) if mode else picture)


@pytest.mark.parametrize("name", ["mask.png", "MASK.TIF"])
def test_the_mask_keeps_the_values_and_is_visible(files, capsys, name):
    assert run(f"image.png marks.png -o {name} --overlay look.JPG") == 0
    assert capsys.readouterr().out == "took 0 as unlabelled; classes 3, 7\n"
    np.testing.assert_array_equal(pixels(name), files)
    if name.endswith("png"):
        shown = pixels(name, "RGB")
    else:
        with tifffile.TiffFile(name) as tiff:
            shown = tiff.pages[0].colormap.T[files] >> 8
    assert shown.max(axis=2).min() > 100
    assert pixels("look.JPG").shape == (30, 40, 3)


def test_the_mask_keeps_the_strokes_colours(files):
    colours = np.full((8, 3), 255, np.uint8)
    colours[[3, 7]] = (0, 0, 200), (250, 10, 0)
    Image.fromarray(colours[pixels("marks.png")]).save("painted.png")
    assert run("image.png painted.png -o mask.png") == 0
    np.testing.assert_array_equal(pixels("mask.png", "RGB"), colours[files])


def test_unlabelled_by_hand(files):
    Image.fromarray(np.where(np.arange(40) % 2, files, 9).astype(np.uint8)).save("dense.png")
    assert run("image.png dense.png -o mask.npy") == 2
    assert run("image.png dense.png -o mask.npy --unlabelled 9") == 0
    assert np.mean(np.load("mask.npy") == files) > 0.95


@pytest.mark.filterwarnings("ignore:.*stored as RGB:DeprecationWarning")
@pytest.mark.parametrize("slices", [3, 5])
def test_a_stack_with_large_labels(files, slices):
    marks = np.zeros((slices, 30, 40), np.int32)
    marks[1] = 1000 * pixels("marks.png").astype(int)
    tifffile.imwrite("stack.tif", np.stack([pixels("image.png")] * slices))
    tifffile.imwrite("marks.tif", marks)
    assert run("stack.tif marks.tif -o mask.tif --spacing 2,1,1 --overlay look.png") == 0
    assert np.mean(tifffile.imread("mask.tif") == 1000 * files.astype(int)) > 0.95
    assert pixels("look.png").shape == (30, 40, 3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("image.png marks.png", "-o/--output"),
        ("image.png marks.png -o m.png --method best", "invalid choice"),
        ("image.png marks.png -o m.png --spacing 1,x", "invalid spacing"),
        ("image.png marks.png -o m.png --spacing 6,1,1", "spacing"),
        ("absent.png marks.png -o m.png", "cannot read absent.png"),
        ("image.png empty.png -o m.png", "empty.png: it is empty"),
        ("marks.png image.png -o m.png", "image comes first"),
        ("shapes.json image.png -o m.png", "image comes first"),
        ("image.png turned.png -o m.png", "may have been rotated"),
        ("first.npy marks.png -o m.png", "np.moveaxis(image, 0, -1)"),
        ("scan.h5 marks.png -o m.png", "say which, as scan.h5:image"),
        ("scan.h5:image scan.h5:marks -o scan.h5", "would overwrite"),
        ("image.png marks.png -o m.png --unlabelled 0,x", "invalid integers"),
        ("image.png one.png -o m.png", "only the class 7"),
        ("image.png wide.npy -o m.png", "holds 0 to 255"),
        ("stack.npy stack.npy -o m.png", "cannot hold a volume"),
        ("image.png marks.png -o m.jpg", "cannot hold the mask"),
        ("image.png marks.png -o ./marks.png", "overwrite the scribbles"),
        ("image.png marks.png -o link.png", "overwrite the image"),
        ("image.png marks.png -o m.png --overlay m.png", "overwrite the mask"),
        ("image.png marks.png -o m.png --overlay nowhere/o.png", "no folder nowhere"),
    ],
)
def test_refusals_are_short_and_change_nothing(files, capsys, line, cause):
    marks = pixels("marks.png")
    Path("empty.png").touch()
    Path("shapes.json").write_text("{}")
    Image.fromarray(marks.T).save("turned.png")
    Image.fromarray(marks * (marks == 7)).save("one.png")
    np.save("wide.npy", 100 * marks.astype(int))
    np.save("stack.npy", np.stack([marks] * 5))
    np.save("first.npy", np.stack([pixels("image.png")] * 3))
    with h5py.File("scan.h5", "w") as file:
        file["image"], file["marks"] = pixels("image.png"), marks
    os.link("image.png", "link.png")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert run(line) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("flags", ["0,-1", "-1,0", "0 --unlabelled -1"])
def test_two_values_that_mean_no_label(files, capsys, flags):
    marks = pixels("marks.png").astype(int)
    marks[4:26, :6] = -1
    np.save("marks.npy", marks)
    assert run("image.png marks.npy -o mask.npy") == 0
    assert "marks.npy: -1 counts as a class" in capsys.readouterr().out
    assert run(f"image.png marks.npy -o mask.npy --unlabelled {flags}") == 0
    np.testing.assert_array_equal(np.load("mask.npy"), files)


def test_python_callers_can_name_both_values_and_are_warned(square):
    image, marks = square[0], square[1].copy()
    marks[4:26, :6] = -1
    with pytest.warns(UserWarning, match="set unlabelled to 0,-1"):
        assert segment(image, marks).classes.tolist() == [-1, 3, 7]
    assert segment(image, marks, unlabelled=(0, -1)).classes.tolist() == [3, 7]
    with pytest.raises(ValueError, match="axis 0 of the image holds channels"):
        segment(np.stack([image] * 3), marks)


@pytest.mark.parametrize(
    ("flags", "used", "said"),
    [
        ("", (6, 2, 2), "rows and columns\n"),
        ("--spacing 1,1,1", [1, 1, 1], "which --spacing overrides"),
        ("--method paper", None, "does not use"),
    ],
)
def test_a_scans_spacing_is_used_and_printed(files, capsys, monkeypatch, flags, used, said):
    affine, calls = np.diag([-2.0, 2, 6, 1]), []
    for name in ("image", "marks"):
        volume = np.dstack([pixels(f"{name}.png").T] * 2)
        nibabel.save(nibabel.Nifti1Image(volume, affine), f"{name}.nii.gz")
    monkeypatch.setattr(
        _cli.segment, "segment", lambda *a, **k: calls.append(k) or segment(*a, **k)
    )
    assert run(f"image.nii.gz marks.nii.gz -o mask.nii.gz {flags}") == 0
    out, mask = capsys.readouterr().out, nibabel.load("mask.nii.gz")
    assert "image.nii.gz: spacing 6,2,2" in out
    assert said in out
    assert calls[0]["spacing"] == used
    np.testing.assert_array_equal(mask.affine, affine)
    assert np.mean(files == mask.get_fdata().T) > 0.95


def test_a_turn_is_announced_and_explains_a_misfit(files, capsys):
    exif, picture = Image.Exif(), Image.fromarray(pixels("image.png"))
    exif[0x0112] = 3
    picture.rotate(180).save("180.png", exif=exif)
    exif[0x0112] = 6
    picture.save("90.png", exif=exif)
    assert run("180.png marks.png -o mask.png") == 0
    assert "180.png: turned by 180" in capsys.readouterr().out
    np.testing.assert_array_equal(pixels("mask.png"), files)
    assert run("90.png marks.png -o mask.png") == 2
    assert "the image was turned by 90" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("where", "value", "word"), [(np.s_[5, 5], 65535, "hot"), (np.s_[:, :2], -3.4e38, "no-data")]
)
def test_outliers_are_named_and_change_no_label(files, capsys, where, value, word):
    image = pixels("image.png").astype("f4")
    image[where] = value
    tifffile.imwrite("image.tif", image)
    assert run("image.tif marks.png -o mask.npy") == 0
    assert word in capsys.readouterr().out
    np.testing.assert_array_equal(np.load("mask.npy"), files)
    assert run("image.tif marks.png -o mask.npy --method paper") == 0
    out, err = capsys.readouterr()
    assert word not in out
    assert err.startswith("rkseg: warning:")


def test_a_warning_is_one_plain_line(files, capsys, monkeypatch):
    def warning(*arrays, **options):
        warnings.warn("take\ncare", stacklevel=1)
        return segment(*arrays, **options)

    monkeypatch.setattr(_cli.segment, "segment", warning)
    assert run("image.png marks.png -o mask.png --no-many-objects") == 0
    assert capsys.readouterr().err == "rkseg: warning: take care\n"


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.npy", "a.nii.gz", "a.nrrd", "a.h5"])
def test_only_our_own_mask_is_replaced_among_the_users_labels(files, capsys, name):
    Path("data/images").mkdir(parents=True)
    Path("data/masks").mkdir()
    path, line = Path("data/masks", name), f"image.png marks.png -o data/masks/{name}"
    io.write_mask(path, 0 * files)
    truth = path.read_bytes()
    assert run(line) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert path.read_bytes() == truth
    assert run(f"{line} --overwrite") == run(line) == 0


def test_a_mask_that_was_corrected_is_no_longer_ours(files):
    for folder in ("images", "scribbles", "elsewhere"):
        Path(folder).mkdir()
    assert run("image.png marks.png -o scribbles/a.nii") == 0
    ours = nibabel.load("scribbles/a.nii", mmap=False)
    corrected = nibabel.Nifti1Image(np.roll(ours.dataobj, 1, 0), ours.affine, ours.header)
    for folder, status in (("scribbles", 2), ("elsewhere", 0)):
        nibabel.save(corrected, f"{folder}/a.nii")
        assert run(f"image.png marks.png -o {folder}/a.nii") == status


def test_a_failed_write_spares_the_old_files(tmp_path):
    (old := tmp_path / "old").write_bytes(b"precious")
    with pytest.raises(OSError, match="cannot write"):
        atomic.write_atomically({old: b"new", tmp_path / "nowhere/other": b"new"})
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"precious"]


def test_the_flower(data_folder, tmp_path):
    root, mask = Path(data_folder, "gulshan"), tmp_path / "mask.png"
    inputs = [root / "images/flower.jpg", root / "images-labels/flower-anno.png"]
    assert main(["segment", *map(str, inputs), "-o", str(mask)]) == 0
    truth = pixels(root / "images-gt/flower.png", "L")
    assert metrics.score(255 * (pixels(mask) == 1), truth, ignore=128).miou > 0.85


@pytest.mark.parametrize("marks", ["marks.png", "absent\x1b[2J.png"])
def test_a_files_name_cannot_drive_the_terminal(files, capsys, marks):
    tifffile.imwrite("a\x1b[2J.tif", pixels("image.png"), imagej=True, metadata={"unit": "um"})
    run(f"a\x1b[2J.tif {marks} -o mask.png")
    said = "".join(capsys.readouterr())
    assert "\\x1b[2J" in said
    assert "\x1b" not in said
