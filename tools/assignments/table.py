"""marks.csv: write it, and take in the marks that a lecturer has typed there.

A row's last cell records whose it is and what was written in it. So only what a person changed is
taken in, however old their copy is, and however they sorted it.
"""

import csv
import io
import itertools
from pathlib import Path, PurePosixPath

from .markbook import Markbook
from .records import Answer, Result

FORMAT = 2  # Format 1 has no "format" column, and ends at "problems".
_DELIMITERS = ",;\t"
_LONGEST_CELL = 2**31 - 1  # Moodle's worksheet holds each student's whole online text.


def as_text(cell: str) -> str:
    """A spreadsheet would take these for formulas."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def encoded(rows: list[list]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode()


def rows_of(path: Path, errors: str = "strict") -> list[list[str]]:
    """A table as a spreadsheet saves it, from its headings on, with rows of one length."""
    try:
        text = path.read_bytes().decode("utf-8-sig", errors)
    except UnicodeDecodeError:
        raise ValueError(
            f"{path} is not in UTF-8; export it again, or save it as CSV UTF-8"
        ) from None
    wide = (line for line in text.splitlines() if max(map(line.count, _DELIMITERS)) > 1)
    delimiter = max(_DELIMITERS, key=next(wide, "").count)
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = list(itertools.dropwhile(_is_title, reader))
    except csv.Error as error:
        raise ValueError(f"cannot read {path}: {error}") from None
    if "\0" in text or not rows:
        raise ValueError(f"{path} is not a table in CSV; export it again, or save it as CSV UTF-8")
    headings = [heading.strip() for heading in rows[0]]
    return [headings, *((row + [""] * len(headings))[: len(headings)] for row in rows[1:])]


def _is_title(row: list[str]) -> bool:
    return sum(bool(cell.strip()) for cell in row) < 3


def write(book: Markbook, results: list[Result]) -> bytes:
    names = sorted(book.questions, key=lambda name: book.questions[name].written)
    checks = [name for name in names if not book.questions[name].written]
    headings = [f"{name} (of {book.questions[name].points:g})" for name in names]
    last = ["problems", "id", "late", "total", "format", "record"]
    rows: list[list] = [["student", "automatic", "out of", *headings, *last]]
    for result in results:
        student, total = result.student, book.total(result)
        scores = {name: book.score(result, name) for name in names}
        record = [
            f"{name}:{'' if score is None else score}:{result.answers.get(name, Answer()).digest}"
            for name, score in scores.items()
        ]
        rows.append(
            [
                as_text(student.name),
                sum(scores[name] or 0 for name in checks),
                sum(book.questions[name].points for name in checks),
                *("" if score is None else score for score in scores.values()),
                as_text("; ".join(book.problems(result))),
                student.id,
                "late" if student.late else "",
                "" if total is None else total,
                FORMAT,
                " ".join([student.key, *record]),
            ]
        )
    return "\ufeff".encode() + encoded(rows)  # So that Excel reads UTF-8.


def take_in(book: Markbook, results: list[Result]) -> list[str]:
    """Record the marks that were typed into marks.csv. Return a line for each row's."""
    if not (path := book.folder / "marks.csv").exists():
        return []
    # Only numbers and the record are read, so a name that was saved in another encoding is no harm.
    (headings, *rows), lines = rows_of(path, errors="replace"), []
    names = {name.casefold(): name for name in book.questions}
    headings = [heading.casefold().split(" (of ")[0] for heading in headings]
    headings = [names.get(heading, heading) for heading in headings]
    if "student" not in headings or ("record" in headings) != ("format" in headings):
        raise ValueError(f"{path} has lost its column student, format or record; undo that")
    for line, cells in enumerate(rows, start=2):
        row = dict(zip(headings, cells, strict=True))
        typed = {name: row[name] for name in book.questions if row.get(name, "").strip()}
        try:
            find = _changed if "record" in headings else _from_format_1
            result, digests = find(row, typed, book, results)
            for name, digest in digests.items():
                book.give(result.student.key if result else "", name, typed[name], digest)
        except ValueError as error:
            raise ValueError(f"{path}, row {line} ({row.get('student')!r}): {error}") from None
        if typed and not result:
            lines.append(f"row {line} of marks.csv is no student's, and was left out")
        elif result and digests:
            now = {name: result.answers.get(name, Answer()).digest for name in digests}
            outdated = " (not counted: the work has changed)"
            marks = [f"{n} {typed[n]}{'' if digests[n] == now[n] else outdated}" for n in digests]
            lines.append(f"from marks.csv, {row['student']!r}: {', '.join(marks)}")
    return lines


Found = tuple[Result | None, dict[str, str]]  # Whose row, and the answers that get a mark from it


def _changed(row: dict, typed: dict, book: Markbook, results: list[Result]) -> Found:
    key, *record = row.get("record", "").split() or [""]
    if not (result := next((r for r in results if r.student.key == key), None)):
        return None, {}
    if not 0 < (number(row["format"]) or 0) <= FORMAT:
        raise ValueError(f"it has format {row['format']!r}, and this rkseg reads up to {FORMAT}")
    was = [item.rsplit(":", 2) for item in record]
    return result, {
        name: digest
        for name, score, digest in was
        if name in typed and (not score or number(typed[name]) != float(score))
    }


def _from_format_1(row: dict, typed: dict, book: Markbook, results: list[Result]) -> Found:
    """That format also wrote 0 where it found no answer, so not every 0 is a person's."""
    for result in results:
        sources = result.student.sources
        if row["student"] in {as_text(n) for s in sources for n in (s, PurePosixPath(s).stem)}:
            texts = {block.question for block in result.blocks if block.kind == "text"}
            return result, {
                name: result.answers[name].digest
                for name, mark in typed.items()
                if number(mark) != book.score(result, name)
                and (number(mark) != 0 or (name in texts and not result.problems))
            }
    return None, {}


def number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None
