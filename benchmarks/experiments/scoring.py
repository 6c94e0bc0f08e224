"""What is measured on masks. Each measure is a mean over the classes of a ratio of two sums."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from skimage import measure
from torch.nn import functional

from rkseg import metrics
from rkseg._base.checks import NO_LABEL
from rkseg.datasets import Sample
from rkseg.learning import _devices
from rkseg.learning._plan import Plan, Regime
from rkseg.learning._predictor import Predictor, padded
from rkseg.learning._preprocessing import sliced_sample

from .data import MEMORY, TRAINING, TUNING, split

#: By measure: (images, methods, numerator and denominator, classes)
Sums = dict[str, NDArray]
CHUNK = 64  # Photographs that go through a network at once
_THREADS = 4  # They keep a GPU busy while masks are resampled and measured.
_FRAME = 0.03  # The width of a picture's frame, in longest sides
Prepared = tuple[list[torch.Tensor], tuple[int, ...], NDArray]  # Inputs, working shape and truth


def of_networks(predictors: list[Predictor], data: str, name: str) -> Sums:
    """On the scored set `name`. For photographs, the networks must share a working resolution."""
    plan, samples = predictors[0].plan, split(data, name == TUNING).scored[name]
    if plan.regime not in (Regime.SCENES, Regime.SQUARES):
        return by_dice(lambda sample: [p.indices(sample) for p in predictors], samples)
    chunks = range(math.ceil(len(samples) / CHUNK))
    pictures = [x for chunk in chunks for x in prepared(data, name, as_seen(plan), chunk)]
    return by_overlap(_masks(predictors, pictures), plan.classes, details=name == TRAINING)


def as_seen(plan: Plan) -> Plan:
    """What decides a network's inputs, and nothing else."""
    bare = Plan(regime=plan.regime, crop=plan.crop, channels=plan.channels, encoder=plan.encoder)
    return replace(bare, geometry=plan.geometry, intensities=plan.intensities)


@MEMORY.cache
def prepared(data: str, name: str, plan: Plan, chunk: int) -> list[Prepared]:
    pictures = []
    for sample in split(data, name == TUNING).scored[name][CHUNK * chunk : CHUNK * (chunk + 1)]:
        x = torch.from_numpy(sliced_sample(sample, 2, plan).working(0, plan.channels))
        pictures.append((padded(x, None, plan), tuple(x.shape[1:]), sample.mask.astype(np.uint8)))
    return pictures


def _masks(
    predictors: list[Predictor], pictures: list[Prepared]
) -> Iterator[tuple[int, torch.Tensor, torch.Tensor]]:
    """Each picture's position, its masks (methods, H, W) and its truth, in batches of one shape."""
    device, flips = _devices.of(predictors[0]), predictors[0].plan.regime is Regime.SCENES
    by_shape = defaultdict(list)
    for position, (inputs, _, _) in enumerate(pictures):
        by_shape[inputs[0].shape].append(position)
    for positions in by_shape.values():
        for start in range(0, len(positions), CHUNK):
            chosen = positions[start : start + CHUNK]
            each, shapes, truths = zip(*(pictures[n] for n in chosen), strict=True)
            inputs = [torch.cat(parts).to(device) for parts in zip(*each, strict=True)]
            flat = torch.from_numpy(np.concatenate([truth.ravel() for truth in truths])).to(device)
            v = torch.stack([p.averaged(inputs, flips=flips) for p in predictors], dim=1)
            for n, truth in enumerate(flat.split([truth.size for truth in truths])):
                (height, width), size = shapes[n], truths[n].shape
                large = functional.interpolate(v[n, ..., :height, :width], size, mode="bilinear")
                yield chosen[n], large.max(dim=1).indices, truth.view(size)


def by_overlap(
    cases: Iterable[tuple[int, torch.Tensor, torch.Tensor]], classes: int, *, details: bool
) -> Sums:
    """Pooled mIoU, and the false and the missed object as shares of the true object."""
    counts, extras = {}, {}
    for position, masks, truth in cases:
        labels = torch.arange(classes, device=truth.device)[:, None, None]
        found, true = (masks[:, None] == labels) & (truth != NO_LABEL), truth == labels
        areas = (x.sum(dim=(-2, -1)) for x in (found & true, found, true))
        counts[position] = torch.stack(torch.broadcast_tensors(*areas))
        if details:
            extras[position] = [_details(m, truth.cpu().numpy()) for m in masks.cpu().numpy()]
    order = sorted(counts)
    both, found, true = torch.stack([counts[n] for n in order], dim=1).cpu().numpy()

    def of_objects(areas: NDArray) -> NDArray:
        return areas[..., 1:].sum(axis=-1, keepdims=True)

    sums = {
        "miou": np.stack([both, found + true - both], axis=2),
        "false": np.stack([of_objects(found - both), of_objects(true)], axis=2),
        "missed": np.stack([of_objects(true - both), of_objects(true)], axis=2),
    }
    return sums | (_means([extras[n] for n in order]) if details else {})


def by_dice(masks_of: Callable[[Sample], list[NDArray]], samples: Sequence[Sample]) -> Sums:
    """`masks_of` gives one mask for each method."""

    def scores(sample: Sample) -> list[dict[str, list[float]]]:
        return [_dice(mask, sample.mask) for mask in masks_of(sample)]

    with ThreadPoolExecutor(_THREADS) as pool:
        return _means([*pool.map(scores, samples)])


def _means(scores: list[list[dict[str, list[float]]]]) -> Sums:
    """A mean over the images is a ratio too, whose denominator counts them."""
    values = {name: np.array([[x[name] for x in row] for row in scores]) for name in scores[0][0]}
    return {name: np.stack([x, np.ones_like(x)], axis=2) for name, x in values.items()}


def _dice(mask: NDArray, truth: NDArray) -> dict[str, list[float]]:
    def by_class(found: NDArray) -> list[float]:
        scores = metrics.dice(found, truth)
        return [scores.get(k, 1.0) for k in range(1, truth.max() + 1)]

    if mask.ndim == 3:
        return {"dice": by_class(mask), "largest": by_class(_largest_pieces(mask))}
    ratio = mask.sum() / truth.sum()
    return {"dice": by_class(mask), "area": [ratio], "area-error": [abs(ratio - 1)]}


def _largest_pieces(mask: NDArray) -> NDArray:
    """Each class's, for an anatomy that is known to be in one piece."""
    kept = np.zeros_like(mask)
    for k in np.unique(mask[mask > 0]):
        pieces = measure.label(mask == k)
        kept[pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()] = k
    return kept


def _details(mask: NDArray, truth: NDArray) -> dict[str, list[float]]:
    """The regions of both classes, the boundary score, and the share of the frame that is wrong."""
    regions = sum(ndimage.label(mask == k, np.ones((3, 3)))[1] for k in (0, 1))
    margin, frame = math.ceil(_FRAME * max(mask.shape)), np.ones(mask.shape, bool)
    frame[margin:-margin, margin:-margin] = False
    return {
        "regions": [regions],
        "boundary": [metrics.boundary_f(mask, truth)],
        "frame": [np.mean((mask != truth)[frame])],
    }


def grouped(sums: NDArray, samples: Sequence[Sample], most: int) -> NDArray:
    """Add up neighbouring images, into at most so many groups. A patient has two volumes."""
    independent = len(sums) // 2 if samples[0].mask.ndim == 3 else len(sums)
    return np.array([part.sum(axis=0) for part in np.array_split(sums, min(most, independent))])
