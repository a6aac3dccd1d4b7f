"""Fitting a curve: from a table's rows, through starting values, to the engine's best outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Floats
from dendrofit.equations.entry import Entry
from dendrofit.equations.starts import catalogue_start, searched_start
from dendrofit.errors import DataError, FitError
from dendrofit.mixed import strategy
from dendrofit.mixed.alternation import Outcome
from dendrofit.mixed.problem import Problem
from dendrofit.models.diagnostics import confounded, require_identified
from dendrofit.models.form import Form, Rows
from dendrofit.models.parts import Power


@dataclass(frozen=True)
class Training:
    """The complete rows of a table, sorted, as the engine's problem."""

    form: Form
    rows: Rows
    problem: Problem
    notes: tuple[str, ...]
    index: pd.Index


class Pooled(NamedTuple):
    fixed: Floats
    squares: float


def prepare(form: Form, every: Rows, index: pd.Index, restricted: bool) -> Training:
    response, complete, defined = form.equation.transformed(every.numbers), every.complete(), is_defined(form, every)
    notes = []
    if (count := np.count_nonzero(~complete & np.isfinite(every.numbers[form.equation.response]))) > 0:
        notes.append(f"Measured rows that lack another value or a label were left out ({count:,}).")
    if (count := np.count_nonzero(complete & ~defined)) > 0:
        notes.append(f"Rows in which the equation is undefined, as by a value of 0, were left out ({count:,}).")
    rows = form.sorted(every, complete & defined)
    needed = len(form.coefficients) + 1 + (len(form.variance.start) if form.variance else 0)
    if len(rows) < needed:
        columns = ", ".join([*form.equation.variables, *(level.by for level in form.random)])
        raise DataError(
            f"Only {len(rows)} rows have {form.equation.response!r} and everything else that the model needs "
            f"({columns}); it takes at least {needed}."
        )
    form = form.timed(rows)
    problem = form.problem(rows, response[rows.positions], range(len(form.random)), restricted)
    for level, groups in zip(form.random, problem.groups.counts[::-1], strict=True):
        if groups < 2:
            raise DataError(f"Random effects by {level.by!r} need that column, with at least two groups in it.")
    covariate = form.variance_covariate(rows)
    if isinstance(form.variance, Power) and covariate is not None and not covariate.all():
        raise DataError(
            f"{form.variance.on!r} is 0 in some rows, where a power of it gives no variance. "
            "Use the constant-plus-power or the exponential variance."
        )
    if count := np.count_nonzero(rows.averaged):
        notes.append(f"Rows that lack a covariate, or have a rare level of it, take its average ({count:,}).")
    return Training(form, rows, problem, tuple(notes), index)


def is_defined(form: Form, rows: Rows) -> Bools:
    """False where a zero or negative input, under a logarithm or division, spoils the equation for any parameters."""
    result = np.ones(len(rows), dtype=bool)
    for name in form.equation.variables:
        result &= ~(rows.numbers[name] <= 0)
    if not result.all():
        mean, count = form.mean(rows.take((~result).nonzero()[0])), len(form.coefficients)
        probes = np.random.default_rng(0).uniform(0.2, 2, (8, count)) * [[1], [1], [1], [1], [0.01], [0.01], [50], [50]]
        result[~result] = np.any([np.isfinite(mean(probe.tolist())).all(axis=0) for probe in probes], axis=0)
    return result & np.isfinite(form.equation.transformed(rows.numbers))


def solve(
    training: Training, entry: Entry | None, given: Mapping[str, float], submodels: Sequence[Outcome] = ()
) -> tuple[Outcome, Pooled]:
    """The best outcome, and the pooled fit. A complete `given` start is trusted as long as it leads somewhere sound."""
    problem, form = training.problem, training.form
    plain, count = strategy.pooled(problem), len(problem.response)

    def pooled_from(start: Floats) -> tuple[Pooled, float]:
        pooled = Pooled(*strategy.least_squares(plain, start, 0.1, 25))
        # Every model contains least squares, unless its weights are imposed or its likelihood is restricted.
        is_comparable = not problem.restricted and getattr(form.variance, "fixed", None) is None
        deviance = count * (1 + np.log(2 * np.pi * max(pooled.squares, 1e-280) / count))
        return pooled, deviance if is_comparable else np.inf

    if given.keys() >= set(form.equation.parameters) and not submodels:
        outcome = strategy.from_start(problem, np.array([given.get(name, 0.0) for name in form.coefficients]))
        if outcome.converged:
            pooled, floor = pooled_from(outcome.point.fixed)
            if strategy.is_sound(outcome, floor):
                return outcome, pooled
    start = _rough_start(training, plain, entry, given)
    require_identified(plain.at(start, plain.groups.no_effects()), form)
    pooled, floor = pooled_from(start)
    if pooled.squares <= 1e-24 * float(problem.response @ problem.response):
        raise FitError("The curve passes through every row exactly, so no error can be estimated. Use measured values.")
    outcome = strategy.search(problem, start, floor, submodels)
    if not outcome.converged:
        tangled = confounded(outcome.point.columns[:-1], form.coefficients, 1e-5)
        ridge = f" {' and '.join(tangled[:8])} run off together, as if there were no asymptote." * (len(tangled) > 1)
        raise FitError(f"The fit did not converge: {outcome.status}.{ridge} {_advice(form)}")
    if outcome.deviance > floor + 0.1 * count:
        raise FitError(f"The fit settled far below that of a simpler model, which cannot be right. {_advice(form)}")
    return outcome, pooled


def _advice(form: Form) -> str:
    return "Try fewer random parameters, or a simpler equation." if form.random else "Try a simpler equation."


def _rough_start(training: Training, plain: Problem, entry: Entry | None, given: Mapping[str, float]) -> Floats:
    """A pooled fit that stops early, before it can slide far along a ridge."""
    form, data, response = training.form, training.rows.numbers, plain.response
    extra = [given.get(name, 0.0) for name in form.coefficients[len(form.equation.parameters) :]]
    tolerance = max(2.0, len(response) / 1000)
    best = Pooled(np.zeros(0), np.inf)
    if entry:
        rule = zip(form.equation.parameters, catalogue_start(entry, form.equation, data, response), strict=True)
        start = np.array([given.get(name, value) for name, value in rule] + extra)
        best = Pooled(*strategy.least_squares(plain, start, tolerance, 15))
    # A search is for typed equations, and for a rule that did worse than a flat line.
    for held in (given, {}) if given else ({},):
        if not best.squares < response.var() * len(response):
            start = np.append(searched_start(form.equation, data, response, held), extra)
            found = Pooled(*strategy.least_squares(plain, start, tolerance, 15))
            best = found if found.squares < best.squares else best
    if best.squares == np.inf:
        raise FitError(
            "No values of the parameters were found at which the equation is defined for every row. "
            "Look for zero or negative values under a logarithm, power or division, or give starting values."
        )
    return best.fixed
