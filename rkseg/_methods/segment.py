"""The whole method in one call (chapter 1), or in a session that keeps its work on the image."""

import copy
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base import checks, intensities
from .._base.checks import Floats
from .._model import Unlabelled, parse
from . import appearance, features, paper
from .learned import LearnedImage
from .modes import PreparedImage
from .result import Segmentation

METHODS = ("default", "paper", "dino")

# Limits of "default" and "dino", which keep a photograph within a laptop's memory.
MAX_PIXELS = 50_000_000
MAX_MEMBERSHIPS = 200_000_000  # Pixels times classes
MAX_CLASSES = 1_000


def segment(
    image: ArrayLike,
    scribbles: ArrayLike,
    *,
    unlabelled: Unlabelled = None,
    method: str = "default",
    spacing: Sequence[float] | None = None,
    many_objects: bool | None = None,
) -> Segmentation:
    """Segment an image or a volume from a few scribbles.

    Every method extends the scribbles to a membership with a kernel. Threshold dynamics, or a
    learned decoder, then makes the mask. The image's dtype and intensity scale do not matter.

    Parameters
    ----------
    image, scribbles, unlabelled
        As in :func:`extend_labels`, with any number of scribbled pixels.
    method : {"default", "paper", "dino"}
        ``"default"`` has the two modes of `many_objects`, and may improve between releases.
        Scribbled pixels keep their label. Hot pixels, and regions of a fill value such as −9999,
        take the values around them. NaN is refused.

        ``"dino"`` finds marked objects with a kernel that was trained on photographs, for 2-D grey
        or RGB images. It needs PyTorch, transformers and the network ``facebook/dinov2-small``,
        from the folder that the environment variable ``RKSEG_DINO`` names, or else from the
        Hugging Face hub.

        ``"paper"`` is :func:`extend_labels` on at most 600 of the scribbled pixels, then
        :func:`threshold_dynamics`, and stays so. A scribbled pixel can end in another class. It
        warns of hot pixels and fill values.
    spacing : sequence of float, optional
        The distance between pixels along each axis of `scribbles`, in any one unit: (6, 1, 1) for
        slices six pixels apart. Not for ``"paper"``.
    many_objects : bool, optional
        ``False`` finds the *marked objects*: each needs a stroke, and ends at the edges around it.
        In a volume, slices with strokes are solved alone, and the others are filled from them.

        ``True`` judges every pixel by its *appearance* alone, at full resolution. That finds
        unmarked cells, textures, and things as thin as cracks and membranes.

        By default the two are weighed, class by class: appearance counts for more where the marked
        things are many or thin, and where it predicts strokes that it has not seen. The result's
        `many_objects` says whether it prevailed for any class. Not for ``"paper"``.

    Returns
    -------
    Segmentation

    Raises
    ------
    ValueError
        On bad input. Except with ``"paper"``, that includes more than 50 million pixels, 1,000
        classes (255 with `many_objects`), or 200 million pixels times classes.

    References
    ----------
    Chu, Li, Kang et al., "A unified variational framework for deep weakly supervised image
    segmentation", arXiv:2607.19669.

    Examples
    --------
    >>> image, truth = rkseg.simulate.scene()
    >>> labels = rkseg.segment(image, rkseg.simulate.scribbles(truth)).labels
    >>> rkseg.metrics.score(labels, truth).miou > 0.9
    True
    """
    segmenter = _Segmenter(np.asarray(image), method, spacing, many_objects)
    return segmenter.segment(scribbles, unlabelled)


class Session:
    """One image, to be segmented again after each stroke.

    It takes a copy of the image, and keeps the work that does not depend on the strokes. The
    parameters are those of :func:`segment`.

    Examples
    --------
    >>> image, truth = rkseg.simulate.scene()
    >>> session, strokes = rkseg.Session(image), rkseg.simulate.scribbles(truth)
    >>> np.array_equal(session.segment(strokes).labels, rkseg.segment(image, strokes).labels)
    True
    """

    def __init__(
        self,
        image: ArrayLike,
        *,
        method: str = "default",
        spacing: Sequence[float] | None = None,
        many_objects: bool | None = None,
    ) -> None:
        pixels = np.asarray(image)
        if method != "paper":
            _check_size("image", math.prod(pixels.shape[:2]))
        self._segmenter = _Segmenter(pixels.copy(), method, copy.copy(spacing), many_objects)

    def segment(self, scribbles: ArrayLike, *, unlabelled: Unlabelled = None) -> Segmentation:
        """Return what :func:`rkseg.segment` does for this image and these scribbles."""
        return self._segmenter.segment(scribbles, unlabelled)


class _Segmenter:
    """Checks the arguments, and prepares the image once the scribbles show its axes."""

    def __init__(
        self, image: NDArray, method: str, spacing: Sequence[float] | None, many: bool | None
    ) -> None:
        checks.one_of("method", method, METHODS)
        if method == "paper" and (spacing is not None or many):
            name = "many_objects" if many else "spacing"
            raise ValueError(f"method 'paper' takes no {name}; leave it out, or use 'default'")
        self._image, self._method, self._spacing = image, method, spacing
        self._many_objects = None if many is None else bool(many)
        self._prepared: dict[int, PreparedImage] = {}  # By the scribbles' number of axes

    def segment(self, scribbles: ArrayLike, unlabelled: Unlabelled) -> Segmentation:
        if self._method == "paper":
            scribbled = parse(self._image, scribbles, unlabelled)
            paper.warn_of_outliers(self._image.reshape(scribbled.image.shape))
            return paper.segment(scribbled)

        marks = np.asarray(scribbles)
        _check_size("scribbles", marks.size)
        if not self._prepared and not (self._image.dtype.kind in "biu" and self._image.size):
            checks.finite_array("image", self._image)
        # The strokes are parsed beside a blank, which spares converting the image each time.
        fits = marks.shape in (self._image.shape, self._image.shape[:-1])
        blank = np.broadcast_to(0.0, marks.shape if fits else self._image.shape)
        scribbled = parse(blank, marks, unlabelled)
        _check_classes(len(scribbled.classes), marks.size, self._many_objects)
        if marks.ndim not in self._prepared:
            self._prepared[marks.ndim] = self._prepare(marks.shape)
        return self._prepared[marks.ndim].segment(scribbled, self._many_objects)

    def _prepare(self, space: tuple[int, ...]) -> PreparedImage:
        steps = None if self._spacing is None else _checked_spacing(self._spacing, len(space))
        image = intensities.mended(self._image.reshape(*space, -1), channels=True)
        channels = features.unit_channels(image)
        learned = LearnedImage(channels, steps) if self._method == "dino" else None
        return PreparedImage(channels, steps, learned)


def _check_size(name: str, pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise ValueError(
            f"{name} has {pixels:,} pixels, and the limit is {MAX_PIXELS:,}; crop or shrink the "
            f"image and the scribbles"
        )


def _check_classes(classes: int, pixels: int, many_objects: bool | None) -> None:
    most = min(appearance.MAX_CLASSES if many_objects else MAX_CLASSES, MAX_MEMBERSHIPS // pixels)
    if classes > most:
        raise ValueError(
            f"scribbles marks {classes:,} classes, and the limit for {pixels:,} pixels"
            f"{' with many objects' if many_objects else ''} is {most:,}; give objects of one kind "
            f"one class, or use a smaller image"
        )


def _checked_spacing(spacing: Sequence[float], axes: int) -> Floats:
    steps = checks.finite_array("spacing", spacing)
    if steps.shape != (axes,) or steps.min() <= 0 or steps.max() / 1e4 > steps.min():
        raise ValueError(
            f"spacing is {spacing!r}; it must be {axes} positive numbers, one for each axis of "
            f"scribbles, within a factor of 10,000 of each other"
        )
    return steps
