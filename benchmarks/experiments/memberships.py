"""The memberships that teach in the experiments, stacked, so that one crop serves every loss."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rkseg import _methods, _model
from rkseg._base.checks import NO_LABEL, Floats, Integers
from rkseg._model import kernel
from rkseg.learning._teachers import Teacher


class Rescaled(Teacher):
    """The paper's kernel. Its settings are the two widths, as multiples of their defaults."""

    def _compute(self, image: NDArray, strokes: Integers, drawn: Integers) -> Floats:
        scribbled = _model.parse(image, strokes, NO_LABEL).thinned(_methods.POINTS)
        colour = self.settings["colour"] * kernel.INTENSITY_WIDTH * kernel.spread(scribbled.image)
        space = self.settings["space"] * kernel.SPACE_WIDTH * max(strokes.shape)
        return kernel.membership(scribbled, colour, space)


TEACHERS = {
    "paper": Teacher.named("paper"),
    "default": Teacher.named("default"),
    "dino": Teacher.named("dino"),
    "colour-narrow": Rescaled("paper", {"colour": 1 / 3, "space": 1}),
    "colour-wide": Rescaled("paper", {"colour": 3, "space": 1}),
    "no-colour": Rescaled("paper", {"colour": math.inf, "space": 1}),
    "space-narrow": Rescaled("paper", {"colour": 1, "space": 1 / 3}),
    "no-space": Rescaled("paper", {"colour": 1, "space": math.inf}),
    # Chosen by benchmarks/cardiac_kernel.py
    "cardiac": Teacher("paper", {"sigma_intensity": 0.1, "sigma_space": 5, "points": 300}),
}


@dataclass(frozen=True)
class Stacked(Teacher):
    names: tuple[str, ...] = ()

    def membership(
        self, image: NDArray, strokes: Integers, classes: int, cache: Path | None
    ) -> NDArray[np.float32]:
        """(names × classes, H, W)"""
        each = (TEACHERS[name].membership(image, strokes, classes, cache) for name in self.names)
        return np.concatenate([*each])
