"""Segment one image: ``segment`` chooses a method, and the other modules are its stages."""

from . import appearance, choice, objects
from .features import unit_channels
from .objects import CoarseImage
from .paper import POINTS
from .result import Segmentation
from .segment import MAX_PIXELS, METHODS, Session, segment

__all__ = [
    "MAX_PIXELS",
    "METHODS",
    "POINTS",
    "CoarseImage",
    "Segmentation",
    "Session",
    "segment",
    "settings",
    "unit_channels",
]


def settings() -> dict[str, str]:
    """The default method's parameters, as a record for whoever keeps its masks."""
    parts = {"objects": objects.DEFAULT, "appearance": appearance.DEFAULT, "choice": choice.ODDS}
    return {name: repr(values) for name, values in parts.items()}
