"""The training set at the working resolution, in a file, so that memory does not grow with it."""

import math
import os
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm.auto import tqdm

from .. import io, simulate
from .._base.checks import NO_LABEL
from .._base.resampling import resampled_mask, resampled_strokes
from ..datasets import Sample
from ..losses import Batch
from ._encoder import encoded
from ._labels import DENSITY, Labels, drawn_classes, labels_of, separate, strokes_on, thinned
from ._plan import Plan, Regime
from ._preprocessing import Slices, sliced_sample

_ANCHORS = 24  # Scribbled pixels of each class on each plane, around which crops are drawn
_ALWAYS_KEPT = 3  # The first strokes of each class, so that none is held back whole
_UNSCRIBBLED = 2**25  # Pixels of images without strokes: more than a run's crops would cover
_CHECKED = 200  # Pixels of a held-back stroke


@dataclass(frozen=True)
class Stored:
    """An array in the file. Only the rows that are asked for are read."""

    file: IO[bytes]
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, window: tuple[slice, ...]) -> NDArray:
        top, end, _ = window[0].indices(self.shape[0])
        rows = np.empty((end - top, *self.shape[1:]), self.dtype)
        self.file.seek(self.offset + top * rows.strides[0])
        self.file.readinto(rows)  # type: ignore[attr-defined]
        return rows[:, window[1]]


@dataclass(frozen=True)
class Plane:
    """A picture, or a slice of a volume. One with no stroke has no membership."""

    maps: Stored  # (h, w, inputs + K): the image, then any membership
    labels: Stored | None = None  # (h, w): its strokes, or for the loss "ce" its mask
    features: Stored | None = None  # (h / 8, w / 8, n), from the encoder


@dataclass(frozen=True)
class Stroke:
    label: int
    plane: int  # Among the scribbled ones
    places: NDArray[np.int32]  # Rows of (row, column)


class Store:
    def __init__(self, plan: Plan, file: IO[bytes], cache: Path | None = None) -> None:
        """`cache` is a folder for the teacher's memberships."""
        self.plan, self._file, self._cache = plan, file, cache
        self.planes: list[Plane] = []  # All that training sees
        self.scribbled: list[Plane] = []
        #: By class: pixels around which crops are drawn, as rows of (scribbled plane, row, column)
        self.anchors: dict[int, NDArray[np.int32]] = {}
        self.held_back: list[Stroke] = []
        self._seen = Counter[int]()  # Strokes, by class

    def add_all(
        self, samples: Sequence[Sample], *, density: float = DENSITY, quiet: bool | None = True
    ) -> None:
        """Scribbles are simulated on a sample that has only a mask."""
        plan, seeds = self.plan, list(range(len(samples)))
        if plan.regime is Regime.SQUARES:
            seeds = np.random.SeedSequence(plan.seed).generate_state(len(samples)).tolist()
        for index, sample in enumerate(tqdm(samples, "preparing", leave=False, disable=quiet)):
            labels = labels_of(sample, plan.classes, mask=plan.loss == "ce")
            slices = sliced_sample(sample, labels.ndim, plan)
            working = self._working_labels(sample, slices, labels, seeds[index], density)
            for n, own in enumerate(working):
                self._add(slices, n, own)

    def add_unscribbled(self, samples: Sequence[Sample], *, quiet: bool | None = True) -> list[str]:
        """A random choice, if the plan uses them. It returns why any could not be used."""
        plan, room, faults = self.plan, _UNSCRIBBLED, []
        if not plan.unscribbled or not samples:
            return []
        rng = np.random.default_rng(plan.seed)
        order = rng.permutation(len(samples)).tolist()
        for index in tqdm(order, "preparing the unscribbled", leave=False, disable=quiet):
            if room <= 0:
                break
            try:
                sample = samples[index]
                seen = io.as_seen_by(io.as_image(sample.image), plan.channels, plan.volumes)
                slices = sliced_sample(sample, io.axes_of(seen), plan)
            except ValueError as error:
                faults.append(str(error))
                continue
            area = math.prod(slices.shape)
            for n in np.sort(rng.permutation(len(slices.pixels))[: math.ceil(room / area)]):
                self._add(slices, n)
                room -= area
        return faults

    def as_batch(self) -> Batch:
        """All of a set of squares, in memory."""
        planes, channels = self.planes, self.plan.channels
        shape = self.plan.crop, self.plan.crop
        maps = torch.zeros(len(planes), channels + self.plan.classes, *shape)
        labels = torch.full((len(planes), *shape), NO_LABEL)
        for index, plane in enumerate(planes):
            stored = torch.from_numpy(plane.maps[:, :]).permute(2, 0, 1)
            maps[index, : len(stored)] = stored
            if plane.labels:
                labels[index] = torch.from_numpy(plane.labels[:, :])
        masks = labels if self.plan.loss == "ce" else None
        return Batch(maps[:, :channels], labels, maps[:, channels:], masks)

    def _working_labels(
        self, sample: Sample, slices: Slices, labels: Labels, seed: int, density: float
    ) -> list[Labels]:
        labels, shape = slices.laid_out(labels), slices.shape
        if self.plan.loss == "ce":
            return [resampled_mask(plane, shape) for plane in labels]
        if sample.scribbles is None and sample.mask is not None:
            if self.plan.regime is Regime.SQUARES:  # Drawn on the square, so as to have its density
                small = resampled_mask(labels[0], shape)
                return [simulate.scribbles(small, density=density, seed=seed)]
            labels = strokes_on(sample, labels, seed)
        return [resampled_strokes(plane, shape) for plane in labels]

    def _add(self, slices: Slices, index: int, labels: Labels | None = None) -> None:
        plan = self.plan
        if labels is not None and (labels == NO_LABEL).all():
            labels = None
        if labels is None and not plan.unscribbled and plan.regime is not Regime.SQUARES:
            return
        image, features = slices.working(index, plan.channels), None
        if plan.encoder:
            own = torch.from_numpy(image[: plan.channels])
            features = self._write(encoded(own).permute(1, 2, 0).numpy())
        maps = np.moveaxis(image, 0, -1)
        precision = np.float32 if plan.regime is Regime.SQUARES else np.float16
        if labels is None:
            self.planes.append(Plane(self._write(maps.astype(precision)), None, features))
            return
        if plan.held_back:
            self._hold_back(labels)
        if plan.teacher:
            u = plan.teacher.membership(
                maps[..., : plan.channels], labels, plan.classes, self._cache
            )
            maps = np.concatenate([maps, np.moveaxis(u, 0, -1)], axis=-1)
        for k in drawn_classes(labels):
            places = thinned(np.argwhere(labels == k), _ANCHORS)
            anchors = np.insert(places, 0, len(self.scribbled), axis=1)
            self.anchors[k] = np.concatenate([self.anchors.get(k, anchors[:0]), anchors])
        plane = Plane(self._write(maps.astype(precision)), self._write(labels), features)
        self.planes.append(plane)
        self.scribbled.append(plane)

    def _hold_back(self, strokes: Labels) -> None:
        """Erase some strokes. Each draws its own lot, so it stays out when others are added."""
        for k, where in list(separate(strokes)):
            self._seen[k] += 1
            lot = np.random.default_rng(zlib.crc32(np.array(where, np.int64).tobytes())).random()
            if self._seen[k] > _ALWAYS_KEPT and lot < self.plan.held_back:
                places = thinned(np.transpose(where), _CHECKED)
                self.held_back.append(Stroke(k, len(self.scribbled), places))
                strokes[where] = NO_LABEL

    def _write(self, array: NDArray) -> Stored:
        offset = self._file.seek(0, os.SEEK_END)
        self._file.write(np.ascontiguousarray(array).data)
        return Stored(self._file, offset, array.shape, array.dtype)
