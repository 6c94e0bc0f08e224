import csv
import json
import re

import nbformat
import pytest

from tools.assignments import masters
from tools.assignments.__main__ import main, release

from .students import HAS_SANDBOX

pytestmark = pytest.mark.grading

# For each assignment: a plausible wrong answer, as an answer cell's new text, and what it loses.
WRONG = {
    "1": {
        "clip and renormalise": (
            "projection",
            "def weighted_projection(y, w): return y.clip(0) / y.clip(0).sum()",
            {"projection-with-equal-weights", "projection-with-any-weights"},
        ),
        "hard-coded": (
            "projection",
            "def weighted_projection(y, w): return np.array([0.75, 0.25, 0][: len(y)])",
            {"projection-with-equal-weights", "projection-with-any-weights"},
        ),
        "the library's": (
            "projection",
            "def weighted_projection(y, w): return rkseg.project_simplex(y)",
            {"projection-with-any-weights"},
        ),
    },
    "2": {
        "random chords": (
            "witness",
            "def find_witness(energy, pixels):\n"
            "    pairs = np.random.default_rng(0).random((2000, 2, pixels))\n"
            "    return next((p for p in pairs if is_witness(energy, p)), None)",
            {"a-narrow-witness"},
        ),
    },
    "3": {
        "printed update": (
            "advantage",
            "def advantage(mask, u, lam, sigma):\n"
            "    return 2 * (u[1] - u[0]) + lam * (2 * rkseg.smooth(mask, sigma=sigma) - 1)",
            {"advantage-is-the-slope", "solver"},
        ),
    },
    "4": {"strokes alone": ("own", "my_loss = losses.partial_cross_entropy", {"it-learns"})},
    "5": {
        "hard-coded": (
            "concave",
            "def is_concave(prices): return prices.max() == 1",
            {"concavity-test"},
        ),
    },
}


def changed(master, **sources):
    notebook = nbformat.from_dict(json.loads(json.dumps(master)))
    for cell in notebook.cells:
        cell.source = sources.get((masters.name_of(cell) or "")[2:], cell.source)
    return notebook


def hand_in(path, notebook):
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)


def graded(folder, number, *options):
    options += () if HAS_SANDBOX else ("--unconfined",)
    assert main(["grade", number, str(folder / "in"), str(folder / "out"), *options]) == 0
    with open(folder / "out/marks.csv", encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def lost(row):
    return {name.split()[0][2:] for name, x in row.items() if "(of" in name and x and not float(x)}


@pytest.mark.parametrize("number", WRONG)
def test_marks(tmp_path, number):
    master = masters.read(masters.find(number))
    hand_in(tmp_path / "in/master.ipynb", master)
    hand_in(tmp_path / "in/untouched.ipynb", masters.for_students(master))
    for student, (cell, source, _) in WRONG[number].items():
        hand_in(tmp_path / f"in/{student}.ipynb", changed(master, **{cell: source}))
    rows = graded(tmp_path, number)
    assert float(rows["master"]["automatic"]) == float(rows["master"]["out of"]) > 0
    assert not lost(rows["master"])
    assert {float(x) for name, x in rows["untouched"].items() if "(of" in name} == {0}
    for student, (_, _, checks) in WRONG[number].items():
        assert lost(rows[student]) == checks
        feedback = (tmp_path / f"out/feedback/{student}.txt").read_text("utf-8")
        assert len(re.findall(r": 0 of \d\n +\w+Error: ", feedback)) == len(checks)
    sheet = (tmp_path / "out/to-mark.txt").read_text("utf-8")
    assert sheet.count("\nRubric: ") == sheet.count("--- master") > 1
    assert "--- untouched" not in sheet


def test_a_broken_submission_costs_only_its_own_marks(tmp_path):
    path = masters.find("1")
    master, name, folder = masters.read(path), f"{path.stem}.ipynb", tmp_path / "in"
    loop = "def choose_gamma(*_):\n    while True: print('again')"
    hand_in(folder / "a loop" / name, changed(master, choice=loop))
    hand_in(folder / "b crash" / name, changed(master, choice="import os; os._exit(1)"))
    hand_in(folder / "c renamed/final (2).ipynb", master)
    hand_in(folder / "d corrupt" / name, master)
    (folder / "d corrupt" / name).write_bytes((folder / "d corrupt" / name).read_bytes()[:900])
    (folder / "e empty").mkdir()
    (folder / "a loop.html").write_text("A printout is not another student.")
    hand_in(folder / "f other/work.ipynb", masters.read(masters.find("2")))
    without_checks = changed(masters.for_students(master), choosing="pass")
    without_checks.cells = [
        c for c in without_checks.cells if masters.name_of(c) != "1-whole-groups"
    ]
    hand_in(folder / "g no checks" / name, without_checks)
    helper = changed(master, choice="choose_gamma = refitted")
    place = [masters.name_of(cell) for cell in master.cells].index("1-choice")
    source = master.cells[place].source.replace("def choose_gamma", "def mine")
    helper.cells.insert(place, nbformat.v4.new_code_cell(source))
    helper.cells[place].source += "\nrefitted = mine"  # A name that a hidden check also uses
    helper.cells.insert(2, helper.cells.pop(place))
    helper.cells += [nbformat.v4.new_markdown_cell("My answer goes on.")]
    hand_in(folder / "=1+1, Zoë/blank.ipynb", masters.for_students(master))
    for cell in helper.cells:
        cell.metadata = {}
    (folder / "=1+1, Zoë" / name).write_text(nbformat.writes(helper), "utf-8-sig", newline="\r\n")

    rows = graded(tmp_path, "1", "--seconds", "10")
    assert {student: float(row["automatic"]) for student, row in rows.items()} == {
        "'=1+1, Zoë": 10,
        "a loop": 8,
        "b crash": 8,
        "c renamed": 10,
        "d corrupt": 0,
        "e empty": 0,
        "f other": 0,
        "g no checks": 0,
    }
    causes = [
        "not blank.ipynb",
        "10 seconds",
        "crashed",
        r"final \(2\)",
        "corrupt",
        "no notebook",
        "none of",
        "^$",
    ]
    for row, cause in zip(rows.values(), causes, strict=True):
        assert re.search(cause, row["problems"])
    assert "My answer goes on." in (tmp_path / "out/to-mark.txt").read_text("utf-8")
    assert (
        main(["grade", "1", str(folder), str(folder), "--unconfined"]) == 2
    )  # Not a folder of marks


def test_students_get_no_solution_hidden_test_or_rubric(tmp_path):
    release(tmp_path)
    for path in masters.paths():
        cells = nbformat.read(tmp_path / f"{path.stem}.ipynb", 4).cells
        shown = "\n".join(cell.source for cell in cells)
        assert not re.search("BEGIN|HIDDEN|Rubric", shown)
        text = path.read_text(encoding="utf-8")
        secrets = re.findall(
            r'(?:### BEGIN [A-Z ]+|"points": \d}\n)\n(.*?)(?:### END|Rubric)', text, re.S
        )
        assert len(secrets) > 8
        for secret in secrets:
            assert max(secret.splitlines(), key=len).strip() not in shown


def test_releasing_spares_a_students_work(tmp_path):
    release(tmp_path)
    path = next(tmp_path.glob("3-*"))
    path.write_text(work := path.read_text("utf-8").replace("YOUR ANSWER", "My answer"), "utf-8")
    with pytest.raises(ValueError, match="your own edits"):
        release(tmp_path)
    assert path.read_text("utf-8") == work
