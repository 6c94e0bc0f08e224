import io
import uuid

import numpy as np
import pytest
from PIL import Image

from rkseg.widgets import Canvas


class Screen:
    """Stands in for the browser: it sends a canvas the messages that the browser sends."""

    def __init__(self, *arguments, **options):
        self.canvas = Canvas(*arguments, **options)
        self.wanted = {"window": [0, 0, 1], "exact": False, "unsure": False}
        self.canvas.send = lambda message, buffers: self.files.update({message["name"]: buffers[0]})
        self.files = {}

    def send(self, do, **message):
        shown = {name: self.canvas._state[name] for name in ("drawing", "slice")}
        message = {"do": do, "id": uuid.uuid4().hex, **shown, **message}
        for _ in range(2):  # It is repeated if the connection drops before the answer.
            self.canvas._receive(self.canvas, message, [])
        self.look()

    def look(self, **wanted):
        self.wanted |= wanted
        message = {"do": "look", "id": uuid.uuid4().hex, **self.wanted}
        self.canvas._receive(self.canvas, message, [])
        assert self.canvas._state["answers"] == message["id"]

    def stroke(self, brush, x, width=8):
        """An upright one, at `x` of the picture's width."""
        self.send("stroke", brush=brush, points=[(x, 0.3), (x, 0.7)], width=width)

    def upload(self, name, content, piece=50):
        for offset in range(0, len(content), piece):
            part = content[offset : offset + piece]
            self.canvas._receive(self.canvas, {"do": "piece", "offset": offset}, [part])
        self.send("open", name=name, size=len(content))

    def download(self, what, folder):
        self.send("save", what=what)
        name, content = self.files.popitem()
        (folder / name).write_bytes(content)
        return folder / name

    @property
    def status(self):
        return " ".join(self.canvas._state[part] for part in ("where", "status", "note"))

    @property
    def view(self):
        return np.array(Image.open(io.BytesIO(self.canvas._view)))


@pytest.fixture
def screen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Screen


@pytest.fixture
def halves():
    """Makes an 8-bit picture or volume that is dark on the left and light on the right."""

    def make(*shape, seed=0):
        noise = np.random.default_rng(seed).integers(20, size=shape, dtype=np.uint8)
        return noise + np.where(np.arange(shape[-1]) < shape[-1] // 2, 40, 200).astype(np.uint8)

    return make
