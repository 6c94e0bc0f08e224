import csv
import json
from pathlib import Path

import nibabel
import numpy as np
import pytest
from PIL import Image

from rkseg._cli import main

SQUARE = np.pad(np.ones((10, 10), np.uint8), 10)


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("found", "true"):
        Path(name).mkdir()


def save(name, found, true):
    for folder, labels in (("found", found), ("true", true)):
        Image.fromarray(labels).save(f"{folder}/{name}.png")


def scored(capsys, *options):
    assert main(["score", "found", "true", *options]) == 0
    out, err = capsys.readouterr()
    return json.loads(out), err


@pytest.mark.parametrize(("ours", "theirs"), [(1, 1), (1, 255), (255, 255), (7, 7)])
def test_by_hand(capsys, ours, theirs):
    save("=shifted", ours * np.roll(SQUARE, 2, axis=0), theirs * SQUARE)
    save("missed", 0 * SQUARE, theirs * SQUARE)
    Image.fromarray(SQUARE).save("found/extra.png")
    scores, said = scored(capsys, "--csv", "scores.csv")
    assert (scores["images"], scores["foreground_dice"], scores["hd95"]) == (2, 40, 2)
    assert scores["per_case"] == {"=shifted.png": 80, "missed.png": 0}
    assert scores["pooled_macc"] == round(50 * (80 / 200 + 1580 / 1600), 2)
    assert "left out 1 masks" in said
    rows = [*csv.reader(Path("scores.csv").read_text().splitlines())]
    k = "7" if ours == 7 else "1"
    assert (rows[2], rows[4]) == (["'=shifted.png", k, "80.0", "2.0"], ["missed.png", k, "0.0", ""])


def test_ignored_pixels_count_for_nothing(capsys):
    truth = SQUARE.copy()
    truth[:3] = 255
    save("a", np.minimum(truth, 1), truth)
    assert scored(capsys)[0]["per_class"]["1"] == {"dice": 100, "hd95": 0}


def test_distances_are_in_the_files_unit(capsys):
    for folder, place in (("found", 1), ("true", 2)):
        volume = np.zeros((30, 30, 5), np.uint8)
        volume[..., place] = SQUARE
        nibabel.save(nibabel.Nifti1Image(volume, np.diag([1, 1, 6, 1])), f"{folder}/a.nii.gz")
    assert scored(capsys)[0]["hd95"] == 6


def test_other_numbers_and_sizes_are_named(capsys):
    save("a", 2 * SQUARE, SQUARE)
    assert "number their classes alike" in scored(capsys)[1]
    save("a", SQUARE[1:], SQUARE)
    assert main(["score", "found", "true"]) == 2
    assert "must be one size" in capsys.readouterr().err
