"""Make the students' notebooks from book/assignments/, or mark what they hand in."""

import argparse
import io
import sys
from pathlib import Path

import nbformat

from rkseg._base.atomic import write_atomically

from .. import notebooks
from . import grading, masters, page, uploads
from .running import Runner
from .sandbox import Sandbox


def release(folder: Path, *, check: bool = False) -> None:
    files = {}
    for path in masters.paths():
        target, notebook = folder / f"{path.stem}.ipynb", masters.for_students(masters.read(path))
        notebook.metadata.rkseg = {"digest": notebooks.digest(notebook.cells)}
        try:
            old = notebooks.read_unedited(target)
        except ValueError as error:
            raise ValueError(f"{target} {error} Then run `make assignments`.") from None
        if check and (old is None or old.metadata.rkseg != notebook.metadata.rkseg):
            raise ValueError(f"{target} is out of date with its master. Run `make assignments`.")
        files[target] = (nbformat.writes(notebook) + "\n").encode()
    if not check:
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(files)


def export(course: Path) -> None:
    """Write the masters where nbgrader's own commands look for them."""
    if (course / "source").exists():
        raise ValueError(f"{course / 'source'} exists; name a new course folder")
    for path in masters.paths():
        (folder := course / "source" / path.stem).mkdir(parents=True)
        text = nbformat.writes(masters.read(path))
        write_atomically({folder / f"{path.stem}.ipynb": text.encode()})


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.assignments", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("release", help="write notebooks/assignments/")
    commands.add_parser("check", help="fail if those are out of date")
    add = commands.add_parser("export", help="write an nbgrader course's source/").add_argument
    add("course", type=Path)
    add = commands.add_parser("grade", help="run the checks, in a sandbox").add_argument
    add("assignment", help="its number")
    add("submissions", type=Path, help="Moodle's or Canvas's zip, a folder, or one file")
    add("output", type=Path, help="the folder of marks; any marks in it are kept")
    add("--seconds", type=int, default=120, help="the longest that a cell may run")
    add("--newest", action="store_true", help="use this download even if it seems the older one")
    add("--unconfined", action="store_true", help="run students' code with your own permissions")
    add = commands.add_parser("mark", help="mark what needs a person, in a browser").add_argument
    add("marks", type=Path, help="the folder that grade wrote")
    add("--port", type=int, default=0, help="the port on this computer; by default, a free one")
    add("--no-browser", action="store_true", help="only print the page's address")
    add = commands.add_parser("hand-back", help="write the files to upload").add_argument
    add("marks", type=Path, help="the folder that grade wrote")
    add("--gradebook", type=Path, help="Moodle's grading worksheet, or Canvas's gradebook export")
    add("--column", help="the heading of the column for the marks, or its first words")
    given = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every terminal can show every name.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if given.command == "grade":
            if given.seconds < 1:
                raise ValueError(f"--seconds is {given.seconds}; it must be 1 or more")
            master = masters.find(given.assignment)
            private = (Path.home(), masters.FOLDER.parents[1], given.submissions, given.output)
            runner = Runner(given.seconds, None if given.unconfined else Sandbox(private))
            grading.grade(master, given.submissions, given.output, runner, force=given.newest)
        elif given.command == "mark":
            if not 0 <= given.port < 2**16:
                raise ValueError(f"--port is {given.port}; it must be from 0 to 65535")
            page.serve(given.marks, given.port, browse=not given.no_browser)
        elif given.command == "hand-back":
            uploads.hand_back(given.marks, given.gradebook, given.column)
        elif given.command == "export":
            export(given.course)
        else:
            folder = masters.FOLDER.parents[1] / "notebooks" / "assignments"
            release(folder, check=given.command == "check")
    except (OSError, ValueError) as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
