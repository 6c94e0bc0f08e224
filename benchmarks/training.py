"""The runner of chapter 12's two experiments.

    python -m benchmarks.training EXPERIMENT [ARM ...] [--data NAME ...] [--repeats N ...]

An arm with several candidate weights first tries each on the tuning split, and then any other
values of a second parameter. Only the best setting is scored, once for each seed or fold. Stored
rows are skipped, and an interrupted run continues from its checkpoint in _runs/.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import torch

from . import crossvalidation, study
from .jobs import Candidates, Job
from .table import Table

TRIALS = "training_trials.csv"


class Experiment(Protocol):
    """A module that says what is trained, and how it is scored."""

    DATA: tuple[str, ...]

    def arms(self, data: str) -> dict[str, Candidates]: ...
    def repeats(self, data: str) -> Sequence[int]: ...
    def trial(self, job: Job) -> float: ...  # Its score on the tuning split
    def score(self, job: Job) -> None: ...  # It stores the job's rows, unless they are there.


EXPERIMENTS: dict[str, Experiment] = {
    "study": study,
    "crossvalidation": crossvalidation,
}


def tuned(name: str, data: str, arm: str) -> Job:
    def quality(job: Job) -> float:
        key = {"experiment": name, "data": data, "arm": job.arm}
        key |= {"weight": f"{job.weight:g}", "other": f"{job.other:g}" if job.other else ""}
        if not (row := Table(TRIALS).find(**key)):
            score = EXPERIMENTS[name].trial(job)
            row = Table(TRIALS).add(**key, score=score)
        return float(row["score"])

    candidates = EXPERIMENTS[name].arms(data)[arm]
    if candidates.those_of:
        return replace(tuned(name, data, candidates.those_of), arm=arm)
    jobs = [Job(data, arm, weight, candidates.others[0]) for weight in candidates.weights]
    if len(jobs) == 1 and not candidates.pilot:
        return jobs[0]
    best = max(jobs, key=quality)
    return max((replace(best, other=other) for other in candidates.others), key=quality)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=EXPERIMENTS)
    parser.add_argument("arms", nargs="*", metavar="ARM", help="by default, all")
    parser.add_argument("--data", nargs="+", metavar="NAME", help="by default, all")
    parser.add_argument(
        "--repeats", type=int, nargs="*", help="seeds or folds; with none, only tune"
    )
    arguments = parser.parse_args(argv)
    experiment = EXPERIMENTS[arguments.experiment]
    torch.set_num_threads(1)
    for data in arguments.data or experiment.DATA:
        if data not in experiment.DATA:
            parser.error(f"there is no data {data}; choose from {', '.join(experiment.DATA)}")
        arms, repeats = experiment.arms(data), experiment.repeats(data)
        if unknown := set(arguments.arms) - set(arms):
            parser.error(f"there is no arm {min(unknown)}; choose from {', '.join(arms)}")
        if arguments.repeats is not None:
            repeats = [repeat for repeat in repeats if repeat in arguments.repeats]
        for arm in arguments.arms or arms:
            job = tuned(arguments.experiment, data, arm)
            for repeat in () if arms[arm].pilot else repeats:
                experiment.score(replace(job, repeat=repeat))


if __name__ == "__main__":
    main()
