"""Train several networks side by side, each exactly as `rkseg train` would train it alone.

Networks that differ only in their loss see the same crops, so each batch is drawn once. On a GPU,
steps this small spend their time in launching kernels. There each network's step is recorded as a
CUDA graph, and the graphs are replayed together.
"""

import tempfile
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import zip_longest

import torch

from rkseg.learning import _devices, _fit, _networks
from rkseg.learning._crops import Crops
from rkseg.learning._epochs import Epochs
from rkseg.learning._plan import Plan, Regime
from rkseg.learning._predictor import Predictor
from rkseg.learning._steps import Draw, Stepper
from rkseg.learning._store import Store
from rkseg.losses import Loss

from .data import WORK, Split, split
from .memberships import Stacked

_WARM_UP = 3  # Steps that are taken before one is recorded
_AHEAD = 16  # Steps that may wait for the GPU


@dataclass(frozen=True)
class Learner:
    plan: Plan
    loss: Loss
    membership: str | None = None  # One of TEACHERS
    ink: float = 1.0


def trained(learners: list[Learner], data: str, tuning: bool, seed: int) -> list[Predictor]:
    device = _devices.best()
    networks = [_networks.untrained(replace(x.plan, seed=seed)).to(device) for x in learners]
    groups = []
    for (plan, ink), positions in sharing(learners, split(data, tuning)).items():
        own = [learners[n] for n in positions]
        store = _store(data, tuning, ink, plan, teachers_of(own))
        groups.append(_steps_of(own, [networks[n] for n in positions], store, seed))
    for _ in zip_longest(*groups):  # They take turns, so that a GPU has all of them to work on.
        pass
    return [Predictor(net.eval(), x.plan) for net, x in zip(networks, learners, strict=True)]


def sharing(learners: list[Learner], data: Split) -> dict[tuple[Plan, float], list[int]]:
    """The positions of the learners, by what decides their batches."""
    groups: dict[tuple[Plan, float], list[int]] = {}
    for position, learner in enumerate(learners):
        plan = replace(learner.plan, weight=None, teacher=None, background=None, sigma=0, width=0)
        plan = replace(plan, unscribbled=plan.unscribbled and bool(data.unscribbled))
        if plan.loss != "ce":  # The one loss whose batches hold all that the others need
            plan = replace(plan, loss="consistency")
        groups.setdefault((plan, learner.ink), []).append(position)
    return groups


def teachers_of(learners: list[Learner]) -> tuple[str, ...]:
    return tuple(sorted({x.membership for x in learners if x.membership}))


def stored(plan: Plan, teachers: tuple[str, ...], data: Split) -> Store:
    plan = replace(plan, teacher=Stacked("stacked", names=teachers) if teachers else None)
    file = tempfile.TemporaryFile(dir=WORK)  # noqa: SIM115
    store = Store(plan, file, WORK / "memberships")
    weakref.finalize(store, file.close)
    store.add_all(data.samples)
    store.add_unscribbled(data.unscribbled)
    return store


@cache
def _store(data: str, tuning: bool, ink: float, plan: Plan, teachers: tuple[str, ...]) -> Store:
    return stored(plan, teachers, split(data, tuning, ink))


def _steps_of(
    learners: list[Learner], networks: list[torch.nn.Module], store: Store, seed: int
) -> Iterator[None]:
    """Train networks that share their batches, and pause after each step."""
    plan, teachers = replace(store.plan, seed=seed), teachers_of(learners)
    squares = plan.regime is Regime.SQUARES
    batches = Epochs(store.as_batch(), plan) if squares else Crops(store, plan)
    steppers = [Stepper(network, optimiser=plan.optimiser) for network in networks]
    steps: list[Callable] = []
    for stepper, learner in zip(steppers, learners, strict=True):
        first = plan.classes * teachers.index(learner.membership) if learner.membership else 0
        steps.append(partial(_step, stepper, learner, slice(first, first + plan.classes)))
    if on_gpu := steppers[0].device.type == "cuda":
        for stepper in steppers:
            stepper.optimiser.param_groups[0].update(capturable=True, fused=True)
        steps = [Replayed(steps)]
    for number in range(batches.steps_per_unit * sum(plan.cycles)):
        draw, schedule = batches.draw(number), _fit.schedule(plan, batches.steps_per_unit, number)
        for step in steps:
            _fit.seed_dropout(plan, number)
            step(draw, *schedule)
        yield
    if on_gpu:
        torch.cuda.synchronize()
    for stepper in steppers:
        stepper.means("in the experiment")  # It raises an error if the loss has diverged.


def _step(
    stepper: Stepper, learner: Learner, own: slice, draw: Draw, rate: float, ramp: float
) -> None:
    plan, loss = learner.plan, learner.loss
    if plan.weight is not None:
        loss = partial(loss, weight=ramp * plan.weight)  # type: ignore[call-arg]
    batch = replace(draw.batch, memberships=draw.batch.memberships[:, own])
    pasted = draw.pasted if plan.self_taught else None
    stepper.step(replace(draw, batch=batch, pasted=pasted), loss, rate)


class Replayed:
    """Several steps as one, each on its own CUDA stream. They read a batch from fixed tensors."""

    def __init__(self, steps: list) -> None:
        self._streams = {step: torch.cuda.Stream() for step in steps}
        self._feed, self._schedule = torch.cuda.Stream(), torch.zeros(2, device="cuda")
        # By the number of images in a batch
        self._draws: dict[int, Draw] = {}
        self._graphs: dict[tuple[int, Callable], torch.cuda.CUDAGraph] = {}
        self._taken = 0

    def __call__(self, draw: Draw, rate: float, ramp: float) -> None:
        size = len(draw.batch)
        new = size not in self._draws
        if new:
            features, pasted = (x if x is None else x.cuda() for x in (draw.features, draw.pasted))
            self._draws[size] = Draw(draw.batch.map(torch.Tensor.cuda), 1.0, features, pasted)
            torch.cuda.synchronize()
        fixed = self._draws[size]
        targets = [*_tensors(fixed), self._schedule]
        sources = [*_tensors(draw), torch.tensor([rate, ramp])]
        with torch.cuda.stream(self._feed):
            for target, source in zip(targets, sources, strict=True):
                target.copy_(source.contiguous().pin_memory(), non_blocking=True)

        for step, stream in self._streams.items():
            stream.wait_stream(self._feed)
            with torch.cuda.stream(stream):
                if new or self._taken < _WARM_UP:
                    step(fixed, *self._schedule)
                    continue
                if (size, step) not in self._graphs:
                    graph = self._graphs[size, step] = torch.cuda.CUDAGraph()
                    with torch.cuda.graph(graph, stream=stream):
                        step(fixed, *self._schedule)
                self._graphs[size, step].replay()
        for stream in self._streams.values():
            self._feed.wait_stream(stream)
        self._taken += 1
        if self._taken % _AHEAD == 0:
            self._feed.synchronize()


def _tensors(draw: Draw) -> list[torch.Tensor]:
    optional = (x for x in (draw.features, draw.pasted) if x is not None)
    return [*draw.batch.tensors().values(), *optional]
