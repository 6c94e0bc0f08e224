"""A lecturer's marks are taken in, kept, and handed back in the forms that each system reads.

tests/stored/marking-1 holds the first release's handout of assignment 1; first-release/, the folder
that it marked two generated students into, with written marks typed into marks.csv; and folder/,
the same students in marks.json's format 1 and marks.csv's format 2; and resubmitted/, a folder of
format 1 with a correction, a PDF and a comment that has no mark. marking-2 is that in format 2.
"""

import csv
import io
import json
import shutil
import zipfile

import nbformat
import pytest

from tools.assignments.__main__ import main
from tools.assignments.running import Runner

from .students import (
    CODE,
    FILE,
    STORED,
    WRITTEN,
    Notebook,
    give,
    grade,
    hand_back,
    moodle,
    rows,
    totals,
    without_a_kernel,
    zipped,
)

pytestmark = pytest.mark.grading

CLASS = {moodle("Ann Ng", 11): Notebook(), moodle("Zoë Ng", 12): Notebook()}


@pytest.fixture(autouse=True)
def _no_kernel(monkeypatch):
    without_a_kernel(monkeypatch)


def test_marking_again_keeps_marks_and_asks_about_changed_work(tmp_path, monkeypatch):
    marks = grade(tmp_path, CLASS)
    give(marks, "Ann Ng", "Zoë Ng", comment="Why invertible?")
    with monkeypatch.context() as patch:
        patch.setattr(Runner, "run", None)  # Unchanged work is not run again.
        assert totals(grade(tmp_path, CLASS)) == {"Ann Ng": "16.0", "Zoë Ng": "16.0"}

    changed = Notebook().set("1-form", source="A better proof.")
    grade(tmp_path, {moodle("Zoë Wu", 12): changed, moodle("Late", 13): Notebook()})
    assert totals(marks) == {"Ann Ng": "16.0", "Late": "", "Zoë Wu": ""}
    assert [rows(marks / "marks.csv")[2][name] for name in WRITTEN] == ["", "2.0", "2.0"]
    assert "Why invertible?" in (marks / "feedback/Zoë Wu_12.txt").read_text("utf-8")
    assert not (marks / "feedback/Zoë Ng_12.txt").exists()
    assert totals(grade(tmp_path, CLASS, "--newest"))["Zoë Ng"] == "16.0"  # It has its mark still.
    assert main(["grade", "2", str(tmp_path / "download.zip"), str(marks)]) == 2


def test_a_corrected_notebook_takes_the_place_of_the_students(tmp_path):
    rivals = {moodle("Ann", 1, "a.ipynb"): Notebook(), moodle("Ann", 1, "b.ipynb"): Notebook(CODE)}
    marks = grade(tmp_path, rivals)
    assert "cannot tell which" in rows(marks / "marks.csv")[0]["problems"]
    (marks / "corrected/Ann_1.ipynb").write_bytes(bytes(Notebook()))
    assert rows(grade(tmp_path, rivals) / "marks.csv")[0]["automatic"] == "10"


def typed_into(marks, cells, **saved_as):
    """marks.csv as a spreadsheet saves it: sorted, with a column added, and these cells typed."""
    with open(marks / "marks.csv", encoding="utf-8-sig", newline="") as file:
        table = list(csv.DictReader(file))
    for (line, heading), value in cells.items():
        table[line][heading] = value
    text = io.StringIO()
    writer = csv.DictWriter(text, ["mine", *table[0]], delimiter=saved_as.get("delimiter", ","))
    writer.writeheader()
    writer.writerows(row | {"mine": "a private note"} for row in reversed(table))
    return text.getvalue().encode(saved_as.get("encoding", "utf-8"))


def test_marks_typed_into_the_table(tmp_path):
    marks = grade(tmp_path, CLASS)
    cells = {(1, "1-form (of 3)"): "2,5", (1, "1-choosing (of 2)"): "1"}
    saved = typed_into(marks, cells, delimiter=";", encoding="cp1252")
    give(marks, "Ann Ng", "Zoë Ng")  # On the page, while the spreadsheet has its older copy open
    grade(tmp_path, CLASS)
    (marks / "marks.csv").write_bytes(saved)
    (marks / "feedback/Ann Ng_11.txt").write_text("My own words")
    assert totals(grade(tmp_path, CLASS)) == {"Ann Ng": "16.0", "Zoë Ng": "15.5"}
    assert {path.read_bytes() for path in marks.glob("edited/*")} == {saved, b"My own words"}


@pytest.mark.parametrize("typed", ["4", "-1", "nan", "2/3", "good"])
def test_a_wrong_mark_in_the_table_changes_nothing(tmp_path, capsys, typed):
    marks = grade(tmp_path, CLASS)
    saved = typed_into(marks, {(0, "1-form (of 3)"): typed, (1, "1-form (of 3)"): "1"})
    (marks / "marks.csv").write_bytes(saved)
    before = (marks / "marks.json").read_bytes()
    assert main(["hand-back", str(marks)]) == 2
    assert f"row 3 ('Ann Ng'): 1-form: {typed!r} is not a mark" in capsys.readouterr().err
    assert (marks / "marks.csv").read_bytes() == saved
    assert (marks / "marks.json").read_bytes() == before


def test_for_moodle(tmp_path, capsys):
    marks = grade(tmp_path, CLASS | {moodle("=n_1_" * 50, 13): Notebook(), "bob.ipynb": Notebook()})
    assert main(["hand-back", str(marks)]) == 2
    give(marks, "Zoë Ng", "=n_1_" * 50, "bob", mark="1.5", comment="Why?")
    (headings, *grades), feedback = hand_back(marks)
    assert {"Identifier", "Grade", "Last modified (grade)"} < set(headings)  # What it insists on
    assert [(row[0], row[1][0], row[headings.index("Grade")]) for row in grades] == [
        ("Participant 13", "'", "14.5"),
        ("Participant 12", "Z", "14.5"),
    ]
    for (name, content), number in zip(feedback.items(), ["13", "12"], strict=True):
        assert name.split("/")[0].split("_")[1:] == [number, "assignsubmission", "file", ""]
        assert "Total: 14.5 of 20" in content.decode()
        assert "1-form: 1.5 of 3\n    Why?" in content.decode()
        assert b"Rubric" not in content
    said = capsys.readouterr().out
    assert "wait for you: 'Ann Ng_11'" in said
    assert "yourself: 'bob'" in said


def test_moodles_own_worksheet_is_filled(tmp_path, capsys):
    marks = grade(tmp_path, CLASS | {moodle("Group A", 13): Notebook()})
    give(marks, "Zoë Ng", "Group A")
    headings = "ID;Vollständiger Name;Bewertung;Bestwertung;Zuletzt geändert (Bewertung);Feedback"
    listed = ["11;Ann Ng;;50,00;-;", '12;Zoë Ng;;50,00;-;"- a\nb"', "13;Other Person;;50,00;-;"]
    text = "\n".join([headings, *(f"Teilnehmer/in{row}" for row in listed)])
    (worksheet := tmp_path / "worksheet.csv").write_text(text, "utf-8-sig")
    assert main(["hand-back", str(marks), "--gradebook", str(worksheet)]) == 2
    assert "Set COLUMN=" in capsys.readouterr().err
    grades, feedback = hand_back(marks, "--gradebook", worksheet, "--column", "Bewertung")
    filled = ["Teilnehmer/in12", "Zoë Ng", "40.0", "50,00", "-", "- a\nb"]
    assert grades == [headings.split(";"), filled]
    assert [name.split("_")[1] for name in feedback] == ["12"]
    assert "'Group A_13'" in capsys.readouterr().out


def test_for_canvas(tmp_path, capsys):
    files = {
        "ngann_LATE_11_900_a.pdf": b"%PDF",
        "ngann_LATE_11_901_my_link.ipynb": Notebook(),
        "anon_12_902_a.zip": zipped({FILE: bytes(Notebook())}),
        "printer_13_903_a.pdf": b"%PDF",
    }
    marks = grade(tmp_path, files)
    give(marks, "ngann", "anon", "printer", mark="1")
    grades, feedback = hand_back(marks)
    assert grades[0] == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Assignment 1"]
    assert [(row[1], row[5]) for row in grades[2:]] == [
        ("12", "13.0"),
        ("11", "13.0"),
        ("13", "8.0"),
    ]
    by_ids = {}
    for name, content in feedback.items():  # As Canvas reads the name
        parts = name.split("_")
        assert parts[0] != "anon"
        assert not parts[-1].startswith("link")
        by_ids[tuple(part for part in parts if part.isdigit())[:2]] = content
    assert set(by_ids) == {("11", "901"), ("12", "902")}
    nbformat.validate(notebook := nbformat.reads(by_ids["11", "901"].decode(), 4))
    assert "Total: 13 of 20" in notebook.cells[0].source
    with zipfile.ZipFile(io.BytesIO(by_ids["12", "902"])) as archive:
        assert b"Total: 13 of 20" in archive.read("feedback.txt")
    assert "from feedback/: 'printer_13'" in capsys.readouterr().out

    (export := tmp_path / "export.csv").write_text(
        "Student,ID,SIS Login ID,Section,Assignment 10 (7),Assignment 1: projection (8)\n"
        ",,,,Manual Posting,\n"
        "    Points Possible,,,,5.00,100.00\n"
        '"Ng, Ann",11,ann,A,3.00,\n'
    )
    grades, _ = hand_back(marks, "--gradebook", export)
    assert [(row[1], row[5]) for row in grades] == [
        ("ID", "Assignment 1: projection (8)"),
        ("", "100.0"),
        ("11", "65.0"),
    ]


def test_canvas_gets_anonymous_feedback_and_no_row(tmp_path):
    marks = grade(tmp_path, {"LATE_anon_aB3dE_901_a.ipynb": Notebook()})
    give(marks, "anon_aB3dE")
    grades, feedback = hand_back(marks)
    assert len(grades) == 2
    assert [name.split("_")[:3] for name in feedback] == [["anon", "aB3dE", "901"]]


STORED_CLASS = {"ann.ipynb": Notebook(), f"bob/{FILE}": Notebook()}


def test_the_first_releases_folder_keeps_its_marks(tmp_path):
    shutil.copytree(STORED / "first-release", tmp_path / "marks")
    assert totals(grade(tmp_path, STORED_CLASS)) == {"ann": "16.5", "bob": "14.0"}
    kept = {path.read_bytes() for path in tmp_path.glob("marks/edited/*")}
    assert kept == {path.read_bytes() for path in STORED.glob("first-release/**/*.*")}


def test_a_stored_folder_opens_whole(tmp_path, capsys):
    marks = shutil.copytree(STORED / "folder", tmp_path / "marks")
    grades, feedback = hand_back(marks)
    assert grades[1:] == [["ann", "16.5"], ["bob", "14.0"]]
    assert "1-form: 2.5 of 3\n    Say why τ is unique." in feedback["ann.txt"].decode()
    assert totals(grade(tmp_path, STORED_CLASS)) == {"ann": "16.5", "bob": "14.0"}

    stored = json.loads((marks / "marks.json").read_bytes())
    for content, message in [(json.dumps(stored | {"format": 99}), "format 99"), ("{", "damaged")]:
        (marks / "marks.json").write_text(content)
        assert main(["hand-back", str(marks)]) == 2
        assert message in capsys.readouterr().err
