"""The training study of chapters 11 to 14: every arm of arms.py, with three seeds.

A trial has the first seed and is scored on the validation images, never on the test images. Every
run is scored with its last weights.
"""

import json
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import torch

from rkseg import learning
from rkseg._base.atomic import write_atomically
from rkseg._base.checks import NO_LABEL
from rkseg.learning import _devices

from . import pretrained, study_scores, table
from .arms import (
    ARMS,
    DEPTH,
    EPOCHS,
    SIZE,
    WIDTH,
    WORK,
    loss_of,
    samples,
    square,
    training_masks,
    training_set,
)
from .jobs import Candidates, Job
from .table import Table

DATA: tuple[str, ...] = ("ecssd",)
_SPLITS = ("test", "validation")
KEPT = ("potts", "pce", "best")  # Their first networks are stored with the book.


def arms(data: str) -> dict[str, Candidates]:
    return {
        name: Candidates(those_of=arm.weights)
        if isinstance(arm.weights, str)
        else Candidates(arm.weights, pilot=arm.pilot)
        for name, arm in ARMS.items()
    }


def repeats(data: str) -> Sequence[int]:
    return range(3)


def fit(job: Job) -> tuple[torch.nn.Module, learning.Batch, list[dict[str, float]], float]:
    """The network, its data, its history and the seconds that it took."""
    arm, weight, seed = ARMS[job.arm], job.weight or 0.0, job.repeat or 0
    dino = arm.membership == "dino"
    data = training_set("paper" if dino else arm.membership, arm.density, seed)
    encoding = 0.0
    if arm.encoder != "none":  # The features are shared, and count in full for every run.
        encoding = pretrained.inputs("train")[1] + pretrained.inputs("train", True)[1]
    start = time.perf_counter()
    if dino:
        data = pretrained.with_dino_memberships(data)
    if arm.loss == "ce":
        data = replace(data, masks=training_masks())
    network: torch.nn.Module = learning.UNet(width=WIDTH, depth=DEPTH, seed=seed)
    seen, loss, epochs = data, loss_of(arm, weight), EPOCHS
    if arm.encoder != "none":
        network, seen = pretrained.Decoder(seed), pretrained.both_ways(data)
        loss, epochs = pretrained.on_pixels(loss), EPOCHS // 2

    # Named by the settings, so that arms that coincide share one run.
    settings = arm.loss, weight, arm.sigma, arm.membership, arm.density, arm.encoder, seed
    stem = "_".join(f"{x:g}" if isinstance(x, int | float) else x for x in settings)
    WORK.mkdir(parents=True, exist_ok=True)
    history = learning.train(
        network.to(_devices.best()),
        seen,
        loss,
        epochs=epochs,
        mirror=arm.encoder == "none",
        seed=seed,
        checkpoint=WORK / f"{stem}.npz",
        progress=False,
    )
    if not (timing := WORK / f"{stem}.json").exists():
        write_atomically({timing: json.dumps(encoding + time.perf_counter() - start).encode()})
    return network, data, history, json.loads(timing.read_text())


@cache
def _inputs(split: str, encoder: str) -> torch.Tensor:
    if encoder != "none":
        return pretrained.inputs(split)[0]
    return torch.stack([square(sample.image, SIZE) for sample in samples(split)])


def _probabilities(network: torch.nn.Module, job: Job, split: str) -> torch.Tensor:
    return study_scores.probabilities(network, _inputs(split, ARMS[job.arm].encoder))


def trial(job: Job) -> float:
    small = _probabilities(fit(job)[0], job, "validation")
    return study_scores.on_split(small, "validation")[0]["validation_miou"]


def final(job: Job) -> tuple[dict[str, Any], dict[str, list[int]], list[dict[str, float]]]:
    """The run's row, its counts for each test and validation image, and its history."""
    arm, weight, seed = ARMS[job.arm], job.weight or 0.0, job.repeat or 0
    network, data, history, seconds = fit(job)
    if job.arm in KEPT and seed == 0 and isinstance(network, learning.UNet):
        learning.save_network(network, table.RESULTS / f"{job.arm}.npz")
    row: dict[str, Any] = {"arm": job.arm, "seed": seed}
    counts: dict[str, list[int]] = {}
    for split in _SPLITS:
        scores, each = study_scores.on_split(_probabilities(network, job, split), split)
        row |= scores
        counts = {name: counts.get(name, []) + values for name, values in each.items()}
    row |= study_scores.on_training_images(_probabilities(network, job, "train"), data.memberships)
    device = _devices.best()
    row |= {
        "loss": arm.loss,
        "weight": float(weight),
        "sigma": arm.sigma if arm.loss.startswith("potts") else "",
        "membership": arm.membership,
        "encoder": arm.encoder,
        "scribbled": round(100 * (data.scribbles != NO_LABEL).float().mean().item(), 2),
        "scribbled_foreground": round(
            100 * data.scribbles[data.scribbles != NO_LABEL].float().mean().item(), 2
        ),
        "size": SIZE,
        "parameters": sum(weights.numel() for weights in network.parameters()),
        "epochs": len(history),
        "device": device.type,
        "precision": str(_devices.fast_dtype(device) or torch.float32).removeprefix("torch."),
        "threads": torch.get_num_threads(),
        "seconds": round(seconds),
    }
    return row, counts, history


def score(job: Job) -> None:
    key = {"arm": job.arm, "seed": job.repeat}
    if Table("study_seeds.csv").find(**key):
        return
    row, counts, history = final(job)
    test, validation = map(study_scores.truth_counts, _SPLITS)
    _add_counts({"arm": "truth", "seed": 0}, {name: test[name] + validation[name] for name in test})
    _add_counts(key, counts)
    curves = Table("study_curves.csv", quiet=True)
    for term in history[0]:
        if not curves.find(**key, term=term):
            values = {str(n): "" for n in range(1, EPOCHS + 1)}
            values |= {str(n): f"{epoch[term]:.4f}" for n, epoch in enumerate(history, start=1)}
            curves.add(**key, term=term, **values)
    Table("study_seeds.csv").add(**row)


def _add_counts(key: dict[str, Any], counts: dict[str, list[int]]) -> None:
    stored = Table("study_images.csv", quiet=True)
    names = [sample.name for split in _SPLITS for sample in samples(split)]
    for count, values in counts.items():
        if not stored.find(**key, count=count):
            stored.add(**key, count=count, **dict(zip(names, values, strict=True)))
