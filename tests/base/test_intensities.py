import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from rkseg import simulate
from rkseg._base.intensities import find_outliers, mended

COLOUR = np.rint(40 + 180 * simulate.scene(64)[0])
GREY = COLOUR[..., 0]
NOISE = np.random.default_rng(0).normal(100, 5, (200, 200))


def working_range(image, *, channels):
    found = find_outliers(image, channels=channels)
    return found.low, found.high


def spots(width):
    y, x = np.indices(NOISE.shape)
    places = [(20, 30, 3000), (90, 150, 2000), (160, 60, 500)]
    return NOISE + sum(
        a * np.exp(-((y - r) ** 2 + (x - c) ** 2) / 2 / width**2) for r, c, a in places
    )


def with_values(image, where, value):
    changed = image.copy()
    changed[where] = value
    return changed


ORDINARY = {
    "colour": COLOUR.astype(np.uint8),
    "noise": NOISE,
    "tiny scale": 1e-200 * spots(1),
    "huge scale": 1e200 * spots(1),
    "narrow spots": spots(0.8),
    "wide spots": spots(2),
    "a spot of four pixels": NOISE + with_values(0 * NOISE, np.s_[5:7, 5:7], 5000),
    "a thin line": NOISE + 5000 * np.eye(200),
    "flat": np.ones((9, 9)),
    "one dot": with_values(np.zeros((30, 30), bool), (4, 4), True),
    "three shades": np.repeat([0, 250, 255], 300).reshape(30, 30),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_image_is_left_alone(name):
    image = ORDINARY[name]
    assert working_range(image, channels=image.ndim == 3) == (image.min(), image.max())
    assert mended(image, channels=image.ndim == 3) is image


@pytest.mark.parametrize(
    ("clean", "where", "value", "channels"),
    [
        (GREY.astype(np.uint16), ([0, 9, 9], [0, 3, 4]), 65535, False),
        (GREY.astype(np.uint8) // 4, (3, 3), 255, False),
        (GREY + 30000, (3, 3), 0, False),
        (GREY, ([1, 3, 5, 7], [1, 1, 1, 1]), [900, 5000, 1e30, -1e4], False),
        (COLOUR, ([3, 3], [3, 4]), 65535, True),
        (np.stack([GREY] * 9), np.s_[:, 3, 3], 65535, False),
    ],
)
def test_lone_pixels_take_their_neighbours_value(clean, where, value, channels):
    image = with_values(clean, where, value)
    found = mended(image, channels=channels)
    assert working_range(image, channels=channels) == (clean.min(), clean.max())
    assert found.dtype == image.dtype
    np.testing.assert_array_equal(found[image == clean], clean[image == clean])
    assert abs(found - clean.astype(float)).max() < 0.25 * np.ptp(clean)


@pytest.mark.parametrize("fill", [np.finfo("f4").min, 9.97e36, -9999, np.nan, -np.inf])
@pytest.mark.parametrize("columns", [2, 50])
def test_no_data_takes_the_nearest_value(fill, columns):
    image = with_values(GREY.astype("f4"), np.s_[:, :columns], fill)
    image[30, 60] = 65535
    found = mended(image, channels=False)
    np.testing.assert_array_equal(found[:, :columns].T, [GREY[:, columns]] * columns)
    assert found.max() <= GREY.max()
    assert f"{64 * columns:,}" in find_outliers(image, channels=False).notes[0]
    assert "no-data" in find_outliers(image, channels=False).notes[0]


def test_a_saturated_object_stays_the_brightest_and_flattens_nothing():
    image = with_values(GREY.astype(np.uint16), np.s_[5:8, 5:8], 65535)
    found = mended(image, channels=False)
    assert GREY.max() + 0.4 * np.ptp(GREY) < found[5:8, 5:8].min() < GREY.max() + np.ptp(GREY)


@given(
    arrays.arrays(
        "f4",
        arrays.array_shapes(min_dims=2, max_dims=3, max_side=12),
        elements=st.floats(0, 1, width=32) | st.sampled_from([np.nan, -9999, 2.0**100, 70]),
    )
)
def test_the_working_range_is_that_of_the_mended_image(image):
    found = mended(image, channels=False)
    assert working_range(image, channels=False) == pytest.approx((found.min(), found.max()))


def test_a_large_image_is_not_copied():
    image = np.tile(NOISE.astype("f4"), (20, 20))
    image[:, :100], image[3000, 3000] = -9999, 1e6
    tracemalloc.start()
    try:
        assert find_outliers(image, channels=False).high < 200
        assert tracemalloc.get_traced_memory()[1] < image.nbytes
    finally:
        tracemalloc.stop()
