import re
from pathlib import Path

import numpy as np
import pandas as pd

from rkseg.book import RESULTS, Experiment

README = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")


def test_the_readmes_figures_are_the_stored_ones():
    compared = pd.read_csv(RESULTS / "compare_summary.csv", index_col=["data", "method"])
    photos, scans = compared.loc["gulshan"], compared.loc["acdc"]
    cardiac = np.mean([Experiment(f"acdc-{fold}").means["default"] for fold in range(1, 6)]) / 100
    planned = {name: Experiment(name).means["default"] / 100 for name in ("nuclei", "retina")}
    encoder = Experiment("ecssd-encoder").means
    scratch, study = Experiment("ecssd").means, Experiment("study-scratch", "duts")
    stored = [
        f"On {photos.images['default']} photographs",
        f"{photos.score['default']:.2f} mIoU to a tuned GrabCut's {photos.score['grabcut']:.2f}",
        f"is {photos.time_ratio['grabcut']:.0f} times as fast",
        f"scores {photos.score['dino']:.2f}, and SAM 2.1 {photos.score['sam']:.2f}",
        f"in {photos.dino_time_ratio['sam']:.0f} times as long",
        f"On {scans.images['default']} cardiac MRI volumes",
        f"the default scores {scans.score['default']:.2f}",
        f"walker's {scans.score['random_walker']:.2f}",
        f"{cardiac:.2f} Dice over five folds",
        f"scores {encoder['default']:.1f}, where full masks give {encoder['ce']:.1f}",
        f"{planned['nuclei']:.2f} on nuclei and {planned['retina']:.2f} on retinas",
        f"{scratch['default']:.1f} pooled mIoU, where full masks give {scratch['ce']:.1f}",
        f"{study.lead('potts', 'pce').mean:.1f} points above partial cross-entropy",
        f"{study.lead('ce', 'potts').mean:.1f} below full masks",
    ]
    text = " ".join(README.split("## Results and limits")[1].split("##")[0].split())
    for phrase in stored:
        assert phrase in text
        text = text.replace(phrase, "")
    assert not re.findall(r"\d\.\d", text)  # No figure is left unchecked.

    assert Experiment("study-encoder").lead("potts-quarter", "pce-quarter").verdict == "worse"
    assert Experiment("study-voc").lead("potts", "pce").verdict == "worse"
    assert Experiment("voc").lead("default", "pce").mean < 0
    assert photos.dino_lead_low["sam"] < 0 < photos.dino_lead["sam"]
    assert photos.lead_low["grabcut"] < 0 < photos.lead["grabcut"]
    forest = compared.xs("forest", level="method")
    assert abs(forest.lead["nuclei"]) < 0.015
    assert forest.time_ratio["nuclei"] > 2
    thin = forest.loc[["cracks", "membranes", "retina"]]
    assert thin.lead.max() < 0 < thin.lead_high.min()
