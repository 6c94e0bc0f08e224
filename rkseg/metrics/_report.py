"""The scores that ``rkseg evaluate`` and ``rkseg score`` print, gathered one case at a time."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .._base.checks import Integers
from ._boundaries import boundary_f, hausdorff
from ._overlap import Confusion, confusion_of, dice_of, scores_of


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    prediction: Integers
    truth: Integers
    spacing: Sequence[float] | None = None


def report(cases: Iterable[Case], ignore: int, values: Sequence[int | str]) -> dict[str, Any]:
    """Scores run from 0 to 100. The cases hold positions among the classes' `values`."""
    total, mious, outlines = Confusion(), [], []
    rows: dict[str, dict[int | str, dict[str, Any]]] = {}
    for case in cases:
        if not (counts := confusion_of(case.prediction, case.truth, ignore)):
            continue
        total += counts
        mious.append(scores_of(counts).miou)
        outlines.append(boundary_f(case.prediction, case.truth, ignore=ignore))
        rows[case.name] = {}
        for k, dice in dice_of(counts).items():
            found = (case.prediction == k) & (case.truth != ignore)
            distance = hausdorff(found, case.truth == k, spacing=case.spacing)
            rows[case.name][values[k]] = {"dice": 100 * dice, "hd95": distance}
    pooled = {f"pooled_{name}": 100 * x for name, x in asdict(scores_of(total)).items()}
    classes = [values[k] for k in dice_of(total)]
    commonest, _ = max(total, key=total.__getitem__)
    background = 0 if 0 in classes else values[commonest]
    per_case = {
        name: _means([x for k, x in row.items() if k != background]) | {"classes": row}
        for name, row in rows.items()
    }
    foreground = _means(list(per_case.values()))
    return _rounded(
        {
            "images": len(rows),
            **pooled,
            "per_image_miou": 100 * np.mean(mious),
            "boundary_f": 100 * np.mean(outlines),
            "background": background,
            "foreground_dice": foreground["dice"],
            "hd95": foreground["hd95"],
            "per_class": {
                k: _means([row[k] for row in rows.values() if k in row]) for k in classes
            },
            "per_case": per_case,
        }
    )


def as_csv(found: dict[str, Any]) -> bytes:
    """A row for each case and class."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["case", "class", "dice", "hd95"])
    for name, row in found["per_case"].items():
        for k, scores in row["classes"].items():
            writer.writerow([_as_text(name), _as_text(k), scores["dice"], scores["hd95"]])
    return text.getvalue().encode(errors="surrogateescape")


def _as_text(cell: int | str) -> int | str:
    """Or a spreadsheet would run it as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def _means(rows: list[dict[str, Any]]) -> dict[str, float]:
    """What is not defined, such as the distance to an empty region, is left out."""
    columns = {name: [r[name] for r in rows if not np.isnan(r[name])] for name in ("dice", "hd95")}
    return {name: float(np.mean(own)) if own else np.nan for name, own in columns.items()}


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(x) for key, x in value.items()}
    if not isinstance(value, float):
        return value
    if np.isnan(value):
        return None
    two_digits = float(f"{value:.2g}")  # For small ones, such as microns in millimetres
    return two_digits if two_digits < 0.1 else round(float(value), 2)
