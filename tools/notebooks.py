"""Generate notebooks/ from book/, check that it is up to date, or refresh its stored outputs.

Generation goes one way only. Each notebook records a digest of the cells that it was given, so a
reader's edits are recognised and never overwritten.
"""

import argparse
import hashlib
import json
import re
import sys
from ast import literal_eval
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode
from nbformat.v4 import new_notebook

from rkseg._base.atomic import write_atomically

from . import contents, notebook_cells, repository
from .contents import Page
from .notebook_cells import NOT_COMPARED, SKIPPED
from .plain_markdown import Rewriter

_GLUED = "application/papermill.record/text/plain"
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_PICTURE = re.compile(r"<Figure size .*>|<IPython.core.display.Image object>")
_IN_ITS_PLACE = "Run the notebook to see this figure."  # tools/nbval.cfg says the same.


class Book:
    """What one page's notebook needs to know of the others."""

    def __init__(self, root: Path) -> None:
        self.root, self.pages = root, contents.pages(root)
        self.rewriter = Rewriter(self.pages, root / "book/references.bib")

    def notebook(self, page: Page, stored: list[NotebookNode]) -> NotebookNode:
        """Code cells that are also in `stored` keep their outputs."""
        cells = notebook_cells.cells(page, self.pages, self.rewriter, repository.read(self.root))
        unused, glued = _code(stored), {}
        for cell in _code(cells):
            if twin := next((old for old in unused if old.source == cell.source), None):
                unused.remove(twin)
                cell.execution_count = twin.execution_count
                if NOT_COMPARED not in cell.metadata.get("tags", []):
                    cell.outputs = [_text_only(output) for output in twin.outputs]
            for output in cell.outputs:
                if _GLUED in output.get("data", {}):
                    glued[output.metadata.scrapbook.name] = literal_eval(output.data[_GLUED])
        for number, cell in enumerate(cells):
            cell.id = f"cell-{number}"
            if cell.cell_type == "markdown":
                cell.source = self.rewriter.rewrite(cell.source, page, glued)
        metadata = {"kernelspec": _KERNEL, "rkseg": {"digest": digest(cells)}}
        return new_notebook(cells=cells, metadata=metadata)


def _filled(cells: list[NotebookNode]) -> list[NotebookNode]:
    """JupyterLab adds an empty cell when the last one is run. That is nobody's edit."""
    return [cell for cell in cells if cell.source.strip()]


def _code(cells: list[NotebookNode]) -> list[NotebookNode]:
    return [cell for cell in _filled(cells) if cell.cell_type == "code"]


def _text_only(output: NotebookNode) -> NotebookNode:
    """Drop pictures and widgets, which nbval does not compare and git should not store."""
    if "data" not in output:
        return output
    data = {kind: value for kind, value in output.data.items() if "text/" in kind}
    if _PICTURE.fullmatch(data.get("text/plain", "")):
        data["text/plain"] = _IN_ITS_PLACE
    metadata = {key: value for key, value in output.metadata.items() if key == "scrapbook"}
    return nbformat.from_dict({**output, "data": data, "metadata": metadata})


def digest(cells: list[NotebookNode]) -> str:
    sources = [cell.source for cell in _filled(cells)]
    return hashlib.sha256(json.dumps(sources).encode()).hexdigest()


def read_unedited(path: Path) -> NotebookNode | None:
    """A notebook that was generated, if there is one. One that must not be overwritten raises."""
    try:
        old = nbformat.read(path, as_version=4) if path.exists() else None
    except ValueError:
        raise ValueError("is not a valid notebook. Move it away.") from None
    if old and old.metadata.get("rkseg", {}).get("digest") != digest(old.cells):
        raise ValueError("holds your own edits. Rename it to keep them.")
    return old


def _content(notebook: NotebookNode) -> list[tuple[str, str, list[str]]]:
    return [(c.cell_type, c.source, c.metadata.get("tags", [])) for c in _filled(notebook.cells)]


def _process(action: str, page: Page, book: Book) -> str | None:
    """Do `action` for one page, and return what is wrong, if anything."""
    target = book.root / page.notebook
    try:
        old = read_unedited(target)
    except ValueError as error:
        return f"{error} Then run `make outputs`."
    new = book.notebook(page, old.cells if old else [])
    if action == "check":
        if not old or _content(old) != _content(new):
            return "is out of date with its page. Run `make notebooks`."
        exempt = {SKIPPED, NOT_COMPARED}
        compared = [c for c in _code(old.cells) if exempt.isdisjoint(c.metadata.get("tags", []))]
        if any(cell.execution_count is None for cell in compared):
            return "has cells with no stored output for nbval to compare. Run `make outputs`."
        return None
    target.parent.mkdir(parents=True, exist_ok=True)
    if action == "refresh" and _code(new.cells):
        print(f"running {target.name}", flush=True)
        folder = {"metadata": {"path": str(target.parent)}}
        NotebookClient(new, timeout=900, resources=folder, coalesce_streams=True).execute()
        new = book.notebook(page, new.cells)
    write_atomically({target: (nbformat.writes(new) + "\n").encode()})
    return None


def run(action: str, root: Path, only: tuple[str, ...] = ()) -> list[str]:
    """Process the pages whose names start with one of `only`, or all; return the problems."""
    book = Book(root)
    chosen = [page for page in book.pages if page.name.startswith(only or "")]
    problems = [] if chosen else [f"no page's name starts with {' or '.join(only)}"]
    for page in chosen:
        if action == "list":
            print(page.notebook)
        elif problem := _process(action, page, book):
            problems.append(f"{page.notebook} {problem}")
    return problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["generate", "check", "refresh", "list"])
    parser.add_argument("only", nargs="*", help="the starts of pages' names: 07, reference/api")
    arguments = parser.parse_args()
    if problems := run(arguments.action, Path(__file__).parents[1], tuple(arguments.only)):
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
