"""The experiments, their methods and their seeds. The margin is the appendix's, 1.5 points."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch

from rkseg import losses
from rkseg.losses import Batch
from rkseg.losses._potts import smooth
from rkseg.losses._regularised import dense_cuts

SIGMA = 1.5  # Of the Potts loss, as in rkseg train


@dataclass(frozen=True)
class Method:
    loss: str | None = None  # As `--loss` names it. None is the plan's own.
    #: Candidates, or the method whose choice it takes. With none, it has the plan's.
    weights: tuple[float, ...] | str = ()
    function: Callable[..., torch.Tensor] | None = None  # In the place of the named one
    membership: str | None = None  # One of TEACHERS, in the place of the loss's own
    ink: float = 1.0  # A factor on the length of the simulated strokes
    changes: dict[str, Any] = field(default_factory=dict)  # To the plan


@dataclass(frozen=True)
class Experiment:
    data: str
    seeds: int
    methods: dict[str, Method]
    options: dict[str, Any] = field(default_factory=dict)  # Of rkseg train
    changes: dict[str, Any] = field(default_factory=dict)  # To the plan
    tuned_on: str | None = None  # The experiment whose weights it takes
    kept: str | None = None  # The method whose first network is stored with the book


def with_normalised_cut(logits: torch.Tensor, batch: Batch, *, weight: float) -> torch.Tensor:
    term = dense_cuts(logits.softmax(dim=1), batch)[0]
    return losses.paper_potts(logits, batch, weight=0) + weight * term


def with_compactness(logits: torch.Tensor, batch: Batch, *, weight: float) -> torch.Tensor:
    """The second term is the object's perimeter² / (4π area), which is 1 for a disc."""
    v = logits.softmax(dim=1)[:, 1:]
    perimeter = math.sqrt(2 * math.pi) / SIGMA * ((1 - v) * smooth(v, SIGMA)).sum(dim=(1, 2, 3))
    term = (perimeter.square() / (4 * math.pi * (v.sum(dim=(1, 2, 3)) + 1))).mean()
    return losses.paper_potts(logits, batch, weight=0) + weight * term


def _from(lowest: float) -> tuple[float, ...]:
    """Every loss gets four weights, a factor of 4 apart."""
    return tuple(lowest * 4**n for n in range(4))


COMPARED = {
    "ce": Method("ce"),
    "pce": Method("pce"),
    "pce-cv": Method("pce-cv", _from(0.0625), partial(losses.chan_vese, ratio=1000)),
    "ncut": Method("ncut", _from(0.025)),
    "kcut": Method("kcut", _from(0.0125)),
    "gated-crf": Method("gated-crf", _from(0.125)),
    "consistency": Method("consistency", _from(0.125)),
    "potts": Method("potts", _from(0.05)),
    "potts-0": Method("potts", (0,)),
    # The learned kernel has seen VOC 2007's masks, so it does not teach here.
    "default": Method(membership="default"),
}
_TEACHERS = (
    "colour-narrow",
    "colour-wide",
    "no-colour",
    "space-narrow",
    "no-space",
    "default",
    "dino",
)
_INKS = {"quarter": 1 / 4, "sixteenth": 1 / 16}
SWEEPS = {
    # Claims 9 and 13: other memberships
    **{f"potts-{name}": Method("potts", "potts", membership=name) for name in _TEACHERS},
    # Claim 10: shorter strokes
    **{f"pce-{name}": Method("pce", ink=ink) for name, ink in _INKS.items()},
    **{f"potts-{name}": Method("potts", "potts", ink=ink) for name, ink in _INKS.items()},
    # Claim 12: stronger perimeters, and the second term of the authors' code
    **{f"potts-{weight}": Method("potts", (weight,)) for weight in (0.8, 3.2)},
    "potts-identity": Method("potts", (0.78,), changes={"sigma": 0.1}),
    # Claim 14: other second terms
    "potts-ncut": Method("potts", _from(0.005), with_normalised_cut),
    "potts-compactness": Method("potts", _from(0.000125), with_compactness),
}
DEFAULT = {"default": Method()}
BOUNDS = DEFAULT | {"pce": Method("pce"), "ce": Method("ce")}
CARDIAC = {
    "potts": Method("potts", _from(0.05), membership="cardiac"),
    "balanced": Method(weights=(0,)),  # The default loss, less its perimeter and its prior
}
_ENCODER = {"encoder": "dinov2"}
_BRIEFLY = _ENCODER | {"steps": 500}
_SMALL = {"crop": 96}  # As without the encoder

#: The comparison of losses, in chapters 12 to 14
STUDY = {
    "study-scratch": Experiment("ecssd-duts", 5, COMPARED, {"steps": 1200}),
    "study-encoder": Experiment("ecssd", 4, COMPARED | SWEEPS, _BRIEFLY, _SMALL),
    "study-voc": Experiment("voc", 3, COMPARED, _BRIEFLY, _SMALL, tuned_on="study-encoder"),
    "study-acdc": Experiment("acdc-2", 3, BOUNDS | CARDIAC, {"steps": 1000}),
}

LABORATORY = "nuclei", "cracks", "membranes", "retina"
_NO_PRIOR = {"no-prior": Method(changes={"background": None})}
_UNSCRIBBLED = {"unscribbled": Method(changes={"unscribbled": True})}
#: What `rkseg train` reaches with its own plans, in chapter 16
PLANNED = {
    "ecssd": Experiment(
        "ecssd", 1, BOUNDS | {"potts": COMPARED["potts"]}, tuned_on="study-scratch"
    ),
    "ecssd-encoder": Experiment("ecssd", 1, BOUNDS, _ENCODER, kept="default"),
    "voc": Experiment("voc", 1, BOUNDS | {"default": COMPARED["default"]}, _ENCODER),
    "acdc-2": Experiment("acdc-2", 1, BOUNDS),
    "acdc-3": Experiment("acdc-3", 1, DEFAULT, kept="default"),
    **{f"acdc-{fold}": Experiment(f"acdc-{fold}", 1, DEFAULT) for fold in (1, 4, 5)},
    **{name: Experiment(name, 1, BOUNDS | _NO_PRIOR) for name in LABORATORY},
    "acdc-1-few": Experiment("acdc-1-few", 1, DEFAULT | _UNSCRIBBLED),
    "nuclei-few": Experiment(
        "nuclei-few", 1, DEFAULT | _UNSCRIBBLED | {"consistency": Method("consistency")}
    ),
}
EXPERIMENTS = STUDY | PLANNED
