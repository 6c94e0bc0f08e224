"""The method of chapters 1 to 9. It stays as it is."""

import warnings
from functools import partial

from .._base import intensities
from .._base.checks import Floats
from .._model import Scribbled, descend, first_least, membership, smooth_classes
from . import progress
from .result import Segmentation

POINTS = 600  # Scribbled pixels kept. The time to evaluate the kernel is proportional to this.
_MAX_STEPS = 10_000

# Chosen with the kernel's parameters by benchmarks/tune_segment.py.
LAM = 1.0
SMOOTHING_WIDTH = 0.02  # σ, in longest sides of the image


def segment(scribbled: Scribbled) -> Segmentation:
    u = membership(scribbled.thinned(POINTS), each=partial(progress.bar, "the kernel"))
    with progress.bar("threshold dynamics") as bar:

        def smooth(v: Floats) -> Floats:
            bar.update()
            return smooth_classes(v, SMOOTHING_WIDTH * max(scribbled.space))

        found = descend(u, first_least(-u), smooth, LAM, _MAX_STEPS)
    return Segmentation(scribbled.classes[found.partition], scribbled.classes, u, found.energies)


def warn_of_outliers(image: Floats) -> None:
    """`image` is (*space, channels)."""
    if intensities.find_outliers(image, channels=True).notes:
        warnings.warn(
            f"image runs from {image.min():g} to {image.max():g}, far beyond most of its values, "
            f"and method 'paper' takes hot pixels and no-data as they are; the default method "
            f"leaves them out",
            stacklevel=4,
        )
