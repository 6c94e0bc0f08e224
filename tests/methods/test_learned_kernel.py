"""What always holds of `method="dino"`, with the real encoder, if this computer has a copy."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import rkseg
from rkseg import _dinov2, datasets, metrics, simulate

seeded = pytest.mark.parametrize("seed", range(2))
GROUND, OBJECT, OTHER = 1, 2, 3


@pytest.fixture(autouse=True)
def _encoder(_offline):
    try:
        _dinov2.load()
    except ValueError as reason:
        pytest.skip(str(reason))


def dice(found, truth):
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


def disc(shape, centre, radius):
    rows, columns = np.indices(shape)
    return np.hypot(rows - centre[0], columns - centre[1]) < radius


def painted(truth, seed):
    """Red things on a green ground."""
    colours = np.where(truth[..., None], [0.8, 0.3, 0.2], [0.3, 0.5, 0.3])
    return colours + np.random.default_rng(seed).normal(0, 0.03, colours.shape)


def marked_objects(image):
    session = rkseg.Session(image, method="dino", many_objects=False)
    return lambda strokes: session.segment(strokes, unlabelled=0).labels


@seeded
def test_storage_does_not_matter(seed):
    image, mask = simulate.scene(96, classes=3, seed=seed)
    strokes = (simulate.scribbles(mask, seed=seed).astype(int) + 1) % 256
    segment, numbers = marked_objects(image), np.array([0, 9, 4, 6])
    expected = segment(strokes)
    np.testing.assert_array_equal(segment(numbers[strokes]), numbers[expected])
    assert np.mean(marked_objects(np.rot90(image))(np.rot90(strokes)) == np.rot90(expected)) > 0.99


@seeded
def test_the_strokes_choose_between_like_objects_and_a_right_one_does_no_harm(seed):
    left, right = (disc((200, 300), (100, x), 40) for x in (80, 220))
    segment = marked_objects(painted(left | right, seed))
    strokes = np.zeros(left.shape, int)
    strokes[10:13, 20:280] = strokes[185:188, 20:280] = GROUND
    for classes in (OBJECT, GROUND), (GROUND, OBJECT), (OBJECT, OBJECT), (OBJECT, OTHER):
        strokes[98:102, 60:100], strokes[98:102, 200:240] = classes
        truth = np.select([left, right], classes, GROUND)
        assert metrics.score(segment(strokes), truth).miou > 0.95

    before = segment(strokes)
    strokes[40:160, 149:152] = GROUND
    assert np.mean(segment(strokes) != before) < 0.002


def test_a_look_alike_with_no_stroke_is_left_out():
    half = data.astronaut()[:300, 120:340]
    strokes = np.zeros((300, 440), int)
    strokes[40:170, 102:107] = OBJECT  # One of two heads
    strokes[20:180, 217:222] = strokes[20:150, 4:9] = GROUND
    found = marked_objects(np.hstack([half, half[:, ::-1]]))(strokes) == OBJECT
    assert found[50:160, 70:140].mean() > 0.95
    assert not found[:180, 220:].any()


def test_a_touch_up_along_an_edge_changes_little():
    image = data.camera()
    strokes = np.zeros(image.shape, int)
    strokes[200:440, 80:86] = OBJECT  # The man's coat
    strokes[40:46, 300:480] = strokes[300:480, 460:466] = strokes[20:100, 40:46] = GROUND
    segment = marked_objects(image)
    before = segment(strokes)
    coat = ndimage.binary_opening(image < 60, iterations=3)
    beside = ndimage.binary_dilation(coat, iterations=3) & (image > 110)
    for place in np.s_[120:170, :130], np.s_[340:390, :190], np.s_[420:470, 135:190]:
        more = strokes.copy()
        more[place][beside[place]] = GROUND
        assert (more != strokes).sum() > 50
        assert dice(segment(more) == OBJECT, before == OBJECT) > 0.97


def test_a_part_or_a_stretch_of_ground_is_found_as_an_object_is():
    strokes = np.zeros((512, 512), int)
    strokes[60:150, 405:410] = OBJECT  # The shuttle, behind the astronaut
    strokes[90:150, 222:227] = OTHER  # Her face
    strokes[30:35, 190:260] = strokes[280:420, 120:125] = strokes[20:200, 325:330] = GROUND
    strokes[20:200, 490:495] = strokes[20:200, 50:55] = strokes[400:405, 300:480] = GROUND
    labels = marked_objects(data.astronaut())(strokes)
    assert (labels[110:140, 195:255] == OTHER).mean() > 0.95
    assert (labels[260:] == GROUND).mean() > 0.95
    assert (labels[:200, 350:] != OTHER).all()
    assert (labels[:200, :300] != OBJECT).all()


@seeded
def test_a_small_object_and_a_thin_part_survive_with_sharp_edges(seed):
    small, large = disc((900, 1200), (150, 1000), 20), disc((900, 1200), (450, 350), 180)
    handle = np.zeros_like(large)
    handle[440:460, 535:800] = True
    truth = small | large | handle
    truth[440:460, 500:535] = True
    strokes = np.zeros(truth.shape, int)
    strokes[445:455, 250:450] = strokes[148:153, 992:1008] = OBJECT
    strokes[40:48, 100:1100] = strokes[800:808, 100:1100] = strokes[250:700, 1000:1008] = GROUND
    found = marked_objects(painted(truth, seed))(strokes) == OBJECT
    assert found[small].mean() > 0.9
    assert found[handle].mean() > 0.9
    on_the_edge = ndimage.morphological_gradient(truth.astype(int), 3) > 0
    assert ((found != truth) & ~on_the_edge).sum() < 0.1 * on_the_edge.sum()


@seeded
def test_a_field_of_cells_is_found_whatever_the_count_and_its_empty_part_stays_empty(seed):
    rng = np.random.default_rng(seed)
    centres = rng.permutation(14 + 25 * np.indices((5, 5)).reshape(2, -1).T)
    truth = np.any([disc((256, 256), centre, 6) for centre in [*centres, (200, 210)]], axis=0)
    session = rkseg.Session(painted(truth, seed), method="dino")
    strokes = np.zeros(truth.shape, int)
    strokes[2, 5:120] = GROUND
    for count in (3, 6, 12):
        for y, x in centres[:count]:
            strokes[y - 1 : y + 2, x - 3 : x + 4] = OBJECT
        found = session.segment(strokes).labels == OBJECT
        assert dice(found, truth) > 0.9
        assert dice(found[128:], truth[128:]) > 0.8


def test_no_count_of_classes_or_of_scribbled_pixels_is_a_cliff():
    truth = 1 + np.arange(20).reshape(4, 5).repeat(50, axis=0).repeat(50, axis=1)
    segment = marked_objects(np.random.default_rng(0).random((21, 3))[truth])
    distance = np.abs(np.indices(truth.shape) % 50 - 25).max(axis=0)
    for reach in (3, 10, 26):
        assert np.mean(segment(np.where(distance < reach, truth, 0)) == truth) > 0.93


@pytest.mark.usefixtures("data_folder")
def test_it_is_far_ahead_of_the_default_on_photographs():
    samples = datasets.load_gulshan("tune")[::12]
    mious = {}
    for method in ("default", "dino"):
        labels = [rkseg.segment(s.image, s.scribbles, method=method).labels for s in samples]
        scores = metrics.per_image(labels, [s.mask for s in samples], ignore=255)
        mious[method] = np.mean([score.miou for score in scores])
    assert mious["dino"] > mious["default"] + 0.03
