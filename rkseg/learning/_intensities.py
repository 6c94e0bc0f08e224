"""Which of an image's values become 0 and 1.

Scanners and exposures differ, so each image has its own window, between two of its percentiles. But
the percentiles of an empty field span only its noise. So the window has a least width, which the
training set gives: about that of its images with the same median, and on any scale, the multiple of
the noise that its faint images have.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

_SAMPLED = 2**20  # Values from which the percentiles and the noise are taken
_ROUNDING = 0.3  # The noise that an image has for being stored in whole numbers
_ALIKE = 0.15  # Medians that differ by less than this share are taken to be on one scale.
_SLACK = 0.75  # An image may have this share of the contrast of those, and keep its own window.
_FAINT = 10  # The percentile of the training images, by contrast over noise, that counts as faint
_FLAT = 25.0  # In a window of this many times its noise, an empty field looks flat enough.


class Levels(NamedTuple):
    """Of one image or volume."""

    low: float
    median: float
    high: float
    noise: float  # The usual difference between neighbouring pixels


@dataclass(frozen=True)
class Intensities:
    percentiles: tuple[float, float] = 0.2, 99.8
    mend: bool = True  # Whether hot pixels and no-data are replaced first
    training: tuple[Levels, ...] = ()  # Of some training images that show two classes or more

    def fitted(self, training: Sequence[Levels]) -> "Intensities":
        varied = tuple(image for image in training if image.high > image.low)
        return replace(self, training=varied or self.training)

    def levels(self, planes: NDArray) -> Levels:
        """`planes` is (slices, H, W, channels)."""
        every = planes.size // _SAMPLED | 1
        values = planes.flat[::every].astype(np.float64)
        low, high = np.percentile(values, self.percentiles, method="nearest")
        if low == high or self.percentiles[0] == 0:  # Nearly blank, or the whole range is meant
            low, high = planes.min(), planes.max()
        return Levels(float(low), float(np.median(values)), float(high), _noise(planes, every))

    def window(self, planes: NDArray) -> tuple[float, float]:
        own = self.levels(planes)
        width, ground = self._least_width(own) if self.training else (0, 0)
        if own.high > own.low and own.high - own.low >= width:
            return own.low, own.high
        width = max(width, self._lone_contrast(planes, own)) or 1
        low = float(np.clip(own.median - ground * width, own.high - width, own.low))
        return low, low + width

    def _lone_contrast(self, planes: NDArray, own: Levels) -> float:
        """That of objects too few to move a percentile, up to the most that training showed."""
        usual = [(high - low) / noise for low, _, high, noise in self.training if noise]
        smooth = (ndimage.uniform_filter(plane.astype(np.float32), (3, 3, 1)) for plane in planes)
        return min(float(max(map(np.ptp, smooth))), max(usual, default=0) * own.noise)

    def _least_width(self, own: Levels) -> tuple[float, float]:
        """And where the median belongs in it, from 0 in a dark field to 1 in a bright one."""
        lows, medians, highs, noises = np.array(self.training).T
        widths, apart = highs - lows, abs(medians - own.median)
        contrasts = widths / np.maximum(noises, widths / _FLAT)
        width = np.percentile(contrasts, _FAINT) * own.noise
        if (alike := apart < _ALIKE * abs(medians)).any():
            width = max(width, _SLACK * widths[alike].min())
        nearest = apart.argmin()
        return float(width), float((medians - lows)[nearest] / widths[nearest])


def _noise(planes: NDArray, every: int) -> float:
    """The mean step between neighbours along some rows. The largest tenth are edges, not noise."""
    steps = np.abs(np.diff(planes[:, ::every].astype(np.float64), axis=2))
    noise = float(steps[steps <= np.quantile(steps, 0.9)].mean()) if steps.size else 0.0
    return max(noise, _ROUNDING) if planes.dtype.kind in "iu" else noise
