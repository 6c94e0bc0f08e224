"""Take a download into a folder of marks, and mark each student's newest submission."""

from pathlib import Path

import rkseg

from . import archives, downloads, marking, masters, reports, versions
from .archives import Entry
from .downloads import Student
from .locating import Handout
from .markbook import Markbook
from .records import Result, digest
from .running import Runner


def grade(assignment: Path, download: Path, folder: Path, runner: Runner, *, force: bool) -> None:
    """With `force`, the download is taken for the newest, whatever speaks against that."""
    known = [r.student for r in Markbook(folder).results()] if Markbook.is_in(folder) else []
    arrived = {s.key: (s, entries) for s, entries in downloads.students(download, known)}
    absent = [student for student in known if student.key not in arrived]
    runner.check(secret=assignment)
    handout = Handout(masters.read(assignment))
    book = Markbook.start(folder, assignment.stem, marking.questions(handout))
    (folder / "corrected").mkdir(exist_ok=True)
    changed, passed_over, keys = [], [], [*arrived, *(student.key for student in absent)]
    for number, key in enumerate(keys, start=1):
        kept = book.result(key)
        newest = _received(*arrived[key], book) if key in arrived else kept
        assert newest
        if kept and not force and versions.is_older(newest, kept):
            passed_over += [kept.student] if newest.submission != kept.submission else []
            newest = kept
        result = _marked(_following(newest, kept, book), kept, handout, book, runner)
        book.keep(result)
        if kept and (change := _change(kept, result, book)):
            changed.append(f"{result.student.label!r}: {change}")
        if key in arrived:
            marks = [answer.mark for answer in result.answers.values() if answer.mark is not None]
            said = "; ".join([f"{sum(marks):g}" if marks else "not marked", *result.problems])
            line = repr(f"{result.student.label}: {said}")[1:-1]
            print(f"{number}/{len(arrived)} {line}", flush=True)
    _summarise(folder, changed, passed_over, absent)


def _received(student: Student, entries: list[Entry], book: Markbook) -> Result:
    files, unread = archives.gather(entries)
    stored = {path: book.store(content, archives.suffix(path)) for path, content in files.items()}
    date = max(entry.date for entry in entries)
    return Result(student, stored, unread, date)


def _following(newest: Result, kept: Result | None, book: Markbook) -> Result:
    """The submission, not yet marked, with its past and with the correction that is for it."""
    result = Result(newest.student, newest.files, newest.unread, newest.date)
    if kept and kept.submission == newest.submission:
        result.date, result.superseded = kept.date or newest.date, kept.superseded
    elif kept:
        result.superseded = [*kept.superseded, kept.submission]
        book.set_aside(_correction(kept.student), "was made for an earlier submission")
    if (path := book.folder / _correction(result.student)).is_file():
        name = f"corrected/{book.assignment}.ipynb"
        result.correction = {name: book.store(path.read_bytes(), ".ipynb")}
    return result


def _correction(student: Student) -> str:
    return f"corrected/{student.label}.ipynb"


def _marked(
    result: Result, kept: Result | None, handout: Handout, book: Markbook, runner: Runner
) -> Result:
    inputs = (result.submission, result.correction, handout.digest, runner.seconds)
    result.digest = digest(inputs, rkseg.__version__)
    if kept and kept.digest == result.digest:
        kept.student = result.student
        return kept
    files = {path: book.content(stored) for path, stored in result.marked_files.items()}
    marking.mark(result, files, handout, f"{book.assignment}.ipynb", runner, book.store)
    versions.identify(result, kept, book.questions)
    return result


def _change(kept: Result, result: Result, book: Markbook) -> str:
    """The questions whose mark or written answer is not what it was."""
    names = [
        name
        for name, question in book.questions.items()
        if book.score(kept, name) != book.score(result, name)
        or (question.written and book.given(kept, name) != book.given(result, name))
    ]
    is_new = kept.submission != result.submission
    return ", ".join(names) or ("new files, and the same marks" if is_new else "")


def _summarise(
    folder: Path, changed: list[str], passed_over: list[Student], absent: list[Student]
) -> None:
    book, results = reports.refresh(folder)
    used = {_correction(result.student) for result in results}
    for entry in archives.in_folder(folder / "corrected"):
        if (name := "/".join(["corrected", *entry.parts])) not in used:
            print(f"{name!r} is named after no student here, and was not used.")
    if absent:
        print(f"Students kept from an earlier download: {len(absent)}.")
    if changed:
        print("Changed since the last grading:", *changed, sep="\n  ")
    if passed_over:
        labels = [repr(student.label) for student in passed_over]
        print("Older than the work that is here, and not used:", *labels, sep="\n  ")
        print("If this download is the newest after all, add NEWEST=yes.")
    flagged = sum(map(book.is_flagged, results))
    waiting = sum(len(book.waiting(result)) for result in results)
    print(f"Students: {len(results)}. Flagged: {flagged}. Marks that wait for you: {waiting}.")
    print(f"Next: make {'mark' if waiting else 'hand-back'} MARKS={folder}")
