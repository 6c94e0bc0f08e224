"""What is kept of an assignment, of each submission, and of the lecturer's marks."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath


@dataclass
class Student:
    name: str
    system: str = ""  # "moodle", "canvas", or nothing
    id: str = ""
    late: bool = False
    sources: list[str] = field(default_factory=list)  # Their files and folders in the download

    @property
    def key(self) -> str:
        """The same in every download, and safe in a path, an address and a spreadsheet."""
        identity = f"{self.system}/{self.id or self.name}"
        return "s" + hashlib.sha256(identity.encode()).hexdigest()[:16]

    @property
    def label(self) -> str:
        """The stem of the student's files: their name and ID, as far as a file's name can be."""
        whole = f"{self.name}_{self.id}" if self.id else self.name
        safe = re.sub(r'[\x00-\x1f\\/:*?"<>|]', "-", whole)
        if safe == whole and len(whole.encode()) <= 200:
            return whole
        return f"{safe[:40]}-{self.key}"

    @property
    def uploads(self) -> dict[int, str]:
        """Canvas's files, by the numbers that it gave them."""
        user = f"{self.id}_" if self.id else ""
        numbered = re.compile(rf"{re.escape(self.name)}_(?:LATE_|late_)?{user}(\d+)_")
        matches = map(numbered.search, self.sources if self.system == "canvas" else [])
        return {int(match[1]): match.string for match in matches if match}


@dataclass
class Question:
    points: float
    written: bool  # Otherwise it is a check.
    about: str  # The cell that holds the student's answer
    prompt: str
    model: str  # The model answer, with a written question's rubric


@dataclass
class Block:
    question: str
    kind: str  # "text", "code" or "output"
    text: str
    pictures: dict[str, str] = field(default_factory=dict)  # Their stored files, by name
    loose: bool = False  # Text that any answer may refer to: beside code, or at the notebook's end


@dataclass
class Answer:
    mark: float | None = None  # The automatic mark, or None if a person must give it
    flag: str = ""  # Why this cannot be marked in the usual way
    errors: list[str] = field(default_factory=list)
    points: float = 0
    digest: str = ""  # Changes when the work does.


@dataclass
class Result:
    """A student's newest submission, and what marking it gave."""

    student: Student
    files: dict[str, str]  # Their stored files, by path
    unread: list[str] = field(default_factory=list)  # Why other files are not among them
    date: float = 0  # Of the newest file in the download, if it is known
    superseded: list[str] = field(default_factory=list)  # Their earlier submissions
    correction: dict[str, str] = field(default_factory=dict)  # The lecturer's notebook, if any
    digest: str = ""  # Of all that the marks depend on. With none, they are worked out again.
    notebook: str = ""  # The path of the one that was marked
    answers: dict[str, Answer] = field(default_factory=dict)
    blocks: list[Block] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # From cells other than the checks

    @classmethod
    def restored(cls, stored: dict) -> "Result":
        answers = {name: Answer(**answer) for name, answer in stored["answers"].items()}
        blocks = [Block(**block) for block in stored["blocks"]]
        stored = dict(stored, student=Student(**stored["student"]), answers=answers, blocks=blocks)
        return cls(**stored)

    @property
    def submission(self) -> str:
        return digest(sorted(self.files.items()), self.unread)

    @property
    def marked_files(self) -> dict[str, str]:
        """A correction takes the place of all the student's notebooks."""
        if not self.correction:
            return self.files
        others = {path: x for path, x in self.files.items() if ".ipynb" not in path.lower()}
        return others | self.correction

    @property
    def attachments(self) -> list[str]:
        """The files beside the notebook. A zip that was opened is there as the files in it."""
        opened = {str(parent) for path in self.files for parent in PurePosixPath(path).parents}
        return [path for path in self.marked_files if path != self.notebook and path not in opened]

    @property
    def problems(self) -> list[str]:
        flags = [answer.flag for answer in self.answers.values() if answer.flag]
        return list(dict.fromkeys([*self.notes, *flags]))


@dataclass
class Given:
    """A lecturer's mark and comment."""

    digest: str  # Of the answer that they were given for
    mark: float | None = None
    comment: str = ""


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]
