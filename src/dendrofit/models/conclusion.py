"""From where the engine ended to the estimates and the record that a fit reports."""

import hashlib
from typing import NamedTuple

import numpy as np

from dendrofit.arrays import Floats
from dendrofit.inventory.keys import Keys
from dendrofit.mixed.alternation import Outcome
from dendrofit.mixed.laplace import LAPLACE
from dendrofit.mixed.matrices import inverse_root
from dendrofit.mixed.nonlinear_step import Penalised
from dendrofit.models.diagnostics import require_identified, warnings_of
from dendrofit.models.estimates import Effects, Estimates, Record, effects_of, own_effects
from dendrofit.models.estimation import Pooled, Training


class Conclusion(NamedTuple):
    """The lists go by level, outermost first."""

    estimates: Estimates
    record: Record
    recurring: list[Effects]  # empty where groups do not recur
    fitted: list[tuple[Keys, Floats]]  # every group's own effects


@np.errstate(all="ignore")
def conclude(training: Training, outcome: Outcome, pooled: Pooled) -> Conclusion:
    form, rows, problem = training.form, training.rows, training.problem
    point, dispersion, groups = outcome.point, outcome.dispersion, problem.groups
    count, fixed = len(rows), len(point.fixed)
    problem.residuals.follow(point.fitted)
    whitening = problem.whitening(dispersion.errors)
    penalised = Penalised(problem, dispersion.factors, whitening)
    linear = penalised.linearised(point)
    require_identified(point, form)
    root = inverse_root(linear.total)
    squares = penalised.cost(point) if outcome.method == LAPLACE else float(root[-1, -1]) ** -2
    # R's conventions: a mixed model's sigma is the maximum-likelihood one, and standard errors use N - p.
    scale = np.sqrt(squares / (count if groups.levels and not problem.restricted else count - fixed))
    measures = form.quantities(rows) | {form.equation.response: rows.numbers[form.equation.response]}
    estimates = Estimates(
        point.fixed,
        root[:-1, :-1] @ root[:-1, :-1].T * (squares / (count - fixed)),
        float(scale * np.exp(-whitening.log_scale)),
        scale * dispersion.factors[::-1],
        *problem.residuals.natural(dispersion.errors),
        pooled.fixed if groups.levels else point.fixed,
        pooled.squares / (count - fixed),
        {name: (float(x.min()), float(x.max())) for name, x in measures.items()},
        count,
        tuple(groups.counts[::-1]),
    )
    method = outcome.method if groups.levels else "weighted least squares" if form.variance else "least squares"
    record = Record(
        float(form.equation.log_jacobian(rows.numbers) - outcome.deviance / 2),
        "generalized least squares" if form.correlation and not groups.levels else method,
        problem.restricted,
        outcome.iterations,
        _freedom(training),
        _fingerprint(rows.numbers[form.equation.response]),
        (*training.notes, *warnings_of(form, estimates, rows, linear)),
    )
    kept = effects_of(problem, rows, point.effects, linear, scale) if form.random and form.random[0].recurring else []
    none = Effects.none(len(form.slots), fixed)
    recurring = [kept[at] if level.recurring else none for at, level in enumerate(form.random)]
    return Conclusion(estimates, record, recurring, own_effects(problem, rows, point.effects))


def _freedom(training: Training) -> tuple[int, ...]:
    """Degrees of freedom by Pinheiro and Bates's rule: a covariate counts at the level within which it is constant."""
    rows, levels = training.rows, training.problem.groups.levels[::-1]
    own, innermost = len(training.form.equation.parameters), len(levels)
    depths = [innermost] * own
    for values in (values for design in rows.designs for values in design):
        changes = np.flatnonzero(values[1:] != values[:-1]) + 1
        depths.append(next((at for at, level in enumerate(levels) if np.isin(changes, level.starts).all()), innermost))
    if not levels:
        return (len(rows) - len(depths),) * len(depths)
    units = [1, *(len(level.starts) - 1 for level in levels), len(rows)]
    return tuple(max(1, units[at + 1] - units[at] - depths.count(at) + (at == innermost)) for at in depths)


def _fingerprint(response: Floats) -> str:
    """The same for the same values in any order, and no way back to them."""
    bits = np.ascontiguousarray(response).view(np.uint64)
    return hashlib.sha256(np.array([len(bits), bits.sum(), bits @ (bits >> 29)], dtype=np.uint64).data).hexdigest()[:16]
