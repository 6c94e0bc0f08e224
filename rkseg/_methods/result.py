"""What a method returns."""

from collections.abc import Callable
from dataclasses import InitVar, dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .._base.checks import Floats, Integers
from .grid import Grid


class _Lazy:
    """A field that takes an array, or a function that is called when the field is first read."""

    def __set__(self, result: "Segmentation", value: Floats | Callable[[], Floats]) -> None:
        vars(result)["membership"] = value

    def __get__(self, result: "Segmentation | None", owner: type) -> Floats:
        if result is None:
            raise AttributeError("membership has no default")  # As `dataclass` expects
        stored = vars(result)
        if callable(stored["membership"]):
            stored["membership"] = stored["membership"]()
        return stored["membership"]


@dataclass(frozen=True, eq=False)
class Segmentation:
    r"""What :func:`segment` returns.

    Attributes
    ----------
    labels : ndarray
        The shape of the scribbles, holding the caller's own class values.
    classes : ndarray
        Those values, sorted.
    membership : ndarray, shape (K, \*space)
        :math:`u`, in the order of `classes`. It is brought to full size when first read.
    energies : ndarray
        The energy of each iterate, on the grid where it was solved. If the kernel was fitted
        more than once, they belong to the last fit. Those of slices solved apart are summed.
        The learned kernel of ``"dino"`` lowers no energy, and leaves this empty.
    many_objects : bool
        Whether some class was judged mainly by its appearance, as asked or as picked.
    """

    labels: Integers
    classes: Integers
    membership: _Lazy = _Lazy()
    energies: Floats  # type: ignore[misc]  # mypy takes `_Lazy()` for a default.
    many_objects: bool = False
    _doubt: InitVar[NDArray | None] = None  # The uncertainty, on a grid that covers the image

    def __post_init__(self, _doubt: NDArray | None) -> None:
        vars(self)["_doubt"] = _doubt

    @cached_property
    def uncertainty(self) -> Floats:
        """Where the result is least sure, from 0 to 1, with the shape of `labels`.

        Errors gather where it is above one half, so draw the next stroke there. It ranks pixels,
        and is not a probability.
        """
        coarse = vars(self)["_doubt"]
        if coarse is None:
            return doubt(self.membership, np.searchsorted(self.classes, self.labels))
        grid = Grid(self.labels.shape, coarse.shape, np.ones(coarse.ndim))
        return grid.enlarge(coarse[np.newaxis])[0]


def doubt(u: NDArray, partition: Integers) -> NDArray:
    """0 where `u` is sure of a pixel's class, and 1 where it gives that class a half or less."""
    return (2 - 2 * own(u, partition)).clip(0, 1)


def own(maps: NDArray, partition: Integers) -> NDArray:
    """Each pixel's value in the map of its class."""
    values = maps[0].copy()
    for k in range(1, len(maps)):
        np.copyto(values, maps[k], where=partition == k)
    return values
