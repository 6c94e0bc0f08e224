import numpy as np
import pytest
from scipy import stats

from rkseg.metrics import compare


@pytest.mark.parametrize(
    ("seeds", "images", "of_seeds", "of_images"),
    [(3, 200, 1, 5), (3, 30, 3, 1), (5, 40, 1, 2), (10, 4, 0, 5), (1, 12, 0, 5)],
)
def test_the_interval_covers_a_known_difference_19_times_in_20(seeds, images, of_seeds, of_images):
    rng, covered = np.random.default_rng(0), []
    for _ in range(1000):
        b = rng.normal(70, 8, images) + rng.normal(0, 2, (seeds, images))
        a = b + 2 + rng.normal(0, of_seeds, (seeds, 1)) + rng.normal(0, of_images, images)
        lead = compare(a + rng.normal(0, 2, a.shape), b)
        covered.append(lead.low < 2 < lead.high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)


def test_one_seed_gives_the_paired_t_interval():
    a, b = np.random.default_rng(1).normal(70, 5, (2, 9))
    lead = compare(a, b)
    assert (lead.low, lead.high) == pytest.approx(stats.ttest_rel(a, b).confidence_interval())
    assert lead == compare([a], [b])


@pytest.mark.parametrize("scale", [1, 0.01])
@pytest.mark.parametrize(
    ("lead", "spread", "verdict"),
    [
        (4, 1, "better"),
        (-4, 1, "worse"),
        (0.7, 1, "better, by less than the margin"),
        (0, 1, "the same"),
        (0, 0, "the same"),
        (0, 9, "not known"),
    ],
)
def test_the_verdict_is_the_same_in_points_and_in_fractions(scale, lead, spread, verdict):
    b = np.full((3, 20), 70.0)
    a = b + lead + spread * np.tile([-1, 1], 10)
    assert compare(scale * a, scale * b).verdict == verdict


@pytest.mark.parametrize(
    ("a", "b"), [([1, 2], [1, 2, 3]), ([[1], [2]], [[1], [2]]), ([1, np.nan], [1, 2]), (1, 2)]
)
def test_scores_that_do_not_pair_are_refused(a, b):
    with pytest.raises(ValueError, match=r"^a (has shape|holds 1 NaN)"):
        compare(a, b)
