"""However a truth is saved, and however masks number their classes, a right mask scores 100."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from rkseg import datasets, io
from rkseg._cli import main

Y, X = np.indices((90, 120))
TRUTH = np.select([np.hypot(Y - 40, X - 35) < 22, np.hypot(Y - 50, X - 72) < 25], [1, 2])
TRUTH = TRUTH.astype(np.uint8)
OBJECT = (TRUTH > 0).astype(np.uint8)
BLACK, WHITE, RED, GREEN, BLUE = (0, 0, 0), (255,) * 3, (255, 0, 0), (0, 200, 0), (0, 0, 255)


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def picture(labels, shades):
    return Image.fromarray(np.array(shades, np.uint8)[labels])


def indexed(labels, colours):
    found = Image.fromarray(labels.astype(np.uint8))
    found.putpalette(np.array(colours, np.uint8).tobytes())
    return found


def painted(path, labels, colours):
    """As `segment` writes it: only the colours that are there, numbered by their hex codes."""
    used = sorted(colours[k] for k in np.unique(labels))
    values = np.array([used.index(c) + 1 if c in used else 0 for c in colours])[labels]
    classes = [io.Label(k, colour, painted=True) for k, colour in enumerate(used, start=1)]
    io.write_mask(path, values, classes=classes)


def softened(found, how=Image.Resampling.BILINEAR):
    return found.resize((300, 225), how).resize(found.size, how)


def specks(found):
    for place, grey in (((3, 3), 128), ((35, 40), 254), ((100, 7), 3)):
        found.putpixel(place, grey)
    return found


def dice(mask, truth):
    scores = datasets.score_masks(mask, truth)
    return [own["dice"] for own in scores["per_class"].values()]


BLACK_AND_WHITE = {
    "1-bit.png": lambda p, path: p.convert("1").save(path),
    "rgb.bmp": lambda p, path: p.convert("RGB").save(path),
    "palette.png": lambda p, path: indexed(np.array(p) == 0, [WHITE, BLACK]).save(path),
    "16-bit.tif": lambda p, path: tifffile.imwrite(path, 257 * np.array(p, np.uint16)),
    "transparent.png": lambda p, path: Image.merge("LA", [p.point(lambda _: 0), p]).save(path),
    "specks.png": lambda p, path: specks(p).save(path),
    "resized.png": lambda p, path: softened(p).save(path),
    "resized.gif": lambda p, path: softened(p, Image.Resampling.LANCZOS).convert("RGB").save(path),
    **{f"{q}.jpg": lambda p, path, q=q: p.save(path, quality=q) for q in (30, 75, 95)},
    "once a jpeg.png": lambda p, path: p.save("a.jpg") or Image.open("a.jpg").save(path),
}


@pytest.mark.parametrize("thin", [False, True])
@pytest.mark.parametrize("name", BLACK_AND_WHITE)
def test_black_and_white(name, thin):
    labels = OBJECT & ~ndimage.binary_erosion(OBJECT, iterations=2) if thin else OBJECT
    io.write_mask("mask.png", labels)
    BLACK_AND_WHITE[name](picture(labels, [0, 255]), name)
    for pair in (("mask.png", name), (name, "mask.png")):
        assert dice(*pair) == pytest.approx([100, 100], abs=2)


@pytest.mark.parametrize("greys", [np.arange(1, 14), np.arange(20, 250, 18)])
def test_greys_in_any_format_are_no_classes_against_one_object(greys):
    truth = 255 * OBJECT
    truth[:2, :39] = greys.repeat(3)
    io.write_mask("mask.png", OBJECT)
    np.save("truth.npy", truth)
    assert dice("mask.png", "truth.npy") == pytest.approx([100, 100], abs=1)


def test_a_photograph_is_no_truth():
    io.write_mask("mask.png", OBJECT)
    Image.fromarray(np.random.default_rng(0).integers(256, size=Y.shape, dtype="u1")).save("a.png")
    with pytest.raises(ValueError, match="looks like a photograph"):
        dice("mask.png", "a.png")


COLOURED = {
    "rgb.png": lambda p, path: p.save(path),
    "palette.png": lambda p, path: p.quantize().save(path),
    "resized.png": lambda p, path: softened(p).save(path),
    "rgb.jpg": lambda p, path: p.save(path, quality=85),
    "other shades.tif": lambda p, path: p.point(lambda x: 0.9 * x).save(path),
}


@pytest.mark.parametrize("ground", [BLUE, BLACK, WHITE])
@pytest.mark.parametrize("name", COLOURED)
def test_colours(name, ground):
    painted("mask.nii.gz", TRUTH, [BLUE, RED, GREEN])
    painted("swapped.png", TRUTH, [BLUE, GREEN, RED])
    COLOURED[name](picture(TRUTH, [ground, RED, GREEN]), name)
    assert dice("mask.nii.gz", name) == pytest.approx([100] * 3, abs=2)
    assert datasets.score_masks("swapped.png", name)["foreground_dice"] < 2


@settings(max_examples=20)
@given(
    suffix=st.sampled_from([".png", ".tif", ".nii", ".nrrd", ".h5", ".npy"]),
    orders=st.lists(st.permutations([0, 1, 2]), min_size=2, max_size=2),
    missing=st.sampled_from([1, 2]),
)
def test_numbering_does_not_change_a_score(tmp_path_factory, suffix, orders, missing):
    found, true, colours = *map(tmp_path_factory.mktemp, "ab"), [BLUE, RED, GREEN]
    for n, labels in enumerate([TRUTH, TRUTH * (missing != TRUTH)]):
        painted(found / f"{n}{suffix}", np.roll(labels, 3, axis=0), colours)
        palette = np.array(colours)[np.argsort(orders[n])]
        indexed(np.take(orders[n], labels), palette).save(true / f"{n}.png")
    expected = [
        np.mean([np.mean(np.roll(TRUTH, 3, axis=0)[k == TRUTH] == k) for k in classes])
        for classes in ({1, 2}, {1, 2} - {missing})
    ]
    scores = datasets.score_masks(found, true)
    assert scores["foreground_dice"] == pytest.approx(100 * np.mean(expected), abs=0.01)


def test_the_largest_class_that_the_truth_lacks_is_its_background():
    classes = [io.Label(k, name=name) for k, name in enumerate(["liver", "spleen", "air"], start=1)]
    io.write_mask("mask.nrrd", np.where(TRUTH, TRUTH, 3), classes=classes)
    io.write_mask("truth.nrrd", TRUTH, classes=[io.Label(0), *classes[:2]])
    io.write_mask("liver.nrrd", TRUTH == 1, classes=[io.Label(0), io.Label(1, name="Liver")])
    io.write_mask("other.nrrd", TRUTH == 1, classes=[io.Label(0), io.Label(1, name="Segment_1")])
    assert dice("mask.nrrd", "truth.nrrd") == [100] * 3
    assert dice("mask.nrrd", "liver.nrrd")[1:] == [100, 0]
    with pytest.raises(ValueError, match="give their classes the same names"):
        dice("mask.nrrd", "other.nrrd")


def test_colours_that_only_show_numbers_do_not_count():
    io.write_mask("mask.png", TRUTH)
    io.write_mask("without 1.png", 2 * (TRUTH == 2))  # Its 2 has the colour of the other's 1.
    assert dice("mask.png", "without 1.png")[1:] == [0, 100]
    indexed(TRUTH, [BLACK, (128, 0, 0), (0, 128, 0)]).save("voc.png")
    Image.open("mask.png").convert("RGB").save("edited.png")
    assert dice("mask.png", "voc.png") == dice("mask.png", "edited.png") == [100] * 3


def test_one_colour_on_black_is_the_object_and_several_need_colours():
    io.write_mask("object.png", OBJECT)
    picture(OBJECT, [BLACK, RED]).save("red.png")
    assert dice("object.png", "red.png") == [100, 100]
    picture(TRUTH, [BLACK, RED, GREEN]).save("two.png")
    with pytest.raises(ValueError, match="hold 0, 1 and the truth #000000, #00c800, #ff0000; save"):
        dice("object.png", "two.png")


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ([0, 128, 255], [0, 128, 255], [100, 100, 100]),
        ([0, 1, 255], [0, 1, 255], [100, 100, 100]),
        ([0, 1, 2], [0, 127, 255], [100, 100, 100]),
        ([0, 128, 0], [0, 128, 255], [89.35, 100, 0]),  # A class that the masks miss
        ([0, 100, 0], [0, 100, 255], [89.35, 100, 0]),
        ([0, 254, 0], [0, 254, 255], [89.35, 100, 0]),
        ([0, 1, 2], [0, 60, 255], [100, 100, 100]),
        ([0, 20, 0], [0, 20, 255], [100, 100]),  # VOC's last class
        ([0, 1, 0], [0, 1, 255], [100, 100]),  # Pixels to ignore
        ([0, 255, 0], [0, 1, 255], [100, 100]),
    ],
)
def test_255_is_ignored_only_where_it_is_no_class(ours, theirs, expected):
    picture(TRUTH, ours).save("mask.png")
    picture(TRUTH, theirs).save("truth.png")
    assert dice("mask.png", "truth.png") == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize("white", [1, 255])
def test_a_grey_rim_is_left_out_when_it_is_named(white, capsys):
    rim = ndimage.binary_dilation(OBJECT, iterations=3) & (OBJECT == 0)
    picture(np.where(rim, 2, OBJECT), [0, 255, 128]).save("truth.png")
    picture(OBJECT | (rim & (Y < 40)), [0, white]).save("mask.png")
    main(["score", "mask.png", "truth.png"])
    assert "score with --ignore" in capsys.readouterr().err
    assert main(["score", "mask.png", "truth.png", "--ignore", "128"]) == 0
    assert json.loads(capsys.readouterr().out)["pooled_miou"] == 100


@pytest.mark.parametrize("labels", [OBJECT, 1 - OBJECT])
@pytest.mark.parametrize("colours", [[BLUE, RED], [RED, BLUE]])
@pytest.mark.parametrize("white", [1, 255])
def test_two_brushes_against_one_object(labels, colours, white):
    painted("mask.png", np.roll(labels, 3, axis=0), colours)
    picture(labels, [0, white]).save("truth.png")
    expected = [100 * np.mean(np.roll(labels, 3, axis=0)[labels == k] == k) for k in (0, 1)]
    assert dice("mask.png", "truth.png") == pytest.approx(expected, abs=0.01)


def test_two_classes_of_one_size_are_not_guessed():
    painted("mask.png", np.uint8(X < 55), [BLUE, RED])
    picture(np.uint8(X < 65), [0, 255]).save("truth.png")
    with pytest.raises(ValueError, match="save both with the same values"):
        dice("mask.png", "truth.png")


def test_colours_that_are_matched_by_their_numbers_say_so():
    painted("mask.png", TRUTH, [BLUE, RED, GREEN])
    picture(TRUTH, [1, 2, 3]).save("truth.png")
    assert "2 '#00c800'" in datasets.score_masks("mask.png", "truth.png")["notes"][0]


@pytest.mark.parametrize("name", ["truth.jpg", "truth.webp"])
def test_a_blend_of_two_colours_is_not_a_white_class(name):
    colours = [BLUE, RED, (255, 255, 0)]
    painted("mask.png", TRUTH, colours)
    picture(TRUTH, colours).save(name)
    assert dice("mask.png", name) == pytest.approx([100] * 3, abs=2)


def test_thin_classes_and_many_small_ones_are_not_noise():
    cracks = np.where(TRUTH == 2, 255, Y == 5)
    instances = np.zeros(TRUTH.shape, np.uint8)
    instances[:40:2, :36:3] = np.arange(1, 241).reshape(20, 12)
    instances[50:, :60], instances[50:, 60:] = 250, 251
    for labels, count in ((cracks, 2), (instances, 243)):
        io.write_mask("mask.png", labels % 255)
        Image.fromarray(labels.astype(np.uint8)).save("truth.png")
        assert dice("mask.png", "truth.png") == [100] * count


@pytest.mark.parametrize("values", [[0, 1, 2], [255, 0, 1]])
def test_a_jpeg_of_label_values_is_refused_as_such(values):
    strokes = np.where(Y % 20 < 4, TRUTH, 0)
    picture(strokes, values).save("strokes.jpg", quality=95)
    with pytest.raises(ValueError, match="JPEG of label values"):
        io.read_scribbles("strokes.jpg", np.ones(TRUTH.shape))
    io.write_mask("mask.png", TRUTH)
    picture(TRUTH, [0, 1, 2]).save("truth.jpg")
    with pytest.raises(ValueError, match="JPEG of label values"):
        dice("mask.png", "truth.jpg")


def test_masks_that_number_their_colours_apart_need_a_truth_with_colours():
    for folder in ("found", "true"):
        Path(folder).mkdir()
    for n, labels in enumerate([TRUTH, TRUTH * (TRUTH == 1)]):
        painted(f"found/{n}.png", labels, [BLUE, RED, GREEN])
        picture(labels, [1, 3, 2]).save(f"true/{n}.png")
    with pytest.raises(ValueError, match="differently from file to file"):
        dice("found", "true")


def test_a_damaged_file_loses_no_other_score_and_its_name_stays_text(capsys):
    for folder in ("found", "true"):
        Path(folder).mkdir()
        for name in ("a", "b\x1b[2J", "c\x1b[31m"):
            io.write_mask(f"{folder}/{name}.png", TRUTH)
    Path("true/b\x1b[2J.png").write_bytes(Path("true/a.png").read_bytes()[:900])
    assert main(["score", "found", "true", "--csv", "scores.csv"]) == 2
    out, err = capsys.readouterr()
    assert json.loads(out)["per_case"] == {"a.png": 100, "c\x1b[31m.png": 100}
    assert "cannot read true/b\\x1b[2J.png" in err
    assert "\x1b" not in out + err
    assert len(Path("scores.csv").read_text().splitlines()) == 7


@pytest.mark.parametrize("shades", [[0, 255, 255], [BLACK, RED, GREEN], [0, 7, 255]])
def test_a_folders_masks_give_the_classes_to_train_on(shades):
    for folder in ("images", "masks"):
        Path(folder).mkdir()
    for n, labels in enumerate([TRUTH, 0 * TRUTH]):
        picture(labels, [9, 99, 199]).save(f"images/{n}.png")
        picture(labels, shades).save(f"masks/{n}.png")
    data = datasets.for_training(".", None, masks=True)
    expected = {255: [0, 1, 1], RED: [0, 2, 1], 7: [0, 1, 255]}[shades[1]]
    np.testing.assert_array_equal(data.samples[0].mask, np.take(expected, TRUTH))
    assert not data.samples[1].mask.any()
