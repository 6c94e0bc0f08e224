"""The folder of marks: the lecturer's in marks.json, and what was handed in under work/."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock

from rkseg._base.atomic import write_atomically

from . import upgrading
from .records import Answer, Given, Question, Result

FORMAT = 2
UPLOADS = ("upload/grades.csv", "upload/feedback.zip")
# A stored file keeps its suffix only if the page may show it.
_SHOWN = {".gif", ".html", ".jpeg", ".jpg", ".png", ".svg", ".txt", ".webp"}


class Markbook:
    def __init__(self, folder: Path) -> None:
        if not self.is_in(folder):
            raise ValueError(f"{folder} has no marks.json; `make grade` writes that folder")
        with _stored(folder / "marks.json") as (version, stored):
            self.folder, self.assignment = folder, stored["assignment"]
            self.questions = {name: Question(**q) for name, q in stored["questions"].items()}
            if version == 1:
                upgrading.marks(stored, self.result)
            # By student and question, what was given for each version of the work.
            self.marks = {
                key: {name: [Given(**given) for given in past] for name, past in row.items()}
                for key, row in stored["marks"].items()
            }
            self.written: dict[str, str] = stored["written"]  # The digest of each report

    @staticmethod
    def is_in(folder: Path) -> bool:
        return (folder / "marks.json").is_file()

    @classmethod
    def start(cls, folder: Path, assignment: str, questions: dict[str, Question]) -> "Markbook":
        """Make the folder, or go on with one that marking this assignment made before."""
        if not cls.is_in(folder):
            sheet = folder / "to-mark.txt"  # All that tells a folder from before marks.json
            heading = f"===== {assignment.split('-')[0]}-".encode()
            earlier = sheet.is_file() and sheet.read_bytes().startswith(heading)
            if folder.is_file() or (any(folder.glob("[!.]*")) and not earlier):
                raise ValueError(f"{folder} holds something other than marks; name a new folder")
            folder.mkdir(parents=True, exist_ok=True)
            empty: dict = {"assignment": assignment, "questions": {}, "marks": {}, "written": {}}
            _store(folder / "marks.json", empty)
        with cls.editing(folder) as book:
            if book.assignment != assignment:
                raise ValueError(f"{folder} holds the marks of {book.assignment}; name another")
            for result in book.results() if questions != book.questions else []:
                book.keep(result)  # An older format is read with the questions that it was for.
            book.questions = questions
        return book

    @classmethod
    @contextmanager
    def editing(cls, folder: Path) -> Iterator["Markbook"]:
        """Read, change and save, while the marking page and other commands wait."""
        cls(folder)  # Refuse a wrong folder before putting a lock in it.
        with FileLock(folder / ".lock"):
            book = cls(folder)
            before = book._stored_marks()
            yield book
            questions = {name: asdict(question) for name, question in book.questions.items()}
            stored = {"assignment": book.assignment, "marks": book._stored_marks()}
            _store(
                folder / "marks.json", stored | {"questions": questions, "written": book.written}
            )
            if stored["marks"] != before:
                book._withdraw_uploads()

    def _stored_marks(self) -> dict:
        return {
            key: {name: [asdict(given) for given in past] for name, past in row.items()}
            for key, row in self.marks.items()
        }

    def result(self, key: str) -> Result | None:
        if not re.fullmatch(r"\w+", key) or not (path := self._path(key)).exists():
            return None
        with _stored(path) as (version, stored):
            if version == 1:
                upgrading.work(stored, self.questions)
            return Result.restored(stored)

    def results(self) -> list[Result]:
        found = filter(None, (self.result(path.stem) for path in self.folder.glob("work/*.json")))
        return sorted(found, key=lambda r: (r.student.name.casefold(), r.student.id))

    def keep(self, result: Result) -> None:
        kept = self.result(result.student.key)
        if not kept or (kept.student, kept.answers) != (result.student, result.answers):
            self._withdraw_uploads()
        _store(self._path(result.student.key), asdict(result))

    def _withdraw_uploads(self) -> None:
        for name in UPLOADS:
            self.set_aside(name, "is out of date")
        with suppress(OSError):
            (self.folder / "upload").rmdir()

    def set_aside(self, name: str, reason: str) -> None:
        """Move a file that no longer holds to outdated/, if it is there."""
        if (path := self.folder / name).is_file():
            (place := self.folder / "outdated").mkdir(exist_ok=True)
            version = hashlib.sha256(path.read_bytes()).hexdigest()[:12]
            path.replace(place / f"{path.stem}-{version}{path.suffix}")
            print(f"{name!r} {reason}, and is now in {place}")

    def _path(self, key: str) -> Path:
        return self.folder / "work" / f"{key}.json"

    def store(self, content: bytes, suffix: str) -> str:
        """Keep a student's file under a name that comes from its content, and return the name."""
        name = hashlib.sha256(content).hexdigest()[:24]
        name += suffix if suffix in _SHOWN else ""
        if not (path := self.folder / "work" / "files" / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically({path: content})
        return name

    def content(self, stored: str) -> bytes:
        return (self.folder / "work" / "files" / Path(stored).name).read_bytes()

    def give(self, key: str, name: str, typed: str, digest: str) -> None:
        """Record a mark as a person typed it. Nothing at all takes the mark back."""
        typed, points = typed.strip(), self.questions[name].points
        number = re.fullmatch(r"[0-9]+[.,]?[0-9]*|[.,][0-9]+", typed)
        mark = float(typed.replace(",", ".")) if number else None
        if typed and (mark is None or mark > points):
            raise ValueError(f"{name}: {typed[:20]!r} is not a mark from 0 to {points:g}")
        self._entry(key, name, digest).mark = mark

    def comment(self, key: str, name: str, text: str, digest: str) -> None:
        self._entry(key, name, digest).comment = text

    def _entry(self, key: str, name: str, digest: str) -> Given:
        past = self.marks.setdefault(key, {}).setdefault(name, [])
        if digest not in (given.digest for given in past):
            past.append(Given(digest))
        return next(given for given in past if given.digest == digest)

    def given(self, result: Result, name: str) -> Given:
        """The mark and comment for the work as it is now."""
        digest = result.answers.get(name, Answer()).digest
        return next((g for g in self._past(result, name) if g.digest == digest), Given(digest))

    def outdated(self, result: Result, name: str) -> Given | None:
        """What was last given for another version of the work, until this one has a mark."""
        if (now := self.given(result, name)).mark is not None:
            return None
        others = [given for given in self._past(result, name) if given.digest != now.digest]
        marked = [given for given in others if given.mark is not None]
        return next(reversed(marked or [given for given in others if given.comment]), None)

    def _past(self, result: Result, name: str) -> list[Given]:
        return self.marks.get(result.student.key, {}).get(name, [])

    def score(self, result: Result, name: str) -> float | None:
        """The mark that counts. None while it waits for a person, or the work has changed since."""
        if name not in result.answers:  # The master has gained a question.
            return None
        if any(given.mark is not None for given in self._past(result, name)):
            return self.given(result, name).mark
        return result.answers[name].mark

    def problems(self, result: Result) -> list[str]:
        names = [name for name in self.waiting(result) if self.outdated(result, name)]
        changed = [f"changed since you marked it: {', '.join(names)}"] if names else []
        return changed + result.problems

    def waiting(self, result: Result) -> list[str]:
        return [name for name in self.questions if self.score(result, name) is None]

    def is_flagged(self, result: Result) -> bool:
        return any(
            result.answers.get(name, Answer()).flag or self.outdated(result, name)
            for name in self.waiting(result)
        )

    def total(self, result: Result) -> float | None:
        if self.waiting(result):
            return None
        return round(sum(self.score(result, name) or 0 for name in self.questions), 6)

    @property
    def points(self) -> float:
        return sum(question.points for question in self.questions.values())


def _store(path: Path, content: dict) -> None:
    path.parent.mkdir(exist_ok=True)
    write_atomically({path: json.dumps({"format": FORMAT} | content, indent=1).encode() + b"\n"})


class _UnreadableError(ValueError):
    """It names its file, so it passes unchanged through the reading of another."""


@contextmanager
def _stored(path: Path) -> Iterator[tuple[int, dict]]:
    try:
        content = json.loads(path.read_bytes())
        if (version := content.pop("format")) <= FORMAT:
            yield version, content
            return
    except _UnreadableError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError):
        raise _UnreadableError(f"{path} is damaged; put back a copy of it") from None
    raise _UnreadableError(f"{path} has format {version}, and this rkseg reads {FORMAT}; update it")
