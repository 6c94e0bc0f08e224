"""The membership that teaches a network on one image, computed once and kept under a hash."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _methods, _model
from .._base import archive
from .._base.checks import NO_LABEL, Floats, Integers

METHODS = ("paper", "default")
_KIND = "rkseg-membership"


@dataclass(frozen=True)
class Teacher:
    method: str
    #: For "paper", any changes to its kernel. Otherwise, the settings that `segment` has.
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def named(cls, method: str) -> "Teacher":
        return cls(method, _methods.settings() if method != "paper" else {})

    def membership(
        self, image: NDArray, strokes: Integers, classes: int, cache: Path | None
    ) -> NDArray[np.float32]:
        """u, (classes, H, W), for an image (H, W, channels)."""
        drawn = np.unique(strokes[strokes != NO_LABEL])
        u = np.zeros((classes, *strokes.shape), np.float32)
        if len(drawn) < 2:  # With nothing to tell apart, it knows the strokes and no more.
            u[drawn] = strokes != NO_LABEL
            return u
        if cache is None:
            u[drawn] = self._compute(image, strokes, drawn)
            return u

        path = cache / f"{self._key(image, strokes)}.npz"
        with suppress(OSError, KeyError, ValueError):  # A damaged entry is made again.
            u[drawn] = archive.read(path, _KIND)[1]["u"]
            return u
        u[drawn] = self._compute(image, strokes, drawn)
        with suppress(OSError):  # A cache that is full or read-only costs only time.
            cache.mkdir(parents=True, exist_ok=True)
            archive.write(path, _KIND, {"method": self.method}, {"u": u[drawn]})
        return u

    def _compute(self, image: NDArray, strokes: Integers, drawn: Integers) -> Floats:
        if self.method == "paper":
            kernel: dict[str, Any] = {"points": _methods.POINTS} | self.settings
            scribbled = _model.parse(image, strokes, NO_LABEL).thinned(kernel.pop("points"))
            return _model.membership(scribbled, **kernel)
        labels = _methods.segment(image, strokes, unlabelled=NO_LABEL, method=self.method).labels
        return np.equal.outer(drawn, labels).astype(np.float64)

    def _key(self, image: NDArray, strokes: Integers) -> str:
        digest = hashlib.sha256(f"{self.method} {image.shape}".encode())
        digest.update(image.astype("<f4").tobytes() + strokes.astype(np.uint8).tobytes())
        if self.settings:
            digest.update(json.dumps(self.settings, sort_keys=True).encode())
        return digest.hexdigest()
