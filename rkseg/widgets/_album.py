"""The drawings that one canvas steps through: its own images, and then the rest of its folder's."""

import hashlib
import os
import re
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from tqdm.auto import tqdm

from ..datasets import files_in
from ..io import Image, images_in, located, read_image, read_scribbles
from . import _folder, _strokes
from ._drawing import REFUSALS, Drawing
from ._open_image import OpenImage, Request

AnyPath = str | os.PathLike[str]


class Album:
    def __init__(
        self,
        image: ArrayLike | Image | AnyPath,
        scribbles: ArrayLike | AnyPath | None,
        unlabelled: int,
        folder: AnyPath | None,
    ) -> None:
        self.id = uuid.uuid4().hex  # A new one tells the browser to send again what it has kept.
        self.root = None if folder is None else _full(folder)
        self.drawings: list[Drawing] = []
        self.index = 0
        self.request = Request("default", None)  # For the exact mask
        self.applied: set[str] = set()  # The browser may send an edit twice.
        self._by_origin: dict[str, Drawing] = {}
        path = _full(image) if isinstance(image, str | os.PathLike) else None
        pixels = ""
        if path and path.is_dir():
            if scribbles is not None:
                raise ValueError(f"image is the folder {path}, so leave scribbles out")
            self._add_folder(path)
        elif path and scribbles is None and len(images_in(path)) > 1:
            self._include(self._drawings_of([path]))
        else:
            pixels = self._add_one(read_image(path) if path else image, path, scribbles, unlabelled)
        if self.root:
            _folder.check_joinable(self.root)
            known, stored = self._by_key(), _folder.listed(self.root / "images")
            self._include(self._drawings_of([file for file in stored if str(file) not in known]))
        #: Equal for equal arguments.
        self.identity = f"{path} {pixels} {unlabelled} {self.root}"

    @property
    def drawing(self) -> Drawing:
        return self.drawings[self.index]

    def find(self, key: str) -> Drawing:
        if (drawing := self._by_key().get(key)) is None:
            raise ValueError(f"{Path(key).name} is no longer on the canvas")
        return drawing

    def turn_to(self, index: int) -> None:
        if 0 <= index < len(self.drawings) and index != self.index:
            self.drawing.rest()
            self.index = index

    def take_new_files(self, later: "Album") -> None:
        """List the folder as it is now, and keep what the user has opened or drawn on."""
        current = self.drawing
        kept = [d for d in self.drawings if d.edited or d.uploaded or d is current]
        self.drawings = list(dict.fromkeys(self._include(later.drawings) + kept))
        self.index = self.drawings.index(current)

    def sort(self, key: Callable[[Image], float]) -> None:
        """Go to the image with the least key. Those that have none come last."""
        keys = dict.fromkeys(self.drawings, np.inf)
        for drawing in tqdm(self.drawings, "predicting", leave=False, disable=None):
            with suppress(*REFUSALS):  # The status line gives the cause when the image is shown.
                keys[drawing] = key(drawing.opened.image)
            drawing.rest()
        self.drawings.sort(key=keys.__getitem__)
        self.index = 0

    def upload(self, name: str, content: bytes) -> None:
        """The file lies in a temporary folder for as long as the album lasts."""
        folder = Path(tempfile.mkdtemp(prefix="rkseg-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        path = folder / (re.sub(r"[^\w.() -]", "_", name)[-60:].lstrip(". ") or "picture")
        path.write_bytes(content)
        try:
            drawings = self._drawings_of([path])
            if len(drawings) == 1:
                _ = drawings[0].opened  # A file that cannot be read gets no place.
        except ValueError as error:
            cause = str(error).removeprefix(f"cannot read {path}: ")
            raise ValueError(f"cannot open {name}: {cause}") from error
        for drawing in drawings:
            drawing.origin, drawing.uploaded = f"{_folder.digest(content)}/{drawing.name}", True
        first = self._include(drawings)[0]
        self.turn_to(self.drawings.index(first))

    def _by_key(self) -> dict[str, Drawing]:
        return self._by_origin | {drawing.key: drawing for drawing in self.drawings}

    def _include(self, drawings: list[Drawing]) -> list[Drawing]:
        """An image has one drawing, however often it comes. Return that one for each."""
        known = self._by_key()
        included = [known.get(new.origin) or known.setdefault(new.key, new) for new in drawings]
        self._by_origin |= {new.origin: kept for new, kept in zip(drawings, included, strict=True)}
        self.drawings = list(dict.fromkeys(self.drawings + included))
        return included

    def _drawings_of(self, files: list[Path]) -> list[Drawing]:
        """No image is read until it is shown."""
        drawings = []
        for path in (path for file in files for path in images_in(file)):
            entry = _folder.Entry(self.root, *_folder.copy_of(path), path) if self.root else None
            drawings.append(Drawing(path, partial(_read, path, entry), entry))
        return drawings

    def _add_folder(self, source: Path) -> None:
        images = source / "images" if (source / "images").is_dir() else source
        paths = list(files_in(images).values())
        if self.root is None and images.name != "images":
            raise ValueError(
                f"{source} has no images/ in it; say where to save, as folder='my-drawings'"
            )
        root = self.root = self.root or images.parent
        self._include(self._drawings_of(paths))
        times = {_folder.stem_of(p): p.stat().st_mtime_ns for p in root.glob("scribbles/[!.]*")}
        drawn_at = [times.get(_folder.stem_of(Path(d.key)), 0) for d in self.drawings]
        self.index = int(np.argmax(drawn_at))

    def _add_one(
        self,
        source: ArrayLike | Image | AnyPath,
        path: Path | None,
        scribbles: ArrayLike | AnyPath | None,
        unlabelled: int,
    ) -> str:
        """An image that is held in memory. Return a digest of it and its strokes."""
        start = entry = None
        if isinstance(source, Image):
            image = replace(source, pixels=source.pixels.copy())
        else:
            image = Image(np.array(source))
        if isinstance(scribbles, str | os.PathLike):
            image, start = _strokes.from_file(_full(scribbles), image, unlabelled)
        elif scribbles is not None:
            start = _strokes.from_array(scribbles, unlabelled)
        opened = OpenImage(image, None if start is None else start.shape)
        image, digest = opened.image, _digest(opened.image.pixels)
        if self.root:
            name, read = f"picture-{digest[:8]}.npy", partial(_folder.as_npy, image.pixels)
            # Earlier releases stored an HDF5 array under that name too.
            if path and not (located(path)[1] and (self.root / "images" / name).exists()):
                name, read_file = _folder.copy_of(path)
                read = partial(bytes, read_file())  # The file may change before the first stroke.
            entry = _folder.Entry(self.root, name, read)
        self._include([Drawing(path, partial(OpenImage, image, opened.space), entry, start)])
        return f"{digest} {None if start is None else _digest(start)}"


def _full(path: AnyPath) -> Path:
    """A notebook may change its working folder later."""
    return Path(path).expanduser().absolute()


def _digest(array: np.ndarray) -> str:
    hashed = hashlib.sha256(f"{array.dtype.str} {array.shape}".encode())
    hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()


def _read(path: Path, entry: _folder.Entry | None) -> OpenImage:
    """Its scribbles, if it has sound ones, settle whether an axis holds channels or slices."""
    image = read_image(path)
    if entry:
        with suppress(ValueError):
            image = read_scribbles(entry.scribbles(".png"), image, unlabelled=0).image
    return OpenImage(image)
