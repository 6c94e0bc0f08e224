"""Apply a run to files, and write each mask as soon as it is made."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tqdm.auto import tqdm

from .. import datasets, io
from .._base.atomic import write_atomically
from .._base.folders import making
from ._runs import Run

_OVERLAYS = "overlays"


@dataclass
class Outcome:
    written: list[Path] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # Each names its image
    notes: list[str] = field(default_factory=list)  # On how the images were read


def predict_files(
    run: Run,
    images: Iterable[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    *,
    overlay: bool = False,
    overwrite: bool = False,
) -> Outcome:
    """Do what ``rkseg predict`` does, for a list of files and folders.

    Returns
    -------
    Outcome
        With the paths that were ``written``, and ``notes`` on the images. A file that cannot be
        read or segmented stops no other, and has a message in ``failures``.

    Examples
    --------
    >>> run = rkseg.learning.load_run("run")
    >>> len(rkseg.learning.predict_files(run, ["data/images"], "found").written)
    2
    """
    folder, paths = Path(output), list[Path]()
    for path in map(Path, [images] if isinstance(images, str | os.PathLike) else images):
        paths += datasets.files_in(path).values() if path.is_dir() else [path]
    places = [folder, folder / _OVERLAYS] if overlay else [folder]
    _check_spares_the_users_files(paths, places, overwrite)
    outcome, notes = Outcome(), list[tuple[Path, str]]()
    with making(places[-1]):
        for path in tqdm(paths, "predicting", leave=False, disable=None):
            try:
                image = io.read_image(path)
                files = _files_for(run, image, path, folder, overlay)
            except ValueError as error:
                outcome.failures.append(str(error))
            except MemoryError:
                outcome.failures.append(f"{path}: there is not enough memory; crop or shrink it")
            else:
                write_atomically(files)
                outcome.written.append(next(iter(files)))
                notes += [(path, note) for note in image.notes]
    outcome.notes = datasets.summarised(notes)
    return outcome


def _files_for(
    run: Run, image: io.Image, path: Path, folder: Path, overlay: bool
) -> dict[Path, bytes]:
    """The mask comes first."""
    try:
        labels = run.predict(image)
        image = io.fitted(image, labels.shape) or image
        name, suffix = io.split_name(path)[0], io.mask_suffix(image, run.classes)
        files = {folder / (name + suffix): io.mask_bytes(suffix, labels, image, run.classes)}
        if overlay:
            picture = io.overlay(image, labels, classes=run.classes)
            files[folder / _OVERLAYS / f"{name}.png"] = io.encode_picture(picture, ".png")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    return files


def _check_spares_the_users_files(paths: list[Path], places: list[Path], overwrite: bool) -> None:
    for place in filter(Path.is_dir, places):
        for path in paths:
            if any(p.parent.is_dir() and place.samefile(p.parent) for p in (path, path.resolve())):
                raise ValueError(
                    f"{place} holds the image {path.name}; give the masks another folder"
                )
    # Under any ending: a second mask of the same name would make the folder unreadable.
    names = datasets.by_stem(paths).keys()
    old = (path for path in places[0].glob("*") if datasets.by_stem([path]).keys() & names)
    io.check_replaceable(old, overwrite=overwrite)
