"""A run folder's description: how its network is trained, and what its classes are called."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .. import io
from .._base.atomic import reading, write_atomically
from ._plan import Plan
from ._upgrade import upgraded

FORMAT, VERSION = "rkseg-run", 3
DESCRIPTION, CHECKPOINT, NETWORK = "run.json", "checkpoint.npz", "network.npz"


@dataclass(frozen=True)
class Description:
    plan: Plan
    classes: tuple[io.Label, ...]  # In the order of the network's outputs
    data: str | None = None  # A hash of the images and their labels
    options: dict[str, Any] = field(default_factory=dict)  # That the caller gave

    def write(self, folder: Path) -> None:
        classes = [
            {"value": x.value, "name": io.spelled(io.identity(x)), "colour": io.spelled(colour)}
            for x, colour in zip(self.classes, io.colours_of(self.classes), strict=True)
        ]
        stored = {"format": FORMAT, "version": VERSION, **asdict(self), "classes": classes}
        text = json.dumps(stored, indent=1, default=np.generic.item)
        write_atomically({folder / DESCRIPTION: f"{text}\n".encode()})

    @classmethod
    def read(cls, folder: Path) -> "Description":
        if not (folder / DESCRIPTION).is_file():
            raise ValueError(f"{folder} has no {DESCRIPTION}; name a folder that rkseg train wrote")
        with reading(folder / DESCRIPTION) as content:
            try:
                stored = json.loads(content)
                kind, version = stored["format"], stored["version"]
                if kind == FORMAT and version in range(1, VERSION + 1):
                    stored = upgraded(stored)
                    classes = tuple(_label(**label) for label in stored["classes"])
                    return cls(stored["plan"], classes, stored.get("data"), stored["options"])
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise ValueError("it is damaged") from error
            raise ValueError(f"its format is {kind} {version}; upgrade rkseg")


def _label(value: int, name: str, colour: str) -> io.Label:
    """A class with no name of its own is stored under its colour, if painted, or its number."""
    own = None if name in (colour, str(value)) else name
    return io.Label(value, io.colour_of(bytes.fromhex(colour[1:])), own, painted=name == colour)
