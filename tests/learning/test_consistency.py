import copy

import numpy as np
import torch

from rkseg.learning import Batch
from rkseg.learning._crops import rectangles
from rkseg.learning._steps import Draw, Stepper


def test_the_loss_sees_a_patchwork_of_two_crops_and_of_the_guesses_for_each():
    generator = torch.Generator().manual_seed(0)
    images = torch.rand(3, 1, 16, 16, generator=generator)
    strokes = torch.randint(2, (3, 16, 16), generator=generator)
    network, seen = torch.nn.Conv2d(1, 2, 3, padding=1), []
    before = copy.deepcopy(network)

    def loss(logits, batch):
        seen.extend([logits, batch])
        return logits.mean()

    pasted = rectangles(3, 16, np.random.default_rng(0))
    draw = Draw(Batch(images, strokes, images[:, :0]), pasted=pasted)
    Stepper(network, mixed_precision=False).step(draw, loss, 0.1)

    logits, batch = seen
    guesses = before(images).softmax(dim=1)
    pairs = (images, batch.images), (strokes, batch.scribbles), (guesses, batch.memberships)
    for n, inside in enumerate(pasted):
        assert 16 <= inside.sum() == inside.any(dim=0).sum() * inside.any(dim=1).sum() <= 144
        for whole, mixed in pairs:
            torch.testing.assert_close(mixed[n][..., inside], whole[n - 1][..., inside])
            torch.testing.assert_close(mixed[n][..., ~inside], whole[n][..., ~inside])
    torch.testing.assert_close(logits, before(batch.images))
    assert not batch.memberships.requires_grad
