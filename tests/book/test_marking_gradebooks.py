"""An export, however a spreadsheet has saved it, gives the same upload or a refusal."""

import csv
import io

import pytest

from tools.assignments.__main__ import main

from .students import Notebook, give, grade, hand_back, moodle, without_a_kernel

pytestmark = pytest.mark.grading

NAMES = ["Ann Ng", "Bob Li", "Zoë Wu"]
MOODLE = [
    ["Identifier", "Full name", "Grade", "Maximum Grade", "Online text", "Last modified (grade)"],
    *([f"Participant {101 + n}", name, "", "50.00", "", "-"] for n, name in enumerate(NAMES)),
]
CANVAS = [
    ["Student", "ID", "SIS User ID", "Section", "Assignment 1 (8)"],
    ["    Points Possible", "", "", "", "50.00"],
    *([name, f"{101 + n}", f"{103 - n}", "A", ""] for n, name in enumerate(NAMES)),
]
EXPORTS = {"moodle": MOODLE, "canvas": CANVAS}


@pytest.fixture(params=EXPORTS)
def system(request):
    return request.param


@pytest.fixture
def marks(tmp_path, monkeypatch, system):
    without_a_kernel(monkeypatch)
    names = [name.replace(" ", "") if system == "canvas" else name for name in NAMES]
    files = [
        f"{name}_{101 + n}_{900 + n}_a.ipynb" if system == "canvas" else moodle(name, 101 + n)
        for n, name in enumerate(names)
    ]
    folder = grade(tmp_path, dict.fromkeys(files, Notebook()))
    for mark, name in enumerate(names):
        give(folder, name, mark=str(mark))
    return folder


def saved(marks, table, encoding="utf-8", **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(table)
    (path := marks.parent / "export.csv").write_bytes(text.getvalue().encode(encoding))
    return path


def uploaded(marks, export):
    """The marks by ID, found by the exact headings that each system looks for."""
    headings, *rows = hand_back(marks, "--gradebook", export)[0]
    if "Identifier" in headings:
        assert "Last modified (grade)" in headings
        ids, grades = headings.index("Identifier"), headings.index("Grade")
        return {row[ids][len("Participant ") :]: row[grades] for row in rows}
    assert headings[-1].casefold() == "assignment 1 (8)"
    return {row[1]: row[-1] for row in rows[1:]}


def cells(change):
    return lambda table: [[change(cell) for cell in row] for row in table]


CHANGES = {
    "upper case": cells(str.upper),
    "lower case": cells(str.lower),
    "padded": cells(" {} ".format),
    "reversed": lambda table: [row[::-1] for row in table],
    "a column in front": lambda table: [[str(103 - n), *row] for n, row in enumerate(table)],
    "IDs as decimals": cells(lambda cell: f"{cell}.0" if cell[-3:].isdigit() else cell),
    "bare IDs": cells(lambda cell: cell.removeprefix("Participant ")),
    "a title and empty rows": lambda table: [["Marks"], [], *table, [""] * 5, []],
    "empty columns": lambda table: [[*row, "", ""] for row in table],
    "a long text": lambda table: [
        [*row, "a, b\n" * 50_000 if n else "Notes"] for n, row in enumerate(table)
    ],
}


def test_the_same_marks_however_it_is_saved(marks, system):
    for what, change in CHANGES.items():
        for delimiter in ",;\t":
            export = saved(marks, change(EXPORTS[system]), delimiter=delimiter)
            assert uploaded(marks, export) == {"101": "25.0", "102": "32.5", "103": "40.0"}, what


def test_a_wrong_export_leaves_a_good_upload(marks, system, capsys):
    table = EXPORTS[system]
    hand_back(marks, "--gradebook", saved(marks, table))
    good = (marks / "upload/grades.csv").read_bytes()
    others = cells(lambda cell: cell.replace("10", "20"))(table)
    for wrong, encoding, reason in [
        (others, "utf-8", "lists 0 of these 3"),
        (others + table[-1:], "utf-8", "lists 1 of these 3"),
        (table[:-3], "utf-8", "lists 0 of these 3"),
        (table, "cp1252", "not in UTF-8"),
        (table, "utf-16", "not in UTF-8"),
        ([], "utf-8", "not a table"),
    ]:
        export = saved(marks, wrong, encoding)
        assert main(["hand-back", str(marks), "--gradebook", str(export)]) == 2
        assert reason in capsys.readouterr().err
        assert (marks / "upload/grades.csv").read_bytes() == good


def test_one_sections_export_is_filled(marks, system):
    assert uploaded(marks, saved(marks, EXPORTS[system][:-2])) == {"101": "25.0"}
