"""The ``rkseg`` command: its arguments, and how it reports."""

import argparse
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from .. import __version__
from .._base import printable
from . import learning_options, score, segment


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # Or -1,0 would pass for a flag.

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"rkseg: {printable(message)}; see {self.prog} --help\n")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = _show_warning
            report = _run(arguments)
    except MemoryError:
        print(
            "rkseg: there is not enough memory; crop or shrink the input, or train on "
            "smaller batches",
            file=sys.stderr,
        )
        return 2
    except (ImportError, OSError, ValueError) as error:
        print("rkseg:", *printable(_as_flag(str(error), arguments)).splitlines(), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("rkseg: interrupted; the same command continues a training run", file=sys.stderr)
        return 130
    if report:
        encoding = sys.stdout.encoding or "utf-8"  # It may lack the letters of a name.
        print(printable(report).encode(encoding, "backslashreplace").decode(encoding))
    return 0


def _run(arguments: argparse.Namespace) -> str:
    if arguments.command == "segment":
        return segment.run(arguments)
    if arguments.command == "score":
        return score.run(arguments)
    from . import learning  # Only these need PyTorch.

    return getattr(learning, arguments.command)(arguments)


def _show_warning(message: Warning | str, *place: Any, **more: Any) -> None:
    print("rkseg: warning:", *printable(str(message)).splitlines(), file=sys.stderr)


def _as_flag(message: str, arguments: argparse.Namespace) -> str:
    """The library's errors begin with an argument's name. Here that argument is a flag."""
    name, found, rest = message.partition(" is ")
    if found and name in vars(arguments) and name not in ("data", "image", "scribbles"):
        return f"--{name.replace('_', '-')} is {rest}"
    return message


def _parser() -> _Parser:
    parser = _Parser(prog="rkseg", description="Segment images from scribbles.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"rkseg {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    segment.add_command(commands)
    learning_options.add_commands(commands)
    score.add_command(commands)
    return parser
