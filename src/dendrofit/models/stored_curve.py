"""Fitted curves to and from the model file's layout, checking what types alone cannot."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dendrofit.arrays import Floats
from dendrofit.equations.catalogue import CATALOGUE
from dendrofit.equations.equation import Equation
from dendrofit.errors import ModelError
from dendrofit.models import parts, schema
from dendrofit.models.by_plot import PlotValues
from dendrofit.models.calibration import Calibration
from dendrofit.models.curve import Curve
from dendrofit.models.curve_fit import CurveFit
from dendrofit.models.estimates import Effects, Estimates, Record, Tails
from dendrofit.models.form import Form
from dendrofit.models.terms import MOST_COEFFICIENTS, Term

_KINDS: dict[Any, Any] = parts.VARIANCES | parts.CORRELATIONS
_KIND_OF = {part: kind for kind, part in _KINDS.items()}


def store(fit: CurveFit) -> schema.Curve:
    form, estimates, record, equation = fit.form, fit.estimates, fit.record, fit.form.equation
    covariates = [covariate for listed in fit.spec.covariates.values() for covariate in listed]
    levels = zip(form.random, estimates.groups, estimates.random_roots, fit.recurring, strict=True)
    return schema.Curve(
        equation=schema.Equation(
            name=fit.spec.equation if fit.spec.entry else None,
            formula=equation.formula,
            response=equation.response,
            parameters=list(equation.parameters),
            breast_height=float(equation.breast_height),
        ),
        terms=stored_terms(form.terms, covariates),
        fixed=estimates.fixed.tolist(),
        covariance=estimates.covariance.tolist(),
        sigma=estimates.sigma,
        random=[
            schema.Level(**vars(level), groups=groups, root=root.tolist(), effects=schema.Effects(**listed(effects)))
            for level, groups, root, effects in levels
        ],
        variance=_stored_variance(form.variance, estimates) if form.variance else None,
        correlation=_stored_correlation(form.correlation, form, estimates) if form.correlation else None,
        marginal=estimates.marginal.tolist(),
        marginal_variance=estimates.marginal_variance,
        ranges=estimates.ranges,
        drift=estimates.drift,
        start=dict(fit.spec.start),
        record=schema.Record(
            loglik=None if math.isnan(record.loglik) else record.loglik,
            method=record.method,
            reml=record.restricted,
            iterations=record.iterations,
            rows=estimates.rows,
            freedom=list(record.freedom),
            fingerprint=record.fingerprint,
            notes=list(record.notes),
            dispersion_errors=[None if math.isnan(error) else error for error in fit.dispersion_errors],
        ),
        calibration=stored_calibration(fit.calibration) if fit.calibration else None,
    )


def stored_terms(terms: Sequence[Term], covariates: Sequence[str | parts.Factor]) -> list[schema.Term]:
    pairs = zip(terms, covariates, strict=True)
    return [schema.Term(**vars(term), least_rows=getattr(covariate, "least_rows", None)) for term, covariate in pairs]


def restored_terms(stored: Sequence[schema.Term], most: int) -> tuple[tuple[Term, ...], list[str | parts.Factor]]:
    """The terms, and their covariates as a specification names them. They may have `most` coefficients."""
    require(sum(len(term.average) for term in stored) <= 2 * most, "it has too many coefficients")
    for term in stored:
        array(term.average, "average", max(len(term.levels), 1))
    terms = tuple(Term(x.parameter, x.column, tuple(x.levels), tuple(x.average)) for x in stored)
    return terms, [x.column if x.least_rows is None else parts.Factor(x.column, x.least_rows) for x in stored]


def _stored_variance(part: parts.Variance, estimates: Estimates) -> schema.Variance:
    values = [float(value) for value in estimates.variance]
    return schema.Variance(kind=_KIND_OF[type(part)], on=part.on, values=values, fixed=not part.start)


def _stored_correlation(part: parts.Correlation, form: Form, estimates: Estimates) -> schema.Correlation:
    values = list(estimates.correlation)
    return schema.Correlation(kind=_KIND_OF[type(part)], **vars(part), values=values, time_step=form.time_step)


def stored_calibration(calibration: Calibration) -> schema.Calibration:
    return schema.Calibration(
        effects=[schema.Effects(**listed(effects)) for effects in calibration.effects],
        restrained=sorted(map(list, calibration.restrained)),
        tails=schema.Tails(**listed(calibration.tails)) if calibration.tails else None,
    )


def listed(arrays: object) -> dict[str, Any]:
    return {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in vars(arrays).items()}


def restore(stored: schema.Curve) -> CurveFit:
    spec, form = _structure(stored)
    fixed, slots, record = len(form.coefficients), len(form.slots), stored.record
    covariance = array(stored.covariance, "covariance", fixed, fixed)
    scale = np.sqrt(np.abs(covariance.diagonal())) + 1e-150
    with np.errstate(all="ignore"):
        correlations = covariance / scale / scale[:, None]
    is_bounded = (np.abs(correlations) < 1.001).all() and np.allclose(correlations, correlations.T)
    require(is_bounded and np.linalg.eigvalsh(correlations)[0] > -1e-6, "`covariance` is no covariance matrix")
    variance, correlation = (tuple(part.values) if part else () for part in (stored.variance, stored.correlation))
    for part, values in (form.variance, variance), (form.correlation, correlation):
        require(len(values) == len(part.names if part else ()), f"{part} has the wrong number of values")
    require(not isinstance(form.variance, parts.ConstantPower) or variance[0] >= 0, "a variance is negative")
    needed = {*form.equation.variables, form.equation.response}
    require(not stored.ranges or needed <= stored.ranges.keys(), "`ranges` lacks a column")
    require(all(low <= high for low, high in stored.ranges.values()), "a range is reversed")
    require(len(record.freedom) == fixed, "`freedom` has the wrong length")
    estimates = Estimates(
        array(stored.fixed, "fixed", fixed),
        covariance,
        stored.sigma,
        array([level.root for level in stored.random], "root", len(stored.random), slots, slots),
        variance,
        correlation,
        array(stored.marginal, "marginal", fixed),
        stored.marginal_variance,
        stored.ranges,
        record.rows,
        tuple(level.groups for level in stored.random),
        stored.drift,
    )
    loglik = math.nan if record.loglik is None else record.loglik
    how = record.method, record.reml, record.iterations, tuple(record.freedom), record.fingerprint, tuple(record.notes)
    errors = tuple(math.nan if error is None else error for error in record.dispersion_errors)
    recurring = [_effects(level.effects, slots, fixed) for level in stored.random]
    calibration = restored_calibration(stored.calibration, form) if stored.calibration else None
    return CurveFit(spec, form, estimates, Record(loglik, *how, errors), recurring, calibration)


def _structure(stored: schema.Curve) -> tuple[Curve, Form]:
    text, variance, correlation = stored.equation, stored.variance, stored.correlation
    require(len(set(text.parameters)) == len(text.parameters), "a parameter is listed twice")
    equation = Equation(text.formula, text.breast_height, text.response, tuple(text.parameters))
    terms, named_as = restored_terms(stored.terms, MOST_COEFFICIENTS)
    covariates: dict[str, list[str | parts.Factor]] = {}
    for term, covariate in zip(terms, named_as, strict=True):
        covariates.setdefault(term.parameter, []).append(covariate)
    named = {*covariates, *(name for level in stored.random for name in level.parameters)}
    require(named <= set(equation.parameters), "it uses a parameter that its equation lacks")
    require(
        not variance or not variance.fixed or (variance.kind != "constant-power" and len(variance.values) == 1),
        "its fixed variance has no single value",
    )
    spec = Curve(
        text.name if text.name in CATALOGUE and CATALOGUE[text.name].formula == text.formula else text.formula,
        random=[parts.Random(x.parameters, x.by, x.covariance, x.recurring) for x in stored.random],
        variance=_KINDS[variance.kind](variance.on, *variance.values * variance.fixed) if variance else None,
        correlation=_KINDS[correlation.kind](correlation.time, correlation.by) if correlation else None,
        covariates=covariates,
        start=stored.start,
        breast_height=text.breast_height,
        reml=stored.record.reml,
    )
    require([x.by for x in spec.random] == [x.by for x in stored.random], "its levels are out of order")
    step = correlation.time_step if correlation else 1.0
    return spec, Form(equation, terms, tuple(spec.random), spec.variance, spec.correlation, step)


def restored_calibration(stored: schema.Calibration, form: Form) -> Calibration:
    require(len(stored.effects) == len(form.random), "its calibration has the wrong number of levels")
    require(bool(form.random or not stored.restrained), "its calibration names groups that it cannot have")
    fixed, tails = len(form.coefficients), None
    if stored.tails:
        count = len(stored.tails.keys)
        tails = Tails(
            list(map(tuple, stored.tails.keys)),
            array(stored.tails.times, "times", count),
            array(stored.tails.forecasts, "forecasts", count, fixed + 1),
            array(stored.tails.explained, "explained", count),
        )
        require(count > 0, "`tails` is empty")
    effects = [_effects(level, len(form.slots), fixed) for level in stored.effects]
    return Calibration(effects, tails, frozenset(map(tuple, stored.restrained)))


def _effects(stored: schema.Effects, slots: int, fixed: int) -> Effects:
    count = len(stored.keys)
    return Effects(
        list(map(tuple, stored.keys)),
        array(stored.values, "values", count, slots),
        array(stored.roots, "roots", count, slots, slots),
        array(stored.slopes, "slopes", count, slots, fixed),
    )


def by_plot(stored: schema.ByPlot, count: int) -> PlotValues:
    return PlotValues(list(map(tuple, stored.keys)), array(stored.values, "values", len(stored.keys), count))


def array(values: list[Any], name: str, *shape: int) -> Floats:
    try:
        result = np.array(values, dtype=np.float64) if shape[0] or values else np.zeros(shape)
    except ValueError:
        result = np.zeros(())
    require(result.shape == shape, f"`{name}` should have {' by '.join(map(str, shape))} numbers")
    require((np.abs(result) <= 1e150).all(), f"`{name}` holds an impossibly large number")
    return result


def require(holds: bool | np.bool_, otherwise: str) -> None:
    if not holds:
        raise ModelError(otherwise)
