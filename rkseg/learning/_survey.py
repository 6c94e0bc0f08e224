"""A look through the training data: is it sound, how does it lie, and how fine is its detail?"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, spatial
from tqdm.auto import tqdm

from .. import _methods
from .._base.checks import NO_LABEL, Floats
from .._base.resampling import resampled, resampled_strokes
from ..datasets import Sample
from . import _geometry, _symmetry
from ._geometry import Geometry, Spacing
from ._intensities import Intensities, Levels
from ._labels import Labels, drawn_classes, labels_of, separate, strokes_on
from ._plan import Plan, Regime
from ._preprocessing import Slices, sliced_sample, spacing_of

RADII = (2, 4, 8, 16, 32, 64, 128)  # At which strokes are compared with their surroundings
_MEASURED = 32  # Images, spread over the set
_SEGMENTED, _SIDE = 8, 512  # How many of those are segmented, at most so many pixels a side
_MAJORITY = 0.6  # The share of them that makes a class the background
_Grid = tuple[int, NDArray | None, Spacing | None]  # An image's dimensions, affine and spacing


@dataclass
class Survey:
    ink: NDArray  # Scribbled pixels, by class
    digest: str = ""  # Of the images and their labels
    channels: int = 1
    volumes: bool = False
    geometry: Geometry = field(default_factory=Geometry)

    # Of the images that are measured:
    planes: float = 0  # Pictures or slices that have a stroke, scaled up to the whole set
    levels: list[Levels] = field(default_factory=list)
    points: list[_symmetry.Points] = field(default_factory=list)
    # Of the most scribbled plane of each:
    thicknesses: list[float] = field(default_factory=list)  # In pixels, if it is a slice
    sides: list[float] = field(default_factory=list)  # The square root of its area
    strokes: list[int] = field(default_factory=list)  # How many
    gaps: list[float] = field(default_factory=list)  # The least distance between two classes
    contrasts: dict[int, list[Floats]] = field(default_factory=dict)  # By class, over RADII
    shares: list[Floats] = field(default_factory=list)  # Of each class, in the mask of `segment`

    def background(self) -> int | None:
        """The class that covers most of the images, if one clearly does.

        A network in training cannot be asked: a prior for its chance majority would make that last.
        """
        if not self.shares:
            return None
        shares = np.mean(self.shares, axis=0)
        return int(shares.argmax()) if shares.max() >= _MAJORITY else None

    def contrast(self, radius: float) -> float:
        """How far the most distinct class's strokes stand out from what is within `radius`.

        It is near 0 inside objects much larger than that, and near 1 on those that are thinner.
        Among many classes some stand out by chance, so one in five is passed over.
        """
        medians = (np.median(found, axis=0) for found in self.contrasts.values())
        by_class = [np.interp(radius, RADII, median) for median in medians]
        return float(np.quantile(by_class, 0.8, method="higher"))

    def has_thin_slices(self) -> bool:
        return bool(self.thicknesses) and bool(np.median(self.thicknesses) < _geometry.THICK)

    def allows_mirror(self) -> bool:
        return not _symmetry.contradicts(self.points, axis=1)

    def allows_turn(self) -> bool:
        return self.allows_mirror() and not _symmetry.contradicts(self.points, axis=0)


def survey(
    samples: Sequence[Sample], classes: int, *, masks: bool = False, progress: bool = False
) -> Survey:
    """With `masks`, the network will learn from those, so they are checked and hashed too."""
    found, digest = Survey(np.zeros(classes, int)), hashlib.sha256()
    with_channels: dict[int, str] = {}  # An image for each number of them
    grids: list[_Grid] = []
    scribbled = []
    quiet = None if progress else True
    for index, sample in enumerate(tqdm(samples, "surveying", leave=False, disable=quiet)):
        labels = labels_of(sample, classes, mask=masks)
        digest.update(_fingerprint(sample.image, labels))
        channels = sample.image.shape[-1] if sample.image.ndim > labels.ndim else 1
        with_channels.setdefault(channels, sample.name)
        found.ink += np.bincount(labels[labels != NO_LABEL], minlength=classes)
        found.volumes |= labels.ndim == 3
        if (labels != NO_LABEL).any():
            scribbled.append(index)
        grids.append((labels.ndim, sample.affine, spacing_of(sample, labels.ndim)))
    if len(with_channels) > 1 and {*with_channels} != {1, 3}:  # Grey may stand among colour.
        told = " and ".join(f"{name} has {count}" for count, name in with_channels.items())
        raise ValueError(f"the images differ in their channels: {told}; all need as many")
    if not scribbled:
        raise ValueError("no image has a stroke; draw some of each class")
    found.digest, found.channels = digest.hexdigest(), max(with_channels)

    spread = np.unique(np.linspace(0, len(scribbled) - 1, _MEASURED).round().astype(int))
    measured = [scribbled[n] for n in spread]
    orientation = _commonest_orientation(grids)
    found.geometry = Geometry(orientation)
    if found.volumes:
        votes = Counter(_slice_axis(samples[index], classes, orientation) for index in measured)
        found.geometry = Geometry(orientation, slice_axis=votes.most_common(1)[0][0])
    found.geometry = replace(found.geometry, spacing=_median_spacing(grids, found.geometry))

    as_scanned = Plan(
        regime=Regime.LARGE_OBJECTS,
        channels=found.channels,
        geometry=found.geometry,
        intensities=Intensities(),
    )
    for index in measured:
        sample = samples[index]
        labels = labels_of(sample, classes)
        slices = sliced_sample(sample, labels.ndim, as_scanned)
        strokes = strokes_on(sample, slices.laid_out(labels), seed=index)
        if marked := np.count_nonzero((strokes != NO_LABEL).any(axis=(1, 2))):
            found.planes += marked * len(scribbled) / len(measured)
            _measure(found, slices, strokes)
    return found


def _fingerprint(image: NDArray, labels: Labels) -> bytes:
    """Of what an image and its labels hold, whatever their files are called."""
    digest = hashlib.sha256(np.ascontiguousarray(image).data)
    digest.update(labels.tobytes())
    return digest.digest()


def _commonest_orientation(grids: list[_Grid]) -> str | None:
    """That of the volumes, if there are pictures too."""
    counts = Counter(
        _geometry.orientation_of(dimensions, affine) for dimensions, affine, _ in grids
    )
    return max(filter(None, counts), key=lambda name: (len(name), counts[name]), default=None)


def _median_spacing(grids: list[_Grid], geometry: Geometry) -> Spacing | None:
    """Within the slices. Files that are far apart cannot all be right, and then none counts."""
    within = np.array([geometry.axes(*grid).of(grid[2])[-2:] for grid in grids if grid[2]])
    if not within.size or (within.max(axis=0) > _geometry.MOST_ZOOM * within.min(axis=0)).any():
        return None
    return tuple(np.median(within, axis=0).tolist())


def _slice_axis(sample: Sample, classes: int, orientation: str | None) -> int:
    labels = labels_of(sample, classes)
    if labels.ndim == 2:
        return 0
    axes, spacing = _geometry.reoriented(3, sample.affine, orientation), spacing_of(sample, 3)
    thick = _geometry.thick_axis(axes.of(spacing)) if spacing else None
    return _geometry.drawn_axis(axes.apply(labels)) if thick is None else thick


def _measure(found: Survey, slices: Slices, strokes: Labels) -> None:
    points = _symmetry.points_of(slices, strokes)
    found.points.append(points)
    if len(np.unique(points.classes)) > 1:  # An image with one class may be an empty field.
        found.levels.append(_levels(slices, strokes))

    index = (strokes != NO_LABEL).sum(axis=(1, 2)).argmax()
    plane = resampled_strokes(strokes[index], slices.shape)
    if len(strokes) > 1 and strokes.shape[1] > 1:
        found.thicknesses.append(max(slices.thickness, _apparent_thickness(slices.pixels, index)))
    found.sides.append(float(np.sqrt(plane.size)))
    found.strokes.append(sum(1 for _ in separate(plane)))
    image = slices.working(index, slices.pixels.shape[-1])
    if len(found.shares) < _SEGMENTED:
        found.shares += _shares(image, plane, len(found.ink))
    grey = image.mean(axis=0, dtype=np.float64)
    marked = plane != NO_LABEL
    places, classes = np.argwhere(marked), plane[marked]
    excess = np.array([(grey - ndimage.uniform_filter(grey, 2 * r + 1))[marked] for r in RADII])
    gaps = []
    for k in drawn_classes(plane):
        own = classes == k
        spread = excess[:, own].std(axis=1) + 0.01 * np.ptp(grey) + 1e-30
        found.contrasts.setdefault(k, []).append(abs(excess[:, own].mean(axis=1)) / spread)
        if not own.all():
            gaps.append(spatial.KDTree(places[~own]).query(places[own])[0].min())
    if gaps:
        found.gaps.append(min(gaps))


def _shares(image: NDArray, strokes: Labels, classes: int) -> list[Floats]:
    """One row, or none if the strokes do not have two classes to tell apart."""
    shape = tuple(min(side, _SIDE) for side in strokes.shape)
    image, strokes = resampled(image, shape), resampled_strokes(strokes, shape)
    if len(drawn_classes(strokes)) < 2:
        return []
    labels = _methods.segment(np.moveaxis(image, 0, -1), strokes, unlabelled=NO_LABEL).labels
    return [np.bincount(labels.ravel(), minlength=classes) / labels.size]


def _apparent_thickness(volume: NDArray, index: int) -> float:
    """How much more a slice differs from the next than its rows do. Many files have no spacing."""
    first = min(index, len(volume) - 2)
    pair = volume[first : first + 2].astype(np.float64)
    across, within = (abs(np.diff(pair, axis=axis)).mean() for axis in (0, 1))
    return float(across / within) if within else np.inf


def _levels(slices: Slices, strokes: Labels) -> Levels:
    """The range takes in each class's strokes, since a rare object lies beyond the percentiles."""
    levels = Intensities().levels(slices.pixels)
    medians = [float(np.median(slices.pixels[strokes == k])) for k in drawn_classes(strokes)]
    return levels._replace(low=min(levels.low, *medians), high=max(levels.high, *medians))
