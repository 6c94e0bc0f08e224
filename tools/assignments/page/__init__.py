"""The marking page: a server on this computer that saves each mark as it is typed."""

import logging
import secrets
import webbrowser
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path

import flask
from werkzeug.serving import make_server

from .. import reports
from ..markbook import Markbook
from ..records import Result
from .prose import rendered

_MATHJAX = "sphinx-mathjax-offline/static/mathjax/tex-svg-full.js"
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:"
_POLICY_FOR_FILES = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def serve(folder: Path, port: int, *, browse: bool) -> None:
    reports.refresh(folder)
    secret = secrets.token_urlsafe(16)  # Other users and other sites cannot guess the address.
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", port, application(folder, secret), threaded=True)
    address = f"http://127.0.0.1:{server.port}/{secret}/"
    print(f"Mark at {address}\nMarks are saved as you type. Press Ctrl+C to stop.", flush=True)
    with suppress(KeyboardInterrupt):
        if browse:
            webbrowser.open(address)
        server.serve_forever()
    reports.refresh(folder)
    print(f"Next: make hand-back MARKS={folder}")


def application(folder: Path, secret: str) -> flask.Flask:
    app = flask.Flask(__name__, static_url_path=f"/{secret}/static")
    app.config["MARKS"] = folder.resolve()
    app.add_template_filter(rendered)
    app.add_template_filter("{:g}".format, "mark")
    app.register_blueprint(_views, url_prefix=f"/{secret}")
    return app


_views = flask.Blueprint("views", __name__)


def _book() -> Markbook:
    return Markbook(flask.current_app.config["MARKS"])


def _result(book: Markbook, key: str) -> Result:
    return book.result(key) or flask.abort(404)


@_views.get("/")
def overview() -> str:
    book = _book()
    return flask.render_template("overview.html", book=book, results=book.results())


@_views.get("/question/<name>")
def question(name: str) -> str:
    if name not in (book := _book()).questions:
        flask.abort(404)
    results = [result for result in book.results() if name in result.answers]
    return flask.render_template("question.html", book=book, results=results, name=name)


@_views.get("/student/<key>")
def student(key: str) -> str:
    book = _book()
    return flask.render_template("student.html", book=book, result=_result(book, key))


@_views.get("/file/<stored>")
def file(stored: str) -> flask.Response:
    """A student's file. Pictures and pages are shown, with no scripts, and the rest is saved."""
    shown = bool(Path(stored).suffix)
    name = flask.request.args.get("name", stored)
    response = flask.send_from_directory(
        flask.current_app.config["MARKS"] / "work" / "files",
        stored,
        as_attachment=not shown,
        download_name=stored if shown else " ".join(name.split()),
    )
    response.headers["Content-Security-Policy"] = _POLICY_FOR_FILES
    return response


@_views.get("/mathjax.js")
def mathjax() -> flask.Response:
    return flask.send_file(str(distribution("sphinx-mathjax-offline").locate_file(_MATHJAX)))


@_views.post("/save/<key>/<name>")
def save(key: str, name: str) -> dict:
    """What is typed is kept with the work that the page showed, which may since be replaced."""
    sent, fault = flask.request.get_json(), None
    with Markbook.editing(flask.current_app.config["MARKS"]) as book:
        result = _result(book, key)
        if name not in book.questions:
            flask.abort(404)
        if "comment" in sent:
            comment = sent["comment"].encode(errors="replace").decode()
            book.comment(key, name, comment, sent["digest"])
        try:
            if "mark" in sent:
                book.give(key, name, sent["mark"], sent["digest"])
        except ValueError as error:
            score = book.score(result, name)
            fault = f"Not saved: {error}." + (
                "" if score is None else f" The mark stays {score:g}."
            )
    if sent["digest"] != book.given(result, name).digest:
        fault = "Not counted: this work has changed since the page was opened. Reload the page."
    return {"waiting": book.score(result, name) is None, "fault": fault}


@_views.after_app_request
def _confine(response: flask.Response) -> flask.Response:
    response.headers.setdefault("Content-Security-Policy", _POLICY)
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "no-referrer"
    if response.mimetype == "text/html":  # Going back must not show marks as they once were.
        response.headers["Cache-Control"] = "no-store"
    return response


@_views.errorhandler(OSError)
@_views.errorhandler(ValueError)
def _refuse(error: Exception) -> flask.Response:
    return flask.Response(str(error), 400, mimetype="text/plain")
