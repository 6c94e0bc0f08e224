"""Markdown as HTML. Any HTML in it stays text, and only pictures that were handed in are shown."""

import re
import secrets
from collections.abc import Sequence
from urllib.parse import unquote

import flask
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

# As in Jupyter, formulas are taken out before Markdown is read, which would take a line that
# starts with + for a list, and = for the underline of a heading.
_FORMULA = re.compile(
    r"""
      (?P<fence>^[ ]*(?:```|~~~))[^`\n]*\n.*?(?:(?P=fence)|\Z)  # Code holds no formulas,
    | (?P<ticks>`{1,3})[^`\n]+(?P=ticks) | \\\$                  # and \$ starts none.
    | \$\$(?P<display>.+?)\$\$
    | \\{1,2}\[(?P<display_too>.+?)\\{1,2}\]
    | (?P<environment>\\begin\{(?P<name>[a-zA-Z*]+)\}.*?\\end\{(?P=name)\})
    | \\{1,2}\((?P<inline_too>(?:(?!\n\n).)+?)\\{1,2}\)
    | \$(?P<inline>(?:\\.|(?!\n\n)[^$\\])+)\$
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_LONGEST = 30_000  # Characters. A longer cell is shown as it was typed.
_WORD = f"formula{secrets.token_hex(8)}n"  # No text has it.
_STAND_IN = re.compile(f"{_WORD}([0-9]+)n")


def rendered(text: str, pictures: dict[str, str] | None = None) -> Markup:
    """Pictures that the text does not place come after it."""
    formulas: list[re.Match[str]] = []

    def take_out(match: re.Match[str]) -> str:
        if match.lastgroup in (None, "fence", "ticks"):
            return match[0]
        formulas.append(match)
        return f"{_WORD}{len(formulas) - 1}n"

    state: dict = {"pictures": pictures or {}, "placed": set(), "formulas": formulas}
    if len(text) > _LONGEST:
        marked_up = f"<pre>{escape(text)}</pre>"
    else:
        marked_up = _MARKDOWN.render(_FORMULA.sub(take_out, text), state)
    # Those that are left stand in indented code, and go back as they were typed.
    html = Markup(_STAND_IN.sub(lambda left: escape(formulas[int(left[1])][0]), marked_up))
    rest = [name for name in state["pictures"] if name not in state["placed"]]
    return html + Markup().join(_picture(name, state["pictures"][name]) for name in rest)


def _picture(name: str, stored: str) -> Markup:
    address = flask.url_for("views.file", stored=stored)
    image = Markup('<img loading="lazy" src="{}" alt="{}">').format(address, name)
    return Markup('<a class="picture" href="{}" target="_blank">{}</a>').format(address, image)


def _image(_: object, tokens: Sequence[Token], place: int, __: object, state: dict) -> str:
    source = unquote(str(tokens[place].attrs["src"]))
    name = source.removeprefix("attachment:").replace("\\", "/").split("/")[-1]
    if name not in state["pictures"]:
        missing = '<span class="flag">This picture was not handed in: {}</span>'
        return str(Markup(missing).format(source[:200]))
    state["placed"].add(name)
    return str(_picture(name, state["pictures"][name]))


def _tex(formula: re.Match[str]) -> str:
    """In a quotation, the > that starts each line is no part of the formula."""
    start_of_line = formula.string.rfind("\n", 0, formula.start()) + 1
    tex = formula[str(formula.lastgroup)]
    return tex.replace("\n>", "\n") if formula.string.startswith(">", start_of_line) else tex


def _text(_: object, tokens: Sequence[Token], place: int, __: object, state: dict) -> str:
    def put_back(stand_in: re.Match[str]) -> str:
        formula = state["formulas"][int(stand_in[1])]
        kind = "inline" if formula.lastgroup.startswith("inline") else "display"
        return Markup('<span class="math {}">{}</span>').format(kind, _tex(formula))

    return _STAND_IN.sub(put_back, str(escape(tokens[place].content)))


_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_MARKDOWN.disable(["autolink", "link", "reference"])
_MARKDOWN.add_render_rule("image", _image)
_MARKDOWN.add_render_rule("text", _text)
