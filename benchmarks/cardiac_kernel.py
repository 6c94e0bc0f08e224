"""Search for the paper's kernel's parameters on ACDC's first fold (chapter 13).

A setting is scored by the Dice of its membership, on the middle slice of every third volume.
"""

import math
from typing import Any

import numpy as np

from rkseg import datasets, metrics
from rkseg.learning._intensities import Intensities
from rkseg.learning._plan import Plan, Regime
from rkseg.learning._preprocessing import sliced
from rkseg.learning._teachers import Teacher

from .search import climb
from .table import Table

KERNEL: dict[str, list[Any]] = {
    "sigma_intensity": [0.025, 0.05, 0.1, 0.2, 0.4, 0.8],
    "sigma_space": [1.25, 2.5, 5, 10, 20, 40, 80, 160, math.inf],
    "radius": [0, 1, 2],
    "gamma": [1e-5, 1e-4, 1e-3, 1e-2],
}
_PLAN = Plan(regime=Regime.LARGE_OBJECTS, channels=1, intensities=Intensities())


def mean_dice(setting: dict[str, Any]) -> float:
    teacher, scores = Teacher("paper", setting | {"points": 300}), []
    for sample in datasets.load_acdc(1)[::3]:
        middle = len(sample.image) // 2
        image = np.moveaxis(sliced(sample, 3, _PLAN).working(middle, 1), 0, -1)
        strokes, mask = np.asarray(sample.scribbles)[middle], sample.mask[middle]
        found = teacher.membership(image, strokes, 1 + mask.max(), None).argmax(axis=0)
        scores += [dice for k, dice in metrics.dice(found, mask).items() if k]
    return round(float(np.mean(scores)), 4)


def main() -> None:
    table = Table("cardiac_kernel.csv")

    def quality(setting: dict[str, Any]) -> float:
        row = table.find(**setting) or table.add(**setting, dice=mean_dice(setting))
        return float(row["dice"])

    print(climb(KERNEL, (0.2, 20, 1, 1e-4), quality, gain=0.002, sweeps=2))


if __name__ == "__main__":
    main()
