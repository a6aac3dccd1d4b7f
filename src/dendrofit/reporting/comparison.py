"""The reports of `compare` and `design`. Each is one HTML page that needs no scripts and no other file."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dendrofit.evaluation.criteria import LABELS
from dendrofit.inventory.captions import caption
from dendrofit.reporting.canvas import Scale
from dendrofit.reporting.embedding import Picture, embedded
from dendrofit.reporting.error_figures import box_figure, histogram_figure, learning_figure, shares
from dendrofit.reporting.figures import agreement_figure, residual_figure, running_mean, thinned
from dendrofit.reporting.rendering import render
from dendrofit.reporting.style import SERIES, SMALL
from dendrofit.sampling.wording import after_measuring
from dendrofit.workflows.comparison import Comparison
from dendrofit.workflows.contest import Contest
from dendrofit.workflows.designing import DesignAdvice

MOST_MODELS, MOST_POINTS, MOST_SPECIES = 8, 700, 10


class Panels(NamedTuple):
    agreement: Picture
    residuals: Picture
    histogram: Picture


def comparison_report(result: Comparison) -> str:
    contest, design = result.contest, result.middle_design
    points = {
        name: result.held_out(name, design).rename(columns={"observed": "y", "dbh": "x"})
        for name in result.ranking[:MOST_MODELS]
    }
    errors = [(table["y"] - table["estimate"]).to_numpy() for table in points.values()]
    label = _label(contest, "measured − predicted")
    return render(
        "comparison.html",
        result=result,
        contest=contest,
        unit=contest.unit(contest.plan.response),
        design=str(design),
        measured=after_measuring(design),
        labels=LABELS,
        panels=dict(zip(points, _panels(contest, list(points.values()), errors), strict=True)) if points else {},
        boxes=embedded(box_figure(errors, label)) if points else None,
        most_points=MOST_POINTS,
        most_species=MOST_SPECIES,
    )


def design_report(result: DesignAdvice) -> str:
    figure = learning_figure(result.rmse, _label(result.contest, "error, RMSE"), result.target)
    series = dict(zip(result.rmse, SERIES, strict=True))
    return render("design.html", result=result, contest=result.contest, picture=embedded(figure), series=series)


def _label(contest: Contest, pattern: str, column: str | None = None) -> str:
    return caption(contest.inventory, column or contest.plan.response, pattern)


def _panels(contest: Contest, points: list[pd.DataFrame], errors: list[np.ndarray]) -> list[Panels]:
    """On common scales, which the wildest errors do not stretch."""
    has_dbh = "x" in points[0] and points[0]["x"].notna().all()
    points = [table if has_dbh else table.assign(x=table["estimate"]) for table in points]
    drawn = [thinned(table, MOST_POINTS) for table in points]
    predicted = Scale.covering(_label(contest, "predicted {}"), drawn[0]["y"], drawn[0]["estimate"])
    observed = predicted._replace(label=_label(contest, "measured {}"))
    x = Scale.covering(_label(contest, "{}", "dbh"), drawn[0]["x"]) if has_dbh else predicted
    reach = 1.2 * float(np.median([np.quantile(np.abs(each), 0.998) for each in errors])) or 1.0
    error = Scale(_label(contest, "measured − predicted"), -reach, reach)
    bars = [shares(each, error) for each in errors]
    share = Scale.covering("trees (%)", *bars)
    return [
        Panels(
            embedded(agreement_figure(shown, predicted, observed, SMALL)),
            embedded(residual_figure(shown, running_mean(table["x"], table["y"] - table["estimate"]), x, error, SMALL)),
            embedded(histogram_figure(heights, error, share)),
        )
        for table, shown, heights in zip(points, drawn, bars, strict=True)
    ]
