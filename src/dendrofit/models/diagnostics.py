"""Parameters that the data cannot tell apart, and other doubts about a fit."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from dendrofit.arrays import Floats
from dendrofit.errors import FitError
from dendrofit.mixed.elimination import Elimination
from dendrofit.mixed.matrices import exceeds, inverse_root
from dendrofit.mixed.problem import Point
from dendrofit.models.estimates import Estimates
from dendrofit.models.form import Form, Rows

_GRID = np.linspace(0, 1, 24)


@np.errstate(all="ignore")
def confounded(derivatives: Floats, names: Sequence[str], within: float = 1e-13) -> list[str]:
    """The parameters whose derivatives (parameters by rows) are linearly dependent, by default to rounding error."""
    products = derivatives @ derivatives.T
    scale = np.sqrt(products.diagonal()) + 1e-150
    correlations = products / scale / scale[:, None]
    if np.square(inverse_root(correlations, 0.0)).sum() * within < 1:  # no eigenvalue can be that small
        return []
    values, vectors = np.linalg.eigh(np.nan_to_num(correlations))
    if values[0] > within:
        return []
    return [name for name, weight in zip(names, vectors[:, 0], strict=True) if abs(weight) > 0.01]


def require_identified(point: Point, form: Form) -> None:
    if tangled := confounded(point.columns[:-1], form.coefficients):
        if "e" in tangled and re.search(r"\be\s*(\^|\*\*)", form.equation.formula):
            raise FitError("In an equation, e is a parameter like any other. For Euler's number, write exp(...).")
        what = f"the parameters {', '.join(tangled[:8])} apart" if tangled[1:] else f"what {tangled[0]} should be"
        raise FitError(
            f"These data cannot tell {what}. Simplify the equation, and check each column's spelling and values."
        )


def warnings_of(form: Form, estimates: Estimates, rows: Rows, linear: Elimination) -> list[str]:
    return [*_singular(form, linear), *_unidentified(form, estimates), *_falling(form, estimates, rows)]


def _singular(form: Form, linear: Elimination) -> Iterator[str]:
    if not form.random:
        return
    # The eigenvalues of L'·G+·L are the shares of each direction's effect that the data determine; their mean over
    # the groups is zero just where the covariance is singular, whatever the parameters' units.
    shares = linear.factors.swapaxes(1, 2) @ (linear.information() / np.array(linear.groups.counts)[:, None, None])
    for level, is_full in zip(
        reversed(form.random), exceeds(shares @ linear.factors + linear.groups.unused, 2e-4), strict=True
    ):
        if not is_full:
            yield (
                f"The covariance of the random effects by {level.by} is singular: a variance is zero or a correlation "
                "is ±1. Predictions hold, but fewer random parameters would fit as well."
            )


def _unidentified(form: Form, estimates: Estimates) -> Iterator[str]:
    count = len(form.equation.parameters)
    errors = np.sqrt(estimates.covariance.diagonal()[:count]) + 1e-150
    is_loose = errors > np.abs(estimates.fixed[:count])
    if is_loose.any():
        tied = np.abs(estimates.covariance[:count, :count] / errors / errors[:, None])[is_loose].max(axis=0) > 0.98
        if np.count_nonzero(tied) > 1:
            yield (
                f"The parameters {' and '.join(np.array(form.equation.parameters)[tied])} are confounded, as when the "
                "data do not reach the asymptote. The curve holds within the data; the separate values mean little."
            )


def _falling(form: Form, estimates: Estimates, rows: Rows) -> Iterator[str]:
    equation = form.equation
    size = "dbh" if equation.is_height_by_diameter else "age"
    if equation.response not in ("height", "dbh") or size not in equation.variables:
        return
    # Stand variables can turn a curve over, so the rows where each input is least and greatest are all tried.
    others = [values for name, values in form.quantities(rows).items() if name != size]
    examples = np.array(sorted({int(pick(x)) for x in others for pick in (np.argmin, np.argmax)} or {0}))
    low, high = estimates.ranges[size]
    grid = low + (high - low) * _GRID
    probe = rows.take(examples.repeat(len(grid))).with_numbers(**{size: np.concatenate([grid] * len(examples))})
    curves = equation.untransformed(form.mean(probe)(estimates.fixed.tolist())[-1], probe.numbers)
    curves = curves.reshape(len(examples), -1)
    if (falls := (curves[:, 1:] < curves[:, :-1] - 1e-9).any(axis=0)).any():
        yield f"The curve falls as {size} rises, from {size} {grid[falls.argmax()]:.3g}. Try another equation."
