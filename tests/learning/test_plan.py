from dataclasses import replace

import numpy as np
import pytest

from rkseg import datasets, learning
from rkseg.datasets import Sample
from rkseg.learning._plan import Regime
from rkseg.learning._planning import make_plan
from rkseg.learning._survey import RADII, Survey, survey
from tests.learning.scenes import cells, organ


def plan_for(samples, classes=2, **given):
    return make_plan(survey(samples, classes), given)


def far_strokes(thin):
    """A line or a half plane, with the background's stroke far from it."""
    image, strokes = np.random.default_rng(0).normal(0, 0.05, (400, 400)), np.full((400, 400), 255)
    image[299 if thin else 200 : 301 if thin else 400] += 1
    strokes[300, 50:350], strokes[60, 50:350] = 1, 0
    return [Sample("a", image, None, strokes)]


def test_large_objects_are_shrunk_and_a_thin_one_is_not_however_far_the_strokes_lie():
    assert plan_for(far_strokes(thin=False)).regime is Regime.SCENES
    thin = plan_for(far_strokes(thin=True))
    assert (thin.regime, thin.shrink) == (Regime.SMALL_OBJECTS, 1)


def test_the_learned_kernel_teaches_only_the_default_loss_on_scenes_and_the_plan_says_so():
    scenes, encoder = far_strokes(thin=False), {"encoder": "dinov2"}
    taught = plan_for(scenes, **encoder)
    assert taught.teacher.method == "dino"
    assert "trained on DUTS's and VOC's masks" in str(taught)
    others = [
        plan_for(scenes),
        plan_for(scenes, loss="pseudo-label", **encoder),
        plan_for(far_strokes(thin=True), loss="edge-potts-taught", **encoder),
    ]
    assert {plan.teacher.method for plan in others} == {"default"}
    assert plan_for(scenes, loss="potts", **encoder).teacher.method == "paper"


@pytest.mark.parametrize(("classes", "stands_out"), [(2, True), (5, True), (21, False)])
def test_one_thin_class_sets_the_resolution_unless_there_are_many_others(classes, stands_out):
    contrasts = {k: [np.full(len(RADII), 1.0 if k == 1 else 0.1)] for k in range(classes)}
    assert Survey(np.ones(classes), contrasts=contrasts).contrast(4) == (1 if stands_out else 0.1)


def test_steps_grow_far_more_slowly_than_the_set():
    few, many = (plan_for([cells(0)] * count).cycles[0] for count in (12, 300))
    assert 1000 < few < many < 4 * few


def test_without_mirroring_nothing_is_turned_far():
    plan = plan_for([cells(0)], mirror=False)
    assert not plan.mirror
    assert not plan.turn


@pytest.mark.usefixtures("data_folder")
def test_public_sets_get_the_plans_that_suit_them():
    assert plan_for(datasets.load_gulshan("tune")[:6]).regime is Regime.SCENES
    hearts = plan_for(datasets.load_acdc(2)[:6], classes=4)
    assert (hearts.regime, hearts.shrink) == (Regime.LARGE_OBJECTS, 1)


def with_a_slip(sample):
    strokes = sample.scribbles.copy()
    strokes[0, :3] = 2
    return replace(sample, scribbles=strokes)


@pytest.mark.parametrize(
    ("samples", "options", "cause"),
    [
        (
            [cells(0), replace(cells(1), image=np.ones((72, 80, 4)))],
            {},
            "cells 0 has 1 and cells 1 has 4",
        ),
        ([replace(organ(0), image=np.ones((5, 40, 48)))], {}, "must be one size"),
        ([with_a_slip(cells(0))], {}, "class 2 has 3 scribbled pixels"),
        ([cells(0)], {"minutes": 0}, "minutes is 0"),
        ([cells(0)], {"minutes": 1, "steps": 1}, "give one of them"),
        ([cells(0)], {"minutes": 1, "size": 32}, "for planned runs"),
        ([cells(0)], {"extend": True}, "holds none"),
        ([cells(0)], {"encoder": "other"}, "choose one of"),
        ([organ(0)], {"preset": "small"}, "is a volume"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(tmp_path, samples, options, cause):
    with pytest.raises(ValueError, match=cause):
        learning.train_folder(samples, tmp_path / "new" / "run", progress=False, **options)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "options",
    [{"batch_size": 10**8}, {"width": 10**4}, {"width": 10**12, "epochs": 1}, {"size": 10**6}],
)
def test_a_run_too_large_for_memory_is_refused_before_it_takes_any(
    tmp_path, options, little_memory
):
    samples, train = [cells(0)], learning.train_folder
    with little_memory(), pytest.raises(ValueError, match="GB of memory"):
        train(samples, tmp_path / "run", progress=False, **options)
    assert not any(tmp_path.iterdir())
