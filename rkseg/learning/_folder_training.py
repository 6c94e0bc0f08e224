"""From a folder of images and scribbles to a run folder: survey, plan, store, fit and save."""

import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from .. import datasets, io
from .._base import printable
from .._base.checks import NO_LABEL
from ..datasets import Sample, TrainingData
from ..losses import Loss
from . import _continuing, _devices, _fit, _networks, _options, _planning, _run_folder
from ._crops import Crops
from ._encoder import feature_count
from ._epochs import Epochs
from ._labels import highest_label
from ._monitor import Monitor
from ._network_file import NetworkFile
from ._networks import Maker
from ._plan import Plan, Regime
from ._planning import Options
from ._predictor import Predictor
from ._run_file import CHECKPOINT, NETWORK, Description
from ._runs import Run, load_run
from ._steps import Stepper
from ._store import Store
from ._survey import Survey, survey

_LEAST_PIXELS = 5  # Scribbled, of a class in all
_WIDEST = 2**16  # Beyond this width, even describing a network fails.


def train_folder(
    data: str | os.PathLike[str] | Sequence[Sample],
    output: str | os.PathLike[str],
    *,
    unlabelled: int | Sequence[int] | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    extend: bool = False,
    encoder: str | None = None,
    preset: str | None = None,
    loss: str | Loss | None = None,
    weight: float | None = None,
    network: Maker | None = None,
    size: int | None = None,
    width: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    mirror: bool | None = None,
    progress: bool = True,
) -> Run:
    """Do what ``rkseg train DATA -o OUTPUT`` does, with the same options. It resumes, too.

    Parameters
    ----------
    data : path, or sequence of :class:`rkseg.datasets.Sample`
        The labels of samples run from 0 with no gap.
    loss : str or callable, optional
        A name, or your own ``loss(logits, batch)``, like those in :mod:`rkseg.losses`. Its batches
        hold the memberships of the default teacher.
    network : callable, optional
        Your own ``network(channels, classes)``, which returns a new ``torch.nn.Module``. That maps
        images (B, channels, H, W) to logits (B, classes, H, W), where 32 divides H and W.
    progress : bool
        Whether to say on standard error what was found, the plan, and how far training is.

    References
    ----------
    Isensee, Jaeger, Kohl, Petersen and Maier-Hein, "nnU-Net: a self-configuring method for deep
    learning-based biomedical image segmentation", Nature Methods, 2021.

    Examples
    --------
    >>> run = rkseg.learning.train_folder("data", "new-run", steps=3, progress=False)
    >>> [label.value for label in run.classes]
    [1, 2]
    """
    given = {
        "minutes": minutes,
        "steps": steps,
        "extend": extend or None,
        "encoder": encoder,
        "preset": preset,
        "loss": loss,
        "weight": weight,
        "network": network,
        "size": size,
        "width": width,
        "epochs": epochs,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "seed": seed,
        "mirror": mirror,
    }
    folder = Path(output)
    with _devices.joined(), _devices.memory_errors(), _run_folder.held(folder) as old:
        progress = progress and _devices.is_first()
        options = _options.checked(given, old)
        if options.pop("extend", False) and not (folder / CHECKPOINT).exists():
            raise ValueError(f"extend is for a run that has been trained, and {folder} holds none")
        if old:
            _options.check_continues(folder, old, options, extend=extend)
        masks = (old.plan.loss if old else options.get("loss")) == "ce"
        source = _source(data, unlabelled, masks, progress)
        if old:
            source = _continuing.in_the_runs_order(folder, old, source)
        found = survey(source.samples, len(source.classes), masks=masks, progress=progress)
        if old:
            run = _continuing.continued(folder, old, found, options, extend=extend)
        else:
            run = _started(found, source.classes, options)
        if run is old and _continuing.is_finished(folder, run):
            return load_run(folder, network=network)
        own_loss = loss if callable(loss) and run.plan.own_loss else None
        minutes = None if run is old else minutes  # They become steps once.
        return carry_out(run, source, folder, own_loss, network, minutes, progress)


def carry_out(
    run: Description,
    source: TrainingData,
    folder: Path,
    loss: Loss | None = None,
    make: Maker | None = None,
    minutes: float | None = None,
    progress: bool = True,
) -> Run:
    """Train in a folder that is held. `minutes` replaces the length of the plan's last cycle."""
    plan, quiet = run.plan, None if progress else True
    _check_can_run(plan, len(source.samples), make)
    loss = loss or plan.named_loss()
    with tempfile.TemporaryFile(dir=folder, prefix=".") as file:  # It goes even if we are killed.
        store = Store(plan, file, datasets.cache_folder() / "memberships")
        store.add_all(source.samples, quiet=quiet)
        for fault in store.add_unscribbled(source.unscribbled, quiet=quiet):
            if progress:
                _say(f"left out an image that has no scribbles: {fault}")
        squares = plan.regime is Regime.SQUARES
        batches = Epochs(store.as_batch(), plan) if squares else Crops(store, plan)
        if minutes and isinstance(batches, Crops):
            steps = _fit.steps_in(minutes, _stepper(plan, make), batches, loss, plan)
            plan = replace(plan, cycles=(*plan.cycles[:-1], steps))
        run = replace(run, plan=plan)
        _devices.wait_for_all()
        if _devices.is_first():
            if (earlier := _run_folder.keep_network(folder)) and progress:
                _say(f"the last finished network is kept, as the run {earlier}")
            run.write(folder)
        if progress:
            _say(str(plan))

        stepper = _stepper(plan, make)
        predictor = Predictor(stepper.network, plan)
        monitor = Monitor(folder, predictor, store, run.classes)
        history = _fit.fit(
            stepper,
            batches,
            loss,
            plan,
            checkpoint=folder / CHECKPOINT,
            report=partial(monitor.report, progress=progress),
            quiet=quiet,
        )
        weights, done = stepper.network.state_dict(), sum(plan.cycles)
        trained = NetworkFile(plan, weights, done, monitor.failure())
        if _devices.is_first():
            monitor.write(history)
            trained.write(folder / NETWORK)
            if trained.failure:
                _say(trained.failure)
    return Run(run, predictor, done, trained.failure)


def _source(
    data: str | os.PathLike[str] | Sequence[Sample],
    unlabelled: int | Sequence[int] | None,
    masks: bool,
    progress: bool,
) -> TrainingData:
    if isinstance(data, str | os.PathLike):
        source = datasets.for_training(data, unlabelled, masks=masks)
    elif unlabelled not in (None, NO_LABEL):
        raise ValueError(f"unlabelled is for a folder; in a Sample, {NO_LABEL} is unlabelled")
    else:
        last = max(map(highest_label, data), default=0)
        if not 1 <= last < NO_LABEL:
            raise ValueError(f"data has the labels 0 to {last}; it needs 2 to {NO_LABEL} classes")
        source = TrainingData(data, tuple(io.Label(k) for k in range(last + 1)))
    if progress:
        classes = f"classes {', '.join(map(str, source.classes))}"
        _say("; ".join([f"{len(source.samples)} images", *source.notes, classes]))
    return source


def _started(found: Survey, classes: tuple[io.Label, ...], options: Options) -> Description:
    if found.ink.min() < _LEAST_PIXELS and "preset" not in options:
        raise ValueError(
            f"class {classes[int(found.ink.argmin())]} has {found.ink.min()} scribbled pixels in "
            f"all, too few to learn from; draw more of it, or erase it if it is a slip"
        )
    return Description(_planning.make_plan(found, options), classes, found.digest, options)


def _stepper(plan: Plan, make: Maker | None) -> Stepper:
    network = _networks.untrained(plan, make).to(_devices.best())
    return Stepper(network, optimiser=plan.optimiser)


def _check_can_run(plan: Plan, images: int, make: Maker | None) -> None:
    """Before any work: the network can be built, it gives logits, and it fits in memory."""
    if plan.own_network:
        network = _networks.untrained(plan, make)
        _networks.check_output(network, plan)
    else:
        if plan.encoder:
            feature_count()  # It loads the encoder, or says why it cannot.
        with torch.device("meta"):  # Shapes alone, with no memory behind them
            network = _networks.untrained(replace(plan, width=min(plan.width, _WIDEST)))
    weights, area = sum(x.numel() for x in network.parameters()), plan.crop**2
    if plan.regime is Regime.SQUARES:
        batch, per_pixel = min(plan.batch_size, images), 20 * plan.width + 8 * plan.classes
        on_host, cure = images * area * (20 + 4 * plan.classes), "the size, the width"
    else:
        batch, per_pixel = plan.batch_size, 5 * plan.width + 8 * plan.classes + 4 * plan.inputs
        on_host, cure = 0, "the width"
    own_share = -(-batch // _devices.rank_and_count()[1])
    # A weight comes with its gradient and two moments, and each number takes four bytes.
    on_device = 4 * (4 * weights + own_share * area * per_pixel)
    _devices.check_memory(on_device, on_host, f"{cure} or the batch size")


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)
