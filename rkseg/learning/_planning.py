"""Decide from the data how to train, in the manner of nnU-Net (Isensee et al., 2021)."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..losses import LOSSES
from ._intensities import Intensities
from ._plan import STRIDED_UNET, Plan, Regime
from ._survey import Survey
from ._teachers import Teacher

Options = dict[str, Any]  # The caller's own choices, under the names that `train_folder` has

_SMALL = Plan(regime=Regime.SQUARES, loss="pseudo-label", weight=8.0, cycles=(30,))
PRESETS = {
    "small": _SMALL,
    "paper": replace(
        _SMALL,
        width=64,
        loss="potts",
        weight=0.78,
        sigma=0.1,
        crop=128,
        batch_size=32,
        cycles=(8000,),
        learning_rate=1e-4,
        schedule="constant",
    ),
}

_CROPS = Plan(
    regime=Regime.LARGE_OBJECTS,
    network=STRIDED_UNET,
    width=16,
    depth=5,
    loss="edge-potts",
    weight=5.0,
    learning_rate=4e-3,
    optimiser="Muon",
)
_REGIMES = {
    Regime.SMALL_OBJECTS: replace(_CROPS, crop=64, depth=4),
    Regime.LARGE_OBJECTS: replace(_CROPS, crop=128, batch_size=12),
    Regime.SCENES: replace(_CROPS, crop=96, loss="edge-potts-taught"),
}
_ENCODED_SCENE, _ENCODED_BATCH = 192, 8  # The side of a scene, and how many make a step
_GAP = 8  # Working pixels that must stay between the strokes of two classes
_LEAST_SHRINK = 1.5  # Less is not worth the blur.
_FAINT = 0.3  # Strokes with less contrast than this do not stand out from their surroundings.
_SLABS = 1.0, 3.0  # In working pixels, for volumes with thin slices
_HELD_BACK = 48  # About how many strokes, unless that is more than a tenth
_COPIED = ("loss", "weight", "network", "encoder", "width", "batch_size", "learning_rate", "seed")


def make_plan(found: Survey, options: Options) -> Plan:
    plan = _preset(found, options) if "preset" in options else _planned(found, options)
    if (loss := options.get("loss", plan.loss)) != plan.loss:  # A weight is for its own loss.
        plan = replace(plan, weight=LOSSES[loss].weight if loss in LOSSES else None)
    plan = replace(plan, **{name: options[name] for name in _COPIED if name in options})
    if plan.own_network:  # Muon is made for plain convolutions.
        plan = replace(plan, optimiser="AdamW")
    if plan.loss == "ce":
        plan = replace(plan, held_back=0.0)
    plan = replace(plan, classes=len(found.ink), teacher=_teacher(plan))
    plan = replace(plan, unscribbled=plan.self_taught)
    return _without_false_symmetries(plan, found, options)


def _teacher(plan: Plan) -> Teacher | None:
    """The learned kernel teaches the plan's own loss on scenes, where its encoder is at hand."""
    if plan.encoder and plan.regime is Regime.SCENES and plan.loss == _REGIMES[plan.regime].loss:
        return Teacher.named("dino")
    method = "default" if plan.own_loss else LOSSES[plan.loss].teacher
    return Teacher.named(method) if method else None


def extended(plan: Plan, found: Survey, options: Options, steps: int) -> Plan:
    """One more cycle, on data that may have changed. Colour may join a run that began grey."""
    assert plan.intensities is not None
    plan = replace(
        plan,
        cycles=(*plan.cycles, steps),
        channels=plan.channels if plan.own_network else max(plan.channels, found.channels),
        intensities=plan.intensities.fitted(found.levels),
        teacher=plan.teacher and Teacher.named(plan.teacher.method),
    )
    return _without_false_symmetries(plan, found, options)


def _without_false_symmetries(plan: Plan, found: Survey, options: Options) -> Plan:
    if "mirror" in options:
        return replace(plan, mirror=options["mirror"], turn=plan.turn and options["mirror"])
    mirror, turn = plan.mirror and found.allows_mirror(), plan.turn and found.allows_turn()
    return replace(plan, mirror=mirror, turn=turn)


def _preset(found: Survey, options: Options) -> Plan:
    if found.volumes:
        raise ValueError("an image is a volume; leave out the preset, the size and the epochs")
    plan = PRESETS[options["preset"]]
    return replace(
        plan,
        channels=3 if found.channels == 1 else found.channels,
        geometry=replace(found.geometry, spacing=None),
        intensities=Intensities(percentiles=(0, 100)).fitted(found.levels),
        crop=options.get("size", plan.crop),
        cycles=(options.get("epochs", plan.cycles[0]),),
    )


def _planned(found: Survey, options: Options) -> Plan:
    encoder = options.get("encoder")
    if encoder and found.channels not in (1, 3):
        raise ValueError(
            f"encoder is {encoder}, for grey or RGB, and there are {found.channels} channels"
        )
    scene = _ENCODED_SCENE if encoder else _REGIMES[Regime.SCENES].crop
    regime, shrink = _regime(found, scene)
    plan, geometry = replace(_REGIMES[regime], regime=regime), found.geometry
    if regime is Regime.SCENES:
        plan = replace(plan, crop=scene, batch_size=_ENCODED_BATCH) if encoder else plan
        geometry = replace(geometry, spacing=None)
    steps = 400 * found.planes ** (1 / 3) * (1.5 if regime is Regime.SMALL_OBJECTS else 1)
    steps = np.clip(steps, 800, 8000) / (3 if encoder else 1)
    strokes = found.planes * float(np.mean(found.strokes))
    return replace(
        plan,
        channels=found.channels,
        volumes=found.volumes,
        geometry=geometry,
        intensities=Intensities().fitted(found.levels),
        shrink=shrink,
        shortcut=bool(encoder),
        slabs=_SLABS if found.has_thin_slices() else (),
        turn=regime is not Regime.SCENES,
        clean_up=True,
        background=found.background(),
        cycles=(options.get("steps", int(round(steps, -2))),),
        held_back=round(min(0.1, _HELD_BACK / strokes), 6),
    )


def _regime(found: Survey, scene: int) -> tuple[Regime, float]:
    """And the factor by which images shrink in it."""
    side, shrink = float(np.median(found.sides)), _bearable_shrinking(found)
    if not found.volumes and shrink >= max(side / scene, _LEAST_SHRINK):
        return Regime.SCENES, 1.0
    large, small = (_REGIMES[x].crop for x in (Regime.LARGE_OBJECTS, Regime.SMALL_OBJECTS))
    shrink = min(shrink, side / large)
    shrink = round(shrink, 1) if shrink >= _LEAST_SHRINK else 1.0
    fits = not found.volumes and found.contrast(shrink * small / 4) > _FAINT  # In half a crop
    cramped = side / shrink < (large + small) / 2
    return Regime.SMALL_OBJECTS if fits or cramped else Regime.LARGE_OBJECTS, shrink


def _bearable_shrinking(found: Survey) -> float:
    """The most by which the images can shrink with no class lost, and no two run together."""
    factor = float(np.median(found.gaps)) / _GAP if found.gaps else 1.0
    while factor > 1 and found.contrast(2 * factor) > _FAINT:
        factor /= 1.2
    return factor
