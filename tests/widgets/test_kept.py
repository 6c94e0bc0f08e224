"""No picture or stroke is lost to a failed save, another canvas or a new kernel."""

import io
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from rkseg.widgets import Canvas, _folder, _reruns


def png(pixels):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "png")
    return buffer.getvalue()


def saved(name="a"):
    with Image.open(f"project/scribbles/{name}.png") as picture:
        return np.array(picture)


@pytest.fixture
def project(screen, halves):
    Path("project/images").mkdir(parents=True)
    for seed, name in enumerate("ab"):
        Path(f"project/images/{name}.png").write_bytes(png(halves(24, 32, seed=seed)))


@pytest.fixture(params=["full disk", "no folder", "folder is a file", "damaged file"])
def outage(request, monkeypatch):
    """A function that breaks the saving, and returns one that mends it."""
    scribbles = Path("project/scribbles")

    def full(contents):
        raise OSError("no space left")

    def start():
        write = _folder.write_atomically
        scribbles.rename("away")
        if request.param == "folder is a file":
            scribbles.touch()
        elif request.param != "no folder":
            shutil.copytree("away", scribbles)
        if request.param == "damaged file":
            (scribbles / "a.png").write_bytes((scribbles / "a.png").read_bytes()[:-40])
        elif request.param != "folder is a file":
            monkeypatch.setattr(_folder, "write_atomically", full)

        def end():
            scribbles.unlink() if scribbles.is_file() else shutil.rmtree(scribbles, True)
            Path("away").rename(scribbles)
            monkeypatch.setattr(_folder, "write_atomically", write)

        return end

    return start


@pytest.mark.parametrize("another_canvas", [False, True])
def test_edits_that_failed_to_save_are_saved_later(screen, project, outage, another_canvas):
    shown, in_memory = screen("project"), screen("project/images/a.png")

    def draw(brush, x):
        for each in (shown, in_memory):
            each.stroke(brush, x, width=30)

    draw(1, 0.1)
    draw(2, 0.3)
    end = outage()
    draw(3, 0.5)
    draw(0, 0.1)
    assert "NOT SAVED: a.png" in shown.status
    assert shown.canvas._state["unsaved"]  # So the browser keeps them too.
    end()
    if another_canvas:
        for each in (screen("project"), in_memory):
            each.stroke(5, 0.9, width=30)
    draw(4, 0.7)
    assert "Saved in" in shown.status
    assert not shown.canvas._state["unsaved"]
    assert np.unique(saved()).tolist() == [0, 2, 3, 4, 5][: 4 + another_canvas]
    np.testing.assert_array_equal(saved(), in_memory.canvas.scribbles)


def test_a_failed_save_is_told_and_tried_again_from_another_picture(screen, project, outage):
    shown = screen("project")
    shown.stroke(1, 0.1)
    end = outage()
    shown.stroke(2, 0.5)
    shown.send("turn", by=1)
    assert "b.png (2 of 2)" in shown.status
    assert "NOT SAVED: a.png" in shown.status
    end()
    shown.look()
    assert "NOT SAVED" not in shown.status
    assert np.unique(saved()).tolist() == [0, 1, 2]


@pytest.mark.parametrize("first", ["array", "file", "folder"])
def test_opened_pictures_come_back_from_the_folder_once_each(screen, halves, first):
    Path("photos").mkdir()
    Path("photos/a.png").write_bytes(png(halves(20, 20)))
    source = {"array": halves(20, 20), "file": "photos/a.png", "folder": "photos"}[first]
    shown, drawn = screen(source, folder="project"), {}
    uploads = [(name, png(halves(20, 21 + k))) for k, name in enumerate(["a.png", "a.png", "c.x"])]
    for brush, upload in enumerate([None, *uploads], start=1):
        if upload:
            shown.upload(*upload)
        shown.stroke(brush, 0.5)
        drawn[shown.canvas._state["drawing"]] = shown.canvas.scribbles

    later = screen(source, folder="project")
    assert "(1 of 4)" in later.status
    assert later.canvas.image.shape == (20, 20)
    for upload in uploads:
        later.upload(*upload)
    assert " of 4)" in later.status
    for key, strokes in drawn.items():  # What the browser calls a picture has not changed.
        later.send("show", drawing=key)
        np.testing.assert_array_equal(later.canvas.scribbles, strokes)


def test_a_rerun_keeps_opened_pictures_and_follows_the_folder(screen, project, halves, monkeypatch):
    def run(number):
        request = {"metadata": {"cellId": "a"}, "header": {"msg_id": number}}
        monkeypatch.setattr(_reruns, "get_ipython", lambda: SimpleNamespace(parent_header=request))
        return screen("project")

    monkeypatch.setattr(_reruns, "_made", {})
    shown = run(1)
    shown.upload("drawn.png", png(halves(9, 9)))
    shown.stroke(1, 0.5)
    shown.upload("blank.png", png(halves(8, 8)))
    shown.send("turn", by=-3)
    Path("project/images/b.png").rename("project/images/c.png")
    names = [drawing.name for drawing in run(2).canvas._album.drawings]
    assert names == ["a.png", "c.png", "drawn.png", "blank.png"]


def test_a_file_that_arrives_in_part_is_not_opened(screen, halves):
    shown, content = screen(halves(9, 9)), png(halves(20, 20))
    shown.canvas._receive(shown.canvas, {"do": "piece", "offset": 0}, [content[:50]])
    shown.send("open", name="a.png", size=len(content))
    assert "a.png did not arrive whole" in shown.status


def test_a_volume_of_one_slice_is_read_back(screen, halves):
    shown = screen(halves(1, 24, 32), folder="project")
    shown.stroke(1, 0.5)
    again = Canvas(halves(1, 24, 32), folder="project")
    assert again.scribbles.any()
    np.testing.assert_array_equal(again.scribbles, shown.canvas.scribbles)
