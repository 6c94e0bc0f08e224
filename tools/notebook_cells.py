"""The cells of a page's notebook: the page's own, laid out for JupyterLab, and a few more."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise, zip_longest

import jupytext
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

import rkseg

from . import contents
from .contents import Page
from .plain_markdown import Rewriter, address, folded
from .repository import Repository

NOT_COMPARED = "nbval-ignore-output"
SKIPPED = "nbval-skip"

# The directives that need cells of their own.
_BREAK = re.compile(
    r"^:::\{(solution-start|solution-end|live-figure)\} *(.*)\n(?::\w+:.*\n)*((?s:.*?))^:::$",
    re.MULTILINE,
)
_ABOUT_CODE = (
    "Click the folded cell below to see the code. To see its output too, remove its first line "
    "and run it."
)

# It uses nothing of rkseg but the version, so that it speaks before an import can fail.
_VERSION_NOTICE = """\
# Checks the version of rkseg.
try:
    from rkseg import __version__ as installed_version
except ImportError:
    installed_version = "none"
if installed_version != "{version}":
    print(
        f"This notebook was written for rkseg {version}, and you have {{installed_version}}. "
        "Its numbers may differ, and some cells may fail."
    )"""


def cells(
    page: Page, book: list[Page], rewriter: Rewriter, home: Repository | None
) -> list[NotebookNode]:
    """Their Markdown is still MyST, since its numbers come from the outputs."""
    own = list(_own_cells(page, rewriter.names))
    ahead = []
    if any(cell.cell_type == "code" for cell in own):
        if home:
            ahead.append(new_code_cell(home.install_cell(), metadata={"tags": [SKIPPED]}))
        ahead.append(_hidden(_VERSION_NOTICE.format(version=rkseg.__version__)))
    steps = _steps(page, book)
    last = "\n\n".join(["## Where next", *_assignments(page, book), steps])
    return [new_markdown_cell(steps), own[0], *ahead, *own[1:], new_markdown_cell(last)]


def _own_cells(page: Page, names: Mapping[str, str]) -> Iterator[NotebookNode]:
    since_gate: list[NotebookNode] = []
    for piece in _pieces(page, names):
        if isinstance(piece, str):
            yield from _solution(since_gate) if piece == "solution-end" else since_gate
            since_gate = []
        else:
            since_gate.append(piece)
    yield from since_gate


def _pieces(page: Page, names: Mapping[str, str]) -> Iterator[NotebookNode | str]:
    """Cells, and between them the names of the solutions' gates."""
    for cell in jupytext.reads(page.text, fmt="md:myst").cells:
        if cell.cell_type == "code":
            yield from _code(cell, names)
            continue
        *parts, rest = _BREAK.split(cell.source)
        for text, kind, argument, body in zip(*[iter(parts)] * 4, strict=True):
            yield from _prose(text)
            if kind == "live-figure":
                source = f'from rkseg.book import live_figure\n\nlive_figure("{argument}")'
                title = "# Run this cell for a figure that you can move."
                yield _hidden(f"{title}\n{source}", [NOT_COMPARED])
                yield from _prose(body)
            else:
                yield kind
        yield from _prose(rest)


def _prose(text: str) -> list[NotebookNode]:
    return [new_markdown_cell(text.strip())] if text.strip() else []


def _code(cell: NotebookNode, names: Mapping[str, str]) -> Iterator[NotebookNode]:
    tags = cell.metadata.get("tags", [])
    figure = cell.metadata.get("mystnb", {}).get("figure")
    if not {"hide-input", "remove-cell", "remove-input"} & set(tags):
        yield new_code_cell(cell.source, metadata={"tags": tags} if tags else {})
    elif cell.source.startswith(("#", "%%")):
        yield _hidden(cell.source, tags)
    else:
        purpose = f"Draws {names[figure['name']]}" if figure else _purpose(cell.source)
        yield _hidden(f"# {purpose}.\n{cell.source}", tags)
    if figure:
        yield new_markdown_cell(f"**{names[figure['name']]}** {figure['caption']}")


def _purpose(source: str) -> str:
    if re.search(r"^table\(", source, re.MULTILINE):
        return "Makes the table"
    if source.startswith(("import ", "from ")):
        return "Sets up what follows"
    return "Works out what the text says"


def _hidden(source: str, tags: list[str] | None = None) -> NotebookNode:
    """JupyterLab shows the first line of a hidden cell, so `source` starts with a comment."""
    metadata = {"jupyter": {"source_hidden": True}} | ({"tags": tags} if tags else {})
    return new_code_cell(source, metadata=metadata)


def _solution(parts: list[NotebookNode]) -> Iterator[NotebookNode]:
    """Each cell folds by itself, since stepping into a folded heading would open it."""
    if parts[0].cell_type == "code":
        parts = [new_markdown_cell(), *parts]
    for part, following in zip_longest(parts, parts[1:]):
        if part.cell_type == "code":  # Running a cell unfolds its output, so it must have none.
            yield _hidden(f"%%capture\n{part.source}", [NOT_COMPARED])
            continue
        summary = "Solution" if part is parts[0] else "The solution, continued"
        about = _ABOUT_CODE if following and following.cell_type == "code" else ""
        yield new_markdown_cell(folded(summary, f"{part.source}\n\n{about}"))


def _steps(page: Page, book: list[Page]) -> str:
    """One line of links: back, to the first page, to the assignments, and on."""
    neighbours = list(pairwise(p for p in book if p.is_reference == page.is_reference))
    links = [f"[← {a.title}]({address(a.name, page)})" for a, b in neighbours if b == page]
    if page != book[0]:
        links.append(f"[Start]({address(book[0].name, page)})")
    links.append(f"[Assignments]({address(contents.TEACHING, page)}#assignments)")
    links += [f"[{b.title} →]({address(b.name, page)})" for a, b in neighbours if a == page]
    return " · ".join(links)


def _assignments(page: Page, book: list[Page]) -> list[str]:
    return [
        f"You are ready for [assignment {a.number}]({address(a.name, page)}): {a.subject}."
        for a in contents.assignments(book)
        if a.chapter == page.number
    ]
