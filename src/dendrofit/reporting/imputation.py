"""The report of `impute` and `predict`."""

from dendrofit.errors import DendrofitError
from dendrofit.reporting.cautions import cautions
from dendrofit.reporting.curves import examples, overview
from dendrofit.reporting.remarks import remarks
from dendrofit.reporting.rendering import render
from dendrofit.reporting.residuals import residuals
from dendrofit.reporting.summaries import summary_tables
from dendrofit.reporting.view import View
from dendrofit.workflows.filled_file import FilledFile
from dendrofit.workflows.imputation import Imputation
from dendrofit.workflows.summaries import ONE_PLOT, Summaries


def imputation_report(result: Imputation | FilledFile, summaries: Summaries | None = None, seed: int = 0) -> str:
    """One HTML page that needs no scripts and no other file. The same result gives the same text.

    Without `summaries`, it shows the usual ones, drawn with `seed`. A streamed file's figures show its sample, whose
    summaries would be taken for the whole's and so are left out.
    """
    is_sampled = isinstance(result, FilledFile) and result.is_sampled
    view = View(result.sample if isinstance(result, FilledFile) else result)
    summaries = summaries or (None if is_sampled else _usual_summaries(view, seed))
    return render(
        "imputation.html",
        is_sampled=is_sampled,
        result=result,
        view=view,
        noun=view.noun,
        level=f"{100 * result.level:g}%",
        scores=result.validation.to_dict("index"),
        cautions=cautions(result, view),
        overview=overview(view),
        examples=examples(view),
        residuals=residuals(view),
        remarks=remarks(view.result),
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
