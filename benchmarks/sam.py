"""SAM 2.1 (tiny; Ravi et al., 2024), prompted with points taken from two classes of strokes."""

from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from rkseg._base.checks import NO_LABEL

MODEL = "facebook/sam2.1-hiera-tiny"
_SIDE = 1024  # This and the next line follow the model's preprocessor_config.json.
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@cache
def network() -> Any:
    """The model, or None where it cannot be had. The benchmarks then go on without it."""
    try:
        from transformers import Sam2Model

        return Sam2Model.from_pretrained(MODEL).eval()
    except (ImportError, OSError) as error:
        print(f"leaving out {MODEL}: {error}")
        return None


def segment(image: NDArray, scribbles: NDArray, **prompt: Any) -> NDArray:
    return decoded(embedded(image), scribbles, **prompt)


def embedded(image: NDArray) -> Any:
    """The slow half, for an 8-bit picture. It does not depend on the strokes."""
    import torch

    x = torch.tensor(np.atleast_3d(image) / 255).float().permute(2, 0, 1)[None]
    x = torch.nn.functional.interpolate(x, (_SIDE, _SIDE), mode="bilinear", antialias=True)
    mean, deviation = (x.new_tensor(values).view(3, 1, 1) for values in (_MEAN, _DEVIATION))
    with torch.no_grad():
        return network().get_image_embeddings((x - mean) / deviation)


def decoded(
    embedding: Any,
    scribbles: NDArray,
    *,
    points: int = 5,
    against: int = 0,
    separate: bool = False,
    several: bool = False,
) -> NDArray:
    """Prompt with `points` on the object's strokes, and `against` on the background's.

    With `separate`, each stroke prompts an object of its own. With `several`, the model offers
    three masks, and we take the one that agrees best with all the strokes.
    """
    import torch

    strokes, count = ndimage.label(scribbles == 1, np.ones((3, 3)))
    groups = [strokes == i + 1 for i in range(count)] if separate else [strokes > 0]
    found = np.zeros(scribbles.shape, dtype=bool)
    for group in groups:
        where = np.concatenate([_spread(group, points), _spread(scribbles == 0, against)])
        with torch.no_grad():
            logits = network()(
                image_embeddings=embedding,
                input_points=torch.tensor(where * _SIDE).float()[None, None],
                input_labels=torch.tensor([1] * points + [0] * against)[None, None],
                multimask_output=several,
            ).pred_masks[0]
        masks = torch.nn.functional.interpolate(logits, found.shape, mode="bilinear")[0].numpy() > 0
        found |= max(masks, key=lambda mask: mask[group].mean() - mask[scribbles == 0].mean())
    return np.where(scribbles == NO_LABEL, found, scribbles)


class Session:
    """One picture, corrected as SAM is trained to be: with a click more, and its last mask."""

    def __init__(self, image: NDArray, prompt: dict[str, Any]) -> None:
        self._embedding, self._prompt = embedded(image), prompt
        self._clicks: list[tuple[list[float], int]] = []
        self._scribbles: NDArray | None = None
        self._logits: Any = None

    def segment(self, scribbles: NDArray) -> NDArray:
        """Each new stroke adds a click. Of four masks, we take the one that obeys best."""
        import torch

        first = self._scribbles is None
        for label, count in (1, self._prompt["points"]), (0, self._prompt["against"]):
            new = (scribbles == label) & (self._scribbles != label)
            if new.any():
                self._clicks += [(xy, label) for xy in _spread(new, count if first else 1).tolist()]
        self._scribbles = scribbles
        where, labels = zip(*self._clicks, strict=True)
        ask = partial(
            network(),
            image_embeddings=self._embedding,
            input_points=_SIDE * torch.tensor(where)[None, None],
            input_labels=torch.tensor(labels)[None, None],
            input_masks=self._logits,
        )
        with torch.no_grad():
            offers = [True] if first else [False, True]
            logits = torch.cat([ask(multimask_output=many).pred_masks[0] for many in offers], dim=1)
        enlarged = torch.nn.functional.interpolate(logits, scribbles.shape, mode="bilinear")
        masks = enlarged[0].numpy() > 0
        best = np.argmax([m[scribbles == 1].mean() - m[scribbles == 0].mean() for m in masks])
        self._logits = logits[:, [best]]
        return np.where(scribbles == NO_LABEL, masks[best], scribbles)


def _spread(stroke: NDArray, count: int) -> NDArray:
    """(x, y) of `count` evenly spread pixels, as shares of the picture's sides."""
    pixels = np.argwhere(stroke)
    pixels = pixels[np.argsort(pixels[:, np.ptp(pixels, axis=0).argmax()], kind="stable")]
    chosen = pixels[((np.arange(count) + 0.5) / max(count, 1) * len(pixels)).astype(int)]
    return ((chosen + 0.5) / stroke.shape)[:, ::-1]
