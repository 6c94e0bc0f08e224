"""What scribbles and masks share: the values that a file stores, their classes, and their grid."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from .._base import checks
from .._base.checks import Integers
from ._classes import Label, colour_of, from_json
from ._geometry import LPS, laid_on
from ._images import Image, axes_of, fitted
from ._raster import CLASSES, Raster

#: Values below this are too dark to have been painted, so they are numbers of classes.
DARK = 64
BLURRED = "it seems to be a JPEG of label values, which JPEG does not keep; save them as PNG"


@dataclass(frozen=True, eq=False)
class ScribbleFile:
    """What a scribble file says by itself."""

    values: Integers
    #: The value that means no label, where the kind of file settles it.
    unlabelled: int | None = None
    #: The class of each value, where the file has colours or names.
    legend: dict[int, Label] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    #: Whether the values are indices into a palette that another program made.
    foreign_palette: bool = False

    def classes(self) -> tuple[Label, ...]:
        found = set(np.unique(self.values).tolist()) - {self.unlabelled}
        return tuple(self.legend.get(value) or Label(value) for value in sorted(found))


def stored_labels(raster: Raster) -> Integers:
    """The values that a file stores, whatever it shows them as."""
    array = raster.array
    if raster.paged:
        array = raster.pages()
    elif raster.channels:
        array = one_channel(array[..., : -1 if raster.alpha else None])
    if array.dtype.kind == "f" and (array != np.floor(array))[np.isfinite(array)].any():
        raise ValueError("it holds fractions, and labels are whole numbers; scribbles come second")
    return np.ascontiguousarray(checks.label_array("it", array))


def one_channel(array: NDArray) -> NDArray:
    """The labels from channels that are copies, or blank but for one, as napari leaves them."""
    channels = np.moveaxis(array, -1, 0)
    marked = [channel for channel in channels if channel.min() != channel.max()] or [channels[0]]
    if any((channel != marked[0]).any() for channel in marked[1:]):
        raise ValueError(
            f"it has different labels on {len(marked)} channels; save them as one, with a value "
            f"for each class"
        )
    return marked[0]


def legend_of(raster: Raster) -> dict[int, Label]:
    """The class of each value that the file gives a name or a colour."""
    if raster.segments is not None:
        return raster.segments
    colours = () if raster.palette is None else raster.palette[:, :3]
    legend = {k: Label(k, colour_of(colour)) for k, colour in enumerate(colours)}
    return legend | from_json(raster.text.get(CLASSES, "[]"))


def on_grid(values: Integers, raster: Raster, image: Image) -> tuple[Integers, tuple[str, ...]]:
    """The values as they lie on the image, and what the user should be told."""
    own, geometry, from_slicer = raster.geometry, image._geometry, raster.segments is not None
    space = image.pixels.shape[: axes_of(image)]
    if from_slicer and own.in_itk is not None and geometry.in_itk is None and values.shape != space:
        # Slicer puts such an image at the origin, and gives the segmentation its spacing.
        steps = np.linalg.norm(own.in_itk[:3, :3], axis=0)
        geometry = replace(geometry, grid=space[::-1], in_itk=LPS @ np.diag([*steps, 1]))
    values, notes = laid_on(values, own, geometry, trusted=from_slicer)
    # An axis that the labels have, and the image's space lacks, is that of the image's channels.
    spare = [k for k in range(values.ndim) if values.shape[:k] + values.shape[k + 1 :] == space]
    channels = spare and image.pixels.shape[len(space) :] == (values.shape[spare[-1]],)
    if channels and not fitted(image, values.shape):  # If they fit, those were slices after all.
        values = one_channel(np.moveaxis(values, spare[-1], -1))
    return values, (*raster.notes, *notes)
