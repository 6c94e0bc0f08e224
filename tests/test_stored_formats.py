"""Files in each format's earlier versions still open. Add to tests/stored/, and change nothing.

version-1 holds two generated discs with scribbles saved by the canvas, the first one's cached
membership, the run that TRAIN made from them, and that run's masks. version-1-half-done holds a
run on the same discs that was stopped after 10 of 20 epochs, and how it ended when left alone.
version-2 holds a planned run on them, stopped after 25 of 50 steps, and the same run finished.

The other version-2 folders each hold a run and a mask that it gave. The one with Muon was stopped
half way through an extension, and its history is how that ended when left alone. The encoder is a
small random one. The volumes were those of tests.learning.scenes.organ.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from rkseg import io, learning
from rkseg._cli import main
from rkseg.learning import _devices
from rkseg.learning._teachers import Teacher

STORED = Path(__file__).parent / "stored" / "version-1"
TRAIN = "train data -o run --size 32 --width 1 --epochs 60 --learning-rate 0.05"
DISC = np.hypot(*(np.indices((32, 32)) - np.reshape([14, 12], (2, 1, 1)))) < 9


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))
    monkeypatch.setenv("RKSEG_CACHE", str(tmp_path / "cache"))


def pixels(path):
    with Image.open(path) as picture:
        return np.array(picture)


def assert_predicts_as_it_did():
    assert main(["predict", "run", "data/images", "-o", "found"]) == 0
    for name in ("0.png", "1.png"):
        assert np.mean(pixels(f"found/{name}") == pixels(f"masks/{name}")) > 0.995


@pytest.mark.parametrize("missing", ["checkpoint.npz", "network.npz"])
def test_a_run_predicts_from_its_network_or_its_checkpoint(missing):
    Path("run", missing).unlink()
    assert_predicts_as_it_did()


def test_a_run_continues_from_its_checkpoint():
    for name in ("network.npz", "history.csv"):
        Path("run", name).unlink()
    assert main(TRAIN.split()) == 0
    assert Path("run/history.csv").read_text() == (STORED / "run/history.csv").read_text()
    assert_predicts_as_it_did()


def test_a_run_that_was_left_half_done_ends_as_it_would_have(monkeypatch):
    monkeypatch.setattr(_devices, "fast_dtype", lambda device: None)  # It began in 32 bits.
    half = STORED.with_name("version-1-half-done")
    shutil.copytree(half / "run", "half")
    assert not learning.load_run("half").finished
    assert main([*TRAIN.split(), "-o", "half", "--epochs", "20"]) == 0
    ours, theirs = (
        (
            np.loadtxt(run / "history.csv", delimiter=",", skiprows=1),
            learning.load_network(run / "network.npz"),
        )
        for run in (Path("half"), half / "finished")
    )
    np.testing.assert_allclose(ours[0], theirs[0], rtol=2e-3)  # Processors round differently.
    torch.testing.assert_close(ours[1]._head.weight, theirs[1]._head.weight, atol=2e-3, rtol=0)


def test_a_planned_run_predicts_and_resumes(monkeypatch):
    monkeypatch.setattr(_devices, "fast_dtype", lambda device: None)
    stored = STORED.with_name("version-2")
    found = learning.load_run(stored / "finished").predict(pixels("data/images/0.png"))
    assert np.mean(found == pixels(stored / "mask.png")) > 0.995
    assert np.mean(found == 1 + DISC) > 0.9
    shutil.copytree(stored / "half-done", "half")
    assert main(["train", "data", "-o", "half"]) == 0
    np.testing.assert_allclose(history("half"), history(stored / "finished"), rtol=0.02)


def history(run):
    return np.loadtxt(Path(run, "history.csv"), delimiter=",", skiprows=1, usecols=(0, 1))


@pytest.mark.parametrize("run", ["muon/half-extended", "preset/finished", "encoder/run"])
def test_runs_of_version_2_predict_as_they_did(run, monkeypatch):
    folder = STORED.parent / f"version-2-{run}"
    monkeypatch.setenv("RKSEG_DINO", str(folder.with_name("encoder")))
    found = learning.load_run(folder).predict(pixels("data/images/0.png"))
    assert np.mean(found == pixels(folder.with_name("mask.png"))) > 0.995


def test_a_run_on_volumes_predicts_as_it_did_but_keeps_a_second_organ():
    folder = STORED.with_name("version-2-volumes")
    run, scan = learning.load_run(folder / "run"), io.read_image(folder / "scan.nii.gz")
    mask = io.read_image(folder / "mask.nii.gz").pixels
    assert np.mean(run.predict(scan) == mask) > 0.999
    assert np.mean(run.predict(np.tile(scan.pixels, 2)) == np.tile(mask, 2)) > 0.99


def test_an_extension_with_muon_resumes_and_keeps_the_network_before_it(monkeypatch):
    monkeypatch.setattr(_devices, "fast_dtype", lambda device: None)
    stored = STORED.with_name("version-2-muon")
    shutil.copytree(stored / "half-extended", "half")
    assert main(["train", "data", "-o", "half", "--extend", "--steps", "50"]) == 0
    np.testing.assert_allclose(history("half"), history(stored), rtol=0.02)
    earlier = learning.load_run("half/earlier/50-steps")
    assert earlier.finished
    assert (
        np.mean(earlier.predict(pixels("data/images/0.png")) == pixels(stored / "mask.png")) > 0.995
    )


def test_a_preset_run_of_version_2_resumes(monkeypatch):
    monkeypatch.setattr(_devices, "fast_dtype", lambda device: None)
    stored = STORED.with_name("version-2-preset")
    shutil.copytree(stored / "half-done", "half")
    assert main(["train", "data", "-o", "half", "--epochs", "40", "--loss", "potts"]) == 0
    np.testing.assert_allclose(history("half"), history(stored / "finished"), rtol=2e-3)


def test_a_cached_membership_is_found(monkeypatch):
    monkeypatch.delattr(Teacher, "_compute")
    image, strokes = pixels("data/images/0.png"), pixels("data/scribbles/0.png").astype(int)
    strokes = np.where(strokes, strokes - 1, 255)
    u = Teacher("paper").membership(image[..., None] / 256, strokes, 2, Path("memberships"))
    assert np.mean(u.argmax(axis=0) == DISC) > 0.9


def test_scribbles_from_the_canvas_segment_their_picture():
    assert main(["segment", "data/images/0.png", "data/scribbles/0.png", "-o", "mask.png"]) == 0
    assert np.mean(pixels("mask.png") == 1 + DISC) > 0.98
