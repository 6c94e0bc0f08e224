"""Turn a student's cells into what a marker reads: text, code, saved outputs and pictures."""

import base64
import mimetypes
import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from urllib.parse import quote

from nbconvert.filters import strip_ansi

from .archives import suffix
from .locating import Cell
from .records import Block
from .submissions import text

_PICTURES = {
    "image/png": ".png",
    "image/jpeg": ".jpg",
    "image/gif": ".gif",
    "image/webp": ".webp",
    "image/svg+xml": ".svg",
}
_EMBEDDED = re.compile(r"data:(image/[\w+]+);base64,([A-Za-z0-9+/=]+)")  # As Colab pastes them
_LONGEST_OUTPUT = 5_000

Store = Callable[[bytes, str], str]  # Keeps a file that has this suffix, and returns its name.


def blocks(cell: Cell, files: dict[str, bytes], store: Store) -> Iterator[Block]:
    """`files` is the whole submission, which may hold a picture that the text names."""
    if not cell.is_code:
        yield _prose(cell, files, store)
        return
    yield Block(cell.question, "code", cell.source)
    for output in cell.outputs:
        try:
            yield _output(cell.question, output, store)
        except (AttributeError, LookupError, TypeError, ValueError):
            yield Block(cell.question, "output", "[an output that cannot be read]")


def _prose(cell: Cell, files: dict[str, bytes], store: Store) -> Block:
    bundles, pictures = dict(cell.attachments), {}

    def attach(match: re.Match[str]) -> str:
        bundles[name := f"pasted-{len(bundles)}"] = {match[1]: match[2]}
        return f"attachment:{name}"

    source = _EMBEDDED.sub(attach, cell.source)
    for path, content in files.items():
        name = PurePosixPath(path).name
        if mimetypes.guess_type(name)[0] in _PICTURES and (name in source or quote(name) in source):
            pictures[name] = store(content, suffix(name))
    for name, bundle in bundles.items():
        try:
            pictures[text(name)] = _picture(bundle, store)
        except (LookupError, TypeError, ValueError):
            source += "\n\n[an attachment that cannot be read]"
    return Block(cell.question, "text", source, pictures, cell.loose)


def _picture(bundle: dict, store: Store) -> str:
    for kind in _PICTURES:
        if kind in bundle:
            stored = text(bundle[kind])
            is_text = stored.lstrip().startswith("<")  # SVG, in an output
            return store(stored.encode() if is_text else base64.b64decode(stored), _PICTURES[kind])
    raise ValueError("no picture")


def _output(question: str, output: dict, store: Store) -> Block:
    data = output.get("data", {})
    if _PICTURES.keys() & data.keys():
        return Block(question, "text", "", {"A saved figure": _picture(data, store)})
    if rich := data.get("text/markdown") or data.get("text/latex"):
        return Block(question, "text", text(rich))
    if "ename" in output:
        shown = text(f"{output['ename']}: {output['evalue']}")
    else:
        shown = text(output.get("text") or data.get("text/plain") or "[an interactive output]")
    shown = re.sub(r"(?m)^.*\r(?=.)", "", shown.replace("\r\n", "\n"))  # A progress bar's frames
    if len(shown) > _LONGEST_OUTPUT:
        shown = f"{shown[: _LONGEST_OUTPUT // 2]}\n[…]\n{shown[-_LONGEST_OUTPUT // 2 :]}"
    return Block(question, "output", strip_ansi(shown))
