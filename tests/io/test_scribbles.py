"""Every way of saving the same three strokes must read back as those strokes."""

import base64
import io
import json
import re
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

from rkseg import simulate
from rkseg.io import read_image, read_scribbles
from rkseg.io._scribbles import read_file

PHOTO = np.rint(255 * simulate.scene(160)[0][:120]).astype(np.uint8)
LINES = [
    (1, [(10, 12), (150, 25)]),
    (1, [(12, 108), (60, 97)]),
    (2, [(30, 60), (75, 45), (130, 70)]),
    (3, [(110, 105), (145, 92)]),
]
BRUSHES = np.array([(0, 0, 255), (0, 255, 0), (255, 0, 0)])  # In the order of their hex codes.


def coverage(k, width, blur=0):
    """Drawn eight times too large and averaged, so that the edges are anti-aliased."""
    layer = Image.new("F", (8 * 160, 8 * 120))
    for points in (points for label, points in LINES if label == k):
        ImageDraw.Draw(layer).line([(8 * x, 8 * y) for x, y in points], 1, round(8 * width))
    return ndimage.gaussian_filter(np.array(layer.reduce(8)), blur)


def labels(width):
    return sum(k * (coverage(k, width) >= 0.5) for k in (1, 2, 3)).astype(np.uint8)


LABELS = labels(5)


def paint(ground, width, blur=0, hard=False, brushes=BRUSHES):
    """`ground` is a colour, a picture, or None for a transparent layer."""
    picture = np.zeros((120, 160, 4)) if ground is None else np.ones((120, 160, 3)) * ground
    for k, brush in enumerate(brushes, start=1):
        t = coverage(k, width, blur)[..., None]
        t = t >= 0.5 if hard else t
        if ground is None:
            picture = np.where(t > 0, np.dstack([np.ones((120, 160, 3)) * brush, 255 * t]), picture)
        else:
            picture += t * (brush - picture)
    return Image.fromarray(np.rint(picture).astype(np.uint8))


def read(path, save, image=PHOTO):
    save(path)
    return read_file(path, image)


def assert_same_strokes(found, width):
    expected = labels(width)
    for k in (1, 2, 3):
        assert ndimage.binary_dilation(expected == k, iterations=2)[found == k].all()
        assert np.mean(found[expected == k] == k) > 0.6
    assert found.max() == 3


@pytest.mark.parametrize("dtype", ["u1", "u2", "i4", "u4", "f4", "f8"])
@pytest.mark.parametrize("spare_axis", [False, True])
def test_label_tiffs_with_gaps(tmp_path, dtype, spare_axis):
    values = np.array([0, 3, 70, 200], dtype)[LABELS]
    stored = values[..., None] if spare_axis else values
    found = read(tmp_path / "a.TIF", lambda path: tifffile.imwrite(path, stored))
    np.testing.assert_array_equal(found.values, values)
    assert found.values.dtype.kind in "iu"


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "I;16", "P"])
@pytest.mark.parametrize("values", [[0, 1, 2, 3], [255, 0, 1, 20], [0, 85, 170, 255]])
def test_label_pngs(tmp_path, mode, values):
    expected = np.array(values, np.uint8)[LABELS]
    picture = Image.fromarray(expected).convert(mode)
    if mode == "P":
        picture.putpalette([9, 200, 9] * 256)  # The colours say nothing.
    np.testing.assert_array_equal(read(tmp_path / "a.png", picture.save).values, expected)


def shallow_png(bits):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    packed = np.packbits(np.unpackbits(LABELS[..., None], axis=2)[..., -bits:].reshape(120, -1), 1)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in packed))
    header = b"IHDR" + struct.pack(">IIBBBBB", 160, 120, bits, 0, 0, 0, 0)
    chunks = map(chunk, [header, b"gAMA" + struct.pack(">I", 20000), b"IDAT" + rows, b"IEND"])
    return lambda path: path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))


def label_tiff(**options):
    return lambda path: tifffile.imwrite(path, LABELS, **options)


DEEP = np.dstack([LABELS] * 3).astype(np.uint16)
MAPPED = {
    "2-bit png": shallow_png(2),
    "4-bit png": shallow_png(4),
    "16-bit png in three equal channels": lambda p: p.write_bytes(imagecodecs.png_encode(DEEP)),
    "4-bit tiff": lambda path: Image.fromarray(LABELS).convert("P").save(path, "tiff", bits=4),
    "white is zero": label_tiff(photometric="miniswhite"),
    "imagej's range": label_tiff(imagej=True, metadata={"min": 0, "max": 3}),
    "colour table": label_tiff(colormap=np.arange(768, dtype="u2").reshape(3, 256)[:, ::-1] * 80),
    "pgm up to 3": lambda path: path.write_bytes(b"P5\n# by hand\n160 120\n3\n" + LABELS.tobytes()),
    "pgm up to 1000": lambda p: p.write_bytes(b"P5 160 120 1000 " + LABELS.astype(">u2").tobytes()),
    "gif": lambda path: Image.fromarray(LABELS).save(path, "gif"),
}


@pytest.mark.parametrize("way", MAPPED)
def test_stored_values_whatever_they_are_shown_as(tmp_path, way):
    np.testing.assert_array_equal(read(tmp_path / "a", MAPPED[way]).values, LABELS)


def mostly_painted(way):
    """The third brush fills the ground, but for a margin around the other strokes."""
    values = np.where(ndimage.binary_dilation(np.isin(LABELS, (1, 2)), iterations=4), LABELS, 3)
    values, colours = values.astype(np.uint8), np.vstack([[9, 9, 9], BRUSHES]).astype(np.uint8)
    picture = Image.fromarray(values)
    if way == "palette":
        picture.putpalette(colours.tobytes())
    elif way == "rgb":
        picture = Image.fromarray(colours[values])
    elif way == "rgba":
        picture = Image.fromarray(np.dstack([colours[values], np.uint8(255) * (values > 0)]))
    return values, picture, {"rgb": (9, 9, 9), "rgba": None}.get(way, 0)


@pytest.mark.parametrize("way", ["rgba", "rgb", "palette", "grey"])
def test_transparent_means_unlabelled(tmp_path, way):
    values, picture, transparency = mostly_painted(way)
    picture.save(tmp_path / "a.png", transparency=transparency)
    found = read_scribbles(tmp_path / "a.png", PHOTO)
    np.testing.assert_array_equal(found.values, values)
    assert (found.unlabelled, [*map(int, found.classes)]) == (0, [1, 2, 3])


def test_soft_strokes_on_a_mostly_painted_layer(tmp_path):
    layer = np.array(paint(None, 5, brushes=BRUSHES[:2]))
    filled = mostly_painted("rgba")[0] == 3
    layer[filled] = *BRUSHES[2], 255
    found = read(tmp_path / "a.png", Image.fromarray(layer).save)
    assert len(found.legend) == 3
    assert np.mean(found.values == np.where(filled, 3, LABELS)) > 0.99


def test_soft_strokes_on_top_of_a_fill(tmp_path):
    layer = np.array(paint(BRUSHES[2], 4, 0.5, brushes=BRUSHES[:2]).convert("RGBA"))
    layer[80:, 100:] = 0
    values = read(tmp_path / "a.png", Image.fromarray(layer).save).values
    expected = np.where(np.isin(labels(4), (1, 2)), labels(4), 3 * (layer[..., 3] > 0))
    assert np.mean(values[values > 0] == expected[values > 0]) > 0.99
    for k in range(4):
        assert np.mean(values[expected == k] == k) > 0.9


def test_a_transparent_background_class_stays_a_class(tmp_path):
    picture = Image.fromarray(LABELS - np.uint8(1)).convert("P")
    picture.save(tmp_path / "a.png", transparency=0)
    found = read_scribbles(tmp_path / "a.png", PHOTO)
    assert (found.unlabelled, [*map(int, found.classes)]) == (255, [0, 1, 2])


@pytest.mark.parametrize("where", [np.s_[:, 152:], ~ndimage.binary_dilation(LABELS, iterations=3)])
def test_a_masked_out_region_is_announced_and_can_be_named(tmp_path, where):
    values = LABELS.astype(np.int8)
    values[where] = -1
    np.save(path := tmp_path / "a.npy", values)
    (note,) = read_scribbles(path, PHOTO).notes
    assert note.endswith(("set unlabelled to 0,-1", "set unlabelled to -1,0"))
    found = read_scribbles(path, PHOTO, unlabelled=(0, -1))
    np.testing.assert_array_equal(found.values, values.clip(0))
    assert (found.unlabelled, [*map(int, found.classes)], found.notes) == (0, [1, 2, 3], ())


@pytest.mark.parametrize("values", [[255, 0, 1, 2], [0, -1, 1, 2], [0, 255, 1, 2]])
def test_strokes_of_such_values_raise_no_doubt(tmp_path, values):
    np.save(tmp_path / "a.npy", np.take(values, LABELS))
    assert not read_scribbles(tmp_path / "a.npy", PHOTO).notes


def test_many_touching_labels_stay_apart(tmp_path):
    values = np.zeros((120, 160), np.uint8)
    values[50:56, 10:150] = 1 + np.arange(140) // 2
    np.testing.assert_array_equal(
        read(tmp_path / "a.png", Image.fromarray(values).save).values, values
    )


GROUNDS = pytest.mark.parametrize(
    "ground", [None, 0, 255, PHOTO], ids=["transparent", "black", "white", "photograph"]
)


@GROUNDS
@pytest.mark.parametrize("width", [1.5, 5])
def test_hard_colours(tmp_path, ground, width):
    found = read(tmp_path / "a.png", paint(ground, width, hard=True).save)
    np.testing.assert_array_equal(found.values, labels(width))
    assert found.unlabelled == 0
    assert [label.colour for label in found.classes()] == [*map(tuple, BRUSHES)]


@GROUNDS
@pytest.mark.parametrize(("width", "blur"), [(1.3, 0), (2, 0), (5, 0), (5, 1), (8, 2.5)])
def test_soft_brushes(tmp_path, ground, width, blur):
    assert_same_strokes(read(tmp_path / "a.png", paint(ground, width, blur).save).values, width)


@pytest.mark.parametrize("ground", [0, 255, PHOTO], ids=["black", "white", "photograph"])
@pytest.mark.parametrize("quality", [75, 95])
def test_jpeg(tmp_path, ground, quality):
    found = read(tmp_path / "a.jpg", lambda path: paint(ground, 6).save(path, quality=quality))
    by_colour = np.append(0, [3 - np.argmax(c.colour) for c in found.classes()])[found.values]
    assert len(found.legend) == 3
    assert_same_strokes(by_colour, 6)


def test_soft_greys_keep_their_values(tmp_path):
    picture = paint(0, 5, 0.5, brushes=[80, 160, 240]).convert("L")
    found = read(tmp_path / "a.png", picture.save)
    assert np.unique(found.values).tolist() == [0, 80, 160, 240]
    assert_same_strokes(found.values // 80, 5)


def test_black_and_white_strokes_on_a_transparent_layer(tmp_path):
    found = read(tmp_path / "a.png", paint(None, 4, 1, brushes=[0, 128, 255]).save)
    assert_same_strokes(found.values, 4)


def test_a_soft_painting_saved_with_a_palette(tmp_path):
    assert_same_strokes(read(tmp_path / "a.png", paint(255, 5).quantize().save).values, 5)


def test_crossing_strokes_make_no_third_class(tmp_path):
    picture = Image.new("RGB", (640, 480), "white")
    ImageDraw.Draw(picture).line([(40, 50), (600, 400)], "red", 24)
    ImageDraw.Draw(picture).line([(40, 400), (600, 80)], "blue", 24)
    found = read(tmp_path / "a.png", picture.resize((160, 120), Image.Resampling.LANCZOS).save)
    assert len(found.legend) == 2


@pytest.mark.parametrize(
    ("picture", "image", "cause"),
    [
        (Image.fromarray(PHOTO), LABELS, "looks like a photograph"),
        (Image.fromarray(PHOTO), PHOTO, "the image itself"),
        (Image.fromarray(PHOTO), np.array(paint(PHOTO, 5)), "not a few distinct colours"),
        (Image.fromarray(PHOTO[..., 0] / np.float32(255)), LABELS, "fractions"),
    ],
)
def test_swapped_or_missing_strokes(tmp_path, picture, image, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path / "a.tif", picture.save, image)


def xml(strokes, width=160):
    polygons = "".join(
        f"<polygon><tag>{tag}</tag>"
        + "".join(f"<point><X>{x}</X><Y>{y}</Y></point>" for x, y in points)
        + "</polygon>"
        for tag, points in strokes
    )
    return f"<a><size><width>{width}</width><height>120</height></size>{polygons}</a>"


def labelme(*shapes):
    listed = [dict(zip(["label", "shape_type", "points", "mask"], s, strict=False)) for s in shapes]
    return json.dumps({"shapes": listed, "imageHeight": 120, "imageWidth": 160}, ensure_ascii=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_xml_strokes_are_open_one_based_and_three_wide(tmp_path, encoding):
    text = xml([(" chèvre ", [(11, 21), (51, 21), (51, 61)]), ("background", [(101, 101)])])
    found = read(tmp_path / "a.XML", lambda path: path.write_text(text, encoding=encoding))
    assert {c.value: c.name for c in found.classes()} == {0: "background", 1: "chèvre"}
    assert np.flatnonzero(found.values[:, 30] == 1).tolist() == [19, 20, 21]
    assert np.flatnonzero(found.values[40] == 1).tolist() == [49, 50, 51]
    assert found.values[100, 100] == 0
    assert found.values[0, 0] == found.unlabelled


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_labelme_shapes(tmp_path, encoding):
    text = labelme(
        ("猫", "polygon", [[0, 0], [40, 0], [0, 40]]),
        ("_background_", "rectangle", [[69, 19], [60, 10]]),
        ("ball", "circle", [[100, 60], [110, 60]]),
        ("wire", "line", [[10.2, 100], [50, 99.8]]),
        ("__ignore__", "point", [[5, 5]]),
    )
    found = read(tmp_path / "a.json", lambda path: path.write_text(text, encoding=encoding))
    assert {c.value: c.name for c in found.classes()} == {
        0: "_background_",
        1: "ball",
        2: "wire",
        3: "猫",
    }
    areas = [np.sum(found.values == k) for k in range(4)]
    assert areas == pytest.approx([100, np.pi * 10.5**2, 3 * 42, 41**2 / 2], rel=0.05)
    assert found.values[5, 5] == found.unlabelled


def patch(inside):
    Image.fromarray(inside).save(buffer := io.BytesIO(), "png")
    return base64.b64encode(buffer.getvalue()).decode()


RING = np.pad(np.zeros((2, 4), bool), 2, constant_values=True)
NEWER_SHAPES = labelme(
    ("1", "mask", [[10, 20], [17, 25]], patch(RING)),
    ("2", "mask", [[-2.4, 116.6], [4.6, 121.6]], patch(RING.astype(np.uint8))),
    ("3", "oriented_rectangle", [[100, 40], [120, 60], [110, 70], [90, 50]]),
    ("4", "points", [[50, 5], [70, 5]]),
    ("5", "polygon", [[50, 100], [70, 100]]),
    ("__ignore__", "mask", [[100, 50], [107, 55]], patch(RING)),
)


def test_labelmes_newer_shapes(tmp_path):
    values = read(tmp_path / "a.json", lambda path: path.write_text(NEWER_SHAPES)).values
    np.testing.assert_array_equal(values[20:26, 10:18] == 1, RING)
    np.testing.assert_array_equal(values[117:, :6] == 2, RING[:3, 2:])
    np.testing.assert_array_equal(values[50:56, 100:108], np.where(RING, -1, 3))
    assert np.sum(values == 3) == pytest.approx(400 - RING.sum(), rel=0.1)
    assert values[5, [50, 60, 70]].tolist() == [4, -1, 4]
    assert values[100, 60] == 5


@pytest.mark.parametrize("text", [labelme(), xml([])])
def test_a_file_with_no_shapes_has_no_scribbles(tmp_path, text):
    (tmp_path / "a").write_text(text)
    found = read_scribbles(tmp_path / "a", PHOTO)
    assert found.classes == ()
    assert (found.values == found.unlabelled).all()


PIECES = [
    "",
    "-",
    "9",
    "99999",
    "1e999",
    "NaN",
    "null",
    "true",
    '"',
    "[]",
    "{}",
    "<",
    "&",
    "\0",
    "²",
]


@settings(max_examples=300)
@given(
    text=st.sampled_from(
        [
            NEWER_SHAPES,
            labelme(("a", "circle", [[9, 9], [20, 9]]), ("b", "rectangle", [[1, 2], [3, 4]])),
            xml([("sky", [(11, 21), (51, 21)]), ("7", [(101, 101)])]),
        ]
    ),
    piece=st.sampled_from(PIECES),
    data=st.data(),
)
def test_a_mutated_file_gives_a_result_or_our_error(tmp_path_factory, text, piece, data):
    spans = [found.span() for found in re.finditer(r'"[^"]*"|\[[^][]*]|\w+|.', text)]
    start, stop = data.draw(st.sampled_from(spans))
    rest = data.draw(st.sampled_from([text[stop:], text[start:], text[stop + 1 :], ""]))
    path = tmp_path_factory.getbasetemp() / "mutated"
    path.write_text(text[:start] + piece + rest, encoding="utf-8")
    try:
        outcome = str(read_scribbles(path, PHOTO).values.shape)
    except ValueError as error:
        outcome = str(error).removeprefix(f"cannot read {path}: ")
    assert outcome.startswith(
        ("(120, 160)", "it ", "its ", "a coordinate", "the mask of", "some of")
    )


def test_numbers_as_labels_keep_their_values(tmp_path):
    text = labelme(("7", "point", [[5, 5]]), (10, "point", [[50, 5]]))
    assert read(tmp_path / "a.json", lambda p: p.write_text(text)).values[5, [5, 50]].tolist() == [
        7,
        10,
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (xml([("a", [(1, 1)])], width=99), "99x120 pixels, and the image has 160x120"),
        (xml([("a", [(1, 1)])])[:-9], "truncated"),
        ("<annotation><size/><object/></annotation>", "no <polygon>"),
        (xml([("", [(1, 1)])]), "shape 1 has no label"),
        (xml([("a", [("1,5", 1)])]), "is '1,5'"),
        (xml([("a", [(900, 900)])]), "outside the image"),
        (xml([("Cat", [(1, 1)]), ("cat", [(9, 9)])]), "differ only in case"),
        (labelme(("a", "point", [[1, 1]]))[:-5], "truncated"),
        ('{"images": []}', "no list"),
        (labelme(("a", "cuboid", [[1, 1]])), "is a 'cuboid'"),
        (labelme(("a", "polygon", [[1, 1]])), "needs 2 or more"),
        (labelme(("a", "point", [[1, float("nan")]])), "is nan"),
        (labelme(("a", "mask", [[1, 1], [2, 2]], None)), "not a PNG in base 64"),
    ],
)
def test_bad_vector_files(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path / "a.txt", lambda path: path.write_text(text))


def test_real_files(data_folder):
    root = Path(data_folder)
    for path in sorted(root.glob("voc_sample/scribble_xml/*")):
        found = read_file(path, read_image(root / f"voc_sample/JPEGImages/{path.stem}.jpg").pixels)
        assert len(found.legend) >= 2
        assert 0.003 < np.mean(found.values != found.unlabelled) < 0.1
    for pattern in ("voc_sample/scribble_png/*", "annotation_samples/a*", "gulshan/*labels/1*"):
        for path in root.glob(pattern):
            with Image.open(path) as picture:
                np.testing.assert_array_equal(read_file(path, PHOTO).values, picture)


@pytest.mark.parametrize("way", ["rgb.png", "last.npy", "hyperstack.tif", "napari.tif"])
def test_labels_on_one_channel(tmp_path, way):
    pixels, expected = PHOTO, LABELS
    if way.endswith("tif"):
        pixels, expected = np.stack([PHOTO] * 5), np.stack([LABELS] * 5)
    marks = expected[..., None] * np.array([0, 1, 0], np.uint8)
    if way == "rgb.png":
        Image.fromarray(marks).save(tmp_path / way)
    elif way == "last.npy":
        Image.fromarray(PHOTO).save(tmp_path / "image.png")
        pixels = read_image(tmp_path / "image.png")
        np.save(tmp_path / way, marks.astype(np.int32))
    else:
        named = {"imagej": True, "metadata": {"axes": "ZCYX"}} if "hyper" in way else {}
        tifffile.imwrite(tmp_path / way, np.moveaxis(marks, -1, 1), photometric=1, **named)
    np.testing.assert_array_equal(read_scribbles(tmp_path / way, pixels).values, expected)


def test_a_channel_for_each_class_is_refused_as_such(tmp_path):
    np.save(tmp_path / "a.npy", np.stack([LABELS[..., None] == [1, 2, 3]] * 5).astype(np.int32))
    with pytest.raises(ValueError, match="different labels on 3 channels"):
        read_scribbles(tmp_path / "a.npy", np.stack([PHOTO] * 5))
