"""Starting values from the data: the catalogue's rule where there is one, and a seeded search for any equation."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from dendrofit.arrays import Floats
from dendrofit.equations.entry import Entry
from dendrofit.equations.equation import Equation
from dendrofit.equations.expression import Call, derivative, names
from dendrofit.equations.parser import parse
from dendrofit.equations.program import Program

_ROWS, _CANDIDATES, _FINALISTS, _ITERATIONS = 60, 300, 20, 25


def catalogue_start(entry: Entry, equation: Equation, data: Mapping[str, Floats], response: Floats) -> Floats:
    right = equation.right
    first = right.arguments[0] if isinstance(right, Call) and right.operation == "+" else None
    above = response - (first if isinstance(first, float) else 0.0)
    size = data["dbh" if "dbh" in equation.variables else equation.variables[0]]
    summary = {"x": float(size.mean()), "y": float(above.mean()), "top": 1.1 * float(above.max())}
    means = {name: float(data[name].mean()) for name in equation.variables}
    return _rule(entry).bind(means | summary, 1)(())[:, 0]


@lru_cache(maxsize=256)
def _rule(entry: Entry) -> Program:
    return Program([parse(rule) for rule in entry.starts.values()], ())


@np.errstate(all="ignore")
def searched_start(
    equation: Equation, data: Mapping[str, Floats], response: Floats, given: Mapping[str, float]
) -> Floats:
    """The best of many random starts, each improved by Levenberg-Marquardt on a few rows, all at once.

    Candidates keep the `given` values until the last stage. The result is NaN if no candidate is defined everywhere.
    """
    columns = [data[name] for name in equation.variables]
    thinned = slice(None, None, max(1, len(response) // 20_000))
    order = np.lexsort([response[thinned], *(column[thinned] for column in reversed(columns))])
    rows = order[np.linspace(0, len(order) - 1, min(_ROWS, len(order))).astype(int)]
    sample = {name: column[thinned][rows] for name, column in zip(equation.variables, columns, strict=True)}
    observed = response[thinned][rows]

    candidates = _draw(len(equation.parameters), [observed, *sample.values()])
    for index, name in enumerate(equation.parameters):
        candidates[:, index] = given.get(name, candidates[:, index])
    linear = [equation.parameters.index(name) for name in _linear(equation) if name not in given]
    candidates, costs = _improve(equation, sample, observed, candidates, linear, 1, 1e-10)
    finalists = candidates[np.argsort(costs, kind="stable")[:_FINALISTS]]
    every = list(range(len(equation.parameters)))
    finalists, costs = _improve(equation, sample, observed, finalists, every, _ITERATIONS, 1e-2)
    # Mirror images and ridges fit equally well. People write equations for positive, moderate parameters.
    oddness = 0.02 * (finalists < 0).sum(axis=1) + 0.003 * np.abs(np.log(np.abs(finalists) + 1e-9)).sum(axis=1)
    best = np.argmin(np.nan_to_num((costs + 1e-12 * observed.var()) * (1 + oddness), nan=np.inf, posinf=np.inf))
    return finalists[best] if costs[best] < np.inf else finalists[best] * np.nan


def _draw(parameters: int, columns: list[Floats]) -> Floats:
    """Values of either sign, near 1 or near the size of a column or its reciprocal."""
    rng = np.random.default_rng(0)
    sizes = np.array([float(np.abs(column).mean()) or 1.0 for column in columns])
    scales = np.concatenate([np.ones(len(sizes)), sizes, 1 / sizes[1:]])
    shape = _CANDIDATES, parameters
    return rng.choice(scales, shape) * np.exp(rng.normal(-0.2, 0.8, shape)) * rng.choice([1, 1, 1, -1], shape)


def _linear(equation: Equation) -> list[str]:
    """Parameters that one linear regression can solve together."""
    linear: list[str] = []
    for name in equation.parameters:
        if {name, *linear}.isdisjoint(names(derivative(equation.right, name))):
            linear.append(name)
    return linear


def _improve(
    equation: Equation,
    sample: Mapping[str, Floats],
    observed: Floats,
    candidates: Floats,
    free: list[int],
    iterations: int,
    first_damping: float,
) -> tuple[Floats, Floats]:
    count, rows = len(candidates), len(observed)
    tiled = {name: np.tile(column, count) for name, column in sample.items()}
    mean = equation.program.bind(tiled, count * rows)

    def products(values: Floats) -> Floats:
        columns = mean(list(values.T.repeat(rows, axis=1)))[[*free, -1]].reshape(-1, count, rows).swapaxes(0, 1)
        columns[:, -1] = observed - columns[:, -1]
        result = columns @ columns.swapaxes(1, 2)
        undefined = ~(np.abs(result).max(axis=(1, 2)) < 1e150)
        result[undefined] = np.diag([1.0] * len(free) + [np.inf])
        return result

    current, damping = products(candidates), np.full(count, first_damping)
    for _ in range(iterations if free else 0):
        scale = np.sqrt(current.diagonal(0, 1, 2)[:, :-1]) + 1e-100
        normal = current[:, :-1, :-1] / scale[:, None] / scale[..., None] + damping[:, None, None] * np.eye(len(free))
        trial = candidates.copy()
        trial[:, free] += np.linalg.solve(normal, (current[:, :-1, -1] / scale)[..., None])[..., 0] / scale
        reached = products(trial)
        better = reached[:, -1, -1] < current[:, -1, -1]
        candidates[better], current[better] = trial[better], reached[better]
        damping = np.where(better, np.maximum(damping / 5, 1e-10), 6 * damping)
    return candidates, current[:, -1, -1]
