"""Score `rkseg.segment` and its baselines at full resolution, on data kept from tuning.

    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python -m benchmarks.compare [DATA or METHOD ...]

compare.csv gets a row for each image and method, with the processor time of one call.
compare_summary.csv gets the means, and the default's lead in the set's own metric, with a paired
95% interval. Where methods saw different images, compare leads and not means.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import partial
from time import process_time

import numpy as np
from numpy.typing import NDArray

import rkseg
from rkseg import _dinov2, datasets
from rkseg._base.checks import NO_LABEL
from rkseg._model import examples

from . import baselines, by_hand, cases, sam, tune_baselines
from .cases import Case
from .table import RESULTS, Table

OURS = ("default", "paper", "dino")
FIXED: dict[str, Callable[..., NDArray]] = {
    # As it is commonly called, without our tuning.
    "grabcut_usual": partial(baselines.grabcut, iterations=5, start="background", connected=False),
    # The tuned walker transfers poorly to Graz. This setting was picked there, in its favour.
    "random_walker_rgb": partial(baselines.random_walker, beta=3000, mode="bf", colours="rgb"),
}


def segmented(method: str, data: str, case: Case) -> tuple[NDArray, bool | str]:
    """The labels, and whether our method picked appearance."""
    if method in OURS:
        spacing = None if method == "paper" else case.spacing
        result = rkseg.segment(
            case.image, case.scribbles, unlabelled=NO_LABEL, method=method, spacing=spacing
        )
        return result.labels, result.many_objects
    if method == "dino_by_hand":
        scribbled = examples.parse(case.image, case.scribbles, NO_LABEL)
        return by_hand.segment(scribbled, by_hand.components(scribbled.image)), ""
    if method in FIXED:
        return FIXED[method](case.image, case.scribbles), ""
    return tune_baselines.run(method, case, tune_baselines.best(method, data)), ""


def ecssd(density: float) -> Iterator[Case]:
    return cases.simulated(datasets.load_ecssd("validation"), density)


def laboratory(name: str, **strides: int) -> tuple[Callable[[], Iterator[Case]], dict[str, int]]:
    plan = {"default": 1, "forest": 1, "random_walker": 1, "grabcut": 1} | strides
    return partial(cases.laboratory, name, "report"), plan


GRABCUTS = {"default": 1, "grabcut": 1, "grabcut_usual": 1}
DINOS = {"dino": 1, "dino_by_hand": 1}

# Each method sees every n-th image. The slow ones are thinned where they are far behind, or dear.
DATA: dict[str, tuple[Callable[[], Iterator[Case]], dict[str, int]]] = {
    "gulshan": (
        partial(cases.gulshan, "report"),
        GRABCUTS | DINOS | {"paper": 1, "random_walker": 1, "forest": 12, "sam": 1},
    ),
    "acdc": (partial(cases.acdc, "report"), {"default": 1, "random_walker": 1, "forest": 1}),
    "medscribble": laboratory("medscribble", sam=1),
    "nuclei": laboratory("nuclei", random_walker=13, grabcut=6, sam=6),
    "cracks": laboratory("cracks", sam=1),
    "membranes": laboratory("membranes", random_walker=2, grabcut=2, sam=1),
    "retina": (partial(cases.laboratory, "retina", "report"), {"default": 1, "forest": 1}),
    "graz": (
        cases.graz,
        {"default": 1, "paper": 5, "forest": 5, "random_walker": 1, "random_walker_rgb": 1} | DINOS,
    ),
    "acdc_sparse": (partial(cases.acdc, "report", 3), {"default": 5, "random_walker": 5}),
    "ecssd_simulated_0.01": (partial(ecssd, 0.01), dict.fromkeys(GRABCUTS, 4)),
    "ecssd_simulated_0.03": (
        partial(ecssd, 0.03),
        GRABCUTS | {"paper": 5, "dino": 5, "random_walker": 5},
    ),
    "ecssd_simulated_0.08": (partial(ecssd, 0.08), dict.fromkeys(GRABCUTS, 4)),
}


def run(table: Table, data: str, methods: Collection[str]) -> None:
    load, plan = DATA[data]
    plan = {method: n for method, n in plan.items() if not methods or method in methods}
    for i, case in enumerate(load() if plan else ()):
        for method, stride in plan.items():
            if i % stride or table.find(data=data, image=case.name, method=method):
                continue
            if not _ready(method, data):
                continue
            start = process_time()
            labels, picked = segmented(method, data, case)
            seconds = round(process_time() - start, 4)
            dice = round(case.dice(labels), 4) if cases.metric(data) == "dice" else ""
            scores = {"miou": round(case.miou(labels), 4), "dice": dice, "seconds": seconds}
            table.add(data=data, image=case.name, method=method, **scores, many_objects=picked)


def _ready(method: str, data: str) -> bool:
    """Do what is not timed: load a network, or tune a baseline."""
    if method == "sam" and not sam.network():
        return False
    if method in DINOS:
        _dinov2.load()
    if method in tune_baselines.GRIDS:
        tune_baselines.best(method, data)
    return True


def interval(values: NDArray) -> NDArray:
    """Student's, for the mean. A bootstrap's would be too narrow on a handful of images."""
    found = rkseg.metrics.compare(values, np.zeros_like(values))
    return np.round([found.low, found.high], 4)


Rows = dict[str, dict[str, str]]  # By image


def _mean(rows: Rows, column: str) -> float | str:
    values = [row[column] for row in rows.values() if row[column]]
    numbers = [float({"True": 1, "False": 0}.get(value, value)) for value in values]
    return round(float(np.mean(numbers)), 4) if values else ""


def _against(ours: Rows, theirs: Rows, metric: str, prefix: str) -> dict[str, float | str]:
    """Our lead, and their time over ours, on the images that both saw."""
    names = [prefix + name for name in ("lead", "lead_low", "lead_high", "time_ratio")]
    if not (both := [(ours[image], row) for image, row in theirs.items() if image in ours]):
        return dict.fromkeys(names, "")
    leads = np.array([float(a[metric]) - float(b[metric]) for a, b in both])
    timed = [(float(a["seconds"]), float(b["seconds"])) for a, b in both if b["seconds"]]
    ratio = round(sum(b for _, b in timed) / sum(a for a, _ in timed), 3) if timed else ""
    return dict(zip(names, [leads.mean().round(4), *interval(leads), ratio], strict=True))


def summarise(table: Table) -> None:
    groups: dict[tuple[str, str], Rows] = defaultdict(dict)
    for row in table.rows:
        groups[row["data"], row["method"]][row["image"]] = row
    (RESULTS / "compare_summary.csv").unlink(missing_ok=True)
    summary = Table("compare_summary.csv", quiet=True)
    for (data, method), rows in sorted(groups.items()):
        metric, mious = cases.metric(data), np.array([float(r["miou"]) for r in rows.values()])
        dino = groups.get((data, "dino"), {}) if method == "sam" else {}
        summary.add(
            data=data,
            method=method,
            images=len(rows),
            metric=metric,
            score=_mean(rows, metric),
            miou=mious.mean().round(4),
            **dict(zip(("miou_low", "miou_high"), interval(mious), strict=True)),
            seconds=_mean(rows, "seconds"),
            many_objects=_mean(rows, "many_objects"),
            **_against(groups.get((data, "default"), {}), rows, metric, ""),
            **_against(dino, rows, metric, "dino_"),
        )


if __name__ == "__main__":
    results = Table("compare.csv")
    for name in [word for word in sys.argv[1:] if word in DATA] or DATA:
        run(results, name, [word for word in sys.argv[1:] if word not in DATA])
    summarise(results)
