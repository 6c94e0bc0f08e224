"""The cross-validated study of `rkseg train` on ECSSD, and paired comparisons between its arms."""

import numpy as np
import pandas as pd

from .._base.checks import Floats
from ..metrics import Comparison
from ._stored import RESULTS, miou, paired_lead

#: Of each image, in the order that `miou` reads them. The false pixels are among the wrong ones.
COUNTS = ("hit", "rejected", "wrong", "false")


class Folds:
    """What benchmarks/crossvalidation.py wrote."""

    def __init__(self) -> None:
        self._rows = pd.read_csv(RESULTS / "crossvalidation.csv", index_col=["arm", "fold"])
        self._rows = self._rows.sort_index()
        self.runs = self._rows.drop(columns=list(COUNTS))

    def counts(self, arm: str, fold: int | None = None) -> Floats:
        """(4, images): pixels that are right as object, right as ground, wrong, and false object.

        The images are those of one fold, or else of all that the arm has been scored on, in order.
        """
        rows = self._rows.loc[arm].loc[fold:fold]
        return np.array([" ".join(rows[name]).split() for name in COUNTS], float)

    def miou(self, arm: str) -> float:
        """Pooled over those images."""
        return float(miou(self.counts(arm).sum(axis=1)))

    def lead(self, arm: str, other: str) -> Comparison:
        """As chapter 12 derives it, with each fold's network as a seed."""
        scores = [self.runs.validation_miou[name] for name in (arm, other)]
        folds = [score.index.tolist() for score in scores]
        if folds[0] != folds[1] or len(folds[0]) < 2:
            raise ValueError(
                f"{arm} has the folds {folds[0]} and {other} {folds[1]}; an interval needs the "
                f"same ones, and at least two"
            )
        # Every fold's network is scored on the validation images, so only the seeds spread these.
        by_seed = (scores[0] - scores[1]).to_numpy()
        return paired_lead(self.counts(arm)[:, None], self.counts(other)[:, None], by_seed)
