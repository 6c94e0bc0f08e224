"""What the network is asked in training: a region of a picture, and simulated strokes for it."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch.nn import functional

from .pictures import VOID

Mask = NDArray[np.bool_]
_LEAST = 12  # The fewest cells of a region that is asked for
_LAST = 384  # The features of DINOv2's last layer come first.
_PLACE = 0.025  # The weight in k-means of a step of one patch, beside features of unit length
_CLUSTERED = 0.25  # The share of tasks that divide the ground, or an object, into clusters
_TOUCHED_UP = 0.25  # The chance that a side has a stroke along its edge


@dataclass(frozen=True)
class Task:
    tokens: NDArray  # (features, h, w)
    colours: NDArray  # (3, 8h, 8w), from 0 to 1
    wanted: Mask  # (8h, 8w)
    known: Mask  # The pixels that count
    seeds: Mask  # (2, 4h, 4w): the strokes on what is wanted, and on the rest


def without_outlines(objects: NDArray) -> NDArray:
    """VOC leaves a void band around each object. Split it down the middle, to teach edges."""
    void = objects == VOID
    nearest = ndimage.distance_transform_edt(void, return_distances=False, return_indices=True)
    between = ndimage.minimum_filter(objects, 5) < ndimage.maximum_filter(objects * ~void, 5)
    return np.where(between, objects[tuple(nearest)], objects)


def draw(picture: dict[str, NDArray], rng: np.random.Generator) -> Task | None:
    """A random task, or None if the picture has too few regions for it."""
    tokens, colours, regions = _augmented(picture, rng)
    clustered = rng.random() < _CLUSTERED
    if clustered:
        regions = _clustered(tokens, colours, regions, rng)
    cells = regions[::2, ::2]
    areas = np.bincount(cells.ravel(), minlength=VOID)[:VOID]
    choices = np.flatnonzero(areas >= _LEAST)
    if len(choices) < 2:
        return None
    choices = choices[choices > 0]
    chances = areas[choices] ** 0.5 / (areas[choices] ** 0.5).sum()
    count = 1 if rng.random() < 0.8 else rng.integers(1, len(choices) + 1)
    chosen = rng.choice(choices, count, replace=False, p=chances)

    generous = rng.random() < (0.6 if clustered else 0.15)
    seeds = np.zeros((2, *cells.shape), dtype=bool)
    for k in chosen:
        seeds[0] |= strokes(cells == k, rng.choice([1, 1, 1, 2, 3]), generous, rng)
    thorough = clustered or rng.random() < 0.2  # With many classes, every region has a stroke.
    for k in rng.permutation(np.setdiff1d(choices, chosen))[: 16 if thorough else 6]:
        if thorough or rng.random() < 0.45:
            seeds[1] |= strokes(cells == k, 1, generous, rng)
    if areas[0]:
        seeds[1] |= strokes(cells == 0, int(rng.integers(1, 5)), generous, rng)
    if not seeds[1].any():
        return None
    wanted, known = np.isin(regions, chosen), regions != VOID
    for side, region in enumerate([wanted, ~wanted & known]):
        if not clustered and rng.random() < _TOUCHED_UP:
            seeds[side] |= _touch_up(region, rng)
    if rng.random() < (0.2 if clustered else 0.5):  # The background is a class like any other.
        wanted, seeds = ~wanted, seeds[::-1].copy()
    return Task(tokens, colours, wanted, known, seeds)


def corrected(task: Task, found: Mask, rng: np.random.Generator) -> Task | None:
    """The task with one more stroke, in the largest error of `found`, or None if that is small."""
    wrong = (found != task.wanted) & task.known
    missed, count = ndimage.label(wrong & task.wanted)
    extra, _ = ndimage.label(wrong & ~task.wanted)
    errors = np.where(extra > 0, count + extra, missed)
    sizes = np.bincount(errors[wrong], minlength=1)
    if sizes.max() < _LEAST:
        return None
    seeds, largest = task.seeds.copy(), _touched(errors == sizes.argmax())
    seeds[int(sizes.argmax() > count)] |= strokes(largest, 1, False, rng)
    return replace(task, seeds=seeds)


def _touch_up(region: Mask, rng: np.random.Generator) -> Mask:
    """A right stroke along the region's very edge, and most often where the region is narrow.

    It touches cells that lie mostly on the other side, and must do no harm there.
    """
    edge = region & ~ndimage.minimum_filter(region, 3)
    narrow = region & ~ndimage.maximum_filter(ndimage.minimum_filter(region, 7), 9)
    places = np.argwhere(narrow if narrow.any() and rng.random() < 0.6 else edge)
    (row, column), reach = rng.choice(places), rng.integers(3, 18)
    near = np.zeros_like(region)
    near[max(row - reach, 0) : row + reach, max(column - reach, 0) : column + reach] = True
    pieces, _ = ndimage.label((edge | narrow) & near, np.ones((3, 3)))
    return _touched(pieces == pieces[row, column])


def _touched(pixels: Mask) -> Mask:
    """The cells, of 2 by 2 pixels, that hold any of these."""
    return pixels[::2, ::2] | pixels[1::2, ::2] | pixels[::2, 1::2] | pixels[1::2, 1::2]


def strokes(region: Mask, count: int, generous: bool, rng: np.random.Generator) -> Mask:
    """Arcs that keep away from the region's edge: nearly straight, or else long and broad."""
    depth = ndimage.distance_transform_cdt(np.pad(region, 1))[1:-1, 1:-1]
    room = depth >= min(rng.uniform(0.1, 0.6) * depth.max(), rng.uniform(2, 6))
    places, marked = np.argwhere(room), np.zeros_like(region)
    walled, reach = np.pad(room, 1), len(region) // 2
    along = np.arange(1, reach)
    for _ in range(count + generous * rng.integers(3)):
        starts = places[rng.integers(len(places), size=rng.integers(1, 9))]
        bend = rng.normal(scale=0.04 if generous else 0.008)
        headings = rng.uniform(0, np.pi, (len(starts), 1, 1)) + bend * np.array([along, -along])
        steps = np.stack([np.sin(headings), np.cos(headings)], axis=-1) * [[[1]], [[-1]]]
        arcs = np.rint(starts[:, None, None] + steps.cumsum(axis=2)).astype(int)
        rows, columns = np.moveaxis(arcs.clip(-1, len(region)) + 1, -1, 0)
        lengths = walled[rows, columns].cumprod(axis=2).sum(axis=2)  # (arcs, both ways)
        best = lengths.sum(axis=1).argmax()
        share = 1 if generous else rng.uniform(0.15, 1)
        marked[tuple(starts[best])] = True
        for arm, length in zip(arcs[best], lengths[best], strict=True):
            marked[tuple(arm[: round(share * min(length, reach if generous else 26))].T)] = True
    width = rng.choice([1, 2, 3, 5] if generous else [1, 2, 2, 3])
    return ndimage.maximum_filter(marked, width) & region


def _augmented(picture: dict[str, NDArray], rng: np.random.Generator) -> list[NDArray]:
    """The picture's tokens, colours and objects, recoloured and perhaps mirrored."""
    colours = picture["colours"].transpose(2, 0, 1)[rng.permutation(3)] / np.float32(255)
    colours = (colours - 0.5) * rng.uniform(0.7, 1.2, (3, 1, 1)).astype(np.float32) + 0.5
    layers = [picture["tokens"], colours, picture["objects"]]
    if rng.random() < 0.5:
        layers = [layer[..., ::-1] for layer in layers]
    if rng.random() < 0.15:
        layers = [layer.swapaxes(-1, -2) for layer in layers]
    return layers


def _clustered(
    tokens: NDArray, colours: NDArray, regions: NDArray, rng: np.random.Generator
) -> NDArray:
    """Divide the ground or an object by k-means. Pixels between two clusters become void."""
    whole = 0 if rng.random() < 0.65 else 1
    inside = regions == whole
    patches = torch.from_numpy(inside[4::8, 4::8].ravel())
    count = int(rng.integers(2, 5 if whole == 0 else 4))
    if patches.sum() < 10 * count:
        return regions
    pixels = torch.from_numpy(colours.copy())[None]
    features = torch.from_numpy(tokens[:_LAST].copy("K"))[None].float()
    features = features + functional.avg_pool2d(features, 3, 1, 1, count_include_pad=False)
    places = torch.from_numpy(np.indices(tokens.shape[1:]) * _PLACE).float()
    meaning = torch.cat([functional.normalize(features[0], dim=0), places]).flatten(1)
    points = torch.cat([meaning, functional.avg_pool2d(pixels, 8)[0].flatten(1)]).T
    members = points[patches]
    centres = members[rng.choice(len(members), count, replace=False)]
    for _ in range(5):
        nearest = functional.one_hot(torch.cdist(members, centres).argmin(dim=1), count).float()
        centres = nearest.T @ members / nearest.sum(dim=0).clamp(min=1)[:, None]
    # Meaning is known for each patch, and colour for each pixel, which finds the edges.
    unlike = torch.cdist(centres[:, :-3], meaning.T).square().view(1, count, *tokens.shape[1:])
    unlike = functional.interpolate(unlike, regions.shape, mode="bilinear")[0]
    unlike += (pixels - centres[:, -3:, None, None]).square().sum(dim=1)
    close = (unlike < unlike.amin(dim=0) + 0.06).numpy()
    clusters = 100 + sum(k * close[k] for k in range(count))
    return np.where(inside, np.where(close.sum(axis=0) > 1, VOID, clusters), regions)
