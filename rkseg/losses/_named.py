"""The one table of the losses that a run or a command can ask for by name."""

from collections.abc import Callable
from dataclasses import dataclass

from . import _potts, _regularised, _supervised
from ._torch import torch


@dataclass(frozen=True)
class NamedLoss:
    function: Callable[..., torch.Tensor]  # Of the logits, a batch and any weight
    weight: float | None = None  # The default weight of its second term, if it has one
    teacher: str | None = None  # The method behind the memberships, if it reads them
    self_taught: bool = False  # Whether the memberships are the network's own guesses


LOSSES = {
    "edge-potts": NamedLoss(_regularised.edge_potts, 5.0),
    "edge-potts-taught": NamedLoss(_regularised.edge_potts_taught, 5.0, teacher="default"),
    "pseudo-label": NamedLoss(_regularised.pseudo_label, 8.0, teacher="default"),
    "consistency": NamedLoss(_regularised.consistency, 1.0, self_taught=True),
    "potts": NamedLoss(_potts.paper_potts, 0.15, teacher="paper"),
    "pce": NamedLoss(_supervised.partial_cross_entropy),
    "pce-cv": NamedLoss(_regularised.chan_vese, 0.0625),
    "ncut": NamedLoss(_regularised.normalised_cut, 0.4),
    "kcut": NamedLoss(_regularised.kernel_cut, 0.8),
    "gated-crf": NamedLoss(_regularised.gated_crf, 8.0),
    "ce": NamedLoss(_supervised.cross_entropy),
}
