"""``rkseg train``, ``evaluate`` and ``predict``."""

import argparse
import os
import sys
from pathlib import Path

from .. import learning
from .._base import printable
from . import score


def train(arguments: argparse.Namespace) -> str:
    options = {name: x for name, x in vars(arguments).items() if name != "command"}
    run = learning.train_folder(**options)
    if int(os.environ.get("RANK", 0)):  # Of the processes that torchrun starts, the first speaks.
        return ""
    outcome = ", and failed" if run.failure else ""
    return f"trained {run.progress.partition(' of ')[2]}{outcome}; the run is in {arguments.output}"


def evaluate(arguments: argparse.Namespace) -> str:
    score.check_table(arguments.csv)
    scores = _open(arguments.run).evaluate(arguments.data, split=arguments.split)
    return score.reported(scores, arguments.csv)


def predict(arguments: argparse.Namespace) -> str:
    outcome = learning.predict_files(
        _open(arguments.run),
        arguments.images,
        arguments.output,
        overlay=arguments.overlay,
        overwrite=arguments.overwrite,
    )
    report = f"wrote {len(outcome.written)} masks in {arguments.output}"
    for line in (*outcome.notes, *(f"rkseg: {failure}" for failure in outcome.failures[:-1])):
        _say(line)
    if outcome.failures:
        others = f"; {report} for the other images" if outcome.written else ""
        raise ValueError(outcome.failures[-1] + others)
    return report


def _open(folder: Path) -> learning.Run:
    run = learning.load_run(folder)
    if not run.finished:
        _say(f"this run has finished {run.progress}")
    if run.failure:
        _say(run.failure)
    return run


def _say(text: str) -> None:
    print(*printable(text).splitlines(), file=sys.stderr)
