"""The rows for methods without a network. They have one seed."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

import rkseg
from rkseg._base.checks import NO_LABEL
from rkseg._base.resampling import resampled, resampled_strokes
from rkseg.datasets import Sample
from rkseg.learning._plan import Plan
from rkseg.learning._preprocessing import sliced_sample

from . import classical, runner, scoring
from .data import TRAINING, TUNING, WORK, split
from .design import EXPERIMENTS, LABORATORY
from .memberships import TEACHERS


def score(experiment: str) -> None:
    done = {*runner.stored().query("experiment == @experiment and images != @TUNING").method}
    for name in _names(experiment):
        if name not in done:
            (_classical if experiment in LABORATORY else _on_one_image)(experiment, name)


def _names(experiment: str) -> list[str]:
    """`u-NAME` is the membership that teaches the method NAME."""
    if experiment in LABORATORY:
        return [name for name in classical.BASELINES if name != "frangi" or experiment == "retina"]
    if experiment == "study-encoder":
        methods = EXPERIMENTS[experiment].methods.items()
        return ["solver", "u-potts", *(f"u-{n}" for n, m in methods if m.weights == "potts")]
    return ["u-potts", "solver"] if experiment == "study-scratch" else []


def _classical(data: str, name: str) -> None:
    make, candidates = classical.BASELINES[name]

    def scored(images: str, values: tuple[float, ...]) -> scoring.Sums:
        found = split(data, images == TUNING)
        predict = make(found.samples)
        sums = scoring.by_dice(
            lambda s: [predict(s.image, x) for x in values], found.scored[images]
        )
        runner.store(data, [[data, name, x, 0, 0, "cpu"] for x in values], {images: sums})
        return sums

    by_candidate = scored(TUNING, candidates)["dice"][:, :, 0, 0].mean(axis=0)
    scored("test", (candidates[by_candidate.argmax()],))


def _on_one_image(experiment: str, name: str) -> None:
    """On the training images, from the strokes that the networks learn from."""
    learner = runner.learner(experiment, ("potts" if name == "solver" else name[2:], None), False)
    mask_of = _solved if name == "solver" else partial(_taught, learner.plan, learner.membership)

    def cases() -> Iterator[tuple[int, torch.Tensor, torch.Tensor]]:
        for position, sample in enumerate(split("ecssd", False, learner.ink).scored[TRAINING]):
            yield position, torch.from_numpy(mask_of(sample))[None], torch.from_numpy(sample.mask)

    sums = scoring.by_overlap(cases(), 2, details=True)
    runner.store("ecssd", [[experiment, name, None, 0, 0, "cpu"]], {TRAINING: sums})


def _solved(sample: Sample) -> NDArray:
    strokes = np.asarray(sample.scribbles)
    return rkseg.segment(sample.image, strokes, unlabelled=NO_LABEL, method="paper").labels


def _taught(plan: Plan, membership: str | None, sample: Sample) -> NDArray:
    image = sliced_sample(sample, 2, plan).working(0, plan.channels)
    strokes = resampled_strokes(np.asarray(sample.scribbles), image.shape[1:])
    teacher = TEACHERS[membership or "paper"]
    u = teacher.membership(np.moveaxis(image, 0, -1), strokes, 2, WORK / "memberships")
    return resampled(u, sample.mask.shape).argmax(axis=0)
