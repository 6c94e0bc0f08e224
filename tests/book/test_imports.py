"""The chapters import public names only."""

import re
from pathlib import Path

BOOK = Path(__file__).parents[2] / "book"
PRIVATE = re.compile(r"rkseg[\w.]*\._[a-z]|from rkseg\S* import (\([^)]*|.*)\b_[a-z]")


def test_no_page_imports_a_private_name():
    for line in ("from rkseg._book import a", "from rkseg import a, _b", "import rkseg.io._c"):
        assert PRIVATE.search(line)
    pages = {path.name: path.read_text(encoding="utf-8") for path in BOOK.rglob("*.md")}
    assert len(pages) > 20
    assert [name for name, text in pages.items() if PRIVATE.search(text)] == []
