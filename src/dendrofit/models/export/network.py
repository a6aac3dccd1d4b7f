"""A network's prediction as steps."""

from collections.abc import Callable, Sequence

import numpy as np

from dendrofit.arrays import Floats
from dendrofit.equations.expression import Expression, call, over, times
from dendrofit.models.contract import least_possible
from dendrofit.models.export.calculation import Calculation, bounded, total, weighted
from dendrofit.models.network_fit import NetworkFit
from dendrofit.networks.activations import channels


def network_steps(steps: Calculation, fit: NetworkFit) -> Expression:
    encoding, architecture = fit.encoding, fit.architecture
    averaged = f", averaged over {len(fit.members)} restarts" * (len(fit.members) > 1)
    steps.notes.append(f"Neural network {architecture}{averaged}.")
    for term in encoding.terms:
        steps.input(term.column, bool(term.levels))
    raw = [value for term in encoding.terms for value in steps.design(term)]
    centres, scales = encoding.centres.tolist(), encoding.scales.tolist()
    scaled = [steps.let(f"x{at + 1}", over(total([value, -centres[at]]), scales[at])) for at, value in enumerate(raw)]
    if steps.is_code:
        scaled = [steps.let("scaled", call("columns", *scaled))]
    outputs = [
        _forward(steps, fit, member.weights, scaled, f"net{number}_" * (len(fit.members) > 1))
        for number, member in enumerate(fit.members, 1)
    ]
    mean = total([centres[-1], times(scales[-1], over(total(outputs), float(len(outputs))))])
    numeric = [term.column for term in encoding.terms if not term.levels]
    essential = [steps.input(name) for name in numeric if name == "dbh" or len(fit.inputs) == 1]
    return bounded(mean, least_possible(fit), essential)


def _forward(steps: Calculation, fit: NetworkFit, weights: Floats, values: Sequence[str], prefix: str) -> str:
    """One restart's output. `values` name a single matrix in code, and otherwise each unit."""
    *hidden, last = (np.vstack([bias, matrix]) for matrix, bias in fit.architecture.layers(weights))

    def sums(table: Floats, name: str) -> list[Expression]:
        if steps.is_code:
            return [call("layer", values[0], steps.table(f"{name}_weights", table))]
        return [total(weighted(column, [1.0, *values])) for column in table.T]

    for depth, (table, activation) in enumerate(zip(hidden, fit.architecture.activations, strict=True), 1):
        name, count = f"{prefix}h{depth}", channels(activation)
        units = zip(*(sums(table[:, channel::count], name) for channel in range(count)), strict=True)
        values = [
            steps.let(name if steps.is_code else f"{name}_{number}", _ACTIVATIONS[activation](*unit))
            for number, unit in enumerate(units, 1)
        ]
    (output,) = sums(last, f"{prefix}output")
    return steps.let(f"{prefix}output", call("column", output) if steps.is_code else output)


_ACTIVATIONS: dict[str, Callable[..., Expression]] = {
    "tanh": lambda z: call("tanh", z),
    "logistic": lambda z: call("logistic", z),
    "relu": lambda z: call("max", z, 0.0),
    "maxout": lambda first, second: call("max", first, second),
}
