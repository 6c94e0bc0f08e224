"""The stored results, and paired comparisons between the arms of the training study."""

from pathlib import Path

import numpy as np
import pandas as pd

from .._base.checks import Floats, Integers
from ..metrics import Comparison, welch_interval

_CHECKOUT = Path(__file__).parents[2] / "book" / "results"
#: In a checkout, the folder that the benchmarks write. A wheel carries a copy.
RESULTS = _CHECKOUT if _CHECKOUT.is_dir() else Path(__file__).with_name("results")

_IMAGES = {"test": slice(200), "validation": slice(200, None)}


class Study:
    """What benchmarks/study.py wrote."""

    def __init__(self) -> None:
        runs = pd.read_csv(RESULTS / "study_seeds.csv", index_col=["arm", "seed"])
        self.runs = runs.sort_index()
        self.means = self.runs.groupby("arm").mean(numeric_only=True)
        self._counts = pd.read_csv(RESULTS / "study_images.csv", index_col=[0, 2, 1]).sort_index()

    def count(self, arm: str, name: str, split: str) -> Floats:
        """A count of pixels, (seeds, images). The arm "truth" describes the masks."""
        return self._counts.loc[arm, name].to_numpy(float)[:, _IMAGES[split]]

    def confusion(self, arm: str, split: str) -> Floats:
        """(3, seeds, images): the pixels that are right as object, right as ground, and wrong."""
        hit, false = (self.count(arm, name, split) for name in ("hit", "false"))
        pixels, true = (self.count("truth", name, split) for name in ("pixels", "object"))
        return np.stack([hit, pixels - true - false, true - hit + false])

    def lead(self, arm: str, other: str, split: str = "test") -> Comparison:
        """As chapter 12 derives it."""
        ours, theirs = self.confusion(arm, split), self.confusion(other, split)
        return paired_lead(ours, theirs, miou(ours.sum(axis=2)) - miou(theirs.sum(axis=2)))


def paired_lead(ours: Floats, theirs: Floats, by_seed: Floats) -> Comparison:
    """From two arms' counts, (counts, runs, images), and leads that only their seeds spread."""

    def lead_on(images: Integers) -> Floats:
        by_run = miou(ours[..., images].sum(axis=-1)) - miou(theirs[..., images].sum(axis=-1))
        return np.asarray(by_run.mean(axis=0))

    count = ours.shape[2]
    mean = float(lead_on(np.arange(count)))
    by_draw = lead_on(np.random.default_rng(0).integers(count, size=(2000, count)))
    luck = [(by_seed.var(ddof=1) / len(by_seed), len(by_seed) - 1), (by_draw.var(), np.inf)]
    return Comparison(mean, *welch_interval(mean, luck))


def miou(confusion: Floats) -> Floats:
    """In points, from the three counts of `Study.confusion`.

    Examples
    --------
    >>> print(rkseg.book.miou(np.array([30, 30, 10])))
    75.0
    """
    return 100 * np.mean(confusion[:2] / (confusion[:2] + confusion[2]), axis=0)
