"""What each arm of the training study changes: its loss, its membership or its scribbles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import torch

from rkseg import datasets, learning, losses
from rkseg._base.checks import NO_LABEL
from rkseg._base.resampling import resampled, resampled_mask
from rkseg._model import examples
from rkseg._model import kernel as _kernel
from rkseg.losses import LOSSES, Loss
from rkseg.losses._potts import smooth
from rkseg.losses._regularised import dense_cuts
from rkseg.losses._supervised import expected, soft_cross_entropy

from .table import RESULTS

SIZE, WIDTH, DEPTH, EPOCHS, SIGMA = 64, 8, 4, 30, 1.5
WORK = RESULTS.parents[1] / "_runs" / "study"  # Checkpoints and caches, safe to delete.


@dataclass(frozen=True)
class Arm:
    loss: str
    weights: tuple[float, ...] | str = (0.0,)  # The candidates, or the arm whose choice it takes
    membership: str = "paper"
    density: float = 0.03
    sigma: float = SIGMA
    encoder: str = "none"
    pilot: bool = False  # Tried on the validation images, and taken no further


# In the order in which they run.
ARMS = {
    # Chapter 12
    "best": Arm("data+crf", (0.5, 2, 8, 24), "default"),
    "pce": Arm("pce"),
    "ce": Arm("ce"),
    "potts": Arm("potts", (0.05, 0.15, 0.5)),
    "potts-lam0": Arm("potts"),
    "gated-crf": Arm("gated-crf", (0.5, 2, 8, 32)),
    "pce-cv": Arm("pce-cv", (0.0625, 0.25, 1, 4)),
    "ncut": Arm("ncut", (0.1, 0.4, 1.6)),
    "kcut": Arm("kcut", (0.05, 0.2, 0.8, 3.2)),
    "pretrained": Arm("data+crf", (2, 8, 24), "dino", encoder="dinov2"),
    "pretrained-pce": Arm("pce", encoder="dinov2"),
    "pretrained-ce": Arm("ce", encoder="dinov2"),
    # Other tries at `best` and `pretrained`
    "best-soft-ce": Arm("pseudo-label", (8, 24), "default"),
    "pretrained-soft-ce": Arm("pseudo-label", (2, 8, 24), "dino", encoder="dinov2"),
    "best-potts": Arm("soft-ce+potts", (2,), "default", pilot=True),
    "best-blurred": Arm("soft-ce", (0,), "blurred", pilot=True),
    "best-mixed": Arm("soft-ce", (0,), "mixed", pilot=True),
    # Claim 9: other memberships
    "potts-wide": Arm("potts", "potts", "wide"),
    "potts-blind": Arm("potts", "potts", "blind"),
    "potts-default": Arm("potts", "potts", "default"),
    # Claim 10: fewer scribbles
    "pce-0.8%": Arm("pce", density=0.008),
    "potts-0.8%": Arm("potts", "potts", density=0.008),
    "pce-0.2%": Arm("pce", density=0.002),
    "potts-0.2%": Arm("potts", "potts", density=0.002),
    # Claim 12: a perimeter term strong enough to show
    "potts-strong": Arm("potts", (0.5,)),
    "potts-identity": Arm("potts", (0.5,), sigma=0),
    "potts-confidence": Arm("potts-confidence", (0.5,)),
    # Claim 14: other regularisers
    "potts-ncut": Arm("potts-ncut", (0.02, 0.08, 0.32, 1.28)),
    "potts-compactness": Arm("potts-compactness", (0.0005, 0.002, 0.008, 0.032)),
    # What `best` owes to its membership, and what to its loss
    "soft-ce": Arm("soft-ce"),
    "default-ce": Arm("soft-ce", (0, 1, 4), "default"),
}

# The paper's kernel with one width made infinite: "wide" ignores position, and "blind" the image.
_CORRUPTED: dict[str, Any] = {
    "wide": {"sigma_space": math.inf},
    "blind": {"sigma_intensity": math.inf},
}


def loss_of(arm: Arm, weight: float) -> Loss:
    if arm.loss in _STUDY_ONLY:
        return partial(_STUDY_ONLY[arm.loss], weight=weight)
    if arm.loss not in REGULARISERS:
        named = LOSSES[arm.loss]
        return named.function if named.weight is None else partial(named.function, weight=weight)

    def two_terms(logits: torch.Tensor, batch: learning.Batch) -> dict[str, torch.Tensor]:
        v = logits.softmax(dim=1)
        data = ((1 - 2 * batch.memberships) * v).sum(dim=1).mean()
        return {"data": data, "regulariser": weight * REGULARISERS[arm.loss](v, batch, arm.sigma)}

    return two_terms


def _data_and_crf(logits: torch.Tensor, batch: learning.Batch, weight: float) -> torch.Tensor:
    """The Potts data term plus 1, over the images that have a scribble, and half the gated CRF."""
    data = 2 * expected(1 - logits.softmax(dim=1), batch)
    return data + losses.gated_crf(logits, batch, weight=weight) / 2


def _with_iou(logits: torch.Tensor, batch: learning.Batch, weight: float) -> torch.Tensor:
    """Cross-entropy against the memberships, plus `weight` times one less their soft IoU."""
    u, v = batch.memberships, logits.softmax(dim=1)
    both = (u * v).sum(dim=(0, 2, 3))
    overlap = (both + 1) / ((u + v).sum(dim=(0, 2, 3)) - both + 1)
    return soft_cross_entropy(logits, batch) + weight * (1 - overlap.mean())


def _with_potts(logits: torch.Tensor, batch: learning.Batch, weight: float) -> torch.Tensor:
    potts = losses.potts(logits.softmax(dim=1), batch.memberships, lam=0.15, sigma=SIGMA)
    return soft_cross_entropy(logits, batch) + weight * potts


def _perimeter(v: torch.Tensor, batch: learning.Batch, sigma: float) -> torch.Tensor:
    return ((1 - v) * smooth(v, sigma)).sum(dim=1).mean()


def _by_confidence(v: torch.Tensor, batch: learning.Batch, sigma: float) -> torch.Tensor:
    """The perimeter under the weight w = 1 − |u_1 − u_2|, which is 0 where u is sure."""
    root = (2 * batch.memberships.amin(dim=1, keepdim=True)).sqrt()
    return (root * (1 - v) * smooth(root * v, sigma)).sum(dim=1).mean()


def _normalised_cut(v: torch.Tensor, batch: learning.Batch, sigma: float) -> torch.Tensor:
    return dense_cuts(v, batch)[0]


def _compactness(v: torch.Tensor, batch: learning.Batch, sigma: float) -> torch.Tensor:
    """The object's perimeter² / (4π area), which is 1 for a disc."""
    content = ((1 - v[:, 1:]) * smooth(v[:, 1:], sigma)).sum(dim=(1, 2, 3))
    perimeter, area = math.sqrt(2 * math.pi) / sigma * content, v[:, 1].sum(dim=(1, 2))
    return (perimeter.square() / (4 * math.pi * (area + 1))).mean()


_STUDY_ONLY = {"data+crf": _data_and_crf, "soft-ce": _with_iou, "soft-ce+potts": _with_potts}
REGULARISERS = {
    "potts": _perimeter,
    "potts-confidence": _by_confidence,
    "potts-ncut": _normalised_cut,
    "potts-compactness": _compactness,
}


@cache
def samples(split: str) -> Sequence[datasets.Sample]:
    return list(datasets.load_ecssd(split))


def square(photograph: np.ndarray, size: int) -> torch.Tensor:
    """From 8-bit RGB to (3, size, size) in [0, 1], as `learning.prepare` has it."""
    return torch.from_numpy(resampled(np.moveaxis(photograph / 255, -1, 0), (size, size)))


@cache
def training_masks() -> torch.Tensor:
    """For the fully supervised arms, and to judge u. No other loss is handed them."""
    return torch.from_numpy(
        np.stack([resampled_mask(s.mask, (SIZE, SIZE)) for s in samples("train")])
    )


@lru_cache(maxsize=12)
def training_set(membership: str, density: float, seed: int) -> learning.Batch:
    if membership in ("paper", "default"):
        return learning.prepare(
            samples("train"),
            size=SIZE,
            method=membership,
            density=density,
            seed=seed,
            cache=WORK / "memberships",
            progress=False,
        )
    data = training_set("paper", density, seed)
    if membership in ("blurred", "mixed"):  # Two ways to soften the default method's masks
        masks = training_set("default", density, seed).memberships
        other = data.memberships if membership == "mixed" else smooth(masks, SIGMA)
        return replace(data, memberships=(2 * masks + other) / 3)
    u = data.memberships.clone()
    for index, scribbled in scribbled_images(data).items():
        u[index] = torch.from_numpy(_kernel.membership(scribbled, **_CORRUPTED[membership]))
    return replace(data, memberships=u)


def scribbled_images(data: learning.Batch) -> dict[int, examples.Scribbled]:
    """By position, those that have strokes on both classes."""
    return {
        index: examples.parse(image.permute(1, 2, 0).numpy(), strokes.numpy(), NO_LABEL)
        for index, (image, strokes) in enumerate(zip(data.images, data.scribbles, strict=True))
        if (strokes == 0).any() and (strokes == 1).any()
    }
