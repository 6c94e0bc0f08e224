"""The mode for marked objects of ``method="dino"``: a learned kernel on DINOv2 (chapter 18)."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from .. import _dinov2
from .._base.checks import Floats
from .._base.resampling import resampled
from .._model import Scribbled
from . import features, regions
from .edge_heat import edge_heat
from .grid import Grid
from .result import Segmentation, doubt

_PATCHES = 24  # Along each side of a square picture, as in training
_WHITENING, _SIGMA, _EDGE = 0.7, 0.06, 0.1  # The blur G is that of chapter 10.
_PULL, _STEPS = 8, 2  # Of soft threshold dynamics. The pull is 2λ / ε.
_SURE = 0.999  # A region that holds no stroke stays if the network is this sure of some cell of it.


class LearnedImage:
    """An image with its embedding. `channels` is from `features.unit_channels`."""

    def __init__(self, channels: NDArray[np.float32], spacing: Floats | None) -> None:
        if channels.ndim != 3 or len(channels) not in (1, 3):
            raise ValueError(
                f"method 'dino' takes a 2-D grey or RGB image, and image is {channels.ndim - 1}-D "
                f"with {len(channels)} channels; pass such an image, or use method 'default'"
            )
        encoder = _dinov2.load()  # It names any package that is missing, so it comes first.
        from . import kernel_network

        kernel_network.check(encoder)
        self._channels = channels
        self._grid = grid = Grid.over(channels.shape[1:], 8 * _PATCHES, spacing)
        patches = np.minimum(Grid.over(grid.space, _PATCHES, spacing).shape, _PATCHES**2)
        shown, colours = (resampled(channels, tuple(n * patches)) for n in (_dinov2.PATCH, 8))
        tokens = _dinov2.encode(shown[np.newaxis], encoder, kernel_network.EARLIER)
        self.components = features.components(tokens[0, : encoder.config.hidden_size].numpy())
        self._logits = kernel_network.embedded(tokens, colours)
        self._ink = replace(grid, shape=tuple(np.minimum(4 * patches, grid.space)))

        self._means = grid.shrink(channels)
        self._metric = features.whitening(self._means, _WHITENING)
        whitened = np.tensordot(self._metric, self._means, 1)
        self._smooth = edge_heat(whitened, grid.steps, _SIGMA, _EDGE)

    def segment(self, scribbled: Scribbled) -> Segmentation:
        grid, classes, seeds = self._grid, scribbled.classes, self._grid.seeds(scribbled)
        # A contest of two classes is counted on both sides, so the logits are halved.
        logits = resampled(self._logits(self._ink.seeds(scribbled)), grid.shape).astype(float) / 2
        logits[seeds.any(axis=0) & ~seeds] = -np.inf
        u = v = softmax(logits, axis=0)
        for _ in range(_STEPS):
            v = softmax(logits + _PULL * self._smooth(v), axis=0)
        partition = regions.without_islands(v.argmax(axis=0), seeds | (u > _SURE), grid.steps)
        cells = classes[partition]
        labels = regions.refined(cells, grid, self._channels, self._means, self._metric, 1)
        labels.put(scribbled.points, classes[scribbled.indices])
        membership, energies = partial(grid.enlarge, u), np.empty(0)
        return Segmentation(labels, classes, membership, energies, _doubt=doubt(u, partition))
