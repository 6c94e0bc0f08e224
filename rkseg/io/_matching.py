"""Which class of a truth is which of the masks: by name, or else by colour, or else by number."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .._base.checks import NO_LABEL
from ._classes import Label, identity, is_background, merge_shades, one_to_one, spelled
from ._labels import DARK
from ._palette import has_own_colour
from ._truths import UNNUMBERED

#: What a class is called in a report: its number, its name or the hex code of its colour.
Key = int | str
Keys = dict[Label, Key]
Files = Sequence[Collection[Label]]
_FRINGE = 0.2  # Against masks of one object, greys up to this share of the white are no classes.


class Matching(NamedTuple):
    masks: Keys
    #: It lacks the value that means ignore.
    truth: Keys
    notes: list[str]


def match(of_masks: Files, of_truths: Files) -> Matching:
    """From the classes of each mask and of each truth, with their areas where those are known."""
    masks, truth = Counter[Label](), Counter[Label]()
    for total, files in ((masks, of_masks), (truth, of_truths)):
        for file in files:
            total.update(file)
    if all(any(c.name for c in side) for side in (masks, truth)):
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
        _pair_grounds(found, masks, truth)
    else:
        found = _by_number(masks, truth)
    ours, theirs = {*found.masks.values()}, {*found.truth.values()}
    void = [c for c, key in found.truth.items() if c.value == NO_LABEL and key not in ours | {1}]
    if void and not _are_greys({c.value for c in truth}):
        for label in void:
            theirs.discard(found.truth.pop(label))
        found.notes.append(f"took {NO_LABEL} in the truth as pixels to ignore")
    if ours - theirs and theirs - ours:
        found.notes.append(f"{_held(masks, truth)}; do they number their classes alike?")
    return found


def _by_name(masks: Collection[Label], truth: Collection[Label]) -> Keys:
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


def _by_colour(masks: Collection[Label], truth: Collection[Label], files: Files) -> Keys:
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


def _pair_grounds(found: Matching, masks: Counter[Label], truth: Counter[Label]) -> None:
    """A truth leaves its background blank, where strokes had to give it a name or a colour."""
    theirs, spare = {*found.truth.values()}, Counter[Key]()
    ground = 0 if 0 in theirs else found.truth[truth.most_common(1)[0][0]]
    for label, key in found.masks.items():
        spare[key] += 0 if key in theirs else masks[label]
    (largest, area), *others = spare.most_common()
    if ground not in spare and area > max((area for _, area in others), default=0):
        for keys in (found.masks, found.truth):
            keys.update({c: 0 for c, key in keys.items() if key in (ground, largest)})
        found.notes.append(f"took {largest} in the masks as the truth's background")


def _by_number(masks: Collection[Label], truth: Counter[Label]) -> Matching:
    for side, classes in (("masks", masks), ("truths", truth)):
        told = [(c.value, identity(c)) for c in classes if c.name or c.painted]
        if not one_to_one(told):
            raise ValueError(
                f"the {side} number their names or colours differently from file to file, and the "
                f"other side lacks them; give both the same names or colours"
            )
    ours, theirs = ({c: c.value for c in side} for side in (masks, truth))
    between = {c: area for c, area in truth.items() if 0 < c.value < 255}
    if len(masks) <= 2 < len(between) and sum(between.values()) < _FRINGE * truth[Label(255)]:
        theirs |= {c: 255 * (c.value > 127) for c in between}
    numbers, shades = {*ours.values()}, {*theirs.values()}
    top = max(truth, key=int)
    if shades - {0} == {top.value} and (top.value in (255, 65535) or top.value >= UNNUMBERED):
        ours = {c: 0 if is_background(c.name) else c.value for c in masks}
        if len({*ours.values()} - {0}) <= 1:
            note = f"took {spelled(identity(top))} in the truth as the object, class 1"
            return Matching(_binary(ours), _binary(theirs), [note])
    elif numbers in ({0, 255}, {0, 65535}) and 1 in shades and shades <= {0, 1, NO_LABEL}:
        return Matching(_binary(ours), {**theirs}, ["took white in the masks as class 1"])
    elif _are_greys(shades) and numbers == {*range(len(shades))}:
        note = f"took the truth's greys, from black to white, as the classes 0 to {len(shades) - 1}"
        return Matching({**ours}, {c: sorted(shades).index(c.value) for c in truth}, [note])
    elif max(shades | numbers) < UNNUMBERED and (not _are_greys(shades) or numbers <= shades):
        return Matching({**ours}, {**theirs}, [])
    raise ValueError(f"{_held(masks, truth)}; save both with the same values, greys or colours")


def _binary(keys: Mapping[Label, int]) -> Keys:
    return {label: int(key != 0) for label, key in keys.items()}


def _are_greys(values: set[int]) -> bool:
    """Whether they are spread evenly from black to white, so that 255 is a class like the rest."""
    even = np.linspace(0, 255, len(values))
    return 2 <= len(values) < 16 and bool(abs(even - sorted(values)).max() < 2)


def _held(masks: Collection[Label], truth: Collection[Label]) -> str:
    def listed(classes: Collection[Label]) -> str:
        names = dict.fromkeys(spelled(identity(c)) for c in sorted(classes, key=int))
        return ", ".join([*names][:12]) + ", ..." * (len(names) > 12)

    return f"the masks hold {listed(masks)} and the truth {listed(truth)}"
