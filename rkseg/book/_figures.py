"""One style for every figure, and rows of pictures."""

import io
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from cycler import cycler
from IPython import display
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib_inline.backend_inline import set_matplotlib_formats
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from ..io import COLOURS, class_colours, tint, viewable

# In inches. A figure within these bounds fills a slide with type that a whole room can read.
_WIDTH, _HEIGHT = 8.0, 3.3
_LETTER, _LINE = 0.09, 0.21  # Of a title
_NARROWEST, _WIDEST = 1.4, 2.7  # Of a panel

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "figure.constrained_layout.use": True,
    "figure.dpi": 110,
    "figure.facecolor": "white",
    "figure.figsize": (_WIDTH, 3),
    "font.size": 11,
    "image.cmap": "cividis",
    "legend.frameon": False,
}


@dataclass(frozen=True, eq=False)
class Tinted:
    """Class indices over a picture, or as flat colours if there is no picture."""

    indices: NDArray
    image: NDArray | None = None

    def pixels(self) -> NDArray:
        indices = np.asarray(self.indices, dtype=int)
        colours = class_colours(indices.max() + 1)
        if self.image is None:
            return colours[indices]
        return tint(viewable(self.image), indices, colours)


@dataclass(frozen=True, eq=False)
class Marked:
    """Strokes over a picture in [0, 1], coloured in the order of their class values."""

    scribbles: NDArray
    image: NDArray
    unlabelled: int = 255

    def pixels(self) -> NDArray:
        rgb = np.atleast_3d(self.image) * np.ones(3)
        strokes = self.scribbles != self.unlabelled
        rgb[ndimage.binary_dilation(strokes)] = 1  # A white rim shows on any background.
        classes, indices = np.unique(self.scribbles[strokes], return_inverse=True)
        rgb[strokes] = class_colours(len(classes))[indices] / 255
        return rgb


def set_style() -> None:
    """Opaque white figures, which read in the light and the dark theme.

    Examples
    --------
    >>> rkseg.book.set_style()
    """
    set_matplotlib_formats("png")
    mpl.rcParams.update(STYLE)


Picture = NDArray | Tinted | Marked


def panels(
    pictures: Mapping[str, Picture] | list[tuple[str, Picture]],
    *,
    columns: int | None = None,
    scale: str | None = None,
) -> Figure:
    """Lay out titled pictures.

    Plain 2-D arrays are drawn from 0 to 1: in grey, or, if `scale` names them, with a colour bar.

    Examples
    --------
    >>> len(rkseg.book.panels({"dark": np.zeros((4, 4)), "light": np.ones((4, 4))}).axes)
    2
    """
    items = list(pictures.items()) if isinstance(pictures, Mapping) else pictures
    arrays = [p.pixels() if isinstance(p, Tinted | Marked) else np.asarray(p) for _, p in items]
    columns = columns or len(items)
    rows = math.ceil(len(items) / columns)
    aspect = np.mean([array.shape[0] / array.shape[1] for array in arrays])
    titles = [title.split("\n") for title, _ in items]
    title_height = _LINE * max(map(len, titles))
    title_width = _LETTER * max(len(line) for title in titles for line in title)
    side = max((_HEIGHT / rows - title_height) / aspect, title_width, _NARROWEST)
    side = min(side, _WIDTH / columns, _WIDEST)
    figure = Figure((side * columns + 0.7 * bool(scale), rows * (side * aspect + title_height)))
    fields = []
    for place, ((title, _), array) in enumerate(zip(items, arrays, strict=True), start=1):
        drawn = _draw(figure.add_subplot(rows, columns, place), title, array, grey=not scale)
        if array.ndim == 2:
            fields.append(drawn)
    if scale:
        figure.colorbar(fields[0], ax=figure.axes, label=scale, shrink=0.8, pad=0.02, aspect=15)
    return figure


def _draw(axes: Axes, title: str, array: NDArray, grey: bool) -> AxesImage:
    axes.set_title(title)
    axes.set_axis_off()
    if array.dtype.kind == "f":
        array = array.clip(0, 1)
    return axes.imshow(array, "gray" if grey else None, vmin=0, vmax=1, interpolation="nearest")


def animation(frames: list[NDArray], *, milliseconds: int, zoom: int) -> display.Image:
    """Play maps of class indices in a loop, as an animated PNG, which needs no script.

    Examples
    --------
    >>> rkseg.book.animation([np.eye(3), 1 - np.eye(3)], milliseconds=200, zoom=8).format
    'png'
    """
    pictures = [
        Image.fromarray(Tinted(frame).pixels().repeat(zoom, axis=0).repeat(zoom, axis=1))
        for frame in frames
    ]
    pauses = [1000, *[milliseconds] * (len(frames) - 2), 2000]
    buffer = io.BytesIO()
    pictures[0].save(buffer, "png", save_all=True, append_images=pictures[1:], duration=pauses)
    return display.Image(buffer.getvalue())
