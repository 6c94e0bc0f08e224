"""Write the totals and the feedback in the forms that Moodle and Canvas import."""

import io
import re
import textwrap
import zipfile
from pathlib import Path

import nbformat
from nbformat.v4 import new_markdown_cell, new_notebook

from . import gradebooks, reports
from .archives import some, suffix
from .markbook import UPLOADS, Markbook
from .records import Result


def hand_back(folder: Path, gradebook: Path | None = None, column: str | None = None) -> None:
    book, results = reports.refresh(folder)
    systems = {result.student.system for result in results} - {""}
    if len(systems) > 1:
        raise ValueError(f"{folder} has students from both Moodle and Canvas; mark them apart")
    system = systems.pop() if systems else ""
    if gradebook and not system:
        raise ValueError("--gradebook needs the students' IDs; mark Moodle's or Canvas's own zip")
    done = [result for result in results if not book.waiting(result)]
    if not any(result.student.system == system for result in done):
        raise ValueError(f"nobody's marks are complete; run `make mark MARKS={folder}` first")
    left_out = {"marks still wait for you": [r for r in results if book.waiting(r)]}
    left_out["not from the download, so hand back yourself"] = [
        result for result in done if result.student.system != system
    ]
    done = [result for result in done if result.student.system == system]
    totals = [(r.student, (book.total(r) or 0) / book.points) for r in done]
    grades, unlisted = gradebooks.filled(system, totals, book, gradebook, column)
    left_out["no row with this ID and name, so enter the total yourself"] = [
        result for result in done if result.student in unlisted
    ]
    # Moodle would give this feedback to whoever does have the ID.
    done = [r for r in done if system != "moodle" or r.student not in unlisted]
    replies = [(result, _reply(result, reports.feedback(book, result))) for result in done]
    left_out["no notebook or zip to attach feedback to, so send it from feedback/"] = [
        result for result, reply in replies if not reply
    ]
    feedback = _zipped(dict(reply for _, reply in replies if reply))
    files = dict(zip(UPLOADS, [grades, feedback], strict=True))
    with Markbook.editing(folder) as book:
        reports.publish(book, files)
    print(f"Wrote {' and '.join(str(folder / name) for name in files)}.")
    print(f"Totals: {len(totals) - len(unlisted)} of {len(results)} students.")
    if system and not gradebook:
        print(f"They are out of {book.points:g}. For another maximum, add GRADEBOOK=.")
    for reason, who in left_out.items():
        if who:
            print(f"Left out, {reason}: {some([repr(r.student.label) for r in who], 20)}")


def _reply(result: Result, feedback: str) -> tuple[str, bytes] | None:
    """The name and content of a student's file in the feedback zip."""
    student = result.student
    # Both systems split a name at "_", and look for numbers in it.
    name = re.sub(r"[\W\d_]+", " ", student.name)[:40].strip() or "student"
    if student.system == "moodle":
        # From mod/assign/feedback/file/importziplib.php, which before 4.1 needs the last "_".
        return f"{name}_{student.id}_assignsubmission_file_/feedback.txt", feedback.encode()
    if not student.system:
        return f"{student.label}.txt", feedback.encode()
    # Canvas finds the student by the IDs in the name, and then gives the feedback the name of the
    # file that they handed in (infer_comment_context_from_filename). So it must be of that kind.
    who = f"for-{name}_{student.id}" if student.id else student.name
    for kind, number in sorted((suffix(file), n) for n, file in student.uploads.items()):
        if kind == ".ipynb":
            return f"{who}_{number}_feedback.ipynb", _notebook(feedback)
        if kind == ".zip":
            return f"{who}_{number}_feedback.zip", _zipped({"feedback.txt": feedback.encode()})
    return None


def _notebook(feedback: str) -> bytes:
    lines = [textwrap.fill(line, 90, subsequent_indent="    ") for line in feedback.splitlines()]
    cell = new_markdown_cell("# Feedback\n\n" + textwrap.indent("\n".join(lines), "    "), id="0")
    return nbformat.writes(new_notebook(cells=[cell])).encode()


def _zipped(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()
