"""Batches of whole squares: each epoch goes through all of them once, in a new order."""

import hashlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..losses import Batch
from . import _devices
from ._plan import Plan
from ._steps import Draw

Data = Batch | Sequence[Batch] | Any  # Or a PyTorch Dataset


class Epochs:
    """Each epoch has its own generator, so a checkpoint need not hold one."""

    def __init__(self, data: Data, plan: Plan) -> None:
        self._data, self._plan = data, plan
        self.steps_per_unit = math.ceil(len(data) / plan.batch_size)
        processes = _devices.rank_and_count()[1]
        if not len(data) or len(data) // self.steps_per_unit < processes:
            raise ValueError(
                f"data holds {len(data)} images and batch_size is {plan.batch_size}; each batch "
                f"needs at least {processes}, one for each process"
            )
        self.settings = {
            "epochs": sum(plan.cycles),
            "batch_size": plan.batch_size,
            "learning_rate": plan.learning_rate,
            "schedule": plan.schedule,
            "seed": plan.seed,
            "mirror": plan.mirror,
            "data": _digest(data),
        }

    def draw(self, step: int) -> Draw:
        epoch, place = divmod(step, self.steps_per_unit)
        rng, count = np.random.default_rng([self._plan.seed, epoch]), len(self._data)
        mirrored = rng.random(count) < 0.5 * self._plan.mirror
        # Even batches: a last batch of one image would upset batch normalisation.
        chosen = np.array_split(rng.permutation(count), self.steps_per_unit)[place]
        rank, processes = _devices.rank_and_count()
        own = chosen[rank::processes]
        batch, flip = _gathered(self._data, own.tolist()), torch.from_numpy(mirrored[own])
        for tensor in batch.tensors().values():
            tensor[flip] = tensor[flip].flip(-1)
        return Draw(batch, processes * len(own) / len(chosen))


def _gathered(data: Data, chosen: list[int]) -> Batch:
    if isinstance(data, Batch):
        return data[chosen]
    items = [data[index] for index in chosen]
    ones = [
        x if isinstance(x, Batch) else Batch(*(torch.as_tensor(t)[None] for t in x)) for x in items
    ]
    if len(shapes := {tuple(one.images.shape) for one in ones}) > 1 or len(ones[0]) != 1:
        raise ValueError(f"data has items of shapes {shapes}; each must be one image, of one size")
    return Batch(*map(torch.cat, zip(*(one.tensors().values() for one in ones), strict=True)))


def _digest(data: Data) -> str:
    """A hash of the labels. Images and memberships are rounded differently on another machine."""
    if not isinstance(data, Batch):
        return f"{len(data)} items"
    digest = hashlib.sha256(str([tuple(x.shape) for x in data.tensors().values()]).encode())
    for labels in (data.scribbles, data.masks):
        if labels is not None:
            digest.update(labels.to("cpu", torch.uint8).contiguous().numpy().tobytes())
    return digest.hexdigest()
