"""Time the Potts loss against partial cross-entropy, and `learning.train` against a bare loop.

Each round times one pass of every job, in turn, and a ratio is the median over the rounds. The bare
loop has the same network, loss, optimiser and precision, and its batches lie ready in memory. The
last rows give the cost of the preset "paper".
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from rkseg import datasets, learning, losses, simulate
from rkseg.learning import _devices
from rkseg.learning._planning import PRESETS
from rkseg.losses import Loss, paper_potts

from .table import Table

IMAGES, BATCH, ROUNDS = 704, 16, 5  # An epoch is as long as one of ECSSD.
PAPERS_IMAGES = 1400


def bare_loop(network: learning.UNet, loss: Loss) -> Callable[[list[learning.Batch]], None]:
    optimiser = torch.optim.AdamW(network.parameters(), 1e-3, fused=True)
    dtype = _devices.fast_dtype(torch.device("cpu"))

    def run(batches: list[learning.Batch]) -> None:
        for batch in batches:
            with torch.autocast("cpu", dtype, enabled=dtype is not None):
                logits = network(batch.images)
            value = loss(logits.float(), batch)
            assert isinstance(value, torch.Tensor)
            optimiser.zero_grad()
            value.backward()
            optimiser.step()

    return run


def real_loop(data: learning.Batch) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "checkpoint.npz")
        learning.train(
            learning.UNet(), data, paper_potts, epochs=1, checkpoint=path, progress=False
        )


def seconds(job: Callable, argument: object) -> float:
    start = time.process_time()
    job(argument)
    return time.process_time() - start


def paper_cost() -> tuple[float, float]:
    """Operations and seconds for one image in one step."""
    plan, count = PRESETS["paper"], 4
    images = torch.rand(count, 3, plan.crop, plan.crop)
    batch = learning.Batch(images, images[:, 0].long(), images[:, :2].softmax(dim=1))
    run = bare_loop(learning.UNet(width=plan.width, depth=plan.depth), paper_potts)
    with FlopCounterMode(display=False) as counter:
        run([batch])
    return counter.get_total_flops() / count, min(seconds(run, [batch]) for _ in range(3)) / count


def main() -> None:
    torch.set_num_threads(1)
    scenes = [datasets.Sample(str(i), *simulate.scene(64, seed=i)) for i in range(BATCH)]
    data = learning.prepare(scenes, progress=False)[torch.arange(IMAGES) % BATCH]
    batches = [data[start : start + BATCH] for start in range(0, IMAGES, BATCH)]
    ours, theirs = (
        bare_loop(learning.UNet(), f) for f in (paper_potts, losses.partial_cross_entropy)
    )
    steps = np.array([[seconds(f, [b]) for f in (ours, theirs)] for b in batches * 3])
    loops = np.array([[seconds(ours, batches), seconds(real_loop, data)] for _ in range(ROUNDS)])
    operations, each = paper_cost()
    passes = PAPERS_IMAGES * PRESETS["paper"].cycles[0]

    table = Table("training_speed.csv")
    table.rows.clear()  # Timings from two runs cannot be compared.
    for figure, value in {
        "Potts step, ms": 1000 * np.median(steps[:, 0]),
        "Potts step over PCE step": np.median(steps[:, 0] / steps[:, 1]),
        "speed of train over a bare loop's": np.median(loops[:, 0] / loops[:, 1]),
        "paper preset, 10^15 operations": operations * passes / 1e15,
        "paper preset, days on one thread": each * passes / 86400,
    }.items():
        table.add(figure=figure, value=round(float(value), 3))


if __name__ == "__main__":
    main()
