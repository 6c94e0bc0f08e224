"""One step of training, whatever the batches come from (chapter 11)."""

import math
from collections import defaultdict
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace

import torch

from ..losses import Batch, Loss
from . import _devices
from ._encoder import FEATURE_STRIDE
from ._muon import Muon
from ._networks import logits_of


@dataclass(frozen=True)
class Draw:
    """This process's part of a step's batch."""

    batch: Batch
    share: float = 1.0  # Its weight in the mean over the processes
    features: torch.Tensor | None = None  # The encoder's, as the network's second input
    #: (B, H, W). For a loss that is self-taught: where each crop is replaced by its neighbour.
    pasted: torch.Tensor | None = None


class Stepper:
    """An optimiser on a network's own device, shared with any other processes."""

    def __init__(
        self, network: torch.nn.Module, mixed_precision: bool = True, optimiser: str = "AdamW"
    ) -> None:
        self.device = device = _devices.of(network)
        self._dtype = _devices.fast_dtype(device) if mixed_precision else None
        self.network = network
        if optimiser == "Muon":  # Not for the layers that meet the image and the logits
            layers = network.named_parameters()
            hidden = [x for name, x in layers if x.ndim == 4 and not name.startswith("_head")][1:]
            dtype = torch.bfloat16 if self._dtype == torch.bfloat16 else torch.float32
            self.optimiser: torch.optim.AdamW = Muon(network.parameters(), [*hidden], dtype)
        else:
            fused = device.type in ("cpu", "cuda")
            self.optimiser = torch.optim.AdamW(network.parameters(), fused=fused)
        self.scaler = torch.amp.GradScaler(device.type, enabled=self._dtype == torch.float16)
        shared = _devices.rank_and_count()[1] > 1
        self._model = torch.nn.parallel.DistributedDataParallel(network) if shared else network
        self._sums: dict[str, torch.Tensor] = defaultdict(lambda: torch.zeros((), device=device))
        self._images = 0

    def step(self, draw: Draw, loss: Loss, rate: float) -> None:
        batch = draw.batch.map(lambda tensor: tensor.to(self.device))
        features = None if draw.features is None else draw.features.to(self.device)
        self.optimiser.param_groups[0]["lr"] = rate
        if draw.pasted is not None:
            with torch.no_grad():
                guesses = self._logits(batch.images, features).softmax(dim=1)
            pasted = draw.pasted.to(self.device)
            batch = replace(batch, memberships=guesses).map(lambda x: _cut_mix(x, pasted))
            if features is not None:
                features = _cut_mix(features, pasted[:, ::FEATURE_STRIDE, ::FEATURE_STRIDE])
        terms = _terms(loss(self._logits(batch.images, features), batch))
        self.optimiser.zero_grad()
        self.scaler.scale(draw.share * torch.stack(list(terms.values())).sum()).backward()
        self.scaler.step(self.optimiser)
        self.scaler.update()
        for name, term in terms.items():
            self._sums[name] += term.detach() * len(batch)
        self._images += len(batch)

    def _logits(self, images: torch.Tensor, features: torch.Tensor | None) -> torch.Tensor:
        with torch.autocast(self.device.type, self._dtype) if self._dtype else nullcontext():
            return logits_of(self._model, images, features).float()

    def means(self, when: str) -> dict[str, float]:
        """Of each term, over the images that all processes have seen since the last call."""
        names = list(self._sums)
        totals = torch.stack([*self._sums.values(), torch.tensor(self._images, device=self.device)])
        self._sums.clear()
        self._images = 0
        if _devices.rank_and_count()[1] > 1:
            torch.distributed.all_reduce(totals)
        if not totals.isfinite().all():
            raise ValueError(
                f"the loss became {totals.sum().item()} {when}; look for NaN in data, or lower "
                f"learning_rate"
            )
        return dict(zip(names, (totals[:-1] / totals[-1]).tolist(), strict=True))


def _cut_mix(maps: torch.Tensor, pasted: torch.Tensor) -> torch.Tensor:
    """Where `pasted` says, each crop takes the values of the one before it."""
    return torch.where(pasted[:, None] if maps.ndim == 4 else pasted, maps.roll(1, dims=0), maps)


def _terms(value: object) -> Mapping[str, torch.Tensor]:
    terms: Mapping = value if isinstance(value, Mapping) else {"loss": value}
    for term in terms.values():
        if not isinstance(term, torch.Tensor) or term.numel() != 1:
            found = f"shape {tuple(term.shape)}" if torch.is_tensor(term) else type(term).__name__
            raise ValueError(f"the loss returned {found}; return a scalar tensor, such as a mean")
    if not any(term.requires_grad for term in terms.values()):
        raise ValueError("the loss has no gradient; compute it from the logits, without detaching")
    return {name: term.reshape(()) for name, term in terms.items()}


def one_cycle(progress: float) -> float:
    """The learning rate over its peak: it rises for 30% of the way, then falls to nothing."""
    if progress < 0.3:
        return 0.04 + 0.96 * math.sin(math.pi / 2 * progress / 0.3) ** 2
    return math.cos(math.pi / 2 * (progress - 0.3) / 0.7) ** 2
