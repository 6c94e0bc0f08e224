"""How the membership itself depends on the kernel's parameters (chapter 13). Nothing is trained.

Each row scores argmax u on ECSSD's 100 validation images, on the training study's grid and with
scribbles simulated as there. The two widths are given as multiples of their defaults.
"""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from rkseg import learning, metrics
from rkseg._base.resampling import resampled, resampled_mask
from rkseg._model import kernel as _kernel
from rkseg._model.examples import Scribbled

from . import by_hand
from .arms import SIZE, samples, scribbled_images
from .table import Table

FACTORS = (0.25, 0.5, 1.0, 2.0, 4.0, math.inf)
DEFAULT = {"intensity": 1.0, "space": 1.0, "radius": _kernel.RADIUS, "gamma": _kernel.GAMMA}
SETTINGS = [
    *(("patches", DEFAULT | {"intensity": a, "space": b}) for a, b in product(FACTORS, FACTORS)),
    *(("patches", DEFAULT | {"radius": radius}) for radius in (0, 2, 3)),
    *(("patches", DEFAULT | {"gamma": gamma}) for gamma in (1e-6, 1e-5, 1e-3, 1e-2, 1e-1)),
    ("dinov2", DEFAULT | {"radius": 0}),
]


def mask_of(case: Scribbled, settings: dict[str, float]) -> np.ndarray:
    u = _kernel.membership(
        case,
        settings["intensity"] * _kernel.INTENSITY_WIDTH * _kernel.spread(case.image),
        settings["space"] * _kernel.SPACE_WIDTH * SIZE,
        int(settings["radius"]),
        settings["gamma"],
    )
    return u[1] > 0.5


def with_learned_features(case: Scribbled, photograph: np.ndarray) -> Scribbled:
    maps: np.ndarray = resampled(by_hand.components(np.atleast_3d(photograph)), (SIZE, SIZE))
    return replace(case, image=np.moveaxis(maps, 0, -1))


def main() -> None:
    table, held_out = Table("sensitivity.csv"), samples("validation")
    cases = scribbled_images(learning.prepare(held_out, size=SIZE, progress=False))
    truths = [resampled_mask(held_out[i].mask, (SIZE, SIZE)) for i in cases]
    for features, settings in SETTINGS:
        if table.find(features=features, **settings):
            continue
        shown = (
            with_learned_features(case, held_out[i].image) if features == "dinov2" else case
            for i, case in cases.items()
        )
        masks = [mask_of(case, settings) for case in shown]
        table.add(
            features=features,
            **settings,
            miou=round(100 * metrics.pooled(masks, truths).miou, 2),
            foreground=round(100 * float(np.mean(masks)), 2),
        )


if __name__ == "__main__":
    main()
