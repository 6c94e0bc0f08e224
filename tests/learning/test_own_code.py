"""A student's own loss and network, in the trainer that the book uses."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from rkseg import learning, losses, metrics
from tests.learning.scenes import cells

CELLS, NEW = [cells(seed) for seed in range(4)], cells(9, (100, 130))
QUICK = {"steps": 50, "batch_size": 4, "learning_rate": 0.02, "progress": False}


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RKSEG_CACHE", str(tmp_path.parent / "cache"))


def small(channels, classes):
    hidden = nn.Conv2d(channels, 8, 5, padding=2), nn.ReLU(), nn.Dropout(0.1)
    return nn.Sequential(*hidden, nn.Conv2d(8, classes, 1))


class Doubled(learning.UNet):
    def forward(self, images):
        return 2 * super().forward(images)


class InADictionary(nn.Conv2d):
    def forward(self, images):
        return {"out": super().forward(images)}


def weights(run):
    with np.load(f"{run}/network.npz") as stored:
        return np.concatenate([stored[name].ravel() for name in stored if name != "header"])


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("edge-potts", losses.edge_potts),
        ("pce", lambda logits, batch: {"strokes": losses.partial_cross_entropy(logits, batch)}),
    ],
)
def test_a_function_trains_as_its_name_does(name, function):
    for run, loss in (("named", name), ("own", function)):
        learning.train_folder(CELLS, run, loss=loss, width=2, **QUICK | {"steps": 5})
    np.testing.assert_array_equal(weights("named"), weights("own"))


def test_an_own_loss_can_learn_from_the_memberships_alone_and_must_be_given_again():
    def brier(logits, batch):
        return (logits.softmax(dim=1) - batch.memberships).square().mean()

    run = learning.train_folder(CELLS, "run", loss=brier, width=4, **QUICK)
    assert metrics.dice(learning.load_run("run").predict(NEW.image), NEW.mask)[1] > 0.7
    assert "loss brier()" in run.plan
    with pytest.raises(ValueError, match=r"your own loss, brier.*pass it again"):
        learning.train_folder(CELLS, "run", extend=True, progress=False)


def test_an_own_network_is_seeded_resumes_exactly_and_comes_back():
    def stopping(logits, batch):
        calls.append(1)
        if len(calls) == 30:
            raise KeyboardInterrupt
        return losses.partial_cross_entropy(logits, batch)

    calls, options, state = [], QUICK | {"loss": stopping, "network": small}, torch.get_rng_state()
    with pytest.raises(KeyboardInterrupt):
        learning.train_folder(CELLS, "stopped", **options)
    learning.train_folder(CELLS, "stopped", **options)
    found = learning.train_folder(CELLS, "whole", **options).predict(NEW.image)
    np.testing.assert_array_equal(weights("stopped"), weights("whole"))
    assert torch.equal(state, torch.get_rng_state())
    assert metrics.dice(found, NEW.mask)[1] > 0.8
    np.testing.assert_array_equal(
        learning.load_run("whole", network=small).predict(NEW.image), found
    )
    with pytest.raises(ValueError, match=r"your own network, small.*network="):
        learning.load_run("whole")
    with pytest.raises(ValueError, match="do not fit this network"):
        learning.load_run("whole", network=lambda channels, classes: nn.Conv2d(1, 2, 1))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"network": small(1, 2)}, "pass a function"),
        ({"network": lambda c, k: "net"}, "must make a torch.nn.Module"),
        ({"network": lambda c, k: nn.Identity()}, "no weights"),
        ({"network": lambda c, k: InADictionary(c, k, 1)}, "returned a dict"),
        ({"network": lambda c, k: nn.Conv2d(c, k, 3)}, r"shape \(1, 2, 62, 62\)"),
        ({"network": small, "width": 4}, "for the built-in UNet"),
        ({"loss": lambda logits, batch: logits}, "return a scalar"),
        ({"loss": lambda logits, batch: logits.mean().item()}, "returned float"),
        ({"loss": lambda logits, batch: logits.mean().detach()}, "no gradient"),
        ({"loss": lambda logits, batch: logits.mean(), "weight": 1}, "takes no weight"),
    ],
)
def test_mistakes_are_named_and_leave_nothing(tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        learning.train_folder(CELLS[:1], "run", **QUICK | options)
    assert not any(tmp_path.iterdir())


def with_another_head():
    network = learning.UNet(width=2)
    network._head = nn.Conv2d(2, 2, 1, bias=False)
    return network


@pytest.mark.parametrize("make", [lambda: Doubled(width=2), lambda: small(3, 2), with_another_head])
def test_no_network_comes_back_as_another(make):
    network, images = make().eval(), torch.rand(1, 3, 16, 16)
    nn.init.normal_(next(network.parameters()))
    learning.save_network(network, "net.npz")
    with pytest.raises(ValueError, match="pass it as into="):
        learning.load_network("net.npz")
    assert torch.equal(learning.load_network("net.npz", into=make())(images), network(images))
    assert learning.predict(network, np.eye(9)).shape == (2, 9, 9)


def test_the_loss_ce_learns_from_the_masks_and_not_from_the_strokes():
    swapped = [replace(x, scribbles=np.where(x.scribbles < 2, x.scribbles ^ 1, 255)) for x in CELLS]
    run = learning.train_folder(swapped, "run", loss="ce", width=4, **QUICK)
    assert metrics.dice(run.predict(NEW.image), NEW.mask)[1] > 0.85
    with pytest.raises(ValueError, match="cells 0 has no mask"):
        learning.train_folder([replace(CELLS[0], mask=None)], "other", loss="ce", **QUICK)
