"""The study's pretrained arms: a small decoder on frozen DINOv2 features."""

import io
import time
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from rkseg import _dinov2, learning
from rkseg._base.atomic import write_atomically
from rkseg._methods.features import components
from rkseg.learning import _devices
from rkseg.learning._unet import _block
from rkseg.losses import Loss

from . import by_hand
from .arms import SIZE, WORK, samples, scribbled_images, square

_SIDE, _FEATURES = 16, 384  # The encoder sees 16 by 16 squares, of 14 pixels each.


class Decoder(torch.nn.Module):
    """Takes what `inputs` returns, and gives logits on the study's grid."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        torch.manual_seed(seed)
        self.coarse = torch.nn.Sequential(torch.nn.Conv2d(_FEATURES, 48, 1), _block(48, 48))
        self.up = torch.nn.Conv2d(48, 8 * (SIZE // _SIDE) ** 2, 1)
        self.fine = torch.nn.Sequential(_block(8 + 3, 8), torch.nn.Conv2d(8, 2, 1))
        # Simulated strokes never reach the frame. Zero padding marks it out, and partial
        # cross-entropy then leaves it to chance.
        for layer in self.modules():
            if isinstance(layer, torch.nn.Conv2d):
                layer.padding_mode = "replicate" if layer.kernel_size[0] > 1 else "zeros"

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        parts = self.up(self.coarse(x[:, :_FEATURES])), x[:, _FEATURES:]
        maps = torch.cat([functional.pixel_shuffle(part, SIZE // _SIDE) for part in parts], dim=1)
        return self.fine(maps.contiguous(memory_format=torch.channels_last)).contiguous()


@cache
def inputs(split: str, mirrored: bool = False) -> tuple[torch.Tensor, float]:
    """Each image's features, stacked on its own pixels folded to their grid; and the seconds."""
    path = WORK / f"features-{split}{'-mirrored' * mirrored}.npz"
    if not path.exists():
        start, device = time.perf_counter(), _devices.best()
        dtype = _devices.fast_dtype(device) or torch.float32
        encoder, stacked = _dinov2.load().to(device, dtype), []
        for sample in samples(split):
            image = sample.image[:, ::-1] if mirrored else sample.image
            maps = _dinov2.encode(square(image, _dinov2.PATCH * _SIDE)[None], encoder)[0]
            pixels = functional.pixel_unshuffle(2 * square(image, SIZE) - 1, SIZE // _SIDE)
            stacked.append(torch.cat([maps.float().cpu(), pixels]))
        buffer = io.BytesIO()
        np.savez(buffer, x=torch.stack(stacked).half().numpy(), seconds=time.perf_counter() - start)
        write_atomically({path: buffer.getvalue()})
    with np.load(path) as stored:
        return torch.from_numpy(stored["x"]).float(), float(stored["seconds"])


def with_dino_memberships(data: learning.Batch) -> learning.Batch:
    """The masks of `by_hand`, from the features that the decoder needs anyway."""
    u, features = data.memberships.clone(), inputs("train")[0]
    for index, scribbled in scribbled_images(data).items():
        labels = by_hand.segment(scribbled, components(features[index, :_FEATURES].numpy()))
        u[index] = torch.from_numpy(np.equal.outer([0, 1], labels))
    return replace(data, memberships=u)


def on_pixels(loss: Loss) -> Loss:
    """Hand a loss the images themselves, and not the features that the decoder is given."""

    def unfolded(logits: torch.Tensor, batch: learning.Batch) -> Any:
        pixels = functional.pixel_shuffle(batch.images[:, _FEATURES:], SIZE // _SIDE)
        return loss(logits, replace(batch, images=(pixels + 1) / 2))

    return unfolded


def both_ways(data: learning.Batch) -> learning.Batch:
    """Every image as it is and mirrored: mirrored features are not the mirror image's features."""
    doubled = data.map(lambda tensor: torch.cat([tensor, tensor.flip(-1)]))
    return replace(doubled, images=torch.cat([inputs("train")[0], inputs("train", True)[0]]))
