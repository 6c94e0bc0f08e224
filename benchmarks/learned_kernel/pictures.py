"""The training photographs, each with its objects and DINOv2's features, encoded once and kept."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from rkseg import _dinov2, datasets
from rkseg._base.atomic import write_atomically
from rkseg._methods.kernel_network import EARLIER

from .. import cases

PATCHES = 24  # Along each side of a training picture
SIDE = 8 * PATCHES  # Of the colours and masks that are kept
VOID = 255  # Pixels that count for nothing in the loss
DUTS_PICTURES = 800
_COLLAGE_EVERY = 8  # Of those, one in this many is cut up into shapes.
ALIKE = 0.9  # The correlation of two thumbnails above which they may be one photograph
# The shares of pictures that are changed so
_PASTED, _DOUBLED, _GREY, _TURNED = 0.2, 0.12, 0.06, 0.12


def prepare(data: Path, store: Path) -> None:
    """Write a file to `store` for each training photograph that is in no test set."""
    store.mkdir(parents=True, exist_ok=True)
    held_out = np.array([thumbnail(Image.fromarray(image)) for image in _test_images()])
    for number, (photograph, mask, view) in enumerate(_sources(data)):
        target = store / f"{photograph.stem}{view}.npz"
        if target.exists():
            continue
        image = Image.open(photograph).convert("RGB")
        if (held_out @ thumbnail(image)).max() > ALIKE:
            print(f"leaving out {photograph.name}, which looks like a test image", flush=True)
            continue
        rng = np.random.default_rng(number)
        objects: Image.Image = Image.open(mask)
        if view:
            image, objects = _closer(image, objects, rng)
        if objects.mode != "P" and number % _COLLAGE_EVERY == 0:
            image, objects = _collage(image, rng)
        else:
            image, objects = _varied(image, objects, rng)
        shown = np.array(image.resize((PATCHES * _dinov2.PATCH,) * 2, Image.Resampling.BILINEAR))
        shown = (shown - shown.min()) / np.float32(np.ptp(shown))
        tokens = _dinov2.encode(shown.transpose(2, 0, 1)[None], earlier=EARLIER)
        content = io.BytesIO()
        np.savez(
            content,
            tokens=tokens[0].half(),
            colours=np.array(image.resize((SIDE, SIDE), Image.Resampling.BOX)),
            objects=np.array(objects.resize((SIDE, SIDE), Image.Resampling.NEAREST)),
        )
        write_atomically({target: content.getvalue()})


def _sources(data: Path) -> Iterator[tuple[Path, Path, str]]:
    """VOC's pictures are few, and have several objects each, so each is seen twice."""
    voc, duts = data / "VOCdevkit" / "VOC2007", data / "DUTS-TR"
    instances = sorted(voc.glob("SegmentationObject/*.png"))
    salient = sorted(duts.glob("DUTS-TR-Mask/*.png"))
    if not instances or not salient:
        raise SystemExit(f"{data} must hold VOCdevkit/VOC2007 and DUTS-TR, as their archives do")
    for view in ("", "-closer"):
        for mask in instances:
            yield voc / "JPEGImages" / f"{mask.stem}.jpg", mask, view
    for i in np.random.default_rng(0).permutation(len(salient))[:DUTS_PICTURES]:
        yield duts / "DUTS-TR-Image" / f"{salient[i].stem}.jpg", salient[i], ""


def _test_images() -> Iterator[NDArray]:
    for samples in (cases.gulshan("tune"), cases.gulshan("report"), cases.graz()):
        yield from (sample.image for sample in samples)
    for split in ("test", "validation"):
        yield from (sample.image for sample in datasets.load_ecssd(split))


def thumbnail(image: Image.Image) -> NDArray:
    grey = np.array(image.convert("L").resize((16, 16), Image.Resampling.BOX), float).ravel()
    return (grey - grey.mean()) / np.linalg.norm(grey - grey.mean())


def _closer(
    image: Image.Image, mask: Image.Image, rng: np.random.Generator
) -> tuple[Image.Image, Image.Image]:
    """A mirrored part of the picture and its mask, around a point on some object."""
    size = np.array(image.size)
    part = (rng.uniform(0.55, 0.85, 2) * size).astype(int)
    centre = rng.choice(np.argwhere(np.array(mask).T))
    corner = (centre - part // 2).clip(0, size - part)
    box, mirror = (*corner, *(corner + part)), Image.Transpose.FLIP_LEFT_RIGHT
    return image.crop(box).transpose(mirror), mask.crop(box).transpose(mirror)


def _varied(
    image: Image.Image, mask: Image.Image, rng: np.random.Generator
) -> tuple[Image.Image, Image.Image]:
    """The picture and its numbered objects, now and then with a twin, in grey, or turned."""
    objects = Image.fromarray(np.array(mask))
    if mask.mode != "P":  # DUTS has one object, with grey edges.
        objects = mask.convert("L").point(lambda value: int(value > 127))
        if rng.random() < _PASTED:
            _paste_twin(image, objects, mask.convert("L"), rng)
        elif rng.random() < _DOUBLED:
            image, objects = _doubled(image, objects, rng)
    if rng.random() < _GREY:
        image = image.convert("L").convert("RGB")
    if rng.random() < _TURNED:
        turn = Image.Transpose(int(rng.integers(1, 7)))
        image, objects = image.transpose(turn), objects.transpose(turn)
    return image, objects


def _collage(photograph: Image.Image, rng: np.random.Generator) -> tuple[Image.Image, Image.Image]:
    """Ellipses, polygons and bars, in flat colours or textures: things that only edges define.

    Half of the time they lie on a mosaic, and otherwise on a plain ground.
    """
    size = (2 * SIDE, 2 * SIDE)
    sites = rng.uniform(0, 2 * SIDE, (rng.integers(3, 18) if rng.random() < 0.5 else 1, 2, 1, 1))
    tiles = np.linalg.norm(np.indices(size) - sites, axis=1).argmin(axis=0)
    objects = Image.fromarray(tiles.astype(np.uint8)).copy()
    pen, count = ImageDraw.Draw(objects), len(sites) + int(rng.integers(1, 7))
    for k in range(len(sites), count + 1):
        centre, radii = rng.uniform(0, 2 * SIDE, 2), rng.uniform(6, 100) * rng.uniform(0.6, 1.4, 2)
        if rng.random() < 0.6:
            pen.ellipse([*(centre - radii), *(centre + radii)], k)
        else:
            pen.regular_polygon((*centre, 1.5 * radii[0]), int(rng.integers(3, 6)), 40 * k, k)
        if rng.random() < 0.6:
            pen.line([*centre, *(centre + rng.normal(0, 110, 2))], k, int(rng.integers(3, 14)))

    fills: list[NDArray] = []
    for k in range(count + 1):
        corner = rng.uniform(0, 0.7, 2) * photograph.size
        box = (*corner, *(corner + 0.3 * np.array(photograph.size)))
        texture = np.array(photograph.resize(size, box=box), float)
        fill = rng.uniform(20, 235, 3) + rng.choice([0, 0, 0.3, 1]) * (texture - texture.mean())
        fills.append(fills[-1] if k > len(sites) and rng.random() < 0.25 else fill)
    pixels = np.choose(np.array(objects)[..., None], fills)
    pixels += rng.normal(0, rng.uniform(0, 15), pixels.shape)
    image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    return image.convert("L").convert("RGB") if rng.random() < 0.3 else image, objects


def _doubled(
    image: Image.Image, objects: Image.Image, rng: np.random.Generator
) -> tuple[Image.Image, Image.Image]:
    """The object with a margin, beside its mirror image, which is object 2."""
    columns = np.flatnonzero(np.array(objects).any(axis=0))
    before, after = rng.integers(4, 50, 2)
    kept = slice(max(columns[0] - before, 0), columns[-1] + after)
    pixels, numbers = np.array(image)[:, kept], np.array(objects)[:, kept]
    pixels, numbers = (
        np.hstack([pixels, pixels[:, ::-1]]),
        np.hstack([numbers, 2 * numbers[:, ::-1]]),
    )
    return Image.fromarray(pixels), Image.fromarray(numbers)


def _paste_twin(
    image: Image.Image, objects: Image.Image, opacity: Image.Image, rng: np.random.Generator
) -> None:
    """Add a smaller mirror image of the object, as object 2."""
    box = opacity.getbbox()
    size = np.ceil(rng.uniform(0.25, 0.9) * np.array(image.crop(box).size)).astype(int)
    twin, opacity = (
        layer.crop(box).resize(tuple(size)).transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        for layer in (image, opacity)
    )
    corner = tuple(rng.integers(np.array(image.size) - size + 1).tolist())
    image.paste(twin, corner, opacity)
    objects.paste(2, corner, opacity.point(lambda value: 255 * (value > 127)))
