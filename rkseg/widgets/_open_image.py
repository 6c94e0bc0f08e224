"""An open picture or volume, and what is computed from it once and kept between strokes."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base import checks
from .._methods import Segmentation, Session
from ..io import Image, axes_of, fitted, viewable
from . import _review, _view
from ._strokes import Strokes

if TYPE_CHECKING:
    from ..learning import Run

EXACT_PIXELS = 1024**2  # Above this, a stroke shows a preview.
_PREVIEW_SIDE = 512


class Request(NamedTuple):
    """Which mask is wanted."""

    method: str
    many_objects: bool | None
    run: "Run | None" = None  # Its mask takes the place of the method's.
    #: For a preview, the slice that is shrunk and segmented alone. None for the exact mask.
    preview_of: int | None = None


@dataclass
class _Solved:
    """A session, and its latest result. Strokes are never changed in place."""

    session: Session
    strokes: Strokes | None = None
    result: Segmentation | None = None


class OpenImage:
    """`space` is the shape of the scribbles, if there are any to say which axis is channels."""

    def __init__(self, image: Image, space: tuple[int, ...] | None = None) -> None:
        shape = image.pixels.shape
        if image.pixels.dtype.kind not in "biu" or not image.pixels.size:
            checks.finite_array("image", image.pixels)
        if len(shape) not in (2, 3, 4):
            raise ValueError(
                f"image has shape {shape}; the canvas takes (H, W) or (slices, H, W), with or "
                f"without a last axis of channels"
            )
        space = space or shape[: axes_of(image)]
        if (fitting := fitted(image, space)) is None:
            raise ValueError(
                f"scribbles has shape {space} and image has {shape}; they must be one size"
            )
        self.image, self.space = fitting, space
        self.slices = space[0] if len(space) == 3 else 1
        self._backdrops: dict[tuple[int, _view.Window], NDArray[np.uint8]] = {}  # The latest only
        self._solved: dict[Request, _Solved] = {}  # The exact mask's, and the latest other
        self._predicted: dict[Run, Segmentation] = {}  # The latest only

    def plane(self, array: NDArray, index: int) -> NDArray:
        """One slice of a volume's array, or the whole of a picture's."""
        return array[index] if len(self.space) == 3 else array

    def slices_with(self, array: NDArray) -> list[int]:
        """Those on which the array is not all 0."""
        return np.flatnonzero(array.reshape(self.slices, -1).any(axis=1)).tolist()

    def backdrop(self, index: int, window: _view.Window) -> NDArray[np.uint8]:
        if (index, window) not in self._backdrops:
            plane = self.plane(self._viewable, index)
            self._backdrops = {(index, window): _view.backdrop(plane, window)}
        return self._backdrops[index, window]

    def is_quick(self, strokes: Strokes, request: Request) -> bool:
        if request.run or request.method == "dino":  # The network runs once for each image.
            return True
        solved = self._solved.get(request)
        return strokes.size <= EXACT_PIXELS or (solved is not None and solved.strokes is strokes)

    def result(self, strokes: Strokes, request: Request) -> Segmentation | None:
        """What the run or ``rkseg.segment`` gives. The latter needs two classes."""
        if run := request.run:
            if run not in self._predicted:
                self._predicted = {run: _review.segmentation(run, self.image, self.space)}
            return self._predicted[run]
        index, sides = request.preview_of, (self.space[-2], self.space[-1])
        small = min(_view.scaled(sides, _PREVIEW_SIDE), sides)
        if request not in self._solved:
            pixels, spacing = self.image.pixels, self.image.spacing
            if index is not None:  # Pixels are picked, since an average would spread a hot one.
                pixels = _view.sampled(self.plane(pixels, index), small)
                spacing = spacing and spacing[-2:]
            exact = request._replace(preview_of=None)
            self._solved = {key: kept for key, kept in self._solved.items() if key == exact}
            method, many_objects = request.method, request.many_objects
            session = Session(pixels, method=method, spacing=spacing, many_objects=many_objects)
            self._solved[request] = _Solved(session)
        solved, marks = self._solved[request], strokes
        if solved.strokes is not strokes:
            if index is not None:
                marks = _view.sampled_strokes(self.plane(strokes, index), small)
            solved.strokes = solved.result = None  # The memory may be needed.
            if len(np.unique(marks[marks != 0])) >= 2:
                solved.result = solved.session.segment(marks, unlabelled=0)
            solved.strokes = strokes
        return solved.result

    @cached_property
    def _viewable(self) -> NDArray[np.uint8]:
        """All slices are stretched alike."""
        pixels = self.image.pixels
        tall = pixels.reshape(-1, *pixels.shape[len(self.space) - 1 :])
        return viewable(tall).reshape(*self.space, 3)
