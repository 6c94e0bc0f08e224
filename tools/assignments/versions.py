"""Tell one version of a student's work from another.

The newest submission is the one that is marked. A mark and its comment carry the digest of the
work that they were given for, and count only while the answer has that digest.
"""

from pathlib import PurePosixPath

from .records import Question, Result, digest


def is_older(received: Result, kept: Result) -> bool:
    """Canvas numbers its uploads in order. Otherwise there are the past and the files' dates."""
    ours, theirs = (max(r.student.uploads, default=0) for r in (received, kept))
    if ours and theirs and ours != theirs:
        return ours < theirs
    if received.submission == kept.submission:
        return False
    return received.submission in kept.superseded or 0 < received.date < kept.date


def identify(result: Result, earlier: Result | None, questions: dict[str, Question]) -> None:
    """Give each answer its digest. One that is as it was keeps the digest that it had."""
    for name, question in questions.items():
        own, context = _own(result, name, question), _context(result, name)
        result.answers[name].digest = digest(own, context)
        if earlier and name in earlier.answers and own == _own(earlier, name, question):
            same_files = result.submission == earlier.submission
            if same_files or context == _context(earlier, name):
                result.answers[name].digest = earlier.answers[name].digest


def _own(result: Result, name: str, question: Question) -> object:
    """All that stands under a written question. For a check, all the code, and whether it fails."""
    answer = result.answers[name]
    if question.written:
        blocks = [block for block in result.blocks if block.question == question.about]
    else:
        blocks = [block for block in result.blocks if block.kind == "code"]
    return answer.points, bool(answer.errors), [(block.text, block.pictures) for block in blocks]


def _context(result: Result, name: str) -> object:
    """What an answer may refer to. A flagged one may lie anywhere in the submission."""
    if result.answers[name].flag:
        return result.submission
    files = result.marked_files
    attached = sorted((PurePosixPath(path).name, files[path]) for path in result.attachments)
    loose = [(block.text, block.pictures) for block in result.blocks if block.loose]
    return attached, result.unread, loose
