"""ECSSD and the Gulshan set: photographs with masks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .._base import checks
from .._base.checks import NO_LABEL
from ..io import read_image
from . import _download
from ._download import Archive
from ._samples import ALTERNATING, Sample, Samples

_ECSSD_SITE = "https://www.cse.cuhk.edu.hk/leojia/projects/hsaliency/data/ECSSD/"
_ECSSD = (
    Archive(
        _ECSSD_SITE + "images.zip",
        sha256="7d5dce1a21c6d82e2f9617c00ad7eae2de5ded9320e8c59a01b4c731d210ea47",
    ),
    Archive(
        _ECSSD_SITE + "ground_truth_mask.zip",
        sha256="dc0a9f11f2adee2737d95b28f9567a0a5de33f78743447c097ceb4d42f281a31",
    ),
)
_ECSSD_SPLITS = {"train": range(201, 901), "validation": range(901, 1001), "test": range(1, 201)}

_GULSHAN_SITE = "https://www.robots.ox.ac.uk/~vgg/data/iseg/data/"
_GULSHAN = (
    Archive(
        _GULSHAN_SITE + "images.tgz",
        contents_sha256="3ed2e72b153e54a680fe81eb4ba965c8dbdfe732750b6328d1e2cbae54533524",
    ),
    Archive(
        _GULSHAN_SITE + "images-gt.tgz",
        contents_sha256="7dab75749b421a2a6ef5e0173bb79687a779f4dec48a1eb1c86b7c6727947767",
    ),
    Archive(
        _GULSHAN_SITE + "images-labels.tgz",
        contents_sha256="da09112aa945ecf330bc0a1a8bf8706c3020780b605c4db47760a352cecf68ef",
    ),
)
_GULSHAN_SIZE = 151


def load_ecssd(split: str) -> Sequence[Sample]:
    """Load photographs with salient-object masks from ECSSD (Shi, Yan, Xu and Jia, 2016).

    Parameters
    ----------
    split : {"train", "validation", "test"}
        Images 0201-0900, 0901-1000 and 0001-0200.

    Returns
    -------
    sequence of Sample
        Each is read from disk when it is asked for.

    Raises
    ------
    DownloadError
        If the data are not on this computer and cannot be downloaded.
    ValueError
        If ``RKSEG_DATA`` points nowhere, or the folder that was found lacks files.

    References
    ----------
    Shi, Yan, Xu and Jia, "Hierarchical image saliency detection on extended CSSD", IEEE TPAMI,
    2016.

    Examples
    --------
    >>> samples = rkseg.datasets.load_ecssd("validation")
    >>> len(samples), samples[0].name
    (100, '0901')
    """
    checks.one_of("split", split, _ECSSD_SPLITS)
    root = _download.locate("ecssd", _ECSSD)
    files = [
        (root / f"images/{number:04}.jpg", root / f"ground_truth_mask/{number:04}.png")
        for number in _ECSSD_SPLITS[split]
    ]
    return Samples(_download.complete(root, files), _read_ecssd)


def load_gulshan(split: str) -> Sequence[Sample]:
    """Load photographs, masks and people's scribbles from Gulshan et al. (2010).

    The masks hold 255 where the boundary is uncertain: score with ``ignore=255``. The result and
    the errors are those of :func:`load_ecssd`.

    Parameters
    ----------
    split : {"tune", "report"}
        The even and the odd positions, from 0, among the images sorted by name.

    References
    ----------
    Gulshan, Rother, Criminisi, Blake and Zisserman, "Geodesic star convexity for interactive image
    segmentation", CVPR, 2010.

    Examples
    --------
    >>> np.unique(rkseg.datasets.load_gulshan("tune")[0].scribbles).tolist()
    [0, 1, 255]
    """
    checks.one_of("split", split, ALTERNATING)
    root = _download.locate("gulshan", _GULSHAN)
    images = _download.exactly(_GULSHAN_SIZE, root / "images")
    files = [
        (image, root / f"images-gt/{image.stem}.png", root / f"images-labels/{image.stem}-anno.png")
        for image in images[ALTERNATING[split]]
    ]
    return Samples(_download.complete(root, files), _read_gulshan)


def _rgb(path: Path) -> NDArray:
    image = read_image(path).pixels
    return image if image.ndim == 3 else np.stack([image] * 3, axis=-1)


def _read_ecssd(image: Path, mask: Path) -> Sample:
    return Sample(image.stem, _rgb(image), (_rgb(mask)[..., 0] > 127).astype(np.uint8))


def _read_gulshan(image: Path, mask: Path, scribbles: Path) -> Sample:
    with Image.open(scribbles) as picture:
        indices, grey = np.array(picture), _rgb(mask)[..., 0]
    return Sample(
        image.stem,
        _rgb(image),
        np.select([grey == 0, grey == 255], [0, 1], NO_LABEL).astype(np.uint8),
        np.select([indices == 2, indices == 1], [0, 1], NO_LABEL).astype(np.uint8),
    )
