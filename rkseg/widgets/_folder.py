"""Keep drawings in a folder that ``rkseg train`` reads: images/, and scribbles/ of like names."""

import hashlib
import io
import os
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .._base.atomic import write_atomically
from ..datasets import PICTURES, SCRIBBLES, by_stem, files_in, paired
from ..io import hdf5_alone, located, read_image, read_scribbles, renumbered, split_name
from ._strokes import is_ours


def stem_of(path: Path) -> str:
    return unicodedata.normalize("NFC", split_name(path)[0])


def names_of(source: Path) -> tuple[str, str]:
    """An image's name on the screen, and the stem of the files that are made from it."""
    file, array = located(source)
    if array is None:
        return file.name, stem_of(file)
    return f"{file.name}:{array}", "-".join([stem_of(file), *re.findall(r"\w+", array)])


def copy_of(source: Path) -> tuple[str, Callable[[], bytes]]:
    """The name and the content under which training would find this image in images/."""
    stem = names_of(source)[1]
    if located(source)[1]:
        return f"{stem}.h5", partial(hdf5_alone, source)
    if _is_listed(source, PICTURES):
        return source.name, source.read_bytes
    if source.suffix == ".gz":  # Such as "scan.nii (1).gz", whose geometry .npy would lose
        return f"{stem}.nii.gz", source.read_bytes
    return f"{stem}.npy", partial(as_npy, read_image(source).pixels)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]


def as_npy(pixels: NDArray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, pixels)
    return buffer.getvalue()


def check_joinable(root: Path) -> None:
    """Refuse a folder in which the canvas's classes would not be those of the other scribbles."""
    if root.exists() and not root.is_dir():
        raise ValueError(f"folder is {str(root)!r}, which is a file; name a folder")
    foreign = [path for path in listed(root / "scribbles", SCRIBBLES) if not is_ours(path)]
    colours, cure = {}, "pass a new folder, as folder='my-drawings'"
    for image, path in paired(files_in(root / "images"), by_stem(foreign)) if foreign else ():
        try:
            classes = read_scribbles(path, read_image(image)).classes
        except ValueError:
            continue  # Its own page says so, and the others can be drawn on.
        if any(label.painted or label.name is not None or label.value == 0 for label in classes):
            raise ValueError(
                f"{path} has the classes {', '.join(map(str, classes))}, which training could not "
                f"match with the canvas's 1 to 8; {cure}"
            )
        colours[path] = {label.value: label.colour for label in classes if label.colour}
    if clash := renumbered(colours):
        raise ValueError(f"{clash[0]} and {clash[1]} number their colours differently; {cure}")


class Entry:
    """One image's two files in the folder. Neither is made before there are strokes to keep.

    `name` is the image's file name, and `content` gives its bytes if it has to be copied in.
    """

    def __init__(
        self, root: Path, name: str, content: Callable[[], bytes], source: Path | None = None
    ) -> None:
        self._images, self._scribbles = root / "images", root / "scribbles"
        self._name, self._content = Path(name), content
        #: The image's file in the folder, once it is there.
        self.image = source if source == self._images / name else None
        with suppress(ValueError, OSError):  # Its own page will tell.
            self._image_path()

    def scribbles(self, suffix: str) -> Path:
        """The file that training would pair with the image, or else the one to make."""
        stem = stem_of(self._image_path())
        found = by_stem(listed(self._scribbles, SCRIBBLES, stem))
        return found.get(stem, self._scribbles / f"{stem}{suffix}")

    def write(self, path: Path, content: bytes) -> None:
        """No content removes the file, so that training leaves the image out."""
        if not content:
            return path.unlink(missing_ok=True)
        image = self._image_path()
        files = {} if image.exists() else {image: self._content()}
        for folder in (self._images, self._scribbles):
            folder.mkdir(parents=True, exist_ok=True)
        write_atomically(files | {path: content})
        self.image = image

    def _image_path(self) -> Path:
        if self.image and self.image.exists():
            return self.image
        stem, ending = stem_of(self._name), split_name(self._name)[1]
        for _ in range(2):  # If another image has the name, a digest is added to it.
            taken, path = listed(self._images, PICTURES, stem), self._images / f"{stem}{ending}"
            if taken and taken[0].read_bytes() == self._content():
                self.image = taken[0]
                return self.image
            if not (taken or path.exists() or listed(self._scribbles, SCRIBBLES, stem)):
                return path
            stem += f"-{digest(self._content())}"
        raise ValueError(f"{self._images} has other images named {self._name}; rename this one")


def listed(folder: Path, suffixes: tuple[str, ...] = PICTURES, stem: str = "") -> list[Path]:
    """The files that training would see, or those of one stem. A stroke waits for this."""
    names = sorted(os.listdir(folder)) if folder.is_dir() else []
    paths = [folder / n for n in names if unicodedata.normalize("NFC", n).startswith(stem)]
    return [path for path in paths if _is_listed(path, suffixes) and stem in ("", stem_of(path))]


def _is_listed(path: Path, suffixes: tuple[str, ...]) -> bool:
    return split_name(path)[1] in suffixes and not path.name.startswith(".")
