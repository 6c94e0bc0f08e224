"""Students' code sees its environment and an empty folder. All that it tries here is the test's."""

import socket
import sys

import pytest

from tools.assignments import masters
from tools.assignments.__main__ import main
from tools.assignments.running import Runner
from tools.assignments.sandbox import Sandbox

from .students import FILE, HAS_SANDBOX, SOLVED, Notebook, grade, rows

pytestmark = pytest.mark.grading
confined = pytest.mark.skipif(not HAS_SANDBOX, reason="no sandbox works on this computer")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it stands in for bubblewrap")


def leaving_a_trace(path):
    source = f"{SOLVED['1-choice']}\nopen({str(path)!r}, 'w').close()"
    return Notebook().set("1-choice", source=source)


@confined
def test_files_servers_and_variables_are_out_of_reach(tmp_path, monkeypatch):
    (private := tmp_path / "private.txt").write_text("marks")
    monkeypatch.setenv("A_PASSWORD", "made up")
    with socket.create_server(("127.0.0.1", 0)) as server:
        cells = [
            f"open({str(private)!r}).read()",
            f"open({str(tmp_path / 'new.txt')!r}, 'w').close()",
            f"import socket; socket.create_connection({server.getsockname()}, 10).close()",
            "import os; os.environ['A_PASSWORD']",
        ]
        assert all(outcome.error for outcome in Runner(60, Sandbox(())).run(cells))
        assert not (tmp_path / "new.txt").exists()
        assert not any(outcome.error for outcome in Runner(60, None).run(cells))


@confined
def test_the_environment_is_read_only_and_hides_what_is_private(tmp_path, monkeypatch):
    (marks := tmp_path / "site-packages" / "marks").mkdir(parents=True)
    (marks / "marks.csv").write_text("marks")
    (module := marks.parent / "installed.py").write_text("")
    (download := marks.parent / "download.zip").write_text("work")
    monkeypatch.syspath_prepend(marks.parent)
    cells = [
        "import installed",
        f"open({str(module)!r}, 'a')",
        f"open({str(marks / 'marks.csv')!r})",
        f"assert open({str(download)!r}).read()",
    ]
    outcomes = Runner(60, Sandbox((marks, download))).run(cells)
    assert [bool(outcome.error) for outcome in outcomes] == [False, True, True, True]


@confined
def test_grading_is_confined_by_default(tmp_path):
    marks = grade(tmp_path, {f"ann/{FILE}": leaving_a_trace(tmp_path / "trace")})
    assert not (tmp_path / "trace").exists()
    assert rows(marks / "marks.csv")[0]["automatic"] == "10"


def test_what_notebooks_usually_do_still_works():
    cells = [
        "%matplotlib inline\nimport matplotlib.pyplot as plt\nplt.plot([1])\nplt.show()",
        "plt.savefig('figure.png')\ndisplay(plt.imread('figure.png').shape)",
        "!pip install a-package\n%time print('x' * 10**6)",
        "import asyncio\nawait asyncio.sleep(0)",
        "input()",
    ]
    *usual, asking = Runner(60, Sandbox(()) if HAS_SANDBOX else None).run(cells)
    assert not any(outcome.error for outcome in usual)
    assert asking.circumstantial


@on_linux
@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (None, "none is installed"),
        ("echo 'bwrap: no namespaces' >&2; exit 1", "bwrap: no namespaces"),
        ('while [ "$1" != --chdir ]; do shift; done; shift 2; exec "$@"', "does not hide"),
    ],
)
def test_without_a_sandbox_nothing_is_run(tmp_path, monkeypatch, capsys, script, reason):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(masters, "find", lambda name: tmp_path / "master.md")
    (tmp_path / "master.md").write_text("")
    if script:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bwrap").chmod(0o755)
    (notebook := tmp_path / "ann.ipynb").write_bytes(bytes(leaving_a_trace(tmp_path / "trace")))
    assert main(["grade", "1", str(notebook), str(tmp_path / "marks")]) == 2
    said = capsys.readouterr().err
    assert all(words in said for words in (reason, "install bubblewrap", "UNCONFINED=yes"))
    assert not (tmp_path / "trace").exists()
    assert not (tmp_path / "marks").exists()


@on_linux
def test_the_risk_can_be_accepted(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    marks = grade(tmp_path, {f"ann/{FILE}": leaving_a_trace(tmp_path / "trace")}, "--unconfined")
    assert (tmp_path / "trace").exists()
    assert rows(marks / "marks.csv")[0]["automatic"] == "10"
