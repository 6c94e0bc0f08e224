"""The experiments with `rkseg train`, from end to end, on a few generated scenes."""

import numpy as np
import pytest
import torch

from benchmarks import table
from benchmarks.experiments import __main__ as command
from benchmarks.experiments import data, design, runner, scoring, training
from rkseg import learning, metrics, simulate
from rkseg.book import Experiment, _experiment
from rkseg.datasets import Sample
from rkseg.learning._plan import Regime
from tests.learning.scenes import cells

OPTIONS = {"steps": 6, "width": 2, "batch_size": 2}


def scene(seed):
    """One disc, in a picture of its own shape, with strokes that are far apart."""
    rng, shape = np.random.default_rng(seed), (400, 400 + 90 * (seed % 3))
    rows, columns = np.indices(shape)
    mask = np.uint8(np.hypot(rows - 200, columns - 200) < 110)
    image = np.uint8(60 + 100 * mask[..., None] + rng.integers(60, size=(*shape, 3)))
    strokes = np.full(shape, 255, np.uint8)
    strokes[200, 160:240], strokes[20, 30:370] = 1, 0
    return Sample(str(seed), image, mask, strokes)


@pytest.fixture(params=[scene, cells])
def samples(request, tmp_path, monkeypatch):
    made = [request.param(seed) for seed in range(4)]

    def split(name, tuning, ink=1.0):
        return data.Split(2, made, {data.TUNING if tuning else "test": made})

    for module in (runner, scoring, training):
        monkeypatch.setattr(module, "split", split)
    for module in (runner, training):
        monkeypatch.setattr(module, "WORK", tmp_path)
    for module in (table, _experiment):
        monkeypatch.setattr(module, "RESULTS", tmp_path)
    monkeypatch.setattr(scoring, "prepared", scoring.prepared.func)
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    monkeypatch.setenv("RKSEG_CACHE", str(tmp_path / "cache"))
    methods = {name: design.Method(name) for name in ("pce", "consistency", "ce", "pseudo-label")}
    methods["potts"] = design.Method("potts", (0.05, 50))
    monkeypatch.setitem(design.EXPERIMENTS, "toy", design.Experiment("toy", 2, methods, OPTIONS))
    yield made
    runner.surveyed.cache_clear()
    training._store.cache_clear()


def test_networks_trained_side_by_side_are_those_of_rkseg_train(samples, tmp_path):
    runs = [(name, None) for name in design.EXPERIMENTS["toy"].methods]
    for (loss, _), ours in runner.carry_out("toy", runs, seed=1, tuning=False).items():
        folder = tmp_path / loss
        learning.train_folder(samples, folder, loss=loss, seed=1, progress=False, **OPTIONS)
        alone = learning.load_network(folder / "network.npz")
        torch.testing.assert_close(ours.state_dict(), alone.state_dict(), atol=1e-5, rtol=1e-4)


def test_the_stored_score_is_that_of_the_predictors_own_masks(samples, monkeypatch):
    monkeypatch.setitem(OPTIONS, "steps", 80)
    monkeypatch.setitem(OPTIONS, "width", 8)
    (predictor,) = runner.carry_out("toy", [("pce", None)], seed=0, tuning=False).values()
    masks, truths = [predictor.indices(s) for s in samples], [s.mask for s in samples]
    assert all(0 < mask.mean() < 1 for mask in masks)
    if predictor.plan.regime is Regime.SCENES:
        expected = metrics.pooled(masks, truths).miou
        missed = sum((t > m).sum() for m, t in zip(masks, truths, strict=True)) / sum(
            t.sum() for t in truths
        )
        assert Experiment("toy", measure="missed").means["pce"] == pytest.approx(
            100 * missed, abs=0.05
        )
    else:
        expected = np.mean([metrics.dice(m, t)[1] for m, t in zip(masks, truths, strict=True)])
    assert Experiment("toy").means["pce"] == pytest.approx(100 * expected, abs=0.05)
    assert (predictor.plan.regime is Regime.SCENES) == (samples[0].image.ndim == 3)


def test_it_tunes_scores_and_then_has_nothing_left(samples, monkeypatch):
    command.main(["toy", "--methods", "potts"])
    trials = runner.stored().query("images == 'tuning'").set_index("weight").score
    assert sorted(trials.index) == [0.05, 50]
    assert Experiment("toy").weights["potts"] == trials.idxmax()
    assert Experiment("toy").scores.shape == (1, 2)
    monkeypatch.delattr(training, "trained")
    command.main(["toy", "--methods", "potts"])


def test_a_lead_in_dice_has_the_interval_of_compare(samples, monkeypatch):
    """The bootstrap of a mean agrees with the closed form, but for the luck of its draws."""
    dice = np.random.default_rng(0).uniform(0.5, 1, (2, 3, len(samples)))
    for seed in range(3):
        values = dice[:, seed].T[..., None]
        sums = {"dice": np.stack([values, np.ones_like(values)], axis=2)}
        runner.store("toy", [["toy", name, None, seed, 1, "cpu"] for name in "ab"], {"test": sums})
    ours, theirs = Experiment("toy").lead("a", "b"), metrics.compare(*(100 * dice))
    assert ours.mean == pytest.approx(theirs.mean, abs=0.01)
    assert ours.high - ours.mean == pytest.approx(theirs.high - theirs.mean, rel=0.04)


def test_the_stored_runs_are_in_the_design_and_none_is_there_twice():
    rows = runner.stored().query("steps > 0 and images == 'test' and measure in ('miou', 'dice')")
    planned = {
        (name, method, seed)
        for name, experiment in design.EXPERIMENTS.items()
        for method in experiment.methods
        for seed in range(experiment.seeds)
    }
    runs = [*zip(rows.experiment, rows.method, rows.seed, strict=True)]
    assert len(runs) == len({*runs} & planned) > 0


def test_the_scribbles_are_those_that_rkseg_train_simulates(monkeypatch):
    from rkseg.learning._labels import strokes_on

    masked = [Sample(str(n), *simulate.scene(80, seed=n)) for n in range(3)]
    monkeypatch.setattr(data, "_masked", lambda name: masked)
    monkeypatch.setattr(data, "_strokes", data._strokes.func)
    for seed, sample in enumerate(data._scribbled("toy", 1.0)):
        theirs = strokes_on(masked[seed], masked[seed].mask.astype(np.uint8)[None], seed)
        assert np.array_equal(sample.scribbles, theirs[0])
