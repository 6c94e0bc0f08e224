"""``rkseg score``: masks from anywhere, against true ones."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from .._base import printable
from .._base.atomic import write_atomically
from ..datasets import score_masks
from ..metrics import as_csv
from .segment import spacing

CSV = "also write the scores of each case and class"


def add_command(commands: Any) -> None:
    add = commands.add_parser("score", help="score masks", allow_abbrev=False).add_argument
    add("masks", type=Path, metavar="MASKS", help="a mask, or a folder of them")
    add("truth", type=Path, metavar="TRUTH", help="the true mask, or a folder with the same names")
    add("--csv", type=Path, metavar="TABLE", help=CSV)
    add("--spacing", type=spacing, metavar="Z,Y,X", help="between pixels; by default the file's")
    add("--ignore", type=int, metavar="N", help="a value of the truth that marks unsure pixels")


def run(arguments: argparse.Namespace) -> str:
    check_table(arguments.csv)
    scores = score_masks(
        arguments.masks, arguments.truth, spacing=arguments.spacing, ignore=arguments.ignore
    )
    return reported(scores, arguments.csv)


def check_table(path: Path | None) -> None:
    if path and (path.suffix.lower() != ".csv" or path.is_dir() or not path.parent.is_dir()):
        raise ValueError(f"csv is {path}; name a file that ends in .csv, in a folder that exists")


def reported(scores: dict[str, Any], table: Path | None) -> str:
    """A line of JSON, in which each case has only its mean over the foreground's classes.

    If some files failed, the line is printed all the same, and then the command fails.
    """
    notes, failures = scores.pop("notes", []), scores.pop("failures", [])
    for note in (*notes, *failures):
        print(printable(note), file=sys.stderr)
    if table:
        write_atomically({table: as_csv(scores)})
    line = json.dumps(scores | {"per_case": {n: x["dice"] for n, x in scores["per_case"].items()}})
    if failures:
        print(line)
        raise ValueError(f"the scores leave out {len(failures)} files that could not be scored")
    return line
