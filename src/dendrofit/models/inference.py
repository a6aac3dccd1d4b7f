"""What needs a fit's rows again: its residuals, and the precision of its variance parameters."""

from collections.abc import Callable
from functools import cache, partial
from itertools import chain, combinations_with_replacement, repeat
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from dendrofit.arrays import Floats
from dendrofit.inventory.table import runs
from dendrofit.mixed.matrices import cholesky, inverse_root
from dendrofit.models.calibration import Modes
from dendrofit.models.estimates import Estimates
from dendrofit.models.form import Form, Rows
from dendrofit.models.parts import ConstantPower, Exponential
from dendrofit.models.series import residual_sd

# The scale on which each kind of parameter is nearly normal, and the way back.
_SCALES: dict[str, tuple[Callable[..., float], Callable[..., float]]] = {
    "positive": (np.log, np.exp),
    "correlation": (np.arctanh, np.tanh),
    "free": (float, float),
}


def _modes(form: Form, estimates: Estimates, rows: Rows) -> Modes:
    return Modes(form, estimates, rows, np.zeros((len(rows), len(form.slots))), first=0, freedom=1.0, iterate=True)


@np.errstate(all="ignore")
def residuals(form: Form, estimates: Estimates, rows: Rows) -> pd.DataFrame:
    """For sorted rows, on the equation's own scale. `series` and `step` place each row for `autocorrelation`."""
    modes = _modes(form, estimates, rows)
    point, whitening = modes.point, modes.penalised.whitening
    groups = rows.every_grouping[-1].codes if rows.every_grouping else np.zeros(len(rows), dtype=np.int64)
    starts = runs(groups)
    step = np.arange(len(rows)) - starts[:-1].repeat(np.diff(starts))
    columns = {
        "fitted": point.fitted,
        "residual": point.residual,
        "pearson": point.residual / residual_sd(form, estimates, rows, point.fitted),
        "normalised": whitening.apply(point.residual[None])[0] * np.sqrt(whitening.weights) / modes.sigma,
        "series": np.arange(len(starts) - 1).repeat(np.diff(starts)),
        "step": np.rint(rows.numbers[form.time] / form.time_step - rows.numbers[form.time][0] / form.time_step)
        if form.time
        else step,
    }
    return pd.DataFrame(columns, rows.positions)


def autocorrelation(table: pd.DataFrame, column: str, lags: int) -> pd.DataFrame:
    """Within series. Under independence, 95% of the values lie within plus or minus `limit`."""
    values = table[["series", "step", column]]
    products = [
        pairs[f"{column}_x"] * pairs[f"{column}_y"]
        for lag in range(lags + 1)
        for pairs in [values.merge(values.assign(step=values["step"] + lag), on=["series", "step"])]
    ]
    result = pd.DataFrame({"correlation": [x.mean() for x in products], "pairs": [len(x) for x in products]})
    result = result[result["pairs"] > 0].rename_axis("lag")
    return result.assign(
        correlation=result["correlation"] / (values[column] ** 2).mean(), limit=1.96 / result["pairs"] ** 0.5
    )


class _Parameter(NamedTuple):
    name: str
    value: float
    kind: str
    place: tuple[int, int, int] | None = None  # level, row and column, for a random effect


def _parameters(form: Form, estimates: Estimates) -> list[_Parameter]:
    found, names = [], [form.equation.parameters[index] for index in form.slots]
    for at, (level, root) in enumerate(zip(form.random, estimates.random_roots, strict=True)):
        covariance = root @ root.T
        sd = np.sqrt(covariance.diagonal()) + 1e-150
        for j, i in combinations_with_replacement(sorted(map(names.index, level.parameters)), 2):
            if i == j:
                found.append(_Parameter(f"sd({names[i]}) by {level.by}", sd[i], "positive", (at, i, i)))
            elif level.covariance == "general":
                value = np.clip(covariance[i, j] / sd[i] / sd[j], -1 + 1e-12, 1 - 1e-12)
                found.append(
                    _Parameter(f"corr({names[j]}, {names[i]}) by {level.by}", value, "correlation", (at, i, j))
                )
    if form.variance and form.variance.start:
        kinds = ("positive", "free") if isinstance(form.variance, ConstantPower) else ("free",)
        found += map(_Parameter, form.variance.names, estimates.variance, kinds, strict=True)
    if form.correlation:
        found += map(
            partial(_Parameter, kind="correlation"), form.correlation.names, estimates.correlation, strict=True
        )
    return [*found, _Parameter("sigma", estimates.sigma, "positive")]


def intervals(form: Form, estimates: Estimates, errors: tuple[float, ...], level: float) -> pd.DataFrame:
    """Wald intervals, made on each parameter's normal scale from its standard error there."""
    rows = {}
    for parameter, error in zip(_parameters(form, estimates), chain(errors, repeat(np.nan)), strict=False):
        forward, back = _SCALES[parameter.kind]
        with np.errstate(all="ignore"):
            limits = [back(forward(parameter.value) + sign * ndtri((1 + level) / 2) * error) for sign in (-1, 1)]
        rows[parameter.name] = parameter.value, *limits
    return pd.DataFrame.from_dict(rows, orient="index", columns=["estimate", "lower", "upper"])


@np.errstate(all="ignore")
def dispersion_errors(form: Form, estimates: Estimates, rows: Rows, restricted: bool) -> tuple[float, ...]:
    """From the curvature of the linearised model's likelihood. NaN where it has no peak, as on a boundary."""
    parameters, modes = _parameters(form, estimates), _modes(form, estimates, rows)
    problem, fixed = modes.problem, len(estimates.fixed)
    free_variance = len(form.variance.start) if form.variance else 0

    @cache
    def moments(errors: tuple[float, ...]) -> tuple[Floats, float]:
        whitening = problem.residuals.whitening(errors[:free_variance] or estimates.variance, errors[free_variance:])
        return problem.moments(modes.point, whitening), whitening.log_scale

    def deviance(x: Floats) -> float:
        values = [_SCALES[parameter.kind][1](value) for parameter, value in zip(parameters, x, strict=True)]
        correlations, sds = np.zeros_like(estimates.random_roots), np.zeros(estimates.random_roots.shape[:2])
        for (_, _, _, place), value in zip(parameters, values, strict=True):
            if place:
                correlations[place] = 1.0 if place[1] == place[2] else value
                sds[place[:2]] += value * (place[1] == place[2])
        products, log_scale = moments(tuple(v for p, v in zip(parameters[:-1], values, strict=False) if not p.place))
        sigma = values[-1] * np.exp(log_scale)
        roots = cholesky(correlations, 1e-14)
        linear = problem.eliminate(products, fixed, np.ascontiguousarray((sds[..., None] * roots / sigma)[::-1]))
        root = inverse_root(linear.total).diagonal()
        value = 2 * len(rows) * np.log(sigma) + linear.logdet + (root[-1] * sigma) ** -2
        return float(value - 2 * restricted * np.log(root[:-1] * sigma).sum())

    centre = np.array([_SCALES[parameter.kind][0](parameter.value) for parameter in parameters])
    steps = np.full(len(centre), 2e-3)
    if isinstance(form.variance, Exponential) and free_variance:
        covariate = form.variance_covariate(rows)
        steps[[p.name for p in parameters].index("exponent")] /= np.abs(
            modes.point.fitted if covariate is None else covariate
        ).max()
    axes, hessian = np.diag(steps), np.zeros((len(steps),) * 2)
    for i, j in combinations_with_replacement(range(len(steps)), 2):
        corners = [a * b * deviance(centre + a * axes[i] + b * axes[j]) for a in (1, -1) for b in (1, -1)]
        hessian[i, j] = hessian[j, i] = sum(corners) / (4 * steps[i] * steps[j])
    # A parameter on its boundary has no curvature on these scales. The others' intervals hold it there.
    kept = np.flatnonzero(hessian.diagonal() > 0.02)
    errors = np.full(len(steps), np.nan)
    if np.isfinite(part := hessian[np.ix_(kept, kept)]).all() and (np.linalg.eigvalsh(part) > 0).all():
        errors[kept] = np.sqrt(2 * np.linalg.inv(part).diagonal())
    return tuple(errors.tolist())
