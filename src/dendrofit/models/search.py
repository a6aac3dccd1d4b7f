"""A search over equations, random effects, variance functions and correlations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, groupby, product
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.display import Displayed
from dendrofit.errors import DataError, DendrofitError, FitError, ModelError
from dendrofit.mixed.alternation import Outcome
from dendrofit.mixed.linear_step import Dispersion
from dendrofit.models import estimation
from dendrofit.models.curve import Curve
from dendrofit.models.curve_fit import CurveFit
from dendrofit.models.form import Form
from dendrofit.models.likelihood_ratio import contains
from dendrofit.models.many import Fitting
from dendrofit.models.parts import Correlation, Random, Variance

MOST_CANDIDATES = 20_000
type Criterion = Literal["aic", "bic"]


@dataclass(frozen=True, eq=False, repr=False)
class Search(Displayed):
    """`table` has a row for each candidate, best first; its index finds the candidate in `curves` and `fits`."""

    table: pd.DataFrame
    curves: list[Curve]
    fits: list[CurveFit | None]  # None where it failed
    best: CurveFit

    def summary(self, most: int = 15) -> str:
        failed = int(self.table["loglik"].isna().sum())
        shown = self.table.head(most).drop(columns=["loglik", "note"])
        shown = shown.loc[:, (shown != "").any()].to_string(index=False, float_format="{:.2f}".format, na_rep="")
        return f"{len(self.table):,} candidates; {failed:,} failed. The best:\n{shown}"

    __repr__ = summary


def candidates(
    curves: Sequence[Curve],
    frame: pd.DataFrame,
    levels: Sequence[str],
    variances: Sequence[Variance | None],
    correlations: Sequence[Correlation | None],
    most_random: int,
) -> Iterator[Curve]:
    """Every combination. "plot/tree" has effects at both levels; "tree" at that one alone, within its plot."""

    def chain(by: str) -> list[str]:
        columns = Random("_", by).columns
        outer = ("plot",) if columns[0] == "tree" and "plot" in frame else ()
        return ["/".join(outer + columns[: depth + 1]) for depth in range(len(columns))]

    chains = [chain(by) for by in levels]
    series = max(
        (x[-1] for x in chains + [chain("tree")] * ("tree" in frame)), key=lambda by: by.count("/"), default=None
    )
    for curve in curves:
        parameters = curve.resolve(frame.columns.tolist()).parameters
        subsets = (subset for size in range(1, most_random + 1) for subset in combinations(parameters, size))
        for random in [(), *([Random(subset, by) for by in nested] for subset in subsets for nested in chains)]:
            for variance, correlation in product(variances, correlations):
                if correlation and not correlation.by and not (random and random[-1].by == series):
                    correlation = replace(correlation, by=series)
                yield replace(curve, random=random, variance=variance, correlation=correlation)


class _Result(NamedTuple):
    fit: CurveFit | None
    reason: str = ""
    outcome: Outcome | None = None  # without its rows


def run(curves: Sequence[Curve], frame: pd.DataFrame, criterion: Criterion, workers: int | None) -> Search:
    """Fit the smaller models first, and start each larger one from the best that it contains."""
    if criterion not in ("aic", "bic"):
        raise ModelError(f"A search ranks by 'aic' or 'bic', not {criterion!r}.")
    columns = frame.columns.tolist()
    forms = [Form(x.resolve(columns), (), tuple(x.random), x.variance, x.correlation) for x in curves]
    if len({form.equation.response for form in forms}) != 1:
        raise ModelError("A search needs equations, and all must predict the same column.")
    frame, dropped = _common_rows(forms, frame)
    results: dict[int, _Result] = {}
    done_by_equation: dict[object, list[int]] = {}
    fitting = Fitting("Searching", len(curves), workers)
    order = sorted(range(len(curves)), key=lambda at: forms[at].df)
    for _, wave in groupby(order, lambda at: forms[at].df):
        jobs = {at: _best_within(forms[at], done_by_equation.get(forms[at].equation, []), results) for at in wave}
        arguments = [(curves[at], frame, submodel) for at, submodel in jobs.items()]
        for at, result in zip(jobs, fitting.all(_fit, arguments), strict=True):
            results[at] = result
            done_by_equation.setdefault(forms[at].equation, []).append(at)

    table = pd.DataFrame([_row(curve, results[at]) for at, curve in enumerate(curves)])
    table = table.sort_values(criterion, kind="stable")
    fits = [results[at].fit for at in range(len(curves))]
    if (best := fits[table.index[0]]) is None:
        raise FitError(f"No candidate could be fitted. The first: {results[0].reason}")
    best = replace(best, rows=best.spec.prepare(frame).rows, index=frame.index)
    notes = [f"{dropped:,} measured rows that some candidate cannot use were left out of all."] * (dropped > 0)
    return Search(table, list(curves), fits, best.noting(*notes))


@np.errstate(all="ignore")
def _common_rows(forms: Sequence[Form], frame: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Likelihoods compare only on the same rows."""
    usable = np.ones(len(frame), dtype=bool)
    alike = {(x.equation, x.variance, x.time, x.series_columns, *(level.by for level in x.random)): x for x in forms}
    for form in alike.values():
        rows = form.read(frame, with_response=True)
        usable &= rows.complete() & estimation.is_defined(form, rows)
    if not usable.any():
        raise DataError("No row has every value and label that the candidates need.")
    return frame[usable], int(frame[forms[0].equation.response].count() - usable.sum())


def _best_within(form: Form, earlier: Sequence[int], results: dict[int, _Result]) -> _Result | None:
    fitted = (
        (x.fit.loglik, at) for at in earlier if (x := results[at]).fit and contains(form, replace(x.fit.form, terms=()))
    )
    return results[best[1]] if (best := max(fitted, default=None)) else None


def _fit(curve: Curve, frame: pd.DataFrame, submodel: _Result | None) -> _Result:
    try:
        training = curve.prepare(frame)
        starts = [_carried_over(submodel, training)] if submodel else []
        outcome, pooled = estimation.solve(training, curve.entry, curve.start, starts)
        fit = CurveFit.of(curve, training, outcome, pooled)
    except DendrofitError as error:
        return _Result(None, str(error))
    if submodel and submodel.fit and (shortfall := submodel.fit.loglik - fit.loglik) > 0.01:
        fit = fit.noting(f"Its log-likelihood is {shortfall:.2f} below that of its submodel [{submodel.fit.spec}].")
    nothing: Floats = np.zeros(0)
    point = outcome.point._replace(effects=nothing, fitted=nothing, residual=nothing, columns=nothing)
    return _Result(replace(fit, rows=None, index=None), "", outcome._replace(point=point))


def _carried_over(submodel: _Result, training: estimation.Training) -> Outcome:
    """A submodel's outcome in the larger model's layout."""
    assert submodel.fit and submodel.outcome
    small, large, dispersion = submodel.fit.form, training.form, submodel.outcome.dispersion
    factors, slots = np.zeros_like(training.problem.groups.free), [large.slots.index(index) for index in small.slots]
    innermost_first = [level.columns[-1] for level in reversed(large.random)]
    for level, factor in zip(reversed(small.random), dispersion.factors, strict=True):
        factors[innermost_first.index(level.columns[-1])][np.ix_(slots, slots)] = factor
    errors, split = training.problem.residuals.start.copy(), len(small.variance.start) if small.variance else 0
    if small.variance == large.variance:
        errors[:split] = dispersion.errors[:split]
    if small.correlation and large.correlation:
        known = dispersion.errors[split:]
        errors[len(errors) - len(large.correlation.start) :][: len(known)] = known
    return submodel.outcome._replace(dispersion=Dispersion(factors, errors))


def _row(curve: Curve, result: _Result) -> dict[str, object]:
    fit, levels = result.fit, curve.random
    return {
        "equation": curve.equation,
        "random": "+".join(levels[0].parameters) if levels else "none",
        "by": "/".join(level.columns[-1] for level in levels),
        "variance": str(curve.variance or ""),
        "correlation": str(curve.correlation or ""),
        "df": fit.df if fit else pd.NA,
        "aic": fit.aic if fit else np.nan,
        "bic": fit.bic if fit else np.nan,
        "minus_2ll": -2 * fit.loglik if fit else np.nan,
        "loglik": fit.loglik if fit else np.nan,
        "method": fit.method if fit else "failed",
        "note": " ".join(fit.notes) if fit else result.reason,
    }
