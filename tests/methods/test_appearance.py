"""The filter bank, the mode that judges by it, and the choice between the modes."""

import numpy as np
import pytest
from scipy import ndimage

import rkseg
from rkseg import project_simplex, simulate
from rkseg._methods import appearance, choice, filter_bank, modes
from rkseg._model import examples


def spots(scale=1, strokes=4):
    rows, columns = np.indices((180 * scale, 180 * scale)) / scale
    truth = np.hypot(rows % 30 - 15, columns % 30 - 15) < 6
    image = truth + 0.15 * np.random.default_rng(0).normal(size=truth.shape)
    scribbles = np.zeros((180, 180), np.uint8)
    scribbles[30, :100] = scribbles[120, 60:] = 1
    for i in range(strokes):
        scribbles[15 + 30 * i, 12 + 30 * i : 19 + 30 * i] = 2
    return image, np.kron(scribbles, np.ones((scale, scale), np.uint8)), truth


def dice(found, truth):
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


def test_each_scale_is_a_convolution_with_spread_binomial_weights():
    level = np.random.default_rng(0).random((20, 31), np.float32)
    bank = filter_bank.FilterBank(level[None])
    found = bank.at(np.arange(level.size)).T.reshape(-1, *level.shape)
    levels = [level / level.std(ddof=1)]
    for scale in range(4):
        weights = np.zeros(4 * 2**scale + 1)
        weights[:: 2**scale] = np.array([1, 4, 6, 4, 1]) / 16
        levels.append(ndimage.convolve(levels[-1], np.outer(weights, weights), mode="reflect"))
    expected = [
        levels[1],
        *(narrower - levels[4] for narrower in levels[1:4]),
        levels[0] - levels[1],
    ]
    np.testing.assert_allclose(found[12:], expected, atol=1e-4)


@pytest.mark.parametrize("axes", [2, 3])
def test_shape_gives_the_gradient_and_eigenvalues_of_a_quadratic(axes):
    rng = np.random.default_rng(0)
    gradient, hessian = rng.normal(size=axes), np.cov(rng.normal(size=(axes, 4)))
    x = np.moveaxis(np.indices((5,) * axes) - 2, 0, -1)
    level = x @ gradient + ((x @ hessian) * x).sum(axis=-1) / 2
    found = list(
        filter_bank.shape(lambda at: level[*np.full(axes, 2) + at, None], np.ones(axes, int))
    )
    values = np.linalg.eigvalsh(hessian)
    expected = np.linalg.norm(gradient), values.sum(), np.linalg.norm(values - values.mean())
    np.testing.assert_allclose(np.ravel(found), expected)


@pytest.mark.parametrize(("space", "tile"), [((150, 130), 5000), ((9, 60, 50), 8000)])
def test_tiles_change_nothing(monkeypatch, space, tile):
    rng = np.random.default_rng(0)
    channels, points = rng.random((2, *space), np.float32), rng.permutation(np.prod(space))
    whole = filter_bank.FilterBank(channels).at(points)
    monkeypatch.setattr(filter_bank, "_TILE", {len(space): tile})
    monkeypatch.setattr(filter_bank, "_KEPT", 0)
    bank = filter_bank.FilterBank(channels)
    assert len(list(bank.tiles())) > 3
    np.testing.assert_allclose(bank.at(points), whole, atol=1e-4)


def test_the_dynamics_report_the_potts_energy_and_lower_it():
    u = project_simplex(np.random.default_rng(0).random((3, 12, 14)))
    partition, energies = appearance.dynamics(u.astype(np.float32), lam=0.8)
    v, weights = np.eye(3)[partition].transpose(2, 0, 1), np.outer([1, 2, 1], [1, 2, 1]) / 16
    smoothed = ndimage.convolve(v, weights[None], mode="reflect")
    expected = ((1 - 2 * u) * v).sum() + 0.8 * ((1 - v) * smoothed).sum()
    assert energies[-1] == pytest.approx(expected, abs=1e-3)
    assert len(energies) > 1
    assert (np.diff(energies) < 0).all()


def test_lines_a_pixel_wide_are_found_in_a_large_picture():
    truth = np.zeros((700, 700), bool)
    truth[50::100] = truth[:, 50::100] = True
    image = 0.6 - 0.5 * truth + 0.04 * np.random.default_rng(0).normal(size=truth.shape)
    scribbles = np.zeros(truth.shape, int)
    scribbles[150, 20:200] = scribbles[400:600, 450] = scribbles[550, 30:140] = 2
    scribbles[70:140, 100] = scribbles[352, 360:440] = scribbles[500, 560:640] = 1
    scribbles[260:340, 248] = scribbles[160:240, 600] = 1
    result = rkseg.segment(image, scribbles)
    assert result.many_objects
    assert dice(result.labels == 2, truth) > 0.9


def test_a_region_stays_if_it_is_sure_anywhere_whatever_its_size():
    second = np.zeros((40, 200), np.float32)
    second[2:22, 2:22] = second[30, 50:90] = 0.6
    second[30, 50] = second[35, 100] = 0.95
    partition = (second > 0.5).astype(np.uint8)
    appearance._drop_doubtful(partition, np.array([1 - second, second]), 0.8)
    assert (partition[3, 3], partition[30, 89], partition[35, 100]) == (0, 1, 1)


@pytest.mark.parametrize("shrunk", [False, True])
def test_several_marked_spots_pick_appearance_unless_overruled(monkeypatch, shrunk):
    if shrunk:
        monkeypatch.setattr(modes, "_SMALL", 30_000)
        monkeypatch.setattr(modes, "_SIDE", 150)
    image, scribbles, truth = spots(2)
    picked, overruled = (rkseg.segment(image, scribbles, many_objects=m) for m in (None, False))
    assert (picked.many_objects, overruled.many_objects) == (True, False)
    assert dice(picked.labels == 2, truth) > 0.93
    assert ndimage.label(overruled.labels == 2)[1] == 4
    asked = rkseg.segment(image, scribbles, many_objects=True)
    np.testing.assert_array_equal(picked.labels, asked.labels)


def test_one_stroke_or_one_solid_object_keeps_to_the_marked_objects():
    assert not rkseg.segment(*spots(strokes=1)[:2]).many_objects
    for seed in range(3):
        image, mask = simulate.scene(128, seed=seed)
        assert not rkseg.segment(image, simulate.scribbles(mask, seed=seed)).many_objects


def test_halves_keep_strokes_whole_and_lone_ones_in_both():
    scribbles = np.array([[1] * 9 + [0, 2, 2, 0, 2, 2, 2, 0, 2]])
    half = choice.halves(examples.parse(scribbles, scribbles, 0))
    assert half.tolist() == [2] * 9 + [1, 1, 0, 0, 0, 0]


def test_many_objects_in_a_volume_from_strokes_in_one_slice():
    z, y, x = np.indices((24, 72, 72))
    truth = (z % 12 - 6) ** 2 + (y % 12 - 6) ** 2 + (x % 12 - 6) ** 2 < 12
    image = truth + 0.1 * np.random.default_rng(0).normal(size=truth.shape)
    scribbles = np.zeros(truth.shape, int)
    scribbles[6, 12, :60] = scribbles[6, 48, 10:] = 1
    for i in (6, 30, 54):
        scribbles[6, i, i - 2 : i + 3] = 2
    result = rkseg.segment(image, scribbles)
    assert result.many_objects
    assert ndimage.label(result.labels == 2)[1] == 72
