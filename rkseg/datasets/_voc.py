"""PASCAL VOC 2012 (Everingham et al., 2010) with ScribbleSup's scribbles (Lin et al., 2016)."""

from pathlib import Path

from .._base.checks import NO_LABEL
from ..io import Label, identity, read_for, read_image, spelled
from . import _folders
from ._samples import Sample, Samples
from ._scoring import masked_samples

_NAMES = (
    *("background", "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair"),
    *("cow", "diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa"),
    *("train", "tvmonitor"),
)
_SHORT_NAMES = {"plane": 1, "bike": 2, "table": 11, "plant": 16, "monitor": 20}  # ScribbleSup's
_INDICES = {name: k for k, name in enumerate(_NAMES)} | _SHORT_NAMES
_SCRIBBLES = ("pascal_2012", "pascal_2012_scribble", "scribble_xml", "scribble_png")
_MASKS = ("SegmentationClassAug", "SegmentationClass")

CLASSES = tuple(Label(k, name=name) for k, name in enumerate(_NAMES))


def is_voc(root: Path) -> bool:
    return (root / "JPEGImages").is_dir()


def training_data(root: Path) -> _folders.TrainingData:
    """A set that has masks and no scribbles, as that of 2007, gets simulated ones."""
    present = {folder.name for folder in root.iterdir()}
    if present.isdisjoint(_SCRIBBLES) and not present.isdisjoint(_MASKS):
        samples = masked_samples(training_masks(root), CLASSES)
        return _folders.TrainingData(samples, CLASSES, ("simulated scribbles",))
    held_out, labels = _validation_names(root) or set(), _files(root, _SCRIBBLES)
    kept = {stem: path for stem, path in labels.items() if stem not in held_out}
    notes = ["tags other than VOC's 20 objects count as background"]
    if len(kept) < len(labels):
        notes.append(f"left out {len(labels) - len(kept)} validation images")
    pairs = _folders.paired(_folders.files_in(root / "JPEGImages"), kept)
    return _folders.TrainingData(Samples(pairs, _read), CLASSES, tuple(notes))


def training_masks(root: Path) -> list[tuple[Path, Path]]:
    held_out = _validation_names(root) or set()
    kept = {stem: path for stem, path in _files(root, _MASKS).items() if stem not in held_out}
    return _folders.paired(_folders.files_in(root / "JPEGImages"), kept)


def scored_pairs(root: Path) -> list[tuple[Path, Path]]:
    masks = _files(root, _MASKS)
    if (held_out := _validation_names(root)) is not None:
        if missing := held_out - set(masks):
            raise ValueError(
                f"{root} lacks {len(missing)} masks of val.txt, such as {min(missing)}"
            )
        masks = {stem: masks[stem] for stem in sorted(held_out)}
    return _folders.paired(_folders.files_in(root / "JPEGImages"), masks)


def _files(root: Path, folders: tuple[str, ...]) -> dict[str, Path]:
    """Where several of the folders have a name, the last counts."""
    if not (present := [root / name for name in folders if (root / name).is_dir()]):
        raise ValueError(f"{root} has JPEGImages, so it needs one of {', '.join(folders)}")
    listings = (_folders.files_in(folder, (".png", ".xml")) for folder in present)
    return {stem: path for listing in listings for stem, path in listing.items()}


def _validation_names(root: Path) -> set[str] | None:
    path = root / "ImageSets" / "Segmentation" / "val.txt"
    return set(path.read_text(encoding="utf-8-sig").split()) if path.exists() else None


def _read(image: Path, path: Path) -> Sample:
    found, scribbles = read_for(read_image(image), path)
    classes = scribbles.classes()
    if path.suffix.lower() == ".xml":
        table = {label.value: _INDICES.get((label.name or "").lower(), 0) for label in classes}
    elif stray := {*map(identity, classes)} - {*range(len(_NAMES)), NO_LABEL}:
        raise ValueError(
            f"{path} holds {min(map(spelled, stray))}; use 0 to 20, and {NO_LABEL} for no label"
        )
    else:
        table = {label.value: label.value for label in classes}
    return Sample(image.name, found.pixels, None, _folders.relabel(scribbles.values, table))
