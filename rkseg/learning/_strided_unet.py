"""The UNet of planned runs, made to be quick on a CPU."""

from itertools import pairwise

import torch

from ._encoder import FEATURE_STRIDE
from ._unet import BatchNorm

nn = torch.nn
_WIDTHS = (1, 2, 4, 6, 8)  # Of each level, over the first's
_DROPOUT = 0.25  # The share of the encoder's channels that a training crop lacks
_ENCODER_LEVEL = 2  # The one whose pixels are FEATURE_STRIDE apart


class StridedUNet(nn.Module):
    """It starts by halving the resolution, and ends with four logits a class for each 2×2 block.

    So nothing is computed at full resolution, yet a line one pixel wide can be drawn. Skip
    connections are added, not stacked. `features` is the number of the encoder's channels, or 0.
    With `shortcut`, a linear classifier of those features is added to the logits.
    """

    def __init__(
        self,
        *,
        channels: int,
        classes: int,
        width: int,
        depth: int,
        features: int,
        shortcut: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__()
        widths = [width * factor for factor in _WIDTHS[:depth]]
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self._down = nn.ModuleList(
                nn.Sequential(_layer(a, b, 4 if level == 0 else 3, 2), _layer(b, b))
                for level, (a, b) in enumerate(pairwise([channels, *widths]))
            )
            rising = list(pairwise(reversed(widths)))
            self._up = nn.ModuleList(_layer(a, b, 1) for a, b in rising)
            self._merge = nn.ModuleList(_layer(b, b) for _, b in rising)
            self._head = nn.Conv2d(width, 4 * classes, 3, padding=1)
            self._encoded = _layer(features, widths[_ENCODER_LEVEL], 1) if features else None
            self._head_shortcut = nn.Conv2d(features, classes, 1) if shortcut else None
        if self._head_shortcut:
            nn.init.zeros_(self._head_shortcut.weight)
        with torch.no_grad():  # A block's four pixels start alike, so there is no chequerboard.
            for weights in self._head.parameters():
                weights.copy_(weights[::4].repeat_interleave(4, dim=0))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: torch.Tensor, features: torch.Tensor | None = None) -> torch.Tensor:
        height, width = images.shape[2:]
        if features is not None:
            features = nn.functional.dropout2d(features, _DROPOUT, self.training)
        x = nn.functional.pad(2 * images - 1, (0, width % 2, 0, height % 2), mode="replicate")
        x, skips = x.contiguous(memory_format=torch.channels_last), []
        for level, block in enumerate(self._down):
            x = block(x)
            if level == _ENCODER_LEVEL and self._encoded is not None:
                x = x + self._encoded(features)
            skips.append(x)
        for up, merge, skip in zip(self._up, self._merge, reversed(skips[:-1]), strict=True):
            x = nn.functional.interpolate(up(x), scale_factor=2.0)
            x = merge(skip + x[..., : skip.shape[2], : skip.shape[3]])
        logits = nn.functional.pixel_shuffle(self._head(x).contiguous(), 2)[..., :height, :width]
        if self._head_shortcut is None:
            return logits
        coarse = self._head_shortcut(features)
        fine = nn.functional.interpolate(coarse, scale_factor=FEATURE_STRIDE, mode="bilinear")
        return logits + fine[..., :height, :width]


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> torch.nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, BatchNorm(outputs), nn.ReLU(inplace=True))
