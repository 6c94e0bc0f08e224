"""An answer is found wherever a student left it, or else a person is asked. Never a silent 0."""

import copy
import json
import random
import textwrap

import pytest
from nbformat.v4 import new_code_cell as code

from tools.assignments import marking
from tools.assignments.locating import Handout
from tools.assignments.records import Result, Student
from tools.assignments.running import Runner

from .students import (
    CODE,
    FILE,
    MASTER,
    SOLVED,
    WRITTEN,
    WRONG,
    Notebook,
    bundle,
    plot,
    png,
    without_a_kernel,
)

pytestmark = pytest.mark.grading

HANDOUT = Handout(MASTER)


@pytest.fixture(autouse=True)
def _no_kernel(monkeypatch):
    without_a_kernel(monkeypatch)


def marked(notebook, **others):
    files = {FILE: bytes(notebook)} | {name.replace("_", "."): x for name, x in others.items()}
    result = Result(Student("a student"), dict.fromkeys(files, ""))
    marking.mark(
        result, files, HANDOUT, FILE, Runner(60, None), lambda content, suffix: content.hex()
    )
    return result


def automatic(result):
    return [answer.mark for name, answer in result.answers.items() if name not in WRITTEN]


def texts(result, question):
    return [block.text.strip() for block in result.blocks if block.question == question]


def retyped(notebook):
    for name in CODE + WRITTEN:
        notebook[name]["metadata"] = {}
    return notebook


def moved(notebook, name, to):
    cell = notebook[name]
    return notebook.delete(name).after(to, cell)


def typed_above(notebook, name, distance):
    notebook.cells[notebook.place(name) - distance]["source"] += f"\n\nMy answer to {name}."
    return notebook


def but(name):
    return Notebook([other for other in CODE + WRITTEN if other != name])


BLANK = Notebook([])
FOUND = {
    "as it should be": Notebook(),
    "every answer retyped": retyped(Notebook()),
    "no metadata": Notebook().without_metadata(),
    "no metadata, and a cell added": but("1-form")
    .after("1-form", "My answer to 1-form.")
    .without_metadata(),
    "code split": Notebook().split("1-residuals", 4),
    "code split twice": Notebook().split("1-residuals", 2, 6),
    "code split, the rest unnamed": Notebook().split("1-residuals", 6, keep_metadata=False),
    "a given cell and a check split": Notebook().split("1-setup", 2).split("1-choosing", 1),
    "a blank copy after it": Notebook().after("1-choice", BLANK["1-choice"]),
    "a blank copy before it": but("1-choice").after("1-choice", Notebook()["1-choice"]),
    "a broken draft, then a copy": Notebook()
    .set("1-choice", source="def choose_gamma(:")
    .after("1-choice", Notebook()["1-choice"]),
    "a scratch copy at the end": Notebook().after(
        "1-choosing", BLANK.copy_of("1-projection", source="y = 1")
    ),
    "another answer's cell pasted": Notebook()
    .delete("1-choice")
    .after("1-whole-groups", BLANK.copy_of("1-projection", source=SOLVED["1-choice"])),
    "another question's cell pasted": but("1-shortcut").after(
        "1-shortcut", BLANK.copy_of("1-form", source="My answer to 1-shortcut.")
    ),
    "text copied": Notebook().after("1-form", Notebook()["1-form"]),
    "code at the end": but("1-projection").after(None, code(SOLVED["1-projection"])),
    "code moved below its check": moved(Notebook(), "1-choice", "1-choosing"),
    "code as markdown": Notebook().set("1-choice", cell_type="markdown"),
    "code as raw": Notebook().set("1-choice", cell_type="raw"),
    "code in a fence": but("1-choice").after(
        "1-choice", f"Here:\n```python\n{SOLVED['1-choice']}\n```"
    ),
    "code in its check": but("1-choice").set("1-choosing", source=SOLVED["1-choice"]),
    "two answers merged": Notebook()
    .set("1-residuals", source=f"{SOLVED['1-residuals']}\n{SOLVED['1-choice']}")
    .delete("1-choice"),
    "text as code": Notebook().set("1-form", cell_type="code"),
    "text in the question": typed_above(but("1-form"), "1-form", 2),
    "text under the marks": typed_above(but("1-form"), "1-form", 1),
    "checks deleted": Notebook().delete("1-choosing").delete("1-single-pixels"),
    "an import in the given cell": Notebook()
    .set("1-setup", source=SOLVED["1-setup"] + "\nfrom numpy import argmin")
    .set("1-choice", source=SOLVED["1-choice"].replace("np.argmin", "argmin")),
    "an install from Colab": Notebook().set("1-choice", source="%pip list\n" + SOLVED["1-choice"]),
}


@pytest.mark.parametrize("what", FOUND)
def test_an_answer_is_found(what):
    result = marked(FOUND[what])
    assert automatic(result) == [1, 3, 2, 2, 2]
    for name in WRITTEN:
        assert [text for text in texts(result, name) if "answer to" in text] == [
            f"My answer to {name}."
        ]
        assert (result.answers[name].mark, result.answers[name].flag) == (None, "")


def test_the_first_handout_is_not_taken_for_the_students_own_work():
    for notebook in (Notebook(), Notebook().without_metadata()):
        assert len(marked(notebook).blocks) == 6
    assert not marked(Notebook()).problems
    assert marked(BLANK).problems == ["the notebook is as it was handed out"]


def test_a_notebook_typed_from_nothing():
    notebook = Notebook([])
    notebook.cells = []
    notebook.after(None, "My proofs.", code("\n".join(SOLVED[name] for name in CODE)))
    result = marked(notebook)
    assert automatic(result) == [1, 3, 2, 2, 2]
    assert all("missing" in result.answers[name].flag for name in WRITTEN)
    assert texts(result, "") == ["My proofs."]


FLAGGED = {
    "code deleted": (Notebook().delete("1-choice"), {}, "1-choosing", "missing"),
    "text deleted": (Notebook().delete("1-form"), {}, "1-form", "missing"),
    "code renamed": (
        Notebook().set("1-choice", source=SOLVED["1-choice"].replace("choose_gamma", "choose")),
        {},
        "1-choosing",
        "NameError",
    ),
    "code as a script": (
        but("1-choice").after("1-choice", code("print(0.5)")),
        {},
        "1-choosing",
        "beside it",
    ),
    "mended further down": (
        Notebook().set("1-choice", source=WRONG).after(None, code(SOLVED["1-choice"])),
        {},
        "1-choosing",
        "more than one place",
    ),
    "code in a module": (
        Notebook().set("1-choice", source="def choose_gamma(*x):\n    import my_own_code"),
        {},
        "1-choosing",
        "my_own_code",
    ),
    "a piece that is not Python": (
        Notebook().set("1-choice", source=WRONG).after("1-choice", code("  if x:\n y")),
        {},
        "1-choosing",
        "not valid Python",
    ),
    "code in a file": (but("1-choice"), {"mine_py": b"def f(): ..."}, "1-choosing", "mine.py"),
    "text in a PDF": (but("1-form"), {"proofs_pdf": b"%PDF"}, "1-form", "proofs.pdf"),
    "text under code": (but("1-form").after("1-projection", "Proof."), {}, "1-form", "elsewhere"),
    "a second notebook": (
        Notebook().set("1-choice", source=WRONG),
        {"final_ipynb": bytes(Notebook())},
        "1-choosing",
        "final.ipynb",
    ),
    "cut short": (bytes(Notebook())[:900], {}, "1-choosing", "corrupt"),
    "not a notebook inside": (b'{"cells": [{"source": 1}]}', {}, "1-form", "corrupt"),
}


@pytest.mark.parametrize("what", FLAGGED)
def test_a_person_is_asked(what):
    notebook, others, question, reason = FLAGGED[what]
    answer = marked(notebook, **others).answers[question]
    assert answer.mark is None
    assert reason in answer.flag


RIGHT = SOLVED["1-choice"]
RENAMED = RIGHT.replace("choose_gamma", "pick_gamma")
HELPED = RIGHT.replace("np.argmin(errors)", "best(errors)")


def wrong():
    return Notebook().set("1-choice", source=WRONG)


RIGHT_SOMEWHERE = {
    "a draft below it": Notebook().after("1-choice", code(WRONG)),
    "a draft in the same cell": Notebook().set("1-choice", source=f"{RIGHT}\n{WRONG}"),
    "a helper's draft below it": Notebook()
    .set("1-choice", source=f"best = np.argmin\n{HELPED}")
    .after("1-choice", code("best = np.argmax")),
    "a helper mended at the end": Notebook()
    .set("1-choice", source=f"from numpy import argmax as best\n{HELPED}")
    .after(None, code("best = np.argmin")),
    "a fix after the check": wrong().after("1-choosing", code(RIGHT)),
    "a fix in the check": wrong().set(
        "1-choosing", source=f"{BLANK['1-choosing']['source']}\n{RIGHT}"
    ),
    "a fix under a magic": wrong().after(None, code(f"%%time\n{RIGHT}")),
    "a fix in a written answer": wrong().set("1-experiment", source=f"Mended:\n```\n{RIGHT}\n```"),
    "a fix in comments": wrong().after(None, code("# " + RIGHT.replace("\n", "\n# "))),
    "a fix in a string": wrong().set("1-choice", source=f"{WRONG}\n'''\n{RENAMED}\n'''"),
    "a fix after the return": wrong().set("1-choice", source=WRONG + RIGHT.partition(":")[2]),
    "pasted inside the stub": wrong().set(
        "1-choice", source="def choose_gamma(*given):\n" + textwrap.indent(RIGHT, "    ")
    ),
    "a fix in words": wrong().after("1-choice", "I meant argmin."),
    "a script beside it": wrong().after("1-choice", code("gamma = min([1, 2])")),
    "another name, in its cell": but("1-choice").set(
        "1-choice", source=f"{BLANK['1-choice']['source']}\n{RENAMED}"
    ),
    "another name, at the end": but("1-choice").after(None, code(RENAMED)),
    "another name, beside a wrong one": wrong().after(None, code(f"{RENAMED}\nprint(pick_gamma)")),
    "another name, in the first answer": wrong().set(
        "1-projection", source=f"{SOLVED['1-projection']}\n{RENAMED}"
    ),
    "a lambda": wrong().after(None, code("pick = lambda *x: min(x)")),
    "the stub's raise left above it": Notebook().set(
        "1-choice", source=RIGHT.replace("### BEGIN SOLUTION", "raise NotImplementedError()")
    ),
}


@pytest.mark.parametrize("what", RIGHT_SOMEWHERE)
def test_code_that_is_not_accounted_for_waits(what):
    answer = marked(RIGHT_SOMEWHERE[what]).answers["1-choosing"]
    assert (answer.mark, bool(answer.flag), bool(answer.errors)) == (None, True, True)


@pytest.mark.parametrize(
    "left", [BLANK["1-residuals"]["source"], "def held_out_residuals(*_): ..."]
)
def test_a_renamed_function_that_only_a_later_answer_uses(left):
    both = f"{SOLVED['1-residuals']}\n{RIGHT}".replace("held_out_residuals", "mine")
    result = marked(Notebook().set("1-residuals", source=left).set("1-choice", source=both))
    assert automatic(result) == [1, 3, None, None, 2]


PROOF = "1(a): the minimiser is a clipped shift."
WORDS_SOMEWHERE = {
    "at the end": but("1-form").after(None, PROOF),
    "in the last cell": but("1-form").set("1-experiment", source=f"Tiles.\n{PROOF}"),
    "in a comment at the end": but("1-form").after(None, code(f"# {PROOF}")),
    "in a string at the end": but("1-form").after(None, code(f"print({PROOF!r})")),
    "in a comment in the code": but("1-form").set("1-choice", source=f"# {PROOF}\n{RIGHT}"),
    "under the next question": but("1-form").after("1-shortcut", PROOF),
    "in a photograph with another answer": but("1-form").set(
        "1-shortcut", attachments={"a.png": bundle(png())}
    ),
}


@pytest.mark.parametrize("what", WORDS_SOMEWHERE)
def test_words_that_are_not_accounted_for_wait(what):
    answer = marked(WORDS_SOMEWHERE[what]).answers["1-form"]
    assert answer.mark is None
    assert "elsewhere" in answer.flag


def test_any_other_file_may_hold_the_answer():
    notebook = but("1-form").set("1-choice", source=WRONG)
    unrelated = json.dumps({"cells": [{"cell_type": "markdown", "source": PROOF}]}).encode()
    for name, content in [("mine_py", RIGHT.encode()), ("proofs_ipynb", unrelated)]:
        answers = marked(notebook, **{name: content}).answers
        assert answers["1-form"].mark is answers["1-choosing"].mark is None
    answers = marked(notebook, handout_ipynb=bytes(BLANK), again_ipynb=bytes(notebook)).answers
    assert answers["1-form"].mark == answers["1-choosing"].mark == 0


def test_helpers_trials_and_the_experiment_are_accounted_for():
    notebook = (
        Notebook()
        .after("1-setup", code("import math"))
        .set("1-choice", source=f"def best(errors):\n    return np.argmax(errors)\n{HELPED}")
        .after("1-choice", code("print(choose_gamma)"))
        .after("1-scene", code("%matplotlib inline\nerrors = [seed for seed in range(5)]"))
        .after(None, plot(png()), "So tiles are nearer.")
    )
    assert automatic(result := marked(notebook)) == [1, 3, 2, 2, 0]
    assert not result.problems


def disturb(cells, rng):
    place, accident = rng.randrange(len(cells) - 1), rng.randrange(7)
    cell = cells[place]
    if accident == 0:
        cells.insert(rng.randrange(len(cells)), copy.deepcopy(cell))
    elif accident == 1:
        cells.insert(rng.randrange(len(cells)), cells.pop(place))
    elif accident == 2:
        del cells[place]
    elif accident == 3:
        cell["metadata"] = {}
    elif accident == 4:
        cell["cell_type"] = "markdown" if cell["cell_type"] == "code" else "code"
    elif accident == 5:
        cell["source"] += "\n\n" + cells.pop(place + 1)["source"]
    else:
        lines = cell["source"].split("\n")
        cut = rng.randrange(len(lines))
        cells.insert(place + 1, cell | {"source": "\n".join(lines[cut:])})
        cell["source"] = "\n".join(lines[:cut])
        rng.choice([cell, cells[place + 1], {}])["metadata"] = {}


def test_no_accident_turns_right_answers_into_a_silent_zero():
    for seed in range(40):
        notebook, rng = Notebook(), random.Random(seed)
        for _ in range(4):
            disturb(notebook.cells, rng)
        result = marked(notebook)
        assert 0 not in [answer.mark for answer in result.answers.values()], seed
        for name in WRITTEN:
            assert result.answers[name].flag or f"to {name}." in "".join(texts(result, name)), seed


def test_a_wrong_or_blank_answer_needs_no_person():
    result = marked(but("1-form").set("1-choice", source=WRONG))
    assert automatic(result) == [1, 3, 2, 2, 0]
    assert result.answers["1-form"].mark == 0
    assert not result.problems


def test_an_inner_helper_and_the_stubs_last_line_are_accounted_for():
    inner = HELPED.replace("### BEGIN SOLUTION", "def best(errors): return np.argmax(errors)")
    source = inner.replace("### END SOLUTION", "raise NotImplementedError()")
    assert automatic(marked(Notebook().set("1-choice", source=source))) == [1, 3, 2, 2, 0]


def test_pictures_and_outputs_go_with_their_answer():
    red, green, blue, black = map(png, ["red", "green", "blue", "black"])
    pasted = f"![](data:image/png;base64,{bundle(black)['image/png']})"
    notebook = (
        but("1-form")
        .set("1-form", attachments={"image.png": bundle(red)})
        .set("1-shortcut", source=f"![](scans/proof.png) {pasted}")
        .after("1-scene", plot(blue))
    )
    blocks = marked(notebook, proof_png=green).blocks
    for name, pictures in zip(WRITTEN, [{red}, {green, black}, {blue}], strict=True):
        shown = {x for block in blocks if block.question == name for x in block.pictures.values()}
        assert shown == {picture.hex() for picture in pictures}
    assert "seed 0: 0.013" in [b.text.strip() for b in blocks if b.question == "1-experiment"]
