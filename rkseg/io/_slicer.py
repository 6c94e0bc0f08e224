"""The segments of 3D Slicer's ``.seg.nrrd``: their names, colours and layers."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._classes import Label, colour_of, tidy


def holds_segments(header: Mapping[str, Any]) -> bool:
    return any(re.match(r"Segment(\d+|ation)_", field) for field in header)


def merged(layers: NDArray, header: Mapping[str, Any]) -> tuple[NDArray, dict[int, Label], int]:
    """One label map from the layers on the last axis, its classes, and how many voxels overlap.

    A segment keeps its value, unless another layer has taken it. Of two segments that overlap,
    the smaller shows, as a tumour does in its organ.
    """
    numbers = {int(found[1]) for f in header if (found := re.match(r"Segment(\d+)_", f))}
    if not numbers:
        return layers.max(axis=-1), {}, 0
    classes: dict[str, Label] = {}
    segments = []  # The size, layer, stored value and class of each
    for n in sorted(numbers):
        # Older files have neither field, and a layer for each segment.
        layer = int(header.get(f"Segment{n}_Layer", min(n, layers.shape[-1] - 1)))
        stored = int(header.get(f"Segment{n}_LabelValue", 1))
        name = tidy(header.get(f"Segment{n}_Name", "")) or f"Segment_{n + 1}"
        shade = np.array(header.get(f"Segment{n}_Color", "").split()[:3], float).clip(0, 1)
        colour = colour_of(np.rint(255 * shade)) if len(shade) == 3 else None
        taken = {label.value for label in classes.values()}
        value = max(taken) + 1 if stored in taken else stored
        label = classes.setdefault(name, Label(value, colour, name))
        segments.append(
            (np.count_nonzero(layers[..., layer] == stored), layer, stored, label.value)
        )
    values = np.zeros(layers.shape[:-1], np.min_scalar_type(max(map(int, classes.values()))))
    for _, layer, stored, value in sorted(segments, reverse=True):
        values[layers[..., layer] == stored] = value
    overlap = int(sum(size for size, *_ in segments) - np.count_nonzero(values))
    return values, {label.value: label for label in classes.values()}, overlap


def fields(classes: Iterable[Label], grid: Iterable[int]) -> dict[str, str]:
    """The header for named classes."""
    header = {"Segmentation_MasterRepresentation": "Binary labelmap"}
    for n, label in enumerate(classes):
        own = {
            "ID": f"Segment_{label.value}",
            "Name": tidy(label.name),
            "Color": " ".join(f"{channel / 255:.6g}" for channel in label.colour or ()),
            "LabelValue": str(label.value),
            "Layer": "0",
            "Extent": " ".join(f"0 {side - 1}" for side in [*grid, 1][:3]),
        }
        header |= {f"Segment{n}_{key}": text for key, text in own.items()}
    return header
