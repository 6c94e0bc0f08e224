"""Train the weights that ``method="dino"`` ships with, and write them into the package.

    python -m benchmarks.learned_kernel DATA STORE

DATA holds DUTS-TR (Wang et al., 2017) and VOCdevkit/VOC2007 (Everingham et al., 2010), unpacked
from their authors' archives. RKSEG_DATA must hold Gulshan, Graz and ECSSD, so that their
photographs can be kept out. STORE gets 1.6 GB of features, and the checkpoint, from which an
interrupted run resumes.
"""

import argparse
from pathlib import Path

from safetensors.torch import save

from rkseg._base.atomic import write_atomically
from rkseg._methods.kernel_network import WEIGHTS

from .pictures import prepare
from .training import train

STEPS = 4000

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=Path)
    parser.add_argument("--steps", type=int, default=STEPS)
    options = parser.parse_args()

    prepare(options.data, options.store)
    network = train(options.store, options.steps)
    weights = {name: w.half().contiguous() for name, w in network.state_dict().items()}
    notes = {
        "trained_on": "full masks of DUTS-TR and PASCAL VOC 2007, with simulated strokes",
        "pictures": str(len(list(options.store.glob("*.npz")))),
        "steps": str(options.steps),
    }
    write_atomically({WEIGHTS: save(weights, notes)})
