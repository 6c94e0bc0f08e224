"""A thin slice is seen with the means of the slices around it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from rkseg import io, learning, metrics, simulate
from rkseg.datasets import Sample
from rkseg.learning._intensities import Intensities
from rkseg.learning._planning import make_plan
from rkseg.learning._preprocessing import sliced
from rkseg.learning._survey import survey
from tests.learning.scenes import ball, cells

QUICK = {"steps": 150, "width": 8, "batch_size": 4, "learning_rate": 0.02, "progress": False}


def tube_and_discs(seed):
    """In one slice both are discs. Only the tube, which runs across the slices, is an object."""
    rng, shape = np.random.default_rng(seed), (32, 48, 48)
    at_tube, at_discs = rng.permutation([13, 35])
    tube = ball(shape, (16, rng.integers(12, 36), at_tube), (1000, 5, 5))
    discs = ball(shape, (16, rng.integers(12, 36), at_discs), (1000, 5, 5))
    discs[np.arange(32) % 4 != 0] = False
    strokes = np.full(shape, 255, np.uint8)
    for index in (8, 16, 24):
        strokes[index] = simulate.scribbles(np.uint8(tube[index]), density=0.06, seed=seed + index)
        strokes[index][ndimage.binary_erosion(discs[index], iterations=3)] = 0
    image = (tube | discs) + rng.normal(0, 0.2, shape)
    return Sample(str(seed), np.float32(image), np.uint8(tube), strokes)


def test_a_network_tells_apart_what_only_the_next_slices_can(tmp_path):
    learning.train_folder([tube_and_discs(seed) for seed in range(4)], tmp_path, **QUICK)
    run, new = learning.load_run(tmp_path), tube_and_discs(100)
    found = run.predict(new.image)
    assert metrics.dice(found[::4], new.mask[::4])[1] > 0.85  # Both discs would give two thirds.
    np.testing.assert_array_equal(run.predict(new.image[::-1]), found[::-1])
    assert run.predict(new.image[0]).shape == (48, 48)


@pytest.mark.parametrize("thickness", [0.5, 1, 2])
def test_a_slab_is_a_gaussian_across_the_slices_whose_width_is_in_pixels(thickness):
    volume = np.random.default_rng(0).random((41, 8, 9))
    plan = make_plan(survey([tube_and_discs(0)], 2), {})
    plan = replace(plan, slabs=(2.0,), intensities=Intensities(percentiles=(0, 100), mend=False))
    own, slab = sliced(io.Image(volume, (thickness, 1, 1)), 3, plan).working(20, 1)
    scaled = (volume - volume.min()) / np.ptp(volume)
    blurred = ndimage.gaussian_filter1d(scaled, 2 / thickness, axis=0, truncate=3)
    np.testing.assert_allclose([own, slab], [scaled[20], blurred[20]], atol=1e-6)


def test_pictures_and_slices_that_differ_much_are_seen_alone():
    smooth = ndimage.gaussian_filter(np.random.default_rng(0).random((32, 48, 48)), (0, 3, 3))
    for sample in (cells(0), replace(tube_and_discs(0), image=smooth)):
        plan = make_plan(survey([sample], 2), {})
        assert plan.inputs == plan.channels == 1
