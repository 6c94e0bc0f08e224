"""Would mirroring contradict the strokes? It does where only their side tells two classes apart.

Each scribbled pixel is given the class of the most similar one in the other images, by its look
and its place. Then its place is mirrored, and it is given a class again. A left kidney that is now
taken for a right one shows that sides matter.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ._labels import Labels, drawn_classes, thinned
from ._preprocessing import Slices

_POINTS = 24  # Of each class in each image
_RADIUS = 2  # A pixel's look is the mean of a square that reaches this far.
_LOOK, _PLACE = 0.1, 0.25  # Differences that count the same: of the window, and of the side
_CONTRADICTED = 0.3  # The share of a class that mirroring must take away


@dataclass(frozen=True, eq=False)
class Points:
    """Some scribbled pixels of one image."""

    classes: NDArray  # (n,)
    looks: NDArray  # (n, 1)
    places: NDArray  # (n, row and column), from the image's centre, in its sides


def points_of(slices: Slices, strokes: Labels) -> Points:
    assert slices.window is not None
    low, high = slices.window
    each_class = (np.argwhere(strokes == k) for k in drawn_classes(strokes))
    chosen = np.concatenate([thinned(places, _POINTS) for places in each_class])
    means = []
    for index, *centre in chosen.tolist():
        square = (slice(max(n - _RADIUS, 0), n + _RADIUS + 1) for n in centre)
        means.append(slices.pixels[index, *square].mean(axis=(0, 1), dtype=np.float64))
    places = (chosen[:, 1:] + 0.5) / strokes.shape[1:] - 0.5
    return Points(strokes[tuple(chosen.T)], (np.array(means) - low) / (high - low), places)


def contradicts(images: Sequence[Points], axis: int) -> bool:
    """`axis` is 0 for up and down, and 1 for left and right.

    A body may lie anywhere in its picture, so places are also measured from the strokes' centre.
    """
    from_the_strokes = [Points(x.classes, x.looks, x.places - _centre(x)) for x in images]
    return max(_harm(images, axis), _harm(from_the_strokes, axis)) > _CONTRADICTED


def _centre(image: Points) -> NDArray:
    each_class = (image.places[image.classes == k] for k in np.unique(image.classes))
    return np.mean([places.mean(axis=0) for places in each_class], axis=0)


def _harm(images: Sequence[Points], axis: int) -> float:
    """The largest share of a class that is recognised as it lies, and not when it is mirrored."""
    channels = max(image.looks.shape[1] for image in images)
    looks = np.concatenate([np.broadcast_to(x.looks, (len(x.looks), channels)) for x in images])
    places = np.concatenate([image.places for image in images])
    classes = np.concatenate([image.classes for image in images])
    owners = np.repeat(range(len(images)), [len(image.classes) for image in images])
    features = np.hstack([places / _PLACE, looks / (_LOOK * np.sqrt(channels))])
    mirrored = features.copy()
    mirrored[:, axis] *= -1

    lost = np.zeros(len(classes))
    for index in range(len(images)):
        own = owners == index
        others = ~own if len(images) > 1 else own
        tree = KDTree(features[others])
        before, after = (classes[others][tree.query(x[own])[1]] for x in (features, mirrored))
        lost[own] = 1.0 * (before == classes[own]) - (after == classes[own])
    return max(float(lost[classes == k].mean()) for k in np.unique(classes))
