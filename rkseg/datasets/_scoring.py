"""Score mask files against true ones, and read the true masks of a folder for a run's classes."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from .._base.checks import NO_LABEL
from ..io import Label, Mask, fitted_to, identity, match, read_image, read_mask, spelled
from ..metrics import Case, report
from ._folders import by_stem, files_in, relabel, sample_of, summarised
from ._samples import Sample, Samples

_IGNORED = -1


def score_masks(
    masks: str | os.PathLike[str],
    truth: str | os.PathLike[str],
    *,
    spacing: Sequence[float] | None = None,
    ignore: int | None = None,
) -> dict[str, Any]:
    """Score a mask against its truth, or a folder against one with the same names.

    The result has what ``rkseg score`` prints, with each class's scores under ``per_case``.
    ``notes`` says how the files were read, and ``failures`` why any were not scored. `spacing`
    overrides the files', and pixels whose true value is `ignore` are left out.

    Examples
    --------
    >>> rkseg.datasets.score_masks("masks", "masks")["foreground_dice"]
    100.0
    """
    pairs, notes = _pairs(Path(masks), Path(truth))
    expected = set() if ignore is None else {Label(ignore)}
    for path, _ in pairs:
        with suppress(ValueError):  # It is reported below.
            expected |= read_mask(path).areas.keys()
    # Files number their own names and colours, so all are read once to match the classes.
    classes, said, failures = {}, [], []
    for path, true in tqdm(pairs, "reading", leave=False, disable=None, delay=2):
        try:
            ours, theirs = _read_pair(path, true, expected)
        except ValueError as error:
            failures.append(str(error))
            continue
        scored = {label: area for label, area in theirs.areas.items() if label.value != ignore}
        classes[path, true] = ours.areas, scored
        said += [(path, x) for x in ours.notes] + [(true, x) for x in theirs.notes]
    if not classes:
        raise ValueError(failures[0])
    if not any(scored for _, scored in classes.values()):
        raise ValueError(f"ignore is {ignore}, and the truth holds nothing else; leave it out")
    found = match(*zip(*classes.values(), strict=True))
    keys = sorted({*found.masks.values(), *found.truth.values()}, key=_order)

    def positions(mask: Mask, key_of: dict[Label, Any]) -> Any:
        table = {c.value: keys.index(key_of[c]) for c in mask.areas if c in key_of}
        return relabel(mask.pixels, table, np.int32(_IGNORED))

    def cases() -> Iterator[Case]:
        for path, true in tqdm(classes, "scoring", leave=False, disable=None):
            ours, theirs = _read_pair(path, true, expected)
            steps = spacing or theirs.spacing or ours.spacing
            yield Case(
                true.name, positions(ours, found.masks), positions(theirs, found.truth), steps
            )

    notes += found.notes + summarised(said)
    return report(cases(), _IGNORED, keys) | {"notes": notes, "failures": failures}


def _read_pair(path: Path, true: Path, expected: set[Label]) -> tuple[Mask, Mask]:
    """On one grid. An editor may have cropped either, or given it an empty margin."""
    ours, theirs = read_mask(path), read_mask(true, expected=expected)
    on_the_image = ours.stamped or ours.pixels.size > theirs.pixels.size
    if on_the_image and not theirs.lies_on(ours):
        laid = read_mask(true, ours, expected)
        if laid.lies_on(ours):
            return ours, laid
    if theirs.affine is not None:
        ours = read_mask(path, theirs)
    if (shape := ours.pixels.shape) != theirs.pixels.shape:
        raise ValueError(
            f"{path} has shape {shape} and {true} has {theirs.pixels.shape}; they must be one size"
        )
    if not ours.lies_on(theirs):
        raise ValueError(f"{path} has labels outside {true}; save both on their image's grid")
    return ours, theirs


def _pairs(masks: Path, truth: Path) -> tuple[list[tuple[Path, Path]], list[str]]:
    if not masks.is_dir() and not truth.is_dir():
        return [(masks, truth)], []
    ours, theirs = (files_in(path) if path.is_dir() else by_stem([path]) for path in (masks, truth))
    if not (names := [name for name in ours if name in theirs]):
        raise ValueError(f"{masks} and {truth} share no name; each mask needs that of its truth")
    counts = {"masks with no truth": len(ours), "truths with no mask": len(theirs)}
    notes = [f"left out {n - len(names)} {what}" for what, n in counts.items() if n > len(names)]
    return [(ours[name], theirs[name]) for name in names], notes


def masked_samples(pairs: list[tuple[Path, Path]], classes: Sequence[Label]) -> Sequence[Sample]:
    """Images with their true masks, which hold positions in `classes`."""
    areas: list[Collection[Label]] = []
    for _, path in tqdm(pairs, "reading", leave=False, disable=None, delay=2):
        with suppress(ValueError):  # It is raised when that sample is asked for.
            areas.append(read_mask(path, expected=classes).areas)
    if any(label.name for own in areas for label in own):
        areas.append([Label(0)])  # What surrounds a segmentation that is cropped to its segments
    found = match([classes], areas or [classes])
    positions = {found.masks[label]: k for k, label in enumerate(classes)}

    def read(image: Path, path: Path) -> Sample:
        mask = read_mask(path, picture := read_image(image), classes)
        keys = {c: found.truth[c] for c in mask.areas if c in found.truth}
        if stray := [label for label, key in keys.items() if key not in positions]:
            held, *known = (spelled(identity(label)) for label in (stray[0], *classes))
            raise ValueError(
                f"cannot read {path}: it holds {held}, and the run's classes are {', '.join(known)}"
            )
        values = relabel(mask.pixels, {c.value: positions[key] for c, key in keys.items()})
        return sample_of(image, fitted_to(picture, values.shape, path), values, None)

    return Samples(pairs, read)


def classes_of(paths: Sequence[Path]) -> tuple[Label, ...]:
    """The classes that a set of true masks holds."""
    areas = [read_mask(path).areas for path in tqdm(paths, "reading", leave=False, disable=None)]
    keys = match([[c for c in own if c.value != NO_LABEL] for own in areas], areas).truth
    labels = {key: label for label, key in keys.items()}
    if all(isinstance(key, int) for key in labels):
        return tuple(replace(labels[key], value=int(key)) for key in sorted(labels))
    return tuple(replace(labels[key], value=k) for k, key in enumerate(sorted(labels, key=_order)))


def _order(key: int | str) -> tuple[bool, int | str]:
    return isinstance(key, str), key
