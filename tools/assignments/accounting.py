"""An automatic 0 counts only when everything that the student added is accounted for.

Each function here lists what is not: whatever may hold the answer that seems wrong or blank.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from .locating import Cell, Work, parsed

_CODE_IN_PROSE = re.compile(r"\bdef +\w+ *\(|^[ \t#]*(```|return\b)", re.MULTILINE)
_COMMENTED = re.compile(r"^.*?(?:#|(\"\"\"|''')(?s:.*?)\1).*", re.MULTILINE)  # Whole lines
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

Versions = dict[str, dict[str, ast.stmt]]  # For each name, the distinct statements that bind it


def beside_wrong_code(work: Work, question: str) -> Iterator[str]:
    """Accounted for are the answers, what this one uses, and the work under a written question."""
    yield from work.notes
    yield from _stray_definitions(work, question)
    for cell in work.cells:
        if cell.is_code and parsed(cell.source) is None:
            yield f"{_quoted(cell)} is not valid Python"
        elif not cell.is_code and not work.is_under_written(cell):
            yield f"there is text beside the code: {_quoted(cell)}"
        elif _CODE_IN_PROSE.search("\n".join(_prose(cell, work))):
            yield f"there is code in the text or comments of {_quoted(cell)}"


def beside_blank_code(work: Work, question: str) -> Iterator[str]:
    """Any code may be meant for it, except the other answers."""
    yield from beside_wrong_code(work, question)
    for cell in work.cells:
        is_another_answer = cell.place in work.handout.blanks and cell.question != question
        if cell.is_code and not is_another_answer and _adds_something(cell, work):
            yield f"there is other code beside it: {_quoted(cell)}"


def beside_blank_text(work: Work) -> Iterator[str]:
    """Any words may be meant for it, except a single line in another written answer's own cell."""
    for cell in work.cells:
        if cell.place in work.handout.written:
            may_hold_it = len(_prose(cell, work)) > 1 or bool(cell.attachments) or cell.is_code
        elif cell.place in work.handout.blanks:
            may_hold_it = bool(_prose(cell, work))
        else:
            may_hold_it = _adds_something(cell, work)
        if may_hold_it:
            yield "the answer may be elsewhere in the notebook"


def _stray_definitions(work: Work, question: str) -> Iterator[str]:
    """Second versions, functions that may be the answer by another name, scripts and dead code."""
    handout = work.handout
    statements = [(cell, s) for cell in work.cells for s in _own_statements(cell, work)]
    versions: Versions = defaultdict(dict)
    for statement in [*handout.given_statements, *(s for _, s in statements)]:
        for name in _bound(statement):
            versions[name][ast.dump(statement)] = statement
    asked = {name for place in handout.blanks for name in handout.asked_at(place)}
    accounted = asked | _needed(handout.asked_at(handout.places[question]), versions)
    for name in sorted(accounted):
        if len(versions[name]) > 1:
            yield f"{name} is defined in more than one place"
    for cell, statement in statements:
        has_a_purpose = cell.place in handout.blanks or work.is_under_written(cell)
        if _is_function(statement) or not (has_a_purpose or _is_import(statement)):
            for name in sorted(_bound(statement) - accounted):
                yield f"the answer may lie in {name}"
        if _bound(statement) & accounted and _has_dead_code(statement):
            yield f"a part of {_quoted(cell)} is never run"


def _has_dead_code(statement: ast.stmt) -> bool:
    """An inner function that nothing uses, or more than the handout's `raise` after a `return`."""
    functions = [node for node in ast.walk(statement) if isinstance(node, ast.FunctionDef)]
    inner = {function.name for function in functions[1:]}
    return bool(inner - _names(statement, ast.Load)) or any(
        isinstance(first, ast.Return) and not isinstance(second, ast.Raise)
        for function in functions
        for first, second in pairwise(function.body)
    )


def _adds_something(cell: Cell, work: Work) -> bool:
    is_words = not cell.is_code or parsed(cell.source) is None
    return is_words or bool(_prose(cell, work) or _own_statements(cell, work))


def _prose(cell: Cell, work: Work) -> list[str]:
    """The student's own lines of text, which in code are those of comments and long strings."""
    texts = [m[0] for m in _COMMENTED.finditer(cell.source)] if cell.is_code else [cell.source]
    lines = [line.strip() for text in texts for line in text.splitlines()]
    return [line for line in lines if line and line not in work.handout.known_lines]


def _own_statements(cell: Cell, work: Work) -> list[ast.stmt]:
    statements = (cell.is_code and parsed(cell.source)) or []
    known = work.handout.known_statements
    return [s for s in statements if ast.dump(s) not in known and not isinstance(s, ast.Pass)]


def _needed(asked: list[str], versions: Versions) -> set[str]:
    """These names, those that their definitions use, and so on."""
    needed, pending = set(), set(asked)
    while pending:
        needed.add(name := pending.pop())
        for statement in versions[name].values():
            pending |= _used(statement) - needed
    return needed


def _bound(statement: ast.stmt) -> set[str]:
    """The names that a statement of a cell gives a value to."""
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    nodes = list(ast.walk(statement))
    imported = {n.asname or n.name.split(".")[0] for n in nodes if isinstance(n, ast.alias)}
    defined = {node.name for node in nodes if isinstance(node, _DEFINITIONS)}
    return imported | defined | _names(statement, ast.Store)


def _used(statement: ast.stmt) -> set[str]:
    parameters = {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)}
    return _names(statement, ast.Load) - _names(statement, ast.Store) - parameters


def _names(statement: ast.stmt, use: type[ast.expr_context]) -> set[str]:
    return {n.id for n in ast.walk(statement) if isinstance(n, ast.Name) and isinstance(n.ctx, use)}


def _is_function(statement: ast.stmt) -> bool:
    is_lambda = isinstance(getattr(statement, "value", None), ast.Lambda)
    return is_lambda or any(isinstance(node, _DEFINITIONS) for node in ast.walk(statement))


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _quoted(cell: Cell) -> str:
    words = " ".join(cell.source.split())
    return f"“{words[:40]}…”" if len(words) > 40 else f"“{words}”"
