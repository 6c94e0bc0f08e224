"""Any small label array, written in any format that can hold it, reads back equal."""

import shutil
from pathlib import Path

import h5py
import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

from rkseg import io
from rkseg.io import read_mask
from rkseg.io._guard import check_replaceable

STORED = Path(__file__).parents[1] / "stored" / "masks-1"


def by_pillow(path):
    with Image.open(path) as picture:
        return np.array(picture)


def by_h5py(path):
    with h5py.File(path) as file:
        return file["mask"][()]


READERS = {
    ".png": by_pillow,
    ".tif": tifffile.imread,
    ".npy": np.load,
    ".nii": lambda path: np.asarray(nibabel.load(path, mmap=False).dataobj).T,
    ".nii.gz": lambda path: np.asarray(nibabel.load(path).dataobj).T,
    ".nrrd": lambda path: nrrd.read(str(path), index_order="C")[0],
    ".h5": by_h5py,
}
PICTURES = arrays.array_shapes(min_dims=2, max_dims=2, max_side=9)
VOLUMES = arrays.array_shapes(min_dims=3, max_dims=3, min_side=2, max_side=5)


@pytest.mark.parametrize("suffix", READERS)
@given(data=st.data(), spaced=st.booleans())
def test_round_trip(tmp_path_factory, suffix, data, spaced):
    dtypes = st.sampled_from(["u1"] if suffix == ".png" else ["u1", "i1", "u2", "i4", "u4", "i8"])
    labels = data.draw(arrays.arrays(dtypes, PICTURES if suffix == ".png" else PICTURES | VOLUMES))
    image = io.Image(np.ones(labels.shape), (3.0, 0.5, 2.0)[-labels.ndim :] if spaced else None)
    io.write_mask(path := tmp_path_factory.getbasetemp() / f"mask{suffix}", labels, like=image)
    np.testing.assert_array_equal(READERS[suffix](path).reshape(labels.shape), labels)
    assert read_mask(path).pixels.tolist() == labels.tolist()
    assert io.read_scribbles(path, image, unlabelled=0).values.tolist() == labels.tolist()


@pytest.mark.parametrize("suffix", [".png", ".tif", ".npy", ".nii", ".nii.gz", ".nrrd"])
@given(place=st.integers(0, 400), byte=st.none() | st.integers(0, 255))
def test_a_damaged_header_gives_a_result_or_names_the_file(tmp_path_factory, suffix, place, byte):
    image = io.Image(np.ones((9, 9)), (1.0, 2.0))
    io.write_mask(path := tmp_path_factory.getbasetemp() / f"bad{suffix}", np.eye(9), like=image)
    content = path.read_bytes()
    rest = b"" if byte is None else bytes([byte]) + content[place + 1 :]
    path.write_bytes(content[:place] + rest)
    try:
        outcome = str(io.read_scribbles(path, image, unlabelled=0).values.shape)
    except ValueError as error:
        outcome = str(error)
    assert outcome == "(9, 9)" or str(path) in outcome


@pytest.mark.parametrize("suffix", [suffix for suffix in READERS if suffix != ".nii"])
def test_a_stored_mask_opens_and_is_still_known_as_a_commands(tmp_path, suffix):
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    path = Path(shutil.copy(STORED / f"mask{suffix}", tmp_path / "masks"))
    assert read_mask(path).pixels.tolist() == [[1, 1, 7], [1, 7, 7]]
    check_replaceable([path], overwrite=False)


@pytest.mark.parametrize("suffix", [suffix for suffix in READERS if suffix != ".png"])
@pytest.mark.parametrize("shape", [(1, 3, 4), (3, 1, 4)])
def test_a_volume_one_voxel_thick(tmp_path, suffix, shape):
    io.write_mask(path := tmp_path / f"mask{suffix}", labels := np.arange(12).reshape(shape))
    assert io.read_scribbles(path, np.ones(shape), unlabelled=0).values.tolist() == labels.tolist()


@pytest.mark.parametrize("suffix", [suffix for suffix in READERS if suffix != ".nii"])
def test_a_stored_mask_keeps_its_classes(suffix):
    classes = read_mask(STORED / f"named{suffix}").areas
    assert {(c.value, c.name): area for c, area in classes.items()} == {
        (1, "air"): 3,
        (7, "côte"): 3,
    }
