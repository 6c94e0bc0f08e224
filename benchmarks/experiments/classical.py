"""What a scientist would try before a network. Each makes a function that segments new images."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import feature, filters
from sklearn.ensemble import RandomForestClassifier

from rkseg._base.checks import NO_LABEL
from rkseg.datasets import Sample
from rkseg.learning._intensities import Intensities

Baseline = Callable[[NDArray, float], NDArray]  # (image, its one parameter) -> mask
_BLURS = (0, 1, 2, 4)  # In pixels, of Otsu's image and of the forest's votes
_SHARES = (0.04, 0.055, 0.07, 0.085)  # Of a picture, that Frangi's filter calls vessel


def grey(image: NDArray) -> NDArray:
    """Between the percentiles that the network's normalisation has."""
    low, high = Intensities().window(np.atleast_3d(image)[np.newaxis])
    return (np.atleast_3d(image).mean(axis=2) - low) / (high - low)


def otsu(samples: Sequence[Sample]) -> Baseline:
    """Each image has its own threshold. The object is the side of it that has fewer pixels."""

    def predict(image: NDArray, blur: float) -> NDArray:
        smooth = ndimage.gaussian_filter(grey(image), blur)
        bright = smooth > filters.threshold_otsu(smooth)
        return (bright if bright.mean() < 0.5 else ~bright).astype(np.uint8)

    return predict


def forest(samples: Sequence[Sample]) -> Baseline:
    """The features and the forest of scikit-image's example "Trainable segmentation"."""

    def features(image: NDArray) -> NDArray:
        return feature.multiscale_basic_features(
            grey(image), edges=False, sigma_min=1, sigma_max=16
        )

    marked = [(s.image, np.asarray(s.scribbles)) for s in samples]
    classifier = RandomForestClassifier(50, max_depth=10, max_samples=0.05, random_state=0)
    classifier.fit(
        np.concatenate([features(image)[strokes != NO_LABEL] for image, strokes in marked]),
        np.concatenate([strokes[strokes != NO_LABEL] for _, strokes in marked]),
    )
    votes: dict[bytes, NDArray] = {}  # Kept, since each blur asks for them again.

    def predict(image: NDArray, blur: float) -> NDArray:
        if (key := image.tobytes()) not in votes:
            x = features(image)
            found = classifier.predict_proba(x.reshape(-1, x.shape[-1]))
            votes[key] = found[:, 1].reshape(x.shape[:2])
        return (ndimage.gaussian_filter(votes[key], blur) > 0.5).astype(np.uint8)

    return predict


def frangi(samples: Sequence[Sample]) -> Baseline:
    """For retinas: dark ridges in the green channel, away from the rim of the camera's field."""

    def predict(image: NDArray, share: float) -> NDArray:
        inside = ndimage.distance_transform_edt(ndimage.gaussian_filter(grey(image), 2) > 0.05) > 15
        green = np.log1p(image[..., 1].astype(float))  # The logarithm evens out the light.
        ridges = filters.frangi(green, sigmas=(2, 3, 4, 6), gamma=0.01) * inside
        return (ridges > np.quantile(ridges, 1 - share)).astype(np.uint8)

    return predict


#: Each with the values of its parameter that are tried
BASELINES = {"otsu": (otsu, _BLURS), "forest": (forest, _BLURS), "frangi": (frangi, _SHARES)}
