"""Moodle's and Canvas's downloads are taken as they come, and archives within limits."""

import zipfile

import pytest

from tools.assignments import archives, downloads
from tools.assignments.__main__ import main

from .students import FILE, Notebook, grade, moodle, rows, without_a_kernel, zipped

pytestmark = pytest.mark.grading

LAYOUTS = {
    "Moodle": {
        "Zoë O'Neil-Ng_12_assignsubmission_file/a.ipynb": ("Zoë O'Neil-Ng", "12", "a.ipynb"),
        "Zoë O'Neil-Ng_12_assignsubmission_onlinetext/onlinetext.html": (
            "Zoë O'Neil-Ng",
            "12",
            "onlinetext.html",
        ),
        "Same Name_13_assignsubmission_file/x/a.ipynb": ("Same Name", "13", "x/a.ipynb"),
        "Same Name_14_assignsubmission_file_/a.ipynb": ("Same Name", "14", "a.ipynb"),
    },
    "Moodle, without folders": {
        "Ann_12_assignsubmission_file_hw_1_2_a.ipynb": ("Ann", "12", "hw_1_2_a.ipynb"),
        "Ann_12_assignsubmission_file_b.pdf": ("Ann", "12", "b.pdf"),
        "Participant_13_assignsubmission_file_a.ipynb": ("Participant", "13", "a.ipynb"),
    },
    "Canvas": {
        "ngzoë_12_901_1_2_a.ipynb": ("ngzoë", "12", "1_2_a.ipynb"),
        "ngzoë_12_902_a.pdf": ("ngzoë", "12", "a.pdf"),
        "de_la_o_LATE_13_903_a b.ipynb": ("de_la_o", "13", "a b.ipynb"),
        "typist_14_text.html": ("typist", "14", "text.html"),
        "emailed.ipynb": ("emailed", "", "emailed.ipynb"),
    },
    "Canvas, with numbers in names": {
        "student_01_4101_70901_a.ipynb": ("student_01", "4101", "a.ipynb"),
        "student_10_4110_70902_a.ipynb": ("student_10", "4110", "a.ipynb"),
        "student_11_LATE_4111_70903_1_a.ipynb": ("student_11", "4111", "1_a.ipynb"),
        "student_12_4112_text.html": ("student_12", "4112", "text.html"),
        "ngann_4113_70904_20251234_a.ipynb": ("ngann", "4113", "20251234_a.ipynb"),
        "ngbob_4114_70905_1_a.ipynb": ("ngbob", "4114", "1_a.ipynb"),
    },
    "Canvas, with a number in every name": {
        "student_1_4101_70901_a.ipynb": ("student_1", "4101", "a.ipynb"),
        "student_2_4102_70902_a.ipynb": ("student_2", "4102", "a.ipynb"),
    },
    "Canvas, anonymous": {
        "anon_aB3dE_901_a.ipynb": ("anon_aB3dE", "", "a.ipynb"),
        "LATE_anon_12345_902_a.ipynb": ("anon_12345", "", "a.ipynb"),
    },
    "names that only look like Canvas's": {
        "ann_2025_1_a.ipynb": ("ann_2025_1_a", "", "ann_2025_1_a.ipynb"),
        "bob_2025_1_a.ipynb": ("bob_2025_1_a", "", "bob_2025_1_a.ipynb"),
    },
    "a plain class": {
        "ann/a.ipynb": ("ann", "", "a.ipynb"),
        "ann.html": ("ann", "", "ann.html"),
        "ann.ipynb": ("ann.ipynb", "", "ann.ipynb"),
        "bob.pdf": ("bob", "", "bob.pdf"),
    },
}


def found(download):
    return {
        entry.read().decode(): (student.name, student.id, "/".join(entry.parts))
        for student, entries in downloads.students(download)
        for entry in entries
        if entry.read
    }


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_file_goes_to_its_student(tmp_path, layout):
    files = {name: name for name in LAYOUTS[layout]}
    (download := tmp_path / "download.zip").write_bytes(zipped(files))
    assert found(download) == LAYOUTS[layout]
    students = [student for student, _ in downloads.students(download)]
    assert len(students) == len({owner[:2] for owner in LAYOUTS[layout].values()})
    assert sum(student.late for student in students) == sum("LATE" in name for name in files)

    with zipfile.ZipFile(download) as archive:
        archive.extractall(tmp_path / "unzipped")
    assert found(tmp_path / "unzipped") == LAYOUTS[layout]

    again = {f"class/{name}": name for name in files} | {"__MACOSX/class/._a.ipynb": "litter"}
    download.write_bytes(zipped(again))
    assert found(download) == LAYOUTS[layout]


def test_names_in_utf8_without_the_flag(tmp_path):
    content = zipped({moodle("Zo??", 1): "x"}).replace(b"Zo??", "Zoë".encode())
    (tmp_path / "a.zip").write_bytes(content)
    assert found(tmp_path / "a.zip")["x"][0] == "Zoë"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "there is no"),
        (zipped({"a": "b"})[:-30], "Download it again"),
        (zipped({}), "has no"),
    ],
)
def test_a_bad_download_leaves_nothing_behind(tmp_path, capsys, content, message):
    if content:
        (tmp_path / "a.zip").write_bytes(content)
    assert main(["grade", "1", str(tmp_path / "a.zip"), str(tmp_path / "marks")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "marks").exists()


def test_one_students_archive_stops_nobody(tmp_path, monkeypatch):
    without_a_kernel(monkeypatch)
    monkeypatch.setattr(archives, "MOST_BYTES", 1_000_000)
    work = bytes(Notebook())
    nested = zipped({"b.zip": zipped({FILE: work})})
    locked = bytearray(zipped({FILE: work}))
    locked[locked.rindex(b"PK\x01\x02") + 8] |= 1
    handed_in = {
        "from a Mac": (zipped({f"hw/{FILE}": work, f"hw/.ipynb_checkpoints/{FILE}": "{"}), 10, ""),
        "from Windows": (zipped({f"hw\\{FILE}": work, "hw\\.hidden\\a.ipynb": "{"}), 10, ""),
        "twice the same": (zipped({f"a/{FILE}": work, f"b/{FILE}": work}), 10, ""),
        "a zip in a zip": (nested, 10, ""),
        "climbs": (zipped({f"../../../{FILE}": work, f"{tmp_path}/outside.txt": "x"}), 10, ""),
        "large data": (zipped({"a.bin": bytes(2_000_000), FILE: work}), 10, "past the limit"),
        "many files": (zipped({f"{n}": "" for n in range(1100)} | {FILE: work}), 10, "the limit"),
        "too large": (zipped({FILE: work + b" " * 2_000_000}), 0, "past the limit"),
        "too deep": (zipped({"a.zip": nested}), 0, "too many zips"),
        "cut short": (nested[:-40], 0, "not a whole zip"),
        "locked": (bytes(locked), 0, "password"),
        "bzip2": (zipped({FILE: work}, zipfile.ZIP_BZIP2), 0, "compression"),
        "n" * 253: (nested, 10, ""),
        "é" * 253: (nested, 10, ""),
    }
    files = {moodle(who, n, "a.zip"): x[0] for n, (who, x) in enumerate(handed_in.items())}
    (folder := tmp_path / "a" / "b").mkdir(parents=True)
    marks = grade(folder, files)
    table = {row["student"]: row for row in rows(marks / "marks.csv")}
    for who, (_, automatic, problem) in handed_in.items():
        assert float(table[who]["automatic"]) == automatic
        assert problem in table[who]["problems"]
        assert bool(problem) == bool(table[who]["problems"])
        assert (table[who]["1-choosing"] == "") == (automatic == 0)
    assert len(list(marks.glob("feedback/*"))) == len(handed_in)
    outside = {p for p in tmp_path.rglob("*") if p.is_file() and marks not in p.parents}
    assert outside == {folder / "download.zip"}


def test_a_folder_with_a_name_of_253_characters(tmp_path, monkeypatch):
    without_a_kernel(monkeypatch)
    for name in ("a" * 253, "a" * 252 + "b", "z"):
        (tmp_path / "in" / name).mkdir(parents=True)
        (tmp_path / "in" / name / FILE).write_bytes(bytes(Notebook()))
    assert main(["grade", "1", str(tmp_path / "in"), str(tmp_path / "out")]) == 0
    assert [row["automatic"] for row in rows(tmp_path / "out/marks.csv")] == ["10"] * 3
    assert len(list(tmp_path.glob("out/feedback/*"))) == 3
