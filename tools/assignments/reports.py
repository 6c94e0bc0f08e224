"""Write the table, each student's feedback and the marker's sheet from the marks."""

import hashlib
import textwrap
from pathlib import Path

from rkseg._base.atomic import write_atomically

from . import table
from .markbook import Markbook
from .records import Answer, Result


def refresh(folder: Path) -> tuple[Markbook, list[Result]]:
    """Take in what was typed into marks.csv, and write every report again."""
    with Markbook.editing(folder) as book:  # Saved before the table is written over.
        results = book.results()
        for line in table.take_in(book, results):
            print(line)
    with Markbook.editing(folder) as book:
        files = {"marks.csv": table.write(book, results), "to-mark.txt": _sheet(book, results)}
        labels = [result.student.label.casefold() for result in results]
        for result in results:
            stem = result.student.label
            if labels.count(stem.casefold()) > 1:  # Some disks cannot tell Ann from ann.
                stem += f"-{result.student.key}"
            files[f"feedback/{stem}.txt"] = feedback(book, result).encode()
        for name in [name for name in book.written if name.startswith("feedback/")]:
            if name not in files:
                book.set_aside(name, "has a name that is no student's any more")
        publish(book, files)
    return book, results


def publish(book: Markbook, files: dict[str, bytes]) -> None:
    """Write reports into the folder. One that a person has changed is first copied to edited/."""
    contents = {}
    for name, content in files.items():
        path = book.folder / name
        if path.exists() and (was := _digest(path.read_bytes())) != book.written.get(name):
            copy = book.folder / "edited" / f"{path.stem}-{was}{path.suffix}"
            contents[copy] = path.read_bytes()
            print(f"your copy of {name!r} is now in {copy.parent}")
        contents[path], book.written[name] = content, _digest(content)
    for parent in {path.parent for path in contents}:
        parent.mkdir(exist_ok=True)
    write_atomically(contents)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def feedback(book: Markbook, result: Result) -> str:
    """For the student. It shows no hidden check, model answer or rubric."""
    lines = [f"{book.assignment}: {result.student.name}", ""]
    if (total := book.total(result)) is not None:
        lines += [f"Total: {total:g} of {book.points:g}", ""]
    remarks = [*(result.notes if result.notebook else result.problems), *result.errors]
    lines += [*dict.fromkeys(remarks), ""] if remarks else []
    for name, question in book.questions.items():
        score, given = book.score(result, name), book.given(result, name)
        mark = "to be marked by hand" if score is None else f"{score:g} of {question.points:g}"
        blank = question.written and score == 0 and given.mark is None
        lines.append(f"{name}: {mark}{', no answer' if blank else ''}")
        details = [*result.answers.get(name, Answer()).errors, given.comment.strip()]
        lines += [textwrap.indent(detail, "    ") for detail in details if detail]
    return "\n".join(lines) + "\n"


def _sheet(book: Markbook, results: list[Result]) -> bytes:
    """Question by question: the model answer and rubric, then the text of everybody's answer."""
    parts = []
    for name, question in book.questions.items():
        if question.written:
            parts.append(f"===== {name} (of {question.points:g})\n\n{question.model}")
            for result in results:
                texts = [b.text for b in result.blocks if b.question == name and b.kind == "text"]
                if answer := textwrap.indent("\n\n".join(filter(None, texts)), "    "):
                    parts.append(f"--- {result.student.label} ({result.notebook})\n{answer}")
    return ("\n\n".join(parts) + "\n").encode()
