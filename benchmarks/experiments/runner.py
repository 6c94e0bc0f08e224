"""Tune, train and score the methods of an experiment, and add their rows to the table."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock

from rkseg._base.atomic import write_atomically
from rkseg.learning import _devices, save_network
from rkseg.learning._planning import make_plan
from rkseg.learning._survey import Survey, survey

from .. import table
from . import scoring, training
from .data import TUNING, WORK, split
from .design import EXPERIMENTS
from .training import Learner

TABLE = "experiments.csv"
COLUMNS = ["experiment", "method", "weight", "seed", "steps", "device", "images", "measure"]
COLUMNS += ["score", "classes", "numerators", "denominators"]
_GROUPS = 50  # Of images. The bootstrap draws whole groups.
Run = tuple[str, float | None]  # A method, and its weight unless that is the plan's


def stored() -> pd.DataFrame:
    path = table.RESULTS / TABLE
    return pd.read_csv(path) if path.exists() else pd.DataFrame(columns=COLUMNS)


@cache
def surveyed(data: str, tuning: bool) -> Survey:
    found = split(data, tuning)
    return survey(found.samples, found.classes)


def learner(experiment: str, run: Run, tuning: bool) -> Learner:
    """A trial of a weight has half the steps."""
    (name, weight), design = run, EXPERIMENTS[experiment]
    method = design.methods[name]
    options = design.options | ({"loss": method.loss} if method.loss else {})
    plan = make_plan(surveyed(design.data, tuning), options)
    plan = replace(plan, **design.changes, **method.changes)
    if weight is not None:
        plan = replace(plan, weight=weight)
    if tuning and weight is not None:
        plan = replace(plan, cycles=(plan.cycles[0] // 2,))
    membership = method.membership or (plan.teacher.method if plan.teacher else None)
    return Learner(plan, method.function or plan.named_loss(), membership, method.ink)


def try_weights(experiment: str, names: Sequence[str]) -> None:
    """One seed of each candidate that these methods need, scored on the tuning split."""
    experiment = EXPERIMENTS[experiment].tuned_on or experiment
    methods, runs = EXPERIMENTS[experiment].methods, list[Run]()
    for name in names:
        weights = methods[name].weights
        if not isinstance(weights, str) and len(weights) > 1:
            runs += [(name, weight) for weight in weights]
    carry_out(experiment, runs, seed=0, tuning=True)


def chosen_weight(experiment: str, name: str) -> float | None:
    """The candidate whose trial has the best score."""
    weights = EXPERIMENTS[experiment].methods[name].weights
    if isinstance(weights, str):
        return chosen_weight(experiment, weights)
    if len(weights) < 2:
        return weights[0] if weights else None
    try_weights(experiment, [name])
    experiment = EXPERIMENTS[experiment].tuned_on or experiment
    rows = stored().query("experiment == @experiment and method == @name and images == @TUNING")
    return float(rows.set_index("weight").score.idxmax())


def score_seed(experiment: str, seed: int, names: Sequence[str] = ()) -> None:
    """Of these methods, or else of all, each at its chosen weight."""
    design = EXPERIMENTS[experiment]
    names = names or [*design.methods]
    try_weights(experiment, names)  # All at once, so that they share their batches
    runs = [(name, chosen_weight(experiment, name)) for name in names]
    for (name, _), predictor in carry_out(experiment, runs, seed, tuning=False).items():
        if name == design.kept and seed == 0:
            save_network(predictor.half(), table.RESULTS / f"{experiment}.npz")


def carry_out(experiment: str, runs: list[Run], seed: int, tuning: bool) -> dict[Run, Any]:
    """Those that have no rows yet. It returns their networks."""
    rows = stored().query("experiment == @experiment and seed == @seed")
    rows = rows[(rows.images == TUNING) == tuning]
    done = {*zip(rows.method, rows.weight, strict=True), *((name, None) for name in rows.method)}
    if not (runs := [run for run in runs if run not in done]):
        return {}
    data, learners = EXPERIMENTS[experiment].data, [learner(experiment, x, tuning) for x in runs]
    predictors = training.trained(learners, data, tuning, seed)
    keys = [
        [experiment, name, x.plan.weight, seed, sum(x.plan.cycles), _devices.best().type]
        for (name, _), x in zip(runs, learners, strict=True)
    ]
    scored = split(data, tuning).scored
    store(data, keys, {name: scoring.of_networks(predictors, data, name) for name in scored})
    return dict(zip(runs, predictors, strict=True))


def store(data: str, keys: list[list], scored: dict[str, scoring.Sums]) -> None:
    """Several processes may share the table. A trial keeps only its main score."""
    rows = []
    for images, measures in scored.items():
        tuning = images == TUNING
        samples = split(data, tuning).scored[images]
        for measure, sums in list(measures.items())[: 1 if tuning else None]:
            groups = scoring.grouped(sums, samples, 1 if tuning else _GROUPS)
            for key, (above, below) in zip(keys, groups.transpose(1, 2, 0, 3), strict=True):
                score = round(100 * np.mean(above.sum(axis=0) / below.sum(axis=0).clip(1)), 2)
                text = (
                    " ".join(f"{x:.10g}" for x in part.round(4).flat) for part in (above, below)
                )
                rows.append([*key, images, measure, score, above.shape[1], *text])
    new, path = pd.DataFrame(rows, columns=COLUMNS), table.RESULTS / TABLE
    shown = new.query("measure in ('miou', 'dice')")
    print(
        shown[["experiment", "seed", "method", "weight", "images", "score"]].to_string(index=False)
    )
    with FileLock(WORK / "table.lock"):
        old = path.read_bytes() if path.exists() else b""
        text = new.to_csv(index=False, header=not old, lineterminator="\n")
        write_atomically({path: old + text.encode()})
