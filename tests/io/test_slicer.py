"""A segment of 3D Slicer is its name, whatever its number, its layer and the file's extent."""

import json

import nrrd
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import jaccard_score

from rkseg import datasets, io, segment
from rkseg._cli import main

NAMES = ["background", "côte", "肝臓"]
TRUTH = np.zeros((6, 20, 24), np.uint8)  # Positions in NAMES
TRUTH[1:5, 4:12, 3:10], TRUTH[1:5, 8:16, 14:21] = 1, 2
IMAGE = (100.0 * TRUTH + np.random.default_rng(0).normal(0, 3, TRUTH.shape)).astype(np.int16)
STROKES = np.full(TRUTH.shape, -1)
STROKES[2:4, 9, 1:23] = TRUTH[2:4, 9, 1:23]
STEPS = np.diag([0.5, 0.5, 2.0])


def save(path, array, corner=(0, 0, 0), steps=STEPS, **fields):
    """`array` is ([layers,] x, y, z). Written without pynrrd, which takes only ASCII."""
    layered = array.ndim == 4
    directions = " ".join(nrrd.format_vector(row) for row in steps)
    lines = [
        *("NRRD0004", f"type: {array.dtype}", f"dimension: {array.ndim}", "endian: little"),
        *("space: left-posterior-superior", f"sizes: {' '.join(map(str, array.shape))}"),
        f"space directions: {'none ' * layered}{directions}",
        f"kinds: {'list ' * layered}domain domain domain",
        *("encoding: raw", f"space origin: {nrrd.format_vector(STEPS @ corner)}"),
        *(f"{key}:={value}" for key, value in fields.items()),
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes("\n".join(lines).encode() + b"\n\n" + array.T.tobytes())
    return path


def segments(path, positions, order=(0, 1, 2), layers=(0, 0, 0), margins=((0, 0),) * 3, **more):
    """`order` is that in which the segments were made. A negative margin crops."""
    array, fields = np.zeros((max(layers) + 1, *positions.T.shape), np.uint8), {}
    for n, (k, layer) in enumerate(zip(order, layers, strict=False)):
        value = layers[: n + 1].count(layer)
        array[layer][k == positions.T] = value
        own = {"Name": NAMES[k], "LabelValue": value, "Layer": layer, "Color": f"{n / 2} 0.5 0.2"}
        fields |= {f"Segment{n}_{key}": text for key, text in own.items()}
    array = np.pad(array, [(0, 0), *[(5, 5)] * 3])
    array = array[:, *(slice(5 - before, after - 5) for before, after in margins)]
    corner = [-before for before, _ in margins]
    return save(path, array if max(layers) else array[0], corner, **fields | more)


def named(values, classes):
    """As positions in NAMES."""
    found = np.full(values.shape, -1)
    for label in classes:
        found[values == label.value] = NAMES.index(label.name)
    return found


WAYS = {
    "order": st.permutations([0, 1, 2]),
    "layers": st.sampled_from([(0, 0, 0), (0, 0, 1), (0, 1, 0), (0, 1, 2)]),
    "margins": st.tuples(*[st.tuples(st.integers(-1, 4), st.integers(-1, 4))] * 3),
}


@settings(max_examples=30)
@given(way=st.fixed_dictionaries(WAYS), tiff=st.booleans())
def test_storage_does_not_change_the_strokes(tmp_path_factory, way, tiff):
    root = tmp_path_factory.mktemp("case")
    path = save(root / "a.nrrd", IMAGE.T)
    if tiff and [sum(pair) for pair in way["margins"]] != [0, 0, 0]:
        tifffile.imwrite(path := root / "a.tif", IMAGE)
    found = io.read_scribbles(segments(root / "s.seg.nrrd", STROKES, **way), io.read_image(path))
    np.testing.assert_array_equal(named(found.values, found.classes), STROKES)


@settings(max_examples=10)
@given(ways=st.lists(st.fixed_dictionaries(WAYS), min_size=3, max_size=3))
def test_a_training_folder_and_its_masks_agree_by_name(tmp_path_factory, ways):
    root = tmp_path_factory.mktemp("case")
    for n, way in enumerate(ways):
        save(root / f"images/{n}.nrrd", IMAGE.T)
        segments(root / f"scribbles/{n}.seg.nrrd", STROKES, **way)
        organs = [k for k in way["order"] if k]  # A truth leaves its background empty.
        segments(root / f"masks/{n}.seg.nrrd", TRUTH, **way | {"order": organs})
    data = datasets.for_training(root, None)
    positions = np.array([NAMES.index(label.name) for label in data.classes] + [-1] * 253)
    for sample in data.samples:
        np.testing.assert_array_equal(positions[sample.scribbles], STROKES)
    for sample in datasets.for_scoring(root, None, data.classes):
        np.testing.assert_array_equal(positions[sample.mask], TRUTH)
    data = datasets.for_training(root, None, masks=True)
    positions = np.array([NAMES.index(label.name or "background") for label in data.classes])
    for sample in data.samples:
        np.testing.assert_array_equal(positions[sample.mask], TRUTH)


def test_files_that_agree_keep_their_numbers(tmp_path):
    for n in range(2):
        save(tmp_path / f"images/{n}.nrrd", IMAGE.T)
        segments(tmp_path / f"scribbles/{n}.seg.nrrd", STROKES, order=(2, 0, 1))
    classes = datasets.for_training(tmp_path, None).classes
    assert [(c.value, c.name) for c in classes] == [(1, "肝臓"), (2, "background"), (3, "côte")]


@pytest.mark.parametrize("suffix", [".seg.nrrd", ".nrrd", ".nii.gz", ".tif", ".h5", ".npy"])
def test_a_mask_keeps_the_names_and_is_scored_by_them(tmp_path, capsys, suffix):
    image = save(tmp_path / "a.nrrd", IMAGE.T)
    strokes = segments(tmp_path / "s.seg.nrrd", STROKES, (2, 0, 1), (0, 0, 1))
    placed = suffix.endswith(("nrrd", "gz"))
    margins = [(-3, -3), (-4, -4), (-1, -1)] if placed else [(0, 0)] * 3
    truth = segments(tmp_path / "t.seg.nrrd", TRUTH, (1, 2), margins=margins)
    mask = tmp_path / f"mask{suffix}"
    assert main(["segment", str(image), str(strokes), "-o", str(mask), "--many-objects"]) == 0
    capsys.readouterr()
    assert main(["score", str(mask), str(truth)]) == 0
    per_class = json.loads(capsys.readouterr().out)["per_class"]
    assert [*per_class] == ["0", *NAMES[1:]]
    labels = io.read_scribbles(strokes, io.read_image(image)).values
    found = segment(IMAGE, labels, unlabelled=0, spacing=(2, 0.5, 0.5), many_objects=True).labels
    for k, name in enumerate(per_class):
        ours, theirs = found == labels[k == STROKES][0], k == TRUTH
        dice = 200 * np.sum(ours & theirs) / (ours.sum() + theirs.sum())
        assert per_class[name]["dice"] == pytest.approx(dice, abs=0.01)
    if suffix.endswith("nrrd"):
        assert "Segment0_Name:=肝臓\nSegment0_Color:=0 0.50".encode() in mask.read_bytes()


def test_the_smaller_of_two_segments_shows_in_an_older_file(tmp_path):
    layers = np.array([TRUTH.T == 1, TRUTH.T >= 0], np.uint8)
    path = save(tmp_path / "s.seg.nrrd", layers, Segment0_Name="côte", Segment1_Name="background")
    found = io.read_scribbles(path, IMAGE)
    np.testing.assert_array_equal(named(found.values, found.classes), TRUTH == 1)
    assert f"overlap in {np.sum(TRUTH == 1)} voxels" in found.notes[0]


def test_an_empty_segmentation_is_one_voxel(tmp_path):
    image = io.read_image(save(tmp_path / "a.nrrd", IMAGE.T))
    fields = {"Segment0_Name": "liver", "Segment0_LabelValue": 1, "Segment0_Layer": 0}
    path = save(tmp_path / "s.seg.nrrd", np.zeros((1, 1, 1), np.uint8), steps=np.eye(3), **fields)
    found = io.read_scribbles(path, image)
    assert (found.values.shape, found.classes) == (IMAGE.shape, ())


def test_a_finer_grid_is_resampled_and_strokes_outside_are_counted(tmp_path):
    image = io.read_image(save(tmp_path / "a.nrrd", IMAGE.T))
    fine = np.kron(TRUTH.T, np.ones((3, 3, 3), np.uint8))
    fields = {f"Segment{k - 1}_{key}": k for k in (1, 2) for key in ("Name", "LabelValue")}
    path = save(tmp_path / "s.seg.nrrd", fine, [-1 / 3] * 3, STEPS / 3, **fields)
    np.testing.assert_array_equal(io.read_scribbles(path, image).values, TRUTH)
    path = save(tmp_path / "s.seg.nrrd", TRUTH.T, (-4, 0, 0), **fields)
    assert "less 32 voxels that lie outside" in io.read_scribbles(path, image).notes[0]


@pytest.mark.parametrize("margins", [[(4, 4)] * 3, [(-3, -3), (-4, -4), (-1, -1)]])
def test_a_truths_extent_does_not_change_a_score(tmp_path, margins):
    image = io.read_image(save(tmp_path / "a.nrrd", IMAGE.T))
    shifted = np.roll(TRUTH, 2, axis=1)
    io.write_mask(mask := tmp_path / "mask.nii", shifted, like=image)
    truth = segments(tmp_path / "t.seg.nrrd", TRUTH, (1, 2), margins=margins)
    expected = 100 * jaccard_score(TRUTH.ravel(), shifted.ravel(), average="macro")
    assert datasets.score_masks(mask, truth)["pooled_miou"] == pytest.approx(expected, abs=0.01)


def test_two_cropped_segmentations_are_not_scored_without_what_sticks_out(tmp_path):
    fields = {"Segment0_Name": "liver", "Segment0_LabelValue": 1}
    one = save(tmp_path / "a.seg.nrrd", np.ones((8, 8, 4), np.uint8), **fields)
    other = save(tmp_path / "b.seg.nrrd", np.ones((8, 8, 3), np.uint8), (2, 0, 0), **fields)
    for pair in ((one, other), (other, one)):
        with pytest.raises(ValueError, match="has labels outside"):
            datasets.score_masks(*pair)
