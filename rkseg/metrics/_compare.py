"""A paired comparison of two methods over seeds and images, as the book's appendix derives it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._base import checks

_MARGIN = 1.5  # Points, of which a perfect score has 100


@dataclass(frozen=True)
class Comparison:
    """What :func:`compare` returns.

    Attributes
    ----------
    mean, low, high : float
        The first method's mean lead over the second, and the ends of its 95% interval.
    margin : float
        The largest difference that does not matter.
    verdict : str
        ``"better"`` or ``"worse"`` if the interval excludes 0, followed by ``", by less than the
        margin"`` if it lies inside the margin. Otherwise ``"the same"`` if it lies inside the
        margin, and ``"not known"`` if not.
    """

    mean: float
    low: float
    high: float
    margin: float = _MARGIN

    @property
    def verdict(self) -> str:
        small = -self.margin < self.low and self.high < self.margin
        if self.low > 0 or self.high < 0:
            side = "better" if self.low > 0 else "worse"
            return f"{side}, by less than the margin" if small else side
        return "the same" if small else "not known"

    def __str__(self) -> str:
        form = "z.1f" if self.margin >= 1 else "z.3f"
        return f"{self.mean:+{form}} ({self.low:{form}} to {self.high:{form}})".replace("-", "−")


def compare(a: ArrayLike, b: ArrayLike, *, margin: float | None = None) -> Comparison:
    """The mean of ``a - b``, with a 95% interval that allows for the luck of seeds and images.

    The interval is ``mean ± t √(s²/n + r²/m)``, where s² is the variance of the n seeds' leads, r²
    that of the m images' leads, and t has Welch and Satterthwaite's degrees of freedom. With two
    seeds it can be too narrow, so train three or more.

    Parameters
    ----------
    a, b : array_like, shape (seeds, images) or (images,)
        Scores on the same images, in the same order, where more is better. With one row, the
        interval is Student's over the images, and says nothing of other seeds.
    margin : float, optional
        By default 1.5 points, which is 0.015 if all the scores lie from 0 to 1.

    Examples
    --------
    >>> lead = rkseg.metrics.compare([[82, 91, 77], [83, 90, 78]], [[78, 88, 72], [79, 86, 75]])
    >>> print(lead, lead.verdict)
    +3.8 (3.0 to 4.6) better
    """
    first, second = checks.finite_array("a", a), checks.finite_array("b", b)
    if first.shape != second.shape or first.ndim not in (1, 2) or first.shape[-1] < 2:
        raise ValueError(
            f"a has shape {first.shape} and b {second.shape}; both must be (seeds, images), for "
            f"the same seeds and the same two or more images"
        )
    if margin is None:
        scores = np.stack([first, second])
        margin = _MARGIN / 100 if scores.min() >= 0 and scores.max() <= 1 else _MARGIN
    leads = np.atleast_2d(first - second)
    by_seed, by_image = leads.mean(axis=1), leads.mean(axis=0)
    luck = [(x.var(ddof=1) / len(x), len(x) - 1) for x in (by_seed, by_image) if len(x) > 1]
    mean = float(leads.mean())
    return Comparison(mean, *welch_interval(mean, luck), checks.positive("margin", margin))


def welch_interval(mean: float, luck: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """The 95% interval, from each source of luck's variance and degrees of freedom."""
    from scipy import stats  # It is slow to import.

    total = sum(variance for variance, _ in luck)
    if total == 0:
        return mean, mean
    freedom = np.inf
    if doubt := sum((variance / total) ** 2 / degrees for variance, degrees in luck):
        freedom = 1 / doubt
    low, high = stats.t.interval(0.95, freedom, mean, total**0.5)
    return float(low), float(high)
