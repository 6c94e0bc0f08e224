"""Given a run, the canvas shows its masks, and starts where it is least sure."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import rkseg
from rkseg.widgets import Canvas

DARK, BRIGHT, SIDE = 40, 210, 32


def picture(undecided=0):
    """Dark on the left and bright on the right, but for some columns of a grey between them."""
    levels = np.full((SIDE, SIDE), DARK)
    levels[:, SIDE // 2 :] = BRIGHT
    levels[:, (SIDE - undecided) // 2 : (SIDE + undecided) // 2] = (DARK + BRIGHT) // 2
    return np.uint8(levels + np.random.default_rng(0).integers(-5, 6, levels.shape))


def one_pixel_network(channels, classes):
    """It sees no neighbours, so it is least sure of the grey between the two that it learned."""
    return pytest.importorskip("torch").nn.Conv2d(channels, classes, 1)


@pytest.fixture
def run(screen):
    Path("project/images").mkdir(parents=True)
    for name, undecided in {"a": 0, "b": 20, "c": 8}.items():
        Image.fromarray(picture(undecided)).save(f"project/images/{name}.png")
    shown = screen("project")
    shown.stroke(1, 0.2, width=40)
    shown.stroke(2, 0.8, width=40)
    options = {"loss": "pce", "steps": 60, "batch_size": 4, "learning_rate": 0.5}
    return rkseg.learning.train_folder(
        "project", "run", network=one_pixel_network, progress=False, **options
    )


def test_the_least_sure_image_comes_first_and_a_damaged_one_last(screen, run):
    Path("project/images/0.png").write_bytes(b"not a picture")
    shown, names = screen("project", run=run), []
    for _ in range(4):
        names.append(shown.status.split()[0])
        shown.send("turn", by=1)
    assert names == ["b.png", "c.png", "a.png", "0.png"]
    assert "Not opened" in shown.status


def test_the_mask_is_the_runs_until_the_strokes_have_extended_it(screen, run):
    shown, grey = screen("project", run=run), np.s_[:, 8:24]
    assert np.array_equal(shown.canvas.mask, run.predict(picture(20)))
    rarer = 1 if np.mean(shown.canvas.mask[grey] == 1) < 0.5 else 2
    shown.stroke(rarer, 0.5, width=200)
    assert np.array_equal(shown.canvas.mask, run.predict(picture(20)))
    assert "the run's mask" in shown.status

    extended = rkseg.learning.train_folder(
        "project", "run", network=one_pixel_network, extend=True, progress=False
    )
    masks = screen("project/images/b.png", run=extended).canvas.mask
    assert np.mean(masks[grey] == rarer) > 0.9


def test_least_sure_hatches_only_where_the_network_is_in_doubt(screen, run):
    shown = screen("project", run=run)
    plain = shown.view
    shown.look(unsure=True)
    columns = np.flatnonzero((shown.view != plain).any(axis=(0, 2))) * SIDE / plain.shape[1]
    assert columns.min() >= 5
    assert columns.max() <= 27


def test_a_run_is_opened_from_its_folder_unless_its_classes_are_not_the_canvass(screen):
    for first in (0, 1):
        strokes = np.full((SIDE, SIDE), 255, np.uint8)
        strokes[4:28, 4], strokes[4:28, 28] = first, first + 1
        for kind, array in {"images": picture(), "scribbles": strokes}.items():
            Path(f"{first}/{kind}").mkdir(parents=True)
            Image.fromarray(array).save(f"{first}/{kind}/a.png")
        run = rkseg.learning.train_folder(
            str(first), f"run{first}", steps=1, width=1, progress=False
        )
    assert np.array_equal(Canvas(picture(), run="run1").mask, run.predict(picture()))
    with pytest.raises(ValueError, match="classes from 0 to 1, and the canvas saves 1 to 8"):
        Canvas(picture(), run="run0")
    with pytest.raises(ValueError, match="run is a list"):
        Canvas(picture(), run=[])
