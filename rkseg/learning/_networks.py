"""Build the network that a plan names, and check what a caller's own returns."""

from collections.abc import Callable

import torch

from . import _devices
from ._encoder import feature_count
from ._plan import STRIDED_UNET, UNET, Plan
from ._strided_unet import StridedUNet
from ._unet import UNet

Maker = Callable[[int, int], torch.nn.Module]  # From the numbers of channels and classes


def untrained(plan: Plan, make: Maker | None = None) -> torch.nn.Module:
    """`make` is for a plan with the caller's own network."""
    shape = {"channels": plan.inputs, "classes": plan.classes, "width": plan.width}
    if plan.network == UNET:
        return UNet(**shape, depth=plan.depth, seed=plan.seed)
    if plan.network == STRIDED_UNET:
        features = feature_count() if plan.encoder else 0
        return StridedUNet(
            **shape, depth=plan.depth, features=features, shortcut=plan.shortcut, seed=plan.seed
        )
    if make is None:
        raise ValueError(
            f"these weights are for your own network, {plan.network}, whose code is not stored; "
            f"in Python, pass the function that makes it as network="
        )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(plan.seed)
        network = make(plan.inputs, plan.classes)
    if not isinstance(network, torch.nn.Module):
        raise ValueError(f"network made a {type(network).__name__}; it must make a torch.nn.Module")
    return network


def logits_of(
    network: torch.nn.Module, images: torch.Tensor, features: torch.Tensor | None = None
) -> torch.Tensor:
    logits = network(images) if features is None else network(images, features)
    if not isinstance(logits, torch.Tensor):
        raise ValueError(
            f"the network returned a {type(logits).__name__}; wrap it in a module that returns "
            f"the logits alone, as a tensor (B, K, H, W)"
        )
    return logits


@torch.no_grad()
def check_output(network: torch.nn.Module, plan: Plan) -> None:
    """Try a caller's own network on one crop, before any work is spent on it."""
    images = torch.zeros(1, plan.inputs, plan.crop, plan.crop, device=_devices.of(network))
    found = tuple(logits_of(network.eval(), images).shape)
    if found != (needed := (1, plan.classes, plan.crop, plan.crop)):
        raise ValueError(
            f"the network returned shape {found} for images {tuple(images.shape)}; it must return "
            f"{needed}, a logit for each class and pixel"
        )
