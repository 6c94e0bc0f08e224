"""CPU time from a stroke on a 12-megapixel picture to the canvas's answer, saving included.

    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python -m benchmarks.drawing_speed

The pictures are generated, and the strokes are simulated. The browser's own work is not counted.
"""

import tempfile
import uuid
from collections.abc import Callable
from time import process_time

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

import rkseg
from rkseg.widgets import Canvas

from .table import Table

SIZE = 4000, 3000
STROKES = 5  # Timed after one that fills the caches. Only one is, if that took over 10 s.


def one_object() -> tuple[NDArray, NDArray]:
    return rkseg.simulate.scene(400)


def many_objects() -> tuple[NDArray, NDArray]:
    blobs = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(400, 400)), 4)
    mask = (blobs > blobs.std()).astype(np.uint8)
    return np.where(mask[..., np.newaxis], [0.7, 0.4, 0.8], 0.2), mask


def seconds(work: Callable[[], object]) -> float:
    start = process_time()
    work()
    return process_time() - start


def measure(scene: NDArray, mask: NDArray, folder: str) -> dict[str, object]:
    image = np.array(Image.fromarray((scene * 240).astype(np.uint8)).resize(SIZE))
    image += np.random.default_rng(0).integers(12, size=image.shape, dtype=np.uint8)
    marks = Image.fromarray(rkseg.simulate.scribbles(mask, density=0.01))
    scribbles = np.array(marks.resize(SIZE, Image.Resampling.NEAREST))
    canvas = Canvas(image, scribbles, unlabelled=255, folder=folder)
    places = iter(np.random.default_rng(0).permutation(np.argwhere(mask == 0)) / len(mask))

    def stroke(exact: bool) -> None:
        y, x = next(places)
        drawing = canvas._state["drawing"]
        edit = {"do": "stroke", "id": uuid.uuid4().hex, "drawing": drawing, "slice": 0}
        edit |= {"brush": 1, "width": 8, "points": [(x, y), (x + 0.01, y)]}
        look = {"do": "look", "id": "", "window": [0, 0, 1], "exact": exact, "unsure": False}
        for message in (edit, look):
            canvas._receive(canvas, message, [])
        assert "up to date. Saved" in canvas._state["status"], canvas._state

    def typical(work: Callable[[], object]) -> float:
        count = STROKES if seconds(work) < 10 else 1
        return float(np.median([seconds(work) for _ in range(count)]))

    preview, exact = typical(lambda: stroke(False)), typical(lambda: stroke(True))
    scribbles, session = canvas.scribbles, rkseg.Session(image)
    alone = typical(lambda: session.segment(scribbles, unlabelled=255))
    start = process_time()
    result = rkseg.segment(image, scribbles, unlabelled=255)
    afresh = process_time() - start
    times = {"preview": preview, "exact": exact, "session": alone, "segment": afresh}
    return {f"{name}_seconds": round(time, 3) for name, time in times.items()} | {
        "segment_over_preview": round(afresh / preview, 1),
        "exact_over_session": round(exact / alone, 2),
        "many_objects": result.many_objects,
    }


def main() -> None:
    table = Table("drawing_speed.csv")
    for make in (one_object, many_objects):
        if not table.find(picture=make.__name__):
            with tempfile.TemporaryDirectory() as folder:
                table.add(picture=make.__name__, **measure(*make(), folder))


if __name__ == "__main__":
    main()
