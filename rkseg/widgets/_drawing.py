"""The strokes on one image: their history, and the file that follows it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from .._base.atomic import reading
from ..io import Point
from . import _folder, _strokes
from ._open_image import OpenImage
from ._strokes import Strokes

REFUSALS = (ValueError, OSError, MemoryError)
_UNDO_STEPS = 500


class Drawing:
    """An edit always succeeds here, and is `unsaved` until `save` has put it in the file.

    Each step of the history is a stored file's bytes, which are few, or b"" for no strokes.
    """

    def __init__(
        self,
        source: Path | None,
        load: Callable[[], OpenImage],
        entry: _folder.Entry | None,
        start: Strokes | None = None,
    ) -> None:
        self.name, self.stem = _folder.names_of(source) if source else ("", "")
        self.origin, self.slice = str(source or ""), 0
        self.path: Path | None = None
        self.uploaded = self.unsaved = self.read_only = False
        self.trouble = ""  # Why the last save failed
        self._load, self.entry = load, entry
        self._start = b"" if start is None else _packed(start)
        self._done, self._undone = [self._start], list[bytes]()
        self._before_edits = self._start  # The file as last read or written, if it ever was

    @property
    def key(self) -> str:
        """What the browser calls the image. It means the same in a later kernel."""
        return str(self.entry.image) if self.entry and self.entry.image else self.origin

    @cached_property
    def opened(self) -> OpenImage:
        return self._load()

    @cached_property
    def strokes(self) -> Strokes:
        """Replaced by each edit, and never changed in place."""
        return self._unpacked(self._done[-1])

    @property
    def edited(self) -> bool:
        return len(self._done) + len(self._undone) > 1

    def rest(self) -> None:
        """Free the memory. The history stays."""
        for name in ("opened", "strokes"):
            vars(self).pop(name, None)

    def stroke(self, index: int, points: Sequence[Point], brush: int, width: float) -> None:
        """`points` run from 0 to 1 across the picture, and `width` is in longest sides."""
        strokes = self.strokes.copy()
        plane = self.opened.plane(strokes, index)
        pixels = [(x * plane.shape[1] - 0.5, y * plane.shape[0] - 0.5) for x, y in points]
        _strokes.paint(plane, pixels, brush, max(1, round(width * max(plane.shape))))
        self._push(strokes)

    def reset(self) -> None:
        self._push(self._unpacked(self._start))

    def undo(self) -> None:
        if len(self._done) > 1:
            self._move(self._done, self._undone)

    def redo(self) -> None:
        if self._undone:
            self._move(self._undone, self._done)

    def save(self) -> None:
        """Take up what another canvas has saved, and write what is unsaved. Nothing is raised."""
        if self.entry is None:
            return
        try:
            self.read_only = True  # Unless the file proves to be ours, and whole
            path = self._read(self.entry)
            self.read_only = False
            if self.unsaved:
                self.entry.write(path, self._done[-1])
                self._before_edits, self.unsaved = self._done[-1], False
        except REFUSALS as error:
            self.trouble = f"{'Read only' if self.read_only else 'Cause'}: {error}"

    def _read(self, entry: _folder.Entry) -> Path:
        suffix, first = _strokes.SUFFIXES[len(self.opened.space)], self.path is None
        path = self.path = entry.scribbles(suffix)
        if not path.exists():
            return path
        if not _strokes.is_ours(path) or path.suffix != suffix:
            if first and not self.edited:
                with suppress(ValueError):
                    self.strokes = _strokes.from_file(path, self.opened.image, 0)[1]
                    self._done = [_packed(self.strokes)]
            raise ValueError(f"the canvas did not write {path}; move it away to draw here")
        with reading(path) as content:
            if content == self._before_edits and (self.unsaved or content == self._done[-1]):
                return path
            theirs = self._unpacked(content)
        if self.unsaved:  # The pixels that were edited here are laid over the file's.
            edited = self.strokes != self._unpacked(self._before_edits)
            self._push(np.where(edited, self.strokes, theirs))
        else:
            self.strokes, self._done = theirs, [*self._done, content] if self.edited else [content]
        self._before_edits = content
        return path

    def _unpacked(self, content: bytes) -> Strokes:
        space = self.opened.space
        return _strokes.decode(content, space) if content else np.zeros(space, np.uint8)

    def _push(self, strokes: Strokes) -> None:
        self.unsaved = True
        if (content := _packed(strokes)) != self._done[-1]:
            self._done, self._undone = [*self._done[-_UNDO_STEPS:], content], []
            self.strokes = strokes

    def _move(self, source: list[bytes], target: list[bytes]) -> None:
        before = self.strokes
        target.append(source.pop())
        self.strokes, self.unsaved = self._unpacked(self._done[-1]), True
        changed = self.opened.slices_with(before != self.strokes)
        if changed and self.slice not in changed:  # Nothing is undone out of sight.
            self.slice = changed[0]


def _packed(strokes: Strokes) -> bytes:
    return _strokes.encode(strokes) if strokes.any() else b""
