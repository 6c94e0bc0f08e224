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
TRIAL_SEEDS = 1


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
    "default": Method(),
}
#: The learned kernel has seen VOC 2007's masks, so there only this method's teacher is fair.
HAND_TAUGHT = {"hand-taught": Method(membership="default")}
_SPOILED = "colour-narrow", "colour-wide", "no-colour", "space-narrow", "no-space"
_INKS = {"quarter": 1 / 4, "sixteenth": 1 / 16}
SWEEPS = {
    # Claims 9 and 13: other memberships
    **{f"potts-{x}": Method("potts", "potts", membership=x) for x in (*_SPOILED, "default")},
    # Claim 10: shorter strokes
    **{f"pce-{name}": Method("pce", ink=ink) for name, ink in _INKS.items()},
    **{f"potts-{name}": Method("potts", "potts", ink=ink) for name, ink in _INKS.items()},
    # Claim 12: the second term of the authors' code
    "potts-identity": Method("potts", (0.78,), changes={"sigma": 0.1}),
    # Claim 14: other second terms
    "potts-ncut": Method("potts", _from(0.005), with_normalised_cut),
    "potts-compactness": Method("potts", _from(0.000125), with_compactness),
}
BOUNDS = {name: COMPARED[name] for name in ("default", "pce", "ce")}
ABLATIONS = {
    "no-prior": Method(changes={"background": None}),
    "balanced": Method(weights=(0,)),
}
#: As `--loss NAME` runs them
NAMED = {name: Method(name) for name in ("consistency", "gated-crf", "potts")}
CARDIAC = {
    "potts": Method("potts", _from(0.05), membership="cardiac"),
    "gated-crf": COMPARED["gated-crf"],
    "consistency": COMPARED["consistency"],
}
FEW = {
    "default": Method(),
    "pce": Method("pce"),
    "consistency": Method("consistency"),
    "unscribbled": Method(changes={"unscribbled": True}),
}
LABORATORY = "nuclei", "cracks", "membranes", "retina"
_ENCODER = {"encoder": "dinov2"}
_PAPER = {name: Method(name) for name in ("potts", "pce", "ce")}
EXPERIMENTS = {
    "ecssd": Experiment("ecssd", 10, COMPARED),
    "ecssd-encoder": Experiment(
        "ecssd", 4, COMPARED | HAND_TAUGHT | SWEEPS, _ENCODER, kept="default"
    ),
    "voc": Experiment(
        "voc",
        4,
        COMPARED | {"default": HAND_TAUGHT["hand-taught"]},
        _ENCODER,
        tuned_on="ecssd-encoder",
    ),
    "ecssd-paper": Experiment("ecssd", 3, _PAPER, {"preset": "paper", "epochs": 100}),
    "acdc-2": Experiment("acdc-2", 3, BOUNDS | ABLATIONS | CARDIAC),
    "acdc-3": Experiment("acdc-3", 1, BOUNDS, kept="default"),
    **{f"acdc-{fold}": Experiment(f"acdc-{fold}", 1, BOUNDS) for fold in (1, 4, 5)},
    **{name: Experiment(name, 3, BOUNDS | ABLATIONS | NAMED) for name in LABORATORY},
    **{name: Experiment(name, 3, FEW) for name in ("acdc-1-few", "nuclei-few")},
}
