"""Tune each baseline for each data set: python -m benchmarks.tune_baselines [BASELINE ...]

The search is that of benchmarks/tune_methods.py, on a fixed part of the tuning half. It starts from
what the baseline's manual advises, or from what suited the photographs. `best` reads the outcome.
"""

import json
import sys
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import baselines, cases, sam
from .cases import Case
from .search import Setting, climb
from .table import Table

GAIN = 0.002
NO_YES = [False, True]

# For each baseline and parameter: where to start, and the values in order.
GRIDS: dict[str, dict[str, tuple[Any, list[Any]]]] = {
    "sam": {
        "several": (False, NO_YES),
        "separate": (False, NO_YES),
        "points": (5, [1, 3, 5, 9, 15]),
        "against": (0, [0, 2, 5, 9]),
    },
    "forest": {
        "connected": (False, NO_YES),
        "max_samples": (0.05, [0.05, 1.0]),
        "edges": (False, NO_YES),
        "balanced": (False, NO_YES),
        "sigma_max": (16, [2, 4, 8, 16, 32]),
        "blur": (0, [0, 1, 2, 4, 8]),
    },
    "random_walker": {
        "beta": (1000, [30, 130, 300, 1000, 3000, 10000]),
        "blur": (0, [0, 1, 2]),
        "mode": ("bf", ["bf", "cg_j"]),
    },
    "grabcut": {
        "connected": (True, NO_YES),
        "start": ("nearest", ["background", "nearest"]),
        "iterations": (1, [1, 2, 5]),
    },
}
VOLUME = {"volume": ("cubes", ["slices", "cubes", "spaced"])}  # One more, for the walker

# Each baseline is tuned on every n-th image of these sets. tune_methods.py has the other two.
STRIDES = {
    "sam": {"gulshan": 6, "medscribble": 3, "nuclei": 26, "cracks": 5, "membranes": 4},
    "forest": {
        "medscribble": 2, "nuclei": 13, "cracks": 4, "membranes": 4, "retina": 4, "gulshan": 26,
        "acdc": 20,
    },
    "random_walker": {"medscribble": 1, "nuclei": 26, "cracks": 5, "membranes": 4, "acdc": 7},
    "grabcut": {"medscribble": 2, "nuclei": 13, "cracks": 5, "membranes": 4},
}  # fmt: skip

_embedded = cache(lambda case: sam.embedded(case.image))


@lru_cache(100)
def _votes(case: Case, **setting: Any) -> NDArray:
    return baselines.forest_votes(case.image, case.scribbles, **setting)


def run(baseline: str, case: Case, setting: Setting) -> NDArray:
    if baseline == "random_walker":
        return baselines.random_walker(case.image, case.scribbles, case.spacing, **setting)
    calls: Any = {"sam": sam.segment, "forest": baselines.forest, "grabcut": baselines.grabcut}
    return calls[baseline](case.image, case.scribbles, **setting)


def _remembering(baseline: str, case: Case, setting: Setting) -> NDArray:
    """`run`, without repeating the slow half."""
    if baseline == "sam":
        return sam.decoded(_embedded(case), case.scribbles, **setting)
    if baseline == "forest":
        fit = dict(setting)
        blur, connected = fit.pop("blur"), fit.pop("connected")
        return baselines.decided(_votes(case, **fit), case.scribbles, blur, connected)
    return run(baseline, case, setting)


def _quality(table: Table, baseline: str, data: str, setting: Setting) -> float:
    key = {"method": baseline, "data": data, "setting": json.dumps(setting)}
    if not (row := table.find(**key)):
        group = cases.tuning_half(data)[:: STRIDES[baseline][data]]
        score = np.mean([case.score(_remembering(baseline, case, setting), data) for case in group])
        row = table.add(**key, images=len(group), score=round(float(score), 4))
    return float(row["score"])


@cache
def best(baseline: str, data: str) -> Setting:
    """Search, or recall the search. A set without a search of its own borrows from its kind."""
    if data == "acdc_sparse":  # Most slices have no stroke, so they cannot be solved alone.
        return best(baseline, "acdc") | {"volume": "cubes", "mode": "cg_j"}
    if data not in STRIDES[baseline]:
        return best(baseline, "gulshan") if "gulshan" in STRIDES[baseline] else {}
    grid = (VOLUME if (baseline, data) == ("random_walker", "acdc") else {}) | GRIDS[baseline]
    return climb(
        {name: values for name, (_, values) in grid.items()},
        [start for start, _ in grid.values()],
        partial(_quality, Table("tune_baselines.csv"), baseline, data),
        gain=GAIN,
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or GRIDS:
        if name != "sam" or sam.network():
            for data in STRIDES[name]:
                print(name, data, "best:", best(name, data), flush=True)
