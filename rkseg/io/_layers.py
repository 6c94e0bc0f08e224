"""Read an 8-bit picture as a layer that somebody painted: find its ground, and its brushes."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._base.checks import Integers
from . import _painted
from ._classes import Label, colour_of
from ._labels import ScribbleFile
from ._painted import MAX_COLOURS, distance


def as_rgba(array: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """From grey or RGB, with or without opacity."""
    array = np.atleast_3d(array)
    rgba = np.full((*array.shape[:2], 4), 255, dtype=np.uint8)
    rgba[..., :3] = array[..., : 3 if array.shape[2] > 2 else 1]
    if array.shape[2] in (2, 4):
        rgba[..., 3] = array[..., -1]
    return rgba


def is_painting(indices: NDArray, rgba: NDArray[np.uint8]) -> bool:
    """A palette's indices are labels, unless soft strokes were merely squeezed into it."""
    return len(np.unique(indices)) > 8 and _painted.is_soft(indices, distance(*_layer(rgba)))


def read(rgba: NDArray[np.uint8], image: NDArray, lossy: bool) -> ScribbleFile:
    layer = _strokes(rgba, image, lossy)
    counts = np.bincount(layer.values.ravel())
    if layer.legend and counts[1:].max() > 0.8 * counts.sum():
        filled = layer.legend[1 + int(counts[1:].argmax())]
        note = f"class {filled} covers most of it; if that is the ground, set unlabelled to "
        return replace(layer, notes=(f"{note}{filled.value}",))
    return layer


def _strokes(rgba: NDArray[np.uint8], image: NDArray, lossy: bool) -> ScribbleFile:
    painted, ground = _layer(rgba)
    strength = distance(painted, ground)
    grey = rgba[..., 3].min() == 255 and (rgba[..., :3] == rgba[..., :1]).all()
    size = rgba.shape[:2]
    if image.dtype == np.uint8 and image.shape in (size, (*size, 3)):
        photograph = as_rgba(image)
        changes = distance(painted, photograph)
        if not changes.any():
            raise ValueError("it is the image itself, with no strokes on it")
        if changes.mean() < min(float(strength.mean()), 30):
            noisy = lossy or bool(np.mean(changes > 0) > 0.5)
            return _by_colour(*_painted.find_strokes(painted, photograph, noisy))

    packed = painted.view(">u4")[..., 0]
    if not ground[3] and (filled := _soft_on_a_fill(painted, packed)):
        return filled
    if lossy or _painted.is_soft(packed, strength):
        values, brushes = _painted.find_strokes(painted, ground, lossy)
        if grey and not lossy:
            return ScribbleFile(np.append(ground[0], brushes[:, 0])[values], int(ground[0]))
        return _by_colour(values, brushes)
    if grey:
        return ScribbleFile(rgba[..., 0].copy())
    found = np.unique(packed[strength > 0])
    if len(found) > MAX_COLOURS:
        return _by_colour(*_painted.find_strokes(painted, ground, noisy=False))
    plain_ground = ground[3] == 0 or ground[:3].tolist() in ([0] * 3, [255] * 3)
    if not plain_ground and np.mean(strength > 0) > 0.2:
        raise ValueError("it has no clear ground; draw on a transparent, black or white layer")
    values = np.where(strength > 0, np.searchsorted(found, packed) + 1, 0)
    return _by_colour(values, found.astype(">u4").view(np.uint8).reshape(-1, 4))


def _soft_on_a_fill(painted: NDArray[np.uint8], packed: NDArray) -> ScribbleFile | None:
    """Where one brush fills much of a transparent layer, the others blend into it as a ground."""
    found, counts = np.unique(packed[painted[..., 3] == 255], return_counts=True)
    if counts.max(initial=0) < 0.2 * packed.size:
        return None
    fill = found[[counts.argmax()]].astype(">u4").view(np.uint8)
    behind = (fill * (255 - painted[..., 3:].astype(np.uint16)) + 127) // 255
    flat = (painted + behind).clip(max=255).astype(np.uint8)
    strength = distance(flat, fill)
    if not _painted.is_soft(flat.view(">u4")[..., 0], strength):
        return None
    values, brushes = _painted.find_strokes(flat, fill, noisy=False)
    values[(values == 0) & (strength <= 16) & (painted[..., 3] >= 128)] = len(brushes) + 1
    return _by_colour(values, np.vstack([brushes, fill]))


def _layer(rgba: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The picture with its colours weighted by their opacity, and its ground.

    That is transparency, if any pixel is transparent, and otherwise the commonest colour.
    """
    painted = np.ascontiguousarray(rgba)
    if rgba[..., 3].min() < 255:
        painted = rgba.copy()
        painted[..., :3] = (rgba[..., :3] * rgba[..., 3:].astype(np.uint16) + 127) // 255
    if not rgba[..., 3].all():
        return painted, np.zeros(4, np.uint8)
    found, counts = np.unique(painted.view(np.uint32), return_counts=True)
    return painted, found[[counts.argmax()]].view(np.uint8)


def _by_colour(values: Integers, brushes: NDArray[np.uint8]) -> ScribbleFile:
    """Number the brushes from 1 in the order of their hex codes, however they were found."""
    plain = np.rint(brushes[:, :3] * (255 / brushes[:, 3:].clip(1))).clip(0, 255).astype(np.uint8)
    colours, numbers = np.unique(plain, axis=0, return_inverse=True)
    legend = {k: Label(k, colour_of(c), painted=True) for k, c in enumerate(colours, start=1)}
    renumbered = np.append(0, numbers + 1).astype(np.uint8)[values]
    return ScribbleFile(renumbered, 0, legend)
