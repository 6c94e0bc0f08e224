"""The table of totals that each system imports, filled into its own export if there is one.

Moodle's is read by mod/assign/feedback/offline/importgradeslib.php, and Canvas's by
lib/gradebook_importer.rb.
"""

import re
from collections.abc import Callable
from pathlib import Path

from . import table
from .archives import some
from .markbook import Markbook
from .records import Student

Shares = list[tuple[Student, float]]  # Each total, as a share of the most that can be had
Filled = tuple[list[list], list[Student]]  # The rows, and the students who have none

# Moodle finds its columns by these exact headings, or by their translations.
_MOODLE = ("Identifier", "Full name", "Grade", "Last modified (grade)")
_MOODLE_OPTIONAL = ("Maximum Grade", "Feedback comments")


def filled(
    system: str, shares: Shares, book: Markbook, export: Path | None, column: str | None
) -> tuple[bytes, list[Student]]:
    if system == "moodle":
        rows, unlisted = _moodle(shares, book, export, column or "Grade")
    elif system == "canvas":
        title = column or f"Assignment {book.assignment.split('-')[0]}"
        rows, unlisted = _canvas(shares, book, export, title)
    else:
        rows = [[table.as_text(who.name), _mark(share, book.points)] for who, share in shares]
        rows, unlisted = [["student", f"total (of {book.points:g})"], *rows], []
    return table.encoded(rows), unlisted


def _moodle(shares: Shares, book: Markbook, export: Path | None, heading: str) -> Filled:
    rows: list[list] = [list(_MOODLE)]
    if not export:
        for who, share in shares:
            mark = _mark(share, book.points)
            rows.append([f"Participant {who.id}", table.as_text(who.name), mark, "-"])
        return rows, []
    headings, *listed = table.rows_of(export)
    spelled = {name.casefold(): name for name in (*_MOODLE, *_MOODLE_OPTIONAL)}
    headings = [spelled.get(name.casefold(), name) for name in headings]
    everyone = [result.student for result in book.results() if result.student.system]
    ids, names = {who.id for who in everyone}, {_words(who.name) for who in everyone}

    def column(name: str, holds: Callable[[str], bool]) -> int:
        """In another language, a column is known by what it holds."""
        counts = [sum(holds(row[n]) for row in listed) for n in range(len(headings))]
        return _place(headings, name, counts.index(max(counts)))

    place = _column(headings, heading, export)
    id_place = column("Identifier", lambda cell: _id(cell) in ids)
    name_place = column("Full name", lambda cell: _words(cell) in names)
    most_place = _place(headings, "Maximum Grade", place + 1)
    comments_place = _place(headings, "Feedback comments", len(headings) - 1)
    by_id = {_id(row[id_place]): row for row in listed if _id(row[id_place])}
    # A group's folder has the group's ID, which may be some other student's.
    matched = {
        who.id
        for who in everyone
        if who.id in by_id and _words(who.name) & _words(by_id[who.id][name_place])
    }
    _check_class(matched, ids, set(by_id), shares, export)
    most = _most({cell for row in by_id.values() for cell in row[most_place:][:1]}, export)
    rows = [headings]
    for who, share in shares:
        if who.id in matched:
            cells = by_id[who.id]
            row: list = [cell if cell == "-" else table.as_text(cell) for cell in cells]
            row[comments_place] = cells[comments_place]  # These must go back as they came.
            word = re.sub(r"\d.*", "", cells[id_place])  # Moodle cuts off its word by its length.
            row[id_place] = (word or "Participant ") + who.id
            row[place] = _mark(share, most)
            rows.append(row)
    return rows, [who for who, _ in shares if who.id not in matched]


def _canvas(shares: Shares, book: Markbook, export: Path | None, title: str) -> Filled:
    most, ids = book.points, {result.student.id for result in book.results()} - {""}
    if export:
        headings, *listed = table.rows_of(export)
        points = [row for row in listed if "points possible" in " ".join(row).casefold()]
        if (id_place := _place(headings, "ID", -1)) < 0 or not points:
            raise ValueError(f"{export} is not an export of Canvas's gradebook")
        theirs = {_id(row[id_place]) for row in listed} - {""}
        if ids:  # Anonymous grading gives none.
            _check_class(ids & theirs, ids, theirs, shares, export)
        place = _column(headings, title, export)
        title, most, ids = headings[place], _most({points[0][place]}, export), ids & theirs
    rows: list[list] = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", title],
        ["Points Possible", "", "", "", "", most],
    ]
    for who, share in shares:
        if who.id in ids:
            rows.append([table.as_text(who.name), who.id, "", "", "", _mark(share, most)])
    return rows, [who for who, _ in shares if who.id not in ids]


def _check_class(
    both: set[str], ours: set[str], theirs: set[str], shares: Shares, export: Path
) -> None:
    """Another class may share a few students with this one. One section of it shares its own."""
    if 2 * len(both) < min(len(ours), len(theirs)) or not both:
        found = f"lists {len(both)} of these {len(ours)} students"
        raise ValueError(f"{export} {found}; is it this class's, and this assignment's?")
    if not any(who.id in both for who, _ in shares):
        raise ValueError(f"{export} lists nobody whose marks are complete")


def _id(cell: str) -> str:
    """The number in "Participant 101", "101" or "101.0"."""
    match = re.fullmatch(r"\D*?0*(\d+)(?:[.,]00?)?\s*", cell)
    return match[1] if match else ""


def _place(headings: list[str], wanted: str, otherwise: int) -> int:
    folded = [heading.casefold() for heading in headings]
    return folded.index(wanted.casefold()) if wanted.casefold() in folded else otherwise


def _column(headings: list[str], wanted: str, export: Path) -> int:
    """The column with this heading, or else the only one whose heading starts with these words."""
    if (place := _place(headings, wanted, -1)) >= 0:
        return place
    start = re.compile(rf"{re.escape(wanted)}(?!\w)", re.IGNORECASE)
    found = [place for place, heading in enumerate(headings) if start.match(heading)]
    if len(found) != 1:
        choices = some([repr(headings[n]) for n in found or range(len(headings))], 12)
        raise ValueError(
            f"which column of {export} is for the marks? Set COLUMN= to one of {choices}"
        )
    return found[0]


def _most(cells: set[str], export: Path) -> float:
    most, *others = {table.number(cell) for cell in cells} or [None]
    if others or not most or not 0 < most < 1e6:
        found = some([repr(cell) for cell in sorted(cells)]) or "nothing"
        raise ValueError(f"{export} gives no maximum in points for that column, but {found}")
    return most


def _mark(share: float, most: float) -> float:
    return round(share * most, 2)


def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]+", name.casefold()))
