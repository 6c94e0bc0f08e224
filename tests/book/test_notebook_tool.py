import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

import rkseg
from tools import contents, notebooks, repository

ROOT = Path(__file__).parents[2]
BOOK = notebooks.Book(ROOT)
FIRST = "notebooks/01-first.ipynb"


@pytest.fixture
def copy(small_book, tmp_path):
    return shutil.copytree(small_book, tmp_path / "copy")


def replace(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def run(action, root):
    return " ".join(notebooks.run(action, root, ("01",)))


def prose(notebook):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def test_changed_prose_is_stale_until_regenerated(copy):
    assert not run("check", copy)
    replace(copy / "book/01-first.md", "goes on", "continues")
    assert "out of date" in run("check", copy)
    assert not run("generate", copy)
    assert not run("check", copy)
    assert "The answer is 42." in prose(nbformat.read(copy / FIRST, 4))


def test_changed_code_needs_new_outputs(copy):
    replace(copy / "book/01-first.md", '"the", "end"', '"the end"')
    assert not run("generate", copy)
    assert "no stored output" in run("check", copy)


@pytest.mark.parametrize("url", ["https://github.com/o/n", "https://github.com/o/n.git/"])
def test_one_setting_prepares_the_notebooks_for_colab(copy, url):
    (copy / "_config.yml").write_text(f"repository: {{url: '{url}', branch: main}}")
    assert "out of date" in run("check", copy)
    assert not run("generate", copy) + run("check", copy)
    assert "git+https://github.com/o/n@main" in (copy / FIRST).read_text("utf-8")
    assert "/github/o/n/blob/main/notebooks/x" in repository.read(copy).launch_links("x")["Colab"]


@pytest.mark.parametrize("action", ["check", "generate", "refresh"])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("goes on", "is mine", "your own edits"), ('"cells"', "cells", "not a valid notebook")],
)
def test_a_readers_work_is_never_overwritten(copy, action, old, new, message):
    replace(copy / FIRST, old, new)
    before = (copy / FIRST).read_bytes()
    assert message in run(action, copy)
    assert (copy / FIRST).read_bytes() == before


@pytest.mark.parametrize(("source", "is_edit"), [("", False), (" \n", False), ("x = 1", True)])
def test_an_added_cell_is_an_edit_unless_it_is_empty(copy, source, is_edit):
    notebook = nbformat.read(copy / FIRST, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(source))
    nbformat.write(notebook, copy / FIRST)
    assert bool(run("check", copy)) == is_edit


def test_the_contents_decide_the_numbers_and_the_links(small_book):
    first, second, appendix = (
        prose(nbformat.read(small_book / f"notebooks/{name}.ipynb", 4))
        for name in ("01-first", "02-second", "appendix")
    )
    assert "[← Welcome](welcome.ipynb)" in first
    assert "[2. The second →](02-second.ipynb)" in first
    assert "[assignment 1](assignments/1-sums.ipynb)" in first
    assert "[assignment" not in second
    assert "[An appendix →](appendix.ipynb)" in second
    assert "→" not in appendix
    assert "By (1), Fig. 1.1 is grey." in appendix


@pytest.mark.parametrize(
    ("package", "notice"),
    [
        (f"__version__ = {rkseg.__version__!r}", None),
        ("__version__ = '0.1.0.dev0'", f"for rkseg {rkseg.__version__}, and you have 0.1.0.dev0"),
        ("raise ImportError", "you have none"),
    ],
)
def test_the_first_cell_names_another_version_and_never_fails(copy, package, notice):
    first = next(c for c in nbformat.read(copy / FIRST, 4).cells if c.cell_type == "code")
    (copy / "rkseg.py").write_text(package)
    printed = subprocess.check_output([sys.executable, "-c", first.source], cwd=copy, text=True)
    assert notice in printed if notice else not printed


def test_nbval_takes_a_picture_for_its_stand_in_but_no_wrong_output_or_failed_solution(copy):
    assert "<Figure" not in (copy / FIRST).read_text("utf-8")
    replace(copy / FIRST, "the end", "the start")
    replace(copy / FIRST, "2 * 7", "2 / 0")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", FIRST]
    command += ["--nbval-sanitize-with", ROOT / "tools/nbval.cfg"]
    printed = subprocess.run(command, cwd=copy, capture_output=True, text=True).stdout
    assert "2 failed, 5 passed" in printed


def test_every_chapter_and_assignment_has_its_place():
    named = {page.name for page in BOOK.pages if not page.is_reference}
    assert named == {path.stem for path in (ROOT / "book").glob("*.md")}
    listed = {assignment.name for assignment in contents.assignments(BOOK.pages)}
    assert listed == {f"assignments/{p.stem}" for p in (ROOT / "book/assignments").glob("[0-9]*")}


@pytest.mark.parametrize("page", BOOK.pages, ids=lambda page: page.name)
def test_each_page_becomes_plain_markdown_with_working_links(page):
    notebook = BOOK.notebook(page, [])
    text = prose(notebook)
    assert not re.findall(r":::|\{[a-z:]+\}`|```\{|\$\$ \(|^\.\. \w+::|:[a-z]+:`\w", text, re.M)
    assert not re.findall(r"Fig\. [^\d]", text)
    planned = {ROOT / other.notebook for other in BOOK.pages}
    for link in re.findall(r"\]\(([\w./-]+\.\w+)[#)]", text):
        target = ((ROOT / page.notebook).parent / link).resolve()
        assert target in planned or target.is_file()
    for cell in notebook.cells:
        if cell.metadata.get("jupyter", {}).get("source_hidden"):
            assert cell.source.startswith(("#", "%%"))


def test_the_stored_notebooks_hold_no_pictures_and_no_missing_numbers():
    for path in (ROOT / "notebooks").glob("*.ipynb"):
        assert "image/png" not in path.read_text(encoding="utf-8")
        assert "…" not in prose(nbformat.read(path, 4))
