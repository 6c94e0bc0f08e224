"""Keep the commands from replacing an input, or somebody's truth or scribbles, with a mask."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ._files import MASK_SUFFIXES, decode, located, opened, split_name
from ._raster import STAMP

_VERSION = 1
_OVERLAY_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")


def stamp_of(labels: NDArray | None) -> str:
    """It hashes the labels, so that it lapses when somebody corrects the mask in an editor.

    Without them, it says only that the file holds label values, and not a painting.
    """
    if labels is None:
        return f"{_VERSION}"
    digest = hashlib.sha256()
    for part in np.array_split(labels.ravel(), 1 + (labels.size >> 20)):
        digest.update(part.astype("<i8").tobytes())
    return f"{_VERSION} {digest.hexdigest()[:16]}"


def check_outputs(
    inputs: Mapping[str, Path], mask: Path, overlay: Path | None, *, overwrite: bool
) -> None:
    """Refuse before the work, and not after it. The keys of `inputs` say what each one is."""
    taken = {name: located(path)[0] for name, path in inputs.items()}
    outputs = [("the mask", mask, MASK_SUFFIXES), ("the overlay", overlay, _OVERLAY_SUFFIXES)]
    for role, path, suffixes in outputs:
        if path is None:
            continue
        for name, other in taken.items():
            existing = path.exists() and other.exists()
            if path.samefile(other) if existing else path.resolve() == other.resolve():
                raise ValueError(f"{role} would overwrite {name}, {other}; choose another name")
        if split_name(path)[1] not in suffixes:
            raise ValueError(f"{path} cannot hold {role}; end its name in {', '.join(suffixes)}")
        if path.is_dir():
            raise ValueError(f"cannot write {path}: it is a folder")
        if not path.parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
        check_replaceable([path], overwrite=overwrite)
        taken[role] = path


def check_replaceable(paths: Iterable[Path], *, overwrite: bool) -> None:
    """In masks/ or scribbles/ beside an images/, only a command's own mask may be replaced."""
    for path in paths:
        if not overwrite and path.is_file() and _holds_labels(path.parent) and not _is_ours(path):
            raise ValueError(
                f"{path} would be replaced, and it is not a mask as rkseg wrote it; choose another "
                f"folder, or add --overwrite"
            )


def _holds_labels(folder: Path) -> bool:
    return any(
        place.name.lower() in ("masks", "scribbles") and (place.parent / "images").is_dir()
        for place in (folder.absolute(), folder.resolve())
    )


def _is_ours(path: Path) -> bool:
    try:
        with opened(path) as (stream, _):
            raster = decode(stream)
    except ValueError:
        return False
    return raster.array.dtype.kind in "iu" and raster.text.get(STAMP) == stamp_of(raster.array)
