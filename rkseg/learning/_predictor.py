"""From an image to its mask: preprocessing, tiles, flips and clean-up, as a plan has them.

A tile's margin is wider than anything that a pixel's logits depend on in our networks, and tiles
start at multiples of their stride. So the result is that of one pass, with no seams.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from .. import io
from .._base.resampling import resampled
from ..datasets import Sample
from . import _clean_up, _devices
from ._encoder import FEATURE_STRIDE, encoded
from ._networks import logits_of
from ._plan import Plan, Regime
from ._preprocessing import Slices, sliced, sliced_sample

TILE, MARGIN, STRIDE = 1536, 160, 32  # In working pixels
_LEAST_TILE = 256
_VALUES = 2**25  # Of the probabilities, held at once. Many classes make the tiles smaller.
Window = tuple[slice, slice]


class Predictor(torch.nn.Module):
    """A network together with its plan. Called as a module, it is that network."""

    def __init__(self, network: torch.nn.Module, plan: Plan) -> None:
        super().__init__()
        self.network, self.plan = network, plan
        self.training = network.training

    def forward(self, images: torch.Tensor, features: torch.Tensor | None = None) -> torch.Tensor:
        return logits_of(self.network, images, features)

    def indices(self, image: io.Image | Sample) -> NDArray[np.uint8]:
        """The class index of each pixel, on the image's own grid. A sample must have its mask."""
        if isinstance(image, Sample):
            slices = sliced_sample(image, image.mask.ndim, self.plan)
        else:
            slices = self._sliced(image)
        space = slices.space
        cleans = self.plan.clean_up and len(space) == 3
        found, confident = np.empty(space, np.uint8), np.empty(space if cleans else 0, bool)
        for index, window, v in self._parts(slices):
            highest, which = torch.from_numpy(v).max(dim=0)
            slices.laid_out(found)[index][window] = which
            if cleans:
                slices.laid_out(confident)[index][window] = highest >= _clean_up.CONFIDENT
        if cleans:
            _clean_up.remove_doubt(found, confident)
        return found

    def probabilities(self, image: io.Image) -> NDArray[np.float32]:
        """(K, *space), before any clean-up."""
        slices, found = self._sliced(image), np.empty(0, np.float32)
        for index, window, v in self._parts(slices):
            if not found.size:  # A bare network's classes are not known until it has run.
                found = np.empty((*slices.space, len(v)), np.float32)
            slices.laid_out(found)[index][window] = np.moveaxis(v, 0, -1)
        return np.ascontiguousarray(np.moveaxis(found, -1, 0))

    @torch.no_grad()
    def in_one_pass(
        self, x: torch.Tensor, features: torch.Tensor | None = None, *, flips: bool = True
    ) -> torch.Tensor:
        """From a working plane (channels, h, w) to probabilities (K, h, w), on the CPU.

        With `flips`, they are averaged over the flips that training treated alike.
        """
        if self.plan.regime is Regime.SQUARES:
            return self(x[None].to(_devices.of(self.network)))[0].softmax(dim=0).cpu()
        v = self.averaged(padded(x, features, self.plan), flips=flips)
        return v[0, :, : x.shape[1], : x.shape[2]].cpu()

    @torch.no_grad()
    def averaged(self, inputs: list[torch.Tensor], *, flips: bool = True) -> torch.Tensor:
        """Probabilities (B, K, h, w) on the network's device, for what `padded` returns."""
        plan, device = self.plan, _devices.of(self.network)
        ways: list[tuple[int, ...]] = [()]
        if flips and plan.mirror:
            ways += [(3,), (2,), (2, 3)] if plan.turn else [(3,)]
        total = torch.zeros((), device=device)
        for axes in ways:
            logits = self(*(part.to(device).flip(axes) for part in inputs))
            total = total + logits.softmax(dim=1).flip(axes)
        return total / len(ways)

    def _sliced(self, image: io.Image) -> Slices:
        image = io.as_seen_by(image, self.plan.channels, self.plan.volumes)
        return sliced(image, io.axes_of(image), self.plan)

    def _parts(self, slices: Slices) -> Iterator[tuple[int, Window, NDArray[np.float32]]]:
        """Probabilities (K, rows, columns) for windows that cover each slice, at its own size."""
        plan = self.plan
        tile = int((_VALUES / plan.classes) ** 0.5) // STRIDE * STRIDE
        tile = plan.crop if plan.regime is Regime.SQUARES else min(TILE, max(tile, _LEAST_TILE))
        corners = list(product(*(range(0, side, tile) for side in slices.shape)))
        for index in range(len(slices.pixels)):
            x = torch.from_numpy(slices.working(index, plan.channels))
            for top, left in corners:
                core = slice(top, top + tile), slice(left, left + tile)
                rows, columns = (slice(max(s.start - MARGIN, 0), s.stop + MARGIN) for s in core)
                with _devices.memory_errors():
                    v = self.in_one_pass(x[:, rows, columns]).numpy()
                for window, part in _at_own_size(v, (rows.start, columns.start), core, slices):
                    yield index, window, part


def padded(x: torch.Tensor, features: torch.Tensor | None, plan: Plan) -> list[torch.Tensor]:
    """The network's inputs for a working plane: batches of one, whose sides STRIDE divides."""
    below, beside = -x.shape[1] % STRIDE, -x.shape[2] % STRIDE
    border = "replicate" if plan.turn else "constant"
    inputs = [functional.pad(x[None], (0, beside, 0, below), mode=border)]
    if plan.encoder:
        features = encoded(x[: plan.channels]) if features is None else features
        margins = 0, beside // FEATURE_STRIDE, 0, below // FEATURE_STRIDE
        inputs.append(functional.pad(features[None].float(), margins))
    return inputs


def _at_own_size(
    v: NDArray, origin: tuple[int, int], core: Window, slices: Slices
) -> Iterator[tuple[Window, NDArray[np.float32]]]:
    """`v` begins at `origin` of a working plane. Resample its `core`, a strip of rows at a time."""
    sizes = np.array(slices.pixels.shape[1:3])
    steps = slices.shape / sizes  # Working pixels to one of the slice's own
    top, left = np.round([side.start for side in core] / steps).astype(int)
    bottom, right = np.minimum(np.round([side.stop for side in core] / steps).astype(int), sizes)
    if right <= left:
        return
    strip = max(1, _VALUES // (8 * len(v) * (right - left)))
    for first in range(top, bottom, strip):
        last = min(first + strip, bottom)
        y, x = (steps * [[first, left], [last, right]] - origin).clip(0, v.shape[1:]).T
        shape = last - first, right - left
        if (steps == 1).all():
            part = v[:, int(y[0]) : int(y[1]), int(x[0]) : int(x[1])]
        else:
            part = resampled(v, shape, (x[0], y[0], x[1], y[1]))
        yield (slice(first, last), slice(left, right)), part
