"""A mark and its comment belong to the work that they were given for, and the newest work wins."""

import shutil
import textwrap

import pytest

from tools.assignments import masters
from tools.assignments.markbook import Markbook

from .students import (
    FILE,
    STORED,
    WRITTEN,
    WRONG,
    Notebook,
    give,
    grade,
    grade_path,
    hand_back,
    moodle,
    rows,
    totals,
    without_a_kernel,
    zipped,
)

pytestmark = pytest.mark.grading

ANN, PDF = moodle("Ann", 1), moodle("Ann", 1, "proofs.pdf")
ONLINE = "Ann_1_assignsubmission_onlinetext/onlinetext.html"
FAILING = Notebook().set("1-choice", source=WRONG)
SEE = Notebook().set("1-form", source="See elsewhere.")


@pytest.fixture(autouse=True)
def _no_kernel(monkeypatch):
    without_a_kernel(monkeypatch)


def automatic(marks):
    return {row["student"]: float(row["automatic"]) for row in rows(marks / "marks.csv")}


def feedback(marks):
    return (marks / "feedback/Ann_1.txt").read_text("utf-8")


ELSEWHERE = {
    "a PDF": lambda words: {ANN: SEE, PDF: words},
    "online text": lambda words: {ANN: SEE, ONLINE: words},
    "a PDF in a zip": lambda words: {ANN: SEE, moodle("Ann", 1, "a.zip"): zipped({"a.pdf": words})},
    "a broken zip": lambda words: {ANN: SEE, moodle("Ann", 1, "a.zip"): words},
    "the notebook's end": lambda words: {ANN: Notebook().after(None, words.decode())},
    "text beside code": lambda words: {ANN: Notebook().after("1-projection", words.decode())},
}


@pytest.mark.parametrize("where", ELSEWHERE)
def test_a_mark_goes_with_all_that_the_answer_may_refer_to(tmp_path, capsys, where):
    marks = grade(tmp_path, first := ELSEWHERE[where](b"A proof."))
    give(marks, "Ann", comment="Why?")
    hand_back(marks)
    assert totals(grade(tmp_path, first)) == {"Ann": "16.0"}
    assert (marks / "upload/grades.csv").exists()
    assert "Changed" not in capsys.readouterr().out

    grade(tmp_path, ELSEWHERE[where](b"Another proof."))
    [row] = rows(marks / "marks.csv")
    assert (row["1-form"], row["automatic"]) == ("", "10")
    assert "changed since you marked it: 1-form" in row["problems"]
    assert "Why?" not in feedback(marks)
    assert "Changed since the last grading:\n  'Ann_1': 1-form" in capsys.readouterr().out
    assert not (marks / "upload").exists()
    assert len(list(marks.glob("outdated/*"))) == 2


def test_marks_stay_with_answers_that_did_not_change(tmp_path):
    marks = grade(tmp_path, {ANN: FAILING, PDF: b"A proof."})
    give(marks, "Ann")
    again = zipped({"hw/new.ipynb": bytes(Notebook()), "hw/proofs.pdf": b"A proof."})
    [row] = rows(grade(tmp_path, {moodle("Ann", 1, "a.zip"): again}) / "marks.csv")
    assert [row[name] for name in [*WRITTEN, "1-choosing"]] == ["2.0", "2.0", "2.0", ""]


def test_a_comment_on_failed_code_does_not_go_out_with_the_fix(tmp_path):
    marks = grade(tmp_path, {ANN: FAILING})
    with Markbook.editing(marks) as book:
        [ann] = book.results()
        book.comment(ann.student.key, "1-choosing", "Use argmin.", ann.answers["1-choosing"].digest)
    assert "Use argmin." in feedback(grade(tmp_path, {ANN: FAILING}))
    assert "1-choosing: 2 of 2\n1-experiment" in feedback(grade(tmp_path, {ANN: Notebook()}))


def test_a_changed_mark_withdraws_the_upload(tmp_path):
    marks = grade(tmp_path, {ANN: Notebook()})
    give(marks, "Ann")
    hand_back(marks)
    with Markbook.editing(marks) as book:
        [ann] = book.results()
        book.give(ann.student.key, "1-form", "3", ann.answers["1-form"].digest)
    assert not (marks / "upload").exists()


def test_an_old_copy_of_the_table_does_not_mark_new_work(tmp_path, capsys):
    marks = grade(tmp_path, {ANN: SEE})
    typed = (marks / "marks.csv").read_bytes().replace(b',2,"",', b",2,1,", 1)
    give(grade(tmp_path, {ANN: Notebook()}), "Ann")
    (marks / "marks.csv").write_bytes(typed)
    assert hand_back(marks)[0][1][2] == "16.0"
    assert "1-form 1 (not counted" in capsys.readouterr().out


def test_a_correction_is_for_one_submission(tmp_path):
    broken = Notebook().set("1-choice", source="def choose_gamma(:")
    marks = grade(tmp_path, {ANN: broken})
    give(marks, "Ann", mark="1")
    (marks / "corrected/Ann_1.ipynb").write_bytes(bytes(FAILING))
    [row, _] = rows(grade(tmp_path, {moodle("Bob", 2): SEE}) / "marks.csv")
    assert "repaired" in row["problems"]
    assert row["1-form"] == "1.0"
    [row, _] = rows(grade(tmp_path, {ANN: Notebook()}) / "marks.csv")
    assert "repaired" not in row["problems"]
    assert row["1-form"] == "1.0"
    assert "AssertionError" not in feedback(marks)
    assert [path.read_bytes() for path in marks.glob("outdated/Ann_1*")] == [bytes(FAILING)]


@pytest.mark.parametrize("days", [(1, 2, 1), (None, None, None), (1, 2, 3)])
def test_an_earlier_download_does_not_come_back(tmp_path, capsys, days):
    for notebook, day in zip([FAILING, Notebook(), FAILING], days, strict=True):
        marks = grade(tmp_path, {ANN: notebook}, day=day)
    assert automatic(marks) == {"Ann": 10}
    assert "not used:\n  'Ann_1'" in capsys.readouterr().out
    assert automatic(grade(tmp_path, {ANN: FAILING}, "--newest")) == {"Ann": 8}


def test_downloads_may_be_graded_in_any_order(tmp_path):
    grade(tmp_path, {ANN: Notebook()}, day=2)
    marks = grade(tmp_path, {ANN: FAILING, moodle("Bob", 2): FAILING}, day=1)
    assert automatic(marks) == {"Ann": 10, "Bob": 8}


def test_canvas_numbers_tell_which_is_newer(tmp_path):
    for number, notebook, mark in [
        (902, FAILING, 8),
        (901, SEE, 8),
        (903, SEE, 10),
        (904, FAILING, 8),
    ]:
        marks = grade(tmp_path, {f"ann_11_{number}_a.ipynb": notebook})
        assert automatic(marks) == {"ann": mark}


CANVAS = {"ann_11_901_a.ipynb": FAILING, "bob_12_902_a.ipynb": FAILING}


@pytest.mark.parametrize(
    "name", ["ann_LATE_11_950_a.ipynb", "ann_11_950_a.ipynb", "ann_11_950_a.zip"]
)
@pytest.mark.parametrize("how", ["alone", "in a folder", "in two", "zipped"])
def test_one_late_file_from_canvas(tmp_path, name, how):
    grade(tmp_path, CANVAS)
    content = zipped({FILE: bytes(SEE)}) if name.endswith(".zip") else bytes(SEE)
    (folder := tmp_path / "late" / "ann").mkdir(parents=True)
    (folder / name).write_bytes(content)
    (tmp_path / "late.zip").write_bytes(zipped({name: content}))
    paths = {"alone": folder / name, "in a folder": folder, "in two": folder.parent}
    marks = grade_path(tmp_path, paths.get(how, tmp_path / "late.zip"))
    assert automatic(marks) == {"ann": 10, "bob": 8}
    assert automatic(grade(tmp_path, CANVAS)) == {"ann": 10, "bob": 8}


@pytest.mark.parametrize("folder", ["", "late/"])
def test_a_late_file_put_with_the_first_download(tmp_path, folder):
    marks = grade(tmp_path, CANVAS | {f"{folder}ann_LATE_11_950_a-1.ipynb": SEE})
    assert automatic(marks) == {"ann": 10, "bob": 8}


def test_one_students_folder_from_moodle(tmp_path):
    grade(tmp_path, {ANN: FAILING})
    (notebook := tmp_path / ANN).parent.mkdir()
    notebook.write_bytes(bytes(SEE))
    assert automatic(grade_path(tmp_path, notebook.parent)) == {"Ann": 10}


def test_a_mended_master_marks_everyone_again(tmp_path, monkeypatch):
    marks = grade(tmp_path, {ANN: FAILING})
    give(marks, "Ann")
    master = masters.read(masters.find("1"))
    cells = {masters.name_of(cell): cell for cell in master.cells}
    cells["1-choosing"].source = "if False:\n" + textwrap.indent(cells["1-choosing"].source, " ")
    cells["1-form"].metadata.nbgrader.points = 1
    monkeypatch.setattr(masters, "read", lambda path: master)
    [row, _] = rows(grade(tmp_path, {moodle("Bob", 2): SEE}) / "marks.csv")
    assert [row[name] for name in ("1-choosing", "1-form", "1-shortcut")] == ["2", "", "2.0"]


@pytest.mark.parametrize("stored", [STORED / "resubmitted", STORED.with_name("marking-2")])
def test_a_stored_folder_goes_on_with_its_marks(tmp_path, stored):
    marks = shutil.copytree(stored, tmp_path / "marks")
    ann = Notebook().after(None, "More on tiles.")
    for _ in range(2):
        grades, files = hand_back(marks)
        assert [row[2] for row in grades[1:]] == ["16.0", "14.0"]
        assert b"1-choosing: 0 of 2" in (bob := files["Bob_2_assignsubmission_file_/feedback.txt"])
        assert b"Use argmin." in bob
        grade(tmp_path, {ANN: ann, PDF: b"A proof.", moodle("Bob", 2): b"{"})
    grade(tmp_path, {ANN: ann.set("1-form", source="Better."), PDF: b"A proof."})
    assert [rows(marks / "marks.csv")[0][name] for name in WRITTEN] == ["", "2.0", "2.0"]
    grade(tmp_path, {ANN: ann, PDF: b"Another proof.", moodle("Bob", 2): Notebook()})
    assert totals(marks) == {"Ann": "", "Bob": "16.0"}
    assert rows(marks / "marks.csv")[0]["1-shortcut"] == ""
