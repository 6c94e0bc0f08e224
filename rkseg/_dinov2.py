"""The one pretrained encoder: DINOv2 (Oquab et al., 2023), a network trained without labels."""

import os
from functools import cache
from pickle import UnpicklingError
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

if TYPE_CHECKING:
    import torch

MODEL = "facebook/dinov2-small"
PATCH = 14  # The network gives one vector for each square of this many pixels.
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # Of its training images.


def encode(
    images: "NDArray | torch.Tensor", network: Any = None, earlier: tuple[int, ...] = ()
) -> "torch.Tensor":
    """From (B, 1 or 3, H, W) in [0, 1], whose sides are multiples of PATCH, to (B, features, h, w).

    `network` is what `load` returned, on any device and in any precision. The features of the
    `earlier` layers, counted from 1, follow those of the last.
    """
    network = network or load()
    import torch

    x = torch.as_tensor(images)
    mean, deviation = (x.new_tensor(values).view(3, 1, 1) for values in (_MEAN, _DEVIATION))
    with torch.no_grad():
        shown = ((x - mean) / deviation).to(network.device, network.dtype)
        output = network(shown, output_hidden_states=bool(earlier))
        layers = [network.layernorm(output.hidden_states[n]) for n in earlier]
    tokens = torch.cat([output.last_hidden_state, *layers], dim=2)
    rows, columns = (n // PATCH for n in x.shape[2:])
    return tokens[:, -rows * columns :].mT.unflatten(2, (rows, columns))


def load() -> Any:
    """The network, from the folder that RKSEG_DINO names or else from the Hugging Face hub."""
    return _network(os.environ.get("RKSEG_DINO") or MODEL)


@cache
def _network(source: str) -> Any:
    try:
        import torch  # noqa: F401  (transformers imports without it, and fails later.)
        from safetensors import SafetensorError
        from transformers import Dinov2Model
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "method 'dino' needs PyTorch and transformers, which are optional: "
            "pip install torch transformers"
        ) from error
    if source != MODEL and not os.path.isfile(os.path.join(source, "config.json")):
        raise ValueError(
            f"RKSEG_DINO is {source!r}, which is not a folder with a config.json; point it at a "
            f"copy of {MODEL}, or unset it"
        )
    offline = os.environ.get("RKSEG_OFFLINE", "0") not in ("", "0")
    try:
        loaded: Any = Dinov2Model.from_pretrained(
            source, local_files_only=offline, output_loading_info=True
        )
    except OSError as error:
        raise ValueError(
            f"cannot load DINOv2 from {source}{' while RKSEG_OFFLINE is set' if offline else ''}; "
            f"allow the download, or set RKSEG_DINO to a folder that holds a copy of {MODEL}"
        ) from error
    except (SafetensorError, UnpicklingError, EOFError, RuntimeError, ValueError) as error:
        raise _damaged(source, "cannot be read, or do not fit its config.json") from error
    network, report = loaded
    if report["missing_keys"]:  # transformers would fill them with random numbers.
        raise _damaged(source, "are incomplete")
    if not all(weights.isfinite().all() for weights in network.parameters()):
        raise _damaged(source, "hold NaN or infinite values")
    return network.eval()


def _damaged(source: str, fault: str) -> ValueError:
    where = "its folder in the Hugging Face cache" if source == MODEL else "that folder"
    return ValueError(
        f"cannot load DINOv2: the weights in {source} {fault}; delete {where}, and download "
        f"{MODEL} again"
    )
