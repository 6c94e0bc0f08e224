"""Public data sets, read from ``RKSEG_DATA`` or the cache, or downloaded on first use."""

# ruff: noqa: F401 (the names that are not in __all__ are for rkseg's other packages)
from ._acdc import load_acdc
from ._download import DownloadError, cache_folder, locate
from ._folders import PICTURES, SCRIBBLES, TrainingData, by_stem, files_in, paired, summarised
from ._laboratory import load_laboratory
from ._photographs import load_ecssd, load_gulshan
from ._samples import Sample, Samples
from ._scoring import score_masks
from ._sources import for_scoring, for_training

__all__ = [
    "DownloadError",
    "Sample",
    "load_acdc",
    "load_ecssd",
    "load_gulshan",
    "load_laboratory",
    "score_masks",
]
