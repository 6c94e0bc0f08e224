"""What each experiment learns from and is scored on.

DUTS and PASCAL VOC 2007 are not downloaded. They are read from the folder that RKSEG_EXTRA names,
which holds DUTS-TE/ and VOCdevkit/VOC2007/ as their archives do.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from joblib import Memory
from numpy.typing import NDArray
from PIL import Image

from rkseg import datasets, simulate
from rkseg.datasets import Sample, Samples, _voc
from rkseg.learning._labels import simulated_density

from ..learned_kernel.pictures import ALIKE, thumbnail
from ..table import RESULTS

WORK = RESULTS.parents[1] / "_runs" / "experiments"  # Caches, which are safe to delete
MEMORY = Memory(WORK, verbose=0)
TUNING, TRAINING = "tuning", "training"  # Names of scored sets
_SCORED_TRAINING = 100  # Training images that are also scored
_FEW = {"acdc": 10, "nuclei": 8}  # Images that keep their scribbles, where few do


@dataclass(frozen=True)
class Split:
    classes: int
    samples: Sequence[Sample]  # With scribbles, and with masks for full supervision
    scored: dict[str, Sequence[Sample]]
    unscribbled: Sequence[Sample] = ()


@cache
def split(data: str, tuning: bool, ink: float = 1.0) -> Split:
    """`data` is a name such as "voc", "acdc-2" or "nuclei-few". `ink` scales simulated strokes."""
    name, *variant = data.split("-")
    if name == "ecssd":
        found = _ecssd(tuning, ink, duts="duts" in variant)
    elif name == "voc":
        found = _pascal(tuning)
    elif name == "acdc":
        found = _acdc(tuning, fold=1 if tuning else int(variant[0]))
    else:
        found = _laboratory(tuning, name)
    return _mostly_unscribbled(found, _FEW[name]) if "few" in variant else found


def _ecssd(tuning: bool, ink: float, *, duts: bool) -> Split:
    samples = _scribbled("ecssd", ink)
    if tuning:
        return Split(2, samples, {TUNING: datasets.load_ecssd("validation")})
    scored = {"test": datasets.load_ecssd("test"), TRAINING: samples[:_SCORED_TRAINING]}
    return Split(2, samples, scored | ({"duts": _duts()} if duts else {}))


def _pascal(tuning: bool) -> Split:
    samples, classes = _scribbled("voc", 1.0), len(_voc.CLASSES)
    if tuning:
        return Split(classes, [*samples[0::3], *samples[1::3]], {TUNING: samples[2::3]})
    test = datasets.for_scoring(_extra("VOCdevkit/VOC2007"), None, _voc.CLASSES)
    return Split(classes, samples, {"test": test})


def _acdc(tuning: bool, fold: int) -> Split:
    samples = [s for other in range(1, 6) if other != fold for s in datasets.load_acdc(other)]
    return Split(4, samples, {TUNING if tuning else "test": datasets.load_acdc(fold)})


def _laboratory(tuning: bool, name: str) -> Split:
    first = datasets.load_laboratory(name, "tune")
    if not tuning:
        return Split(2, first, {"test": datasets.load_laboratory(name, "report")})
    if name == "retina":  # By child
        return Split(2, first[:4], {TUNING: first[4:]})
    return Split(2, first[::2], {TUNING: first[1::2]})


def _mostly_unscribbled(whole: Split, count: int) -> Split:
    kept = np.linspace(0, len(whole.samples) - 1, count).astype(int).tolist()
    others = [Sample(s.name, s.image, None) for n, s in enumerate(whole.samples) if n not in kept]
    return replace(whole, samples=[whole.samples[n] for n in kept], unscribbled=others)


def _extra(part: str) -> Path:
    if not (path := Path(os.environ.get("RKSEG_EXTRA", "."), part)).is_dir():
        raise SystemExit(f"{path} is missing; set RKSEG_EXTRA to the folder that holds {part}")
    return path


def _masked(name: str) -> Sequence[Sample]:
    source = name if name == "ecssd" else _extra("VOCdevkit/VOC2007")
    return datasets.for_training(source, None, masks=True).samples


def _scribbled(name: str, ink: float) -> Sequence[Sample]:
    samples, strokes = _masked(name), _strokes(name, ink)

    def read(index: int) -> Sample:
        sample = samples[index]
        scribbles = np.full(sample.mask.shape, 255, np.uint8)
        places, labels = strokes[index]
        scribbles.flat[places] = labels
        return replace(sample, scribbles=scribbles)

    return Samples([(index,) for index in range(len(samples))], read)


@MEMORY.cache
def _strokes(name: str, ink: float) -> list[tuple[NDArray, NDArray]]:
    """Each image's scribbled places and their labels. With all the ink, they are rkseg train's."""
    found = []
    for seed, sample in enumerate(_masked(name)):
        density = ink * simulated_density(sample.mask.size)
        scribbles = simulate.scribbles(sample.mask.astype(np.uint8), density=density, seed=seed)
        places = np.flatnonzero(scribbles != 255).astype(np.int32)
        found.append((places, scribbles.flat[places].astype(np.uint8)))
    return found


def _duts() -> Sequence[Sample]:
    def read(name: str) -> Sample:
        root = _extra("DUTS-TE")
        image = Image.open(root / f"DUTS-TE-Image/{name}.jpg").convert("RGB")
        mask = Image.open(root / f"DUTS-TE-Mask/{name}.png").convert("L")
        return Sample(name, np.array(image), np.uint8(np.array(mask) > 127))

    return Samples([(name,) for name in _duts_names()], read)


@MEMORY.cache
def _duts_names() -> list[str]:
    """Less those that look like a picture of ECSSD, and shuffled, so that groups are alike."""
    ecssd = (s for part in ("train", "validation", "test") for s in datasets.load_ecssd(part))
    known = np.array([thumbnail(Image.fromarray(sample.image)) for sample in ecssd])
    paths = sorted(_extra("DUTS-TE").glob("DUTS-TE-Image/*.jpg"))
    names = [path.stem for path in paths if (known @ thumbnail(Image.open(path))).max() <= ALIKE]
    return np.random.default_rng(0).permutation(names).tolist()
