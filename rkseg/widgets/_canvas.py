"""The notebook canvas. The browser sends edits and files, and Python sends back one picture."""

import base64
import threading
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray

try:
    import anywidget
    import traitlets
except ModuleNotFoundError as error:
    message = "rkseg.widgets needs anywidget, which is optional: pip install anywidget"
    raise ModuleNotFoundError(message) from error

from .. import _dinov2
from .._base import checks
from ..io import COLOURS, Image, mask_bytes, mask_suffix
from . import _reruns, _review, _strokes
from ._album import Album, AnyPath
from ._frame import frame
from ._open_image import Request
from ._view import VIEW, Window

if TYPE_CHECKING:
    from ..learning import Run

_HERE = Path(__file__).parent
# JupyterLab hands a widget its messages on another thread than the one that runs the cells.
_LOCK = threading.RLock()


class Canvas(anywidget.AnyWidget):
    """Draw scribbles in a notebook, and see :func:`rkseg.segment`'s mask after each stroke.

    Running the cell again keeps the drawing. Where there is no kernel, a still picture shows
    instead. The manual's page on drawing has the tools, the keys and the limits.

    Parameters
    ----------
    image : array_like, rkseg.io.Image or path
        A picture or a volume, with any channels last, or its file. Or a folder of them to step
        through: one that has ``images/`` in it is also where the strokes are saved.
    scribbles : array_like of int or path, optional
        Strokes to start from, such as a file from *Save scribbles*. They are not modified.
    unlabelled : int
        The value that means no label, in `scribbles` and in the attribute of that name. The
        classes are the first eight other values from 0: 1 to 8 by default, and 0 to 7 with 255.
        A saved file always has 0 for unlabelled, and the classes 1 to 8 in the same order.
    folder : path, optional
        Save after each stroke into its ``images/`` and ``scribbles/``, which ``rkseg train``
        reads. Strokes that were saved there for this image take the place of `scribbles`, and
        the folder's other images follow this one.
    many_objects : bool, optional
        As in :func:`rkseg.segment`. Once it is set, a new stroke cannot change the mode. Running
        the cell with another value keeps the drawing.
    method : {"default", "dino"}
        As in :func:`rkseg.segment`. Another value keeps the drawing too.
    run : rkseg.learning.Run or path, optional
        Show this run's masks in the place of `method`'s, from the image of which it is least
        sure. Strokes are saved as usual, and change the masks once the run is extended.

    Examples
    --------
    >>> image, truth = rkseg.simulate.scene(64)
    >>> canvas = rkseg.widgets.Canvas(image, rkseg.simulate.scribbles(truth), unlabelled=255)
    >>> np.unique(canvas.scribbles).tolist(), np.unique(canvas.mask).tolist()
    ([0, 1, 255], [0, 1])
    >>> rkseg.widgets.Canvas("data").image.shape
    (32, 32)
    """

    _esm = "".join(
        (_HERE / name).read_text(encoding="utf-8")
        for name in ("_journal.js", "_kernel.js", "_sheet.js", "_slices.js", "_canvas.js")
    )
    _css = _HERE / "_canvas.css"
    _colours = traitlets.List(list(COLOURS)).tag(sync=True)
    _classes = traitlets.List[int]().tag(sync=True)
    _key = traitlets.Unicode().tag(sync=True)
    _album_id = traitlets.Unicode().tag(sync=True)
    _view = traitlets.Bytes().tag(sync=True)
    _state = traitlets.Dict().tag(sync=True)

    def __init__(
        self,
        image: ArrayLike | Image | AnyPath,
        scribbles: ArrayLike | AnyPath | None = None,
        *,
        unlabelled: int = 0,
        folder: AnyPath | None = None,
        many_objects: bool | None = None,
        method: str = "default",
        run: "Run | AnyPath | None" = None,
    ) -> None:
        checks.one_of("method", method, ("default", "dino"))
        if method == "dino":
            _dinov2.load()  # A download, or its failure, should not wait for the first stroke.
        trained = None if run is None else _review.loaded(run)
        super().__init__()
        self._values = _strokes.caller_values(unlabelled)
        self._classes = self._values[1:].tolist()
        self._upload, self._note = bytearray(), ""
        with _LOCK:
            self._album, self._key = _reruns.recall(Album(image, scribbles, unlabelled, folder))
            self._album_id = self._album.id
            self._album.request = Request(method, many_objects, trained)
            if trained and len(self._album.drawings) > 1:
                self._album.sort(partial(_review.sureness, trained))
            self._view, state = frame(self._album)
        self._state = state | {"note": ""}
        self.on_msg(self._receive)

    @property
    def image(self) -> NDArray:
        """A copy of the picture or volume now on the canvas."""
        with _LOCK:
            return self._album.drawing.opened.image.pixels.copy()

    @property
    def scribbles(self) -> NDArray:
        """A copy of its strokes, with `unlabelled` elsewhere."""
        with _LOCK:
            return self._values[self._album.drawing.strokes]

    @property
    def mask(self) -> NDArray | None:
        """A copy of its mask, never a preview, or None while there is none."""
        with _LOCK:
            drawing = self._album.drawing
            result = drawing.opened.result(drawing.strokes, self._album.request)
        return None if result is None else self._values[result.labels]

    def _receive(self, _widget: object, message: dict[str, Any], buffers: list[bytes]) -> None:
        with _LOCK:
            if message["do"] == "look":
                self._look(message)
            elif message["do"] == "piece":
                self._upload[message["offset"] :] = b"".join(buffers)
            elif message["id"] not in self._album.applied:
                self._album.applied.add(message["id"])
                if self._state["note"] == self._note:  # It has been on the screen.
                    self._note = ""
                try:
                    self._do(message)
                except Exception as error:  # Raised, it would reach only the kernel's log.
                    self._note = f"Failed: {str(error) or repr(error)}."

    def _do(self, message: dict[str, Any]) -> None:
        album = self._album
        match message["do"]:
            case "stroke" | "undo" | "redo" | "reset" as edit:
                drawing = album.find(message["drawing"])
                drawing.save()  # Another canvas's strokes come first.
                if edit == "stroke":
                    width = message["width"] / VIEW
                    drawing.stroke(message["slice"], message["points"], message["brush"], width)
                else:
                    getattr(drawing, edit)()
                drawing.save()
            case "turn":
                album.turn_to(album.index + message["by"])
            case "show":
                album.turn_to(album.drawings.index(album.find(message["drawing"])))
                album.drawing.slice = min(message["slice"], album.drawing.opened.slices - 1)
            case "open":
                content, self._upload = bytes(self._upload), bytearray()
                if len(content) != message["size"]:
                    raise ValueError(f"{message['name']} did not arrive whole; open it again")
                album.upload(message["name"], content)
            case "save":
                ending, content = self._file(message["what"])
                name = "-".join(filter(None, [album.drawing.stem, message["what"] + ending]))
                self.send({"name": name, "answers": message["id"]}, [content])

    def _look(self, message: dict[str, Any]) -> None:
        """The browser asks for nothing more until this is answered, so it always is."""
        window, exact, unsure = Window(*message["window"]), message["exact"], message["unsure"]
        try:
            view, state = frame(self._album, window, exact=exact, unsure=unsure)
        except (Exception, KeyboardInterrupt) as error:
            view, state = self._view, self._state | {"status": f"Not redrawn: {error!r}."}
        unsaved = any(drawing.unsaved for drawing in self._album.drawings)
        with self.hold_sync():
            self._view = view
            self._state = state | {"note": self._note, "answers": message["id"], "unsaved": unsaved}

    def _file(self, what: str) -> tuple[str, bytes]:
        """A download's ending and content. A scan's mask is in its format, and so lies on it."""
        strokes, image = self._album.drawing.strokes, self._album.drawing.opened.image
        if what == "scribbles":
            return _strokes.SUFFIXES[strokes.ndim], _strokes.encode(strokes)
        if (mask := self.mask) is None:
            raise ValueError("there is no mask yet; draw with at least two classes")
        ending = mask_suffix(image, self._classes)
        return ending, mask_bytes(ending, mask, image, self._classes, stamped=False)

    def __repr__(self) -> str:
        return "<Canvas: run this cell to draw on it>"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        still = {"image/png": base64.b64encode(self._view).decode()} if self._view else {}
        return data | still | {"text/plain": repr(self)}, metadata
