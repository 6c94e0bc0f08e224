"""Turn what earlier releases stored into today's form. No other module knows of their versions."""

from typing import Any

from ..losses import LOSSES
from ._intensities import Intensities
from ._plan import STRIDED_UNET, Plan, Regime
from ._teachers import Teacher

Json = dict[str, Any]


def upgraded(stored: Json) -> Json:
    """A run's description or a network's header, with its "plan" as a Plan."""
    if stored["version"] == 3:
        return stored | {"plan": Plan.from_json(stored["plan"])}
    if stored["format"] == "rkseg-unet":
        return _network(stored)
    return _preset_run(stored) if "recipe" in stored else _planned_run(stored)


def _network(header: Json) -> Json:
    """Version 1 held a UNet alone, and version 2 a planned run's network with its "view"."""
    shape = header["shape"]
    if header["version"] == 1:
        return {"plan": Plan(regime=Regime.SQUARES, **shape)}
    fields = {name: shape[name] for name in ("channels", "classes", "width")}
    fields |= _view(header["view"], crop=header["view"]["side"] or 128)
    plan = Plan(**fields, depth=shape["levels"], clean_up=bool(header["largest"]))
    return {"plan": plan, "done": header["steps"]}


def _preset_run(stored: Json) -> Json:
    """Version 1 had no hash of the data, and mended no hot pixels."""
    recipe = stored["recipe"].copy()
    crop, epochs = recipe.pop("size"), recipe.pop("epochs")
    plan = Plan(
        **recipe | _common(stored, recipe["loss"]),
        regime=Regime.SQUARES,
        intensities=Intensities(percentiles=(0, 100), mend=stored.get("data") is not None),
        crop=crop,
        cycles=(epochs,),
    )
    preset = "paper" if plan.schedule == "constant" else "small"
    return stored | {"plan": plan, "options": {"preset": preset}}


def _planned_run(stored: Json) -> Json:
    old = stored["plan"].copy()
    view, crop, levels, cycles = (old.pop(name) for name in ("view", "crop", "levels", "cycles"))
    fields = old | _view(view, crop) | _common(stored, old["loss"])
    return stored | {"plan": Plan(**fields, depth=levels, cycles=tuple(cycles))}


def _common(stored: Json, loss: str) -> Json:
    method = LOSSES[loss].teacher
    teacher = Teacher.named(method) if method else None
    return {"channels": stored["channels"], "classes": len(stored["classes"]), "teacher": teacher}


def _view(view: Json, crop: int) -> Json:
    objects = Regime.SMALL_OBJECTS if crop == 64 else Regime.LARGE_OBJECTS
    fields = {name: view[name] for name in ("shrink", "mirror", "turn", "volumes", "encoder")}
    return fields | {
        "regime": Regime.SCENES if view["side"] else objects,
        "crop": crop,
        "network": STRIDED_UNET,
        "intensities": Intensities(percentiles=(view["low"], view["high"])),
    }
