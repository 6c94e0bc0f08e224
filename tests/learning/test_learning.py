import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from rkseg import learning, losses, metrics, simulate
from rkseg.datasets import Sample
from rkseg.learning._teachers import Teacher


def potts(logits, batch):
    return losses.potts(logits.softmax(dim=1), batch.memberships, lam=0.15, sigma=1.5)


def discs(count):
    """Bright discs anywhere in the frame, so that position tells nothing."""
    rng = np.random.default_rng(0)
    rows, columns = np.indices((32, 32))
    masks = [np.hypot(rows - r, columns - c) < 8 for r, c in rng.uniform(6, 26, (count, 2))]
    images = [0.2 + 0.6 * m[..., None] + rng.uniform(-0.1, 0.1, (32, 32, 3)) for m in masks]
    return [Sample("disc", x, m.astype(np.uint8)) for x, m in zip(images, masks, strict=True)]


def trained(samples, epochs=1, seed=0):
    data = learning.prepare(samples, size=32, progress=False)
    network = learning.UNet(width=4, depth=2)
    options = {"batch_size": 4, "learning_rate": 0.02, "seed": seed, "progress": False}
    learning.train(network, data, potts, epochs=epochs, **options)
    return network


def weights(network):
    return torch.cat([value.flatten() for value in network.state_dict().values()])


def test_learns_from_scribbles():
    samples = discs(30)
    network = trained(samples[:24], epochs=10)
    found = [learning.predict(network, s.image, size=32).argmax(axis=0) for s in samples[24:]]
    assert metrics.pooled(found, [s.mask for s in samples[24:]]).miou > 0.8


def test_training_reads_a_mask_only_to_simulate_scribbles(monkeypatch):
    """With the scribbles held fixed, masks of pure noise give the same weights, bit for bit."""
    samples, rng = discs(8), np.random.default_rng(1)
    noise = [replace(s, mask=rng.integers(2, size=s.mask.shape)) for s in samples]
    drawn, draw = [], simulate.scribbles

    def record(mask, **options):
        drawn.append(draw(mask, **options))
        return drawn[-1]

    monkeypatch.setattr(simulate, "scribbles", record)
    honest = weights(trained(samples))
    replay = iter(drawn.copy())
    assert not torch.equal(weights(trained(noise)), honest)  # The masks matter, through strokes.
    monkeypatch.setattr(simulate, "scribbles", lambda mask, **options: next(replay))
    assert torch.equal(weights(trained(noise)), honest)


def test_seeds_fix_the_run_and_spare_the_global_generator():
    state, samples = torch.get_rng_state(), discs(8)
    assert torch.equal(weights(trained(samples)), weights(trained(samples)))
    assert not torch.equal(weights(trained(samples)), weights(trained(samples, seed=1)))
    assert torch.equal(state, torch.get_rng_state())


def test_targets_are_mirrored_with_their_images():
    images = torch.arange(16.0).expand(20, 1, 16, 16).clone()
    network, firsts = torch.nn.Conv2d(1, 1, 1), []
    network.register_forward_hook(lambda module, inputs, output: inputs[0] + 0 * output)

    def loss(logits, batch):
        for targets in (batch.scribbles, batch.memberships[:, 0], batch.masks):
            assert torch.equal(logits[:, 0], targets.float())
        firsts.extend(batch.masks[:, 0, 0].tolist())
        return logits.mean()

    data = learning.Batch(images, images[:, 0].long(), images, images[:, 0].long())
    learning.train(network, data, loss, epochs=2, progress=False)
    assert set(firsts) == {0, 15}
    assert not images[..., 0].any()


def test_prepare_with_absent_classes():
    image, mask = simulate.scene(32)
    masks = {"two of three": 2 * mask, "one": 0 * mask + 1, "none": 0 * mask + 255}
    samples = [Sample(name, image, m) for name, m in masks.items()]
    data = learning.prepare(samples, classes=3, size=16, progress=False)
    u = data.memberships
    assert u[0, 1].max() == 0
    torch.testing.assert_close(u[0].sum(dim=0), torch.ones(16, 16))
    assert torch.equal(u[1, 1] == 1, data.scribbles[1] == 1)
    assert u[1:].sum() == (data.scribbles[1] == 1).sum() > 0


@pytest.mark.parametrize("size", [(16, 16), (21, 35), (1, 3)])
def test_unet_takes_any_size(size):
    network = learning.UNet(channels=1, classes=5, width=2).eval()
    assert network(torch.zeros(2, 1, *size)).shape == (2, 5, *size)


def test_memberships_are_computed_once_for_each_content_and_method(tmp_path, monkeypatch):
    computed, compute = [], Teacher._compute
    monkeypatch.setattr(Teacher, "_compute", lambda *a: computed.append(a) or compute(*a))

    def count(samples, **options):
        computed.clear()
        options = {"size": 32, "progress": False} | options
        cached = learning.prepare(samples, cache=tmp_path, **options).memberships
        calls = len(computed)
        assert torch.equal(cached, learning.prepare(samples, **options).memberships)
        return calls

    samples = discs(3)
    assert count(samples) == 3
    assert count([replace(s, name="renamed") for s in samples]) == 0
    assert count([replace(samples[0], image=samples[0].image / 2), *samples[1:]]) == 1
    assert [count(samples, **x) for x in ({"seed": 1}, {"size": 24}, {"method": "default"})] == [
        3
    ] * 3
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:100])
    assert count(samples) == 3


def test_a_stroke_one_pixel_wide_survives_shrinking():
    strokes = np.full((400, 400), 255)
    strokes[101], strokes[300:, 7] = 0, 1
    sample = Sample("thin", np.zeros((400, 400)), None, strokes)
    small = learning.prepare([sample], size=20, progress=False).scribbles[0]
    assert (small[5] == 0).all()
    assert (small[15:, 0] == 1).all()
    assert (small != 255).sum() == 25


def test_a_checkpoint_holds_no_pickle_and_refuses_other_settings(tmp_path):
    data, path = learning.prepare(discs(4), size=16, progress=False), tmp_path / "state.npz"

    def resume(width=2, **options):
        options = {"epochs": 2, "checkpoint": path, "progress": False} | options
        return learning.train(learning.UNet(width=width, depth=1), data, potts, **options)

    assert resume() == resume()
    with np.load(path, allow_pickle=False) as archive:
        assert {archive[name].dtype.kind for name in archive} == {"U", "f", "i"}
    with pytest.raises(ValueError, match="seed 0, and now it is 1"):
        resume(seed=1)
    with pytest.raises(ValueError, match="another network"):
        resume(width=3)
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(ValueError, match="damaged"):
        resume()


def test_predict_takes_grey_and_eight_bit_images():
    network = learning.UNet(width=2)
    grey = np.random.default_rng(0).integers(256, size=(40, 50), dtype=np.uint8)
    v = learning.predict(network, grey)
    assert v.shape == (2, 40, 50)
    assert network.training
    np.testing.assert_allclose(v, learning.predict(network, np.dstack([grey / 255] * 3)), atol=1e-6)


def test_a_saved_network_comes_back(tmp_path):
    network = trained(discs(4))
    learning.save_network(network, tmp_path / "net.npz")
    assert torch.equal(weights(learning.load_network(tmp_path / "net.npz")), weights(network))
    assert [path.name for path in tmp_path.iterdir()] == ["net.npz"]


def test_damaged_and_future_networks_are_refused(tmp_path):
    path = tmp_path / "net.npz"
    learning.save_network(learning.UNet(width=2), path)
    for content in (path.read_bytes()[:2000], b"", b"hello"):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            learning.load_network(path)
    np.savez(path, header=json.dumps({"format": "rkseg-unet", "version": 4}))
    with pytest.raises(ValueError, match="upgrade rkseg"):
        learning.load_network(path)


def test_bad_training_input():
    network, images = learning.UNet(width=2, depth=1), torch.zeros(4, 3, 8, 8)
    strokes, broken = torch.zeros(4, 8, 8, dtype=int), torch.full((4, 2, 8, 8), torch.nan)
    with pytest.raises(ValueError, match="must begin with the number of images"):
        learning.Batch(images, strokes, broken[:3])
    with pytest.raises(ValueError, match="became nan in epoch 1"):
        learning.train(network, learning.Batch(images, strokes, broken), potts, epochs=1)
    with pytest.raises(ValueError, match="disc: 9 is found in the mask"):
        learning.prepare([replace(s, mask=9 * s.mask) for s in discs(1)], progress=False)
    with pytest.raises(ValueError, match="neither scribbles nor a mask"):
        learning.prepare([replace(s, mask=None) for s in discs(1)], progress=False)


@pytest.mark.parametrize("as_tuples", [False, True])
def test_a_data_set_trains_as_the_same_batch_does(as_tuples):
    data = learning.prepare(discs(6), size=32, progress=False)
    tensors = torch.utils.data.TensorDataset(data.images, data.scribbles, data.memberships)
    networks = [learning.UNet(width=2, depth=2) for _ in range(2)]
    lazy = tensors if as_tuples else [data[i : i + 1] for i in range(6)]
    for network, source in zip(networks, (data, lazy), strict=True):
        learning.train(network, source, potts, epochs=2, batch_size=4, progress=False)
    assert torch.equal(*map(weights, networks))
