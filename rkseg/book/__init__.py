"""What the chapters use for their figures, tables and examples. This needs the book extra."""

from ._examples import cameraman, noisy_horse
from ._experiment import Experiment
from ._figures import COLOURS, Marked, Tinted, animation, panels, set_style
from ._live import live_figure
from ._page import banner, quote, table
from ._sliders import Sliders
from ._stages import Stages, default_stages
from ._stored import RESULTS

__all__ = [
    "COLOURS",
    "RESULTS",
    "Experiment",
    "Marked",
    "Sliders",
    "Stages",
    "Tinted",
    "animation",
    "banner",
    "cameraman",
    "default_stages",
    "live_figure",
    "noisy_horse",
    "panels",
    "quote",
    "set_style",
    "table",
]
