"""The canvas saves into a folder that training reads, and replaces only what is its own."""

import io
import json
import os
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin

import rkseg
from rkseg._cli import main
from rkseg.widgets import Canvas, _folder

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def project(screen, halves):
    """project/images, with the pictures a, b and c."""
    Path("project/images").mkdir(parents=True)
    for seed, name in enumerate(["a.png", "b.v2.JPG", "c.tif"]):
        Image.fromarray(halves(24, 32 + seed, seed=seed)).save(f"project/images/{name}")
    return Path("project")


def files(folder="."):
    return {
        path.as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


def two_strokes(shown):
    shown.stroke(1, 0.2, width=40)
    shown.stroke(2, 0.8, width=40)
    return shown.canvas.scribbles


def assert_trains(folder, monkeypatch):
    monkeypatch.setenv("RKSEG_CACHE", "cache")
    assert main(f"train {folder} -o run --width 1 --steps 1".split()) == 0
    assert [label.value for label in rkseg.learning.load_run("run").classes] == [1, 2]


def test_a_folder_from_drawing_to_training(screen, project, monkeypatch):
    shown, drawn = screen("project"), {}
    for name in ("a", "b.v2"):
        drawn[name] = two_strokes(shown)
        assert f"Saved in {Path('project/scribbles', name)}.png" in shown.status
        shown.send("turn", by=1)
    shown.send("turn", by=1)
    assert "c.tif (3 of 3)" in shown.status
    assert sorted(os.listdir("project/scribbles")) == ["a.png", "b.v2.png"]
    for name, strokes in drawn.items():
        with Image.open(f"project/scribbles/{name}.png") as picture:
            np.testing.assert_array_equal(picture, strokes)
    assert_trains("project", monkeypatch)
    os.utime("project/scribbles/a.png", (1, 1))
    np.testing.assert_array_equal(Canvas("project/images").scribbles, drawn["b.v2"])


def test_a_volume_from_drawing_to_segmenting(screen, halves):
    volume = halves(3, 24, 32)  # Three slices could pass for colours.
    shown = screen(volume, folder="project")
    shown.send("show", slice=2)
    strokes = two_strokes(shown)
    assert strokes.any(axis=(1, 2)).tolist() == [False, False, True]
    assert "slice 3 of 3" in shown.status
    (image,), (scribbles,) = files("project/images"), files("project/scribbles")
    np.testing.assert_array_equal(tifffile.imread(scribbles), strokes)
    np.testing.assert_array_equal(Canvas("project").scribbles, strokes)
    assert main(["segment", image, scribbles, "-o", "mask.npy"]) == 0
    np.testing.assert_array_equal(np.load("mask.npy"), shown.canvas.mask)
    np.testing.assert_array_equal(
        tifffile.imread(shown.download("mask", Path())), shown.canvas.mask
    )
    shown.send("show", slice=0)
    shown.send("undo")
    assert "slice 3 of 3" in shown.status


def test_a_scan_is_copied_whole_and_its_strokes_train(screen, halves, monkeypatch):
    affine = np.diag([-1.0, 1, 6, 1])
    nibabel.save(nibabel.Nifti1Image(halves(4, 24, 32).T, affine), "scan.nii.gz")
    shown = screen("scan.nii.gz", folder="project")
    shown.send("show", slice=1)
    strokes = two_strokes(shown)
    assert files("project/images") == {
        "project/images/scan.nii.gz": Path("scan.nii.gz").read_bytes()
    }
    image = rkseg.io.read_image("scan.nii.gz")
    found = rkseg.io.read_scribbles("project/scribbles/scan.tif", image)
    np.testing.assert_array_equal(found.values, strokes)
    expected = rkseg.segment(image.pixels, strokes, spacing=(6, 1, 1))
    np.testing.assert_array_equal(Canvas("project").mask, expected.labels)
    assert_trains("project", monkeypatch)


def test_a_picture_of_many_channels_reopens_as_one(screen):
    image = np.random.default_rng(0).random((12, 14, 40))
    strokes = two_strokes(screen(image, np.zeros((12, 14)), folder="project"))
    np.testing.assert_array_equal(Canvas("project").scribbles, strokes)


def test_a_stored_volumes_scribbles_open(screen):
    """Of the format's version 1: a stroke of each class, on the second of three slices."""
    expected = np.zeros((3, 12, 16), int)
    expected[1, 3:9, 3], expected[1, 3:9, 12] = 1, 2
    path = STORED / "version-1-volume/scribbles.tif"
    np.testing.assert_array_equal(Canvas(np.zeros(expected.shape), path).scribbles, expected)
    assert rkseg.io.read_scribbles(path, np.zeros(expected.shape)).unlabelled == 0


def test_nothing_is_written_before_a_stroke_and_a_later_canvas_goes_on(screen, square):
    shown = screen(*square[:2], folder="mine")
    shown.look(unsure=True)
    assert os.listdir() == []
    shown.stroke(1, 0.1)
    later = screen(*square[:2], folder="mine")
    np.testing.assert_array_equal(later.canvas.scribbles, shown.canvas.scribbles)
    np.testing.assert_array_equal(Canvas("mine").image, square[0])
    later.send("reset")
    np.testing.assert_array_equal(Canvas("mine").scribbles, square[1])


def test_pictures_from_elsewhere_are_copied_under_free_names(screen, project, halves):
    before = files("project")
    Path("photos").mkdir()
    Image.fromarray(halves(20, 20)).save("photos/a.bmp")
    with pytest.raises(ValueError, match="say where to save"):
        Canvas("photos")
    shown, buffer = screen("photos", folder="project"), io.BytesIO()
    drawn = [two_strokes(shown)]
    Image.fromarray(halves(20, 22)).save(buffer, "png")
    for name in ("a.png", "scan.unknown"):
        shown.upload(name, buffer.getvalue() + name.encode(), piece=10_000)
        drawn.append(two_strokes(shown))
    assert before.items() < files("project").items()
    np.testing.assert_array_equal(Canvas("photos", folder="project").scribbles, drawn[0])
    whole, marked = screen("project"), []
    whole.send("turn", by=-whole.canvas._state["index"])
    for _ in range(6):
        marked += [whole.canvas.scribbles.shape] * int(whole.canvas.scribbles.any())
        whole.send("turn", by=1)
    assert sorted(marked) == [strokes.shape for strokes in drawn]


def test_a_picture_with_no_strokes_left_has_no_file(screen, project):
    shown = screen("project")
    strokes = two_strokes(shown)
    shown.send("reset")
    assert files("project/scribbles") == {}
    for by in (1, -1):
        shown.send("turn", by=by)
    shown.send("undo")
    np.testing.assert_array_equal(Canvas("project").scribbles, strokes)


def marked_png(values, version="1"):
    buffer, entries = io.BytesIO(), PngImagePlugin.PngInfo()
    if version:
        entries.add_text("rkseg-scribbles", version)
    Image.fromarray(np.uint8(values)).save(buffer, "png", pnginfo=entries, compress_level=0)
    return buffer.getvalue()


DOTS = np.pad([[1, 0, 2]], [(10, 13), (10, 19)])
SOUND = marked_png(DOTS)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.png", marked_png(DOTS, None), "did not write"),
        ("a.PNG", marked_png(DOTS, None), "did not write"),
        ("a.npy", _folder.as_npy(DOTS), "did not write"),
        ("a.png", b"", "did not write"),
        ("a.png", marked_png(DOTS, "2"), "upgrade rkseg"),
        ("a.png", SOUND[:-200], "damaged"),
        ("a.png", SOUND[:400] + b"\3" + SOUND[401:], "damaged"),
        ("a.png", marked_png(DOTS[1:]), r"shape (23, 32)"),
        ("a.png", marked_png(9 * DOTS), "other values"),
    ],
    ids=range(9),
)
@pytest.mark.parametrize("comes", ["before", "meanwhile"])
def test_a_file_that_is_not_wholly_its_own_is_kept(screen, project, name, content, cause, comes):
    shown = screen("project")
    Path("project/scribbles").mkdir()
    Path("project/scribbles", name).write_bytes(content)
    before = files()
    if comes == "before":
        shown = screen("project")
    shown.stroke(1, 0.5)
    for do in ("undo", "redo", "reset"):
        shown.send(do)
    assert "Read only" in shown.status
    assert cause in shown.status
    assert files() == before
    shown.send("turn", by=1)
    shown.stroke(1, 0.5)
    assert Path("project/scribbles/b.v2.png").exists()


def test_another_programs_strokes_show_and_can_be_taken_over(screen, project):
    Path("project/scribbles").mkdir()
    np.save("project/scribbles/a.npy", DOTS)
    shown = screen("project")
    np.testing.assert_array_equal(shown.canvas.scribbles, DOTS)
    shutil.move("project/scribbles/a.npy", "a.npy")
    shown.stroke(3, 0.9)
    assert np.unique(Canvas("project").scribbles).tolist() == [0, 1, 2, 3]


def test_a_folder_with_classes_of_another_kind_is_refused(screen, project):
    Path("project/scribbles").mkdir()
    np.save("project/scribbles/a.npy", np.where(DOTS, DOTS - 1, 255))
    with pytest.raises(ValueError, match=r"classes 0, 1.*pass a new folder"):
        Canvas("project")
    os.remove("project/scribbles/a.npy")
    line = {"label": "cell", "shape_type": "line", "points": [[1, 1], [9, 9]]}
    Path("project/scribbles/c.json").write_text(json.dumps({"shapes": [line]}))
    with pytest.raises(ValueError, match=r"c\.json has the classes 1 'cell'"):
        Canvas(np.eye(9), folder="project")


def test_a_folder_that_training_reads_by_colour_is_refused(screen, project):
    Path("project/scribbles").mkdir()
    red, blue = [255, 0, 0], [0, 0, 255]
    for name, wider, colours in (("a", 0, red + blue), ("c", 2, blue + red)):
        picture = Image.fromarray(np.uint8(np.pad(DOTS, [(0, 0), (0, wider)])))
        picture.putpalette([0, 0, 0, *colours])
        picture.save(f"project/scribbles/{name}.png")
    with pytest.raises(ValueError, match="number their colours differently"):
        Canvas("project")


def test_two_canvases_on_one_folder_add_to_each_others_strokes(screen, project):
    one, other = screen("project"), screen("project")
    for brush, shown in enumerate([one, other, one], start=1):
        shown.stroke(brush, brush / 4)
    assert np.unique(Canvas("project").scribbles).tolist() == [0, 1, 2, 3]


def test_a_damaged_picture_can_be_passed(screen, project):
    Path("project/images/a.png").write_bytes(b"\x89PNG")
    shown = screen("project")
    assert "a.png (1 of 3) Not opened: cannot read" in shown.status
    shown.send("turn", by=1)
    assert shown.canvas.image.shape == (24, 33)


def test_a_stroke_lands_on_the_picture_that_was_on_the_screen(screen, project):
    shown = screen("project")
    first = shown.canvas._state["drawing"]
    shown.send("turn", by=1)
    shown.send("stroke", drawing=first, brush=1, points=[(0.5, 0.5)], width=8)
    assert [*files("project/scribbles")] == ["project/scribbles/a.png"]
