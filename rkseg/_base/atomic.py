"""Write files whole or not at all, and read them with errors that name the file."""

import os
import platform
import re
import sys
import time
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

_PAUSES = (0.01, 0.1, 0.4, 1.5)  # seconds
_MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"
_PART = re.compile(r"\.([0-9a-f]{8})-[0-9a-f]{32}\.part")
_ABANDONED = 3600  # seconds
_crowded: set[Path] = set()  # Folders that take too long to list at every write


def write_atomically(contents: Mapping[Path, bytes]) -> None:
    """Write every file beside its place, and move them in only when all are whole."""
    parts = {path: path.with_name(f".{_MACHINE}-{uuid.uuid4().hex}.part") for path in contents}
    with ExitStack() as stack:
        for folder in {path.parent for path in contents}:
            _sweep(folder)
            stack.enter_context(_locked(folder, alone=False))
        for path, part in parts.items():
            stack.callback(_remove, part)
            try:
                part.write_bytes(contents[path])
            except OSError as error:
                raise OSError(f"cannot write {path}: {error.strerror}") from error
        for path, part in parts.items():
            _replace(part, path)


def _sweep(folder: Path) -> None:
    """Remove the partial files that a killed process left in a folder.

    Writers share a lock on the folder, so whoever gets it alone knows that this machine's are
    gone. Other machines' files, and all where folders have no locks, go when they are an hour old.
    """
    with suppress(OSError):
        names = [] if folder in _crowded else os.listdir(folder)
        if len(names) > 1000:
            _crowded.add(folder)
        if not (parts := [part for part in map(_PART.fullmatch, names) if part]):
            return
        with _locked(folder, alone=True) as alone:
            for part in parts:
                old = time.time() - (folder / part[0]).stat().st_mtime > _ABANDONED
                if old or (alone and part[1] == _MACHINE):
                    _remove(folder / part[0])


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


@contextmanager
def _locked(folder: Path, alone: bool) -> Iterator[bool]:
    """Yield whether the lock was to be had. It ends with the process, however that ends."""
    with ExitStack() as stack:
        held = False
        if sys.platform != "win32":
            with suppress(OSError):
                stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
                kind = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
                for pause in () if alone else _PAUSES[:3]:  # A sweep is soon over.
                    with suppress(BlockingIOError):
                        fcntl.flock(handle, kind | fcntl.LOCK_NB)
                        break
                    time.sleep(pause)
                fcntl.flock(handle, kind | fcntl.LOCK_NB)
                held = True
        yield held


def _replace(source: Path, target: Path) -> None:
    """Windows refuses while a reader, such as a virus scanner, has the target open. So wait."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    try:
        os.replace(source, target)
    except PermissionError as error:
        raise OSError(f"cannot replace {target}: close any program that has it open") from error


@contextmanager
def reading(path: Path) -> Iterator[bytes]:
    """Yield a file's bytes, within :func:`naming`."""
    with naming(path):
        content = path.read_bytes()
        if not content:
            raise ValueError("it is empty")
        yield content


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """An error raised while reading a file, or making sense of it, gains its name."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from error
