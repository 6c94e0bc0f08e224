"""The one table of the losses that a run or a command can ask for by name."""

from collections.abc import Callable
from dataclasses import dataclass

from ._potts import paper_potts
from ._regularised import (
    chan_vese,
    edge_potts,
    edge_potts_taught,
    gated_crf,
    kernel_cut,
    normalised_cut,
    pseudo_label,
)
from ._supervised import cross_entropy, partial_cross_entropy
from ._torch import torch


@dataclass(frozen=True)
class NamedLoss:
    function: Callable[..., torch.Tensor]  # Of the logits, a batch and any weight
    weight: float | None = None  # The default weight of its second term, if it has one
    teacher: str | None = None  # The method behind the memberships, if it reads them


LOSSES = {
    "edge-potts": NamedLoss(edge_potts, 5.0),
    "edge-potts-taught": NamedLoss(edge_potts_taught, 5.0, teacher="default"),
    "pseudo-label": NamedLoss(pseudo_label, 8.0, teacher="default"),
    "potts": NamedLoss(paper_potts, 0.15, teacher="paper"),
    "pce": NamedLoss(partial_cross_entropy),
    "pce-cv": NamedLoss(chan_vese, 0.0625),
    "ncut": NamedLoss(normalised_cut, 0.4),
    "kcut": NamedLoss(kernel_cut, 0.8),
    "gated-crf": NamedLoss(gated_crf, 8.0),
    "ce": NamedLoss(cross_entropy),
}
