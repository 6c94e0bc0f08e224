"""Train several networks side by side, each exactly as `rkseg train` would train it alone.

Networks that differ only in their loss see the same crops, so each batch is drawn once.
"""

import tempfile
import weakref
from dataclasses import dataclass, replace
from functools import cache

from tqdm.auto import tqdm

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


@dataclass(frozen=True)
class Learner:
    plan: Plan
    loss: Loss
    membership: str | None = None  # One of TEACHERS
    ink: float = 1.0


@dataclass
class _Drawn:
    """A batch that is drawn already, in the form that the trainer's step takes."""

    ready: Draw
    steps_per_unit: int

    def draw(self, step: int) -> Draw:
        return self.ready


def trained(learners: list[Learner], data: str, tuning: bool, seed: int) -> list[Predictor]:
    predictors: dict[int, Predictor] = {}
    for (plan, ink), positions in sharing(learners, split(data, tuning)).items():
        own = [learners[n] for n in positions]
        store = _store(data, tuning, ink, plan, teachers_of(own))
        predictors |= dict(zip(positions, _together(own, store, seed), strict=True))
    return [predictors[n] for n in range(len(learners))]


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


@cache
def _store(name: str, tuning: bool, ink: float, plan: Plan, teachers: tuple[str, ...]) -> Store:
    data = split(name, tuning, ink)
    plan = replace(plan, teacher=Stacked("stacked", names=teachers) if teachers else None)
    file = tempfile.TemporaryFile(dir=WORK)  # noqa: SIM115
    store = Store(plan, file, WORK / "memberships")
    weakref.finalize(store, file.close)
    store.add_all(data.samples)
    store.add_unscribbled(data.unscribbled)
    return store


def _together(learners: list[Learner], store: Store, seed: int) -> list[Predictor]:
    plan, teachers = replace(store.plan, seed=seed), teachers_of(learners)
    squares = plan.regime is Regime.SQUARES
    batches = Epochs(store.as_batch(), plan) if squares else Crops(store, plan)
    networks = [_networks.untrained(replace(x.plan, seed=seed)) for x in learners]
    steppers = [Stepper(x.to(_devices.best()), optimiser=plan.optimiser) for x in networks]
    steps = range(batches.steps_per_unit * sum(plan.cycles))
    for step in tqdm(steps, f"training {len(learners)} networks", leave=False, disable=None):
        draw = batches.draw(step)
        for stepper, learner in zip(steppers, learners, strict=True):
            own = _Drawn(_own_part(draw, learner, teachers), batches.steps_per_unit)
            _fit.take_step(stepper, own, learner.loss, replace(learner.plan, seed=seed), step)
    for stepper in steppers:
        stepper.means("in the experiment")  # It raises an error if the loss has diverged.
    return [Predictor(net.eval(), x.plan) for net, x in zip(networks, learners, strict=True)]


def _own_part(draw: Draw, learner: Learner, teachers: tuple[str, ...]) -> Draw:
    """The learner's membership among the stacked ones, and the rectangles if its loss has any."""
    classes = learner.plan.classes
    first = classes * teachers.index(learner.membership) if learner.membership else 0
    batch = replace(draw.batch, memberships=draw.batch.memberships[:, first : first + classes])
    return replace(draw, batch=batch, pasted=draw.pasted if learner.plan.self_taught else None)
