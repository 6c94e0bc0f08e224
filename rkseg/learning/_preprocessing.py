"""From an image to the working planes that a network sees, in training and predicting alike."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._base import checks
from .._base.intensities import mended
from .._base.resampling import resampled
from ..datasets import Sample
from ..io import Image
from ._geometry import Axes
from ._plan import Plan, Regime

_BEYOND = 0.5  # Values are kept up to this far outside the window, in its widths.
_REACH = 3  # Of a slab, in its widths
_ROWS = 256  # That are held in double precision at a time


@dataclass(frozen=True, eq=False)
class Slices:
    """A picture or a volume in the plan's orientation. A picture is a single slice."""

    pixels: NDArray  # (slices, H, W, channels)
    space: tuple[int, ...]  # The shape of the image as it was stored, without its channels
    axes: Axes  # From that to `pixels`
    window: tuple[float, float] | None  # The values that become 0 and 1
    shape: tuple[int, ...]  # Of a working plane
    thickness: float  # Of a slice, in working pixels. With no spacing, voxels are cubes.
    slabs: tuple[float, ...]  # The plan's

    def laid_out(self, labels: NDArray) -> NDArray:
        """A view (slices, H, W) of an array that has the stored image's shape."""
        turned = self.axes.apply(labels)
        return turned if len(self.axes.order) == 3 else turned[np.newaxis]

    def working(self, index: int, channels: int) -> NDArray[np.float32]:
        """A slice as (channels, h, w), mostly within [0, 1], and then each of its slabs."""
        planes = [self.pixels[index], *(self._slab(index, width) for width in self.slabs)]
        parts = [self._scaled(plane, channels) for plane in planes]
        return np.concatenate(parts) if self.slabs else parts[0]

    def _slab(self, index: int, width: float) -> NDArray[np.float64]:
        """The mean of the slices, weighted by a Gaussian in their distance from this one.

        It is the same whichever way the slices run, and however thick they are.
        """
        distances = abs(np.arange(len(self.pixels)) - index) * self.thickness / width
        near = np.flatnonzero(distances <= _REACH)
        return np.average(self.pixels[near], axis=0, weights=np.exp(-(distances[near] ** 2) / 2))

    def _scaled(self, plane: NDArray, channels: int) -> NDArray[np.float32]:
        """Grey fills all the channels."""
        if self.window is None:
            x = checks.unit_image(plane).astype(np.float32)
        else:
            low, high = self.window
            x = np.empty(plane.shape, np.float32)
            for top in range(0, len(plane), _ROWS):
                rows = (plane[top : top + _ROWS].astype(np.float64) - low) / (high - low)
                x[top : top + _ROWS] = rows.clip(-_BEYOND, 1 + _BEYOND)
        x = np.moveaxis(x, -1, 0)
        if x.shape[1:] != self.shape:
            x = resampled(x, self.shape)
        return x if len(x) == channels else x.repeat(channels, axis=0)


def sliced(image: Image | Sample, dimensions: int, plan: Plan) -> Slices:
    """`dimensions` is 2 for a picture and 3 for a volume."""
    pixels = np.asarray(image.pixels if isinstance(image, Image) else image.image)
    _check_shape(pixels.shape, dimensions, plan)
    if pixels.dtype.kind not in "biuf" or not pixels.size:
        raise ValueError(
            f"image is {pixels.dtype} of shape {pixels.shape}; it must hold real numbers"
        )
    if pixels.ndim == dimensions:
        pixels = pixels[..., np.newaxis]
    if plan.intensities and plan.intensities.mend:
        pixels = mended(pixels, channels=True)
    elif not np.isfinite(pixels).all():
        raise ValueError("image holds NaN or infinite values; replace them by finite ones")
    if (pixels.shape[-1], plan.channels) == (3, 1):
        pixels = pixels.mean(axis=-1, keepdims=True, dtype=np.float32)

    space, axes, zoom = pixels.shape[:-1], Axes(tuple(range(dimensions))), np.ones(2)
    thickness = 1.0
    if plan.geometry:
        spacing = spacing_of(image, dimensions)
        axes = plan.geometry.axes(dimensions, image.affine, spacing)
        if spacing:
            steps = axes.of(spacing)
            zoom = plan.geometry.zoom(steps)
            thickness = steps[0] / steps[-2] * zoom[0]
    pixels = axes.apply(pixels) if dimensions == 3 else axes.apply(pixels)[np.newaxis]
    window = plan.intensities.window(pixels) if plan.intensities else None
    shape = _working_shape(zoom * pixels.shape[1:3], plan)
    return Slices(pixels, space, axes, window, shape, thickness / plan.shrink, plan.slabs)


def sliced_sample(sample: Sample, dimensions: int, plan: Plan) -> Slices:
    """An error names the sample."""
    try:
        return sliced(sample, dimensions, plan)
    except ValueError as error:
        raise ValueError(f"{sample.name}: {error}") from error


def spacing_of(image: Image | Sample, dimensions: int) -> tuple[float, ...] | None:
    spacing = image.spacing_mm or image.spacing
    return spacing if spacing and len(spacing) == dimensions else None


def _check_shape(shape: tuple[int, ...], dimensions: int, plan: Plan) -> None:
    own, needed = shape[dimensions:] or (1,), (plan.channels,)
    squares = plan.regime is Regime.SQUARES
    grey_and_colour = {own, needed} == {(1,), (3,)}
    if (own != needed and not grey_and_colour) or dimensions not in ((2,) if squares else (2, 3)):
        kinds = "2-D pictures" if squares else "pictures or volumes"
        raise ValueError(
            f"image has shape {shape}; this network is for {kinds} with {plan.channels} "
            f"channel{'s' * (plan.channels > 1)}, on the last axis"
        )


def _working_shape(sides: NDArray, plan: Plan) -> tuple[int, ...]:
    if plan.regime is Regime.SQUARES:
        return plan.crop, plan.crop
    factor = np.sqrt(sides.prod()) / plan.crop if plan.regime is Regime.SCENES else plan.shrink
    return tuple(max(1, round(side / factor)) for side in sides)
