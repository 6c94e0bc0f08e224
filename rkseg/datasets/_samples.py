"""An image with its labels, and a sequence that reads each when it is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, overload

from numpy.typing import NDArray

ALTERNATING = {"tune": slice(0, None, 2), "report": slice(1, None, 2)}  # Splits, by position


@dataclass(frozen=True, eq=False)
class Sample:
    """One image with its labels: 0 is background, the other classes follow, and 255 no label.

    Attributes
    ----------
    name : str
        The image's file name, without its extension.
    image : ndarray
        A picture or a volume, with any channels last. Photographs come as 8-bit RGB.
    mask : ndarray or None
        The true labels. The loaders always give them; your own images need none for training.
    scribbles : ndarray or None
        Strokes drawn by people, where the data set has them.
    spacing : tuple of float, or None
        The distance between pixels along each axis, where it is known. A volume has its slices
        first, in `image` and in the labels.
    spacing_mm, affine : or None
        As in :class:`rkseg.io.Image`, where the image's file gives them.
    """

    name: str
    image: NDArray
    mask: NDArray | Any  # Or None, which callers of the loaders need not check for.
    scribbles: NDArray | None = None
    spacing: tuple[float, ...] | None = None
    spacing_mm: tuple[float, ...] | None = None
    affine: NDArray | None = None


@dataclass(frozen=True, repr=False)
class Samples(Sequence[Sample]):
    """Each sample is read when it is asked for, from its own arguments of `read`."""

    files: Sequence[tuple]
    read: Callable[..., Sample]

    def __len__(self) -> int:
        return len(self.files)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Sample]: ...
    def __getitem__(self, index: int | slice) -> Sample | Sequence[Sample]:
        if isinstance(index, slice):
            return Samples(self.files[index], self.read)
        return self.read(*self.files[index])

    def __repr__(self) -> str:
        return f"<{len(self)} samples>"
