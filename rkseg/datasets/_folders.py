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
from .._model import Unlabelled, unlabelled_values
from ..io import MASK_SUFFIXES, Image, Label, agree, identity, read_for, read_image, split_name
from . import _strokes
from ._samples import Sample, Samples

PICTURES = (".bmp", ".gif", ".jpeg", ".jpg", ".webp", *MASK_SUFFIXES)
SCRIBBLES = (*PICTURES, ".json", ".xml")
_NO_LABEL = np.uint8(NO_LABEL)


@dataclass(frozen=True)
class TrainingData:
    samples: Sequence[Sample]
    classes: tuple[Label, ...]
    notes: tuple[str, ...] = ()  # What the user should know about how it was read
    #: The folder's images that have no scribbles, and so no labels at all.
    unscribbled: Sequence[Sample] = ()

    def __post_init__(self) -> None:
        if not 2 <= len(self.classes) <= NO_LABEL:
            raise ValueError(
                f"the labels mark {len(self.classes)} classes; training needs from 2 to "
                f"{NO_LABEL}, the background included"
            )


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


def training_data(root: Path, unlabelled: Unlabelled) -> TrainingData:
    """Files number their own colours and names, so all are read once to agree on the classes."""
    images, blank = files_in(root / "images"), unlabelled_values(unlabelled)
    pairs = paired(images, files_in(root / "scribbles", SCRIBBLES))
    files: dict[Path, _strokes.Summary] = {}
    said: list[tuple[Path, str]] = []
    for image, path in tqdm(pairs, "reading", leave=False, disable=None, delay=2):
        found, file = read_for(read_image(image), path)
        files[path] = _strokes.summary_of(file)
        said += [(image, note) for note in found.notes] + [(path, note) for note in file.notes]
    marked, notes, doubts = _strokes.settle(files, blank)
    if len(pairs) < len(images):
        notes.append(
            f"{len(images) - len(pairs)} more without scribbles, for --loss consistency only"
        )
    common = agree(marked)
    classes = tuple(sorted(set(common.values()), key=int))

    def read(image: Path, path: Path) -> Sample:
        found, scribbles = read_for(read_image(image), path)
        table = {c.value: classes.index(common[identity(c)]) for c in marked[path]}
        return sample_of(image, found, None, relabel(scribbles.values, table))

    others = [(image,) for image in sorted({*images.values()} - {image for image, _ in pairs})]
    unscribbled = Samples(others, lambda image: sample_of(image, read_image(image), None, None))
    notes += summarised(said + doubts)
    return TrainingData(Samples(pairs, read), classes, tuple(notes), unscribbled)


def sample_of(
    path: Path, image: Image, mask: Integers | None, scribbles: Integers | None
) -> Sample:
    geometry = image.spacing, image.spacing_mm, image.affine
    return Sample(path.name, image.pixels, mask, scribbles, *geometry)


def summarised(said: Iterable[tuple[Path, str]]) -> list[str]:
    """Of notes on files that differ only in their numbers, the first, and how many there are."""
    kinds = defaultdict(list)
    for path, note in said:
        kinds[re.sub(r"-?\d[\d.,e+-]*", "", note)].append((path, note))
    return [
        f"{path}: {note}" + (f" (likewise {len(more)} more)" if more else "")
        for (path, note), *more in kinds.values()
    ]


def relabel(values: NDArray, table: dict[int, int], otherwise: np.integer = _NO_LABEL) -> Integers:
    indices = np.full(values.shape, otherwise)
    for value, index in table.items():
        indices[values == value] = index
    return indices
