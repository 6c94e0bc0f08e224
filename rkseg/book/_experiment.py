"""The stored experiments with `rkseg train`, and paired comparisons between their methods."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from .._base.checks import Floats
from ..metrics import Comparison, welch_interval
from ._stored import RESULTS

_DRAWS = 2000  # Of the bootstrap


class Experiment:
    """One experiment with ``rkseg train``, on one set of images, by one measure.

    Parameters
    ----------
    experiment, images, measure : str
        As the benchmarks page lists them. The default measure is pooled mIoU for photographs, and
        otherwise Dice.

    Attributes
    ----------
    scores : DataFrame
        In points, with a row for each method and a column for each seed.
    means, weights : Series
        By method: the mean over the seeds, and the weight of the loss's second term.

    Examples
    --------
    >>> rkseg.book.Experiment("acdc-2").lead("ce", "pce").verdict
    'better'
    """

    def __init__(self, experiment: str, images: str = "test", measure: str | None = None) -> None:
        table = _table(RESULTS / "experiments.csv")
        measures = [measure] if measure else ["miou", "dice"]
        chosen = (table.experiment == experiment) & (table.images == images)
        self._rows = table[chosen & table.measure.isin(measures)].sort_values("seed")
        if self._rows.empty:
            raise ValueError(
                f"the table has no {' or '.join(measures)} for the experiment {experiment!r} on "
                f"the images {images!r}; the benchmarks page lists what it has"
            )
        self.scores = self._rows.pivot(index="method", columns="seed", values="score")
        self.means = self.scores.mean(axis=1)
        self.weights = self._rows.groupby("method").weight.first()

    def sums(self, method: str) -> Floats:
        """(numerator and denominator, seeds, classes, groups of images).

        A score is the mean, over the classes, of the ratio of the two sums over the groups.
        """
        rows = self._rows[self._rows.method == method]
        if rows.empty:
            raise ValueError(f"method is {method!r}; choose one of {', '.join(self.means.index)}")
        parts = [[*column.str.split()] for column in (rows.numerators, rows.denominators)]
        return np.array(parts, float).reshape(2, len(rows), -1, rows.classes.iloc[0]).swapaxes(2, 3)

    def lead(self, method: str, other: str) -> Comparison:
        """The mean difference, with the 95% interval of chapter 12."""
        ours, theirs = self.sums(method), self.sums(other)
        groups = ours.shape[-1]
        draws = np.random.default_rng(0).multinomial(groups, [1 / groups] * groups, _DRAWS)
        by_seed = _score(ours.sum(axis=-1)) - _score(theirs.sum(axis=-1))
        by_draw = (_score(ours @ draws.T) - _score(theirs @ draws.T)).mean(axis=0)
        luck = [(by_draw.var() * groups / (groups - 1), groups - 1)]
        if len(by_seed) > 1:
            luck.append((by_seed.var(ddof=1) / len(by_seed), len(by_seed) - 1))
        mean = float(by_seed.mean())
        return Comparison(mean, *welch_interval(mean, luck))


@cache
def _table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype={"numerators": str, "denominators": str})


def _score(totals: Floats) -> Floats:
    """From (numerator and denominator, seeds, classes, ...). A draw may lack a rare class."""
    with np.errstate(invalid="ignore"):
        return 100 * np.nanmean(totals[0] / totals[1], axis=1)
