"""The card of each kind of fitted model."""

from collections.abc import Iterator
from itertools import takewhile

import numpy as np
import pandas as pd

from dendrofit.evaluation.selection import SelectedFit
from dendrofit.models.averaged import AveragedFit
from dendrofit.models.contract import Fit
from dendrofit.models.correction import CorrectedFit
from dendrofit.models.curve_fit import CurveFit
from dendrofit.models.mean_fit import MeanFit
from dendrofit.models.network_fit import NetworkFit
from dendrofit.models.stand import StandHeightsFit
from dendrofit.models.stand_model import StandModelFit
from dendrofit.reporting.notebook.card import Card, Table, card_of, table

_FIGURES = dict.fromkeys(("estimate", "se", "lower", "upper"), "z.5g")
_MOST_PARAMETERS = 30


@card_of.register
def _curve(fit: CurveFit) -> Card:
    title, formula, *sizes = _opening(fit)[:3]
    figures = {"log-likelihood": fit.loglik, "AIC": fit.aic, "BIC": fit.bic}
    parameters = fit.parameters.rename_axis("parameter")
    parameters["p"] = [f"{p:.4f}".replace("0.0000", "<0.0001") if np.isfinite(p) else "" for p in parameters["p"]]
    caption = "Fixed effects, with 95% intervals" if fit.form.random else "Parameters, with 95% intervals"
    styles = _FIGURES | {"t": "z.2f", "p": "s"}
    if np.isnan(fit.loglik):  # published, so with neither a likelihood nor errors
        caption, figures, parameters = "Parameters", {}, parameters[["estimate"]]
    return Card(
        title,
        formula,
        {name: f"{value:,.2f}" for name, value in figures.items()},
        sizes,
        [
            table(caption, "parameters", parameters, most=_MOST_PARAMETERS, styles=styles),
            *_random_effects(fit),
            _errors(fit),
        ],
        fit.notes,
    )


def _random_effects(fit: CurveFit) -> Iterator[Table]:
    for level, covariance in zip(fit.form.random, fit.random_covariance.values(), strict=True):
        sd = np.sqrt(np.diag(covariance))
        below = np.tri(len(sd), k=-1, dtype=bool) & (level.covariance == "general")
        shown = (covariance / np.maximum(np.outer(sd, sd), 1e-280)).where(below).add_prefix("correlation with ")
        styles = dict.fromkeys(shown, "z.3f") | {"SD": ".5g"}
        shown.insert(0, "SD", sd)
        caption = f"Random effects by {level.by}{', recurring' * level.recurring}"
        yield table(caption, "random_covariance", shown.rename_axis("parameter"), styles=styles)


def _errors(fit: CurveFit) -> Table:
    form = fit.form
    step = f", per step of {form.time_step:g}" * (form.time_step != 1)
    rows = [("sigma", fit.sigma, "residual standard deviation")] * bool(fit.sigma)
    rows += [(*pair, f"variance: {form.variance}") for pair in fit.variance_parameters.items()]
    rows += [(*pair, f"{form.correlation}{step}") for pair in fit.correlation_parameters.items()]
    return table("Errors", "", pd.DataFrame(rows, columns=["parameter", "estimate", "part"]), styles=_FIGURES)


@card_of.register
def _other(fit: MeanFit | StandModelFit) -> Card:
    title, *lines = _opening(fit)
    ranges = pd.DataFrame(fit.ranges, pd.Index(["least", "greatest"], name=""))
    tables = [table("Training", "training", fit.training)] if isinstance(fit, NetworkFit) else []
    tables.append(table("Fitted ranges", "ranges", ranges))
    return Card(title, sentences=lines, tables=tables, notes=fit.notes)


@card_of.register
def _averaged(fit: AveragedFit) -> Card:
    models = pd.Index([str(other.spec) for other in fit.others], name="model")
    shares = pd.DataFrame(fit.weights, models, ["in plots with heights", "in plots without"])
    return _around(fit.inner, tables=[table("Averaged with", "", shares, styles=dict.fromkeys(shares, ".0%"))])


@card_of.register
def _corrected(fit: CorrectedFit) -> Card:
    return _around(fit.inner, "Calibrated to a plot by a correction factor.")


@card_of.register
def _with_stand_heights(fit: StandHeightsFit) -> Card:
    return _around(fit.inner, "Stand heights are derived from the heights that it is shown.")


@card_of.register
def _selected(fit: SelectedFit) -> Card:
    tried = fit.tried.sort_values(["chosen", "mse"], ascending=[False, True]).drop(columns="chosen")
    return _around(fit.inner, tables=[table("Candidates", "tried", tried, most=5, best=0)])


def _around(inner: Fit, *sentences: str, tables: list[Table] | None = None) -> Card:
    card = card_of(inner)
    return card._replace(sentences=[*card.sentences, *sentences], tables=[*card.tables, *(tables or ())])


def _opening(fit: Fit) -> list[str]:
    """Its printed summary's title and the indented lines under that, so that the two use the same words."""
    title, *lines = fit.summary().splitlines()
    return [title, *(line.strip() for line in takewhile(lambda line: line.startswith(" "), lines))]
