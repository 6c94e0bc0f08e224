"""The state of a training run between two epochs, or two rounds of steps."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from .._base import archive
from ._plan import Plan
from ._steps import Stepper

_KIND = "rkseg-checkpoint"
History = list[dict[str, float]]


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    settings: dict[str, Any]  # A run continues only under the same ones.
    stepper: Stepper

    def save(self, history: History) -> None:
        tensors = {f"network/{name}": x for name, x in self.stepper.network.state_dict().items()}
        for index, state in self.stepper.optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{index}/{name}": x for name, x in state.items()}
        header = {
            "settings": self.settings,
            "history": history,
            "scaler": self.stepper.scaler.state_dict(),
        }
        archive.write(self.path, _KIND, header, {k: x.cpu().numpy() for k, x in tensors.items()})

    def restore(self) -> History:
        """Load the state, if there is any, and return the history of the finished epochs."""
        if not self.path.exists():
            return []
        header, arrays = archive.read(self.path, _KIND)
        for name, then in header.get("settings", {}).items():
            if then != (now := self.settings.get(name)):
                change = "other data" if name == "data" else f"{name} {then}, and now it is {now}"
                raise ValueError(
                    f"{self.path} was trained with {change}; restore that, or start another run"
                )
        try:
            self._load({name: torch.tensor(x) for name, x in arrays.items()})
            if header["scaler"]:
                self.stepper.scaler.load_state_dict(header["scaler"])
            return header["history"]
        except (IndexError, KeyError, RuntimeError, ValueError) as error:
            raise ValueError(f"{self.path} is damaged, or belongs to another network") from error

    def _load(self, tensors: dict[str, torch.Tensor]) -> None:
        weights = _weights(tensors)
        first, own = next(self.stepper.network.named_parameters())
        if own.ndim == 4 and 3 * weights[first].shape[1] == own.shape[1]:
            weights[first] = weights[first].repeat_interleave(3, dim=1) / 3  # Grey is RGB's mean.
        self.stepper.network.load_state_dict(weights)
        parameters = list(self.stepper.network.parameters())
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, x in tensors.items():
            if key.startswith("optimiser/"):
                _, index, name = key.split("/")
                if x.ndim:  # The fused optimiser needs its state laid out in memory as the weights.
                    x = torch.empty_like(parameters[int(index)]).copy_(x)
                state.setdefault(int(index), {})[name] = x
        self.stepper.optimiser.load_state_dict(
            self.stepper.optimiser.state_dict() | {"state": state}
        )


def read(path: Path) -> tuple[dict[str, torch.Tensor], History]:
    """The weights of an unfinished run, and the history behind them."""
    header, arrays = archive.read(path, _KIND)
    if not header.get("history"):
        raise archive.damaged(path, _KIND)
    return _weights({name: torch.tensor(x) for name, x in arrays.items()}), header["history"]


def done(history: History, plan: Plan) -> int:
    """In the plan's unit."""
    return int(history[-1]["step"]) if history and plan.unit == "steps" else len(history)


def _weights(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    own = {name: x for name, x in tensors.items() if name.startswith("network/")}
    return {name.removeprefix("network/"): x for name, x in own.items()}
