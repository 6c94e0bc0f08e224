"""One training run of a benchmark, which continues from _runs/ and keeps its time over restarts."""

import signal
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rkseg.datasets import Sample, TrainingData
from rkseg.io import Label
from rkseg.learning import Run, _run_folder
from rkseg.learning._folder_training import carry_out
from rkseg.learning._plan import Plan
from rkseg.learning._run_file import Description
from rkseg.losses import Loss

from .table import RESULTS

WORK = RESULTS.parents[1] / "_runs" / "planned"
_TRIAL = 4  # A trial has this many times fewer steps.


@dataclass(frozen=True)
class Candidates:
    weights: tuple[float | None, ...] = (None,)  # None is the plan's own.
    #: Values of a second parameter. The first is its authors', and the weights are tried with it.
    others: tuple[float | None, ...] = (None,)
    those_of: str | None = None  # The arm whose choice it takes
    pilot: bool = False  # Tried on the tuning split, and taken no further


@dataclass(frozen=True)
class Job:
    data: str
    arm: str
    weight: float | None = None
    other: float | None = None
    repeat: int | None = None  # The seed or the fold. None is a trial.


def train(
    job: Job, samples: Sequence[Sample], plan: Plan, loss: Loss | None = None
) -> tuple[Run, float]:
    """The finished run, and the seconds of processor time that it took."""
    if job.repeat is None:
        plan = replace(plan, cycles=(plan.cycles[0] // _TRIAL,))
    name = f"{job.data}-{job.arm}-{job.weight}-{job.other}-{job.repeat}"
    folder, clock, start = WORK / name, WORK / f"{name}.seconds", time.process_time()
    classes = tuple(Label(k) for k in range(plan.classes))
    WORK.mkdir(parents=True, exist_ok=True)
    # So that the time of a run that is stopped counts too
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _run_folder.held(folder) as old:
            run = carry_out(
                old or Description(plan, classes), TrainingData(samples, classes), folder, loss
            )
    finally:
        signal.signal(signal.SIGTERM, before)
        with clock.open("a") as file:
            print(time.process_time() - start, file=file)
    return run, sum(map(float, clock.read_text().split()))
