import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch
from PIL import Image
from sklearn.metrics import jaccard_score

from rkseg import learning, simulate
from rkseg._cli import main
from rkseg.datasets import _voc
from rkseg.datasets._folders import training_data
from rkseg.losses import LOSSES

SMALL = ["--size", "32", "--width", "4", "--batch-size", "4", "--learning-rate", "0.02"]
RED, GREEN, BLUE = (255, 0, 0), (0, 200, 0), (0, 0, 255)


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RKSEG_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def save(path, array):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path)


def own_folder(count=8):
    """Discs of class 7 on a ground of class 3, in images of mixed sizes. Returns the masks."""
    rng, masks = np.random.default_rng(0), []
    for n in range(count):
        rows, columns = np.indices((40 + 3 * n, 60 - 2 * n))
        disc = np.hypot(rows - rng.uniform(12, 28), columns - rng.uniform(12, 28)) < 11
        image = 40 + 150 * disc[..., None] + rng.uniform(0, 30, (*disc.shape, 3))
        strokes = simulate.scribbles(disc.astype(int), density=0.06, seed=n)
        save(f"own/images/é {n}.PNG", image.astype(np.uint8))
        save(f"own/scribbles/é {n}.png", np.uint8(3 * (strokes == 0) + 7 * (strokes == 1)))
        masks.append(np.uint8(3 + 4 * disc))
    return masks


def train(*options, run="run"):
    return ["train", "own", "-o", run, *SMALL, *options]


def weights(run):
    return torch.cat(
        [x.flatten() for x in learning.load_network(f"{run}/network.npz").parameters()]
    )


def refused(capsys, command, cause):
    capsys.readouterr()
    assert main(command) == 2
    assert cause in capsys.readouterr().err.splitlines()[-1]


def test_own_folder_without_masks(capsys):
    masks = own_folder()
    Path("own/images/.DS_Store").write_text("x")
    assert main(train("--epochs", "20")) == 0
    assert "took 0 as unlabelled" in capsys.readouterr().err
    assert main(["predict", "run", "own/images", "-o", "found"]) == 0
    found = [np.array(Image.open(f"found/é {n}.png")) for n in range(8)]
    expected = jaccard_score(
        *(np.concatenate([x.ravel() for x in each]) for each in (masks, found)), average="macro"
    )
    assert expected > 0.85
    in_python = learning.load_run("run").predict(np.array(Image.open("own/images/é 3.PNG")))
    np.testing.assert_array_equal(in_python, found[3])

    for n, mask in enumerate(masks):
        save(f"own/masks/é {n}.png", mask)
    capsys.readouterr()
    assert main(["evaluate", "run", "own"]) == 0
    assert json.loads(capsys.readouterr().out)["pooled_miou"] == round(100 * expected, 2)

    tifffile.imwrite("deep.tif", 900 + 3 * np.array(Image.open("own/images/é 0.PNG"), np.uint16))
    assert main(["predict", "run", "deep.tif", "-o", "found"]) == 0
    np.testing.assert_array_equal(Image.open("found/deep.png"), found[0])


@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_trains(loss):
    for n, mask in enumerate(own_folder(4)):
        save(f"own/masks/é {n}.png", mask)
    assert main(train("--epochs", "6", "--loss", loss)) == 0
    history = np.loadtxt("run/history.csv", delimiter=",", skiprows=1)
    assert history[-1, 1] < history[0, 1]


def painted(name, *colours, suffix="png"):
    save(f"own/images/{name}.png", np.full((60, 60), 120, np.uint8))
    layer = np.zeros((60, 60, 3), np.uint8)
    for place, colour in enumerate(colours):
        layer[8 + 24 * place : 16 + 24 * place, 8:48] = colour
    save(f"own/scribbles/{name}.{suffix}", layer)


def test_a_colour_is_one_class_in_every_file():
    painted("a", RED, BLUE)
    painted("b", GREEN, RED)
    painted("c", RED, GREEN, suffix="jpg")
    painted("d")
    painted("e", BLUE, GREEN)
    save("own/images/unmarked.png", np.zeros((9, 9), np.uint8))
    data = training_data(Path("own"), None)
    assert [label.colour for label in data.classes] == [BLUE, GREEN, RED]
    rows = [s.scribbles[[12, 36, 55], 20].tolist() for s in data.samples]
    assert rows == [[2, 0, 255], [1, 2, 255], [2, 1, 255], [255] * 3, [0, 1, 255]]
    assert data.notes == ("1 more without scribbles, for --loss consistency only",)


def labelme(name, *labels):
    save(f"own/images/{name}.png", np.zeros((30, 30), np.uint8))
    shapes = [
        {"label": label, "shape_type": "point", "points": [[5, 5 + 10 * place]]}
        for place, label in enumerate(labels)
    ]
    Path("own/scribbles").mkdir(exist_ok=True)
    Path(f"own/scribbles/{name}.json").write_text(json.dumps({"shapes": shapes}))


def test_a_name_is_one_class_in_every_file():
    labelme("a", "dog", "background")
    labelme("b", "cat", "dog")
    data = training_data(Path("own"), None)
    assert [label.name for label in data.classes] == ["background", "cat", "dog"]
    assert [s.scribbles[[5, 15], 5].tolist() for s in data.samples] == [[2, 0], [1, 2]]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda: os.remove("own/images/é 1.PNG"), "has no image"),
        (lambda: shutil.copy("own/images/é 1.PNG", "own/images/é 1.jpg"), "share a name"),
        (lambda: shutil.rmtree("own/scribbles"), "is missing"),
        (lambda: Path("own/scribbles/é 1.png").write_bytes(b""), "it is empty"),
        (lambda: save("own/images/é 1.PNG", np.eye(9, dtype=np.uint8)), "must be one size"),
        (lambda: painted("x", RED, BLUE), "cannot be matched"),
        (lambda: shutil.rmtree("own"), "is not a folder"),
    ],
)
def test_a_bad_folder_leaves_no_run(capsys, spoil, cause):
    own_folder(2)
    spoil()
    refused(capsys, train(), cause)
    assert not Path("run").exists()


def test_refusals_around_a_run(capsys):
    masks = own_folder(4)
    refused(capsys, train("--epochs", "0"), "--epochs is 0")
    refused(capsys, train(run="own"), "is not a run")
    refused(capsys, ["predict", "own", "own/images", "-o", "found"], "has no run.json")
    assert main(train("--epochs", "1")) == 0
    refused(capsys, train("--epochs", "2"), "started with epochs 1")
    refused(capsys, ["predict", "run", "own/images", "-o", "own/images"], "another folder")
    refused(capsys, ["predict", "run", "run/run.json", "-o", "found"], "cannot read")
    assert not Path("found").exists()
    save("own/masks/é 0.png", masks[0] // 7)
    refused(capsys, ["evaluate", "run", "own"], "it holds 0, and the run's classes are 3, 7")
    save("own/masks/é 0.png", np.where(masks[0] == 7, 255, masks[0]))
    refused(capsys, ["evaluate", "run", "own"], "which means ignore")
    os.remove("own/scribbles/é 3.png")
    refused(capsys, train("--epochs", "1"), "other data")
    description = Path("run/run.json")
    description.write_text(description.read_text().replace('"version": 3', '"version": 4'))
    refused(capsys, ["evaluate", "run", "own"], "upgrade rkseg")


def test_a_killed_run_ends_as_if_it_had_not_stopped():
    own_folder()
    command = [sys.executable, "-m", "rkseg", *train("--epochs", "40")]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not Path("run/checkpoint.npz").exists():
            time.sleep(0.005)
        process.kill()
    assert not Path("run/network.npz").exists()
    assert main(["predict", "run", "own/images", "-o", "early"]) == 0
    subprocess.run(command, check=True)
    subprocess.run([*command, "-o", "whole"], check=True)
    assert torch.equal(weights("run"), weights("whole"))
    assert Path("run/history.csv").read_text() == Path("whole/history.csv").read_text()


def torchrun(*command):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    launcher += ["--master-addr", "127.0.0.1", "--master-port", port]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    options = {"env": environment, "stdout": subprocess.PIPE, "text": True, "timeout": 300}
    return subprocess.run([*launcher, *command], check=True, **options).stdout


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")


@on_linux
def test_torchrun_with_two_processes():
    own_folder()
    assert torchrun("-m", "rkseg", *train("--epochs", "8")).count("trained 8 epochs") == 1
    history = np.loadtxt("run/history.csv", delimiter=",", skiprows=1)
    assert history[-1, 1] < 0.7 * history[0, 1]


@on_linux
def test_torchrun_with_a_plan():
    masks = own_folder()
    options = ["--minutes", "0.02", "--width", "4", "--batch-size", "3"]
    assert torchrun("-m", "rkseg", "train", "own", "-o", "run", *options).count("trained") == 1
    run = learning.load_run("run")
    assert run.finished
    assert run.predict(np.array(Image.open("own/images/é 0.PNG"))).shape == masks[0].shape


SHARED = """
import torch
from rkseg import learning, losses
from rkseg.learning import _devices

def fit():
    torch.manual_seed(0)
    u = torch.rand(10, 2, 6, 6).softmax(dim=1)
    data = learning.Batch(torch.rand(10, 3, 6, 6), u.argmax(dim=1), u)
    network = torch.nn.Conv2d(3, 2, 3, padding=1)
    loss = lambda z, batch: losses.potts(z.softmax(dim=1), batch.memberships, lam=0.3, sigma=1)
    options = {"batch_size": 5, "learning_rate": 0.1, "mixed_precision": False, "progress": False}
    history = learning.train(network, data, loss, epochs=4, **options)
    return network.weight, torch.tensor([epoch["loss"] for epoch in history])

alone = fit()
with _devices.joined():
    assert _devices.rank_and_count()[1] == 2
    torch.testing.assert_close(fit(), alone)
print("same")
"""


@on_linux
def test_two_processes_take_the_steps_of_one():
    """Batches of five are shared unevenly. Without batch normalisation, nothing else differs."""
    Path("shared.py").write_text(SHARED)
    assert torchrun("shared.py").count("same") == 2


def test_the_papers_preset_takes_some_steps():
    own_folder(2)
    options = ["--preset", "paper", "--epochs", "1", "--batch-size", "1", "--size", "32"]
    assert main(["train", "own", "-o", "run", *options]) == 0
    start = torch.cat([x.flatten() for x in learning.UNet(width=64).parameters()])
    assert round(len(start) / 1e6) == 31
    assert 1.5e-4 < (weights("run") - start).abs().max() < 2.5e-4  # Two steps of Adam at 1e-4.


def test_voc_sample(data_folder, capsys):
    shutil.copytree(Path(data_folder, "voc_sample"), "voc", copy_function=shutil.copyfile)
    marked = {
        s.name[:-4]: set(np.unique(s.scribbles)) - {255}
        for s in _voc.training_data(Path("voc")).samples
    }
    assert len(marked) == 9
    assert marked["2007_000032"] == {0, 1, 15}  # From a PNG: an aeroplane and people.
    assert marked["2007_000175"] == {0, 17}  # From XML: grass and sheep.
    assert marked["2007_000243"] == {0, 1}  # Sky and "plane".

    Path("voc/ImageSets/Segmentation").mkdir(parents=True)
    Path("voc/ImageSets/Segmentation/val.txt").write_text("2007_000033\n")
    assert main(["train", "voc", "-o", "run", *SMALL, "--epochs", "2"]) == 0
    assert "8 images" in capsys.readouterr().err
    assert learning.predict(learning.load_network("run/network.npz"), np.eye(9)).shape[0] == 21
    assert main(["evaluate", "run", "voc"]) == 0
    assert json.loads(capsys.readouterr().out)["images"] == 1


def test_a_voc_folder_without_scribbles_gets_simulated_ones(data_folder):
    for part in ("JPEGImages", "SegmentationClassAug"):
        shutil.copytree(Path(data_folder, "voc_sample", part), Path("voc", part))
    Path("voc/ImageSets/Segmentation").mkdir(parents=True)
    Path("voc/ImageSets/Segmentation/val.txt").write_text("2007_000033\n")
    found = _voc.training_data(Path("voc"))
    (sample,) = found.samples
    assert (sample.name, found.notes) == ("2007_000032.jpg", ("simulated scribbles",))
    assert set(np.unique(sample.mask)) - {255} == {0, 1, 15}
    assert main(["train", "voc", "-o", "run", *SMALL, "--epochs", "1"]) == 0


def test_ecssd(data_folder, capsys):
    options = ["--size", "20", "--width", "4", "--epochs", "2", "--loss", "pce"]
    assert main(["train", "ecssd", "-o", "run", *options]) == 0
    assert "700 images; simulated scribbles" in capsys.readouterr().err
    assert main(["evaluate", "run", "ecssd"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["images"] == 100
    assert scores["pooled_miou"] > 45  # An empty mask scores under 40.
