"""Corrective strokes, and their time: python -m benchmarks.learned_kernel.against_sam

against_sam.csv follows the learned kernel and SAM 2.1 on Gulshan's reporting half. As in
corrections.py, each gets its own next stroke, in its largest error. stroke_speed.csv has the time
of each stroke in a `Session`, for ours and the default, on some of them enlarged to two megapixels.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from time import process_time

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import rkseg
from rkseg import _dinov2
from rkseg._base.checks import NO_LABEL
from rkseg._base.resampling import resampled_mask

from .. import cases, sam, tune_baselines
from ..cases import Case
from ..corrections import corrected, largest_error
from ..table import Table

STROKES = 3
PIXELS = 2_000_000


def opened(method: str, image: NDArray) -> Callable[[NDArray], NDArray]:
    """A function from all the strokes so far to the labels."""
    if method == "sam":
        return sam.Session(image, tune_baselines.best("sam", "gulshan")).segment
    session = rkseg.Session(image, method=method)
    return lambda scribbles: session.segment(scribbles, unlabelled=NO_LABEL).labels


def rounds(method: str, case: Case) -> Iterator[dict[str, float]]:
    """The score and the time of the first mask, and of that after each corrective stroke."""
    start = process_time()
    segment = opened(method, case.image)
    for _ in range(STROKES + 1):
        labels = segment(case.scribbles)
        yield {"seconds": process_time() - start, "miou": case.miou(labels)}
        if (error := largest_error(case, labels)).any():
            case = corrected(case, error)
        start = process_time()


def follow(table: Table, column: str, method: str, case: Case) -> None:
    if not table.find(image=case.name, method=method):
        after = {f"{column}_{n}": round(r[column], 4) for n, r in enumerate(rounds(method, case))}
        table.add(image=case.name, method=method, **after)


def enlarged(case: Case) -> Case:
    scale = np.sqrt(PIXELS / case.mask.size)
    shape = height, width = tuple(round(scale * side) for side in case.mask.shape)
    image = np.array(Image.fromarray(case.image).resize((width, height)))
    mask, scribbles = resampled_mask(case.mask, shape), resampled_mask(case.scribbles, shape)
    return replace(case, image=image, mask=mask, scribbles=scribbles)


if __name__ == "__main__":
    _dinov2.load()
    scores, speeds = Table("against_sam.csv", quiet=True), Table("stroke_speed.csv", quiet=True)
    for photograph in cases.gulshan("report"):
        for name in ("dino", "sam") if sam.network() else ("dino",):
            follow(scores, "miou", name, photograph)
    for photograph in islice(cases.gulshan("report"), 0, None, 10):
        for name in ("default", "dino"):
            follow(speeds, "seconds", name, enlarged(photograph))
