"""Mark one student's files. A mark that may be unfair is left for a person to give."""

from pathlib import PurePosixPath

from . import accounting, excerpts, submissions
from .archives import some
from .locating import Handout, Work
from .masters import name_of
from .records import Answer, Question, Result
from .running import Outcome, Runner


def questions(handout: Handout) -> dict[str, Question]:
    found, cells = {}, handout.master.cells
    for place in sorted(handout.checks + handout.written):
        about = handout.question_at(place)
        answer = handout.places[about]
        prose = [c.source for c in cells[:answer] if c.cell_type == "markdown" and not name_of(c)]
        found[handout.names[place]] = Question(
            points=cells[place].metadata.nbgrader.points,
            written=place in handout.written,
            about=about,
            prompt=next(text for text in reversed(prose) if not text.startswith("*Marks: ")),
            model=cells[answer].source,
        )
    return found


def mark(
    result: Result,
    files: dict[str, bytes],
    handout: Handout,
    filename: str,
    runner: Runner,
    store: excerpts.Store,
) -> None:
    """Fill in the result. Whatever is wrong with the files goes there too."""
    asked = questions(handout)
    result.notes = list(result.unread)
    if result.correction:
        result.notes.append("marked from a notebook that the lecturer chose or repaired")
    try:
        result.notebook, work = submissions.choose(files, handout, filename, result.notes)
    except ValueError as error:
        result.answers = {name: Answer(flag=str(error)) for name in asked}
    else:
        is_students_name = result.notebook in result.student.sources
        is_renamed = PurePosixPath(result.notebook).name != filename
        if len(files) == 1 and is_renamed and not is_students_name:
            result.notes.append(f"marked {result.notebook} in place of {filename}")
        _mark_notebook(result, work, asked, runner)
        result.blocks = [b for cell in work.cells for b in excerpts.blocks(cell, files, store)]
    for name, question in asked.items():
        result.answers[name].points = question.points


def _mark_notebook(result: Result, work: Work, asked: dict[str, Question], runner: Runner) -> None:
    cells = work.to_run()
    while cells and cells[-1][0] not in asked:  # These change no mark.
        cells.pop()
    outcomes = runner.run([source for _, source in cells])
    if any(outcome.circumstantial for outcome in outcomes):
        result.digest = ""  # The lecturer may install what it lacked.
    unseen = [path for path in result.attachments if path not in work.copies]
    unseen += ["a file that was not read"] if result.unread else []
    outside = [f"the answer may be in {some(unseen)}"] if unseen else []
    result.notes += work.notes
    for (name, _), outcome in zip(cells, outcomes, strict=True):
        if outcome.stopped:
            result.notes.append(f"{name or 'a cell'} {outcome.error.removeprefix('Stopped: ')}")
        if name in asked:
            result.answers[name] = _checked(asked[name], outcome, work, outside)
        elif outcome.error:
            result.errors.append(f"{name or 'one of your own cells'} raised {outcome.error}")
    for name, question in asked.items():
        if question.written:
            result.answers[name] = _written(name, work, outside)
    if not work.cells:
        result.notes.append("the notebook is as it was handed out")
    if work.strays:
        result.notes.append(f"found outside its own cell: {', '.join(work.strays)}")


def _checked(question: Question, outcome: Outcome, work: Work, outside: list[str]) -> Answer:
    if not outcome.error:
        return Answer(question.points)
    if outcome.error.startswith("NotImplementedError"):
        doubts = list(accounting.beside_blank_code(work, question.about))
    else:
        doubts = list(accounting.beside_wrong_code(work, question.about))
    if outcome.circumstantial:
        doubts.insert(0, f"it may have worked for the student, and here gave {outcome.error}")
    answer = _zero_unless("a check fails", [*doubts, *outside])
    answer.errors = [outcome.error]
    return answer


def _written(name: str, work: Work, outside: list[str]) -> Answer:
    place = work.handout.places[name]
    if cells := work.of(name):
        if not any(cell.place == place for cell in cells):
            work.strays.append(name)
        return Answer()
    if not work.has_cell(place):
        return Answer(flag=f"the answer cell {name} is missing")
    return _zero_unless("an answer is blank", [*outside, *accounting.beside_blank_text(work)])


def _zero_unless(finding: str, doubts: list[str]) -> Answer:
    return Answer(flag=f"{finding}, but {doubts[0]}") if doubts else Answer(0)
