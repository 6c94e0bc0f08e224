"""Which values of a folder's scribble files are strokes, which no one file can settle."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .._model import commonest_value, doubt
from ..io import Label, ScribbleFile, identity, renumbered


@dataclass(frozen=True)
class Summary:
    """What is kept of a scribble file between its two readings."""

    #: The number of pixels of each value, but for one that the kind of file calls unlabelled.
    areas: dict[Label, int]
    #: Whether the kind of file leaves open which value is unlabelled.
    plain: bool
    foreign_palette: bool
    #: Why its commonest value may not be the only one that means no label.
    doubt: str | None

    @property
    def commonest(self) -> Label:
        return max(self.areas, key=self.areas.__getitem__)

    def strokes(self, blank: Sequence[int]) -> list[Label]:
        if self.plain and len(self.areas) == 1:  # A blank layer, of whatever colour
            return []
        return [c for c in self.areas if (c.value if self.plain else identity(c)) not in blank]


def summary_of(file: ScribbleFile) -> Summary:
    values, counts = np.unique(file.values, return_counts=True)
    areas = {
        file.legend.get(value) or Label(value): count
        for value, count in zip(values.tolist(), counts.tolist(), strict=True)
        if value != file.unlabelled
    }
    plain = file.unlabelled is None
    warning = doubt(file.values, values[counts.argmax()]) if plain else None
    return Summary(areas, plain, file.foreign_palette, warning)


def settle(
    files: dict[Path, Summary], blank: Sequence[int]
) -> tuple[dict[Path, list[Label]], list[str], list[tuple[Path, str]]]:
    """Each file's classes, notes on the folder, and doubts about files. `blank` may be empty."""
    marked, notes = _by_colour(files, blank)
    rest = {path: own for path, own in files.items() if path not in marked}
    guessed = {path: own for path, own in rest.items() if own.plain and len(own.areas) > 1}
    doubts = []
    if guessed and not blank:
        blank = (_pooled_guess(guessed.values()),)
        notes.append(f"took {blank[0]} as unlabelled")
        for path, own in guessed.items():
            if (value := own.commonest.value) != blank[0]:
                doubts.append((path, f"{value} covers most of it, and counts as a class"))
            elif own.doubt:
                doubts.append((path, own.doubt))
    return marked | {path: own.strokes(blank) for path, own in rest.items()}, notes, doubts


def _pooled_guess(files: Iterable[Summary]) -> int:
    areas: Counter[int] = Counter()
    for own in files:
        areas.update({label.value: area for label, area in own.areas.items()})
    return commonest_value(list(areas), list(areas.values()))


def _by_colour(
    files: dict[Path, Summary], blank: Sequence[int]
) -> tuple[dict[Path, list[Label]], list[str]]:
    """The classes of the palette files, and a note, if their indices cannot be trusted."""
    strokes = {
        path: own.strokes(blank or ([own.commonest.value] if own.plain else []))
        for path, own in files.items()
        if own.foreign_palette
    }
    colours = {path: {c.value: c.colour for c in own if c.colour} for path, own in strokes.items()}
    if not (clash := renumbered(colours)):
        return {}, []
    note = f"{clash[0]} and {clash[1]} number their colours differently, so each colour is a class"
    return {path: [replace(c, painted=True) for c in own] for path, own in strokes.items()}, [note]
