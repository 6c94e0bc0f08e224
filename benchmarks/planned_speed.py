"""Time planned training against a bare loop, and tiles against one pass. Times are the processor's.

The bare loop takes the same steps on batches that lie ready in memory. The jobs alternate, and a
ratio is the median over the rounds.
"""

import tempfile
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from rkseg import datasets, io, losses, simulate
from rkseg.learning._crops import Crops
from rkseg.learning._fit import take_step
from rkseg.learning._intensities import Intensities
from rkseg.learning._networks import untrained
from rkseg.learning._plan import STRIDED_UNET, Plan, Regime
from rkseg.learning._predictor import Predictor
from rkseg.learning._preprocessing import sliced
from rkseg.learning._steps import Stepper
from rkseg.learning._store import Store

from .table import Table
from .training_speed import seconds

ROUNDS, SIDE = 30, 3300
PLAN = Plan(
    regime=Regime.LARGE_OBJECTS,
    intensities=Intensities(),
    turn=True,
    network=STRIDED_UNET,
    width=16,
    weight=5,
    cycles=(ROUNDS,),
)


def loop_speed(crop: int, batch_size: int, depth: int, channels: int) -> float:
    plan = replace(PLAN, crop=crop, batch_size=batch_size, depth=depth, channels=channels)
    scenes = (simulate.scene(256, seed=seed) for seed in range(4))
    samples = [datasets.Sample("", image[..., :channels], mask) for image, mask in scenes]
    stepper = Stepper(untrained(plan), optimiser="Muon")
    bare = partial(stepper.step, loss=losses.edge_potts, rate=plan.learning_rate)
    with tempfile.TemporaryFile() as file:
        store = Store(plan, file)
        store.add_all(samples)
        crops = Crops(store, plan)
        ready, real = crops.draw(0), partial(take_step, stepper, crops, losses.edge_potts, plan)
        return float(np.median([seconds(bare, ready) / seconds(real, n) for n in range(ROUNDS)]))


def cost_of_tiles() -> float:
    plan = replace(PLAN, depth=5, channels=1, mirror=False)
    predictor = Predictor(untrained(plan), plan).eval()
    image = io.Image(np.random.default_rng(0).random((SIDE, SIDE), np.float32))

    def whole(image: io.Image) -> None:
        x = sliced(image, 2, plan).working(0, plan.channels)
        predictor.in_one_pass(torch.from_numpy(x)).max(dim=0)

    ratios = [seconds(predictor.indices, image) / seconds(whole, image) for _ in range(3)]
    return float(np.median(ratios))


def main() -> None:
    torch.set_num_threads(1)
    table = Table("planned_speed.csv")
    table.rows.clear()  # Timings from two runs cannot be compared.
    for figure, value in {
        "speed of a step over a bare loop's, grey crops of 128": loop_speed(128, 12, 5, 1),
        "speed of a step over a bare loop's, colour crops of 64": loop_speed(64, 16, 4, 3),
        f"time of tiles over one pass, {SIDE} pixels a side": cost_of_tiles(),
    }.items():
        table.add(figure=figure, value=round(value, 3))


if __name__ == "__main__":
    main()
