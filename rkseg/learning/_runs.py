"""A trained run: its predictor, together with its classes."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from tqdm.auto import tqdm

from .. import datasets, io, metrics
from .._base.checks import NO_LABEL, Integers
from . import _checkpoint, _devices
from ._network_file import NetworkFile
from ._networks import Maker
from ._predictor import Predictor
from ._run_file import CHECKPOINT, NETWORK, Description


class Run:
    """What :func:`load_run` and :func:`train_folder` return.

    Attributes
    ----------
    classes : tuple of rkseg.io.Label
    plan : str
        How it is trained, in words.
    finished : bool
        False if the weights are from part of the way through training.
    progress : str
        Such as "200 of 800 steps".
    failure : str or None
        Says so if the finished network gets most strokes of a class wrong.
    """

    def __init__(
        self, description: Description, predictor: Predictor, done: int, failure: str | None
    ) -> None:
        plan = description.plan
        self._predictor = predictor.to(_devices.best()).eval()
        self.classes: tuple[io.Label, ...] = description.classes
        self.plan = str(plan)
        self.finished = done == sum(plan.cycles)
        self.progress = f"{done:,} of {sum(plan.cycles):,} {plan.unit}"
        self.failure = failure

    def __repr__(self) -> str:
        return f"<a run that has finished {self.progress}>"

    def predict(self, image: io.Image | ArrayLike) -> Integers:
        """The class value of each pixel: the mask that ``rkseg predict`` writes.

        A planned run also takes volumes, and images of any size. Pass what
        :func:`rkseg.io.read_image` returns, so that the file's orientation and spacing count. A
        bare array is taken to lie as the training images did.
        """
        values = [label.value for label in self.classes]
        narrow = np.result_type(*map(np.min_scalar_type, values))
        return np.array(values, narrow)[self._predictor.indices(io.as_image(image))]

    def probabilities(self, image: io.Image | ArrayLike) -> NDArray[np.float32]:
        """The network's softmax for each of `classes` and each pixel, before any clean-up."""
        return self._predictor.probabilities(io.as_image(image))

    def evaluate(self, data: str | os.PathLike[str], *, split: str | None = None) -> dict[str, Any]:
        """The scores that ``rkseg evaluate`` prints, with the same arguments, and ``per_case``.

        Files that cannot be scored are left out, and named in ``failures``.
        """
        samples = datasets.for_scoring(data, split, self.classes)
        seen, failures = set[int](), list[str]()

        def cases() -> Iterator[metrics.Case]:
            for index in tqdm(range(len(samples)), "scoring", leave=False, disable=None):
                try:
                    sample = samples[index]
                    found = self._predictor.indices(sample)
                except ValueError as error:
                    failures.append(str(error))
                    continue
                seen.update(np.unique(sample.mask).tolist())
                yield metrics.Case(sample.name, found, sample.mask, sample.spacing)
            if not seen:
                raise ValueError(failures[0])

        values = [label.value for label in self.classes]
        scores = metrics.report(cases(), NO_LABEL, values)
        if NO_LABEL in seen and len(seen) < 3:
            raise ValueError(
                f"the masks hold {NO_LABEL}, which means ignore, and one class at most; save them "
                f"with the run's values, {', '.join(map(str, values))}"
            )
        return scores | {"failures": failures}


def load_run(folder: str | os.PathLike[str], *, network: Maker | None = None) -> Run:
    """Open a folder that :func:`train_folder` or ``rkseg train`` wrote, finished or not.

    No code is stored, so for a run with your own network, pass the same `network` again.

    Examples
    --------
    >>> run = rkseg.learning.load_run("run")
    >>> run.predict(rkseg.io.read_image("data/images/0.png")).shape
    (32, 32)
    """
    folder = Path(folder)
    description = Description.read(folder)
    plan = description.plan
    if (path := folder / NETWORK).exists():
        stored = NetworkFile.read(path)
        if (stored.plan.network, stored.plan.classes) != (plan.network, plan.classes):
            raise ValueError(f"{path} belongs to another run; restore it")
        if stored.done is None:  # It was saved by itself, and has no plan of its own.
            stored = replace(stored, plan=plan, done=sum(plan.cycles))
    elif (path := folder / CHECKPOINT).exists():
        weights, history = _checkpoint.read(path)
        stored = NetworkFile(plan, weights, _checkpoint.done(history, plan))
    else:
        raise ValueError(f"{folder} has no checkpoint yet; repeat the command that started it")
    predictor = Predictor(stored.network(path, network), stored.plan)
    return Run(description, predictor, stored.done or 0, stored.failure)
