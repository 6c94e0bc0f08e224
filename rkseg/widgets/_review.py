"""A trained run's masks on the canvas, with the images that it is least sure of first."""

import os
from typing import TYPE_CHECKING

import numpy as np

from .._methods import Segmentation
from ..io import COLOURS, Image

if TYPE_CHECKING:
    from ..learning import Run


def loaded(run: "Run | str | os.PathLike[str]") -> "Run":
    from ..learning import Run, load_run  # Only now is PyTorch needed.

    if not isinstance(run, Run | str | os.PathLike):
        raise ValueError(f"run is a {type(run).__name__}; pass a run, or the path of its folder")
    run = run if isinstance(run, Run) else load_run(run)
    values = [label.value for label in run.classes]
    if min(values) < 1 or max(values) > len(COLOURS):
        raise ValueError(
            f"run has classes from {min(values)} to {max(values)}, and the canvas saves 1 to "
            f"{len(COLOURS)}; pass a run that was trained on a folder of the canvas"
        )
    return run


def segmentation(run: "Run", image: Image, space: tuple[int, ...]) -> Segmentation:
    labels = run.predict(image)
    if labels.shape != space:
        raise ValueError(f"the run takes the image to have the shape {labels.shape}, not {space}")
    classes = np.array([label.value for label in run.classes])
    return Segmentation(
        labels, classes, lambda: run.probabilities(image).astype(float), np.empty(0)
    )


def sureness(run: "Run", image: Image) -> float:
    """The probability of the likeliest class, as a mean over the pixels."""
    return float(run.probabilities(image).max(axis=0).mean())
