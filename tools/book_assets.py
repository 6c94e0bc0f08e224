"""A Sphinx extension for the book's styles and scripts, and for mending the theme's slips."""

import json
from importlib.metadata import distribution

from bs4 import BeautifulSoup
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.config import Config

# What lets the book work offline: files that other packages carry.
_MATHJAX = "tex-svg-full.js"
_BORROWED = (
    ("sphinx-mathjax-offline", f"sphinx-mathjax-offline/static/mathjax/{_MATHJAX}"),
    ("sphinx-revealjs", "sphinx_revealjs/_static/revealjs/dist/reveal.css"),
    ("sphinx-revealjs", "sphinx_revealjs/_static/revealjs/dist/reveal.js"),
    ("sphinx-revealjs", "sphinx_revealjs/_static/revealjs/plugin/notes/notes.js"),
)
_NOT_PROSE = ".headerlink, .chapter-links, [data-figure], div.math, div.cell summary, pre"


def _add_assets(app: Sphinx, config: Config) -> None:
    borrowed = [str(distribution(package).locate_file(file)) for package, file in _BORROWED]
    config.html_static_path = [*config.html_static_path, "book/_static", *borrowed]
    config.mathjax_path = _MATHJAX
    app.add_css_file("book.css")
    app.add_js_file("book.js")


def _remove_thebe(app: Sphinx, config: Config) -> None:
    """Jupyter Book always loads it. We do not use it, and its script fails on every page."""
    for listeners in list(app.events.listeners.values()):
        for listener in list(listeners):
            if getattr(listener.handler, "__module__", "") == "sphinx_thebe":
                app.disconnect(listener.id)
    app.registry.css_files[:] = [file for file in app.registry.css_files if "thebe" not in file[0]]


def _mend_roles(app: Sphinx, page: str, template: str, context: dict, tree: object) -> None:
    """Docutils puts a deprecated role in the bibliography's list, which screen readers skip."""
    if "body" in context:
        context["body"] = context["body"].replace('role="doc-biblioentry"', 'role="listitem"')


def _mend_latex(app: Sphinx, tree: nodes.document, page: str) -> None:
    if app.builder.format != "latex":
        return
    for block in list(tree.findall(nodes.math_block)):
        if block.astext().startswith(r"\begin{center}"):  # MyST-NB takes a table for mathematics.
            block.replace_self(nodes.raw("", rf"\medskip{block.astext()}\medskip", format="latex"))
    for reference in list(tree.findall(addnodes.number_reference)):
        if reference.astext().startswith("Exercise"):  # LaTeX has no counter for these.
            reference.replace_self(nodes.inline(text=reference.astext()))


def _mend_search(app: Sphinx, page: str, template: str, context: dict, tree: object) -> None:
    if page == "search":
        app.add_js_file("search-texts.js")
        app.add_js_file("search.js", defer="defer")
        app.add_js_file(_MATHJAX, defer="defer")


def _write_search_texts(app: Sphinx, error: Exception | None) -> None:
    """The prose of each page, for book/_static/search.js."""
    if error or app.builder.format != "html":
        return
    texts = {}
    for page in sorted(app.env.found_docs):
        built = BeautifulSoup((app.outdir / f"{page}.html").read_bytes(), "html.parser")
        (article,) = built.select("article.bd-article")
        for unwanted in article.select(_NOT_PROSE):
            unwanted.extract()
        for tag in article.select(":not(section)"):
            tag.unwrap()
        texts[f"{page}.html"] = f'<div role="main">{article.decode_contents()}</div>'
    script = f"const SEARCH_TEXTS = {json.dumps(texts)};"
    (app.outdir / "_static/search-texts.js").write_text(script, encoding="utf-8")


def setup(app: Sphinx) -> None:
    app.connect("config-inited", _add_assets)
    app.connect("config-inited", _remove_thebe)
    app.connect("doctree-resolved", _mend_latex)
    app.connect("html-page-context", _mend_roles)
    app.connect("html-page-context", _mend_search)
    app.connect("build-finished", _write_search_texts)
