"""An HDF5 file of several arrays, taken as several images."""

import io
from contextlib import suppress
from pathlib import Path

from ._arrays import array_names
from ._files import opened


def images_in(path: Path) -> list[Path]:
    """Each array as ``file.h5:name``. Any other file is one image, and its reader may object."""
    import h5py

    with suppress(OSError), h5py.File(path, "r", locking=False) as file:
        if len(names := array_names(file)) > 1:
            return [Path(f"{path}:{name}") for name in names]
    return [path]


def hdf5_alone(path: Path) -> bytes:
    """An HDF5 file that holds only the array ``file.h5:name``, with its spacing and axis labels."""
    import h5py

    buffer = io.BytesIO()
    with (
        opened(path) as (stream, name),
        h5py.File(stream, "r") as source,
        h5py.File(buffer, "w") as target,
    ):
        source.copy(name, target, "image")
    return buffer.getvalue()
