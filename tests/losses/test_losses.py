import inspect
import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from rkseg import energy, losses
from rkseg.learning import Batch
from rkseg.losses import LOSSES, _affinity
from tests.oracles import LAMS, SEEDS, SIGMAS, dense_g, flat, random_field

PLANES = st.sampled_from([(1, 1), (1, 5), (4, 3), (6, 7)])


@given(SEEDS, PLANES, LAMS, SIGMAS)
def test_potts_is_the_solvers_energy_per_pixel(seed, space, lam, sigma):
    v, u = np.array([random_field(seed + i, 3, space) for i in range(4)]).reshape(2, 2, 3, *space)
    each = [energy(a, b, lam=lam, sigma=sigma) for a, b in zip(v, u, strict=True)]
    found = losses.potts(torch.tensor(v), torch.tensor(u), lam=lam, sigma=sigma)
    assert found.item() == pytest.approx(np.mean(each) / math.prod(space), abs=1e-12)


@given(SEEDS, PLANES, LAMS, SIGMAS)
def test_autograd_finds_the_first_and_second_variations(seed, space, lam, sigma):
    v, u, w = (random_field(seed + i, 3, space) for i in range(3))
    g, tensor = dense_g(space, sigma), torch.tensor(v, requires_grad=True)
    total = len(g) * losses.potts(tensor[None], torch.tensor(u)[None], lam=lam, sigma=sigma)
    (first,) = torch.autograd.grad(total, tensor, create_graph=True)
    (second,) = torch.autograd.grad(first, tensor, torch.tensor(w - v))
    corrected = 1 - 2 * flat(u) + lam * (1 - 2 * flat(v) @ g)
    np.testing.assert_allclose(flat(first.detach().numpy()), corrected, atol=1e-10)
    np.testing.assert_allclose(flat(second.numpy()), -2 * lam * flat(w - v) @ g, atol=1e-10)


def potts(logits, batch):
    return losses.potts(logits.softmax(dim=1), batch.memberships, lam=0.7, sigma=1.2)


WEIGHTED = [
    losses.chan_vese,
    losses.normalised_cut,
    losses.kernel_cut,
    losses.gated_crf,
    losses.pseudo_label,
]
ALL = [potts, losses.partial_cross_entropy, losses.cross_entropy, *WEIGHTED]


def random_case(seed, space, channels=3):
    """Logits and a batch of two images with three classes. The colours are close enough to link."""
    rng = np.random.default_rng(seed)
    masks = rng.integers(3, size=(2, *space))
    strokes = np.where(rng.random(masks.shape) < 0.4, masks, 255)
    strokes[:, 0, 0] = masks[:, 0, 0]
    u = np.array([random_field(seed + i, 3, space) for i in range(2)])
    arrays = rng.uniform(0.4, 0.6, (2, channels, *space)), strokes, u, masks
    logits = torch.tensor(rng.normal(size=u.shape), requires_grad=True)
    return logits, Batch(*map(torch.tensor, arrays))


def bilateral(image, sigma_space, sigma_colour):
    """The affinity of every pair of pixels, one pair at a time."""
    places = list(np.ndindex(image.shape[1:]))
    w = np.zeros((len(places), len(places)))
    for (i, p), (j, q) in itertools.product(enumerate(places), repeat=2):
        near = (math.dist(p, q) / sigma_space) ** 2
        alike = (math.dist(image[:, *p], image[:, *q]) / sigma_colour) ** 2
        w[i, j] = math.exp(-(near + alike) / 2)
    return w


def term_by_definition(loss, image, v):
    """What one image adds to PCE at weight 1, from the formula in the loss's docstring."""
    rows, n = flat(v), v[0].size
    if loss is losses.chan_vese:
        colours = flat(image).T
        spread = sum(r @ ((colours - np.average(colours, 0, r)) ** 2).sum(axis=1) for r in rows)
        return (spread + sum(abs(np.diff(v, axis=a)).sum() for a in (1, 2)) / 10) / n
    if loss in (losses.gated_crf, losses.pseudo_label):
        places = np.array(list(np.ndindex(v.shape[1:])))
        reach = abs(places[:, None] - places).max(axis=2)
        window = np.exp(-(np.arange(-5, 6) ** 2) / 72).sum() ** 2 - 1
        w = bilateral(image, 6, 0.1) * ((reach > 0) & (reach <= 5)) / window
        return sum(r @ w @ (1 - r) for r in rows) / n
    w = bilateral(image, max(v.shape[1:]) / 5, 15 / 255)
    normalised = sum(r @ w @ (1 - r) / (r @ w.sum(axis=1)) for r in rows)
    plain = sum(r @ w @ (1 - r) for r in rows) / n**2
    return normalised + 10 * plain * (loss is losses.kernel_cut)


@pytest.mark.parametrize("space", [(1, 4), (5, 3), (8, 13)])
@pytest.mark.parametrize("loss", ALL[1:])
def test_against_the_definition(loss, space):
    logits, batch = random_case(0, space)
    v, u = logits.detach().softmax(dim=1).numpy(), batch.memberships.numpy()
    labels = (batch.masks if loss is losses.cross_entropy else batch.scribbles).numpy()
    expected = np.mean([-np.log(v[b, k, y, x]) for (b, y, x), k in np.ndenumerate(labels) if k < 3])
    if loss in WEIGHTED:
        each = zip(batch.images.numpy(), v, strict=True)
        expected += 0.7 * np.mean([term_by_definition(loss, *pair) for pair in each])
    if loss is losses.pseudo_label:
        expected = expected / 2 - (u * np.log(v)).sum(axis=1).mean()
    found = loss(logits, batch, weight=0.7) if loss in WEIGHTED else loss(logits, batch)
    assert found.item() == pytest.approx(expected, rel=1e-7)


# Two pixels, with v = (1/2, 1/2) and (1/4, 3/4). The first is scribbled as class 0.
PCE, LINK = math.log(2), math.exp(-1 / (2 * 0.4**2))
CUT = 1 / 4 + 3 / 16 + LINK / 2  # For either class: each pixel with itself, then the pair.
NCUT = CUT / (1 + LINK) * (1 / 0.75 + 1 / 1.25)
WINDOW = sum(math.exp(-(n**2) / 72) for n in range(-5, 6)) ** 2 - 1


@pytest.mark.parametrize(
    ("loss", "image", "expected"),
    [
        (losses.partial_cross_entropy, (0, 0), PCE),
        (losses.cross_entropy, (0, 0), -math.log(1 / 2 * 3 / 4) / 2),
        (losses.chan_vese, (0, 1), PCE + (1 / 6 + 3 / 10 + 1 / 20) / 2),
        (losses.normalised_cut, (0, 0), PCE + NCUT),
        (losses.kernel_cut, (0, 0), PCE + NCUT + 10 * 2 * CUT / 4),
        (losses.gated_crf, (0, 0.1), PCE + math.exp(-1 / 72 - 1 / 2) / WINDOW / 2),
        (
            losses.pseudo_label,
            (0, 0),
            -math.log(3 / 8) / 2 + (PCE + math.exp(-1 / 72) / WINDOW / 2) / 2,
        ),
    ],
)
def test_by_hand(loss, image, expected):
    logits = torch.tensor([[[[0.5, 0.25]], [[0.5, 0.75]]]]).log()
    strokes, masks = torch.tensor([[[0, 255]]]), torch.tensor([[[0, 1]]], dtype=torch.uint8)
    batch = Batch(torch.tensor([[[image]]]), strokes, torch.eye(2).view(1, 2, 1, 2), masks)
    found = loss(logits, batch, weight=1) if loss in WEIGHTED else loss(logits, batch)
    assert found.item() == pytest.approx(expected, rel=1e-5)


def test_potts_by_hand():
    v, u = torch.tensor([[0.25, 0.75], [1, 0]]).view(2, 1, 2, 1, 1)
    assert losses.potts(v, u, lam=2, sigma=0).item() == pytest.approx(1 / 2 + 2 * 3 / 8)


def test_a_large_image_is_cut_on_its_cells():
    logits, batch = random_case(0, (32, 32))
    batch = replace(batch, scribbles=torch.full_like(batch.scribbles, 255))

    def doubled(x):
        return x.repeat_interleave(2, dim=-1).repeat_interleave(2, dim=-2)

    found = losses.kernel_cut(doubled(logits), batch.map(doubled))
    assert found.item() == pytest.approx(losses.kernel_cut(logits, batch).item())


@pytest.mark.parametrize("loss", ALL)
def test_gradcheck(loss):
    logits, batch = random_case(1, (3, 4))
    assert torch.autograd.gradcheck(lambda z: loss(z, batch), logits)


@pytest.mark.parametrize("case", ["one bare image", "no scribbles", "absent class", "grey"])
@pytest.mark.parametrize("loss", ALL)
def test_awkward_batches_stay_finite(loss, case):
    logits, batch = random_case(2, (6, 6), channels=1 if case == "grey" else 3)
    logits = logits.detach().float()
    batch = batch.map(lambda x: x.float() if x.is_floating_point() else x)
    if case == "absent class":  # From the labels, and so surely from the output that v is 0.
        logits[:, 2], batch.memberships[:, 2], batch.scribbles[batch.scribbles == 2] = -200, 0, 255
    elif case != "grey":
        batch.scribbles[: 1 if case == "one bare image" else 2] = 255
    value = loss(logits.requires_grad_(), batch)
    value.backward()
    assert value.isfinite()
    assert logits.grad.isfinite().all()
    if case == "no scribbles" and loss in (losses.partial_cross_entropy, losses.pseudo_label):
        assert value == (losses.gated_crf(logits, batch) / 2 if loss in WEIGHTED else 0)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda z, b: losses.potts(z, z[:, :1], lam=1, sigma=1), "both must be"),
        (lambda z, b: losses.potts(z[0], z[0], lam=1, sigma=1), "both must be"),
        (lambda z, b: losses.potts(z, z, lam=-1, sigma=1), "lam is -1"),
        (lambda z, b: losses.potts(z, z, lam=1, sigma=-1), "sigma is -1"),
        (lambda z, b: losses.cross_entropy(z[..., 1:], b), r"\(B, H, W\)"),
        (lambda z, b: losses.cross_entropy(z, replace(b, masks=None)), "masks is None"),
        (lambda z, b: losses.cross_entropy(z, replace(b, masks=z[:, 0])), "integer class indices"),
        (lambda z, b: losses.partial_cross_entropy(z[:, :2], b), "scribbles holds 2"),
        (lambda z, b: losses.gated_crf(z, b, weight=-1), "weight is -1"),
        (lambda z, b: losses.normalised_cut(z[:1], b), "must be"),
        (lambda z, b: losses.pseudo_label(z[:, :2], b), "both must be"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(*random_case(0, (5, 5)))


def test_edge_potts_has_the_value_and_the_gradient_of_its_definition():
    logits, batch = random_case(0, (6, 7))
    places = list(np.ndindex(6, 7))
    reach = {(0, 1), (1, 0), (2, 2), (0, 4), (4, 0)}
    linked = np.array(
        [[(abs(p[0] - q[0]), abs(p[1] - q[1])) in reach for p in places] for q in places]
    )
    term = 0
    for image, v in zip(batch.images.numpy(), logits.softmax(dim=1).flatten(2), strict=True):
        w = torch.tensor(bilateral(image, math.inf, 0.08 * 3**0.5) * linked / 12)
        term += (v @ w * (1 - v)).sum() / len(places) / 2
    surprise = -logits.log_softmax(dim=1)
    expected = sum(surprise[:, k][batch.scribbles == k].mean() for k in range(3)) / 3 + 3 * term
    found = losses.edge_potts(logits, batch, weight=3)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(x, logits)[0] for x in (found, expected)))


@pytest.mark.parametrize("background", range(3))
def test_the_prior_is_a_cross_entropy_away_from_the_backgrounds_boundary(background):
    logits, batch = random_case(0, (6, 7))
    own = logits.softmax(dim=1)[:, background]
    inside = torch.tensor(1 - ndimage.morphological_gradient(own.detach().numpy(), (1, 5, 5)))
    expected = losses.edge_potts(logits, batch, weight=3) - 3 / 10 * (inside * own.log()).mean()
    found = losses.edge_potts(logits, batch, weight=3, background=background)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(x, logits)[0] for x in (found, expected)))
    with pytest.raises(ValueError, match="background is 3"):
        losses.edge_potts(logits, batch, background=3)


def test_consistency_is_a_cross_entropy_against_the_confident_guesses():
    logits, batch = random_case(0, (6, 7))
    guesses = (8 * torch.randn(logits.shape, generator=torch.manual_seed(0))).softmax(dim=1)
    highest, labels = guesses.max(dim=1)
    assert 0.2 < (highest >= 0.95).float().mean() < 0.9
    each = torch.nn.functional.cross_entropy(logits, labels, reduction="none")
    expected = losses.edge_potts(logits, batch, weight=0) + 3 * (each * (highest >= 0.95)).mean()
    found = losses.consistency(logits, replace(batch, memberships=guesses), weight=3)
    torch.testing.assert_close(found, expected)


def random_batch(side, classes=2):
    generator = torch.Generator().manual_seed(0)
    logits = torch.randn(1, classes, side, side, generator=generator)
    labels = torch.randint(classes, (1, side, side), generator=generator)
    images = torch.rand(1, 3, side, side, generator=generator)
    return logits, Batch(images, labels, logits.flip(-1).softmax(dim=1), labels)


@pytest.mark.parametrize("named", LOSSES.values(), ids=LOSSES)
def test_a_named_loss_is_public_with_its_weight_and_survives_half_precision(named):
    assert named.function.__name__ in losses.__all__
    weight = inspect.signature(named.function).parameters.get("weight")
    assert named.weight == (weight and weight.default)
    logits, batch = random_batch(512)
    with torch.autocast("cpu", torch.float16):
        found = named.function(logits.half(), batch)
    assert found.item() == pytest.approx(named.function(logits, batch).item(), rel=1e-3)


@pytest.mark.parametrize("shape", [(5, 70), (33, 64), (97, 45)])
def test_coarse_maps_are_pytorchs_adaptive_means(shape):
    maps = torch.rand(2, 3, *shape, generator=torch.Generator().manual_seed(0))
    expected = torch.nn.functional.adaptive_avg_pool2d(maps, [min(n, 32) for n in shape])
    torch.testing.assert_close(_affinity.coarse(maps), expected)


def test_a_teacher_says_nothing_against_a_class_that_was_not_drawn():
    logits, batch = random_batch(6, classes=3)
    batch.memberships[:, 2] = 0
    u = batch.memberships[:, :2]
    expected = -(u * logits[:, :2].log_softmax(dim=1)).sum() / u.sum()
    found = losses.pseudo_label(logits, batch, weight=0)
    torch.testing.assert_close(found - losses.partial_cross_entropy(logits, batch) / 2, expected)
