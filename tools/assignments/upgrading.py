"""Turn format 1 of marks.json and of work/ into today's, as they are opened."""

from collections.abc import Callable

from .records import Question, Result


def marks(stored: dict, result_of: Callable[[str], Result | None]) -> None:
    """A question had one mark. A comment alone had no digest, and went out with today's work."""
    for key, row in stored["marks"].items():
        result = result_of(key)
        for name, given in row.items():
            if not given["digest"] and result and name in result.answers:
                given["digest"] = result.answers[name].digest
            row[name] = [given]


def work(stored: dict, questions: dict[str, Question]) -> None:
    """A correction lay among the student's files, and files that were not read among the notes."""
    del stored["master"]
    if "marked from a notebook that the lecturer chose or repaired" in stored["notes"]:
        path = next((path for path in stored["files"] if path.startswith("corrected/")), "")
        stored["correction"] = {path: stored["files"].pop(path)} if path else {}
    stored["unread"] = [n for n in stored["notes"] if n.startswith(("cannot open", "past the lim"))]
    for name, answer in stored["answers"].items():
        answer["points"] = questions[name].points if name in questions else 0
    written = [name for name, question in questions.items() if question.written]
    texts = [block for block in stored["blocks"] if block["kind"] == "text" and block["text"]]
    at_the_end = [block for block in texts if [block["question"]] == written[-1:]][1:]
    for block in texts:
        block["loose"] = block["question"] not in written or block in at_the_end
