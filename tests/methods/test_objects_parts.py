"""Each ingredient of the default method, against a slow and plain computation."""

import itertools
import math

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist

from rkseg import project_simplex, smooth
from rkseg._methods import features as _features
from rkseg._methods import geodesic
from rkseg._methods import regions as _regions
from rkseg._methods.balanced_kernel import extension
from rkseg._methods.edge_heat import edge_heat, pinned_dynamics
from rkseg._methods.grid import Grid


def as_matrix(operator, shape):
    size = math.prod(shape)
    return operator(np.eye(size).reshape(size, *shape)).reshape(size, size)


def test_shrinking_averages_blocks():
    maps = np.random.default_rng(0).random((2, 12, 27))
    grid = Grid.over((12, 27), side=6)
    np.testing.assert_allclose(grid.shrink(maps), maps.reshape(2, 4, 3, 9, 3).mean(axis=(2, 4)))


def test_enlarging_interpolates_between_centres():
    values = np.random.default_rng(0).random(9)
    enlarged = Grid.over((12, 27), side=6).enlarge(np.broadcast_to(values, (1, 4, 9)))
    np.testing.assert_allclose(enlarged[0, 5], np.interp(range(27), range(1, 27, 3), values))


def test_cells_are_cubes_unless_a_pixel_is_larger():
    assert Grid.over((50, 200, 200), 20, np.array([4.0, 1, 1])).shape == (20, 20, 20)
    assert Grid.over((5, 200, 200), 20, np.array([40.0, 1, 1])).shape == (5, 20, 20)
    assert math.prod(Grid.over((300, 300, 300), 300).shape) <= 400_000


def test_full_whitening_leaves_equal_uncorrelated_channels():
    rng = np.random.default_rng(0)
    colours = np.array([[1, 0.5, 0], [0, 1, 0.5], [0, 0, 2]]) @ rng.normal(size=(3, 500))
    whitened = _features.whitening(colours, 1) @ colours
    np.testing.assert_allclose(np.cov(whitened), np.eye(3) / 3, atol=3e-3)


@pytest.mark.parametrize("shape", [(1, 7), (6, 1), (5, 6), (3, 4, 5)])
def test_g_has_the_four_properties_that_the_proofs_need(shape):
    colours = np.random.default_rng(0).random((3, *shape))
    g = as_matrix(edge_heat(colours, np.ones(len(shape)), sigma=3, edge=0.1), shape)
    np.testing.assert_allclose(g, g.T, atol=1e-14)
    np.testing.assert_allclose(g.sum(axis=1), 1)
    assert g.min() > 0
    assert np.linalg.eigvalsh(g).min() > 0


def test_g_spreads_as_far_as_the_heat_kernel_in_units_of_length():
    point = np.zeros((1, 61, 121))
    point[0, 30, 60] = 1
    spread = edge_heat(0 * point, np.array([2.0, 1.0]), sigma=4, edge=0.1)(point)[0]
    for axis, centre, width in [(0, 30, 2), (1, 60, 4)]:
        squares = (np.indices(spread.shape)[axis] - centre) ** 2
        expected = (smooth(point[0], sigma=width) * squares).sum()
        assert (spread * squares).sum() == pytest.approx(expected, rel=1e-4)


def test_g_stops_at_an_edge():
    half = np.zeros((1, 20, 20))
    half[..., 10:] = 1
    leaks = [edge_heat(half, np.ones(2), 3, edge)(half)[0, 0, 9] for edge in (0.1, math.inf)]
    assert leaks[0] < 0.01 < 0.3 < leaks[1]


@pytest.mark.parametrize("seed", range(5))
def test_dynamics_descend_to_a_fixed_point_and_keep_the_strokes(seed):
    rng, shape, lam = np.random.default_rng(seed), (8, 9), 3
    u = project_simplex(rng.random((3, *shape)))
    seeds = np.zeros(u.shape, dtype=bool)
    seeds[u[:, 0, 0].argmin(), 0, 0] = True
    operator = edge_heat(rng.random((1, *shape)), np.ones(2), sigma=4, edge=1)
    solution = pinned_dynamics(u, seeds, operator, lam)

    g, v = as_matrix(operator, shape), np.eye(3)[solution.partition.ravel()]
    f = 1 - 2 * u.reshape(3, -1).T
    assert solution.energies[-1] == pytest.approx((f * v).sum() + lam * ((1 - v) * (g @ v)).sum())
    assert len(solution.energies) > 1
    assert (np.diff(solution.energies) < 0).all()
    assert solution.partition[0, 0] == u[:, 0, 0].argmin()
    np.testing.assert_array_equal((f - 2 * lam * g @ v).argmin(axis=1)[1:], v.argmax(axis=1)[1:])


def test_regression_is_weighted_kernel_ridge_when_every_example_is_a_centre():
    features = 2 * np.random.default_rng(0).normal(size=(4, 5, 6))
    classes = np.array([0] * 9 + [1] * 3 + [-1] * 18)
    marked = np.equal.outer([0, 1], classes).reshape(2, 5, 6)
    z = features.reshape(4, -1).T
    kernel = np.exp(-cdist(z, z[:12], "sqeuclidean") / 2)
    weights = np.where(classes[:12] == 0, 1 / 18, 1 / 6)
    a = np.linalg.solve(kernel[:12] + 0.05 * np.diag(1 / weights), np.eye(2)[classes[:12]])
    psi = extension(features, marked, centres=9, gamma=0.05)
    np.testing.assert_allclose(psi.reshape(2, -1).T, kernel @ a, atol=5e-3)


@pytest.mark.parametrize(("shape", "steps"), [((4, 5), (1, 1.5)), ((2, 3, 4), (6, 1, 1))])
def test_distances_agree_with_floyd_and_warshall(shape, steps):
    colours = np.random.default_rng(0).random((2, *shape))
    cells = list(np.ndindex(shape))
    moves = [m for m in itertools.product((-1, 0, 1), repeat=len(shape)) if any(m)]
    moves = [m for m in moves if len(shape) == 2 or np.count_nonzero(m) == 1]
    links = {}
    for cell, move in itertools.product(cells, moves):
        target = tuple(np.add(cell, move))
        target = target if target in cells else cell
        squared = np.sum((colours[:, *cell] - colours[:, *target]) ** 2)
        links[cell, move] = target, squared / np.linalg.norm(move)
    mean = np.mean([change for _, change in links.values()])
    cost = np.where(np.eye(len(cells)), 0, np.inf)
    for (cell, move), (target, change) in links.items():
        if target != cell:
            price = change / mean + 0.3 * np.linalg.norm(np.multiply(move, steps))
            framed = len(shape) == 2 and all(r in (0, 3) or c in (0, 4) for r, c in (cell, target))
            cost[cells.index(cell), cells.index(target)] = price / 2 if framed else price
    for k in range(len(cells)):
        cost = np.minimum(cost, cost[:, [k]] + cost[[k]])

    seeds = np.zeros((2, len(cells)), dtype=bool)
    seeds[0, [0, 7]] = seeds[1, -1] = True
    graph = geodesic.cost_graph(colours, np.array(steps), 0.3, 0.5)
    found = geodesic.shortest_paths(graph, seeds.reshape(2, *shape))
    expected = [cost[[0, 7]].min(axis=0), cost[-1]]
    np.testing.assert_allclose(found.reshape(2, -1), expected, rtol=1e-4)


def test_nearness_by_hand():
    distances = np.array([[0, 1, 0], [2, 3, 0], [5, 9, 4]], dtype=float)
    expected = [[1, 3 / 4, 1 / 2], [0, 1 / 4, 1 / 2], [0, 1 / 10, 0]]
    np.testing.assert_allclose(geodesic.nearness(distances), expected, atol=1e-8)


def test_islands_go_to_the_nearest_region_with_a_stroke():
    partition = np.array([[0, 0, 2, 2, 1, 1, 2, 0]])
    seeds = np.zeros((3, 1, 8), dtype=bool)
    seeds[[0, 1, 2], 0, [0, 5, 6]] = True
    kept = _regions.without_islands(partition, seeds, np.ones(2))
    assert kept.tolist() == [[0, 0, 0, 1, 1, 1, 2, 2]]


def test_majority_agrees_with_counting():
    labels = np.random.default_rng(0).integers(3, size=(9, 11), dtype=np.uint8)
    expected = ndimage.generic_filter(labels, lambda w: np.bincount(w.astype(int)).argmax(), (3, 5))
    found = _regions._majority(labels, np.arange(labels.size), np.array([3, 5]))
    np.testing.assert_array_equal(found, expected.ravel())
