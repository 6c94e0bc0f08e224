"""Among a student's files, choose the notebook to mark."""

import json
from pathlib import PurePosixPath

from .archives import some
from .locating import Cell, Handout, Work

MOST_CELLS = 2_000


def choose(
    files: dict[str, bytes], handout: Handout, filename: str, notes: list[str]
) -> tuple[str, Work]:
    """Of the notebooks for this assignment, prefer one with answers, then one rightly named."""
    found, corrupt, foreign = {}, [], []
    for path, content in files.items():
        try:
            cells = _read(content)
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
            if ".ipynb" in PurePosixPath(path).name.lower():
                corrupt.append(path)
            continue
        if len(cells) > MOST_CELLS:
            notes.append(f"{path} has more than {MOST_CELLS:,} cells")
        elif (work := Work(cells, handout)).is_this_assignment:
            found[path] = work
        else:
            foreign.append(path)
    reasons = [f"{some(corrupt)} is corrupt, or is not a notebook"] if corrupt else []
    if not found:
        reasons += [f"{some(foreign)} has none of this assignment's cells"] if foreign else []
        others = f", only {some(list(files))}" if files else ""
        raise ValueError("; ".join(reasons) or f"no notebook could be read{others}")
    worked = [path for path, work in found.items() if work.cells] or list(found)
    named = [path for path in worked if PurePosixPath(path).name == filename]
    chosen, *rivals = named or worked
    if any(found[path].sources != found[chosen].sources for path in rivals):
        raise ValueError(f"cannot tell which to mark: {some([chosen, *rivals])}")
    if unmarked := [path for path in found if found[path].sources != found[chosen].sources]:
        notes.append(f"marked {chosen}, and not {some(unmarked)}")
    notes += reasons
    found[chosen].copies = [path for path in found if path not in unmarked or not found[path].cells]
    return chosen, found[chosen]


def _read(content: bytes) -> list[Cell]:
    """Tags and marks in the file are not trusted, and its outputs are only ever shown."""
    return [
        Cell(
            source=text(cell["source"]).replace("\r\n", "\n"),
            is_code=cell["cell_type"] == "code",
            name=str(((cell.get("metadata") or {}).get("nbgrader") or {}).get("grade_id") or ""),
            outputs=list(cell.get("outputs") or []),
            attachments=dict(cell.get("attachments") or {}),
        )
        for cell in json.loads(content)["cells"]
    ]


def text(lines: str | list[str]) -> str:
    """A notebook's string, which may be stored as lines, and may hold half of a character."""
    return "".join(lines).encode(errors="replace").decode()
