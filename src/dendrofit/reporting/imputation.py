"""The report of `impute` and `predict`."""

from collections.abc import Sequence

from dendrofit.errors import DendrofitError
from dendrofit.reporting.cautions import cautions
from dendrofit.reporting.curves import examples, overview
from dendrofit.reporting.remarks import remarks
from dendrofit.reporting.rendering import render
from dendrofit.reporting.residuals import residuals
from dendrofit.reporting.summaries import summary_tables
from dendrofit.reporting.view import View
from dendrofit.workflows.imputation import Imputation
from dendrofit.workflows.summaries import ONE_PLOT, Summaries


def imputation_report(
    result: Imputation, summaries: Summaries | None = None, seed: int = 0, *, preface: Sequence[str] = ()
) -> str:
    """One HTML page that needs no scripts and no other file. The same result gives the same text.

    Without `summaries`, it shows the usual ones, drawn with `seed`. A `preface` comes first, and says that the
    result is of a sample of plots, whose summaries would be taken for the whole's and so are left out.
    """
    view = View(result)
    summaries = summaries or (None if preface else _usual_summaries(view, seed))
    return render(
        "imputation.html",
        preface=preface,
        result=result,
        view=view,
        noun=view.noun,
        level=f"{100 * result.level:g}%",
        scores=result.validation.to_dict("index"),
        cautions=cautions(view),
        overview=overview(view),
        examples=examples(view),
        residuals=residuals(view),
        remarks=remarks(result),
        summaries=summaries,
        tables=summaries and summary_tables(summaries, result.inventory.height_unit),
        has_lone_plot=summaries and summaries.stands["note"].str.contains(ONE_PLOT).any(),
    )


def _usual_summaries(view: View, seed: int) -> Summaries | None:
    """None for a model of growth, whose rows are not a plot's trees, or for one that cannot draw its errors."""
    if not view.is_height_by_diameter:
        return None
    try:
        return view.result.summaries(seed=seed)
    except DendrofitError:
        return None
