"""Losses for a segmentation network (chapters 11 and 12). They need PyTorch.

:func:`potts` takes probabilities, as the energy does. All the others are called alike, as
``loss(logits, batch)``, with logits (B, K, H, W) and a :class:`rkseg.learning.Batch`, and return a
scalar. Below, :math:`v` is the softmax of the logits and PCE is :func:`partial_cross_entropy`.
The baselines' default weights were tuned for chapter 11's small UNet. The best weight depends on
the network and the data, so tune it, as chapter 12 does.
"""

# ruff: noqa: F401 (the names that are not in __all__ are for rkseg.learning)
from ._batch import Batch, Loss
from ._named import LOSSES
from ._potts import paper_potts, potts
from ._regularised import (
    chan_vese,
    consistency,
    edge_potts,
    edge_potts_taught,
    gated_crf,
    kernel_cut,
    normalised_cut,
    pseudo_label,
)
from ._supervised import cross_entropy, partial_cross_entropy

__all__ = [
    "chan_vese",
    "consistency",
    "cross_entropy",
    "edge_potts",
    "edge_potts_taught",
    "gated_crf",
    "kernel_cut",
    "normalised_cut",
    "paper_potts",
    "partial_cross_entropy",
    "potts",
    "pseudo_label",
]
