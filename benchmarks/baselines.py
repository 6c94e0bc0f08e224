"""OpenCV's GrabCut, and scikit-image's random walker and random forest, called as `segment` is.

All work at full resolution. benchmarks/tune_baselines.py chooses their settings for each data set.
"""

import warnings
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import color, feature, segmentation
from sklearn.ensemble import RandomForestClassifier

from rkseg._base.checks import NO_LABEL


def grabcut(
    image: NDArray,
    scribbles: NDArray,
    *,
    iterations: int = 1,
    start: str = "nearest",
    colours: str = "rgb",
    connected: bool = True,
) -> NDArray:
    """Two classes, 0 and 1, in an 8-bit picture.

    Unmarked pixels start as probable "background", or as the class of the "nearest" stroke.
    `connected` drops the foreground regions that touch no stroke.
    """
    image = image if image.ndim == 3 else np.dstack([image] * 3)
    unmarked = scribbles == NO_LABEL
    state = np.full(scribbles.shape, cv2.GC_PR_BGD, np.uint8)
    if start == "nearest":
        nearest = ndimage.distance_transform_edt(unmarked, None, False, True)
        state[scribbles[tuple(nearest)] == 1] = cv2.GC_PR_FGD
    state[scribbles == 0], state[scribbles == 1] = cv2.GC_BGD, cv2.GC_FGD
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2Lab) if colours == "lab" else image
    cv2.setNumThreads(1)
    cv2.setRNGSeed(0)
    models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.grabCut(pixels, state, (0, 0, 0, 0), *models, iterations, cv2.GC_INIT_WITH_MASK)
    foreground = np.isin(state, (cv2.GC_FGD, cv2.GC_PR_FGD))
    if connected:
        foreground = ndimage.binary_propagation(scribbles == 1, np.ones((3, 3)), foreground)
    return foreground.astype(np.uint8)


def random_walker(
    image: NDArray,
    scribbles: NDArray,
    spacing: tuple[float, ...] | None = None,
    *,
    beta: float = 1000,
    mode: str = "cg_j",
    colours: str = "lab",
    blur: float = 0,
    volume: str = "spaced",
) -> NDArray:
    """Any number of classes, in an 8-bit picture or a grey volume.

    A `volume` is solved whole, "spaced" by `spacing` or in "cubes", or else in "slices".
    """
    if scribbles.ndim == 3 and volume == "slices":
        return np.array([
            random_walker(plane, marks, beta=beta, mode=mode, blur=blur)
            for plane, marks in zip(image, scribbles, strict=True)
        ])  # fmt: skip
    if len(drawn := np.unique(scribbles[scribbles != NO_LABEL])) < 2:
        return np.full(scribbles.shape, drawn.max(initial=0))
    coloured = image.ndim > scribbles.ndim
    if coloured:
        pixels = color.rgb2lab(image) / 100 if colours == "lab" else image / 255
    else:
        pixels = (image - image.min()) / np.ptp(image)
    widths = blur / np.array(spacing or [1] * scribbles.ndim)
    pixels = ndimage.gaussian_filter(pixels, widths, axes=range(scribbles.ndim))
    values, seeds = np.unique(scribbles, return_inverse=True)
    with warnings.catch_warnings(action="ignore"):  # It warns of probabilities outside [0, 1].
        labels = segmentation.random_walker(
            pixels,
            (seeds + 1) % len(values),  # NO_LABEL sorts last, and becomes 0.
            beta=beta,
            mode=mode if scribbles.ndim == 2 else "cg_j",  # A volume is too large for "bf".
            channel_axis=-1 if coloured else None,
            spacing=spacing if volume == "spaced" else None,
        )
    return values[labels - 1]


def forest(
    image: NDArray, scribbles: NDArray, *, blur: float = 0, connected: bool = False, **setting: Any
) -> NDArray:
    """scikit-image's "Trainable segmentation" example, then `decided`."""
    return decided(forest_votes(image, scribbles, **setting), scribbles, blur, connected)


def forest_votes(
    image: NDArray,
    scribbles: NDArray,
    *,
    sigma_max: float = 16,
    edges: bool = False,
    max_samples: float = 0.05,
    balanced: bool = False,
) -> NDArray:
    """Each class's probability, last. The defaults are the example's. Filters stay in a slice."""
    bank = partial(
        feature.multiscale_basic_features,
        edges=edges,
        sigma_min=1,
        sigma_max=sigma_max,
        channel_axis=-1 if image.ndim > scribbles.ndim else None,
        workers=1,
    )
    features = bank(image) if scribbles.ndim == 2 else np.array([bank(plane) for plane in image])
    classifier = RandomForestClassifier(
        50,
        max_depth=10,
        max_samples=max_samples,
        class_weight="balanced" if balanced else None,
        random_state=0,
    )
    marked = scribbles != NO_LABEL
    with warnings.catch_warnings(action="ignore"):  # It warns of few samples for a tree.
        classifier.fit(features[marked], scribbles[marked])
    votes = classifier.predict_proba(features.reshape(marked.size, -1))
    return votes.reshape(*marked.shape, -1)


def decided(votes: NDArray, scribbles: NDArray, blur: float, connected: bool) -> NDArray:
    """Blur the votes, as ilastik does, and perhaps drop the objects that touch no stroke."""
    marked = scribbles != NO_LABEL
    classes = np.unique(scribbles[marked])
    votes = ndimage.gaussian_filter(votes, blur, axes=(-3, -2))
    labels = np.where(marked, scribbles, classes[votes.argmax(axis=-1)])
    for k in classes[1:] if connected else ():
        kept = ndimage.binary_propagation(scribbles == k, np.ones((3,) * labels.ndim), labels == k)
        labels[(labels == k) & ~kept] = classes[0]
    return labels
