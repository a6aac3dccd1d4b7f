"""Serially correlated errors beyond the measured rows: what a series' past says of its future."""

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.errors import DataError
from dendrofit.mixed.problem import Point
from dendrofit.mixed.residuals import coloured, innovations, predictor
from dendrofit.models.estimates import Estimates, Tails
from dendrofit.models.form import Form, Rows
from dendrofit.models.parts import ARMA11, CompoundSymmetry


def residual_sd(form: Form, estimates: Estimates, rows: Rows, fitted: Floats) -> Floats:
    if not form.variance:
        return np.full(len(rows), estimates.sigma)
    covariate = form.variance_covariate(rows)
    transformed = form.variance.transform(fitted if covariate is None else covariate)
    return estimates.sigma * np.exp(form.variance.log_sd(estimates.variance, transformed))


def links(form: Form, estimates: Estimates, gaps: Floats) -> tuple[Floats, Floats]:
    """The correlation's link and decay across each gap; nothing crosses an infinite one."""
    assert form.correlation
    continues = np.isfinite(gaps)
    gaps = np.where(continues, gaps, 1.0)
    if np.any(gaps != np.rint(gaps)) and (isinstance(form.correlation, ARMA11) or estimates.correlation[0] < 0):
        raise DataError(f"This model's errors are defined only at whole steps of {form.time_step:g} in {form.time!r}.")
    link, decay = form.correlation.links(estimates.correlation, gaps)
    return link * continues, decay * continues


def tails_of(form: Form, estimates: Estimates, rows: Rows, point: Point, earlier: Tails | None) -> Tails | None:
    """The state of each series one step after its last row. Rows in mere row order have no future to forecast."""
    if not rows.series or not (form.time or isinstance(form.correlation, CompoundSymmetry)):
        return None
    gaps = form.gaps(rows)
    ends = np.append(np.flatnonzero(np.isinf(gaps))[1:], len(rows))
    columns = np.vstack([point.columns[:-1], point.residual]) / residual_sd(form, estimates, rows, point.fitted)
    # A zero placed after each series has the forecast, negated, as its innovation.
    link, decay = links(form, estimates, np.insert(gaps, ends, 1.0))
    gain, precision, _ = predictor(link, decay, np.zeros(len(link)))
    surprises = innovations(np.insert(columns, ends, 0.0, axis=1).copy(), np.ones(len(link)), decay, gain)
    placed = ends + np.arange(len(ends))
    keys = rows.series.keys_of(rows.series.codes[ends - 1]).tuples
    times = rows.numbers[form.time][ends - 1] if form.time else np.zeros(len(ends))
    arrays = times, -surprises[:, placed].T, 1 - 1 / precision[placed]
    if earlier is None:
        return Tails(keys, *arrays)
    # A later entry with the same key wins the look-up.
    older = earlier.times, earlier.forecasts, earlier.explained
    return Tails(earlier.keys + keys, *map(np.concatenate, zip(older, arrays, strict=True)))


def persistence(form: Form, estimates: Estimates, tails: Tails, rows: Rows, series: Ints) -> Floats:
    """How much of its series' one-step forecast reaches each row: none, unless the row comes after the series."""
    steps = form.in_steps((rows.numbers[form.time] - tails.times[series]) / form.time_step) if form.time else 1.0
    is_later = (series >= 0) & (steps > 0)
    return links(form, estimates, np.where(is_later, steps, np.inf) - 1)[1]


def correlated_noise(form: Form, estimates: Estimates, rows: Rows, explained: Floats, noise: Floats) -> Floats:
    """Independent standard `noise` (draws by rows), correlated within series, less what their past has explained."""
    if not rows.series:
        return noise
    ordered = form.sorted(rows, rows.series.codes >= 0)
    order = rows.positions.searchsorted(ordered.positions)
    gaps = form.gaps(ordered)
    # Rows after a calibrated series continue from its measurements, not from simulated earlier rows.
    is_forecast = explained[order] > 0
    gaps[1:][is_forecast[1:] & ~is_forecast[:-1]] = np.inf
    link, decay = links(form, estimates, gaps)
    gain, precision, _ = predictor(link, decay, explained[order] * np.isinf(gaps))
    noise[:, order] = coloured(np.ascontiguousarray(noise[:, order] / np.sqrt(precision)), decay, gain)
    return noise
