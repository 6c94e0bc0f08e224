"""Where the stored results are."""

from pathlib import Path

_CHECKOUT = Path(__file__).parents[2] / "book" / "results"
#: In a checkout, the folder that the benchmarks write. A wheel carries a copy.
RESULTS = _CHECKOUT if _CHECKOUT.is_dir() else Path(__file__).with_name("results")
