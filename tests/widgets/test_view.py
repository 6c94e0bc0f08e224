"""What the canvas shows."""

import numpy as np
import pytest

import rkseg
from rkseg.widgets import _open_image

ORANGE = (230, 159, 0)


def test_a_close_window_shows_the_pictures_own_pixels(screen):
    image = np.random.default_rng(0).integers(256, size=(320, 640, 3), dtype=np.uint8)
    shown = screen(image)
    shown.look(window=[0.25, 0.5, 1 / 16])
    np.testing.assert_array_equal(shown.view, image[160:180, 160:200].repeat(16, 0).repeat(16, 1))


def test_a_stroke_one_pixel_wide_shows_from_near_and_far(screen):
    shown = screen(np.zeros((200, 3200), np.uint8))
    shown.stroke(2, 1001.5 / 3200, width=2 / 32)
    assert np.flatnonzero(shown.canvas.scribbles[100]).tolist() == [1001]
    assert np.flatnonzero((shown.view[20] == ORANGE).all(axis=1)).tolist() == [200]
    shown.look(window=[992 / 3200, 0.5, 0.01])
    assert np.flatnonzero((shown.view[20] == ORANGE).all(axis=1)).tolist() == [*range(180, 200)]


def test_a_stroke_may_leave_the_picture(screen):
    shown = screen(np.zeros((20, 40)))
    shown.send("stroke", brush=1, points=[(-3, 0.525), (4, 0.525)], width=2)
    shown.send("stroke", brush=2, points=[(-3, -1), (-2, -1)], width=2)
    assert "Failed" not in shown.status
    np.testing.assert_array_equal(shown.canvas.scribbles, np.indices((20, 40))[0] == 10)


@pytest.mark.parametrize(("dtype", "extreme"), [(np.uint16, 65535), (np.float32, -3.4e38)])
@pytest.mark.parametrize("shape", [(160, 320), (3, 160, 320)])
def test_a_few_extreme_pixels_change_nothing_else(screen, halves, dtype, extreme, shape):
    views, image = [], halves(*shape).astype(dtype)
    for _ in range(2):
        shown = screen(image)
        shown.stroke(1, 0.2)
        shown.stroke(2, 0.8)
        views.append(shown.view[20:].astype(int))
        image[..., 2, 30:33] = extreme
    assert np.ptp(views[0][..., 1]) > 100
    assert abs(views[0] - views[1]).max() <= 1


def test_hatching_marks_where_the_result_is_least_sure(screen):
    image = np.tile(np.linspace(0, 1, 160), (80, 1))  # Nothing says where the boundary is.
    shown = screen(image)
    shown.stroke(1, 0.1)
    shown.stroke(2, 0.9)
    plain = shown.view
    shown.look(unsure=True)
    hatched = (shown.view != plain).any(axis=2).reshape(80, 4, 160, 4).any(axis=(1, 3))
    unsure = rkseg.segment(image, shown.canvas.scribbles, unlabelled=0).uncertainty > 0.5
    assert 0 < unsure.mean() < 0.7
    np.testing.assert_array_equal(hatched, unsure)


@pytest.fixture
def sessions(monkeypatch):
    """The shape of the image of each session made, and of the scribbles of each call."""
    made, calls = [], []

    class Counted(rkseg.Session):
        def __init__(self, image, **options):
            made.append(image.shape)
            super().__init__(image, **options)

        def segment(self, scribbles, **options):
            calls.append(scribbles.shape)
            return super().segment(scribbles, **options)

    monkeypatch.setattr(_open_image, "Session", Counted)
    monkeypatch.setattr(_open_image, "EXACT_PIXELS", 10_000)
    return made, calls


def test_a_large_picture_gets_a_preview_until_the_mask_is_asked_for(screen, halves, sessions):
    shown = screen(halves(40, 1280))
    for brush, x in ((1, 0.2), (2, 0.8), (2, 0.9)):
        shown.stroke(brush, x)
    shown.look(window=[0.25, 0.25, 0.5])
    assert sessions == ([(16, 512)], [(16, 512)] * 2)
    assert "The preview, from a smaller copy, is up to date" in shown.status
    preview = shown.view
    assert np.mean(shown.canvas.mask == 1 + (np.arange(1280) >= 640)) > 0.99
    shown.look()
    assert "The mask is up to date" in shown.status
    assert np.mean(shown.view == preview) > 0.99
    shown.look(exact=True)
    shown.stroke(1, 0.1)
    assert sessions == ([(16, 512), (40, 1280)], [(16, 512)] * 2 + [(40, 1280)] * 2)


def test_a_large_volumes_preview_comes_from_the_slice(screen, halves, sessions):
    shown = screen(halves(5, 40, 60))
    shown.stroke(1, 0.2)
    shown.stroke(2, 0.8)
    assert "from this slice alone" in shown.status
    shown.send("show", slice=1)
    assert "at least two classes on this slice" in shown.status
    assert sessions[1] == [(40, 60)]
