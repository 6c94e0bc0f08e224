"""Scribble-supervised image segmentation with a kernel and a Potts energy.

The submodules load on first use. ``losses`` and ``learning`` need PyTorch, ``widgets`` needs
anywidget, and ``book`` needs the extra of that name.
"""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

from ._base.version import __version__ as __version__
from ._methods import Segmentation, Session, segment
from ._model import (
    Solution,
    energy,
    extend_labels,
    graph_cut,
    project_simplex,
    smooth,
    threshold_dynamics,
)

__all__ = [
    "Segmentation",
    "Session",
    "Solution",
    "energy",
    "extend_labels",
    "graph_cut",
    "project_simplex",
    "segment",
    "smooth",
    "threshold_dynamics",
]

_SUBMODULES = ("book", "datasets", "io", "learning", "losses", "metrics", "simulate", "widgets")


def __getattr__(name: str) -> _ModuleType:
    if name in _SUBMODULES:
        return _import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
