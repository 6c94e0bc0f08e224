"""The frozen encoder's features of a working plane, at any size."""

import copy
from functools import cache
from typing import Any

import torch
from torch.nn import functional

from .. import _dinov2
from . import _devices

ENCODERS = ("dinov2",)
FEATURE_STRIDE = 8  # Working pixels to one of the encoder's vectors
_BLOCK, _HALO = 40, 2  # The encoder sees this many of its squares a side, and this many around.


def feature_count() -> int:
    return int(_dinov2.load().config.hidden_size)


def encoded(x: torch.Tensor) -> torch.Tensor:
    """From (channels, h, w) to (features, h / FEATURE_STRIDE, w / FEATURE_STRIDE), rounded up."""
    margins = 0, -x.shape[2] % FEATURE_STRIDE, 0, -x.shape[1] % FEATURE_STRIDE
    padded = functional.pad(x.clamp(0, 1)[None], margins, mode="replicate")
    rows, columns = (side // FEATURE_STRIDE for side in padded.shape[2:])
    strips = []
    for top in range(0, rows, _BLOCK):
        blocks = [_block(padded, top, left) for left in range(0, columns, _BLOCK)]
        strips.append(torch.cat(blocks, dim=2))
    return torch.cat(strips, dim=1).cpu()


@cache
def _on(network: Any, device: torch.device) -> Any:
    """`segment` shares the loaded network, and needs it on the CPU."""
    return network if device.type == "cpu" else copy.deepcopy(network).to(device)


def _block(padded: torch.Tensor, top: int, left: int) -> torch.Tensor:
    above, before = min(top, _HALO), min(left, _HALO)
    rows = slice(FEATURE_STRIDE * (top - above), FEATURE_STRIDE * (top + _BLOCK + _HALO))
    columns = slice(FEATURE_STRIDE * (left - before), FEATURE_STRIDE * (left + _BLOCK + _HALO))
    part = padded[..., rows, columns]
    size = [side // FEATURE_STRIDE * _dinov2.PATCH for side in part.shape[2:]]
    network = _on(_dinov2.load(), _devices.best())
    features = _dinov2.encode(functional.interpolate(part, size, mode="bilinear"), network)[0]
    return features[:, above : above + _BLOCK, before : before + _BLOCK].half()
