"""Turn a deck in book/slides/ into a page for reveal.js. The teaching page describes the format."""

import base64
import difflib
import io
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path, PurePosixPath
from string import Template
from typing import Any

import matplotlib as mpl
from bs4 import BeautifulSoup, Tag
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from PIL import Image

from rkseg.book import _live as live
from rkseg.book._figures import STYLE

_PAGE = Path(__file__).with_name("slides.html")
_CHAPTER = re.compile(r"^# \[.*\]\(\.\./([\w-]+)\.md\)$", re.MULTILINE)
_WIDE = 1.7  # A narrower figure stands beside its words.
_PROJECTOR_DPI = 220


class DeckError(ValueError):
    """A deck names something that the book does not have."""


@dataclass(frozen=True)
class Figure:
    file: Path
    alt: str
    number: str
    caption: str  # HTML
    after_stand_in: bool  # A banner above it says that a data set was missing.


def sources(root: Path) -> list[Path]:
    return sorted((root / "book/slides").glob("*.md"))


def chapters(deck: Path) -> list[str]:
    """Those that have a part of the deck. Each name is also the anchor of its part."""
    return _CHAPTER.findall(deck.read_text(encoding="utf-8"))


def figures(built: str, folder: Path) -> dict[str, Figure]:
    """The named figures of a built page, which lies in `folder`."""
    return {
        str(figure["id"]): Figure(
            folder / str(picture["src"]),
            str(picture["alt"]),
            figure.select(".caption-number")[0].get_text().strip(),
            figure.select(".caption-text")[0].decode_contents(),
            bool(figure.find_previous(class_="rkseg-banner", string=re.compile("^STAND-IN"))),
        )
        for figure in BeautifulSoup(built, "html.parser").select("figure[id]:has(.caption-number)")
        if (picture := figure.img)
    }


def parse(text: str) -> list[list[Tag]]:
    """The blocks of each slide, its heading first."""
    markdown = MarkdownIt("commonmark", {"html": False, "typographer": True})
    markdown.enable(["table", "smartquotes"]).use(dollarmath_plugin, renderer=_for_mathjax)
    slides: list[list[Tag]] = []
    for block in BeautifulSoup(markdown.render(text), "html.parser").find_all(recursive=False):
        if block.name in ("h1", "h2"):
            slides.append([])
        elif not slides:
            raise DeckError("it must start with its title, after a #")
        slides[-1].append(block)
    return slides


def _for_mathjax(tex: str, options: Mapping[str, bool]) -> str:
    return rf"\[{escape(tex)}\]" if options["display_mode"] else rf"\({escape(tex)}\)"


def page(text: str, known: Mapping[str, Figure], pages: Collection[str], mathjax: str) -> str:
    """The deck, to be kept in book/slides/ of the built book."""
    slides = parse(text)
    for link in (link for blocks in slides for block in blocks for link in block.select("a")):
        link["href"] = _built(str(link["href"]), pages)
    markup = "\n".join(_slide(blocks, known) for blocks in slides)
    moving = re.findall(r'data-figure="(\w+)"', markup)
    return Template(_PAGE.read_text(encoding="utf-8")).substitute(
        title=escape(slides[0][0].get_text()),
        slides=markup,
        mathjax=mathjax,
        scripts=live.scripts(moving) if moving else "",
    )


def _built(link: str, pages: Collection[str]) -> str:
    if not (found := re.fullmatch(r"\.\./(.*)\.md(#.*)?", link)):
        return link
    if found[1] not in pages:
        raise DeckError(f"it links to {link}, which is not in _toc.yml")
    return f"../{found[1]}.html{found[2] or ''}"


def _slide(blocks: list[Tag], known: Mapping[str, Figure]) -> str:
    heading, *rest = blocks
    words = notes = picture = caption = ""
    layout, steps = "words-only", 0
    for block in rest:
        if notes or block.get_text().startswith("Notes:"):
            notes += str(block) if notes else str(block).replace("Notes:", "", 1)
        elif block.get_text() == ". . .":
            words, steps = words + '<div class="fragment">', steps + 1
        elif not block.select("img, .language-figure"):
            words += str(block)
        elif picture:
            raise DeckError(f"the slide {heading.get_text()!r} has two figures; split it")
        elif block.img:
            picture, layout, caption = _picture(str(block.img["src"]), known)
        else:
            picture, layout = _drawn(block.get_text())
    anchor = ""
    if heading.name == "h1":
        layout = "title"
        anchor = f' id="{PurePosixPath(str(heading.a["href"])).stem}"' if heading.a else ""
    return (
        f'<section{anchor}><div class="sheet {layout}">{heading}{picture}'
        f'<div class="words">{words}{"</div>" * steps}</div></div>'
        f'<aside class="notes">{notes}{caption}</aside></section>'
    )


def _picture(name: str, known: Mapping[str, Figure]) -> tuple[str, str, str]:
    """Its markup, the layout of its slide, and its caption for the notes."""
    moving = [f"live-{figure}" for figure in live.NAMES]
    if name in moving:
        return live.markup(name.removeprefix("live-")), "above", ""
    if name not in known:
        nearest = difflib.get_close_matches(name, [*known, *moving], n=3, cutoff=0)
        raise DeckError(f"the book has no figure {name}; the nearest are {', '.join(nearest)}")
    figure = known[name]
    warning = "STAND-IN: any scenes here are generated. " if figure.after_stand_in else ""
    markup, layout = _still(figure.file.read_bytes(), figure.alt, warning + figure.number)
    return markup, layout, f"<p><i>{figure.number} {figure.caption}</i></p>"


def _drawn(code: str) -> tuple[str, str]:
    """A deck's own figure, for where the book's holds too much for a room."""
    names: dict[str, Any] = {}
    png = io.BytesIO()
    with mpl.rc_context(STYLE):
        exec(code, names)
        if not {"figure", "alt"} <= names.keys():
            raise DeckError("a figure's code must set the names figure and alt")
        names["figure"].savefig(png, format="png", dpi=_PROJECTOR_DPI)
    return _still(png.getvalue(), names["alt"], "")


def _still(png: bytes, alt: str, label: str) -> tuple[str, str]:
    with Image.open(io.BytesIO(png)) as image:
        layout = "above" if image.width >= _WIDE * image.height else "beside"
    address = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    picture = f'<img src="{address}" alt="{escape(alt)}">'
    return f"<figure>{picture}<figcaption>{label}</figcaption></figure>", layout
