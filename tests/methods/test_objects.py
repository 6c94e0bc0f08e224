"""What `segment` promises of its default method."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import filters

import rkseg
from rkseg import datasets, metrics, simulate

needs_data = pytest.mark.skipif(not os.environ.get("RKSEG_DATA"), reason="RKSEG_DATA is unset")


def scene(size=128, classes=3, seed=0):
    image, mask = simulate.scene(size, classes=classes, seed=seed)
    return (255 * image).astype(np.uint8), simulate.scribbles(mask, density=0.01), mask


def assert_well_formed(result, scribbles, unlabelled):
    marked = scribbles != unlabelled
    np.testing.assert_array_equal(result.labels[marked], scribbles[marked])
    np.testing.assert_array_equal(np.unique(result.labels), np.unique(scribbles[marked]))
    assert result.membership.shape == (len(result.classes), *scribbles.shape)
    assert result.membership.min() >= 0
    np.testing.assert_allclose(result.membership.sum(axis=0), 1, atol=1e-12)
    assert (np.diff(result.energies) <= 0).all()


@pytest.mark.parametrize("classes", [2, 4, 8])
def test_generated_scenes_are_segmented(classes):
    mious = []
    for seed in range(5):  # One scene can be unlucky, with no stroke on enclosed background.
        image, mask = simulate.scene(160, classes=classes, seed=seed)
        scribbles = simulate.scribbles(mask, seed=seed)
        result = rkseg.segment(image, scribbles)
        assert_well_formed(result, scribbles, 255)
        mious.append(metrics.score(result.labels, mask).miou)
    assert np.mean(mious) > 0.94


@pytest.mark.parametrize("many_objects", [False, True])
@pytest.mark.parametrize("channels", [(), (1,), (2,), (3,), (20,)])
@pytest.mark.parametrize(
    "space", [(1, 2), (2, 1), (3, 3), (1, 500), (400, 2), (1, 1, 2), (1, 9, 8), (4, 5, 6)]
)
def test_any_shape_with_any_channels(space, channels, many_objects):
    image = np.random.default_rng(0).normal(size=space + channels)
    scribbles = np.zeros(space, dtype=np.int16)
    scribbles.flat[[0, -1]] = 700, -3
    image.flags.writeable = scribbles.flags.writeable = False
    result = rkseg.segment(image, scribbles, unlabelled=0, many_objects=many_objects)
    assert_well_formed(result, scribbles, 0)


@pytest.mark.parametrize("classes", [2, 40])
def test_every_pixel_scribbled_at_random_keeps_its_label(classes):
    rng = np.random.default_rng(0)
    scribbles = rng.integers(classes, size=(120, 110))
    result = rkseg.segment(rng.random(scribbles.shape), scribbles, unlabelled=-1)
    assert_well_formed(result, scribbles, -1)


def test_two_classes_drawn_in_one_cell_both_survive():
    scribbles = np.zeros((450, 450), dtype=int)
    scribbles[201, 201:203] = 1, 2
    assert_well_formed(rkseg.segment(scene(450)[0], scribbles), scribbles, 0)


@pytest.mark.parametrize("value", [0, 0.1, 1e9])
def test_a_constant_image_is_split_half_way(value):
    scribbles = np.zeros((40, 60), dtype=int)
    scribbles[:, 10], scribbles[:, 49] = 1, 2
    labels = rkseg.segment(np.full((40, 60, 3), value), scribbles).labels
    assert (labels[:, :28] == 1).all()
    assert (labels[:, 32:] == 2).all()


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image / 255,
        lambda image: image.astype(np.float32),
        lambda image: image.astype(np.uint16) + 30_000,
        lambda image: image.astype(np.int32) * 1000 - 70_000,
        lambda image: image * 1e-200,
        lambda image: image * 1e200,
    ],
)
def test_dtype_and_intensity_scale_do_not_matter(convert):
    image, scribbles, _ = scene()
    expected, found = rkseg.segment(image, scribbles), rkseg.segment(convert(image), scribbles)
    np.testing.assert_array_equal(found.labels, expected.labels)
    np.testing.assert_allclose(found.membership, expected.membership, atol=1e-3)


def test_boundaries_follow_edges_far_finer_than_a_cell():
    rows, columns = np.indices((1000, 1200))
    radius = np.hypot(rows - 480, columns - 610)
    image = (radius < 333) + 0.1 * np.random.default_rng(0).normal(size=radius.shape)
    scribbles = np.select([radius < 100, (rows > 20) & (rows < 60)], [2, 1])
    wrong = (rkseg.segment(image, scribbles).labels == 2) != (radius < 333)
    assert np.abs(radius[wrong] - 333).max(initial=0) < 1.5


@pytest.mark.parametrize("rows", [(50, 190), (10, 130)], ids=["the edge", "the frame"])
def test_colour_beats_a_stroke_that_is_merely_nearer_to(rows):
    mask = np.repeat([0, 1], [60, 140])[:, np.newaxis] * np.ones(200, dtype=int)
    image = np.array([[0.4, 0.5, 0.7], [0.4, 0.55, 0.4]])[mask]
    image += 0.05 * np.random.default_rng(0).normal(size=image.shape)
    scribbles = np.full(mask.shape, 255)
    scribbles[rows[0], 20:180], scribbles[rows[1], 90:110] = 0, 1
    assert np.mean(rkseg.segment(image, scribbles).labels == mask) > 0.99


def test_a_noisy_ball_is_found_from_strokes_in_one_slice():
    z, y, x = np.indices((12, 48, 48))
    ball = (4 * (z - 5.5)) ** 2 + (y - 24) ** 2 + (x - 22) ** 2 < 15**2
    image = ball + 0.2 * np.random.default_rng(0).normal(size=ball.shape)
    scribbles = np.full(ball.shape, 255)
    scribbles[6, 24, 14:30], scribbles[6, 3, 4:44] = 1, 0
    result = rkseg.segment(image, scribbles, spacing=(4, 1, 1))
    assert_well_formed(result, scribbles, 255)
    assert metrics.score(result.labels, ball).miou > 0.95


@pytest.mark.parametrize(("spacing", "expected"), [((5, 1, 1), 2), ((0.001, 0.005, 0.005), 1)])
def test_spacing_decides_which_stroke_is_nearer(spacing, expected):
    scribbles = np.zeros((15, 3, 15), dtype=int)
    scribbles[14, 1, 0], scribbles[0, 1, 14] = 1, 2
    assert rkseg.segment(0 * scribbles, scribbles, spacing=spacing).labels[0, 1, 0] == expected


def test_unmarked_objects_are_found_only_on_request():
    rows, columns = np.indices((240, 240))
    spots = np.hypot(rows % 30 - 15, columns % 30 - 15) < 6
    image = spots + 0.1 * np.random.default_rng(0).normal(size=spots.shape)
    scribbles = np.zeros(spots.shape, dtype=int)
    scribbles[15, 12:19], scribbles[30, :100] = 2, 1
    for many_objects, count in [(False, 1), (True, 64)]:
        labels = rkseg.segment(image, scribbles, many_objects=many_objects).labels
        assert ndimage.label(labels == 2)[1] == count


@pytest.mark.parametrize(
    "spacing", [(1,), (1, 1, 1), (0, 1), (-1, 1), (np.nan, 1), (1e9, 1), 2, "ab"]
)
def test_bad_spacing_is_refused(spacing):
    with pytest.raises(ValueError, match=r"^spacing"):
        rkseg.segment(*scene(32)[:2], spacing=spacing)


@pytest.mark.parametrize("option", [{"spacing": (2, 1)}, {"many_objects": True}])
def test_the_papers_method_refuses_what_it_would_ignore(option):
    with pytest.raises(ValueError, match=f"takes no {next(iter(option))}"):
        rkseg.segment(*scene(32)[:2], method="paper", **option)


def test_too_many_pixels_are_refused_before_they_are_read():
    huge = np.broadcast_to(np.uint8(0), (10**6, 10**6))
    with pytest.raises(ValueError, match="the limit is 50,000,000"):
        rkseg.segment(huge, huge)


def test_too_many_classes_are_refused():
    scribbles = np.arange(1600).reshape(40, 40)
    with pytest.raises(ValueError, match="marks 1,599 classes"):
        rkseg.segment(scribbles, scribbles, unlabelled=0)


@needs_data
def test_many_objects_finds_nearly_all_the_blobs_that_otsu_finds():
    folder = Path(os.environ["RKSEG_DATA"]) / "annotation_samples"
    with Image.open(folder / "blobs.tif") as one, Image.open(folder / "annotations.tif") as other:
        image, scribbles = np.array(one), np.array(other)
    blobs, count = ndimage.label(image > filters.threshold_otsu(image))
    found = rkseg.segment(image, scribbles, many_objects=True).labels == 2
    assert np.mean(ndimage.mean(found, blobs, range(1, count + 1)) > 0.5) > 0.93
    assert metrics.score(found, blobs > 0).miou > 0.9


@needs_data
def test_the_default_is_well_ahead_of_the_paper_on_photographs():
    leads = []
    for sample in datasets.load_gulshan("tune")[::12]:
        default, paper = (
            rkseg.segment(sample.image, sample.scribbles, method=method).labels
            for method in ("default", "paper")
        )
        scores = metrics.per_image([default, paper], [sample.mask] * 2, ignore=255)
        leads.append(scores[0].miou - scores[1].miou)
    assert np.mean(leads) > 0.05
