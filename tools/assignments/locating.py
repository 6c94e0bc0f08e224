"""Find each answer in a notebook whose cells were copied, split, retyped, moved or deleted.

A cell is known by its nbgrader name, or else by its text. Code is also known by the function that
it defines. Any other cell is the student's own, and belongs to the question that it stands under.
"""

import ast
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, field, replace

from nbformat import NotebookNode
from nbgrader import utils

from .masters import for_students, name_of
from .records import digest

_MARKS_LINE = re.compile(r"^\*Marks: [\d.]+\*", re.MULTILINE)
_FENCE = re.compile(r"^```.*\n((?s:.*?))^```", re.MULTILINE)
_MAGIC = re.compile(r"^([ \t]*)[%!].*", re.MULTILINE)


@dataclass
class Cell:
    source: str
    is_code: bool
    name: str = ""
    outputs: list[dict] = field(default_factory=list)
    attachments: dict[str, dict] = field(default_factory=dict)
    place: int | None = None  # Which cell of the handout it is, if any
    question: str = ""  # The answer or written cell that it stands with
    loose: bool = False  # Text beside code, or at the notebook's end


def _lines(source: str) -> set[str]:
    return {line.strip() for line in source.splitlines()} - {""}


def _statements(cells: list[NotebookNode]) -> list[ast.stmt]:
    return [s for cell in cells if cell.cell_type == "code" for s in parsed(cell.source) or []]


class Handout:
    """What students were given, and the master behind it, cell for cell."""

    def __init__(self, master: NotebookNode) -> None:
        self.master, self.cells = master, for_students(master).cells
        self.digest = digest([(cell.source, cell.metadata) for cell in master.cells])
        self.places = {name: n for n, cell in enumerate(self.cells) if (name := name_of(cell))}
        self.names = {place: name for name, place in self.places.items()}
        self.lines = [_lines(cell.source) for cell in self.cells]
        self.blanks = [n for n in self.names if utils.is_solution(self.cells[n])]
        self.written = [n for n in self.blanks if utils.is_grade(self.cells[n])]
        self.checks = [
            n for n in self.names if utils.is_grade(self.cells[n]) and n not in self.blanks
        ]
        self.given = [n for n in self.names if n not in self.blanks + self.checks]
        self.given_statements = _statements([self.cells[n] for n in self.given])
        ours = [*self.cells, *(master.cells[n] for n in self.checks)]
        self.known_statements = set(map(ast.dump, _statements(ours)))
        self.known_lines = {"### BEGIN SOLUTION", "### END SOLUTION"}
        self.known_lines.update(*(_lines(cell.source) for cell in ours))

    def question_under(self, place: int) -> str:
        """The question that a cell added after this one is taken to be about."""
        if place < 2:  # The title and the instructions
            return ""
        ahead = [n for n in sorted(self.blanks + self.checks) if n > place]
        if place in self.written or not ahead or ahead[0] in self.checks:
            return self.question_at(place)
        return self.names[ahead[0]]

    def question_at(self, place: int) -> str:
        return self.names.get(max((n for n in self.blanks if n <= place), default=-1), "")

    def resembles(self, source: str) -> int | None:
        """The question, given cell or check of which this holds most, or is only a part."""
        lines, best, most = _lines(source), None, 0.0
        for place, theirs in enumerate(self.lines):
            if place not in self.blanks and theirs:
                share = sum(map(len, lines & theirs)) / sum(map(len, theirs))
                if share > most and (share > 0.5 or lines <= theirs):
                    best, most = place, share
        return best

    def defined_by(self, place: int, source: str) -> bool:
        """Whether the source defines what the answer cell at this place asks for."""
        names = "|".join(self.asked_at(place))
        assigned = rf"({names}) *=(?! *hints\.returns)"  # A check wraps the function that it tries.
        return bool(names and re.search(rf"^(def +({names})\b|{assigned})", source, re.M))

    def asked_at(self, place: int) -> list[str]:
        """The names that the answer cell at this place is to define."""
        stub = self.cells[place].source
        return re.findall(r"^def (\w+)", stub, re.M) or re.findall(r"^\w+(?= =)", stub)


class Work:
    """One notebook. `cells` is all that the student wrote, each with its question."""

    def __init__(self, cells: list[Cell], handout: Handout) -> None:
        self.handout, self.sources = handout, [c.source for c in cells if c.source.strip()]
        self.copies: list[str] = []  # Other notebooks that add nothing to this one
        self.notes: list[str] = []  # How what is run differs from what the student ran
        self.strays: list[str] = []  # The answers that were found outside their own cells
        self._all = self._placed(_rejoined(cells))
        self.cells: list[Cell] = []
        for cell in filter(None, map(self._own_part, self._all)):
            last = self.cells and replace(self.cells[-1], place=None, loose=cell.loose)
            if cell.is_code or cell != last:
                self.cells.append(cell)  # Text that was pasted twice is shown once.
        known = {cell.name for cell in cells} & handout.places.keys()
        prompts = {c.place for c in self._all if c.place and c.place > 1} - handout.names.keys()
        defines = any(handout.defined_by(n, c.source) for n in handout.blanks for c in self._all)
        unnamed = not any(cell.name for cell in cells)
        self.is_this_assignment = bool(known or (unnamed and (defines or len(prompts) > 1)))

    def _placed(self, cells: list[Cell]) -> list[Cell]:
        handout, under = self.handout, ""
        copies: dict[int, list[tuple[tuple[bool, ...], Cell]]] = {}
        for cell in cells:
            place = handout.places.get(cell.name)
            if place is None:
                cell.source = _MARKS_LINE.sub("", cell.source)
                place = handout.resembles(cell.source)
            if place is None and (stubs := self._stubs(cell)):
                place = next((n for n in stubs if handout.names[n] == under), stubs[0])
            if place is None:
                continue
            if place not in handout.blanks:
                under = handout.question_under(place)
            astray = place in handout.blanks and handout.names[place] != under
            unnamed = cell.name not in handout.places
            blank = place in handout.blanks and bool(self._stubs(cell))
            copies.setdefault(place, []).append(((unnamed, astray, blank), cell))
        for place, ranked in copies.items():  # One copy is the cell. The others are their own.
            min(ranked, key=lambda pair: pair[0])[1].place = place
        under = ""
        for cell in cells:
            cell.question = under
            if cell.place is not None:
                under = handout.question_under(cell.place)
                is_prose = cell.place not in handout.names
                cell.question = under if is_prose else handout.question_at(cell.place)
        last = max((n for n, cell in enumerate(cells) if cell.place is not None), default=-1)
        for n, cell in enumerate(cells):
            cell.loose = not cell.is_code and (n > last or not self.is_under_written(cell))
        return cells

    def is_under_written(self, cell: Cell) -> bool:
        return self.handout.places.get(cell.question) in self.handout.written

    def _stubs(self, cell: Cell) -> list[int]:
        """The places of the handout's blanks from which this cell does not differ."""
        lines = _lines(cell.source)
        return [n for n in self.handout.blanks if lines == self.handout.lines[n]]

    def _own_part(self, cell: Cell) -> Cell | None:
        lines, handout = _lines(cell.source), self.handout
        if any(lines <= theirs for theirs in handout.lines) and not cell.attachments:
            return None
        if cell.place is not None and cell.place not in handout.names:  # Typed into a question
            return replace(cell, source=cell.source.replace(handout.cells[cell.place].source, ""))
        return cell

    def has_cell(self, place: int) -> bool:
        return any(cell.place == place for cell in self._all)

    def of(self, question: str) -> list[Cell]:
        return [cell for cell in self.cells if cell.question == question]

    def to_run(self) -> list[tuple[str, str]]:
        """The name and code of the master's given cells and checks, and of the student's cells."""
        handout, cells = self.handout, []
        before: dict[int, list[str]] = {}
        added: list[str] = []
        for cell in self._all:
            if cell.place in handout.given and self._own_part(cell):
                added.append(cell.source)  # For its imports. The master's then runs over it.
                name = handout.names[cell.place]
                self.notes.append(f"the given cell {name} was edited, and is restored")
            if cell.place in handout.names:
                before[cell.place], added = added, []
            elif cell.is_code and not self._stubs(cell):
                added.append(cell.source)
        for place, name in handout.names.items():
            cells += [("", source) for source in before.get(place, [])]
            if place not in handout.blanks:
                cells.append((name, handout.master.cells[place].source))
            elif place not in handout.written:
                cells.append((name, self._answer(place)))
        return cells

    def _answer(self, place: int) -> str:
        """The code in the answer's own cell, with its function from wherever else that is."""
        handout, name = self.handout, self.handout.names[place]
        parts = [cell for cell in self.cells if cell.place == place]
        defining = [cell for cell in self.cells if handout.defined_by(place, cell.source)]
        if defining and not any(cell.place == place for cell in defining):
            parts.append(found := max(reversed(defining), key=lambda cell: cell.is_code))
            self.strays.append(name)
            if found.place is None and found.is_code:
                found.question = name
        if not parts and not self.has_cell(place):
            self.notes.append(f"the answer cell {name} is missing")
        if not all(cell.is_code for cell in parts):
            self.notes.append(f"{name} was in a text cell, and is run as code")
        sources = [
            ("" if c.is_code else "\n".join(_FENCE.findall(c.source))) or c.source for c in parts
        ]
        return "\n".join(sources) or handout.cells[place].source


def _rejoined(cells: list[Cell]) -> list[Cell]:
    """Join code that was split in the middle of a function or a statement."""
    whole: list[Cell] = []
    for cell in cells:
        last = whole[-1] if whole else None
        if last and last.is_code and cell.is_code and cell.name in ("", last.name):
            joined = f"{last.source}\n{cell.source}"
            goes_on = cell.name and re.match(r"\s*[ \t]\S", cell.source)  # It starts indented.
            mends = not (_parses(last.source) and _parses(cell.source)) and _parses(joined)
            if goes_on or mends:
                whole[-1] = replace(last, source=joined, outputs=last.outputs + cell.outputs)
                continue
        whole.append(cell)
    return whole


def _parses(source: str) -> bool:
    return parsed(source) is not None


def parsed(source: str) -> list[ast.stmt] | None:
    """A cell's statements, without IPython's own. None if it is not Python."""
    for text in (source, _MAGIC.sub(r"\1pass", source)):
        unreadable = suppress(MemoryError, RecursionError, SyntaxError, ValueError)
        with unreadable, warnings.catch_warnings(action="ignore"):
            ast.dump(tree := ast.parse(text))  # This fails on a tree that is too deep to compare.
            return tree.body
    return None
