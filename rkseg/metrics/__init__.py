"""Scores of predicted labels against true ones, from 0 to 1.

There are two ways to score a set of images, and they give different numbers: :func:`pooled`
counts all pixels together, and :func:`per_image` scores each image on its own.
"""

# ruff: noqa: F401 (the names that are not in __all__ are for rkseg's other packages)
from ._boundaries import boundary_f, hausdorff
from ._compare import Comparison, compare, welch_interval
from ._overlap import Scores, dice, per_image, pooled, score
from ._report import Case, as_csv, report

__all__ = [
    "Comparison",
    "Scores",
    "boundary_f",
    "compare",
    "dice",
    "hausdorff",
    "per_image",
    "pooled",
    "score",
]
