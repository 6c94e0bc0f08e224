"""Tell whose each file is, in Moodle's download, in Canvas's, or in a plain folder."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from . import archives, canvas
from .archives import Entry
from .records import Student

# From Moodle's mod/assign/classes/downloader.php. The file's own name follows, if the download
# was made without folders.
_MOODLE = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_[a-z0-9]+_?(?P<rest>.*)")

Class = list[tuple[Student, list[Entry]]]


def students(download: Path, known: Sequence[Student] = ()) -> Class:
    """Each student, with their files named as they handed them in.

    `known` are those of earlier downloads, who tell how to read a few names on their own.
    """
    entries = _unwrapped(_entries(download, known), known, zipped=download.is_file())
    uploads = _from_canvas(entries, known, alone=not known)
    late = {upload.student.key for upload in uploads.values() if upload.student.late}
    holders = {parts[:1] for parts in uploads}  # Such a folder is not a student.
    found: dict[str, tuple[Student, list[Entry]]] = {}
    parts: tuple[str, ...]
    for entry in sorted(entries, key=lambda e: (not _is_work(e), _is_loose(e), e.parts)):
        if upload := uploads.get(entry.parts):
            if upload.student.key in late and not upload.student.late:
                continue  # It is left from the submission that the late one replaced.
            source, student, parts = entry.parts[-1], upload.student, (upload.filename,)
        elif entry.parts in holders:
            continue
        else:
            source, (student, parts) = entry.parts[0], _moodle(entry) or _plain(entry)
        rival = found.get(student.key)
        if rival and not student.system and _is_work(entry) and source not in rival[0].sources:
            student = Student(source)  # ann.ipynb beside a folder ann may be somebody else's.
        student, files = found.setdefault(student.key, (student, []))
        if source not in student.sources:
            student.sources.append(source)
        files.append(replace(entry, parts=parts or (source,)))
    if not found:
        raise ValueError(f"{download} has no submissions; give each student a folder or a notebook")
    return sorted(found.values(), key=lambda pair: (pair[0].name.casefold(), pair[0].id))


def _entries(download: Path, known: Sequence[Student]) -> list[Entry]:
    """What lies in the download, or else the download itself, if it is one student's."""
    if not download.exists():
        raise ValueError(f"there is no {download}; name the zip that you downloaded, or a folder")
    itself, kind = archives.alone(download), archives.suffix(download.name)
    is_canvas = _from_canvas(itself[:1], known, alone=kind != ".zip")
    if kind == ".ipynb" or _MOODLE.fullmatch(download.name) or is_canvas:
        return itself
    try:
        return archives.in_zip(download) if download.is_file() else archives.in_folder(download)
    except ValueError as error:
        raise ValueError(f"cannot read {download}: {error}. Download it again.") from None


def _is_loose(entry: Entry) -> bool:
    return len(entry.parts) == 1 and entry.read is not None


def _is_work(entry: Entry) -> bool:
    return not _is_loose(entry) or archives.suffix(entry.parts[0]) == ".ipynb"


def _unwrapped(entries: list[Entry], known: Sequence[Student], *, zipped: bool) -> list[Entry]:
    """Unzipping a download, or zipping a folder, puts one more folder around the class."""
    tops = {entry.parts[0] for entry in entries}
    if len(tops) != 1 or _MOODLE.fullmatch(tops.pop()):
        return entries
    inner = [replace(entry, parts=entry.parts[1:]) for entry in entries if entry.parts[1:]]
    several = len({entry.parts[0] for entry in inner if _is_work(entry)}) > 1
    is_named = any(map(_moodle, inner)) or _from_canvas(inner, known, alone=False)
    return inner if is_named or (zipped and several) else entries


def _from_canvas(
    entries: list[Entry], known: Sequence[Student], *, alone: bool
) -> dict[tuple[str, ...], canvas.Upload]:
    """The files that are Canvas's. `alone` says whether one student is enough to tell by."""
    known = [student for student in known if student.system == "canvas"]
    files = [e.parts for e in entries if e.read and len(e.parts) <= 2 and not _moodle(e)]
    names = canvas.uploads(
        [*(parts[-1] for parts in files), *(n for s in known for n in s.sources)]
    )
    uploads = {parts: names[parts[-1]] for parts in files if parts[-1] in names}
    loose = [upload.student for parts, upload in uploads.items() if len(parts) == 1]
    keys = {student.key for student in [*loose, *known]}
    # Names such as ann_2025_1_final.ipynb look like Canvas's, but the number is then shared.
    one_each = len({(student.name, student.id) for student in loose}) == len(keys)
    most = 2 * len(loose) >= len({entry.parts[0] for entry in entries})
    enough = alone or len(keys) > 1 or any(student.late for student in loose)
    if not known and not (one_each and most and enough):
        return {}
    return {
        parts: upload
        for parts, upload in uploads.items()
        if len(parts) == 1 or upload.student.late or upload.student.key in keys
    }


def _moodle(entry: Entry) -> tuple[Student, tuple[str, ...]] | None:
    if not (match := _MOODLE.fullmatch(entry.parts[0])):
        return None
    parts = tuple(part for part in (match["rest"], *entry.parts[1:]) if part)
    return Student(match["name"], "moodle", match["id"]), parts


def _plain(entry: Entry) -> tuple[Student, tuple[str, ...]]:
    """A stray file counts as a student, so that nobody is passed over, unless its name is taken."""
    top = entry.parts[0]
    return Student(PurePosixPath(top).stem if _is_loose(entry) else top), entry.parts[1:]
