"""A curve from coefficients in print, with no data."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.equations.expression import names
from dendrofit.equations.parser import parse_equation
from dendrofit.errors import ModelError
from dendrofit.mixed.matrices import cholesky
from dendrofit.models.curve import Curve
from dendrofit.models.curve_fit import CurveFit
from dendrofit.models.estimates import Effects, Estimates, Record
from dendrofit.models.form import Form
from dendrofit.models.parts import Random
from dendrofit.models.summary import PUBLISHED


def published(
    curve: Curve | str,
    coefficients: Mapping[str, float],
    *,
    sigma: float | None = None,
    random_covariance: Mapping[str, Any] | None = None,
    random_effects: Mapping[str, Mapping[str, Sequence[float]]] | None = None,
    variance_parameters: Mapping[str, float] | None = None,
    correlation_parameters: Mapping[str, float] | None = None,
) -> CurveFit:
    """A fit with these values, for diameters in cm and heights in m. The arguments mirror a fit's attributes.

    Without `sigma` it gives no intervals. A curve with random effects needs `sigma`, and a covariance matrix for each
    level's `by`; a recurring level may have `random_effects`, as {by: {label: values}}.
    """
    curve = Curve(curve) if isinstance(curve, str) else curve
    if not isinstance(curve, Curve):
        raise ModelError(f"A published model is a name, a formula or a dendrofit.Curve, not a {type(curve).__name__}.")
    if not hasattr(coefficients, "keys"):
        raise ModelError("Give the coefficients by name, as {'a': 1.4, 'b': 0.18}.")
    if curve.covariates:
        raise ModelError("Write a published curve's covariates into its formula.")
    if unknown := {*(random_covariance or ()), *(random_effects or ())} - {level.by for level in curve.random}:
        raise ModelError(f"The curve has no random effects by {min(unknown)!r}. Give a dendrofit.Curve that has them.")
    typed = () if curve.entry else names(parse_equation(curve.equation)[1])
    equation = curve.resolve([name for name in typed if name not in coefficients])
    form = Form(equation, (), tuple(curve.random), curve.variance, curve.correlation)
    fixed = np.array(_values(coefficients, equation.parameters, "coefficients"))
    if (sigma is None and curve.random) or (sigma is not None and not (_is_number(sigma) and sigma > 0)):
        raise ModelError("`sigma`, the residual standard deviation, must be above 0; random effects need it.")
    imposed = {curve.variance.names[0]: curve.variance.fixed} if curve.variance and not curve.variance.start else {}  # type: ignore[union-attr]
    variance = _values(
        variance_parameters or imposed, curve.variance.names if curve.variance else (), "variance_parameters"
    )
    correlation = _values(
        correlation_parameters, curve.correlation.names if curve.correlation else (), "correlation_parameters"
    )
    if not all(abs(value) < 1 for value in correlation):
        raise ModelError("Correlation parameters lie between -1 and 1.")
    size = len(form.slots)
    roots = np.array([_root(form, level, (random_covariance or {}).get(level.by)) for level in curve.random])
    estimates = Estimates(
        fixed=fixed,
        covariance=np.zeros((len(fixed), len(fixed))),
        sigma=sigma or 0.0,
        random_roots=roots.reshape(len(curve.random), size, size),
        variance=variance,
        correlation=correlation,
        marginal=fixed,
        marginal_variance=(sigma or 0.0) ** 2,
        ranges={},
        rows=0,
        groups=(0,) * len(curve.random),
    )
    notes = ["The coefficients are taken as exact, and their range of validity is not known, so nothing is flagged."]
    notes += ["A group with no measurements gets the typical group's curve."] * bool(curve.random)
    record = Record(math.nan, PUBLISHED, False, 0, (0,) * len(fixed), "", tuple(notes))
    recurring = [_effects(form, level, (random_effects or {}).get(level.by, {})) for level in curve.random]
    return CurveFit(curve, form, estimates, record, recurring)


def _values(given: Mapping[str, Any] | None, wanted: Sequence[str], argument: str) -> tuple[float, ...]:
    given = dict(given) if given is not None else {}
    if given.keys() != set(wanted) or not all(map(_is_number, given.values())):
        raise ModelError(f"`{argument}` needs a number for each of {list(wanted)}, but has {given}.")
    return tuple(float(given[name]) for name in wanted)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _slots(form: Form, level: Random) -> list[int]:
    return [form.slots.index(form.equation.parameters.index(name)) for name in level.parameters]


def _root(form: Form, level: Random, matrix: Any) -> Floats:
    size = len(level.parameters)
    if isinstance(matrix, pd.DataFrame) and set(matrix.index) == set(level.parameters):  # its labels give the order
        matrix = matrix.reindex(index=level.parameters, columns=level.parameters)
    given = np.atleast_2d(np.asarray(np.nan if matrix is None else matrix, dtype=np.float64))
    is_symmetric = given.shape == (size, size) and np.isfinite(given).all() and np.allclose(given, given.T)
    if not is_symmetric or np.linalg.eigvalsh(given)[0] < -1e-9 * given.max():
        raise ModelError(
            f"`random_covariance[{level.by!r}]` must be the covariance matrix of {list(level.parameters)}."
        )
    root = np.zeros((len(form.slots),) * 2)
    root[np.ix_(_slots(form, level), _slots(form, level))] = cholesky(np.array(given, order="C"), 1e-14, 1e-280)
    return root


def _effects(form: Form, level: Random, given: Mapping[str, Sequence[float]]) -> Effects:
    count, size = len(given), len(form.slots)
    if given and not (level.recurring and all(np.shape(x) == (len(level.parameters),) for x in given.values())):
        raise ModelError(
            f"Effects by {level.by!r} need recurring=True, and a value for each of {list(level.parameters)}."
        )
    values = np.zeros((count, size))
    values[:, _slots(form, level)] = np.reshape(list(given.values()), (count, len(level.parameters)))
    keys = [tuple(str(label).split("/", len(level.columns) - 1)) for label in given]
    return Effects(keys, values, np.zeros((count, size, size)), np.zeros((count, size, len(form.coefficients))))
