"""Store a network as plain arrays under its plan, so that loading one runs no code."""

import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch

from .._base import archive
from ._networks import Maker, untrained
from ._plan import UNET, Plan, Regime
from ._predictor import Predictor
from ._unet import UNet
from ._upgrade import upgraded

_KIND = "rkseg-unet"


@dataclass(frozen=True)
class NetworkFile:
    plan: Plan
    weights: dict[str, torch.Tensor]
    done: int | None = None  # How much of its run's plan lies behind it. None if it has no run.
    failure: str | None = None  # What went wrong in its training

    def write(self, path: Path) -> None:
        header = {"plan": asdict(self.plan), "done": self.done, "failure": self.failure}
        archive.write(path, _KIND, header, {k: x.cpu().numpy() for k, x in self.weights.items()})

    @classmethod
    def read(cls, path: Path) -> "NetworkFile":
        header, arrays = archive.read(path, _KIND)
        try:
            header = upgraded(header)
        except (KeyError, TypeError, ValueError) as error:
            raise archive.damaged(path, _KIND) from error
        weights = {name: torch.tensor(x) for name, x in arrays.items()}
        return cls(header["plan"], weights, header.get("done"), header.get("failure"))

    def network(self, path: Path, make: Maker | None) -> torch.nn.Module:
        """`path` is where the weights came from."""
        if make and not self.plan.own_network:
            raise ValueError(f"network is for weights of your own network, and {path} holds a UNet")
        network = untrained(self.plan, make)
        try:
            network.load_state_dict(self.weights)
        except RuntimeError as error:
            if not make:
                raise archive.damaged(path, _KIND) from error
            raise ValueError(
                f"the weights in {path} do not fit this network; it must be built as "
                f"{self.plan.network} was"
            ) from error
        return network.eval()


def save_network(network: torch.nn.Module, path: str | os.PathLike[str]) -> None:
    """Write a network to `path`, atomically, as a versioned NumPy ``.npz`` archive.

    Of a class of your own, a subclass of :class:`UNet` too, only the weights are stored.

    Examples
    --------
    >>> rkseg.learning.save_network(rkseg.learning.UNet(), "network.npz")
    """
    if isinstance(network, Predictor):
        plan, network = network.plan, network.network
    elif type(network) is UNet and _is_as_built(network):
        plan = Plan(regime=Regime.SQUARES, **network._shape)  # type: ignore[arg-type]
    else:
        plan = Plan(regime=Regime.SQUARES, network=f"class {type(network).__name__}")
    NetworkFile(plan, network.state_dict()).write(Path(path))


def load_network(path: str | os.PathLike[str], *, into: torch.nn.Module | None = None) -> Any:
    """Read what :func:`save_network` wrote, on the CPU and in evaluation mode.

    No code is stored, so for a class of your own, pass a new instance as `into`.

    Examples
    --------
    >>> rkseg.learning.load_network("run/network.npz").training
    False
    """
    path = Path(path)
    stored = NetworkFile.read(path)
    if stored.plan.own_network and into is None:
        raise ValueError(
            f"{path} holds the weights of your own network, {stored.plan.network}, whose code is "
            f"not stored; build one, and pass it as into="
        )
    if into is not None and stored.plan.network == UNET:
        stored = replace(stored, plan=replace(stored.plan, network="class UNet"))
    network = stored.network(path, None if into is None else lambda channels, classes: into)
    return network if stored.plan.regime is Regime.SQUARES else Predictor(network, stored.plan)


def _is_as_built(network: UNet) -> bool:
    """A UNet whose layers were replaced would not come back as it is."""
    with torch.device("meta"):
        return str(network) == str(UNet(**network._shape))
