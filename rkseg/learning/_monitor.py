"""How a run is going, with no masks: accuracy on held-back strokes, a curve, and previews."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image
from tqdm.auto import tqdm

from .. import io
from .._base.atomic import write_atomically
from .._base.checks import NO_LABEL
from ._checkpoint import History
from ._encoder import FEATURE_STRIDE
from ._predictor import Predictor
from ._store import Store, Stroke

HISTORY, CURVE, PREVIEWS = "history.csv", "curve.png", "previews.png"
_CONTEXT, _PREVIEW = 128, 224  # Sides of the windows that are predicted, in working pixels
_SHOWN, _ACROSS = 8, 4  # Previews, and how many of them stand in a row
_PAUSE = 5  # Seconds from one set of pictures to the next, at least
_LOST = 0.5  # A class is lost if the network gets less than this share of its strokes right.


class Monitor:
    def __init__(
        self, folder: Path, predictor: Predictor, store: Store, classes: Sequence[io.Label]
    ) -> None:
        self._folder, self._predictor, self._store = folder, predictor, store
        self._classes, self._drawn_at = classes, time.monotonic()

    def report(self, history: History, done: int, *, progress: bool) -> None:
        """Complete the history's last row, and write it all out."""
        plan = self._predictor.plan
        total, held_back = sum(plan.cycles), self._store.held_back
        row = history[-1] = {"loss": sum(history[-1].values()), "step": done}
        told = f"step {done:,} of {total:,}: loss {row['loss']:.3f}"
        if held_back:
            row["accuracy"] = float(np.mean([*self._recalls(held_back).values()]))
            told += f", {row['accuracy']:.1%} right on {len(held_back)} held-back strokes"
        if progress and plan.unit == "steps":
            tqdm.write(told, file=sys.stderr)
        self.write(history, pictures=done < total and time.monotonic() > self._drawn_at + _PAUSE)

    def write(self, history: History, *, pictures: bool = True) -> None:
        unit = self._predictor.plan.unit.removesuffix("s")
        rows = [{"step": n} | row for n, row in enumerate(history, start=1)]
        files = {self._folder / HISTORY: _table(rows, unit)}
        if pictures:
            files[self._folder / CURVE] = _curves(rows, unit)
            files[self._folder / PREVIEWS] = io.encode_picture(self._previews(), ".png")
            self._drawn_at = time.monotonic()
        write_atomically(files)

    def failure(self) -> str | None:
        """What the user must be told if the network has lost a class."""
        strokes = [*self._store.held_back]
        for k in self._store.anchors.keys() - {stroke.label for stroke in strokes}:
            strokes += self._some_strokes(k)
        k, recall = min(self._recalls(strokes).items(), key=lambda pair: pair[1])
        if recall >= _LOST:
            return None
        return (
            f"training has failed: the network gets only {recall:.0%} of the strokes of class "
            f"{self._classes[k]} right; look at {PREVIEWS}, check the scribbles, and train for "
            f"longer or with a lower weight"
        )

    def _some_strokes(self, k: int) -> list[Stroke]:
        """Scribbled pixels of a class, on planes from across the set."""
        anchors = self._store.anchors[k]
        planes = np.unique(anchors[:, 0])
        chosen = planes[np.unique(np.linspace(0, len(planes) - 1, _SHOWN).astype(int))]
        return [Stroke(k, plane, anchors[anchors[:, 0] == plane, 1:]) for plane in chosen]

    def _recalls(self, strokes: Iterable[Stroke]) -> dict[int, float]:
        """By class, the share of the strokes' pixels that get it."""
        hits = defaultdict(list)
        for stroke in strokes:
            found, window = self._around(stroke, _CONTEXT)
            places = stroke.places - [side.start for side in window]
            places = places[((places >= 0) & (places < found.shape)).all(axis=1)]
            hits[stroke.label].append(found[tuple(places.T)] == stroke.label)
        return {k: float(np.concatenate(own).mean()) for k, own in hits.items()}

    @torch.no_grad()
    def _around(self, stroke: Stroke, side: int) -> tuple[NDArray, tuple[slice, ...]]:
        """The predicted classes in a window around a stroke's middle, and that window."""
        plane, centre = self._store.scribbled[stroke.plane], stroke.places[len(stroke.places) // 2]
        room = np.subtract(plane.maps.shape[:2], side).clip(0)
        corner = -(-(centre - side // 2).clip(0, room) // FEATURE_STRIDE)  # In the encoder's grid
        window = tuple(map(slice, corner * FEATURE_STRIDE, corner * FEATURE_STRIDE + side))
        image = _tensor(plane.maps[window][..., : self._predictor.plan.inputs])
        features = None
        if plane.features:
            squares = tuple(map(slice, corner, corner + side // FEATURE_STRIDE))
            features = _tensor(plane.features[squares])
        v = self._predictor.in_one_pass(image, features, flips=False)
        return v.max(dim=0).indices.byte().numpy(), window

    def _previews(self) -> NDArray:
        """Windows from across the set: each with its strokes, above the same with its mask."""
        strokes = self._some_strokes(max(self._store.anchors))
        colours, step = np.array(io.colours_of(self._classes), np.uint8), _PREVIEW + 4
        columns, rows = min(len(strokes), _ACROSS), 2 * -(-len(strokes) // _ACROSS)
        sheet = Image.new("RGB", (step * columns, step * rows), "white")
        for n, stroke in enumerate(strokes):
            plane = self._store.scribbled[stroke.plane]
            assert plane.labels is not None
            found, window = self._around(stroke, _PREVIEW)
            pixels = plane.maps[window][..., : self._predictor.plan.channels].astype(np.float32)
            picture, labels = io.viewable(pixels.clip(0, 1)).copy(), plane.labels[window]
            tinted = io.tint(picture, found, colours)
            picture[labels != NO_LABEL] = colours[labels[labels != NO_LABEL]]
            size = [max(1, side * _PREVIEW // max(found.shape)) for side in found.shape[::-1]]
            pair, column = divmod(n, _ACROSS)
            for row, shown in enumerate((picture, tinted), start=2 * pair):
                fitted = Image.fromarray(shown).resize(size, Image.Resampling.NEAREST)
                sheet.paste(fitted, (step * column, step * row))
        return np.array(sheet)


def _tensor(array: NDArray) -> torch.Tensor:
    return torch.from_numpy(array).permute(2, 0, 1).float()


def _table(rows: History, unit: str) -> bytes:
    lines = ["epoch,loss" if unit == "epoch" else "step,loss,held_back_accuracy"]
    for row in rows:
        cells = [f"{row['step']:.0f}", f"{row['loss']:.6g}"]
        if unit == "step":
            cells.append(f"{row['accuracy']:.4f}" if "accuracy" in row else "")
        lines.append(",".join(cells))
    return "".join(f"{line}\n" for line in lines).encode()


def _curves(rows: History, unit: str) -> bytes:
    figure = Figure((8.8, 3.2), dpi=100, layout="constrained")
    titles = {"loss": "loss", "accuracy": "accuracy on held-back strokes"}
    titles = {name: title for name, title in titles.items() if name in rows[-1]}
    for place, (name, title) in enumerate(titles.items(), start=1):
        axes = figure.add_subplot(1, len(titles), place, xlabel=unit, ylabel=title)
        points = np.array([(row["step"], row[name]) for row in rows if name in row])
        axes.plot(*points.T, marker=".")
    figure.savefig(picture := BytesIO(), format="png")
    return picture.getvalue()
