"""The one training loop: rounds of steps, with a report and a checkpoint after each."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from tqdm.auto import tqdm

from ..losses import Loss
from . import _checkpoint, _devices
from ._checkpoint import Checkpoint, History
from ._crops import Crops
from ._epochs import Epochs
from ._plan import Plan, Regime
from ._steps import Draw, Stepper, one_cycle

#: It is given the history, whose last row it may change, and how much of the plan is done.
Report = Callable[[History, int], None]
_ROUNDS = 12  # In a cycle of steps
_SHORTEST_ROUND, _LONGEST_ROUND = 25, 500  # In steps
_RAMP = 0.5  # The share of a cycle over which the loss's second term is brought in
_LEAST_RAMP = 200  # Steps. Any sooner, and the perimeter can erase a class before it is learned.
_TIMED, _WARM_UP = 10, 3  # Steps


class Batches(Protocol):
    """What a step needs of `Crops` or `Epochs`."""

    steps_per_unit: int

    def draw(self, step: int) -> Draw: ...


def fit(
    stepper: Stepper,
    batches: Crops | Epochs,
    loss: Loss,
    plan: Plan,
    *,
    checkpoint: Path | None,
    report: Report | None = None,
    quiet: bool | None = True,
) -> History:
    """Train the stepper's network in place. A `quiet` of None shows a bar only on a terminal."""
    state = checkpoint and Checkpoint(checkpoint, batches.settings, stepper)
    history = state.restore() if state else []
    done, per_unit = _checkpoint.done(history, plan), batches.steps_per_unit
    total = per_unit * sum(plan.cycles)
    bar = tqdm(total=total, initial=per_unit * done, desc="training", leave=False, disable=quiet)
    with bar, torch.random.fork_rng(devices=[]):
        for end in (end for end in _ends_of_rounds(plan) if end > done):
            stepper.network.train()
            for step in range(per_unit * done, per_unit * end):
                take_step(stepper, batches, loss, plan, step)
                bar.update()
            stepper.network.eval()
            when = f"in epoch {end}" if plan.regime is Regime.SQUARES else f"by step {end}"
            history.append(stepper.means(when))
            bar.set_postfix(loss=f"{sum(history[-1].values()):.3f}")
            done = end
            if report and _devices.is_first():
                report(history, done)
            if state and _devices.is_first():
                state.save(history)
    stepper.network.eval()
    return history


def take_step(stepper: Stepper, batches: Batches, loss: Loss, plan: Plan, step: int) -> None:
    """The learning rate and the loss's weight start again in each cycle."""
    taken, length = step, 0
    for length in (batches.steps_per_unit * units for units in plan.cycles):
        if taken < length:
            break
        taken -= length
    rate = plan.learning_rate * (one_cycle(taken / length) if plan.schedule == "one-cycle" else 1)
    if plan.weight is not None:
        ramp = 1 if plan.regime is Regime.SQUARES else taken / max(_RAMP * length, _LEAST_RAMP)
        loss = partial(loss, weight=min(ramp, 1) * plan.weight)  # type: ignore[call-arg]
    seed = np.random.SeedSequence([plan.seed, step, _devices.rank_and_count()[0]])
    torch.default_generator.manual_seed(int(seed.generate_state(1)[0]))  # For dropout and its kind
    stepper.step(batches.draw(step), loss, rate)


def steps_in(minutes: float, stepper: Stepper, batches: Crops, loss: Loss, plan: Plan) -> int:
    """Time a few steps, of a network that is then thrown away."""
    trial, times = replace(plan, cycles=(10 * _TIMED,)), []
    with torch.random.fork_rng(devices=[]):
        for step in range(_TIMED):
            start = time.perf_counter()
            take_step(stepper, batches, loss, trial, step)
            stepper.means("at the start")  # It waits for a GPU.
            times.append(time.perf_counter() - start)
    each = torch.tensor(np.mean(times[_WARM_UP:]), device=stepper.device)
    if _devices.rank_and_count()[1] > 1:
        torch.distributed.broadcast(each, 0)
    return max(1, math.floor(min(0.9 * 60 * minutes / each.item(), 1e9)))  # Reports take the rest.


def _ends_of_rounds(plan: Plan) -> Iterator[int]:
    """In the plan's unit. Each epoch is a round."""
    for start, end in pairwise(np.cumsum([0, *plan.cycles]).tolist()):
        length = rounds = end - start
        if plan.regime is not Regime.SQUARES:
            rounds = max(
                min(_ROUNDS, math.ceil(length / _SHORTEST_ROUND)), length // _LONGEST_ROUND
            )
        yield from (start + length * n // rounds for n in range(1, rounds + 1))
