"""How far threshold dynamics stops from the global minimum, and two ways to get closer.

First each escape's schedule is chosen among four, on Gulshan's tuning half (gap_tuning.csv). Then
every solver runs on photographs from the reporting half and on noisy scenes (gap.csv).
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
from PIL import Image
from scipy.special import softmax

import rkseg
from rkseg import datasets, metrics, simulate
from rkseg._base.checks import NO_LABEL, Floats, Integers
from rkseg._methods import paper
from rkseg._model import examples
from rkseg._model import kernel as _kernel

from .table import Table

SIDE = 96
LAMS, SIGMAS = (0.5, 1.0, 2.0, 4.0), (1.0, 2.0, 3.0)
Problem = tuple[str, Floats, Integers]  # A name, u, and the true mask.
Solver = Callable[..., rkseg.Solution]


def anneal(u: Floats, *, lam: float, sigma: float, steps: int, last: float) -> rkseg.Solution:
    """Soft threshold dynamics, as ε falls from λ to `last` times λ."""
    v = u
    for epsilon in lam * np.geomspace(1, last, steps):
        v = softmax(2 * (u + lam * rkseg.smooth(v, sigma=sigma, axes=(1, 2))) / epsilon, axis=0)
    return rkseg.threshold_dynamics(u, lam=lam, sigma=sigma, init=v.argmax(axis=0))


def shrink(u: Floats, *, lam: float, sigma: float, first: float, power: float) -> rkseg.Solution:
    """Threshold dynamics, as the width falls from `first` times σ; power 1 keeps λσ constant."""
    partition = None
    for factor in np.geomspace(first, 1, 6):
        weight, width = lam / factor**power, sigma * factor
        solution = rkseg.threshold_dynamics(u, lam=weight, sigma=width, init=partition)
        partition = solution.partition
    return solution


SCHEDULES: dict[str, dict[str, Solver]] = {
    "anneal": {
        f"steps {steps} last {last}": partial(anneal, steps=steps, last=last)
        for steps, last in product((200, 1000), (0.02, 0.1))
    },
    "shrink": {
        f"first {first} power {power}": partial(shrink, first=first, power=power)
        for first, power in product((2, 4), (0.5, 1))
    },
}


def photographs(split: str, stride: int) -> Iterator[Problem]:
    """The paper's membership from people's scribbles, sampled on a grid of longest side SIDE."""
    for sample in datasets.load_gulshan(split)[::stride]:
        assert sample.scribbles is not None
        scribbled = examples.parse(sample.image, sample.scribbles, NO_LABEL)
        places = Image.fromarray(
            np.arange(sample.mask.size, dtype=np.int32).reshape(sample.mask.shape)
        )
        places.thumbnail((SIDE, SIDE), Image.Resampling.NEAREST, reducing_gap=None)
        at = np.array(places)
        u = _kernel.membership(scribbled.thinned(paper.POINTS), at=at)
        yield sample.name, u, sample.mask.ravel()[at]


def scenes() -> Iterator[Problem]:
    for seed in range(10):
        image, mask = simulate.scene(SIDE, seed=seed)
        noisy = simulate.add_noise(image, std=0.25, seed=seed)
        u = rkseg.extend_labels(noisy, simulate.scribbles(mask, seed=seed), radius=0)
        yield str(seed), u, mask


def choose_schedules() -> dict[str, Solver]:
    table, problems = Table("gap_tuning.csv"), list(photographs("tune", 8))

    def total_energy(escape: str, schedule: str) -> float:
        if not (row := table.find(escape=escape, schedule=schedule)):
            solve = SCHEDULES[escape][schedule]
            cases = product(problems, [(1, 1), (2, 2), (4, 3)])
            total = sum(solve(u, lam=a, sigma=b).energies[-1] for (_, u, _), (a, b) in cases)
            row = table.add(escape=escape, schedule=schedule, total_energy=round(total, 2))
        return float(row["total_energy"])

    return {
        escape: schedules[min(schedules, key=partial(total_energy, escape))]
        for escape, schedules in SCHEDULES.items()
    }


def main() -> None:
    solvers: dict[str, Solver] = {"cut": rkseg.graph_cut, "threshold": rkseg.threshold_dynamics}
    solvers |= choose_schedules()
    table = Table("gap.csv")
    for kind, problems in (("photographs", photographs("report", 3)), ("noisy scenes", scenes())):
        for (name, u, mask), lam, sigma in product(problems, LAMS, SIGMAS):
            key = {"images": kind, "name": name, "lam": lam, "sigma": sigma}
            if table.find(**key):
                continue
            found = {label: solve(u, lam=lam, sigma=sigma) for label, solve in solvers.items()}
            energies = {"start": found["threshold"].energies[0]}
            energies |= {label: solution.energies[-1] for label, solution in found.items()}
            mious = {
                label: metrics.score(solution.partition, mask, ignore=NO_LABEL).miou
                for label, solution in found.items()
            }
            table.add(
                **key,
                **{f"{label}_energy": round(x, 3) for label, x in energies.items()},
                **{f"{label}_miou": round(x, 4) for label, x in mious.items()},
            )


if __name__ == "__main__":
    main()
