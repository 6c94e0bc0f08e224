"""Read the names of the files in Canvas's download, which come from its lib/content_zipper.rb."""

import math
import re
import statistics
from collections.abc import Iterable
from typing import NamedTuple

from .records import Student

# Anonymous marking puts "anon" in the place of the name.
_NAME = re.compile(
    r"(?:(?P<late>LATE_)?anon_(?P<anonymous>[A-Za-z0-9]{5})"
    r"|(?P<name>\S+?)_(?P<late_too>LATE_|late_)?(?P<id>[1-9]\d{0,19}))"
    r"_(?:(?P<number>\d{1,20})_(?P<rest>.+)|(?P<typed>text|link)\.html)"
)
_USUAL_SIZES = math.log(10**4), math.log(10**6)  # Of a user's ID and of a file's number


class Upload(NamedTuple):
    student: Student
    filename: str  # As the student named it
    number: int  # Canvas's own for the file. Typed text has none.


def uploads(names: Iterable[str]) -> dict[str, Upload]:
    """Those of the names that have Canvas's form.

    student_12_3456_78901_a.ipynb may be from student_12, or from a student with the ID 12 who
    named a file 78901_a.ipynb. The reading is taken whose numbers are most like the others'.
    """
    readings = {name: found for name in names if (found := _readings(name))}
    certain = [_sizes(one) for one, *others in readings.values() if one.number and not others]
    usual = [statistics.median(sizes) for sizes in zip(*certain, strict=True)] or _USUAL_SIZES

    def strangeness(upload: Upload) -> float:
        return math.dist(_sizes(upload), usual) if upload.number else 0

    return {name: min(found, key=strangeness) for name, found in readings.items()}


def _sizes(upload: Upload) -> tuple[float, float]:
    return math.log1p(int(upload.student.id or 0)), math.log1p(upload.number)


def _readings(name: str) -> list[Upload]:
    """Canvas leaves a number between underscores only at the end of a student's name."""
    if not (first := _NAME.fullmatch(name)):
        return []
    second = first["id"] and not first["late_too"] and _NAME.fullmatch(name, first.start("id"))
    matches = [first, second] if second and second["name"] == first["id"] else [first]
    return [_upload(match) for match in matches]


def _upload(match: re.Match[str]) -> Upload:
    name = match.string[: match.end("name")] if match["name"] else f"anon_{match['anonymous']}"
    student = Student(name, "canvas", match["id"] or "", bool(match["late"] or match["late_too"]))
    return Upload(student, match["rest"] or f"{match['typed']}.html", int(match["number"] or 0))
