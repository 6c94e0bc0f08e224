import csv
import json
import shutil
from dataclasses import replace

import nrrd
import numpy as np
import pytest
import torch
import transformers
from filelock import FileLock
from PIL import Image

from rkseg import learning, metrics
from rkseg.learning import _fit
from tests.learning.scenes import cells

CELLS = [cells(seed) for seed in range(4)]
QUICK = {"steps": 60, "width": 4, "batch_size": 4, "learning_rate": 0.02, "progress": False}


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RKSEG_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planned") / "run"
    learning.train_folder(CELLS, folder, **QUICK)
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def weights(folder):
    state = learning.load_network(folder / "network.npz").state_dict()
    return torch.cat([x.flatten() for x in state.values()])


def history(folder):
    return list(csv.DictReader((folder / "history.csv").read_text().splitlines()))


def stop_at(monkeypatch, last):
    take_step = _fit.take_step

    def until(stepper, batches, loss, plan, step):
        if step == last:
            monkeypatch.setattr(_fit, "take_step", take_step)
            raise KeyboardInterrupt
        take_step(stepper, batches, loss, plan, step)

    monkeypatch.setattr(_fit, "take_step", until)


def test_it_finds_unmarked_cells_whatever_the_scale_and_the_hot_pixels(finished):
    run, new = learning.load_run(finished), cells(9, (100, 130))
    found = run.predict(new.image)
    assert metrics.dice(found, new.mask)[1] > 0.85
    spoilt = new.image / 7 - 20
    spoilt[5, 5], spoilt[50, 60] = 65535, -3.4e38
    assert np.mean(run.predict(spoilt) == found) > 0.999
    network = learning.load_network(finished / "network.npz")
    np.testing.assert_array_equal(learning.predict(network, new.image).argmax(axis=0), found)


def test_it_reports_as_it_goes(finished):
    rows = history(finished)
    assert [row["step"] for row in rows] == ["20", "40", "60"]
    assert float(rows[-1]["held_back_accuracy"]) > 0.9
    assert {"curve.png", "previews.png"} < {path.name for path in finished.iterdir()}


def test_a_stopped_run_ends_as_if_it_had_not(finished, tmp_path, monkeypatch):
    stop_at(monkeypatch, 30)
    with pytest.raises(KeyboardInterrupt):
        learning.train_folder(CELLS, tmp_path / "run", **QUICK)
    assert "20 of 60 steps" in repr(learning.load_run(tmp_path / "run"))
    assert learning.train_folder(CELLS, tmp_path / "run", progress=False).finished
    assert torch.equal(weights(tmp_path / "run"), weights(finished))
    assert history(tmp_path / "run") == history(finished)


def test_a_run_with_an_encoder_and_consistency_resumes_exactly(tmp_path, monkeypatch):
    """Both draw random numbers of their own: for dropout, and for the pasted rectangles."""
    config = transformers.Dinov2Config(
        patch_size=14, hidden_size=24, num_hidden_layers=1, num_attention_heads=2
    )
    transformers.Dinov2Model(config).save_pretrained(tmp_path / "encoder")
    monkeypatch.setenv("RKSEG_DINO", str(tmp_path / "encoder"))
    options = QUICK | {"steps": 30, "loss": "consistency", "encoder": "dinov2"}
    learning.train_folder(CELLS, tmp_path / "whole", **options)
    stop_at(monkeypatch, 20)
    with pytest.raises(KeyboardInterrupt):
        learning.train_folder(CELLS, tmp_path / "run", **options)
    learning.train_folder(CELLS, tmp_path / "run", **options)
    assert torch.equal(weights(tmp_path / "run"), weights(tmp_path / "whole"))


def test_images_without_scribbles_teach_by_consistency_and_one_that_is_unfit_is_named(
    tmp_path, capsys
):
    for kind in ("images", "scribbles"):
        (tmp_path / kind).mkdir()
    Image.fromarray(CELLS[0].image).save(tmp_path / "images/a.png")
    Image.fromarray(CELLS[0].scribbles).save(tmp_path / "scribbles/a.png")

    def trained(name, loss="consistency", **options):
        learning.train_folder(
            tmp_path, tmp_path / name, loss=loss, **QUICK | {"steps": 10} | options
        )
        return weights(tmp_path / name)

    alone, default_alone = trained("alone"), trained("default alone", loss=None)
    (tmp_path / "images/damaged.png").write_bytes(b"Not a picture")
    assert torch.equal(trained("damaged", progress=True), alone)
    assert "damaged.png" in capsys.readouterr().err
    Image.fromarray(CELLS[1].image).save(tmp_path / "images/b.png")
    assert not torch.equal(trained("more"), alone)
    assert torch.equal(trained("default more", loss=None), default_alone)


def test_minutes_become_steps_once(tmp_path, monkeypatch):
    options = QUICK | {"steps": None, "minutes": 1e-9}
    learning.train_folder(CELLS, tmp_path / "run", **options)
    assert json.loads((tmp_path / "run/run.json").read_text())["plan"]["cycles"] == [1]
    monkeypatch.delattr(_fit, "steps_in")
    assert learning.train_folder(CELLS, tmp_path / "run", **options).finished
    with pytest.raises(ValueError, match="started with minutes 1e-09, and now has minutes 2"):
        learning.train_folder(CELLS, tmp_path / "run", minutes=2)


def test_a_run_that_began_grey_takes_colour(finished, copy):
    new = cells(9)
    tinted = replace(new, image=new.image[..., None] + np.array([-30, 0, 30]))
    before = learning.load_run(finished).predict(new.image)
    np.testing.assert_array_equal(learning.load_run(finished).predict(tinted.image), before)
    after = learning.train_folder([*CELLS, tinted], copy, extend=True, steps=1, progress=False)
    assert np.mean(after.predict(new.image) == before) > 0.98


def test_an_extension_takes_new_scribbles_and_resumes(finished, copy, monkeypatch):
    more, options = [*CELLS, cells(5)], {"extend": True, "steps": 30, "progress": False}
    stop_at(monkeypatch, 80)
    with pytest.raises(KeyboardInterrupt):
        learning.train_folder(more, copy, **options)
    assert torch.equal(weights(copy), weights(finished))
    assert "90 of 90 steps" in repr(learning.train_folder(more, copy, **options))
    assert history(copy)[:3] == history(finished)
    assert not torch.equal(weights(copy), weights(finished))


def test_every_finished_network_is_kept_and_a_slip_can_be_undone(finished, copy):
    slip = [replace(x, scribbles=np.where(x.scribbles < 2, x.scribbles ^ 1, 255)) for x in CELLS]
    new, options = cells(9), {"extend": True, "progress": False}
    spoilt = learning.train_folder(slip, copy, steps=30, **options)
    assert metrics.dice(spoilt.predict(new.image), new.mask)[1] < 0.2
    second = (copy / "network.npz").read_bytes()
    learning.train_folder(slip, copy, steps=1, **options)
    assert (copy / "earlier/90-steps/network.npz").read_bytes() == second
    earlier = copy / "earlier/60-steps"
    assert (earlier / "network.npz").read_bytes() == (finished / "network.npz").read_bytes()
    assert learning.load_run(earlier).finished
    mended = learning.train_folder(CELLS, earlier, steps=5, **options)
    assert metrics.dice(mended.predict(new.image), new.mask)[1] > 0.8


@pytest.mark.parametrize(
    ("data", "options", "total"),
    [(CELLS, {"steps": 5}, 90), (CELLS, {}, 160), (CELLS[1:], {"steps": 7}, 92)],
    ids=["another length", "no length", "other strokes"],
)
def test_a_stopped_extension_goes_on_as_it_is_told(copy, monkeypatch, data, options, total):
    stop_at(monkeypatch, 90)  # Its last checkpoint is at 85.
    with pytest.raises(KeyboardInterrupt):
        learning.train_folder(CELLS, copy, extend=True, steps=100, progress=False)
    run = learning.train_folder(data, copy, extend=True, progress=False, **options)
    assert run.progress == f"{total} of {total} steps"
    assert history(copy)[-1]["step"] == str(total)
    assert [path.name for path in (copy / "earlier").iterdir()] == ["60-steps"]


def test_a_first_run_that_was_stopped_takes_new_strokes_too(tmp_path, monkeypatch):
    stop_at(monkeypatch, 30)
    with pytest.raises(KeyboardInterrupt):
        learning.train_folder(CELLS, tmp_path / "run", **QUICK)
    with pytest.raises(ValueError, match="extend the run on them"):
        learning.train_folder(CELLS[1:], tmp_path / "run", **QUICK)
    run = learning.train_folder(CELLS[1:], tmp_path / "run", extend=True, steps=3, progress=False)
    assert run.progress == "23 of 23 steps"


def test_a_run_that_has_collapsed_says_so_and_a_good_one_does_not(finished, tmp_path, capsys):
    options = QUICK | {"loss": "gated-crf", "weight": 1e6}
    learning.train_folder(CELLS, tmp_path / "run", **options)
    assert "training has failed" in capsys.readouterr().err
    assert "of the strokes of class" in learning.load_run(tmp_path / "run").failure
    assert learning.load_run(finished).failure is None


def test_running_out_of_memory_is_a_memory_error(tmp_path):
    def greedy(logits, batch):
        return torch.empty(2**60, dtype=torch.uint8)

    with pytest.raises(MemoryError):
        learning.train_folder(CELLS[:1], tmp_path / "run", loss=greedy, **QUICK)


@pytest.mark.parametrize("options", [QUICK | {"steps": 1}, {"size": 17, "width": 1, "epochs": 1}])
def test_a_finished_network_is_never_overwritten(tmp_path, options):
    folder = tmp_path / "run"
    learning.train_folder(CELLS, folder, **options)
    before = weights(folder)
    relit = [replace(CELLS[0], image=CELLS[0].image[::-1]), *CELLS[1:]]
    with pytest.raises(ValueError, match="images or scribbles have changed"):
        learning.train_folder(relit, folder, **options)
    with FileLock(folder / ".lock"), pytest.raises(ValueError, match="another command"):
        learning.train_folder(CELLS, folder, **options)
    (folder / "checkpoint.npz").unlink()
    with pytest.raises(ValueError, match="overwrite it"):
        learning.train_folder(CELLS, folder, **options)
    assert torch.equal(weights(folder), before)


def test_a_cache_that_cannot_be_written_costs_nothing_but_time(tmp_path):
    (tmp_path / "cache").write_text("A file, where the folder should be")
    options = QUICK | {"steps": 1, "loss": "edge-potts-taught"}
    assert learning.train_folder(CELLS, tmp_path / "run", **options).finished


def test_an_encoder_is_trained_on_and_comes_back_with_its_run(tmp_path, monkeypatch):
    config = transformers.Dinov2Config(
        patch_size=14, hidden_size=24, num_hidden_layers=1, num_attention_heads=2
    )
    for name, seed in (("ours", 0), ("other", 1)):
        torch.manual_seed(seed)
        transformers.Dinov2Model(config).save_pretrained(tmp_path / name)
    monkeypatch.setenv("RKSEG_DINO", str(tmp_path / "ours"))
    run = learning.train_folder(CELLS, tmp_path / "run", encoder="dinov2", **QUICK)
    new, network = cells(9, (61, 243)), learning.load_network(tmp_path / "run/network.npz")
    v = learning.predict(network, new.image)
    np.testing.assert_array_equal(v.argmax(axis=0), run.predict(new.image))
    assert metrics.dice(v.argmax(axis=0), new.mask)[1] > 0.8
    monkeypatch.setenv("RKSEG_DINO", str(tmp_path / "other"))
    assert abs(learning.predict(network, new.image) - v).max() > 0.01


def test_an_extension_follows_the_names_when_their_numbers_change(tmp_path):
    def project(numbers):
        names = dict(zip(numbers, ("ground", "cell"), strict=True))
        fields = {"Name": names.get, "LabelValue": str, "Layer": lambda value: "0"}
        header = {f"Segment{v - 1}_{key}": f(v) for v in (1, 2) for key, f in fields.items()}
        for kind in ("images", "scribbles"):
            (tmp_path / kind).mkdir(exist_ok=True)
        for n, sample in enumerate(CELLS):
            nrrd.write(f"{tmp_path}/images/{n}.nrrd", sample.image.T)
            strokes = np.select([sample.scribbles == 0, sample.scribbles == 1], numbers)
            nrrd.write(f"{tmp_path}/scribbles/{n}.seg.nrrd", np.uint8(strokes).T, dict(header))
        return tmp_path

    learning.train_folder(project((1, 2)), tmp_path / "run", **QUICK | {"steps": 2})
    run = learning.train_folder(project((2, 1)), tmp_path / "run", extend=True, **QUICK)
    cell = next(label.value for label in run.classes if label.name == "cell")
    assert metrics.dice(run.predict(cells(9).image) == cell, cells(9).mask)[1] > 0.8
