"""``rkseg segment``: from an image and its scribbles, as files, to a mask."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import io, segment
from .._base import intensities
from .._base.atomic import write_atomically
from .._methods import MAX_PIXELS, METHODS

UNLABELLED = "values that mean no label, such as 0,-1; by default the one that covers 80%% or more"
OVERWRITE = "also replace your own files in a masks/ or scribbles/ folder"
_PICKED = {
    True: "picked many objects: pixels were judged by their appearance; --no-many-objects keeps to "
    "the marked objects",
    False: "picked marked objects: each object needs a stroke; --many-objects finds "
    "look-alikes too",
}


def add_command(commands: Any) -> None:
    add = commands.add_parser("segment", help="make a mask", allow_abbrev=False).add_argument
    add("image", type=Path, metavar="IMAGE", help="a picture or a volume; FILE.h5:NAME in HDF5")
    add("scribbles", type=Path, metavar="SCRIBBLES", help="labels, painted strokes, XML or JSON")
    formats = ".png, .tif, .npy, .nii.gz, .nrrd or .h5"
    add("-o", "--output", type=Path, metavar="MASK", required=True, help=formats)
    add("--unlabelled", type=integers, action="extend", metavar="N", help=UNLABELLED)
    add("--method", choices=METHODS, default="default", help="the method to use")
    add("--overlay", type=Path, metavar="PICTURE", help="also write the mask over the image")
    add("--spacing", type=spacing, metavar="Z,Y,X", help="between pixels; by default the file's")
    add(
        "--many-objects",
        action=argparse.BooleanOptionalAction,
        help="judge by appearance alone, to find objects that have no stroke; by default the "
        "strokes decide",
    )
    add("--overwrite", action="store_true", help=OVERWRITE)


def spacing(text: str) -> list[float]:  # argparse shows these two names in its errors.
    return [float(step) for step in text.split(",")]


def integers(text: str) -> list[int]:
    return [int(value) for value in text.split(",")]


def run(arguments: argparse.Namespace) -> str:
    inputs = {"the image": arguments.image, "the scribbles": arguments.scribbles}
    io.check_outputs(inputs, arguments.output, arguments.overlay, overwrite=arguments.overwrite)
    paper, suffix = arguments.method == "paper", io.split_name(arguments.output)[1]
    image = io.read_within(arguments.image, io.MAX_PIXELS if paper else MAX_PIXELS)
    scribbles = io.read_scribbles(arguments.scribbles, image, unlabelled=arguments.unlabelled)
    image, classes = scribbles.image, scribbles.classes
    if classes:
        io.check_format(suffix, scribbles.values.ndim, np.array([*map(int, classes)]))
    result = segment(
        image.pixels,
        scribbles.values,
        unlabelled=scribbles.unlabelled,
        method=arguments.method,
        spacing=arguments.spacing or (None if paper else image.spacing),
        many_objects=arguments.many_objects,
    )
    like = replace(image, spacing=tuple(arguments.spacing)) if arguments.spacing else image
    # Held back, so that both files appear or neither does.
    outputs = {arguments.output: io.mask_bytes(suffix, result.labels, like, classes)}
    if path := arguments.overlay:
        labels, unsure = result.labels, result.uncertainty
        picture = io.overlay(
            image, labels, classes=classes, scribbles=scribbles, uncertainty=unsure
        )
        outputs[path] = io.encode_picture(picture, path.suffix)
    write_atomically(outputs)
    if arguments.many_objects is None and not paper:
        print(_PICKED[bool(result.many_objects)], file=sys.stderr)
    return "\n".join(_report(arguments, scribbles))


def _report(arguments: argparse.Namespace, scribbles: io.Scribbles) -> list[str]:
    blank = " and ".join(map(str, arguments.unlabelled or [scribbles.unlabelled]))
    lines = [f"took {blank} as unlabelled; classes {', '.join(map(str, scribbles.classes))}"]
    pixels, unused, unmended = scribbles.image.pixels, "", tuple[str, ...]()
    if arguments.method == "paper":  # It mends nothing, and has a warning of its own.
        unused = ", which the method paper does not use"
        unmended = intensities.find_outliers(
            pixels, channels=pixels.ndim > scribbles.values.ndim
        ).notes
    elif arguments.spacing:
        unused = ", which --spacing overrides"
    for note in scribbles.image.notes:
        if note not in unmended:
            lines.append(
                f"{arguments.image}: {note}" + (unused if note.startswith("spacing") else "")
            )
    return lines + [f"{arguments.scribbles}: {note}" for note in scribbles.notes]
