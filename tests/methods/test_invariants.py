"""What always holds of `segment`, on seeded generated scenes."""

import numpy as np
import pytest
from scipy import ndimage

import rkseg
from rkseg import simulate

seeded = pytest.mark.parametrize("seed", range(3))
GROUND, OBJECT, OTHER = 1, 2, 3


def dice(found, truth):
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


def ball(shape, centre, radii):
    offsets = np.moveaxis(np.indices(shape), 0, -1) - centre
    return np.linalg.norm(offsets / radii, axis=-1) < 1


def noisy(light, rng):
    return 50 + light + rng.normal(0, 8, light.shape)


def cells(seed, side=128):
    """A field with 25 cells in its corner, one stroke of background, and the cells in any order."""
    rng = np.random.default_rng(seed)
    centres = 14 + 25 * np.indices((5, 5)).reshape(2, -1).T + rng.integers(-4, 5, (25, 2))
    rng.shuffle(centres)
    truth = np.any([ball((side, side), centre, 6) for centre in centres], axis=0)
    strokes = np.zeros(truth.shape, int)
    strokes[2, 5:120] = GROUND
    return noisy(120 * ndimage.gaussian_filter(truth * 1.0, 0.7), rng), strokes, truth, centres


def mark(strokes, centres, label=OBJECT):
    for y, x in centres:
        strokes[y - 1 : y + 2, x - 3 : x + 4] = label


def organ(seed, drawn):
    rng = np.random.default_rng(seed)
    y, x = rng.integers(28, 36, 2)
    truth = ball((8, 64, 64), (3.5, y, x), (9, 15, 15))
    strokes = np.zeros(truth.shape, int)
    for z in drawn:
        strokes[z, y - 3 + z % 2 * 6, x - 8 : x + 8] = OBJECT
        strokes[z, 4 + z % 2 * 54, 5:59] = GROUND
    return noisy(100.0 * truth, rng), strokes, truth


@seeded
@pytest.mark.parametrize("kind", ["objects", "cells", "volume"])
def test_storage_does_not_matter(seed, kind):
    if kind == "objects":
        image, mask = simulate.scene(96, classes=3, seed=seed)
        strokes = (simulate.scribbles(mask, seed=seed).astype(int) + 1) % 256
    elif kind == "cells":
        image, strokes, _, centres = cells(seed)
        mark(strokes, centres[:3])
    else:
        image, strokes, _ = organ(seed, (1, 4, 6))
    rng = np.random.default_rng(seed)
    order, flipped = np.roll(range(strokes.ndim), 1), rng.integers(strokes.ndim)
    numbers, spacing = np.append(0, 5 + rng.permutation(3)), np.array([2, 1, 1])[-strokes.ndim :]

    def stored(values):
        return np.flip(values.transpose(*order, *range(strokes.ndim, values.ndim)), flipped)

    expected = rkseg.segment(image, strokes, spacing=spacing).labels
    found = rkseg.segment(stored(image), numbers[stored(strokes)], spacing=spacing[order] / 1000)
    assert np.mean(found.labels == numbers[stored(expected)]) > 0.99


@seeded
def test_an_empty_part_stays_empty_and_a_lone_cell_is_found(seed):
    image, strokes, _, centres = cells(seed, side=256)
    lone = ball(image.shape, (200, 210), 6)
    image += 120 * ndimage.gaussian_filter(lone * 1.0, 0.7)
    mark(strokes, centres[:3])
    found = rkseg.segment(image, strokes).labels == OBJECT
    assert dice(found[128:], lone[128:]) > 0.85


@seeded
def test_no_count_of_marked_cells_is_a_cliff(seed):
    image, strokes, truth, centres = cells(seed)
    session = rkseg.Session(image)
    for count in (2, 3, 5, 6, 7, 12):
        mark(strokes, centres[:count])
        assert dice(session.segment(strokes).labels == OBJECT, truth) > 0.93


@seeded
@pytest.mark.parametrize("brighter", [0, 80], ids=["a look-alike", "another kind"])
def test_a_stroke_of_a_new_class_takes_its_object_and_leaves_the_rest(seed, brighter):
    image, strokes, truth, centres = cells(seed)
    special = ball(truth.shape, centres[-1], 6)
    mark(strokes, centres[:4])
    mark(strokes, centres[-1:], OTHER)
    labels = rkseg.segment(image + brighter * special, strokes).labels
    assert dice(labels == OBJECT, truth & ~special) > 0.9
    assert dice(labels == OTHER, special) > 0.8


@seeded
@pytest.mark.parametrize("drawn", [(0, 1, 2, 5, 6, 7), (1, 6)], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    "added",
    [
        [(np.s_[4, 61, 3:10], GROUND)],
        [(np.s_[4, 6, 5:59], GROUND)],
        [(np.s_[4, 32, 24:40], OBJECT)],
        [(np.s_[4, 61, 3:10], GROUND), (np.s_[4, 32, 32], OBJECT)],
    ],
    ids=["a corner", "background only", "object only", "two touches"],
)
def test_a_missing_stroke_does_not_decide_a_slice(seed, drawn, added):
    image, strokes, truth = organ(seed, drawn)
    for where, label in added:
        strokes[where] = label
    assert dice(rkseg.segment(image, strokes).labels[4] == OBJECT, truth[4]) > 0.93


@seeded
def test_the_class_with_the_most_ink_is_not_taken_for_the_background(seed):
    image, strokes, truth = organ(seed, range(8))
    stripes = np.indices(truth.shape).sum(axis=0) % 8 < 3
    strokes[stripes & ndimage.binary_erosion(truth, np.ones((1, 9, 9)))] = OBJECT
    strokes[4][strokes[4] == GROUND] = 0
    assert dice(rkseg.segment(image, strokes).labels[4] == OBJECT, truth[4]) > 0.93


@seeded
@pytest.mark.parametrize("shade", [0, 0.7], ids=["even light", "uneven light"])
def test_short_vessels_stay_beside_a_marked_network(seed, shade):
    rng = np.random.default_rng(seed)
    network, lone = np.zeros((2, 256, 256), bool)
    network[np.add.outer([20, 60, 100, 240], [0, 1]), 5:250] = True
    network[20:100, np.add.outer([30, 130, 220], [0, 1])] = True
    for x in range(20, 240, 30):
        lone[140 : 140 + rng.integers(10, 60), x : x + 2] = True
    strokes = np.zeros(network.shape, int)
    strokes[20, 40:120] = strokes[100, 140:200] = strokes[240, 50:80] = OBJECT
    strokes[40, 40:120] = strokes[220, 10:240] = strokes[104, 20:200] = GROUND
    image = noisy(120.0 * (network | lone), rng) * np.linspace(1, 1 - shade, 256)
    found = rkseg.segment(image, strokes).labels == OBJECT
    assert found[lone].mean() > 0.9
    assert dice(found, network | lone) > 0.9


@pytest.mark.parametrize("sign", [1, -1], ids=["bright", "dark"])
@pytest.mark.parametrize("noise", [0, 2, 8])
def test_cells_keep_their_size(sign, noise):
    _, strokes, truth, centres = cells(0)
    mark(strokes, centres[:4])
    light = 120 * ndimage.gaussian_filter(truth * 1.0, 1)
    image = sign * np.random.default_rng(0).normal(light, noise)
    found = rkseg.segment(image, strokes).labels == OBJECT
    assert found.sum() == pytest.approx(truth.sum(), rel=0.06)


@seeded
def test_a_marked_clump_does_not_hide_that_the_other_marked_cells_are_many(seed):
    image, strokes, truth, centres = cells(seed, side=192)
    clump = ball(truth.shape, (160, 160), 20)
    image += 120 * ndimage.gaussian_filter(clump * 1.0, 0.7)
    mark(strokes, [*centres[:3], (160, 160)])
    assert dice(rkseg.segment(image, strokes).labels == OBJECT, truth | clump) > 0.93


@seeded
def test_channels_that_show_something_else_are_ignored(seed):
    image, strokes, truth, centres = cells(seed)
    rng = np.random.default_rng(seed)
    clouds = ndimage.gaussian_filter(rng.normal(0, 1200, (*truth.shape, 2)), (4, 4, 0))
    strokes[125, 5:120] = strokes[5:120, 1] = GROUND
    mark(strokes, centres[:4])
    found = rkseg.segment(np.dstack([image, noisy(clouds, rng)]), strokes).labels
    assert dice(found == OBJECT, truth) > 0.9
