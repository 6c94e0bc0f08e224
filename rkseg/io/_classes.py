"""A class of pixels, and how the files of one folder come to agree on their classes."""

import json
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

Colour = tuple[int, int, int]
Identity = int | Colour | str

_KINDS = {int: "values", tuple: "colours", str: "names"}
SAME_BRUSH = 40  # The most that JPEG or a soft rim moves a brush's colour, in any channel.


@dataclass(frozen=True)
class Label:
    """One class: its number in masks, with its colour or name. ``int(label)`` is the number.

    Attributes
    ----------
    value : int
    colour : (red, green, blue) from 0 to 255, or None
    name : str or None
    painted : bool
        Whether the colour is what identifies the class, and not just a way to show it.
    """

    value: int
    colour: Colour | None = None
    name: str | None = None
    painted: bool = False

    def __index__(self) -> int:
        return self.value

    def __str__(self) -> str:
        own = identity(self)
        return str(own) if isinstance(own, int) else f"{self.value} {spelled(own)!r}"


def identity(label: Label) -> Identity:
    """What makes it the same class in another file, which may number it differently."""
    if label.painted and label.colour:
        return label.colour
    return label.value if label.name is None else label.name


def spelled(own: Identity) -> str:
    return f"#{bytes(own).hex()}" if isinstance(own, tuple) else str(own)


def colour_of(channels: Collection[int]) -> Colour:
    red, green, blue = map(int, channels)
    return red, green, blue


def tidy(name: object) -> str:
    """One spelling of a name, on one line."""
    return unicodedata.normalize("NFC", " ".join(str(name).split()))


def as_json(classes: Iterable[Label]) -> str:
    return json.dumps([asdict(label) for label in classes], default=int)


def from_json(text: str) -> dict[int, Label]:
    try:
        listed = [Label(**fields) for fields in json.loads(text)]
        return {int(c): replace(c, colour=c.colour and colour_of(c.colour)) for c in listed}
    except (TypeError, ValueError, RecursionError):
        raise ValueError("its list of classes is damaged") from None


def is_background(name: str | None) -> bool:
    return (name or "").strip("_").lower() == "background"


def one_to_one(pairs: Iterable[tuple[object, object]]) -> bool:
    distinct = set(pairs)
    return len(distinct) == len({a for a, _ in distinct}) == len({b for _, b in distinct})


def number(names: set[str]) -> dict[str, Label]:
    """Numbers keep their values. Otherwise the background is 0, and the rest follow by name."""
    if all(name.isdecimal() and len(name) < 10 for name in names):
        return {name: Label(int(name)) for name in names}
    background = sorted(name for name in names if is_background(name))
    others = sorted(names - {*background})
    if len({name.casefold() for name in others}) < len(others):
        raise ValueError(f"some of its labels differ only in case: {others}; spell each one way")
    labels = {name: Label(0, name=background[-1]) for name in background}
    return labels | {name: Label(k, name=name) for k, name in enumerate(others, start=1)}


def agree(files: Mapping[Path, Collection[Label]]) -> dict[Identity, Label]:
    """The folder's class for each class that one of its files has."""
    marked = {path: {identity(label) for label in labels} for path, labels in files.items()}
    kinds = {_KINDS[type(own)]: path for path, found in marked.items() for own in found}
    if len(kinds) > 1:
        described = " and ".join(f"{path} marks {kind}" for kind, path in kinds.items())
        raise ValueError(f"{described}, so their classes cannot be matched; use one kind")
    everything = set().union(*marked.values())
    same = merge_shades([{c for c in own if isinstance(c, tuple)} for own in marked.values()])
    brushes = sorted(set(same.values()))
    named = _named([c for own in files.values() for c in own if isinstance(identity(c), str)])

    def common(own: Identity) -> Label:
        if isinstance(own, tuple):
            return Label(1 + brushes.index(same[own]), same[own], painted=True)
        return named[own] if isinstance(own, str) else Label(own)

    return {own: common(own) for own in everything}


def _named(labels: list[Label]) -> dict[str, Label]:
    """Each name's class. It keeps its number if all the files agree, and its first colour."""
    afresh = number({str(label.name) for label in labels})
    agreed = one_to_one((label.value, afresh[str(label.name)]) for label in labels)
    first = {afresh[str(label.name)]: label for label in reversed(labels)}
    return {
        name: first[new] if agreed else replace(new, colour=first[new].colour)
        for name, new in afresh.items()
    }


def renumbered(palettes: Mapping[Path, Mapping[int, Colour]]) -> tuple[Path, Path] | None:
    """Two palette files that number their colours differently, if there are any.

    Each has the colours of its strokes, by index. Colours say nothing if one file uses the same
    for two indices, if all are grey, or if no two files share any.
    """
    used = [colour for own in palettes.values() for colour in own.values()]
    if (
        any(len({*own.values()}) < len(own) for own in palettes.values())
        or all(len({*colour}) == 1 for colour in used)
        or len({*used}) == len(used)
    ):
        return None
    first: dict[int | Colour, tuple[int, Colour, Path]] = {}
    for path, own in palettes.items():
        for index, colour in own.items():
            for key in (index, colour):
                other_index, shade, other = first.setdefault(key, (index, colour, path))
                if other_index != index or abs(np.subtract(colour, shade)).max() > SAME_BRUSH:
                    return other, path
    return None


def merge_shades(files: list[set[Colour]]) -> dict[Colour, Colour]:
    """Close colours that never meet in one file are one brush, which takes the commonest."""
    uses = Counter(colour for own in files for colour in own)
    same: dict[Colour, Colour] = {}
    for colour in sorted(uses, key=lambda colour: (-uses[colour], colour)):
        met = {same.get(other) for own in files if colour in own for other in own}
        gaps = {
            kept: abs(np.subtract(colour, kept)).max() for kept in sorted(set(same.values()) - met)
        }
        close = [kept for kept in gaps if gaps[kept] <= SAME_BRUSH]
        same[colour] = min(close, key=gaps.__getitem__, default=colour)
    return same
