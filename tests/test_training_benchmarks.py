"""Each training experiment runs from end to end, on a few generated scenes and for a few steps."""

import csv
from dataclasses import replace

import pytest
import torch

from benchmarks import arms, crossvalidation, jobs, study, table, training
from rkseg import datasets, simulate
from rkseg.book import _folds
from rkseg.learning._planning import make_plan


def scenes(*names):
    images_and_masks = (simulate.scene(32, seed=seed) for seed in range(4))
    return [
        datasets.Sample(
            f"{names} {n}", (255 * image.clip(0, 1)).astype("uint8"), mask, simulate.scribbles(mask)
        )
        for n, (image, mask) in enumerate(images_and_masks)
    ]


def forget_data():
    cached = arms.samples, arms.training_masks, arms.training_set, study._inputs
    for function in (*cached, crossvalidation.images, crossvalidation.training_set):
        function.cache_clear()


@pytest.fixture(autouse=True)
def _tiny(tmp_path, monkeypatch):
    def short(found, options):
        return replace(make_plan(found, options), cycles=(4,), width=2, batch_size=2)

    for module, name in ((table, "RESULTS"), (_folds, "RESULTS")):
        monkeypatch.setattr(module, name, tmp_path)
    for module in (arms, study, jobs):
        monkeypatch.setattr(module, "WORK", tmp_path / "work")
    monkeypatch.setattr(crossvalidation, "make_plan", short)
    monkeypatch.setattr(study, "EPOCHS", 2)
    monkeypatch.setattr(crossvalidation, "FOLDS", {1: slice(0, 4), 2: slice(4, 8)})
    monkeypatch.setattr(datasets, "load_ecssd", scenes)
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    yield
    forget_data()


@pytest.mark.parametrize(
    ("command", "scores", "trials", "rows"),
    [
        ("study ncut", "study_seeds.csv", 3, 1),
        ("crossvalidation gated-crf", "crossvalidation.csv", 5, 1),
    ],
)
def test_it_tunes_scores_and_then_has_nothing_left(
    tmp_path, monkeypatch, command, scores, trials, rows
):
    def stored(name):
        return list(csv.DictReader((tmp_path / name).read_text().splitlines()))

    arguments = [*command.split(), "--repeats", "1"]
    training.main(arguments)
    assert (len(stored(training.TRIALS)), len(stored(scores))) == (trials, rows)
    best = max(stored(training.TRIALS), key=lambda row: float(row["score"]))
    assert training.tuned(best["experiment"], best["data"], best["arm"]).weight == float(
        best["weight"]
    )
    monkeypatch.delattr(training.EXPERIMENTS[arguments[0]], "fit")
    training.main(arguments)
    assert len(stored(scores)) == rows
