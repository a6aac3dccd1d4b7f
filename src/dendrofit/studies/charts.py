"""Figures that several studies share, as plain data."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats, Ints
from dendrofit.evaluation.pairs import complete
from dendrofit.studies.result import Chart, Panel, Series
from dendrofit.studies.sample import Sample

MOST_POINTS = 1000
_DRAWN = f"At most {MOST_POINTS:,} points are drawn in a panel, chosen at random."
_NAMES = {"height": "height (m)", "dbh": "diameter (cm)", "age": "age (years)"}


def _drawn_rows(sample: Sample, side: str = "validation") -> Ints:
    return np.random.default_rng(sample.seed).permutation(np.flatnonzero(sample.sides[side]))[:MOST_POINTS]


def measurements(sample: Sample, x: str) -> Chart:
    panels = [
        Panel(f"{side} data", [Series(sample.rows[x].to_numpy()[rows], sample.observed[rows], "cloud")])
        for side in sample.sides
        for rows in [_drawn_rows(sample, side)]
    ]
    return Chart("The measurements", _NAMES[x], _NAMES[sample.response], panels, _DRAWN)


def agreement(sample: Sample, estimates: Mapping[str, Floats]) -> Chart:
    rows, name, panels = _drawn_rows(sample), _NAMES[sample.response], []
    for model, estimate in estimates.items():
        title, series = model, [Series(estimate[rows], sample.observed[rows], "cloud")]
        (x, y), _ = complete(estimate[sample.held], sample.observed[sample.held])
        if len(x) > 2 and np.ptp(x) > 1e-6:
            slope, intercept = np.polyfit(x, y, 1)
            ends = np.array([x.min(), x.max()])
            series.append(Series(ends, intercept + slope * ends, "line"))
            title += f"\ny = {slope:.3f}x {'−' if intercept < 0 else '+'} {abs(intercept):.2f}"
        panels.append(Panel(title, series))
    caption = f"Validation data, with the least-squares line and the dashed 1:1 line. {_DRAWN}"
    return Chart("Measured against predicted", f"predicted {name}", f"measured {name}", panels, caption, "identity")


def residuals(sample: Sample, estimates: Mapping[str, Floats], relative: bool = False) -> Chart:
    rows = _drawn_rows(sample)
    observed = sample.observed[rows]
    scale = 100 / observed if relative else 1
    panels = [Panel(name, [Series(x[rows], scale * (observed - x[rows]), "cloud")]) for name, x in estimates.items()]
    title, unit = ("Relative errors", "% of measured") if relative else ("Residuals", sample.unit)
    x_label, y_label = f"predicted {_NAMES[sample.response]}", f"measured − predicted ({unit})"
    return Chart(title, x_label, y_label, panels, f"Validation data. {_DRAWN}", "zero")


def lines(table: pd.DataFrame, x: str, y: str, by: str) -> list[Series]:
    """A marked line for each value of the column `by`."""
    return [Series(rows[x], rows[y], "marked line", str(label)) for label, rows in table.groupby(by, sort=False)]
