"""The residuals of an imputation: of hidden heights where it was validated, and otherwise of the calibrated fit."""

from typing import NamedTuple

import pandas as pd

from dendrofit.reporting.canvas import Scale
from dendrofit.reporting.embedding import Picture, embedded
from dendrofit.reporting.figures import agreement_figure, residual_figure, running_mean, thinned
from dendrofit.reporting.view import View
from dendrofit.workflows.account import SOURCES

CALIBRATED = "calibrated"
_MOST_POINTS = 1200


class Residuals(NamedTuple):
    source: str
    scored: int
    drawn: int
    has_trend: bool
    by_size: Picture
    agreement: Picture


def scored_points(view: View) -> dict[str, pd.DataFrame]:
    """Tables of x, y and estimate in the file's units, by the source of the held-out prediction or as CALIBRATED."""
    rows, held_out = view.rows, view.result.held_out
    if held_out.empty:
        points = {CALIBRATED: rows[~rows["aside"]].dropna()}
    else:
        unit = view.result.inventory.in_standard_units(view.response)
        hidden = rows.iloc[held_out["row"]].reset_index(drop=True)
        hidden["estimate"] = held_out["estimate"].to_numpy() / unit
        points = {source: hidden[held_out["source"].to_numpy() == source] for source in SOURCES}
    return {source: table for source, table in points.items() if len(table)}


def residuals(view: View) -> list[Residuals]:
    """A pair of figures for each source, all on common scales."""
    if not (scored := scored_points(view)):
        return []
    drawn = {source: thinned(points, _MOST_POINTS) for source, points in scored.items()}
    every = pd.concat(drawn.values())
    predicted = Scale.covering(view.label(view.response, "predicted {}"), every["y"], every["estimate"])
    observed = predicted._replace(label=view.label(view.response, "measured {}"))
    x = Scale.covering(view.label(view.across), every["x"]) if view.across else predicted
    reach = 1.08 * (every["y"] - every["estimate"]).abs().max() or 1.0
    error = Scale(view.label(view.response, "measured − predicted"), -reach, reach)
    pairs = []
    for source, points in scored.items():
        trend, shown = running_mean(points["x"], points["y"] - points["estimate"]), drawn[source]
        figures = residual_figure(shown, trend, x, error), agreement_figure(shown, predicted, observed)
        pairs.append(Residuals(source, len(points), len(shown), len(trend) > 1, *map(embedded, figures)))
    return pairs
