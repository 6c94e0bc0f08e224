"""List a folder or a zip, and read one student's files from it within limits.

Nothing is extracted: files are read into memory, so no name in an archive reaches the disk.
"""

import io
import time
import unicodedata
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

MOST_BYTES = 200_000_000  # For each student, unpacked
MOST_FILES = 1_000
MOST_DEPTH = 2  # A student's zip, and a zip in that

_UNREADABLE = (EOFError, OSError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Entry:
    parts: tuple[str, ...]
    size: int = 0
    read: Callable[[], bytes] | None = None  # None for a folder
    date: float = 0  # When the file was written, if that is known


def suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def in_folder(folder: Path) -> list[Entry]:
    return [entry for path in sorted(folder.glob("[!.]*")) for entry in alone(path)]


def alone(top: Path) -> list[Entry]:
    """A file, or a folder and all in it, as they would be listed in a folder of their own."""
    entries = []
    for path in [top, *top.rglob("*")]:
        if parts := _parts(path.relative_to(top.parent).as_posix()):
            if path.is_file():
                status = path.stat()
                entries.append(Entry(parts, status.st_size, path.read_bytes, status.st_mtime))
            else:
                entries.append(Entry(parts))
    return entries


def in_zip(source: Path | io.BytesIO) -> list[Entry]:
    try:
        archive = _opened(source)
    except _UNREADABLE:
        raise ValueError("it is not a whole zip file") from None
    return [
        Entry(parts)
        if item.is_dir()
        else Entry(parts, item.file_size, partial(_unpack, archive, item), _date(item))
        for item in archive.infolist()
        if (parts := _parts(item.filename.replace("\\", "/")))
    ]


def _date(item: zipfile.ZipInfo) -> float:
    """Programs that give no date write 1980."""
    return time.mktime((*item.date_time, 0, 0, -1)) if item.date_time[0] > 1980 else 0


def _opened(source: Path | io.BytesIO) -> zipfile.ZipFile:
    try:  # Many programs write UTF-8 names, and do not set the flag that says so.
        return zipfile.ZipFile(source, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(source)


def _parts(name: str) -> tuple[str, ...]:
    """Nothing for hidden files, or for what an operating system or Python adds by itself."""
    name = unicodedata.normalize("NFC", name.encode(errors="replace").decode())
    parts = tuple(part for part in name.split("/") if part not in ("", ".", ".."))
    litter = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}
    return () if any(part.startswith(".") or part in litter for part in parts) else parts


def _unpack(archive: zipfile.ZipFile, item: zipfile.ZipInfo) -> bytes:
    if item.flag_bits & 1:
        raise ValueError("it needs a password")
    if item.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("its compression is unusual")  # zipfile does not bound what these give.
    with archive.open(item) as file:
        return file.read(item.file_size)


def gather(entries: list[Entry]) -> tuple[dict[str, bytes], list[str]]:
    """A student's files by path, with those inside their zips, and what had to be left out."""
    files: dict[str, bytes] = {}
    faults, too_much, room = [], [], MOST_BYTES
    for depth in range(MOST_DEPTH + 1):
        inner = []
        for entry in sorted(entries, key=_notebooks_first):
            path = "/".join(entry.parts)
            if entry.read is None:
                continue
            if entry.size > room or (len(files) >= MOST_FILES):
                too_much.append(f"{path} ({entry.size:,} bytes)")
                continue
            room -= entry.size
            while path in files:
                path = f"again/{path}"
            try:
                files[path] = entry.read()
                if suffix(path) == ".zip":
                    if depth == MOST_DEPTH:
                        raise ValueError("it lies inside too many zips")
                    found = in_zip(io.BytesIO(files[path]))
                    inner += [Entry((path, *e.parts), e.size, e.read) for e in found]
            except _UNREADABLE as error:
                faults.append(f"cannot open {path}: {error}")
        entries = inner
    if too_much:
        limits = f"{MOST_FILES:,} files and {MOST_BYTES // 10**6} MB"
        faults.append(f"past the limit of {limits}, and not read: {some(too_much)}")
    return files, faults[:3] + faults[3:][-1:]


def _notebooks_first(entry: Entry) -> tuple[bool, bool, tuple[str, ...]]:
    kind = suffix(entry.parts[-1])
    return kind != ".ipynb", kind != ".zip", entry.parts


def some(names: list[str], most: int = 3) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
