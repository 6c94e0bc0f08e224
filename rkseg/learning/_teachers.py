"""The membership that teaches a network on one image, computed once and kept under a hash."""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .._base import archive
from .._base.checks import NO_LABEL, Floats, Integers
from .._methods.segment import POINTS, segment
from .._model import examples, kernel

_KIND = "rkseg-membership"


def target(
    image: NDArray, strokes: Integers, classes: int, method: str, cache: Path | None
) -> NDArray[np.float32]:
    """u, (classes, H, W), for an image (H, W, channels)."""
    present = np.unique(strokes[strokes != NO_LABEL])
    u = np.zeros((classes, *strokes.shape), np.float32)
    if len(present) < 2:  # Nothing to tell apart: the one class everywhere, or no opinion.
        u[present] = 1
        return u if len(present) else u + 1 / classes
    if cache is None:
        u[present] = _compute(image, strokes, method)
        return u

    path = cache / f"{_key(image, strokes, method)}.npz"
    with suppress(OSError, KeyError, ValueError):  # A damaged entry is made again.
        u[present] = archive.read(path, _KIND)[1]["u"]
        return u
    u[present] = _compute(image, strokes, method)
    with suppress(OSError):  # A cache that is full or read-only costs only time.
        cache.mkdir(parents=True, exist_ok=True)
        archive.write(path, _KIND, {"method": method}, {"u": u[present]})
    return u


def _compute(image: NDArray, strokes: Integers, method: str) -> Floats:
    if method == "paper":
        return kernel.membership(examples.parse(image, strokes, NO_LABEL).thinned(POINTS))
    labels = segment(image, strokes, unlabelled=NO_LABEL).labels
    return np.equal.outer(np.unique(strokes[strokes != NO_LABEL]), labels).astype(np.float64)


def _key(image: NDArray, strokes: Integers, method: str) -> str:
    digest = hashlib.sha256(f"{method} {image.shape}".encode())
    digest.update(image.astype("<f4").tobytes() + strokes.astype(np.uint8).tobytes())
    return digest.hexdigest()
