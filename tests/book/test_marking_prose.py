"""The marker reads the formula that the student typed."""

import html
import re

import pytest

from tools.assignments.page.prose import rendered

pytestmark = pytest.mark.grading

DELIMITERS = [("$$", "$$"), ("$", "$"), (r"\(", r"\)"), (r"\[", r"\]"), (r"\\(", r"\\)")]
FORMULAS = [f"a\n{start}\nb" for start in ("+ c", "- c", "=", "---", "* c", "> c", "1. c", "# c")]
FORMULAS += [r"a_1 *b* _c_ \{d\} \\ e", "|a| < b & c", r"\$1"]


def formulas(text):
    return [html.unescape(x) for x in re.findall('(?s)"math \\w+">(.*?)</span>', rendered(text))]


@pytest.mark.parametrize("before", ["", "So\n", "So ", "- So\n", "**So** `$` costs \\$1\n\n"])
def test_a_formula_is_passed_on_whole(before):
    for formula in FORMULAS:
        for start, end in DELIMITERS:
            assert formulas(f"{before}{start}\n{formula} {end}\nas claimed.") == [f"\n{formula} "]
        environment = f"\\begin{{align*}}\n{formula}\n\\end{{align*}}"
        assert formulas(before + environment) == [environment]


def test_a_quotations_marks_are_left_out_of_its_formula():
    assert formulas("So\n> by $$a\n> + b\n> > c$$") == ["a\n + b\n > c"]


@pytest.mark.parametrize(
    "text", ["`$a<b$`", "```\n$a<b$\n```", "    $a<b$", r"\$a<b\$", "$a<b\n\n$", "[1]: $a<b"]
)
def test_other_dollars_stay_text(text):
    assert not formulas(text)
    assert "$a&lt;b" in rendered(text)


def test_a_huge_cell_is_shown_as_it_was_typed():
    assert rendered(r"<b>\[" * 100_000) == "<pre>" + r"&lt;b&gt;\[" * 100_000 + "</pre>"
