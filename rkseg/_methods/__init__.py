"""Segment one image: ``segment`` chooses a method, and the other modules are its stages."""

from .paper import POINTS
from .result import Segmentation
from .segment import MAX_PIXELS, METHODS, Session, segment

__all__ = ["MAX_PIXELS", "METHODS", "POINTS", "Segmentation", "Session", "segment"]
