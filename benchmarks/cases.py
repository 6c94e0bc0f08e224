"""The images, masks and scribbles on which `segment` and its baselines are tuned and scored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from rkseg import datasets, metrics, simulate
from rkseg._base.checks import NO_LABEL
from rkseg.datasets import _download
from rkseg.io import _images

ACDC_SPACING = (6.0, 1.0, 1.0)  # Typical: the files give none.
LABORATORY = ("medscribble", "nuclei", "cracks", "membranes", "retina")


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    image: NDArray
    mask: NDArray
    scribbles: NDArray  # NO_LABEL where there is no stroke
    spacing: tuple[float, ...] | None = None

    def miou(self, labels: NDArray) -> float:
        return metrics.score(labels, self.mask, ignore=NO_LABEL).miou

    def dice(self, labels: NDArray) -> float:
        """The mean over the classes but the background."""
        pairs = [(labels == k, self.mask == k) for k in np.unique(self.mask)[1:]]
        return float(np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in pairs]))

    def score(self, labels: NDArray, data: str) -> float:
        return self.dice(labels) if metric(data) == "dice" else self.miou(labels)


def metric(data: str) -> str:
    """The score by which each field reports."""
    return "dice" if data in LABORATORY or data.startswith("acdc") else "miou"


def laboratory(name: str, split: str) -> Iterator[Case]:
    for sample in datasets.load_laboratory(name, split):
        assert sample.scribbles is not None
        yield Case(sample.name, sample.image, sample.mask, sample.scribbles)


def gulshan(split: str) -> Iterator[Case]:
    """Scribbles drawn by people (Gulshan et al., 2010)."""
    for sample in datasets.load_gulshan(split):
        assert sample.scribbles is not None
        yield Case(sample.name, sample.image, sample.mask, sample.scribbles)


def simulated(samples: Sequence[datasets.Sample], *densities: float) -> Iterator[Case]:
    """Simulated scribbles, whose density runs through `densities` from image to image."""
    for i, sample in enumerate(samples):
        strokes = simulate.scribbles(sample.mask, density=densities[i % len(densities)], seed=i)
        yield Case(sample.name, sample.image, sample.mask, strokes)


@cache
def tuning() -> dict[str, list[Case]]:
    """Gulshan's tuning half, with people's scribbles and with generous simulated ones."""
    return {
        "people": list(gulshan("tune")),
        "simulated": list(simulated(datasets.load_gulshan("tune"), 0.01, 0.03)),
    }


def graz() -> Iterator[Case]:
    """Two or more classes, with scribbles drawn by people (Santner, Pock and Bischof, 2010)."""
    root = _download.locate("graz", ())
    for path in sorted(root.glob("groundtruth/*.gt")):
        lines = path.read_text(encoding="ascii").splitlines()
        fields = dict(line.split(": ", 1) for line in lines if ": " in line)
        shape = int(fields["HEIGHT"]), int(fields["WIDTH"])
        mask, seeds = (_run_lengths(fields[key]).reshape(shape) for key in ("LABELS", "SEEDS"))
        image = _images.read_image(root / "images" / fields["IMAGE"].strip()).pixels
        yield Case(path.stem, image, mask, np.where(seeds == 0, NO_LABEL, seeds - 1))


def _run_lengths(text: str) -> NDArray:
    values, lengths = np.array(text.split(), dtype=int).reshape(-1, 2).T
    return np.repeat(values, lengths)


def acdc(split: str, every: int = 1) -> Iterator[Case]:
    """Cardiac MRI (Bernard et al., 2018), with scribbles drawn by people (Valvano et al., 2021).

    One volume a patient, the two phases in turn: patients 1 to 20 to "tune", and every fourth of
    the others to "report". Only one slice in `every` keeps its strokes.
    """
    for i, patient in enumerate(range(20) if split == "tune" else range(20, 100, 4)):
        sample = datasets.load_acdc(1 + patient // 20)[2 * (patient % 20) + i % 2]
        strokes = np.array(sample.scribbles)
        strokes[np.arange(len(strokes)) % every != every // 2] = NO_LABEL
        yield Case(sample.name, sample.image, sample.mask, strokes, ACDC_SPACING)


@cache
def tuning_half(data: str) -> list[Case]:
    if data.startswith("acdc"):
        return list(acdc("tune", 3 if data == "acdc_sparse" else 1))
    return list(gulshan("tune") if data == "gulshan" else laboratory(data, "tune"))
