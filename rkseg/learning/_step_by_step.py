"""Chapter 11's three steps, for a network in memory: prepare, train and predict."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from .. import io
from .._base import checks
from .._base.checks import NO_LABEL
from ..datasets import Sample
from ..losses import Batch, Loss
from . import _devices
from ._checkpoint import History
from ._epochs import Data, Epochs
from ._fit import fit
from ._plan import Plan, Regime
from ._predictor import Predictor
from ._steps import Stepper
from ._store import Store
from ._teachers import METHODS, Teacher

_SCHEDULES = ("one-cycle", "constant")


def prepare(
    samples: Sequence[Sample],
    *,
    classes: int = 2,
    size: int = 64,
    method: str = "paper",
    density: float = 0.03,
    seed: int = 0,
    cache: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Batch:
    """Shrink each image and its scribbles to a square, and extend the scribbles to a membership.

    Where a sample has no scribbles, they are simulated. That is the only use of its mask.

    Parameters
    ----------
    samples : sequence of Sample
        Of any sizes. Labels are class indices, and 255 for no label. Grey images become colour.
    classes : int
        K, at most 255.
    size : int
        The side of the squares.
    method : {"paper", "default"}
        The membership is that of the paper's kernel, or the one-hot mask from
        :func:`rkseg.segment`.
    density, seed
        As in :func:`rkseg.simulate.scribbles`.
    cache : path, optional
        A folder that keeps each membership, under a hash of its image, scribbles and method.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    Batch

    Examples
    --------
    >>> batch = rkseg.learning.prepare([Sample("a", *rkseg.simulate.scene())], progress=False)
    >>> batch.images.shape, batch.memberships.shape
    (torch.Size([1, 3, 64, 64]), torch.Size([1, 2, 64, 64]))
    """
    if not len(samples):
        raise ValueError("samples is empty; pass at least one")
    if checks.whole("classes", classes, 2) > NO_LABEL:
        raise ValueError(f"classes is {classes}; at most {NO_LABEL} are possible")
    checks.one_of("method", method, METHODS)
    channels = np.atleast_3d(samples[0].image).shape[-1]
    plan = Plan(
        regime=Regime.SQUARES,
        channels=3 if channels == 1 else channels,
        classes=int(classes),
        crop=checks.whole("size", size, 1),
        teacher=Teacher.named(method),
        seed=checks.whole("seed", seed, 0),
    )
    with tempfile.TemporaryFile() as file:
        store = Store(plan, file, None if cache is None else Path(cache))
        store.add_all(samples, density=density, quiet=not progress)
        return store.as_batch()


def train(
    network: torch.nn.Module,
    data: Data,
    loss: Loss,
    *,
    epochs: int,
    batch_size: int = 16,
    learning_rate: float = 3e-3,
    schedule: str = "one-cycle",
    mirror: bool = True,
    mixed_precision: bool = True,
    seed: int = 0,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> History:
    """Train a network in place with AdamW, on the network's device.

    If ``torch.distributed`` has been initialised, its processes share each batch.

    Parameters
    ----------
    network : Module
        Maps images to logits. It is left in evaluation mode, with its last weights.
    data : Batch, or data set
        All the training images. Or anything with a length, such as a PyTorch ``Dataset``, whose
        items are read as they are needed: each a :class:`Batch` of one image, or a tuple of that
        image's fields without the first axis.
    loss : callable
        ``loss(logits, batch)``: a scalar, or a dictionary of named scalars to add up.
    epochs, batch_size : int
    learning_rate : float
    schedule : {"one-cycle", "constant"}
        One cycle rises to `learning_rate` over the first 30% of the steps, then falls to nothing.
    mirror : bool
        Whether to mirror images left to right at random, together with all their labels.
    mixed_precision : bool
        Whether the network may compute in 16 bits, where the hardware can. The loss gets 32.
    seed : int
        Fixes the order of the images, the mirroring, and any dropout on a CPU.
    checkpoint : path, optional
        A file that is rewritten after each epoch. If it exists, training continues from it, and
        on the same CPU ends exactly as if it had never stopped. Other settings, another
        `Batch` or a data set of another length are refused; the rest is up to you.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    list of dict
        For each epoch, the mean of each term of the loss. A single term is called ``"loss"``.

    Examples
    --------
    >>> batch = rkseg.learning.prepare([Sample("a", *rkseg.simulate.scene())], progress=False)
    >>> network, loss = rkseg.learning.UNet(), rkseg.losses.partial_cross_entropy
    >>> history = rkseg.learning.train(network, batch, loss, epochs=5, progress=False)
    >>> history[-1]["loss"] < history[0]["loss"]
    True
    """
    checks.one_of("schedule", schedule, _SCHEDULES)
    plan = Plan(
        regime=Regime.SQUARES,
        mirror=bool(mirror),
        batch_size=checks.whole("batch_size", batch_size, 1),
        cycles=(checks.whole("epochs", epochs, 1),),
        learning_rate=checks.positive("learning_rate", learning_rate),
        schedule=schedule,
        seed=checks.whole("seed", seed, 0),
    )
    batches, stepper = Epochs(data, plan), Stepper(network, mixed_precision)
    path = None if checkpoint is None else Path(checkpoint)
    quiet = not progress or not _devices.is_first()
    return fit(stepper, batches, loss, plan, checkpoint=path, quiet=quiet)


def predict(network: torch.nn.Module, image: ArrayLike, *, size: int = 64) -> NDArray[np.float32]:
    """Class probabilities (K, H, W) for one image, at the image's own resolution.

    The image is shrunk to the `size` that the network was trained at, and the probabilities are
    enlarged again bilinearly. A grey image (H, W) is also accepted by a network for colour.
    The network of a planned run has its own working resolution, and ignores `size`. For a run
    of ``rkseg train``, use :func:`load_run`, which knows its preprocessing and classes.

    Examples
    --------
    >>> rkseg.learning.predict(rkseg.learning.UNet(), np.zeros((90, 120, 3))).shape
    (2, 90, 120)
    """
    pixels, was_training = io.as_image(image), network.training
    try:
        network.eval()
        if isinstance(network, Predictor):
            return network.probabilities(pixels)
        channels = np.atleast_3d(pixels.pixels).shape[-1]
        if pixels.pixels.ndim == 2:  # Grey fills as many channels as the first filters have.
            channels = next((x.shape[1] for x in network.parameters() if x.ndim == 4), 1)
        plan = Plan(regime=Regime.SQUARES, channels=channels, crop=checks.whole("size", size, 1))
        return Predictor(network, plan).probabilities(pixels)
    finally:
        network.train(was_training)
