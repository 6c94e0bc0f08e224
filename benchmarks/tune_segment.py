"""Choose the parameters of `rkseg.segment` on the tuning half of the Gulshan set.

A coordinate search moves one parameter at a time to a neighbouring value, for as long as the mean
per-image mIoU rises. The kernel is fitted at full resolution, but u is evaluated, smoothed and
scored on every fourth row and column, which is sixteen times as fast.
"""

from functools import lru_cache

import numpy as np

from rkseg import datasets, metrics, threshold_dynamics
from rkseg._base.checks import NO_LABEL, Floats
from rkseg._methods import paper
from rkseg._model import examples
from rkseg._model import kernel as _kernel

from .search import climb
from .table import Table

STRIDE = 4
GRID: dict[str, list[float]] = {
    "intensity_width": [0.125, 0.18, 0.25, 0.35, 0.5, 0.7, 1, 1.4, 2],
    "space_width": [0.07, 0.1, 0.14, 0.2, 0.3, 0.45, 0.7, 1],
    "radius": [0, 1, 2, 3],
    "gamma": [1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1],
    "lam": [0.25, 0.5, 1, 2, 4, 8],
    "smoothing_width": [0.005, 0.01, 0.015, 0.02, 0.03, 0.045],
}
START = 0.5, 0.3, 1, 1e-3, 1, 0.02


@lru_cache(maxsize=8)
def memberships(
    intensity_width: float, space_width: float, radius: int, gamma: float
) -> list[tuple[Floats, np.ndarray]]:
    pairs = []
    for sample in datasets.load_gulshan("tune"):
        assert sample.scribbles is not None
        scribbled = examples.parse(sample.image, sample.scribbles, NO_LABEL)
        u = _kernel.membership(
            scribbled.thinned(paper.POINTS),
            intensity_width * _kernel.spread(scribbled.image),
            space_width * max(scribbled.space),
            radius,
            gamma,
            at=np.arange(sample.mask.size).reshape(scribbled.space)[::STRIDE, ::STRIDE],
        )
        pairs.append((u, sample.mask[::STRIDE, ::STRIDE]))
    return pairs


def mean_miou(lam: float, smoothing_width: float, **kernel: float) -> float:
    scores = []
    for u, mask in memberships(**kernel):
        solution = threshold_dynamics(u, lam=lam, sigma=smoothing_width * max(mask.shape))
        scores.append(metrics.score(solution.partition, mask, ignore=NO_LABEL).miou)
    return float(np.mean(scores))


def main() -> None:
    table = Table("tune_segment.csv")

    def quality(setting: dict[str, float]) -> float:
        row = table.find(**setting) or table.add(**setting, miou=round(mean_miou(**setting), 4))
        return float(row["miou"])

    best = climb(GRID, START, quality, sweeps=2)
    print("best:", best, quality(best))


if __name__ == "__main__":
    main()
