"""Batches of crops: turned, scaled, bent and relit at random, with labels that follow.

One grid of sampling points serves the image, its strokes, its membership and its features.
"""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from .._base.checks import NO_LABEL
from ..losses import Batch
from . import _devices
from ._encoder import FEATURE_STRIDE
from ._plan import Plan, Regime
from ._steps import Draw
from ._store import Plane, Store, Stored

_ON_STROKES = 0.75  # The share of crops that are drawn around a stroke, each class equally often
_SCALE, _TILT, _BEND = 0.28, 0.25, 0.02  # In logarithms, radians and sides of the crop


class Crops:
    """Each step has its own generator, so a resumed run takes the steps that it would have."""

    steps_per_unit = 1

    def __init__(self, store: Store, plan: Plan) -> None:
        if plan.batch_size < (processes := _devices.rank_and_count()[1]):
            raise ValueError(
                f"batch_size is {plan.batch_size}; each of {processes} processes needs a crop"
            )
        self._store, self._plan = store, plan
        self.settings = {"seed": plan.seed}

    def draw(self, step: int) -> Draw:
        store, plan = self._store, self._plan
        rank, processes = _devices.rank_and_count()
        count = len(range(rank, plan.batch_size, processes))
        rng = np.random.default_rng([plan.seed, step, rank])
        planes, places = zip(*(_place(store, plan, rng) for _ in range(count)), strict=True)
        shifts = torch.tensor(np.array(places)[:, [1, 0], None, None]).float()
        grids = _offsets(plan, count, rng) + shifts
        if plan.turn:  # Beyond the border lies the mirror image. Otherwise it is black.
            sizes = torch.tensor([plane.maps.shape[1::-1] for plane in planes])
            last = sizes[..., None, None] - 1.0
            grids = (last - (last - grids.abs_()).abs_()).abs_()

        maps = torch.zeros(count, store.scribbled[0].maps.shape[2], plan.crop, plan.crop)
        labels, features = np.full((count, plan.crop, plan.crop), NO_LABEL), []
        for n, (plane, grid) in enumerate(zip(planes, grids, strict=True)):
            maps[n, : plane.maps.shape[2]] = sample(plane.maps, grid)
            if plane.labels:
                labels[n] = _nearest(plane.labels, grid.numpy())
            if plane.features:
                centres = functional.avg_pool2d(grid, FEATURE_STRIDE)
                features.append(sample(plane.features, (centres + 0.5) / FEATURE_STRIDE - 0.5))
        images, memberships = maps.tensor_split([plan.inputs], dim=1)
        batch = Batch(_relit(images, rng), torch.from_numpy(labels), memberships)
        if plan.loss == "ce":
            batch = replace(batch, masks=batch.scribbles)
        share = processes * count / plan.batch_size
        pasted = rectangles(count, plan.crop, rng) if plan.self_taught else None
        return Draw(batch, share, torch.stack(features) if features else None, pasted)


def sample(stored: Stored, grid: torch.Tensor) -> torch.Tensor:
    """Values (n, h, w) at the points (x and y, h, w), by linear interpolation, with 0 outside."""
    low, size, window = _window(stored, grid.numpy())
    source = torch.from_numpy(window).permute(2, 0, 1).float()
    points = torch.from_numpy((grid.numpy() - (low - 0.5 + size / 2)) * (2 / size)).permute(1, 2, 0)
    return functional.grid_sample(source[None], points[None], align_corners=False)[0]


def _nearest(stored: Stored, grid: NDArray) -> NDArray:
    low, size, window = _window(stored, grid)
    framed = np.full(np.add(window.shape, 2), NO_LABEL, np.uint8)
    framed[1:-1, 1:-1] = window
    x, y = np.minimum(np.maximum(grid + (1.5 - low), 0), size + 1).astype(np.int32)
    return np.asarray(framed.ravel()[y * (window.shape[1] + 2) + x])


def _window(stored: Stored, grid: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The part of an array that the points need: its corner and size, as x and y, and itself."""
    last = np.array(stored.shape[1::-1]) - 1
    low = np.floor(grid.min(axis=(1, 2))).clip(0, last).astype(int)
    end = np.ceil(grid.max(axis=(1, 2))).clip(0, last).astype(int) + 1
    corner, size = np.array([low, end - low], np.float32)[..., None, None]
    return corner, size, stored[low[1] : end[1], low[0] : end[0]]


def _place(store: Store, plan: Plan, rng: np.random.Generator) -> tuple[Plane, NDArray]:
    """A crop's plane, and the row and column of its centre."""
    plane = store.planes[rng.integers(len(store.planes))]
    if plan.regime is Regime.SCENES:
        if not plane.labels and rng.random() < _ON_STROKES:
            plane = store.scribbled[rng.integers(len(store.scribbled))]
        shape = np.array(plane.maps.shape[:2])
        return plane, (shape - 1) / 2 + shape * rng.uniform(-0.15, 0.15, 2)
    if rng.random() > _ON_STROKES:
        return plane, plane.maps.shape[:2] * rng.random(2)
    own = store.anchors[sorted(store.anchors)[rng.integers(len(store.anchors))]]
    index, *pixel = own[rng.integers(len(own))]
    return store.scribbled[index], pixel + plan.crop * rng.uniform(-0.25, 0.25, 2)


def rectangles(count: int, side: int, rng: np.random.Generator) -> torch.Tensor:
    """(count, side, side). Each covers from a quarter to three quarters of each axis."""
    lengths = side * rng.uniform(0.25, 0.75, (2, count, 1))
    starts, pixels = (side - lengths) * rng.random(lengths.shape), np.arange(side)
    rows, columns = torch.from_numpy((starts <= pixels) & (pixels < starts + lengths))
    return rows[:, :, None] & columns[:, None, :]


def _offsets(plan: Plan, count: int, rng: np.random.Generator) -> torch.Tensor:
    """Where each pixel of each crop lies from its centre: (count, x and y, crop, crop)."""
    angle = rng.uniform(-1, 1, count) * (np.pi if plan.turn else _TILT)
    scale = np.exp(rng.uniform(-_SCALE, _SCALE, (count, 1)) + rng.uniform(-0.08, 0.08, (count, 2)))
    scale[:, 0] *= np.where(rng.random(count) < 0.5 * plan.mirror, -1, 1)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    # A few knots, moved at random, and the pixels between them by interpolation.
    knots = (np.mgrid[:5, :5][::-1] / 4 - 0.5) * (plan.crop - 1)
    moved = np.einsum("ijn,nj,jab->niab", turn, scale, knots)
    moved += plan.crop * rng.uniform(0, _BEND, (count, 1, 1, 1)) * rng.normal(size=moved.shape)
    return functional.interpolate(
        torch.from_numpy(moved).float(), plan.crop, mode="bilinear", align_corners=True
    )


def _relit(images: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """Change the gamma, the contrast, the brightness and the balance of colours, and add noise."""

    def within(reach: float, channels: int = 1) -> torch.Tensor:
        return torch.from_numpy(rng.uniform(-reach, reach, (len(images), channels, 1, 1))).float()

    # A parabola stands in for a gamma, at a fraction of its cost.
    lit = torch.addcmul(images, images * (1 - images), within(0.5))
    lit.mul_((within(0.25) + within(0.08, images.shape[1])).exp()).add_(within(0.08))
    noise = torch.from_numpy(rng.standard_normal(images.shape[1:], np.float32))
    return lit.addcmul_(noise, within(0.03).clamp(min=0))
