"""`method="dino"` on a small untrained encoder. test_learned_kernel.py uses the real one."""

import sys
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
import safetensors.numpy
import torch
import transformers
from sklearn.kernel_ridge import KernelRidge

import rkseg
from rkseg import _dinov2, simulate
from rkseg._methods import kernel_network
from rkseg._methods.learned import LearnedImage
from rkseg.widgets import Canvas


@pytest.fixture
def scene():
    image, mask = simulate.scene(64)
    return image, simulate.scribbles(mask), mask


def save_encoder(folder, features, layers):
    torch.manual_seed(0)
    config = transformers.Dinov2Config(
        patch_size=14,
        hidden_size=features,
        num_hidden_layers=layers,
        num_attention_heads=2,
        mlp_ratio=1,
    )
    transformers.Dinov2Model(config).save_pretrained(folder)


@pytest.fixture
def tiny_network(tmp_path, monkeypatch):
    save_encoder(tmp_path, 24, 1)
    monkeypatch.setenv("RKSEG_DINO", str(tmp_path))


@pytest.fixture(scope="module")
def encoder_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    save_encoder(folder, 384, 7)
    return folder


@pytest.fixture
def encoder(encoder_folder, monkeypatch):
    monkeypatch.setenv("RKSEG_DINO", str(encoder_folder))


@pytest.mark.usefixtures("encoder")
@pytest.mark.parametrize("grey", [False, True])
def test_a_network_in_a_folder_is_used_whatever_the_intensity_scale(scene, grey):
    image, scribbles, _ = scene
    image = image.mean(axis=2) if grey else image
    result = rkseg.segment(image, scribbles, method="dino")
    scaled = rkseg.segment(1000 * image + 5, scribbles, method="dino")
    np.testing.assert_array_equal(result.labels, scaled.labels)
    np.testing.assert_array_equal(result.labels[scribbles < 255], scribbles[scribbles < 255])
    np.testing.assert_allclose(result.membership.sum(axis=0), 1)


@pytest.mark.usefixtures("encoder")
def test_features_lie_where_their_pixels_do():
    channels = np.zeros((3, 100, 400), np.float32)
    channels[:, :50, 300:] = 1
    leading = LearnedImage(channels, None).components[0]
    expected = np.zeros((12, 48))
    expected[:6, 36:] = 1
    assert abs(np.corrcoef(leading.ravel(), expected.ravel())[0, 1]) > 0.95


@pytest.mark.parametrize(("space", "channels"), [((4, 5, 6), ()), ((5, 6), (4,))])
def test_volumes_and_other_channels_are_refused(space, channels):
    scribbles = np.zeros(space, dtype=int)
    scribbles.flat[:2] = 1, 2
    with pytest.raises(ValueError, match="2-D grey or RGB"):
        rkseg.segment(np.zeros(space + channels), scribbles, method="dino")


def test_a_folder_without_a_network_is_named(scene, tmp_path, monkeypatch):
    monkeypatch.setenv("RKSEG_DINO", str(tmp_path))
    with pytest.raises(ValueError, match="RKSEG_DINO is"):
        rkseg.segment(*scene[:2], method="dino")


@pytest.mark.usefixtures("tiny_network")
def test_a_folder_without_weights_is_named(scene, tmp_path):
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(ValueError, match="cannot load DINOv2"):
        rkseg.segment(*scene[:2], method="dino")


@pytest.mark.usefixtures("tiny_network")
@pytest.mark.parametrize("fault", ["cut short", "noise", "huge header", "missing", "shape", "NaN"])
def test_corrupt_weights_are_refused(scene, tmp_path, fault, little_memory):
    path = tmp_path / "model.safetensors"
    content, weights = path.read_bytes(), safetensors.numpy.load(path.read_bytes())
    name, last = weights.popitem()
    save = partial(safetensors.numpy.save, metadata={"format": "pt"})
    path.write_bytes(
        {
            "cut short": content[: len(content) // 2],
            "noise": np.random.default_rng(0).bytes(5000),
            "huge header": (2**40).to_bytes(8, "little") + content[8:],
            "missing": save(weights),
            "shape": save(weights | {name: np.zeros(3, last.dtype)}),
            "NaN": save(weights | {name: last * np.nan}),
        }[fault]
    )
    with little_memory(), pytest.raises(ValueError, match="cannot load DINOv2: the weights in"):
        rkseg.segment(*scene[:2], method="dino")


@pytest.mark.usefixtures("encoder")
def test_many_objects_uses_the_network_too(scene):
    plain, learned = (
        rkseg.segment(*scene[:2], method=method, many_objects=True)
        for method in ("default", "dino")
    )
    assert not np.allclose(plain.membership, learned.membership)
    assert np.mean(learned.labels == scene[2]) > 0.9


def test_a_missing_package_is_named(scene, tmp_path, monkeypatch):
    monkeypatch.setenv("RKSEG_DINO", str(tmp_path))
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ModuleNotFoundError, match="pip install torch transformers"):
        rkseg.segment(*scene[:2], method="dino")


@pytest.mark.usefixtures("tiny_network")
def test_another_encoder_than_the_kernel_was_trained_on_is_refused(scene):
    with pytest.raises(ValueError, match="another network than facebook/dinov2-small"):
        rkseg.segment(*scene[:2], method="dino")


@pytest.mark.usefixtures("encoder")
@pytest.mark.parametrize("space", [(1, 2), (3, 3), (1, 300), (2, 5000), (700, 900)])
def test_any_shape_is_segmented_and_keeps_its_strokes(space):
    scribbles = np.zeros(space, int)
    scribbles[0, 0], scribbles[-1, -1] = 7, 3
    result = rkseg.segment(
        np.ones(space), scribbles, unlabelled=0, method="dino", many_objects=False
    )
    assert (result.labels[0, 0], result.labels[-1, -1]) == (7, 3)
    assert result.membership.shape == (2, *space)
    np.testing.assert_allclose(result.membership.sum(axis=0), 1)
    assert result.uncertainty.shape == space


@pytest.mark.usefixtures("encoder")
def test_a_session_and_a_canvas_each_run_the_encoder_once(scene, monkeypatch):
    monkeypatch.setattr("rkseg.widgets._open_image.EXACT_PIXELS", 100)  # As for a large picture
    image, scribbles, _ = scene
    more = scribbles.copy()
    more[0, :20] = 1
    expected = rkseg.segment(image, more, method="dino").membership
    encode = Mock(wraps=_dinov2.encode)
    monkeypatch.setattr(_dinov2, "encode", encode)

    session = rkseg.Session(image, method="dino")
    first = session.segment(scribbles).labels
    np.testing.assert_array_equal(session.segment(more).membership, expected)
    assert encode.call_count == 1

    canvas = Canvas(image, scribbles, unlabelled=255, method="dino")
    np.testing.assert_array_equal(canvas.mask, first)
    stroke = {"do": "stroke", "id": "a", "drawing": canvas._state["drawing"], "slice": 0}
    canvas._receive(None, stroke | {"points": [[0.1, 0.1], [0.3, 0.1]], "brush": 2, "width": 9}, [])
    assert (canvas.mask != first).any()
    assert encode.call_count == 2


def test_the_canvas_names_a_bad_method_or_a_missing_encoder_at_once(scene, tmp_path, monkeypatch):
    monkeypatch.setenv("RKSEG_DINO", str(tmp_path))
    with pytest.raises(ValueError, match="method"):
        Canvas(scene[0], method="paper")
    with pytest.raises(ValueError, match="RKSEG_DINO is"):
        Canvas(scene[0], method="dino")


def test_the_extension_is_weighted_kernel_ridge_regression():
    embeddings = np.random.default_rng(0).normal(scale=0.4, size=(2, 5, 6, 8))
    seeds, lengths = np.zeros((3, 12, 16)), (9.0, 4.0)
    rows, columns = np.array([0, 5, 2]), np.array([0, 2, 7])
    seeds[range(3), 2 * rows, 2 * columns] = 1
    kernels = kernel_network.Kernels(lengths).requires_grad_(False)
    maps = kernels(torch.tensor(embeddings).float(), torch.tensor(seeds).float())
    for n, (doubt, *learned) in enumerate(embeddings):
        points = np.dstack([*learned, *np.indices((6, 8)) / lengths[n]])
        ridge = KernelRidge(alpha=kernels.log_gamma[n].exp().item(), kernel="rbf", gamma=1)
        ridge.fit(points[rows, columns], np.eye(3), np.exp(-4 * np.tanh(doubt[rows, columns])))
        expected = ridge.predict(points.reshape(48, -1)).T.reshape(3, 6, 8)
        np.testing.assert_allclose(maps[:, n], expected, atol=1e-5)


def test_the_weights_are_small_and_say_what_they_were_trained_on():
    assert kernel_network.WEIGHTS.stat().st_size < 2_000_000
    with safetensors.safe_open(kernel_network.WEIGHTS, "numpy") as stored:
        assert "DUTS" in stored.metadata()["trained_on"]
