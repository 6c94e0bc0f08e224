"""`Session`, the result object, and images and requests that are out of the ordinary."""

import dataclasses
import io
import pickle
import sys

import numpy as np
import pytest

import rkseg
from rkseg import simulate
from rkseg._methods import features, objects, progress


@pytest.fixture
def scene():
    image, mask = simulate.scene(96, classes=3)
    return image, simulate.scribbles(mask, density=0.02), mask


@pytest.mark.parametrize(
    "options", [{}, {"many_objects": True}, {"method": "paper"}, {"spacing": (2, 1)}]
)
def test_a_session_equals_segment_whatever_came_before(scene, options):
    image, scribbles, mask = scene
    given = image.copy()
    session = rkseg.Session(given, **options)
    given[:] = 0
    session.segment(simulate.scribbles(mask > 0, seed=5))
    found, expected = session.segment(scribbles), rkseg.segment(image, scribbles, **options)
    for name in ("labels", "classes", "membership", "energies", "uncertainty", "many_objects"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))


def test_a_second_stroke_does_not_read_the_image_again(scene, monkeypatch):
    session = rkseg.Session(scene[0], many_objects=False)
    session.segment(scene[1])
    monkeypatch.delattr(features, "unit_channels")
    monkeypatch.delattr(objects.CoarseImage, "__init__")
    assert np.mean(session.segment(simulate.scribbles(scene[2], seed=1)).labels == scene[2]) > 0.9


@pytest.mark.parametrize("many_objects", [False, True])
def test_a_result_can_be_pickled_and_copied_before_it_is_read(scene, many_objects):
    result = rkseg.segment(*scene[:2], many_objects=many_objects)
    for other in (pickle.loads(pickle.dumps(result)), dataclasses.replace(result)):
        np.testing.assert_array_equal(other.membership, result.membership)
    assert result.membership.dtype == np.float64


def test_uncertainty_by_hand():
    u = np.array([[[1, 0.75, 0.5, 0.9]], [[0, 0.25, 0.5, 0.1]]])
    result = rkseg.Segmentation(np.array([[4, 4, 7, 7]]), np.array([4, 7]), u, np.zeros(1))
    np.testing.assert_allclose(result.uncertainty, [[0, 0.5, 1, 1]])


@pytest.mark.parametrize("many_objects", [False, True])
def test_errors_gather_where_the_result_is_least_sure(scene, many_objects):
    image, scribbles, mask = scene
    noisy = image + 0.5 * np.random.default_rng(0).normal(size=image.shape)
    result = rkseg.segment(noisy, scribbles, many_objects=many_objects)
    wrong, unsure = result.labels != mask, result.uncertainty > 0.5
    assert wrong[unsure].mean() > 2 * wrong[~unsure].mean()


def test_a_large_picture_votes_twice_and_still_follows_the_edge():
    rows, columns = np.ogrid[:1400, :1500]
    radius = np.hypot(rows - 680, columns - 710)
    image = (radius < 433) + 0.1 * np.random.default_rng(0).normal(size=radius.shape)
    scribbles = np.select([radius < 100, (rows > 20) & (rows < 60) & (columns > 0)], [2, 1])
    wrong = (rkseg.segment(image, scribbles).labels == 2) != (radius < 433)
    assert np.abs(radius[wrong] - 433).max(initial=0) < 1.5


@pytest.mark.parametrize("many_objects", [False, True])
@pytest.mark.parametrize(
    ("where", "value"),
    [(np.s_[40, 40], 1e4), (np.s_[5::30, 70], -500), (np.s_[90:, :30], -3.4e38)],
    ids=["hot pixel", "dead pixels", "no data"],
)
def test_extreme_values_do_not_move_the_mask(scene, many_objects, where, value):
    image, scribbles, _ = scene
    expected = rkseg.segment(image, scribbles, many_objects=many_objects).labels
    image[where] = value
    found = rkseg.segment(image, scribbles, many_objects=many_objects).labels
    found[where] = expected[where]  # What they hid cannot be known.
    assert np.mean(found == expected) > (0.99 if value < -1e9 else 0.999)


def test_the_papers_method_takes_a_hot_pixel_as_it_is_and_warns(scene):
    image, scribbles, _ = scene
    image[40, 40] = 1e4
    with pytest.warns(UserWarning, match="to 10000, far beyond"):
        result = rkseg.segment(image, scribbles, method="paper")
    np.testing.assert_allclose(result.membership, rkseg.extend_labels(image, scribbles))


def test_a_thousand_classes_of_many_objects_are_refused(little_memory):
    scribbles = np.zeros((400, 400), int)
    scribbles.flat[:1000] = np.arange(1, 1001)
    with little_memory(), pytest.raises(ValueError, match=r"1,000 classes.*many objects is 255"):
        rkseg.segment(scribbles, scribbles, many_objects=True)


@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize(
    ("options", "words"),
    [({"method": "paper"}, ["the kernel", "dynamics"]), ({"many_objects": True}, ["classifying"])],
)
def test_slow_work_shows_progress_on_a_terminal_only(scene, monkeypatch, terminal, options, words):
    screen = type("Screen", (io.StringIO,), {"isatty": lambda _: terminal})()
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "_DELAY", 0)
    rkseg.segment(*scene[:2], **options)
    assert [word in screen.getvalue() for word in words] == [terminal] * len(words)
