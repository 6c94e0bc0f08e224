"""The mathematics of chapters 2 to 9. It reads no file and prints nothing.

``kernel`` spreads the labelled ``examples`` to a membership on the ``simplex``. ``heat`` is the
operator G of the ``energy``, which ``dynamics`` lowers and ``graph_cut`` minimises.
"""

from .dynamics import Solution, descend, first_least, threshold_dynamics
from .energy import data_cost, energy
from .energy import total as total_energy
from .examples import (
    Scribbled,
    Unlabelled,
    commonest_value,
    doubt,
    evenly,
    find_unlabelled,
    misplaced_channels,
    parse,
    unlabelled_values,
)
from .graph_cut import graph_cut
from .heat import smooth, smooth_classes
from .kernel import (
    GAMMA,
    INTENSITY_WIDTH,
    RADIUS,
    SPACE_WIDTH,
    extend_labels,
    gaussian,
    lifted,
    membership,
)
from .simplex import one_hot, project_simplex

__all__ = [
    "GAMMA",
    "INTENSITY_WIDTH",
    "RADIUS",
    "SPACE_WIDTH",
    "Scribbled",
    "Solution",
    "Unlabelled",
    "commonest_value",
    "data_cost",
    "descend",
    "doubt",
    "energy",
    "evenly",
    "extend_labels",
    "find_unlabelled",
    "first_least",
    "gaussian",
    "graph_cut",
    "lifted",
    "membership",
    "misplaced_channels",
    "one_hot",
    "parse",
    "project_simplex",
    "smooth",
    "smooth_classes",
    "threshold_dynamics",
    "total_energy",
    "unlabelled_values",
]
