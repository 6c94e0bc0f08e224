"""The arguments of the commands for networks. They stand apart, since they need no PyTorch."""

from pathlib import Path
from typing import Any

from .score import CSV
from .segment import OVERWRITE, UNLABELLED, integers

_DATA = "ecssd, a PASCAL VOC folder, or a folder with images/ and {}/"


def add_commands(commands: Any) -> None:
    add = commands.add_parser("train", help="train a UNet", allow_abbrev=False).add_argument
    add("data", metavar="DATA", help=_DATA.format("scribbles"))
    add("-o", "--output", type=Path, metavar="RUN", required=True, help="a run to start or resume")
    add("--unlabelled", type=integers, action="extend", metavar="N", help=UNLABELLED)
    add("--minutes", type=float, metavar="M", help="train for about this long")
    add("--steps", type=int, metavar="N", help="or for this many steps; by default, as planned")
    add("--extend", action="store_true", help="train a run further, on today's scribbles")
    add("--encoder", metavar="NAME", help="dinov2: build on that pretrained encoder")
    add("--preset", metavar="NAME", help="small or paper, in the place of a plan")
    add("--loss", metavar="NAME", help="such as potts or pce; the manual lists them")
    add("--weight", type=float, metavar="W", help="of the loss's second term")
    add("--size", type=int, metavar="N", help="the side to which a preset shrinks images")
    add("--width", type=int, metavar="N", help="the UNet's feature maps on its first level")
    add("--epochs", type=int, metavar="N", help="a preset's passes through the images")
    add("--batch-size", type=int, metavar="N", help="crops or images in a step, over all processes")
    add("--learning-rate", type=float, metavar="R", help="at its peak")
    add("--seed", type=int, metavar="N", help="for the weights, the order and simulated scribbles")
    add("--no-mirror", dest="mirror", action="store_false", default=None, help="never mirror")

    add = commands.add_parser("evaluate", help="score a run", allow_abbrev=False).add_argument
    add("run", type=Path, metavar="RUN", help="a folder that train wrote")
    add("data", metavar="DATA", help=_DATA.format("masks"))
    add("--split", choices=["validation", "test"], help="of ecssd; by default, validation")
    add("--csv", type=Path, metavar="TABLE", help=CSV)

    add = commands.add_parser("predict", help="apply a run", allow_abbrev=False).add_argument
    add("run", type=Path, metavar="RUN", help="a folder that train wrote")
    add("images", type=Path, nargs="+", metavar="IMAGE", help="pictures, volumes or folders")
    add("-o", "--output", type=Path, metavar="FOLDER", required=True, help="for the masks")
    add("--overlay", action="store_true", help="also write pictures, in FOLDER/overlays")
    add("--overwrite", action="store_true", help=OVERWRITE)
