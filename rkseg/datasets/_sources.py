"""What a name such as ``ecssd``, or a folder, holds to train on and to score against."""

import os
from collections.abc import Sequence
from pathlib import Path

from .._model import Unlabelled
from ..io import Label
from . import _folders, _scoring, _voc
from ._folders import TrainingData
from ._photographs import load_ecssd
from ._samples import Sample

Source = str | os.PathLike[str]
_ECSSD = Label(0, name="background"), Label(1, name="object")


def for_training(data: Source, unlabelled: Unlabelled, *, masks: bool = False) -> TrainingData:
    """With `masks`, the samples have their true masks, and need no scribbles."""
    if masks and data != "ecssd":
        voc = _voc.is_voc(root := _folder(data))
        pairs = _voc.training_masks(root) if voc else _masked_pairs(root)
        classes = _voc.CLASSES if voc else _scoring.classes_of([path for _, path in pairs])
        return TrainingData(_scoring.masked_samples(pairs, classes), classes)
    if data != "ecssd" and not _voc.is_voc(_folder(data)):
        return _folders.training_data(Path(data), unlabelled)
    if unlabelled is not None:
        raise ValueError("unlabelled is for your own folder; leave it out for ECSSD and VOC")
    if data == "ecssd":
        return TrainingData(load_ecssd("train"), _ECSSD, ("simulated scribbles",))
    return _voc.training_data(Path(data))


def for_scoring(data: Source, split: str | None, classes: Sequence[Label]) -> Sequence[Sample]:
    """Samples whose masks hold positions in `classes`."""
    if data == "ecssd":
        if [label.value for label in classes] != [0, 1]:
            raise ValueError("ECSSD has the classes 0 and 1, and this run has others")
        return load_ecssd(split or "validation")
    if split:
        raise ValueError("split is for ecssd; leave it out for a folder")
    root = _folder(data)
    pairs = _voc.scored_pairs(root) if _voc.is_voc(root) else _masked_pairs(root)
    return _scoring.masked_samples(pairs, classes)


def _masked_pairs(root: Path) -> list[tuple[Path, Path]]:
    return _folders.paired(_folders.files_in(root / "images"), _folders.files_in(root / "masks"))


def _folder(data: Source) -> Path:
    if not Path(data).is_dir():
        raise ValueError(f"{data} is not a folder; the data are a folder, or the word ecssd")
    return Path(data)
