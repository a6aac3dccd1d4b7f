"""The report of `impute` and `predict`."""

from dendrofit.reporting.curves import examples, overview
from dendrofit.reporting.page import render
from dendrofit.reporting.remarks import remarks
from dendrofit.reporting.residuals import residuals
from dendrofit.reporting.view import View, plain_name
from dendrofit.workflows.imputation import Imputation


def imputation_report(result: Imputation) -> str:
    """One HTML page that needs no scripts and no other file. The same result gives the same text."""
    view = View(result)
    return render(
        "imputation.html",
        result=result,
        view=view,
        noun=plain_name(view.response) if view.unit(view.response) else f"{view.response} value",
        level=f"{100 * result.level:g}%",
        scores=result.validation.to_dict("index"),
        overview=overview(view),
        examples=examples(view),
        residuals=residuals(view),
        remarks=remarks(result),
    )
