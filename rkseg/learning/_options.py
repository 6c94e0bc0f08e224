"""Check the caller's options: in themselves, and against the run that they continue."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from .._base import checks
from ..losses import LOSSES
from ._encoder import ENCODERS
from ._plan import Plan, Regime
from ._planning import PRESETS, Options
from ._run_file import Description

LENGTHS = ("minutes", "steps")
_LEAST = {"batch_size": 1, "width": 1, "steps": 1, "epochs": 1, "seed": 0, "size": 17}


def checked(given: dict[str, Any], old: Description | None) -> Options:
    """Those that are not None, as a run stores them: a function goes by its name."""
    options = {name: value for name, value in given.items() if value is not None}
    if {"size", "epochs"} & options.keys() and not (old and "preset" in old.options):
        options.setdefault("preset", "small")
    if "preset" in options or (old and "preset" in old.options):
        checks.one_of("preset", options.get("preset", "small"), PRESETS)
        for name in options.keys() & {*LENGTHS, "encoder", "extend"}:
            raise ValueError(
                f"{name} is for planned runs; leave out the preset, the size and the epochs, and "
                f"name a folder that no preset started"
            )
    for name in options.keys() & _LEAST.keys():
        options[name] = checks.whole(name, options[name], _LEAST[name])
    for name in options.keys() & {"minutes", "learning_rate"}:
        options[name] = checks.positive(name, options[name])
    if "mirror" in options:
        options["mirror"] = bool(options["mirror"])
    if options.keys() >= {*LENGTHS}:
        raise ValueError("minutes and steps both set the length of a run; give one of them")
    checks.one_of("encoder", options.get("encoder", ENCODERS[0]), ENCODERS)
    if "loss" in options:
        options["loss"] = _loss_name(options["loss"])
    if "weight" in options:
        options["weight"] = checks.non_negative("weight", options["weight"])
        loss = options.get("loss", "edge-potts")
        if loss not in LOSSES or LOSSES[loss].weight is None:
            raise ValueError(f"loss is {loss}, which takes no weight from here; leave that out")
    if "network" in options:
        options["network"] = _network_name(options)
    return options


def check_continues(folder: Path, old: Description, options: Options, *, extend: bool) -> None:
    """Options that are left out are the run's own. An extension may have another length."""
    known = _chosen(old.plan) | old.options
    for name, value in options.items():
        if known.get(name) != value and not (extend and name in LENGTHS):
            before = f"no {name}" if known.get(name) is None else f"{name} {known[name]}"
            cure = ", extend the run," if name in LENGTHS else ""
            raise ValueError(
                f"{folder} was started with {before}, and now has {name} {value}; repeat that "
                f"command to continue{cure} or name another folder"
            )
    for name, own in (("loss", old.plan.own_loss), ("network", old.plan.own_network)):
        if own and name not in options:
            raise ValueError(
                f"{folder} was started with your own {name}, {known[name]}, whose code is not "
                f"stored; in Python, pass it again as {name}="
            )


def _chosen(plan: Plan) -> Options:
    """The options that would spell out a plan."""
    same = "loss", "weight", "network", "encoder", "width", "batch_size", "learning_rate", "seed"
    options = {name: getattr(plan, name) for name in (*same, "mirror")}
    if plan.regime is Regime.SQUARES:
        options |= {"size": plan.crop, "epochs": plan.cycles[0]}
    return options


def _loss_name(loss: str | Callable) -> str:
    if not callable(loss):
        checks.one_of("loss", loss, LOSSES)
        return loss
    ours = (name for name, named in LOSSES.items() if named.function is loss)
    return next(ours, _own_name(loss))


def _network_name(options: Options) -> str:
    make = options["network"]
    if isinstance(make, torch.nn.Module) or not callable(make):
        raise ValueError(
            f"network is a {type(make).__name__}; pass a function that takes the numbers of "
            f"channels and classes, and returns a new torch.nn.Module"
        )
    for name in options.keys() & {"encoder", "width"}:
        raise ValueError(f"{name} is for the built-in UNet; leave it out with your own network")
    return _own_name(make)


def _own_name(function: Callable) -> str:
    """The brackets keep it apart from the built-in names."""
    function = getattr(function, "func", function)  # Of a functools.partial
    return f"{getattr(function, '__name__', type(function).__name__)}()"
