"""DINOv2's features in the default's recipe, tuned by hand and trained on no mask.

It makes the pseudo-labels of the study's pretrained arms, and is a rival of the learned kernel.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rkseg import _dinov2
from rkseg._base.checks import Floats, Integers
from rkseg._base.resampling import resampled
from rkseg._methods import features, objects
from rkseg._model import Scribbled

SETTINGS = replace(
    objects.DEFAULT,
    centres=60, gamma=1e-4, colour=0, context=0.35, texture=0.35, geodesic=0.5, refits=0, reach=0,
)  # fmt: skip
_PATCHES = 1024  # About how many squares DINOv2 is shown


def components(image: NDArray) -> Floats:
    """The leading principal components of DINOv2's output for an image (H, W, channels)."""
    space = np.array(image.shape[:-1])
    patches = np.rint(space * np.sqrt(_PATCHES / space.prod())).astype(int)
    shown = resampled(features.unit_channels(image), tuple(patches * _dinov2.PATCH))
    return features.components(_dinov2.encode(shown[np.newaxis])[0].numpy())


def segment(scribbled: Scribbled, maps: Floats, settings: objects.Settings = SETTINGS) -> Integers:
    """The mode for marked objects, with `maps` among the kernel's features."""
    image = objects.CoarseImage(features.unit_channels(scribbled.image), settings)
    image.features = np.concatenate([image.features, resampled(maps, image.grid.shape)])
    return image.segment(scribbled).labels
