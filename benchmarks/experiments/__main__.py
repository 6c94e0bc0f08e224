"""Run the experiments with `rkseg train`, or some of them.

    python -m benchmarks.experiments [EXPERIMENT ...] [--methods NAME ...] [--seeds N ...]

Rows that are stored are skipped, so a command that was stopped goes on from its last finished seed.
Several processes may run at once, on different experiments or seeds.
"""

import argparse
from collections.abc import Sequence

import torch

from . import runner, untrained
from .design import EXPERIMENTS


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="*", metavar="EXPERIMENT", help="by default, all")
    parser.add_argument("--methods", nargs="+", default=(), metavar="NAME", help="by default, all")
    parser.add_argument("--seeds", type=int, nargs="*", help="by default, those of the design")
    parser.add_argument("--tuning", action="store_true", help="score on the tuning split instead")
    arguments = parser.parse_args(argv)
    torch.set_num_threads(1)
    for name in arguments.experiments or EXPERIMENTS:
        if name not in EXPERIMENTS:
            parser.error(f"there is no experiment {name}; choose from {', '.join(EXPERIMENTS)}")
        design = EXPERIMENTS[name]
        if unknown := {*arguments.methods} - {*design.methods}:
            parser.error(f"{name} has no {min(unknown)}; choose from {', '.join(design.methods)}")
        if not arguments.methods and not arguments.tuning:
            untrained.score(name)
        for seed in range(design.seeds) if arguments.seeds is None else arguments.seeds:
            if arguments.tuning:
                runs: list[runner.Run] = [(x, None) for x in arguments.methods or design.methods]
                runner.carry_out(name, runs, seed, tuning=True)
            else:
                runner.score_seed(name, seed, arguments.methods)


if __name__ == "__main__":
    main()
