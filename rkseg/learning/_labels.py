"""A sample's labels: checked, simulated where it has only a mask, and split into strokes."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .. import simulate
from .._base import checks
from .._base.checks import NO_LABEL, Integers
from ..datasets import Sample

Labels = Integers  # Class indices, and NO_LABEL
DENSITY = 0.03  # The share of a small picture that simulated scribbles cover
_INK = DENSITY * 64  # On a larger one they are as long, in sides of the picture.


def labels_of(sample: Sample, classes: int, *, mask: bool = False) -> Labels:
    """Its scribbles, or its mask if that is asked for or is all that it has."""
    kind = "mask" if mask or sample.scribbles is None else "scribbles"
    if (given := getattr(sample, kind)) is None:
        lacks = "no mask, which the loss ce needs" if mask else "neither scribbles nor a mask"
        raise ValueError(f"{sample.name} has {lacks}")
    labels, shape = checks.label_array(f"the {kind} of {sample.name}", given), sample.image.shape
    if labels.ndim not in (2, 3) or labels.shape not in (shape, shape[:-1]):
        raise ValueError(
            f"{sample.name} has shape {shape} and its {kind} {labels.shape}; they must be one size"
        )
    if (stray := labels[(labels != NO_LABEL) & ((labels < 0) | (labels >= classes))]).size:
        raise ValueError(
            f"{sample.name}: {stray.min()} is found in the {kind}; use the class indices 0 to "
            f"{classes - 1}, and {NO_LABEL} for no label"
        )
    return labels.astype(np.uint8)


def highest_label(sample: Sample) -> int:
    given = sample.mask if sample.scribbles is None else sample.scribbles
    labels = np.asarray([] if given is None else given)
    return int(labels[labels != NO_LABEL].max(initial=0))


def strokes_on(sample: Sample, labels: Labels, seed: int) -> Labels:
    """From `labels_of` the sample, as (slices, H, W). On a mask, they are simulated."""
    if sample.scribbles is not None:
        return labels
    density = simulated_density(labels[0].size)
    mask = labels[0] if len(labels) == 1 else labels
    return simulate.scribbles(mask, density=density, seed=seed).reshape(labels.shape)


def simulated_density(pixels: int) -> float:
    return min(_INK / pixels**0.5, DENSITY)


def drawn_classes(strokes: Labels) -> list[int]:
    return np.unique(strokes[strokes != NO_LABEL]).tolist()


def separate(strokes: Labels) -> Iterator[tuple[int, tuple[Integers, ...]]]:
    """Each connected stroke of a plane: its class, and its rows and columns."""
    for k in drawn_classes(strokes):
        numbered = ndimage.label(strokes == k, np.ones((3, 3)))[0]
        for where in ndimage.value_indices(numbered, ignore_value=0).values():
            yield k, where


def thinned(places: NDArray, most: int) -> NDArray[np.int32]:
    """At most so many rows, evenly spread."""
    return places[:: -(-len(places) // most)].astype(np.int32)
