import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import ndimage

from rkseg.datasets import Sample
from rkseg.learning import _crops, _store
from rkseg.learning._intensities import Intensities
from rkseg.learning._plan import Plan, Regime
from tests.learning.scenes import cells, organ

PLAN = Plan(regime=Regime.SMALL_OBJECTS, channels=1, intensities=Intensities(), turn=True)


def stored(samples, plan, file, unscribbled=()):
    store = _store.Store(plan, file)
    store.add_all(samples)
    store.add_unscribbled(unscribbled)
    return store


def drawn_from(store, count):
    return _crops.Crops(store, replace(store.plan, batch_size=count)).draw(0)


@pytest.fixture
def file(tmp_path):
    with open(tmp_path / "planes", "w+b") as opened:
        yield opened


@pytest.mark.parametrize("change", [{}, {"shrink": 2}, {"regime": Regime.SCENES, "turn": False}])
def test_strokes_memberships_and_features_follow_the_image(file, monkeypatch, change):
    class Teacher:
        def membership(self, image, *others):
            return np.stack([image[..., 0] < 0.5, image[..., 0] >= 0.5])

    def encoded(x):
        return torch.nn.functional.avg_pool2d(x[None], 8, ceil_mode=True)[0].half()

    monkeypatch.setattr(_store, "encoded", encoded)
    monkeypatch.setattr(_crops, "_relit", lambda images, rng: images)
    plan = replace(PLAN, encoder="dinov2", teacher=Teacher(), **change)
    draw = drawn_from(stored([cells(0, (128, 192), 12)], plan, file), 16)
    batch, features = draw.batch, draw.features
    bright, drawn = batch.images[:, 0] > 0.5, batch.scribbles != 255
    assert set(batch.scribbles.unique().tolist()) == {0, 1, 255}
    assert (batch.scribbles == bright)[drawn].float().mean() > 0.98
    assert ((batch.memberships[:, 1] > 0.5) == bright).float().mean() > 0.98
    pooled = torch.nn.functional.avg_pool2d(batch.images, 8)
    assert np.corrcoef(pooled.ravel(), features.ravel())[0, 1] > 0.9


def test_sampling_agrees_with_scipy(file):
    data = stored([cells(0)], PLAN, file)
    whole = data.scribbled[0].maps[:, :][..., 0].astype(float)
    grid = np.random.default_rng(0).uniform([30, -9], [95, 40], (9, 9, 2))
    expected = ndimage.map_coordinates(whole, grid.T[::-1], order=1, mode="grid-constant").T
    found = _crops.sample(data.scribbled[0].maps, torch.tensor(grid).float().permute(2, 0, 1))[0]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_rare_class_is_in_a_good_share_of_the_crops(file):
    strokes = np.full((600, 600), 255)
    strokes[50::100], strokes[20, 500:508] = 0, 1
    data = stored([Sample("a", np.eye(600), None, strokes)], PLAN, file)
    batch = drawn_from(data, 64).batch
    assert (batch.scribbles == 1).flatten(1).any(dim=1).sum() > 15  # By chance, one would be.


def test_held_back_strokes_are_not_trained_on(file):
    samples = [cells(seed) for seed in range(4)]
    data = stored(samples, replace(PLAN, held_back=0.3), file)
    assert len(data.held_back) > 4
    for stroke in data.held_back:
        where = tuple(stroke.places.T)
        assert (samples[stroke.plane].scribbles[where] == stroke.label).all()
        assert (data.scribbled[stroke.plane].labels[:, :][where] == 255).all()


def test_slices_and_images_with_no_stroke_are_drawn_only_if_the_plan_says_so(file):
    bare, plan = Sample("bare", organ(1).image, None), replace(PLAN, volumes=True)
    assert len(stored([organ(0)], plan, file, [bare]).planes) == 5
    store = stored([organ(0)], replace(plan, unscribbled=True), file, [bare])
    volumes = np.array([plane.maps[:, :][..., 0] for plane in store.planes]).reshape(2, -1)
    for index, volume in enumerate(volumes):
        assert np.corrcoef(volume, organ(index).image.ravel())[0, 1] > 0.999
    rng = np.random.default_rng(0)
    unscribbled = [_crops._place(store, plan, rng)[0].labels is None for _ in range(2000)]
    assert np.mean(unscribbled) == pytest.approx(0.25 * 7 / 12, abs=0.03)


def test_the_images_are_not_kept_in_memory(file):
    sample = cells(0, (256, 256))
    tracemalloc.start()
    data = stored([sample] * 20, PLAN, file)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert len(data.scribbled) == 20
    assert kept < 20 * sample.image.nbytes / 10
