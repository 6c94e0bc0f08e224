"""Cross-entropies: against scribbles, full masks or memberships (chapters 11 and 12)."""

from .._base.checks import NO_LABEL
from ._batch import Batch
from ._torch import torch, widened

_RULED_OUT = -1e9  # A logit whose probability is 0


def partial_cross_entropy(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    r"""The mean of :math:`-\log v_k(x)` over the scribbled pixels of a batch; 0 if it has none.

    References
    ----------
    Tang, Djelouah, Perazzi, Boykov and Schroers, "Normalized cut loss for weakly-supervised CNN
    segmentation", CVPR, 2018.

    Examples
    --------
    >>> batch = rkseg.learning.prepare([Sample("a", *rkseg.simulate.scene())], progress=False)
    >>> rkseg.losses.partial_cross_entropy(torch.zeros(1, 2, 64, 64), batch)
    tensor(0.693...)
    """
    return _over_labelled(logits, "scribbles", batch.scribbles)


def cross_entropy(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    """The same mean over the batch's full masks. Pixels of value 255 are left out.

    Examples
    --------
    >>> batch = rkseg.learning.prepare([Sample("a", *rkseg.simulate.scene())], progress=False)
    >>> from dataclasses import replace
    >>> batch = replace(batch, masks=batch.memberships.argmax(dim=1))
    >>> rkseg.losses.cross_entropy(torch.zeros(1, 2, 64, 64), batch)
    tensor(0.693...)
    """
    if batch.masks is None:
        raise ValueError("batch.masks is None; fill it, or use partial_cross_entropy")
    return _over_labelled(logits, "masks", batch.masks)


def balanced_cross_entropy(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    """PCE as a mean over the classes that have strokes, so that more ink is no advantage."""
    logits, classes = widened(logits), logits.shape[1]
    labels = _checked(logits, "scribbles", batch.scribbles)
    counts = labels.flatten().bincount(minlength=classes)[:classes]
    drawn = counts > 0
    weights = drawn / (counts.clamp(min=1) * drawn.sum().clamp(min=1)).to(logits)
    return torch.nn.functional.cross_entropy(
        logits, labels, weights, ignore_index=NO_LABEL, reduction="sum"
    )


def soft_cross_entropy(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    """A teacher can only say which of the drawn classes a pixel has, so the others are left out."""
    if logits.shape != batch.memberships.shape:
        raise ValueError(
            f"logits has shape {tuple(logits.shape)} and memberships "
            f"{tuple(batch.memberships.shape)}; both must be (B, K, H, W)"
        )
    undrawn = batch.memberships.amax(dim=(2, 3), keepdim=True) == 0
    among_drawn = widened(logits).masked_fill(undrawn, _RULED_OUT).log_softmax(dim=1)
    scribbled = (batch.scribbles != NO_LABEL).flatten(1).any(dim=1).view(-1, 1, 1, 1)
    u = scribbled * batch.memberships
    return -(u * among_drawn).sum() / u.sum().clamp(min=1)


def _over_labelled(logits: torch.Tensor, name: str, labels: torch.Tensor) -> torch.Tensor:
    labels = _checked(logits, name, labels)
    each = torch.nn.functional.cross_entropy(
        widened(logits), labels, ignore_index=NO_LABEL, reduction="none"
    )
    return each.sum() / (labels != NO_LABEL).sum().clamp(min=1)


def _checked(logits: torch.Tensor, name: str, labels: torch.Tensor) -> torch.Tensor:
    if logits.ndim != 4 or labels.shape != (len(logits), *logits.shape[2:]):
        raise ValueError(
            f"logits has shape {tuple(logits.shape)} and {name} {tuple(labels.shape)}; they must "
            f"be (B, K, H, W) and (B, H, W)"
        )
    if labels.is_floating_point():
        raise ValueError(f"{name} has dtype {labels.dtype}; pass integer class indices")
    labels = labels.long()
    known = labels != NO_LABEL
    if (stray := known & ((labels < 0) | (labels >= logits.shape[1]))).any():
        raise ValueError(
            f"{name} holds {labels[stray][0].item()}; use the class indices 0 to "
            f"{logits.shape[1] - 1}, and {NO_LABEL} for no label"
        )
    return labels
