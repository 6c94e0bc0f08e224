"""The UNet of Ronneberger, Fischer and Brox, with padding and batch normalisation."""

from itertools import pairwise

import torch

from .._base import checks


class UNet(torch.nn.Module):
    """Map images (B, channels, H, W) in [0, 1] to logits (B, classes, H, W), at any H and W.

    Parameters
    ----------
    channels : int
        Channels of the input.
    classes : int
        K.
    width : int
        Feature maps at full resolution. Each level below has twice as many.
    depth : int
        How often the resolution is halved.
    seed : int
        Fixes the starting weights, and leaves PyTorch's own generator alone.

    References
    ----------
    Ronneberger, Fischer and Brox, "U-Net: convolutional networks for biomedical image
    segmentation", MICCAI, 2015.

    Examples
    --------
    >>> rkseg.learning.UNet(classes=4)(torch.rand(2, 3, 30, 50)).shape
    torch.Size([2, 4, 30, 50])
    """

    def __init__(
        self, *, channels: int = 3, classes: int = 2, width: int = 8, depth: int = 4, seed: int = 0
    ) -> None:
        super().__init__()
        self._shape = {
            "channels": checks.whole("channels", channels, 1),
            "classes": checks.whole("classes", classes, 2),
            "width": checks.whole("width", width, 1),
            "depth": checks.whole("depth", depth, 1),
        }
        widths = [width * 2**level for level in range(depth + 1)]
        rising = list(pairwise(reversed(widths)))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(checks.whole("seed", seed, 0))
            self._down = torch.nn.ModuleList(_block(*io) for io in pairwise([channels, *widths]))
            self._up = torch.nn.ModuleList(torch.nn.ConvTranspose2d(*io, 2, 2) for io in rising)
            self._merge = torch.nn.ModuleList(_block(*io) for io in rising)
            self._head = torch.nn.Conv2d(width, classes, 1)
        for weight in self.parameters():
            if weight.ndim == 4:  # Convolutions run faster with the channels last in memory.
                weight.data = weight.data.contiguous(memory_format=torch.channels_last)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        if images.ndim != 4 or images.shape[1] != self._shape["channels"]:
            raise ValueError(
                f"images has shape {tuple(images.shape)}; this network takes "
                f"(B, {self._shape['channels']}, H, W)"
            )
        x = (2 * images - 1).contiguous(memory_format=torch.channels_last)
        skips = []
        for level, block in enumerate(self._down):
            x = block(torch.nn.functional.max_pool2d(x, 2, ceil_mode=True) if level else x)
            skips.append(x)
        for up, merge, skip in zip(self._up, self._merge, reversed(skips[:-1]), strict=True):
            x = merge(torch.cat([skip, up(x)[..., : skip.shape[2], : skip.shape[3]]], dim=1))
        return self._head(x).contiguous()


class BatchNorm(torch.nn.BatchNorm2d):
    """On Apple's GPUs, PyTorch's own is wrong if the channels lie last (its issue 175189)."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x.contiguous() if x.is_mps else x)


def _block(inputs: int, outputs: int) -> torch.nn.Sequential:
    layers: list[torch.nn.Module] = []
    for count in (inputs, outputs):
        convolution = torch.nn.Conv2d(count, outputs, 3, padding=1, bias=False)
        layers += [convolution, BatchNorm(outputs), torch.nn.ReLU(inplace=True)]
    return torch.nn.Sequential(*layers)
