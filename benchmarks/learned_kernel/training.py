"""Train the network through its kernel solves. An interrupted run resumes from its checkpoint."""

import io
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rkseg._base.atomic import write_atomically
from rkseg._methods.kernel_network import KernelNetwork

from . import tasks

_BATCH = 8
_RATE, _MOMENTUM, _DECAY = 5e-3, 0.95, 0.1
_DROPOUT = 0.1  # The share of DINOv2's features that each task goes without
_WARM_UP, _COOL_DOWN = 30, 0.6  # In steps, and as a share of all steps
_KERNEL_WEIGHT = 0.3  # Of the loss on the kernels' own logits
_CORRECTED = 0.35  # The chance that a task returns with a stroke in its largest error
_SAVE_EVERY = 100


def train(store: Path, steps: int) -> KernelNetwork:
    pictures = [dict(np.load(path)) for path in sorted(store.glob("*.npz"))]
    mean, deviation = _standardise(pictures)
    # A picture with several objects holds more tasks, and harder ones.
    chances = np.array([min(len(np.unique(p["objects"])) - 1, 3) for p in pictures], float)
    for picture in pictures:
        picture["objects"] = tasks.without_outlines(picture["objects"])
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    network = KernelNetwork().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    wide = [p for p in network.parameters() if p.ndim > 1 and min(p.shape[:2]) > 4]
    others = [p for p in network.parameters() if p.ndim == 1 or min(p.shape[:2]) <= 4]
    muon, adam = _Muon(wide), torch.optim.AdamW(others, weight_decay=0, fused=True)
    parts: dict[str, Any] = {"network": network, "muon": muon, "adam": adam}
    checkpoint, done = store / "checkpoint.pt", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        done = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    rng, losses = np.random.default_rng(done), []
    batch: list[tasks.Task] = []
    for step in range(done + 1, steps + 1):
        while len(batch) < _BATCH:
            picture = pictures[rng.choice(len(pictures), p=chances / chances.sum())]
            if task := tasks.draw(picture, rng):
                batch.append(task)
        loss, found = _forward(network, batch)
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1, error_if_nonfinite=True)
        schedule = min(step / _WARM_UP, 1, (steps + 1 - step) / (_COOL_DOWN * steps))
        for optimiser in (muon, adam):
            optimiser.param_groups[0]["lr"] = _RATE * schedule
            optimiser.step()
        network.zero_grad()
        again = [pair for pair in zip(batch, found, strict=True) if rng.random() < _CORRECTED]
        batch = [task for old, mask in again if (task := tasks.corrected(old, mask, rng))]
        losses.append(loss.item())
        if step % _SAVE_EVERY == 0 or step == steps:
            content = io.BytesIO()
            torch.save(
                {name: p.state_dict() for name, p in parts.items()} | {"step": step}, content
            )
            write_atomically({checkpoint: content.getvalue()})
            recent = np.mean(losses[-_SAVE_EVERY:])
            print(f"step {step}: loss {recent:.4f}, {process_time():.0f} s", flush=True)
    with torch.no_grad():  # From now on, the first layer takes the features as they come.
        network.project.weight /= deviation
        network.project.bias -= network.project.weight @ mean
    return network


def _standardise(pictures: list[dict[str, np.ndarray]]) -> tuple[Tensor, Tensor]:
    """Give each feature a mean of 0 and a deviation of 1. Return what they were."""
    some = torch.from_numpy(np.stack([p["tokens"][:, ::5, ::5] for p in pictures])).float()
    deviation, mean = torch.std_mean(some, dim=(0, 2, 3))
    for picture in pictures:  # The network is fastest with the features last in memory.
        tokens = torch.from_numpy(picture["tokens"]).movedim(0, -1)
        picture["tokens"] = ((tokens - mean) / deviation).half().contiguous().movedim(-1, 0).numpy()
    return mean, deviation


def _forward(network: KernelNetwork, batch: list[tasks.Task]) -> tuple[Tensor, np.ndarray]:
    """The loss, and the masks that the network finds."""
    tokens = torch.from_numpy(np.stack([np.moveaxis(task.tokens, 0, -1) for task in batch]))
    colours, wanted, known, seeds = (
        torch.from_numpy(np.stack([getattr(task, name) for task in batch])).float()
        for name in ("colours", "wanted", "known", "seeds")
    )
    kept = functional.dropout(torch.ones(len(batch), 1, 1, tokens.shape[-1]), _DROPOUT)
    picture = network.embed(tokens.float().mul_(kept).movedim(-1, 1), colours)
    extended = map(network.extend, picture.meaning, picture.colour, seeds)
    logits, first = network.decode(picture, *map(torch.stack, zip(*extended, strict=True)))
    wanted, known = wanted[:, None], known[:, None]
    coarse = (functional.avg_pool2d(x, 4) for x in (wanted, known))
    loss = _loss(logits, wanted, known) + _KERNEL_WEIGHT * _loss(first, *coarse)
    return loss, (logits[:, 0] > 0).numpy()


def _loss(logits: Tensor, wanted: Tensor, known: Tensor) -> Tensor:
    """Cross-entropy, plus one less the soft IoU, averaged over the region and the rest."""
    entropy = functional.binary_cross_entropy_with_logits(logits, wanted, known)
    v = logits.sigmoid() * known
    both, found, true, total = (
        x.sum(dim=(1, 2, 3)) for x in (v * wanted, v, wanted * known, known)
    )
    union = found + true - both
    return entropy + 2 - (both / (union + 1) + (total - union) / (total - both + 1)).mean()


class _Muon(torch.optim.Optimizer):
    """Momentum whose step is made nearly orthogonal (Jordan et al., 2024).

    PyTorch's own takes only matrices, and works in bfloat16, which most processors emulate slowly.
    """

    def __init__(self, weights: list[nn.Parameter]) -> None:
        super().__init__(weights, {"lr": _RATE})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        rate = self.param_groups[0]["lr"]
        for weight in self.param_groups[0]["params"]:
            velocity = self.state[weight].setdefault("velocity", torch.zeros_like(weight))
            velocity.lerp_(weight.grad, 1 - _MOMENTUM)
            x = weight.grad.lerp(velocity, _MOMENTUM).flatten(1)
            x = x / (x.norm() + 1e-7)
            for _ in range(5):  # Newton-Schulz steps take each singular value to about 1.
                gram = x @ x.T
                x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
            weight *= 1 - rate * _DECAY
            weight -= rate * 0.2 * max(x.shape) ** 0.5 * x.view(weight.shape)  # As long as Adam's
