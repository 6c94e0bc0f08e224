"""A solution's cell passes whenever it is run: again, alone, or after any of the others."""

import ast
import re
from pathlib import Path

import pytest

from tools import contents

PAGES = [page for page in contents.pages(Path(__file__).parents[2]) if not page.is_reference]
SOLUTION = re.compile(r":::\{solution-start\} (\S+)(.*?):::\{solution-end\}", re.S)
CELL = re.compile(r"```\{code-cell\} ipython3\n(?:---\n.*?\n---\n|:tags:.*?\n)?(.*?)```", re.S)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
RANDOM = re.compile(r"np\.random\.(?!default_rng\(\w)|torch\.rand(?!.*generator=)")


def uses(node):
    """Pairs of "reads", "binds" or "alters" and a name of the notebook, in the order of running."""
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Name):
        yield "reads" if isinstance(node.ctx, ast.Load) else "binds", node.id
    elif isinstance(node, ast.alias):
        yield "binds", node.asname or node.name
    elif isinstance(node, (ast.FunctionDef, ast.Lambda, *COMPREHENSIONS)):
        if isinstance(node, ast.FunctionDef):
            yield "binds", node.name
        inner = [use for child in children for use in uses(child)]
        local = {name for kind, name in inner if kind == "binds"}
        local |= {part.arg for part in ast.walk(node) if isinstance(part, ast.arg)}
        yield from (use for use in inner if use[1] not in local)
    elif isinstance(node, ast.AugAssign) or isinstance(getattr(node, "ctx", None), ast.Store):
        is_unpacking = isinstance(node, ast.Tuple | ast.List | ast.Starred)
        if not is_unpacking:
            yield "alters", re.match(r"\w+", ast.unparse(node))[0]
        yield from (use for child in children for use in uses(child))
    else:
        value_first = children[::-1] if isinstance(node, ast.Assign) else children
        yield from (use for child in value_first for use in uses(child))


def names(code):
    """Those that the code binds, and those that it reads and alters without having bound them."""
    found = {"binds": set(), "reads": set(), "alters": set()}
    for kind, name in uses(ast.parse(code)):
        if name not in found["binds"]:
            found[kind].add(name)
    return found["binds"], found["reads"], found["alters"]


def faults(text):
    chapter = "".join(CELL.findall(SOLUTION.sub("", text)))
    solutions = {label: "".join(CELL.findall(body)) for label, body in SOLUTION.findall(text)}
    generators = set(re.findall(r"^(\w+) = .*(?:default_rng|Generator)\(\w*\)$", chapter, re.M))
    functions = {
        node.name: names(ast.unparse(node))[1]
        for node in ast.parse(chapter).body
        if isinstance(node, ast.FunctionDef)
    }
    for label, code in solutions.items():
        binds, needs, alters = names(code)
        while more := set().union(*(functions.get(name, ()) for name in needs)) - needs:
            needs |= more
        for other, its_code in solutions.items():
            for name in sorted(needs & names(its_code)[0]):
                yield f"{label} needs {name}, which {other} binds"
        yield from (f"{label} alters {name}" for name in alters)
        if (needs - binds) & generators or RANDOM.search(code):
            yield f"{label} needs a seeded generator of its own"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_solution_depends_on_what_was_run_since_the_chapter(page):
    assert not list(faults(page.text))


@pytest.mark.parametrize(
    ("first", "second", "fault"),
    [
        ("rng.normal()", "", "a needs a seeded generator of its own"),
        ("draw()", "", "a needs a seeded generator of its own"),
        ("np.random.rand()", "", "a needs a seeded generator of its own"),
        ("np.random.default_rng().normal()", "", "a needs a seeded generator of its own"),
        ("u = u + 1", "", "a needs u, which a binds"),
        ("u[0] = 1", "", "a alters u"),
        ("assert u", "for u in [0]: pass", "a needs u, which b binds"),
        ("v = 1", "assert v", "b needs v, which a binds"),
        ("assert twice()", "u = 0", "a needs u, which b binds"),
        ("rng = np.random.default_rng(0)\nv = rng.normal(u)\nv[0] += 1", "[u for u in []]", None),
    ],
)
def test_each_kind_of_dependence_would_be_found(first, second, fault):
    cell = "```{{code-cell}} ipython3\n{}\n```\n".format
    text = cell("rng = np.random.default_rng(0)\nu = [1]")
    text += cell("def draw(): return rng.normal()\ndef twice(): return 2 * u")
    for label, code in {"a": first, "b": second}.items():
        text += f":::{{solution-start}} {label}\n:::\n{cell(code)}:::{{solution-end}}\n:::\n"
    assert list(faults(text)) == ([fault] if fault else [])
