"""The answer to the browser: one picture, and what the status line says of it."""

from pathlib import Path
from typing import Any

import numpy as np

from .._methods import Segmentation
from . import _view
from ._album import Album
from ._drawing import REFUSALS


def frame(
    album: Album, window: _view.Window = _view.WHOLE, *, exact: bool = False, unsure: bool = False
) -> tuple[bytes, dict[str, Any]]:
    drawing, count, saving = album.drawing, len(album.drawings), _save(album)
    where = [f"{drawing.name or 'Picture'} ({album.index + 1} of {count})"] if count > 1 else []
    state = {"drawing": drawing.key, "index": album.index, "count": count, "window": window}
    try:
        image, strokes, index = drawing.opened, drawing.strokes, drawing.slice
    except REFUSALS as error:
        state |= {"slice": 0, "slices": 1, "marked": [], "side": 1, "locked": True}
        return b"", state | {"where": "".join(where), "status": f"Not opened: {error}."}

    preview = not exact and not image.is_quick(strokes, album.request)
    try:
        result = image.result(
            strokes, album.request._replace(preview_of=index if preview else None)
        )
        verdict = _verdict(result, preview, image.slices > 1)
        if album.request.run:
            verdict = "This is the run's mask. Draw where it is wrong, and then extend the run."
        elif result and result.many_objects and album.request.many_objects is None:
            verdict = f"Picked many objects; many_objects=False keeps to marked ones. {verdict}"
    except REFUSALS as error:
        result, verdict = None, f"There is no mask: {str(error) or 'the memory is full'}."
    layers: list[np.ndarray] = [result.labels] if result else []
    if result and unsure:
        layers.append(result.uncertainty)
    planes = layers if preview else [image.plane(layer, index) for layer in layers]
    view = _view.render(image.backdrop(index, window), window, image.plane(strokes, index), *planes)

    height, width = image.space[-2:]
    if image.slices > 1:
        where.append(f"slice {index + 1} of {image.slices}")
    where.append(f"{width} × {height} pixels, {np.count_nonzero(strokes):,} marked.")
    state |= {"slice": index, "slices": image.slices, "marked": image.slices_with(strokes)}
    state |= {"side": max(height, width), "preview": preview, "locked": drawing.read_only}
    return view, state | {"where": ", ".join(where), "status": f"{verdict} {saving}".strip()}


def _verdict(result: Segmentation | None, preview: bool, volume: bool) -> str:
    if result is None:
        where = " on this slice" if preview and volume else ""
        return f"Draw with at least two classes{where}."
    source = "this slice alone" if volume else "a smaller copy"
    return f"The preview, from {source}, is up to date." if preview else "The mask is up to date."


def _save(album: Album) -> str:
    """Try again every save that failed, and say where the strokes are."""
    drawing = album.drawing
    if album.root is None:
        return "The strokes are in memory only." if drawing.edited else ""
    drawing.save()
    for other in album.drawings:
        if other.unsaved and other is not drawing:
            other.save()
        if other.unsaved:
            return f"NOT SAVED: {other.name or 'the picture'} keeps its strokes. {other.trouble}."
    if drawing.read_only or not (path := drawing.path):
        return f"{drawing.trouble}."
    short = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return f"Saved in {short}." if path.exists() else f"Strokes will be saved in {short}."
