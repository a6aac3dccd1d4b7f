"""A fitted curve in print, laid out as biometricians know it from R."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

lazy from dendrofit.models.curve_fit import CurveFit

PUBLISHED = "published"  # the method of a curve that was fitted to no trees here


def summary(fit: CurveFit) -> str:
    sections = _heading(fit), _random(fit), _errors(fit), _fixed(fit), (f"Note: {note}" for note in fit.notes)
    return "\n\n".join(text for lines in sections if (text := "\n".join(lines)))


def _heading(fit: CurveFit) -> Iterator[str]:
    form, record, entry = fit.form, fit.record, fit.spec.entry
    criterion = "REML" if record.restricted else "maximum likelihood"
    if record.method == PUBLISHED:
        yield "Curve with published coefficients"
    elif form.random:
        yield f"Nonlinear mixed-effects model, fitted by {criterion} ({record.method})"
    else:
        yield f"Nonlinear regression, fitted by {record.method}{' and REML' * record.restricted}"
    formula = form.equation.formula.replace("breast_height", f"{form.equation.breast_height:g}")
    yield f"  {entry.name}: {formula}" if entry else f"  {formula}"
    if record.method == PUBLISHED:
        return
    groups = (
        f", {count:,} groups by {level.by}" for level, count in zip(form.random, fit.estimates.groups, strict=True)
    )
    yield f"  {fit.estimates.rows:,} rows{''.join(groups)}"
    yield f"  logLik {fit.loglik:.3f}   AIC {fit.aic:.3f}   BIC {fit.bic:.3f}   df {fit.df}"


def _random(fit: CurveFit) -> Iterator[str]:
    for level, covariance in zip(fit.form.random, fit.random_covariance.values(), strict=True):
        yield f"Random effects by {level.by} ({level.covariance} covariance{', recurring' * level.recurring})"
        sd = np.sqrt(np.diag(covariance))
        table = pd.DataFrame({"StdDev": [f"{value:.5g}" for value in sd]}, covariance.index)
        if level.covariance == "general":
            correlation = covariance.to_numpy() / np.maximum(np.outer(sd, sd), 1e-280)
            for j, name in enumerate(covariance.index[:-1]):
                table[f"Corr {name}"] = [f"{value:.3f}" if i > j else "" for i, value in enumerate(correlation[:, j])]
        yield _indented(table)


def _errors(fit: CurveFit) -> Iterator[str]:
    def listed(values: dict[str, float]) -> str:
        return ", ".join(f"{name} {value:.5g}" for name, value in values.items())

    form = fit.form
    yield f"Residual standard deviation: {f'sigma {fit.sigma:.5g}' if fit.sigma else 'not given'}"
    if form.variance:
        yield f"  Variance function, {form.variance}: {listed(fit.variance_parameters)}"
    if form.correlation:
        step = f" per step of {form.time_step:g}" if form.time_step != 1 else ""
        yield f"  Correlation, {form.correlation}: {listed(fit.correlation_parameters)}{step}"


def _fixed(fit: CurveFit) -> Iterator[str]:
    styles = {"estimate": ".6g", "se": ".5g", "df": "d", "t": ".2f", "p": ".4f", "lower": ".5g", "upper": ".5g"}
    parameters = fit.parameters
    if fit.method == PUBLISHED:
        yield "Parameters"
        yield _indented(parameters[["estimate"]].map(repr))
        return
    table = pd.DataFrame({name: [format(x, style) for x in parameters[name]] for name, style in styles.items()})
    table["p"] = table["p"].replace("0.0000", "<0.0001")
    yield "Fixed effects, with 95% intervals" if fit.form.random else "Parameters, with 95% intervals"
    yield _indented(table.set_axis(parameters.index))


def _indented(table: pd.DataFrame) -> str:
    return "\n".join(f"  {line}".rstrip() for line in table.to_string(col_space=8).splitlines())
