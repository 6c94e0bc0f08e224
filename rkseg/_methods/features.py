"""What the default method compares: colour and texture, free of the image's scale (chapter 10)."""

import numpy as np
from numpy.typing import NDArray

from .. import _dinov2
from .._base.checks import Floats
from .._base.resampling import resampled

_BLOCK = 2**14  # Pixels converted at once: they stay in the cache.
_NOISE = 1e-3  # Variances are raised by this share of the largest, so that noise is not whitened.
_PATCHES = 1024  # About how many squares DINOv2 is shown.
_COMPONENTS = 16


def unit_channels(image: NDArray) -> NDArray[np.float32]:
    """Map (*space, channels) to (channels, *space), with values from 0 to 1."""
    exact = np.float32 if image.dtype.itemsize <= 2 else np.float64
    low, high = exact(image.min()), exact(image.max())
    channels = np.empty((image.shape[-1], *image.shape[:-1]), np.float32)
    source, target = image.reshape(-1, len(channels)), channels.reshape(len(channels), -1)
    for start in range(0, len(source), _BLOCK):
        block = slice(start, start + _BLOCK)
        target[:, block] = (source[block].T - low) / ((high - low) or 1)
    return channels


def whitening(colours: NDArray, power: float) -> Floats:
    """The matrix C^(−power / 2), with C the covariance, scaled to leave a total variance of 1.

    Most of a photograph's variance is light and shade. Whitening gives hue its say.
    """
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(colours.reshape(len(colours), -1))))
    if variances.max() < 1e-12:
        return np.zeros_like(axes)
    gains = (variances + _NOISE * variances.max()) ** (-power / 2)
    return (axes * gains).T / np.sqrt(variances @ gains**2)


def roughness(channels: NDArray) -> NDArray:
    """How much the brightness changes from each pixel to the next ones, (1, *space)."""
    grey = channels.mean(axis=0, keepdims=True)
    rough = np.zeros_like(grey)
    for axis in range(1, grey.ndim):
        rough += np.abs(np.diff(grey, axis=axis, append=grey.take([-1], axis)))
    return rough


def texture(rough: Floats) -> Floats:
    """The logarithm of a smoothed roughness, less its mean."""
    return centred(np.log(rough + 0.1 * rough.mean() + 1e-6))


def centred(maps: Floats) -> Floats:
    """Differences ignore the mean, and without it single precision loses fewer digits."""
    return maps - maps.mean(axis=tuple(range(1, maps.ndim)), keepdims=True)


def learned(image: NDArray) -> Floats:
    """The leading principal components of DINOv2's output, with a total variance of 1.

    `image` is (H, W, 1) or (H, W, 3), and the result is (components, rows, columns) of squares.
    """
    if image.ndim != 3 or image.shape[-1] not in (1, 3):
        raise ValueError(
            f"method 'dino' takes a 2-D grey or RGB image, and image is {image.ndim - 1}-D with "
            f"{image.shape[-1]} channels; pass such an image, or use method 'default'"
        )
    space = np.array(image.shape[:-1])
    rows, columns = np.rint(space * np.sqrt(_PATCHES / space.prod())).clip(1, _PATCHES).astype(int)
    shown = resampled(unit_channels(image), (rows * _dinov2.PATCH, columns * _dinov2.PATCH))
    vectors = _dinov2.encode(shown[np.newaxis])[0].flatten(1).T.double().numpy()
    return components(vectors).T.reshape(-1, rows, columns)


def components(vectors: Floats) -> Floats:
    centred = vectors - vectors.mean(axis=0)
    leading = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :_COMPONENTS]
    return leading / (np.sqrt(leading.var(axis=0).sum()) or 1)
