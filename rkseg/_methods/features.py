"""What the default method compares: colour and texture, free of the image's scale (chapter 10)."""

import numpy as np
from numpy.typing import NDArray

from .._base.checks import Floats

_BLOCK = 2**14  # Pixels converted at once: they stay in the cache.
_NOISE = 1e-3  # Variances are raised by this share of the largest, so that noise is not whitened.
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


def components(tokens: NDArray) -> Floats:
    """The leading principal components of (features, *space), with a total variance of 1."""
    vectors = centred(tokens.astype(float)).reshape(len(tokens), -1)
    leading = np.linalg.eigh(vectors @ vectors.T)[1][:, ::-1][:, :_COMPONENTS].T @ vectors
    return leading.reshape(-1, *tokens.shape[1:]) / (np.sqrt(leading.var(axis=1).sum()) or 1)
