"""Go on with a run that is there: resume it as it is, or extend it by a cycle."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from .. import io
from .._base.checks import NO_LABEL
from ..datasets import Sample, Samples, TrainingData
from . import _checkpoint, _planning
from ._network_file import NetworkFile
from ._options import LENGTHS
from ._planning import Options
from ._run_file import CHECKPOINT, NETWORK, Description
from ._run_folder import cut_short
from ._survey import Survey


def in_the_runs_order(folder: Path, old: Description, source: TrainingData) -> TrainingData:
    """A new file may number the same names differently. A class with no name goes by its value."""
    places = {io.identity(label): place for place, label in enumerate(old.classes)}
    order = [places.get(io.identity(x), places.get(x.value, -1)) for x in source.classes]
    if sorted(order) != [*range(len(old.classes))]:
        raise ValueError(f"{folder} was started on other classes; name another folder")
    if order == sorted(order):
        return source
    table = np.full(NO_LABEL + 1, NO_LABEL, np.uint8)
    table[: len(order)] = order

    def read(index: int) -> Sample:
        sample = source.samples[index]
        mask, scribbles = (x if x is None else table[x] for x in (sample.mask, sample.scribbles))
        return replace(sample, mask=mask, scribbles=scribbles)

    samples = Samples([(index,) for index in range(len(source.samples))], read)
    return replace(source, samples=samples, classes=old.classes)


def continued(
    folder: Path,
    old: Description,
    found: Survey,
    options: Options,
    *,
    extend: bool,
) -> Description:
    """It is `old` itself, unless a cycle is added. The command that added one also resumes it."""
    plan = old.plan
    if {plan.channels, found.channels} not in ({plan.channels}, {1, 3}):
        raise ValueError(f"{folder} was started on other channels; name another folder")
    same_data = old.data in (None, found.digest)
    if not extend:
        if same_data:
            return old
        cure = "name another folder" if "preset" in old.options else "extend the run on them"
        raise ValueError(
            f"{folder} was started on other data: its images or scribbles have changed; restore "
            f"them, or {cure}"
        )
    length = {name: options[name] for name in LENGTHS if name in options}
    finished = is_finished(folder, old)
    if not finished and same_data and length.items() <= old.options.items():
        return old

    steps = options.get("steps", plan.cycles[0 if finished else -1])
    plan = cut_short(plan, _checkpoint.done(_checkpoint.read(folder / CHECKPOINT)[1], plan))
    plan = _planning.extended(plan, found, old.options, steps)
    kept = {name: value for name, value in old.options.items() if name not in LENGTHS}
    return replace(old, plan=plan, data=found.digest, options=kept | length)


def is_finished(folder: Path, run: Description) -> bool:
    path = folder / NETWORK
    return path.exists() and NetworkFile.read(path).done in (None, sum(run.plan.cycles))
