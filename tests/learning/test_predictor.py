from functools import partial

import numpy as np
import pytest
import torch

from rkseg import io, learning
from rkseg.learning import _predictor
from rkseg.learning._networks import untrained
from rkseg.learning._plan import STRIDED_UNET, Plan, Regime


def network(channels=1, shrink=1):
    """Its weights are large enough that every level shows in the result."""
    shape = {"channels": channels, "classes": 3, "width": 2, "depth": 5, "shrink": shrink}
    plan = Plan(regime=Regime.LARGE_OBJECTS, network=STRIDED_UNET, turn=True, **shape)
    made = _predictor.Predictor(untrained(plan), plan)
    for layer in made.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.running_var.fill_(0.25)
            layer.bias.data.fill_(0.3)
    return made.eval()


@pytest.mark.parametrize("shrink", [1, 1.7, 0.8])
def test_tiles_give_what_one_pass_does(monkeypatch, shrink):
    image = np.random.default_rng(0).random((70, 901))
    net, x = network(shrink=shrink), torch.from_numpy(image).float()[None, None]
    resize = partial(torch.nn.functional.interpolate, mode="bilinear", antialias=True)
    working = resize(x, [round(side / shrink) for side in image.shape])[0]
    expected = resize(net.in_one_pass(working)[None], image.shape)[0]
    monkeypatch.setattr(_predictor, "TILE", 64)
    np.testing.assert_allclose(learning.predict(net, image), expected, atol=1e-4)


def test_the_margin_covers_all_that_a_pixel_depends_on():
    net, x = network(), torch.rand(1, 1, 32, 640, requires_grad=True)
    net(x)[..., 320:352].sum().backward()
    reached = x.grad[0, 0].abs().sum(dim=0).nonzero()
    assert 320 - _predictor.MARGIN <= reached.min() < 320 - 64
    assert reached.max() < 352 + _predictor.MARGIN


@pytest.mark.parametrize(
    ("channels", "shape", "space"),
    [
        (1, (1, 1), (1, 1)),
        (3, (9, 5), (9, 5)),
        (3, (2, 9, 5, 3), (2, 9, 5)),
        (1, (2, 9, 33), (2, 9, 33)),
    ],
)
def test_any_size_of_picture_or_volume(channels, shape, space):
    assert network(channels).indices(io.Image(np.ones(shape))).shape == space


@pytest.mark.parametrize(("channels", "shape"), [(1, (40, 40, 4)), (3, (40, 40, 5)), (2, (40, 40))])
def test_other_channels_are_refused(channels, shape):
    with pytest.raises(ValueError, match=f"with {channels} channel"):
        network(channels).indices(io.Image(np.ones(shape)))
