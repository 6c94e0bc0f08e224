"""What is public stays. public_names.txt has a line for each name, with its arguments."""

import doctest
import importlib
import inspect
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import rkseg

TESTS = Path(__file__).parent
LINES = (TESTS / "public_names.txt").read_text().splitlines()
MODULES = [m.name for m in pkgutil.iter_modules(rkseg.__path__) if not m.name.startswith("_")]


def module_of(name):
    if name == "rkseg.book":
        pytest.importorskip("myst_nb", reason="needs the book extra")
    return importlib.import_module(name)


def assert_still_binds(thing, parameters):
    """Every call that `parameters` allowed means the same to `thing`."""
    then, now = inspect.signature(eval(f"lambda {parameters}: 0")), inspect.signature(thing)
    starred = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD
    names = [name for name, p in then.parameters.items() if p.kind not in starred]
    in_order = [n for n in names if then.parameters[n].kind != inspect.Parameter.KEYWORD_ONLY]
    required = [n for n in names if then.parameters[n].default is inspect.Parameter.empty]
    assert now.bind_partial(*in_order).arguments == {name: name for name in in_order}
    now.bind(**dict.fromkeys(names))
    now.bind(**dict.fromkeys(required))


@pytest.mark.parametrize("line", LINES, ids=lambda line: line.split("(")[0].split()[0])
def test_a_released_call_still_binds(line):
    head, bracket, parameters = line.partition("(")
    module, name = head.split()[0].rsplit(".", 1)
    assert name in module_of(module).__all__
    thing = getattr(module_of(module), name)
    if bracket:
        assert_still_binds(thing, parameters[:-1])
    elif "<" in head:
        assert head.split()[-1] in [base.__name__ for base in thing.__mro__]


@pytest.mark.parametrize("now", ["a, *, c=0", "b, a, *, c=0", "a, b, *, c", "a, b, *, c=0, d"])
def test_a_break_is_noticed_and_an_addition_is_not(now):
    assert_still_binds(lambda a, b, c=1, *, d=0: 0, "a, b, *, c=0")
    with pytest.raises((AssertionError, TypeError)):
        assert_still_binds(eval(f"lambda {now}: 0"), "a, b, *, c=0")


@pytest.mark.parametrize("name", ["rkseg", *(f"rkseg.{name}" for name in MODULES)])
def test_every_public_function_has_an_example_that_runs(name, tmp_path, monkeypatch, request):
    """The examples run beside a small folder, data/, and the run/ that was trained on it."""
    if name == "rkseg.datasets":
        request.getfixturevalue("data_folder")
    monkeypatch.chdir(shutil.copytree(TESTS / "stored" / "version-1", tmp_path / "copy"))
    monkeypatch.setenv("RKSEG_CACHE", str(tmp_path / "cache"))
    module, runner = module_of(name), doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    known = {"np": np, "rkseg": rkseg, "torch": torch, "Sample": rkseg.datasets.Sample}
    for thing in (getattr(module, public) for public in module.__all__):
        if callable(thing):
            tests = doctest.DocTestFinder().find(thing, globs=known)
            assert inspect.isclass(thing) or tests[0].examples, thing
            assert not sum(runner.run(test).failed for test in tests)


def test_the_unets_attributes_keep_their_names():
    assert [*dict(rkseg.learning.UNet().named_children())] == ["_down", "_up", "_merge", "_head"]


def test_importing_and_segmenting_load_neither_torch_nor_matplotlib():
    script = (
        "import sys, rkseg, rkseg._cli; image, mask = rkseg.simulate.scene(32);"
        "rkseg.segment(image, rkseg.simulate.scribbles(mask)); rkseg.metrics, rkseg.datasets;"
        "print({'torch', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
