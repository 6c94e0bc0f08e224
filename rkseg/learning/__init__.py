"""Train a UNet from scribbles, and use it (chapters 11 and 16). This needs PyTorch."""

# A run reads from left to right, and `_folder_training` calls the stages in this order:
#
#   _survey → _planning → _plan → _store → _crops or _epochs → _fit → _run_folder → _predictor
#
# `_preprocessing` serves both the store and the predictor.

from ..losses import Batch  # First, since it says how to get PyTorch if that is missing.
from ._folder_training import train_folder
from ._mask_files import predict_files
from ._network_file import load_network, save_network
from ._runs import Run, load_run
from ._step_by_step import predict, prepare, train
from ._unet import UNet

__all__ = [
    "Batch",
    "Run",
    "UNet",
    "load_network",
    "load_run",
    "predict",
    "predict_files",
    "prepare",
    "save_network",
    "train",
    "train_folder",
]
