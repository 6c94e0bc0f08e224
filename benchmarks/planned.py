"""`rkseg train` on cardiac scans and on pictures from the laboratory, beside its rivals.

Every arm has the network, the crops, the steps and the clean-up that the default plans. A trial has
a quarter of the steps. A peer's weight is its blur.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage import measure

from rkseg import datasets, metrics
from rkseg.datasets import Sample
from rkseg.learning._intensities import Intensities
from rkseg.learning._plan import Plan, Regime
from rkseg.learning._planning import Options, make_plan
from rkseg.learning._preprocessing import sliced
from rkseg.learning._survey import survey
from rkseg.learning._teachers import Teacher

from . import jobs, trained_peers
from .jobs import Candidates, Job
from .search import climb
from .table import Table

DATA: tuple[str, ...] = ("acdc", "nuclei", "cracks", "membranes", "retina")
ARMS = {
    "default": Candidates(),
    "pce": Candidates(),
    "no-prior": Candidates(),
    "ce": Candidates(),
    "gated-crf": Candidates((0.5, 2, 8)),
    "potts": Candidates((0.05, 0.15, 0.5)),
}
KERNEL: dict[str, list[Any]] = {
    "sigma_intensity": [0.025, 0.05, 0.1, 0.2, 0.4, 0.8],
    "sigma_space": [1.25, 2.5, 5, 10, 20, 40, 80, 160, math.inf],
    "radius": [0, 1, 2],
    "gamma": [1e-5, 1e-4, 1e-3, 1e-2],
}
ACDC_SPACING = (6, 1, 1)  # Typical, in pixels: the files give none.
Predictor = Callable[[NDArray], NDArray]


def arms(data: str) -> dict[str, Candidates]:
    peers = dict.fromkeys(trained_peers.PEERS, Candidates(trained_peers.BLURS))
    return ARMS if data == "acdc" else ARMS | peers


def repeats(data: str) -> Sequence[int]:
    return range(1, 6) if data == "acdc" else [1]


@cache
def split(data: str, fold: int | None) -> tuple[list[Sample], list[Sample]]:
    """The samples to train on and to score. A fold of None is the split for tuning."""
    if data == "acdc":
        others = (f for f in range(1, 6) if f != (fold or 1))
        return [s for f in others for s in datasets.load_acdc(f)], [*datasets.load_acdc(fold or 1)]
    first = list(datasets.load_laboratory(data, "tune"))
    if fold:
        return first, [*datasets.load_laboratory(data, "report")]
    return (first[:4], first[4:]) if data == "retina" else (first[::2], first[1::2])  # By child


def dice(found: NDArray, sample: Sample) -> list[float]:
    scores = metrics.dice(found, sample.mask)
    return [scores.get(k, 1.0) for k in range(1, 4 if found.ndim == 3 else 2)]


def largest_pieces(found: NDArray) -> NDArray:
    """Each class's, for an anatomy that is known to be in one piece."""
    kept = np.zeros_like(found)
    for k in np.unique(found[found > 0]):
        pieces = measure.label(found == k)
        kept[pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()] = k
    return kept


def teacher(kernel: dict[str, Any]) -> Teacher:
    return Teacher("paper", kernel | {"points": 300})


def tuned_kernel(data: str) -> dict[str, Any]:
    """The setting whose membership has the best Dice on some planes of the tuning split."""
    table, planes = Table("planned_kernel.csv"), []
    for sample in split(data, None)[1][::3]:
        assert sample.scribbles is not None
        channels = sample.image.shape[-1] if sample.image.ndim > sample.mask.ndim else 1
        plan = Plan(regime=Regime.LARGE_OBJECTS, channels=channels, intensities=Intensities())
        slices = sliced(sample, sample.mask.ndim, plan)
        middle = len(slices.pixels) // 2
        strokes, mask = (slices.laid_out(x)[middle] for x in (sample.scribbles, sample.mask))
        planes.append((np.moveaxis(slices.working(middle, channels), 0, -1), strokes, mask))

    def mean_dice(setting: dict[str, Any]) -> float:
        scores = []
        for image, strokes, mask in planes:
            u = teacher(setting).membership(image, strokes, 1 + mask.max(), None)
            found = u.argmax(axis=0)
            scores += [x for k, x in metrics.dice(found, mask).items() if k]
        return round(float(np.mean(scores)), 4)

    def quality(setting: dict[str, Any]) -> float:
        row = table.find(data=data, **setting) or table.add(
            data=data, **setting, dice=mean_dice(setting)
        )
        return float(row["dice"])

    return climb(KERNEL, (0.2, 20, 1, 1e-4), quality, gain=0.002, sweeps=2)


@cache
def fitted_peer(data: str, arm: str, fold: int | None) -> tuple[trained_peers.Peer, float]:
    start = time.process_time()
    return trained_peers.PEERS[arm](split(data, fold)[0]), time.process_time() - start


def fit(job: Job) -> tuple[Predictor, float]:
    """A trained predictor, and the seconds of processor time that it took, over all restarts."""
    if job.arm in trained_peers.PEERS:
        peer, seconds = fitted_peer(job.data, job.arm, job.repeat)
        return lambda image: peer(image, job.weight or 0), seconds
    options: Options = {} if job.arm in ("default", "no-prior") else {"loss": job.arm}
    if job.weight is not None:
        options["weight"] = job.weight
    samples = split(job.data, job.repeat)[0]
    plan = make_plan(survey(samples, 4 if job.data == "acdc" else 2), options)
    if job.arm == "no-prior":
        plan = replace(plan, background=None)
    if job.arm == "potts":
        plan = replace(plan, teacher=teacher(tuned_kernel(job.data)))
    run, seconds = jobs.train(job, samples, plan)
    return run.predict, seconds


def trial(job: Job) -> float:
    predict = fit(job)[0]
    return round(float(np.mean([dice(predict(s.image), s) for s in split(job.data, None)[1]])), 4)


def score(job: Job) -> None:
    data, arm, fold = job.data, job.arm, job.repeat
    name = "acdc.csv" if data == "acdc" else "planned.csv"
    key: dict[str, Any] = (
        {"arm": arm, "fold": fold} if data == "acdc" else {"arm": arm, "data": data}
    )
    stored = Table(name)
    if not (left := [s for s in split(data, fold)[1] if not stored.find(**key, case=s.name)]):
        return
    predict, seconds = fit(job)
    columns: Sequence[str] = ("dice_rv", "dice_myo", "dice_lv") if data == "acdc" else ("dice",)
    for sample in left:
        found, spacing = predict(sample.image), ACDC_SPACING if data == "acdc" else None
        scores = {c: round(x, 4) for c, x in zip(columns, dice(found, sample), strict=True)}
        if data == "acdc":
            scores["largest"] = round(float(np.mean(dice(largest_pieces(found), sample))), 4)
        else:
            scores["area_ratio"] = round(float(found.sum() / sample.mask.sum()), 3)
        gaps = [
            metrics.hausdorff(found == k, sample.mask == k, spacing=spacing)
            for k in range(1, 1 + len(columns))
        ]
        known = [gap for gap in gaps if not math.isnan(gap)]
        hd95 = round(float(np.mean(known)), 2) if known else ""
        Table(name, quiet=True).add(
            **key, case=sample.name, **scores, hd95=hd95, seconds=round(seconds)
        )
