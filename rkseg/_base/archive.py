"""Versioned files of plain arrays under a JSON header. Reading one runs no code."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .atomic import write_atomically

#: The newest version of each kind of file. All earlier ones are read too.
VERSIONS = {"rkseg-unet": 3, "rkseg-checkpoint": 1, "rkseg-membership": 1}


def write(path: Path, kind: str, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    text = json.dumps({"format": kind, "version": VERSIONS[kind], **header})
    buffer = io.BytesIO()
    np.savez(buffer, header=np.array(text), **arrays)
    write_atomically({path: buffer.getvalue()})


def read(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, NDArray]]:
    try:
        with open(path, "rb") as file, np.load(file, allow_pickle=False) as stored:
            header = json.loads(str(stored["header"]))
            arrays = {name: stored[name] for name in stored if name != "header"}
        found, version = header["format"], header["version"]
    except (EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(path, kind) from error
    if found != kind:
        raise ValueError(f"{path} has the format {found}, and {kind} is needed here")
    if version not in range(1, VERSIONS[kind] + 1):
        raise ValueError(
            f"{path} has format {kind} {version}, and this release reads {kind} {VERSIONS[kind]}; "
            f"upgrade rkseg"
        )
    return header, arrays


def damaged(path: Path, kind: str) -> ValueError:
    return ValueError(f"{path} is damaged, or is not an {kind} file")
