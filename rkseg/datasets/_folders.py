"""A user's own folder of images, with scribbles/ to train on or masks/ to score against."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm.auto import tqdm

from .._base.checks import NO_LABEL, Integers
from .._model import examples
from ..io import Image, Label, _palette, read_image
from ..io._classes import agree, identity
from ..io._files import decode, opened, split_name
from ..io._geometry import Geometry, laid_on
from ..io._raster import Raster
from ..io._scribbles import fitted_to, read_for, stored_labels
from . import _strokes
from ._samples import Sample, Samples

PICTURES = (
    *(".bmp", ".gif", ".jpeg", ".jpg", ".npy", ".png", ".tif", ".tiff", ".webp"),
    *(".h5", ".hdf5", ".nii", ".nii.gz", ".nrrd", ".seg.nrrd"),
)
SCRIBBLES = (*PICTURES, ".json", ".xml")


@dataclass(frozen=True)
class TrainingData:
    samples: Sequence[Sample]
    classes: tuple[Label, ...]
    notes: tuple[str, ...] = ()  # What the user should know about how it was read
    #: The folder's images that have no scribbles, and so no labels at all.
    unscribbled: Sequence[Sample] = ()


def by_stem(paths: Iterable[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        stem = unicodedata.normalize("NFC", split_name(path)[0])
        if (other := found.setdefault(stem, path)) != path:
            raise ValueError(f"{other} and {path} share a name; rename or remove one")
    return found


def files_in(folder: Path, suffixes: Sequence[str] = PICTURES) -> dict[str, Path]:
    """By name without its ending. Hidden files and other kinds are passed over."""
    listed = (path for path in sorted(folder.glob("[!.]*")) if split_name(path)[1] in suffixes)
    if not (found := by_stem(listed)):
        raise ValueError(f"{folder} is missing, or has no file ending in {', '.join(suffixes)}")
    return found


def paired(images: dict[str, Path], labels: dict[str, Path]) -> list[tuple[Path, Path]]:
    for stem, path in labels.items():
        if stem not in images:
            raise ValueError(f"{path} has no image; give the two the same name before the ending")
    return [(images[stem], path) for stem, path in labels.items()]


def training_data(root: Path, unlabelled: examples.Unlabelled) -> TrainingData:
    """Files number their own colours and names, so all are read once to agree on the classes."""
    images, blank = files_in(root / "images"), examples.unlabelled_values(unlabelled)
    pairs = paired(images, files_in(root / "scribbles", SCRIBBLES))
    files: dict[Path, _strokes.Summary] = {}
    said: list[tuple[Path, str]] = []
    for image, path in tqdm(pairs, "reading", leave=False, disable=None, delay=2):
        found, file = read_for(read_image(image), path)
        files[path] = _strokes.summary_of(file)
        said += [(image, note) for note in found.notes] + [(path, note) for note in file.notes]
    marked, notes, doubts = _strokes.settle(files, blank)
    if len(pairs) < len(images):
        notes.append(f"left out {len(images) - len(pairs)} images that have no scribbles")
    common = agree(marked)
    classes = tuple(sorted(set(common.values()), key=int))
    if not 2 <= len(classes) <= NO_LABEL:
        raise ValueError(
            f"the scribbles mark {len(classes)} classes; training needs from 2 to {NO_LABEL}, the "
            f"background included"
        )

    def read(image: Path, path: Path) -> Sample:
        found, scribbles = read_for(read_image(image), path)
        table = {c.value: classes.index(common[identity(c)]) for c in marked[path]}
        return _sample(image, found, None, relabel(scribbles.values, table))

    others = [(image,) for image in sorted({*images.values()} - {image for image, _ in pairs})]
    unscribbled = Samples(others, lambda image: _sample(image, read_image(image), None, None))
    notes += summarised(said + doubts)
    return TrainingData(Samples(pairs, read), classes, tuple(notes), unscribbled)


def _sample(path: Path, image: Image, mask: Integers | None, scribbles: Integers | None) -> Sample:
    geometry = image.spacing, image.spacing_mm, image.affine
    return Sample(path.name, image.pixels, mask, scribbles, *geometry)


def summarised(said: Iterable[tuple[Path, str]]) -> list[str]:
    """Of notes on files that differ only in their numbers, the first, and how many there are."""
    kinds = defaultdict(list)
    for path, note in said:
        kinds[re.sub(r"-?\d[\d.,e+-]*", "", note)].append((path, note))
    return [
        f"{path}: {note}" + f" (likewise {len(more)} more)" * bool(more)
        for (path, note), *more in kinds.values()
    ]


def relabel(values: NDArray, table: dict[int, int]) -> Integers:
    indices = np.full(values.shape, NO_LABEL, np.uint8)
    for value, index in table.items():
        indices[values == value] = index
    return indices


def scored_samples(pairs: list[tuple[Path, Path]], classes: Sequence[Label]) -> Sequence[Sample]:
    def read(image: Path, path: Path) -> Sample:
        found = read_image(image)
        with opened(path) as (stream, name):
            mask = _mask(decode(stream, name), found._geometry, classes)
        found = fitted_to(found, mask.shape, path)
        return _sample(image, found, mask, None)

    return Samples(pairs, read)


def _mask(raster: Raster, grid: Geometry, classes: Sequence[Label]) -> Integers:
    """Class indices: by colour if the scribbles were painted, and otherwise by value."""
    picture, palette = raster.image(), raster.palette
    in_colour = raster.channels is not False and picture.shape[2:] == (3,) and not raster.paged
    if (palette is not None or in_colour) and all(label.painted for label in classes):
        shown = _palette.viewable(picture) if palette is None else palette[raster.array, :3]
        values = shown @ np.array([1 << 16, 1 << 8, 1])
        table = {int.from_bytes(label.colour or ()): k for k, label in enumerate(classes)}
        show, allowed = "#{:06x}".format, {*table}
    elif in_colour and raster.channels:
        raise ValueError("it is in colour, and the run's classes are not; save it as label values")
    else:
        values = laid_on(stored_labels(raster), raster.geometry, grid)[0]
        table = {label.value: k for k, label in enumerate(classes)}
        show, allowed = "{}".format, {*table, NO_LABEL}
    if stray := set(np.unique(values).tolist()) - allowed:
        raise ValueError(
            f"it holds {show(min(stray))}, and the run's classes are {', '.join(map(show, table))}"
        )
    return relabel(values, table)
