"""`rkseg train` on ECSSD with each loss, cross-validated so that 0001-0900 are each scored once.

Every arm has the network, the crops and the steps that the default plans, and its last weights
count. The arms of one fold share its seed and its simulated scribbles. An arm with a weight has
five trials on 0901-1000, each a quarter of the steps long.

`rkseg.book.Folds` gives a lead, in pooled mIoU over the folds. Its interval is chapter 12's, with
the folds as the seeds. Their spread is measured on 0901-1000, which every fold's network is scored
on, so that the folds' own images play no part in it. The appendix's rule gives the verdict.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rkseg import datasets
from rkseg._base.atomic import write_atomically
from rkseg.book import Folds, miou
from rkseg.book._folds import COUNTS
from rkseg.datasets import Sample
from rkseg.learning import Run
from rkseg.learning._planning import Options, make_plan
from rkseg.learning._survey import Survey, survey
from rkseg.losses import chan_vese, gated_crf

from . import jobs, table
from .jobs import Candidates, Job
from .table import Table

DATA: tuple[str, ...] = ("ecssd",)
FOLDS = {1: slice(0, 200), 2: slice(200, 433), 3: slice(433, 666), 4: slice(666, 900)}
ARMS = {
    "best": Candidates(),
    "pce": Candidates(),
    "ce": Candidates(),
    "potts": Candidates((0.015, 0.05, 0.15, 0.5, 1.5)),
    "potts-lam0": Candidates((0,)),
    "gated-crf": Candidates((0.5, 2, 8), others=(2, 1, 4)),  # Its width, scaled to 96 pixels
    "pce-cv": Candidates((0.25, 1, 4), others=(1000, 100, 10)),  # 1 over the weight of TV
    "ncut": Candidates((0.025, 0.1, 0.4, 1.6, 6.4)),
    "kcut": Candidates((0.0125, 0.05, 0.2, 0.8, 3.2)),
}
#: Of the arms that are not named after their loss
_OPTIONS: dict[str, Options] = {
    "best": {},
    "potts-lam0": {"loss": "potts"},
}


def arms(data: str) -> dict[str, Candidates]:
    return ARMS


def repeats(data: str) -> Sequence[int]:
    return [*FOLDS]


@cache
def images(*splits: str) -> list[Sample]:
    return [sample for split in splits for sample in datasets.load_ecssd(split)]


@cache
def training_set(fold: int) -> tuple[list[Sample], Survey]:
    samples = images("test", "train").copy()
    del samples[FOLDS[fold]]
    return samples, survey(samples, 2)


def fit(job: Job) -> Run:
    """A trial learns from the first fold's training images."""
    fold = job.repeat or 1
    options = _OPTIONS.get(job.arm, {"loss": job.arm}) | {"seed": fold - 1}
    if job.weight is not None:
        options |= {"weight": job.weight}
    with_other: dict[str, Callable] = {
        "gated-crf": partial(gated_crf, sigma=job.other or 0),
        "pce-cv": partial(chan_vese, ratio=job.other or 0),
    }
    samples, found = training_set(fold)
    return jobs.train(job, samples, make_plan(found, options), with_other.get(job.arm))[0]


def counted(run: Run, samples: Sequence[Sample]) -> NDArray[np.int64]:
    """(COUNTS, images)"""
    pairs = ((run.predict(sample.image) == 1, sample.mask == 1) for sample in samples)
    return np.array([[np.sum(x) for x in (m & t, ~m & ~t, m != t, m > t)] for m, t in pairs]).T


def pooled(counts: NDArray[np.int64]) -> float:
    return float(miou(counts.sum(axis=1, dtype=float)))


def trial(job: Job) -> float:
    return round(pooled(counted(fit(job), images("validation"))), 2)


def score(job: Job) -> None:
    arm, fold = job.arm, job.repeat or 1
    if Table("crossvalidation.csv").find(arm=arm, fold=fold):
        return
    run = fit(job)
    counts = counted(run, images("test", "train")[FOLDS[fold]])
    validation = pooled(counted(run, images("validation")))
    Table("crossvalidation.csv", quiet=True).add(
        arm=arm,
        fold=fold,
        miou=round(pooled(counts), 2),
        validation_miou=round(validation, 2),
        **{name: " ".join(map(str, each)) for name, each in zip(COUNTS, counts, strict=True)},
    )
    summarise()


def summarise() -> None:
    """Write a row for each arm. The first fold is ECSSD's test split."""
    folds = Folds()
    rows = [
        {
            "arm": arm,
            "folds": len(own),
            "test_miou": own.miou.get((arm, 1)),
            "miou": round(folds.miou(arm), 4) if len(own) == len(FOLDS) else None,
            "validation_miou": round(own.validation_miou.mean(), 2),
        }
        for arm, own in folds.runs.groupby("arm")
    ]
    text = pd.DataFrame(rows).to_csv(index=False, lineterminator="\n")
    write_atomically({table.RESULTS / "study.csv": text.encode()})
    print(text)
