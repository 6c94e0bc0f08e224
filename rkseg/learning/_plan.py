"""Everything that decides how a network is trained and how it sees an image."""

from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Any

from ..losses import LOSSES, Loss
from ._geometry import Geometry, spelled
from ._intensities import Intensities
from ._teachers import Teacher

UNET, STRIDED_UNET = "unet", "strided-unet"


class Regime(StrEnum):
    SQUARES = "squares"  # Epochs over whole pictures, each shrunk to a square
    SCENES = "scenes"  # Steps on whole pictures, each resized to about a crop's area
    SMALL_OBJECTS = "small objects"  # Steps on small crops
    LARGE_OBJECTS = "large objects"  # Steps on large crops


@dataclass(frozen=True, kw_only=True)
class Plan:
    """It is stored with a run, and with the run's weights."""

    regime: Regime
    channels: int = 3
    classes: int = 2
    volumes: bool = False

    # From an image to the working planes, which the network sees
    geometry: Geometry | None = None  # None takes an image as it is stored.
    intensities: Intensities | None = None  # None is for images that lie in [0, 1] already.
    shrink: float = 1.0  # Pixels to a working pixel, along each axis
    #: Widths in working pixels. For each, a slice gains the mean of its neighbours as channels.
    slabs: tuple[float, ...] = ()
    encoder: str | None = None

    # What training and predicting take to make no difference
    mirror: bool = True  # Left and right
    turn: bool = False  # All directions
    clean_up: bool = False  # Whether a volume loses its small and doubtful pieces

    network: str = UNET  # Or STRIDED_UNET, or the name of the caller's own
    width: int = 8  # Feature maps on the first level
    depth: int = 4  # How often the resolution is halved
    shortcut: bool = False  # Whether the encoder's features also go straight to the logits

    loss: str = "pce"  # One of LOSSES, or the name of the caller's own
    weight: float | None = None  # Of its second term
    sigma: float = 1.5  # Of the paper's loss
    background: int | None = None  # Of edge-potts: the class that covers most of the images
    teacher: Teacher | None = None
    unscribbled: bool = False  # Whether crops are also drawn from planes that have no stroke

    crop: int = 64  # The side of what the network is trained on, in working pixels
    batch_size: int = 16
    cycles: tuple[int, ...] = ()  # The first length, then each extension's
    learning_rate: float = 3e-3
    schedule: str = "one-cycle"
    optimiser: str = "AdamW"
    held_back: float = 0.0  # The chance that a stroke is kept out of training
    seed: int = 0

    @property
    def unit(self) -> str:
        """What `cycles` counts."""
        return "epochs" if self.regime is Regime.SQUARES else "steps"

    @property
    def inputs(self) -> int:
        """The channels of a working plane: the image's, and as many again for each slab."""
        return self.channels * (1 + len(self.slabs))

    @property
    def own_network(self) -> bool:
        return self.network not in (UNET, STRIDED_UNET)

    @property
    def own_loss(self) -> bool:
        return self.loss not in LOSSES

    @property
    def self_taught(self) -> bool:
        return not self.own_loss and LOSSES[self.loss].self_taught

    def named_loss(self) -> Loss:
        """With this plan's settings, but for the weight, which changes from step to step."""
        settings: dict[str, dict] = {
            "potts": {"sigma": self.sigma},
            "edge-potts": {"background": self.background},
        }
        return partial(LOSSES[self.loss].function, **settings.get(self.loss, {}))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Plan":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        parts = {"geometry": Geometry, "intensities": Intensities, "teacher": Teacher}
        built = {name: kind(**stored[name]) for name, kind in parts.items() if stored.get(name)}
        built |= {name: tuple(stored.get(name, ())) for name in ("cycles", "slabs")}
        built["regime"] = Regime(stored["regime"])
        return cls(**(stored | built))

    def __str__(self) -> str:
        weight = "" if self.weight is None else f" with weight {self.weight:g}"
        length, loss = f"{sum(self.cycles):,} {self.unit}", f"loss {self.loss}{weight}"
        if self.regime is Regime.SQUARES:
            return f"preset: {length} on squares of {self.crop} pixels; {loss}"
        angles = "any angle" if self.turn else "small angles"
        mirrored = "mirrored" if self.mirror else "never mirrored"
        network = self.network if self.own_network else f"a UNet of {self.depth} levels"
        lines = [
            f"plan: {self._resolution()}",
            f"  crops of {self.crop} pixels, turned by {angles}, {mirrored}",
            f"  {network} on {self.encoder}" if self.encoder else f"  {network}",
            f"  {length} of {self.batch_size} crops; {loss}",
        ]
        if self.teacher and self.teacher.method == "dino":
            lines.append(
                "  taught by the learned kernel, which was trained on DUTS's and VOC's masks"
            )
        return "\n".join(lines)

    def _resolution(self) -> str:
        if self.regime is Regime.SCENES:
            return f"whole scenes, resized to about {self.crop} pixels a side"
        parts = ["full resolution" if self.shrink == 1 else f"shrunk {self.shrink:g} times"]
        if self.geometry and self.geometry.spacing:
            parts.append(f"pixels of {spelled(self.shrink * x for x in self.geometry.spacing)}")
        if self.volumes:
            parts.append(
                "slice by slice, with their neighbours" if self.slabs else "slice by slice"
            )
        return ", ".join(parts)
