"""The score against the number of simulated corrective strokes: python -m benchmarks.corrections

Each method gets its own next stroke, along the middle of its largest error. A row of
corrections.csv describes the mask after a stroke: `corrected` is the share of that error that is
right, and `broken` the pixels that were right and are now wrong, over the error's size. For ours,
`unsure` is the share of pixels whose uncertainty is above a half, and `caught` the share of the
wrong pixels that are among them.
"""

import sys
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

import rkseg
from rkseg._base.checks import NO_LABEL

from . import compare, tune_baselines
from .cases import Case
from .table import Table

STROKES = 5
# Every n-th image of the reporting half, and the baselines that are corrected too.
PLAN = {
    "gulshan": (4, ["grabcut"]),
    "medscribble": (1, ["grabcut"]),
    "nuclei": (6, ["forest"]),
    "cracks": (1, []),
    "membranes": (1, []),
    "retina": (2, []),
    "graz": (8, []),
    "ecssd_simulated_0.01": (10, []),
    "acdc": (5, []),
    "acdc_sparse": (5, []),
}


def largest_error(case: Case, labels: NDArray) -> NDArray[np.bool_]:
    """The largest region of one true class, within one slice, that is wrong and has no stroke."""
    wrong = (labels != case.mask) & (case.scribbles == NO_LABEL) & (case.mask != NO_LABEL)
    in_plane = ndimage.generate_binary_structure(labels.ndim, 1)
    if labels.ndim == 3:
        in_plane[[0, 2]] = False
    largest = np.zeros_like(wrong)
    for k in np.unique(case.mask[wrong]):
        regions, _ = ndimage.label(wrong & (case.mask == k), in_plane)
        sizes = np.bincount(regions[regions > 0])
        if sizes.max() > largest.sum():
            largest = regions == sizes.argmax()
    return largest


def corrected(case: Case, error: NDArray[np.bool_]) -> Case:
    """With one more stroke, three pixels wide where there is room."""
    plane = error.any(axis=(1, 2)).argmax() if error.ndim == 3 else ...
    line = rkseg.simulate.scribbles(np.where(error[plane], 1, NO_LABEL), objects=1) == 1
    stroke = np.zeros_like(error)
    stroke[plane] = ndimage.binary_dilation(line) & error[plane]
    return replace(case, scribbles=np.where(stroke, case.mask, case.scribbles))


def _segment(method: str, data: str, case: Case) -> tuple[NDArray, dict[str, object]]:
    if method != "default":
        labels = tune_baselines.run(method, case, tune_baselines.best(method, data))
        return labels, dict.fromkeys(("many_objects", "unsure", "caught"), "")
    result = rkseg.segment(case.image, case.scribbles, unlabelled=NO_LABEL, spacing=case.spacing)
    unsure, wrong = result.uncertainty > 0.5, (result.labels != case.mask) & (case.mask != NO_LABEL)
    shares = {"unsure": round(unsure.mean(), 4), "caught": round(unsure[wrong].mean(), 4)}
    return result.labels, {"many_objects": result.many_objects, **shares}


def follow(table: Table, data: str, method: str, case: Case) -> None:
    key = {"data": data, "image": case.name, "method": method}
    if table.find(**key, strokes=STROKES):
        return
    labels, notes = _segment(method, data, case)
    change: dict[str, object] = {"corrected": "", "broken": ""}
    for strokes in range(STROKES + 1):
        if strokes and (error := largest_error(case, labels)).any():
            case, was_right = corrected(case, error), labels == case.mask
            labels, notes = _segment(method, data, case)
            broken = (was_right & (labels != case.mask)).sum() / error.sum()
            put_right = (labels == case.mask)[error].mean()
            change = {"corrected": round(put_right, 3), "broken": round(broken, 3)}
        if not table.find(**key, strokes=strokes):
            score = round(case.score(labels, data), 4)
            table.add(**key, strokes=strokes, score=score, **change, **notes)


if __name__ == "__main__":
    results = Table("corrections.csv", quiet=True)
    for name in sys.argv[1:] or PLAN:
        stride, baselines = PLAN[name]
        for sample in list(compare.DATA[name][0]())[::stride]:
            for rival in ("default", *baselines):
                follow(results, name, rival, sample)
