"""Rewrite the MyST that the book uses as plain Markdown, which JupyterLab can show."""

import posixpath
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from myst_parser.mdit_to_docutils.base import default_slugify
from pybtex.database import Entry, parse_file
from pybtex.richtext import Text
from pybtex.style.formatting.plain import Style

from . import plain_api
from .contents import Page

_DIRECTIVE = re.compile(
    r"^(?P<fence>:{3,}|`{3,})\{(?P<kind>[\w:-]+)\} *(?P<title>.*)\n(?P<options>(?::[\w-]+:.*\n)*)"
    r"(?P<body>(?s:.*?))^(?P=fence)$",
    re.MULTILINE,
)
_EQUATION = re.compile(r"^\$\$ \((?P<label>[\w-]+)\)$", re.MULTILINE)
_FIGURE = re.compile(r"^ +name: (?P<label>fig-[\w-]+)$", re.MULTILINE)
_ROLE = re.compile(r"\{(?P<role>[a-z:]+)\}`(?P<target>[^`]+)`")
_LINK = re.compile(r"\]\((?:(?P<path>[\w./-]+)\.(?:md|ipynb)|(?=#))(?:#(?P<slug>[\w-]+))?\)")
_DEFINITION = re.compile(r"^(?P<term>\S.*)\n: ", re.MULTILINE)
_HEADING = re.compile(r"^#{1,3} (.*)", re.MULTILINE)


def folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body.strip()}\n\n</details>"


def address(target: str, page: Page) -> str:
    """Where the notebook of the name `target` is, seen from the notebook of `page`."""
    return posixpath.relpath(f"/{target}.ipynb", posixpath.dirname(f"/{page.name}"))


class Rewriter:
    """Knows the number of every theorem, exercise, equation and figure, as the book prints it."""

    def __init__(self, book: list[Page], bibliography: Path) -> None:
        self._pages = {page.name: page for page in book}
        self._entries = parse_file(bibliography, encoding="utf-8").entries
        self.names: dict[str, str] = {}
        seen: Counter[tuple[int | None, str]] = Counter()  # Unnumbered pages share one count.
        for page in book:
            for kind, form, label in _numbered(page.text):
                seen[page.number, kind] += 1
                place = seen[page.number, kind]
                self.names[label] = form.format(f"{page.number}.{place}" if page.number else place)

    def rewrite(self, text: str, page: Page, glued: Mapping[str, str]) -> str:
        text = _DEFINITION.sub(r"**\g<term>**: ", text)
        text = _DIRECTIVE.sub(self._directive, text)
        text = _EQUATION.sub(lambda m: f"\\tag{{{self.names[m['label']][1:-1]}}}\n$$", text)
        text = _ROLE.sub(lambda m: self._role(m["role"], m["target"], glued), text)
        return _LINK.sub(lambda m: self._link(m, page), text).strip()

    def _directive(self, match: re.Match[str]) -> str:
        kind, title = match["kind"], match["title"]
        body = _DIRECTIVE.sub(self._directive, match["body"]).strip()
        if kind == "exercise":
            return f"### {self.names[_label(match)]} ({title})\n\n{body}"
        if label := _label(match):
            return f"**{self.names[label]}** ({title})\n\n{body}"
        if kind == "prf:proof":
            return f"*Proof.* {body} ∎"
        if kind == "dropdown" or "dropdown" in match["options"]:
            return folded(title, body)
        if kind in ("admonition", "note", "tip", "warning"):
            return f"**{title or kind.capitalize()}**\n\n{body}"
        if kind == "table":  # It sets the columns' widths, for the PDF.
            return body
        if kind == "eval-rst":
            return plain_api.documented(body)
        if kind == "bibliography":
            works = Style().format_entries(self._entries.values())
            return "\n".join(f"- {work.text.render_as('markdown')}" for work in works)
        raise ValueError(f"no plain form for the directive {kind}; add one in {__name__}")

    def _role(self, role: str, target: str, glued: Mapping[str, str]) -> str:
        if role == "glue:text":
            return glued.get(target, "…")  # Until the notebook's outputs are refreshed.
        if role in ("eq", "numref", "prf:ref"):
            return self.names[target]
        if role in ("attr", "class", "func", "meth", "mod"):
            return f"`{target.lstrip('~')}`"
        if role in ("cite:p", "cite:t"):
            entries = [self._entries[key.strip()] for key in target.split(",")]
            works = [(_authors(entry), entry.fields["year"]) for entry in entries]
            if role == "cite:t":
                return ", ".join(f"{authors} [{year}]" for authors, year in works)
            return f"[{'; '.join(f'{authors}, {year}' for authors, year in works)}]"
        raise ValueError(f"no plain form for the role {role}; add one in {__name__}")

    def _link(self, match: re.Match[str], page: Page) -> str:
        """To a page's notebook. JupyterLab names a heading by its words, joined by hyphens."""
        path = posixpath.join("/book", posixpath.dirname(page.name), match["path"] or "")
        name = posixpath.normpath(path).split("/", 2)[-1] if match["path"] else page.name
        if name.startswith("slides/"):  # Only the built book can show them, but they read well.
            return f"]({posixpath.relpath(f'{path}.md', posixpath.dirname(f'/{page.notebook}'))})"
        headings = _HEADING.findall(self._pages[name].text) if name in self._pages else []
        found = [h for h in headings if default_slugify(h) == match["slug"]]
        anchor = f"#{found[0].replace(' ', '-')}" if found and not set("$`()") & {*found[0]} else ""
        return f"]({address(name, page)}{anchor})"


def _numbered(text: str) -> list[tuple[str, str, str]]:
    """Whatever has a number: its kind, how its name is formed from the number, and its label."""
    boxes = [box for box in _DIRECTIVE.finditer(text) if _label(box)]
    kinds = [box["kind"].removeprefix("prf:").capitalize() for box in boxes]
    return [
        *((kind, f"{kind} {{}}", _label(box)) for kind, box in zip(kinds, boxes, strict=True)),
        *(("equation", "({})", label) for label in _EQUATION.findall(text)),
        *(("figure", "Fig. {}", label) for label in _FIGURE.findall(text)),
    ]


def _label(directive: re.Match[str]) -> str:
    found = re.search(r":label: *(\S+)", directive["options"])
    return found[1] if found else ""


def _authors(entry: Entry) -> str:
    names = [str(Text.from_latex(" ".join(p.last_names))) for p in entry.persons["author"]]
    return " and ".join(names) if len(names) < 3 and "others" not in names else f"{names[0]} et al."
