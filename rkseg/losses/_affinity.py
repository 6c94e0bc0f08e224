"""Products with a bilateral affinity W, which links pixels that are near and alike (chapter 12).

W_xy = exp(−|x − y|² / 2σ_s² − ‖I(x) − I(y)‖² / 2σ_I²). It is symmetric, and depends on the image
alone, so a loss can hold W v constant and still get its gradient: see `cut`.
"""

import math
from itertools import product

from ._torch import torch

DENSE_SIDE = 32  # A dense W is built on at most this many blocks a side: a million pairs.
DENSE_SPACE, DENSE_COLOUR = 0.2, 15 / 255  # σ_s in longest sides, and σ_I
WINDOW_RADIUS, WINDOW_SPACE, WINDOW_COLOUR = 5, 6.0, 0.1  # R and σ_s in pixels, and σ_I
SPARSE_OFFSETS, SPARSE_COLOUR = ((0, 1), (1, 0), (2, 2), (2, -2), (0, 4), (4, 0)), 0.08


def coarse(maps: torch.Tensor) -> torch.Tensor:
    """Means over blocks, so that a dense W stays small."""
    down, across = (_averaging(n).to(maps) for n in maps.shape[2:])
    return down.T @ maps @ across


def _averaging(pixels: int) -> torch.Tensor:
    """Pooling along an axis as a matrix, since Apple's GPUs pool only to sizes that divide it."""
    identity = torch.eye(pixels, dtype=torch.float64)
    return torch.nn.functional.adaptive_avg_pool1d(identity, min(pixels, DENSE_SIDE))


@torch.no_grad()
def dense(images: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    """W v / N, over all pairs of the N blocks of `coarse(images)`. `v` is on those blocks."""
    side = DENSE_SPACE * max(images.shape[2:])
    axes = [
        torch.arange(m).to(v) * n / m / side
        for m, n in zip(v.shape[2:], images.shape[2:], strict=True)
    ]
    places = torch.stack(torch.meshgrid(*axes, indexing="ij")).flatten(1)
    products = []
    for colours, own in zip(coarse(images.to(v)).flatten(2), v.flatten(2), strict=True):
        z = torch.cat([places, (colours - colours.mean(dim=1, keepdim=True)) / DENSE_COLOUR])
        half, ones = -z.square().sum(dim=0, keepdim=True) / 2, torch.ones_like(z[:1])
        rows, columns = torch.cat([z, half, ones]).T, torch.cat([z, ones, half])
        # One product gives −‖z − z'‖² / 2. Blocks of rows stay in a CPU's cache.
        blocks = rows.contiguous().split(len(rows) if v.is_cuda else 128)
        weights = ((block @ columns).clamp_(min=-40).exp_() for block in blocks)
        products.append(torch.cat([own @ block.T for block in weights], dim=1))
    return torch.stack(products).view_as(v) / places.shape[1]


def windowed(images: torch.Tensor, v: torch.Tensor, space: float) -> torch.Tensor:
    """W v over the other pixels of a window, divided by the window's total spatial weight.

    The window grows and shrinks with σ_s, which is `space`.
    """
    radius = math.ceil(WINDOW_RADIUS * space / WINDOW_SPACE)
    window = product(range(radius + 1), range(-radius, radius + 1))
    nearness = {
        (down, right): math.exp(-(down**2 + right**2) / (2 * space**2))
        for down, right in window
        if (down, right) > (0, 0)
    }
    return _over_offsets(images.to(v) / (WINDOW_COLOUR * 2**0.5), v, nearness)


def sparse(images: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    """W v over twelve neighbours of equal weight. Colours differ by their mean over channels."""
    colours = images.to(v) / (SPARSE_COLOUR * (2 * images.shape[1]) ** 0.5)
    return _over_offsets(colours, v, dict.fromkeys(SPARSE_OFFSETS, 1.0))


@torch.no_grad()
def _over_offsets(
    colours: torch.Tensor, v: torch.Tensor, nearness: dict[tuple[int, int], float]
) -> torch.Tensor:
    """Each pair of pixels is visited once, and serves both. A pair's likeness is exp(−‖Δc‖²)."""
    result, total = torch.zeros_like(v), 0.0
    height, width = v.shape[2:]
    for (down, right), near in nearness.items():
        total += 2 * near
        if down >= height or abs(right) >= width:
            continue
        here = ..., slice(height - down), slice(max(-right, 0), width - max(right, 0))
        there = ..., slice(down, None), slice(max(right, 0), width - max(-right, 0))
        distance = (colours[here] - colours[there]).square_().sum(dim=1, keepdim=True)
        alike = distance.clamp_(max=40).neg_().exp_()
        result[here].addcmul_(alike, v[there], value=near)
        result[there].addcmul_(alike, v[here], value=near)
    return result / total


def cut(v: torch.Tensor, linked: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """v_kᵀW(1 − v_k) and dᵀv_k per pixel, each (B, K), from the constant `linked` = W v."""
    degree = linked.sum(dim=1, keepdim=True)  # d = W1, because the classes sum to 1.
    volume = (degree * v).mean(dim=(2, 3))
    # The value of vᵀWv, with its gradient 2Wv.
    within = ((2 * v - v.detach()) * linked).mean(dim=(2, 3))
    return volume - within, volume


def total_cut(v: torch.Tensor, linked: torch.Tensor) -> torch.Tensor:
    """The sum of `cut` over the classes and its mean over the batch, in fewer passes.

    Its gradient leaves out the degree, which is the same for all classes and so moves no softmax.
    """
    within = (v * linked).sum()
    return (linked.sum() - 2 * within + within.detach()) / v[:, 0].numel()
