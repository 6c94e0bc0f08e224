"""Tune our methods and two baselines on photographs: python -m benchmarks.tune_methods [METHOD ...]

Every method gets the same search: move each parameter in turn to a neighbouring value, for as long
as the mean score over its groups of tuning images rises by more than GAIN. The starting points of
ours come from informal trials, which the benchmarks page counts. "default" and "dino" search from
START. "dino" is the recipe of by_hand.py, and its seconds leave out the network.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from time import process_time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rkseg._base.checks import NO_LABEL, Floats
from rkseg._methods import appearance, features, objects, volumes
from rkseg._methods.filter_bank import FilterBank
from rkseg._model import examples

from . import baselines, by_hand, cases
from .cases import Case
from .search import climb
from .table import Table

GAIN = 0.001
START = replace(objects.DEFAULT, centres=60, settled=0, reach=0)


@dataclass(frozen=True)
class Search:
    run: Callable[..., NDArray]  # (case, **parameters) -> labels
    grid: dict[str, list[Any]]
    start: tuple[Any, ...]
    stride: int = 1
    groups: Callable[[], dict[str, list[Case]]] = cases.tuning


def ours(case: Case, settings: objects.Settings) -> NDArray:
    scribbled = examples.parse(case.image, case.scribbles, NO_LABEL)
    channels = features.unit_channels(scribbled.image)
    spacing = None if case.spacing is None else np.array(case.spacing)
    return objects.CoarseImage(channels, settings, spacing).segment(scribbled).labels


@cache
def dino_features(name: str) -> Floats:
    return by_hand.components(next(c.image for c in cases.tuning()["people"] if c.name == name))


def with_dino(case: Case, learned: float, **setting: Any) -> NDArray:
    scribbled = examples.parse(case.image, case.scribbles, NO_LABEL)
    return by_hand.segment(scribbled, learned * dino_features(case.name), replace(START, **setting))


@cache
def _bank(case: Case) -> FilterBank:
    return FilterBank(features.unit_channels(np.atleast_3d(case.image)))


def by_appearance(case: Case, **setting: Any) -> NDArray:
    scribbled = examples.parse(case.image, case.scribbles, NO_LABEL)
    return appearance.segment(_bank(case), scribbled, replace(appearance.DEFAULT, **setting)).labels


@cache
def laboratory() -> dict[str, list[Case]]:
    strides = {"nuclei": 5, "cracks": 2, "membranes": 4, "retina": 4}
    return {data: cases.tuning_half(data)[::stride] for data, stride in strides.items()}


@cache
def slices() -> dict[str, list[Case]]:
    """One slice of each volume, at a depth that varies, if its strokes have several classes."""
    chosen = [(c, 1 + i % (len(c.image) - 1)) for i, c in enumerate(cases.tuning_half("acdc"))]
    planes = [Case(c.name, c.image[z], c.mask[z], c.scribbles[z]) for c, z in chosen]
    return {"acdc": [plane for plane in planes if len(np.unique(plane.scribbles)) > 2]}


def filled(case: Case, **setting: Any) -> NDArray:
    """As `volumes.segment` fills a volume, but from the true masks of the drawn slices."""
    drawn = (case.scribbles != NO_LABEL).any(axis=(1, 2), keepdims=True)
    painted = replace(case, scribbles=np.where(drawn, case.mask, NO_LABEL))
    return ours(painted, replace(volumes.FILL, **setting))


WEIGHTS = [0, 0.25, 0.35, 0.5, 0.7, 1, 1.4, 2, 3, 4.5]
KERNEL: dict[str, list[Any]] = {
    "gamma": [3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2],
    "colour": WEIGHTS,
    "context": WEIGHTS,
    "texture": WEIGHTS,
    "position": WEIGHTS,
    "geodesic": WEIGHTS,
    "refits": [0, 1, 2, 4],
}
SEARCHES = {
    "default": Search(
        lambda case, **setting: ours(case, replace(START, **setting)),
        KERNEL
        | {
            "refit_position": WEIGHTS,
            "whitening": [0.3, 0.5, 0.7, 0.85, 1],
            "blur": [0.5, 0.7, 1, 1.4],
            "lam": [0.5, 1, 2, 4, 8],
            "sigma": [0.02, 0.03, 0.04, 0.06, 0.08],
            "edge": [0.01, 0.03, 0.1, 0.3, 1],
        },
        (1e-3, 3, 3, 1, 0.7, 1.4, 4, 2, 0.7, 1, 4, 0.06, 0.1),
    ),
    "dino": Search(
        with_dino,
        KERNEL | {"learned": WEIGHTS},
        (3e-4, 0.35, 0.35, 0.35, 0.7, 0.7, 0, 1),
    ),
    "appearance": Search(
        by_appearance,
        {
            "sure": [0, 0.7, 0.8, 0.9],
            "lam": [0.15, 0.4, 0.8],
            "own_labels": [1.5, 3, 6],
            "width": [0.55, 0.7, 1],
            "relevance": [0, 0.5, 1],
        },
        (0.8, 0.4, 3, 0.7, 0.5),
        groups=laboratory,
    ),
    "slices": Search(
        lambda case, **setting: ours(case, replace(volumes.SLICE, **setting)),
        {
            "refine": [False, True],
            "position": [1.5, 3, 6, 12],
            "trust": [1.5, 3, 6, 12],
            "sigma": [0.012, 0.025, 0.05],
            "colour": [1.5, 3, 6],
        },
        (True, 3, 3, 0.025, 3),
        groups=slices,
    ),
    "fill": Search(
        filled,
        {
            "geodesic": [0, 0.5, 1.4, 3],
            "position": [1.5, 3, 6, 12],
            "lam": [0.5, 1.5, 4, 8],
            "sigma": [0.015, 0.03, 0.06],
        },
        (1.4, 6, 1.5, 0.03),
        groups=lambda: {"acdc": cases.tuning_half("acdc_sparse")[::7]},
    ),
    "grabcut": Search(
        lambda case, **setting: baselines.grabcut(case.image, case.scribbles, **setting),
        {
            "start": ["background", "nearest"],
            "colours": ["rgb", "lab"],
            "iterations": [1, 2, 5, 10],
            "connected": [False, True],
        },
        ("nearest", "rgb", 2, True),
        stride=3,
    ),
    "random_walker": Search(
        lambda case, **setting: baselines.random_walker(case.image, case.scribbles, **setting),
        {
            "colours": ["rgb", "lab"],
            "beta": [130, 300, 1000, 3000, 10000, 30000],
            "mode": ["cg_j", "bf"],
            "blur": [0, 1, 2],
        },
        ("rgb", 3000, "cg_j", 0),
        stride=3,
    ),
}


def measure(search: Search, setting: dict[str, Any]) -> dict[str, float]:
    scores, seconds = {}, []
    for offset, (kind, group) in enumerate(search.groups().items()):
        each = []
        for case in group[offset % search.stride :: search.stride]:
            start = process_time()
            labels = search.run(case, **setting)
            seconds.append(process_time() - start)
            each.append(case.score(labels, kind))
        scores[kind] = round(float(np.mean(each)), 4)
    return scores | {"seconds": round(float(np.mean(seconds)), 3)}


def tune(method: str) -> None:
    search, table = SEARCHES[method], Table(f"tune_{method}.csv")

    def quality(setting: dict[str, Any]) -> float:
        row = table.find(**setting) or table.add(**setting, **measure(search, setting))
        return float(np.mean([float(row[kind]) for kind in search.groups()]))

    best = climb(search.grid, search.start, quality, gain=GAIN)
    print(method, "best:", best, quality(best))


if __name__ == "__main__":
    for name in sys.argv[1:] or SEARCHES:
        tune(name)
