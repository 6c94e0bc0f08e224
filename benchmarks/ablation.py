"""From the paper's method to the default, one idea at a time: python -m benchmarks.ablation

Scores are means over Gulshan's reporting half. `miou` has the ideas up to and including the row's,
and `without` all ideas but the row's. `lost_low` and `lost_high` are the paired 95% interval for
what that loses. No row is tuned again. The paper's row is from benchmarks.compare.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rkseg._methods import objects

from . import cases, tune_methods
from .cases import Case
from .compare import interval
from .table import Table

# Each idea, and the settings that switch it off.
IDEAS: dict[str, dict[str, Any]] = {
    "coarse grid, balanced classes, pinned strokes": {},
    "whitened colour": {"whitening": 0},
    "rescaled extension": {"rescale": False},
    "geodesic distance": {"geodesic": 0},
    "cheap paths along the frame": {"frame": 1},
    "a random walk between close strokes": {"reach": 0},
    "G stops at edges": {"edge": math.inf},
    "context and texture": {"context": 0, "texture": 0},
    "no islands": {"connected": False},
    "fitting again": {"refits": 0},
    "boundaries at full resolution": {"refine": False},
}


def mious(group: list[Case], switched_off: Sequence[dict[str, Any]]) -> NDArray:
    settings = objects.DEFAULT
    for change in switched_off:
        settings = replace(settings, **change)
    return np.array([case.miou(tune_methods.ours(case, settings)) for case in group])


def main() -> None:
    table, switches = Table("ablation.csv"), list(IDEAS.values())
    group = list(cases.gulshan("report"))
    blank: dict[str, Any] = dict.fromkeys(("without", "lost_low", "lost_high"), "")
    if not table.find(idea="paper"):
        paper = Table("compare_summary.csv").find(data="gulshan", method="paper")
        assert paper is not None, "run benchmarks.compare first"
        table.add(idea="paper", miou=paper["miou"], **blank)
    whole = mious(group, [])
    for i, (idea, off) in enumerate(IDEAS.items()):
        if table.find(idea=idea):
            continue
        row = {"miou": mious(group, switches[i + 1 :]).mean().round(4)} | blank
        if off:
            without = mious(group, [off])
            row |= zip(blank, [without.mean().round(4), *interval(whole - without)], strict=True)
        table.add(idea=idea, **row)


if __name__ == "__main__":
    main()
