"""What always holds for a trained run, over generated scenes."""

from dataclasses import replace
from itertools import permutations

import nibabel
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import ndimage

from rkseg import io, learning, metrics, simulate
from rkseg.datasets import Sample
from rkseg.learning._planning import make_plan
from rkseg.learning._survey import Survey, survey
from tests.learning.scenes import ball, cells, field, kidneys, organ

QUICK = {"steps": 100, "width": 4, "batch_size": 4, "learning_rate": 0.02, "progress": False}
NEW = st.integers(100, 10_000)  # Seeds of scenes that no run was trained on
STORAGE = st.tuples(
    st.sampled_from([*permutations(range(3))]), st.tuples(*[st.sampled_from([1, -1])] * 3)
)
few = settings(max_examples=12, phases=[Phase.generate])


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RKSEG_CACHE", str(tmp_path_factory.mktemp("cache")))

        def trained(data, **options):
            folder = tmp_path_factory.mktemp("run")
            learning.train_folder(data, folder, **QUICK | options)
            return learning.load_run(folder)

        yield trained


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


@pytest.fixture(scope="module", params=[900, -250], ids=["fluorescent", "bright field"])
def on_cells(request, train):
    """A run, and the contrast of its cells."""
    return train([field(seed, contrast=request.param) for seed in range(6)]), request.param


@pytest.fixture(scope="module")
def on_kidneys(train):
    return train([kidneys(seed) for seed in range(4)], steps=200, width=8)


def dice(run, sample):
    return min(metrics.dice(run.predict(sample.image), sample.mask).values())


def stored(volume, affine, storage):
    """A NIfTI image of the same anatomy, with its axes in another order and direction."""
    file = nibabel.Nifti1Image(volume.T, affine[:, [2, 1, 0, 3]])
    return file.as_reoriented(np.transpose(storage))


@few
@given(NEW, STORAGE)
def test_the_order_and_direction_of_the_axes_do_not_matter(on_kidneys, scratch, seed, storage):
    scan = kidneys(seed)
    nibabel.save(stored(scan.image, scan.affine, storage), scratch / "scan.nii")
    found = on_kidneys.predict(io.read_image(scratch / "scan.nii"))
    expected = stored(on_kidneys.predict(scan.image), scan.affine, storage).get_fdata().T
    np.testing.assert_array_equal(found, expected)


@few
@given(NEW, st.integers(2, 3))
def test_the_spacing_does_not_matter(on_kidneys, seed, zoom):
    fine = kidneys(seed, zoom)
    found = on_kidneys.predict(io.Image(fine.image, fine.spacing))
    assert min(metrics.dice(found, fine.mask).values()) > 0.8


def test_a_spacing_in_the_wrong_unit_is_refused(on_kidneys):
    with pytest.raises(
        ValueError, match=r"0.001 by 0.001 mm, and those of the training images 1 by 1"
    ):
        on_kidneys.predict(io.Image(kidneys(0).image, (0.004, 0.001, 0.001)))


@few
@given(st.sampled_from([*permutations(range(3))]), st.booleans())
def test_the_slices_are_found_from_the_spacing_or_else_from_the_strokes(order, has_spacing):
    def turned(scan):
        arrays = (x.transpose(order) for x in (scan.image, scan.mask, scan.scribbles))
        spacing = tuple(scan.spacing[axis] for axis in order) if has_spacing else None
        return Sample(scan.name, *arrays, spacing)

    found = survey([turned(kidneys(seed)) for seed in range(2)], 3)
    assert (found.geometry.slice_axis, found.planes) == (order.index(0), 4)


@few
@given(NEW, st.sampled_from([0.01, 1, 50]), st.integers(200, 1500))
def test_an_empty_field_stays_empty_at_any_exposure(on_cells, seed, gain, ground):
    empty = field(seed, count=0, ground=ground, gain=gain)
    assert on_cells[0].predict(empty.image).mean() < 0.002


@few
@given(NEW, st.sampled_from([0.01, 1, 50]))
def test_a_lone_cell_is_found_as_it_is_in_a_crowd(on_cells, seed, gain):
    run, contrast = on_cells
    for count, side in ((1, 256), (20, 96)):
        assert dice(run, field(seed, count, side, contrast=contrast, gain=gain)) > 0.8


def test_an_image_that_is_much_noisier_is_not_taken_for_empty(on_cells):
    run, contrast = on_cells
    assert dice(run, field(100, contrast=contrast, noise=abs(contrast) / 12)) > 0.7


def with_debris(seed):
    """A field of white cells, and a yellow patch of something else that has no stroke."""
    sample = field(seed, count=4, side=96)
    top, left = np.random.default_rng(seed).integers(4, 60, 2)
    debris = np.zeros((96, 96), bool)
    debris[top : top + 32, left : left + 32] = True
    debris &= ~ndimage.binary_dilation(sample.mask, iterations=3)
    strokes = np.where(debris, 255, sample.scribbles)
    image = sample.image[..., None] + debris[..., None] * [900, 900, 300]
    return Sample("", image, sample.mask, strokes)


def test_the_prior_removes_what_no_stroke_resembles(train, monkeypatch):
    """In most runs. If the network is sure of the debris early, the double well holds it there."""

    def score(seed):
        run = train([with_debris(n) for n in range(6)], steps=200, width=8, seed=seed)
        return np.mean([dice(run, with_debris(n)) for n in range(100, 104)])

    assert np.median([score(seed) for seed in range(3)]) > 0.85
    monkeypatch.setattr(Survey, "background", lambda found: None)
    assert np.median([score(seed) for seed in range(3)]) < 0.6


@few
@given(NEW, st.booleans())
def test_the_background_is_found_by_its_area_and_not_its_number_or_its_ink(seed, swapped):
    def relabelled(sample):
        strokes = np.where(sample.mask == 1, int(not swapped), 255)
        scarce = (sample.scribbles == 0) & (np.arange(64) % 4 == 0)
        return Sample("", sample.image, None, np.where(scarce, int(swapped), strokes))

    found = survey([relabelled(field(seed + n)) for n in range(2)], 2)
    assert found.background() == swapped
    assert found.ink.argmax() != swapped


def test_two_classes_of_one_size_have_no_background():
    mask = np.uint8(np.indices((64, 64))[1] >= 32)
    image = np.random.default_rng(0).normal(mask, 0.1)
    assert survey([Sample("", image, mask, simulate.scribbles(mask))], 2).background() is None


def test_a_right_stroke_does_no_harm(train):
    samples = [field(seed) for seed in range(4)]
    strokes = samples[0].scribbles.copy()
    strokes[(samples[0].mask == 1) & (np.arange(64) % 4 == 0)] = 1
    before, after = train(samples), train([replace(samples[0], scribbles=strokes), *samples[1:]])
    for new in map(field, range(100, 104)):
        assert dice(after, new) > dice(before, new) - 0.05


def still_life(seed, drawn):
    """A red and a blue disc on green, with strokes on the classes that are `drawn`."""
    rng, shape = np.random.default_rng(seed), (96, 96)
    places = rng.permutation([26, 70])
    red, blue = (ball(shape, (rng.integers(30, 66), x), 20) for x in places)
    mask = np.uint8(red + 2 * blue)
    colours = np.array([[40, 130, 60], [190, 60, 40], [50, 60, 190]])
    strokes = simulate.scribbles(mask, seed=seed)
    strokes[~np.isin(strokes, drawn)] = 255
    return Sample("", rng.normal(colours[mask], 12), mask, strokes)


@pytest.mark.parametrize("drawn", [[1], [0, 1]])
def test_a_class_with_no_stroke_in_a_picture_may_still_be_there(train, drawn):
    samples = [still_life(seed, drawn if seed > 1 else [0, 1, 2]) for seed in range(6)]
    run = train(samples, loss="edge-potts-taught", steps=60, width=8)
    assert min(dice(run, still_life(seed, [])) for seed in range(100, 104)) > 0.85


@pytest.fixture(scope="module")
def on_organs(train):
    return train([organ(seed) for seed in range(4)])


@few
@given(NEW, st.integers(2, 4))
def test_clean_up_keeps_every_organ_where_training_had_one(on_organs, seed, count):
    organs = [organ(seed + n) for n in range(count)]
    found = on_organs.predict(np.dstack([each.image for each in organs]))
    for part, each in zip(np.dsplit(found, count), organs, strict=True):
        assert metrics.dice(part, each.mask)[1] > 0.85


@few
@given(NEW)
def test_left_and_right_stay_apart(on_kidneys, seed):
    assert dice(on_kidneys, kidneys(seed)) > 0.8


def symmetries(samples, classes):
    plan = make_plan(survey(samples, classes), {})
    return plan.mirror, plan.turn


@few
@given(NEW, st.integers(1, 6))
def test_augmentation_keeps_just_the_symmetries_that_the_strokes_allow(seed, count):
    def changed(scan, change):
        return Sample("", *(change(x) for x in (scan.image, scan.mask, scan.scribbles)))

    scans = [kidneys(seed + n) for n in range(count)]
    one_above_the_other = [changed(scan, lambda x: x.swapaxes(1, 2)) for scan in scans]
    only_the_left = [
        replace(x, scribbles=np.where(x.scribbles == 2, 0, x.scribbles)) for x in scans
    ]
    unlike = [replace(scan, image=scan.image + (scan.mask == 2)) for scan in scans]
    assert symmetries(scans, 3) == symmetries(only_the_left, 2) == (False, False)
    assert symmetries(one_above_the_other, 3) == (True, False)
    assert symmetries(unlike, 3) == (True, True)
    assert symmetries([cells(seed + n) for n in range(count)], 2) == (True, True)


def test_an_empty_picture_of_either_kind_stays_empty_in_a_set_of_two_kinds():
    dark, bright = (
        [field(n, ground=g, contrast=c) for n in range(3)] for g, c in ((30, 900), (2000, -900))
    )
    intensities = make_plan(survey(dark + bright, 2), {}).intensities
    for ground, place in ((30, 0), (2000, 1)):
        smooth = np.full((1, 64, 64, 1), ground) + (np.arange(64) == 9)[:, None]
        low, high = intensities.window(smooth)
        assert high - low > 600
        assert (ground - low) / (high - low) == pytest.approx(place, abs=0.1)
