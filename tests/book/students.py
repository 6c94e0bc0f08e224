"""Generated submissions for assignment 1, with the things that students do to a notebook."""

import base64
import copy
import csv
import io
import json
import shutil
import subprocess
import sys
import zipfile
from itertools import pairwise
from pathlib import Path

from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from PIL import Image

from tools.assignments import masters
from tools.assignments.__main__ import main
from tools.assignments.markbook import Markbook
from tools.assignments.running import Outcome, Runner
from tools.assignments.worker import CIRCUMSTANCES

FILE = "1-projection-and-gamma.ipynb"
MASTER = masters.read(masters.find("1"))
SOLVED = {masters.name_of(cell): cell.source for cell in MASTER.cells}
STORED = Path(__file__).parents[1] / "stored" / "marking-1"
FIRST_HANDOUT = STORED / "handout.json"  # The first release's, with fewer checks than today's
CODE = ["1-projection", "1-residuals", "1-choice"]
WRONG = SOLVED["1-choice"].replace("np.argmin", "np.argmax")
WRITTEN = ["1-form", "1-shortcut", "1-experiment"]
# Some containers have bubblewrap, and refuse it the namespaces that it needs.
_TRIAL = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
HAS_SANDBOX = sys.platform == "darwin" or bool(
    shutil.which("bwrap") and subprocess.run(_TRIAL, capture_output=True).returncode == 0
)


def png(colour="red"):
    Image.new("RGB", (40, 30), colour).save(content := io.BytesIO(), "png")
    return content.getvalue()


def bundle(picture):
    return {"image/png": base64.b64encode(picture).decode()}


def zipped(files, compression=zipfile.ZIP_DEFLATED, day=None):
    with zipfile.ZipFile(content := io.BytesIO(), "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name, (2025, 3, day, 9, 0, 0)) if day else name, data)
    return content.getvalue()


class Notebook:
    """The first release's handout, with the right code and some text in each place for it."""

    def __init__(self, solved=CODE + WRITTEN):
        self.cells = json.loads(FIRST_HANDOUT.read_bytes())["cells"]
        for cell in self.cells:
            cell["source"] = "".join(cell["source"])
        for name in solved:
            self[name]["source"] = SOLVED[name] if name in CODE else f"My answer to {name}."

    def place(self, name):
        ids = [cell["metadata"].get("nbgrader", {}).get("grade_id") for cell in self.cells]
        return ids.index(name)

    def __getitem__(self, name):
        return self.cells[self.place(name)]

    def set(self, name, **fields):
        self[name].update(fields)
        return self

    def after(self, name, *cells):
        """Add cells. A string is a markdown cell, and None stands for the notebook's end."""
        place = self.place(name) + 1 if name else len(self.cells)
        self.cells[place:place] = [new_markdown_cell(c) if isinstance(c, str) else c for c in cells]
        return self

    def copy_of(self, name, **fields):
        return copy.deepcopy(self[name]) | fields

    def delete(self, name):
        del self.cells[self.place(name)]
        return self

    def split(self, name, *lines, keep_metadata=True):
        text, cuts = self[name]["source"].split("\n"), [0, *lines, None]
        first, *rest = ("\n".join(text[a:b]) for a, b in pairwise(cuts))
        extra = {} if keep_metadata else {"metadata": {}}
        pieces = [self.copy_of(name, source=source, **extra) for source in rest]
        return self.set(name, source=first).after(name, *pieces)

    def without_metadata(self):
        self.cells = [cell | {"metadata": {}, "id": "new"} for cell in self.cells]
        return self

    def __bytes__(self):
        return json.dumps({"cells": self.cells, "nbformat": 4, "nbformat_minor": 5}).encode()


def plot(picture):
    outputs = [
        new_output("stream", text="seed 0: 0.013\n"),
        new_output("display_data", data=bundle(picture) | {"text/plain": "<Figure>"}),
    ]
    return new_code_cell("plt.loglog(gammas, errors)", outputs=outputs)


def without_a_kernel(monkeypatch):
    """Run submissions in this process, which is far quicker. test_assignments.py does not."""

    def outcome(source, names):
        try:
            exec(source.replace("%pip", "# pip"), names)
        except Exception as error:
            return Outcome(f"{type(error).__name__}: {error}", isinstance(error, CIRCUMSTANCES))
        return Outcome()

    def run(self, sources):
        names = {}
        return [outcome(source, names) for source in sources]

    monkeypatch.setattr(Runner, "run", run)
    monkeypatch.setattr(Runner, "check", lambda self, secret: None)


def moodle(name, number, file=FILE):
    return f"{name}_{number}_assignsubmission_file/{file}"


def grade(folder, files, *options, day=None):
    """Mark a download of these files into folder/marks, and return that."""
    content = zipped({name: bytes(x) for name, x in files.items()}, day=day)
    (folder / "download.zip").write_bytes(content)
    return grade_path(folder, folder / "download.zip", *options)


def grade_path(folder, download, *options):
    assert main(["grade", "1", str(download), str(folder / "marks"), *options]) == 0
    return folder / "marks"


def give(marks, *names, mark="2", comment=""):
    """Give these students the mark for all that waits."""
    with Markbook.editing(marks) as book:
        for result in book.results():
            for name in book.waiting(result) if result.student.name in names else []:
                book.give(result.student.key, name, mark, result.answers[name].digest)
                book.comment(result.student.key, name, comment, result.answers[name].digest)


def totals(marks):
    return {row["student"]: row["total"] for row in rows(marks / "marks.csv")}


def hand_back(marks, *options):
    """The rows of grades.csv, and the files of feedback.zip."""
    assert main(["hand-back", str(marks), *map(str, options)]) == 0
    with zipfile.ZipFile(marks / "upload/feedback.zip") as archive:
        feedback = {name: archive.read(name) for name in archive.namelist()}
    text = (marks / "upload/grades.csv").read_bytes().decode()
    return list(csv.reader(io.StringIO(text, newline=""))), feedback


def rows(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return [{k.split(" (of")[0]: x for k, x in row.items()} for row in csv.DictReader(file)]
