"""The figures that move with no kernel behind them: the JavaScript modules in this folder.

Browsers refuse to fetch modules for a page that was opened from a disk. So each page carries the
modules that it needs in an import map, and works with no server.
"""

import base64
import html
import io
import json
from functools import cache
from pathlib import Path

import numpy as np
from IPython.display import display
from numpy.typing import NDArray
from PIL import Image
from skimage import data

from ..._base import checks
from ..._model import GAMMA, INTENSITY_WIDTH, RADIUS, SPACE_WIDTH
from ...io import COLOURS
from .._examples import noisy_horse

FOLDER = Path(__file__).parent
STYLE = FOLDER / "figures.css"
_SHARED = ("controls", "maths")
NAMES = tuple(sorted(path.stem for path in FOLDER.glob("*.js") if path.stem not in _SHARED))

# A notebook's frame is white, like the book's other figures, and as high as what it holds.
_FRAME_STYLE = "body { margin: 12px; color: #1a1a1a; background: white; font: 14px sans-serif; }"
_FIT_FRAME = """new ResizeObserver(() => {
  if (frameElement) frameElement.style.height = `${document.documentElement.offsetHeight + 2}px`;
}).observe(document.documentElement);"""

# Strokes to start with: a class, and two ends (x, y) as shares of the picture's sides.
_LINES = {
    "cameraman": [
        (0, (0.2, 0.31), (0.2, 0.78)),
        (0, (0.44, 0.17), (0.44, 0.37)),
        (1, (0.08, 0.06), (0.93, 0.06)),
        (1, (0.88, 0.12), (0.88, 0.39)),
        (2, (0.88, 0.52), (0.88, 0.93)),
        (2, (0.41, 0.71), (0.41, 0.95)),
    ],
    "cup": [
        (0, (0.04, 0.1), (0.04, 0.9)),
        (0, (0.93, 0.08), (0.93, 0.92)),
        (1, (0.33, 0.27), (0.65, 0.27)),
        (1, (0.2, 0.55), (0.45, 0.88)),
        (1, (0.74, 0.4), (0.7, 0.75)),
    ],
}


def live_figure(name: str) -> None:
    """Show one of the book's moving figures in a notebook.

    Parameters
    ----------
    name : {"chord", "dynamics", "playground", "simplex"}

    Examples
    --------
    >>> rkseg.book.set_style()
    >>> rkseg.book.live_figure("simplex")  # Outside a notebook, only its text is printed.
    Run this cell for a figure that moves.
    """
    checks.one_of("name", name, NAMES)
    page = (
        f'<!doctype html><html lang="en"><meta charset="utf-8">{scripts([name])}'
        f"<style>{_FRAME_STYLE}{STYLE.read_text(encoding='utf-8')}</style>"
        f"{markup(name)}<script>{_FIT_FRAME}</script>"
    )
    frame = (
        f'<iframe title="The moving figure {name}" srcdoc="{html.escape(page)}" '
        'style="width: 100%; max-width: 800px; height: 560px; border: 0"></iframe>'
    )
    display({"text/html": frame, "text/plain": "Run this cell for a figure that moves."}, raw=True)


def placeholder(name: str) -> str:
    """What the figure's module replaces. It belongs inside an element of class live-figure."""
    return f'<div data-figure="{name}"><p>This figure needs JavaScript.</p></div>'


def markup(name: str) -> str:
    return f'<div class="live-figure" data-prevent-swipe>{placeholder(name)}</div>'


def scripts(names: list[str]) -> str:
    """The elements that load these figures, for a page's head."""
    sources = {name: (FOLDER / f"{name}.js").read_bytes() for name in (*_SHARED, *names)}
    sources["data"] = _data()
    modules = {f"rkseg/{n}.js": _address("text/javascript", code) for n, code in sources.items()}
    imports = "".join(f'import "rkseg/{name}.js";' for name in names)
    return (
        f'<script type="importmap">{json.dumps({"imports": modules})}</script>'
        f'<script type="module">{imports}</script>'
    )


@cache
def _data() -> bytes:
    """The module of constants, taken from the library so that the two cannot drift apart."""
    horse = noisy_horse()[0][1, ::2, ::2]
    pictures = {"cameraman": data.camera(), "cup": data.coffee()}
    constants = {
        "COLOURS": COLOURS,
        "KERNEL": {
            "intensity": INTENSITY_WIDTH,
            "space": SPACE_WIDTH,
            "radius": RADIUS,
            "gamma": GAMMA,
        },
        "HORSE": {
            "rows": horse.shape[0],
            "columns": horse.shape[1],
            "membership": np.rint(100 * horse).astype(int).ravel().tolist(),
        },
        "SAMPLES": {n: {"address": _small(x), "lines": _LINES[n]} for n, x in pictures.items()},
    }
    return "".join(f"export const {n} = {json.dumps(x)};\n" for n, x in constants.items()).encode()


def _small(pixels: NDArray) -> str:
    picture, buffer = Image.fromarray(pixels), io.BytesIO()
    picture.thumbnail((96, 96))
    picture.save(buffer, "png")
    return _address("image/png", buffer.getvalue())


def _address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
