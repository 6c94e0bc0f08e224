"""Which class of a truth is which of the masks: by name, or else by colour, or else by number."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .._base.checks import NO_LABEL
from ._classes import Label, identity, is_background, merge_shades, one_to_one, spelled
from ._labels import DARK
from ._palette import has_own_colour
from ._raster import abridged
from ._truths import UNNUMBERED

#: What a class is called in a report: its number, its name or the hex code of its colour.
Key = int | str
Keys = dict[Label, Key]
Areas = Counter[Label]
Files = Sequence[Collection[Label]]
_WHITES = (255, 65535)
_FRINGE = 0.2  # Against masks of one object, greys up to this share of the white are no classes.
_GREY_STEP = 24  # Greys that were chosen to be seen lie this far apart. VOC's numbers lie closer.
_MOST = 0.6  # The share of the pixels from which one of two classes is clearly the larger


class Matching(NamedTuple):
    masks: Keys
    #: It lacks the value that means ignore.
    truth: Keys
    notes: list[str]


def match(of_masks: Files, of_truths: Files) -> Matching:
    """From the classes of each mask and of each truth, with their areas where those are known."""
    masks, truth = _pooled(of_masks), _pooled(of_truths)
    if any(c.name for c in masks) and any(c.name for c in truth):
        keys = _by_name(masks, truth)
    else:
        keys = _by_colour(masks, truth, [*of_masks, *of_truths])
    # Where the numbers say the same, they name the classes in the report.
    numbers_suffice = (
        all(c.value < UNNUMBERED for c in keys)
        and one_to_one((c.value, key) for c, key in keys.items())
        and (0 in map(int, masks) or 0 not in map(int, truth))
    )
    if keys and not numbers_suffice:
        found = Matching({c: keys[c] for c in masks}, {c: keys[c] for c in truth}, [])
        _pair_backgrounds(found, masks, truth)
    else:
        found = _by_number(masks, truth)
    _drop_ignored(found)
    ours, theirs = {*found.masks.values()}, {*found.truth.values()}
    by_hex_code = not keys and not found.notes and any(c.painted for c in [*masks, *truth])
    if by_hex_code or (ours - theirs and theirs - ours):
        found.notes.append(f"{_held(masks, truth)}; do they number their classes alike?")
    elif theirs - ours and _are_greys({c.value for c in found.truth}) and len(theirs) > 2:
        found.notes.append(f"{_held(masks, truth)}; if a grey is no class, score with --ignore")
    return found


def _pooled(files: Files) -> Areas:
    areas = Areas()
    for file in files:
        areas.update(file)
    return areas


def _by_name(masks: Areas, truth: Areas) -> Keys:
    spellings: dict[str, Key] = {}
    keys: Keys = {}
    for c in sorted([*masks, *truth], key=str):
        if c.name is None:
            keys[c] = c.value
        else:
            keys[c] = 0 if is_background(c.name) else spellings.setdefault(c.name.lower(), c.name)
    ours, theirs = ({keys[c] for c in side if c.name} - {0} for side in (masks, truth))
    if ours and theirs and not ours & theirs:
        raise ValueError(f"{_held(masks, truth)}; give their classes the same names")
    return keys


def _by_colour(masks: Areas, truth: Areas, files: Files) -> Keys:
    """Empty if the two sides are not in the same colours."""
    both = [*masks, *truth]
    only_colours = any(c.value >= UNNUMBERED for c in both)
    colours = {}
    for c in both:
        if c.colour and (only_colours or has_own_colour(c)):
            colours[c] = c.colour
        elif c.value == 0 or DARK <= c.value <= 255:
            colours[c] = (c.value,) * 3
        else:
            return {}
    same = merge_shades([{colours[c] for c in file} for file in files])
    keys: Keys = {c: spelled(same[x]) if any(same[x]) else 0 for c, x in colours.items()}
    ours, theirs = ({keys[c] for c in side} for side in (masks, truth))
    # Each side may have a colour of its own for the background.
    alike = (ours & theirs) - {0} and min(len(ours - theirs), len(theirs - ours)) <= 1
    return keys if alike else {}


def _pair_backgrounds(found: Matching, masks: Areas, truth: Areas) -> None:
    """A truth leaves its background blank, where strokes had to give it a name or a colour."""
    theirs, unmatched = {*found.truth.values()}, Counter[Key]()
    blank = 0 if 0 in theirs else found.truth[truth.most_common(1)[0][0]]
    for label, key in found.masks.items():
        unmatched[key] += 0 if key in theirs else masks[label]
    (largest, area), *others = unmatched.most_common()
    if blank not in unmatched and area > max((area for _, area in others), default=0):
        for keys in (found.masks, found.truth):
            keys.update({c: 0 for c, key in keys.items() if key in (blank, largest)})
        found.notes.append(f"took {largest} in the masks as the truth's background")


def _by_number(masks: Areas, truth: Areas) -> Matching:
    for side, classes in (("masks", masks), ("truths", truth)):
        if not one_to_one((c.value, identity(c)) for c in classes if c.name or c.painted):
            raise ValueError(
                f"the {side} number their names or colours differently from file to file, and the "
                f"other side lacks them; give both the same names or colours"
            )
    ours, theirs = ({c: c.value for c in side} for side in (masks, truth))
    between = {c: area for c, area in truth.items() if 0 < c.value < 255}
    if len(masks) <= 2 < len(between) and sum(between.values()) < _FRINGE * truth[Label(255)]:
        theirs |= {c: 255 if c.value > 127 else 0 for c in between}
    numbers, shades = {*ours.values()}, {*theirs.values()}
    top = max(truth, key=int)
    one_object = shades - {0} == {top.value}
    if one_object and (background := _background_of_two(masks, truth)):
        note = f"took {spelled(identity(background))} in the masks as the truth's background"
        return Matching(_binary(ours, background.value), _binary(theirs), [note])
    if one_object and (top.value in _WHITES or top.value >= UNNUMBERED):
        if len(numbers - {0}) <= 1:
            note = f"took {spelled(identity(top))} in the truth as the object, class 1"
            return Matching(_binary(ours), _binary(theirs), [note])
    elif numbers in ({0, white} for white in _WHITES) and shades - {0, NO_LABEL} == {1}:
        return Matching(_binary(ours), {**theirs}, ["took white in the masks as class 1"])
    elif _are_greys(shades) and numbers == {*range(len(shades))}:
        note = f"took the truth's greys, from black to white, as the classes 0 to {len(shades) - 1}"
        return Matching({**ours}, {c: sorted(shades).index(theirs[c]) for c in truth}, [note])
    elif _are_greys(shades) and top.value == 255 and not numbers <= shades:
        cure = "if a grey is no class, score with --ignore; otherwise give both the same values"
        raise ValueError(f"{_held(masks, truth)}; {cure}")
    elif max(shades | numbers) < UNNUMBERED:
        return Matching({**ours}, {**theirs}, [])
    raise ValueError(f"{_held(masks, truth)}; save both with the same values, greys or colours")


def _background_of_two(masks: Areas, truth: Areas) -> Label | None:
    """Strokes give two classes and no 0. Unless a name tells, the larger is the truth's larger."""
    if len(masks) != 2 or 0 in map(int, masks):
        return None
    if named := [c for c in masks if is_background(c.name)]:
        return named[0]
    (larger, area), (smaller, _) = masks.most_common()
    blank = sum(area for c, area in truth.items() if c.value == 0) / truth.total()
    if not blank or min(area / masks.total(), max(blank, 1 - blank)) < _MOST:
        return None
    return larger if blank > 0.5 else smaller


def _drop_ignored(found: Matching) -> None:
    """255 means ignore, unless the masks have it, or it is white or the next number in a series."""
    values = {c.value for c in found.truth}
    classes = (1, *found.masks.values())  # 1 is the object, even if no mask has found any.
    void = [c for c, key in found.truth.items() if c.value == NO_LABEL and key not in classes]
    if void and not _are_greys(values) and NO_LABEL - 1 not in values:
        for label in void:
            del found.truth[label]
        found.notes.append(f"took {NO_LABEL} in the truth as pixels to ignore")


def _binary(values: Mapping[Label, int], background: int = 0) -> Keys:
    return {label: int(value != background) for label, value in values.items()}


def _are_greys(values: set[int]) -> bool:
    """Whether they are shades to look at, from black up, and not the numbers of classes."""
    steps = np.diff(sorted(values))
    return 0 in values and max(values) >= DARK and bool(steps.min() >= _GREY_STEP)


def _held(masks: Areas, truth: Areas) -> str:
    def listed(classes: Areas) -> str:
        ordered = sorted(classes, key=int)
        names = [str(c) if 0 < c.value < UNNUMBERED else spelled(identity(c)) for c in ordered]
        return abridged([*dict.fromkeys(names)])

    return f"the masks hold {listed(masks)} and the truth {listed(truth)}"
