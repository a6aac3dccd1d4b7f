"""Networks as equations to read."""

from dendrofit.errors import ModelError
from dendrofit.models.contract import Fit
from dendrofit.models.export.calculation import Calculation
from dendrofit.models.export.network import network_steps
from dendrofit.models.export.printer import Language
from dendrofit.models.network_fit import NetworkFit
from dendrofit.models.wrapping import Wrapping

_LEGEND = {
    "logistic(": "logistic(z) is 1/(1 + exp(-z)).",
    "[": "[...] is 1 where it is true, and otherwise 0.",
}


def network_equations(fit: Fit, digits: int = 6) -> str:
    """A trained network as an equation a line: scaled inputs x, hidden units h, and then the response."""
    while isinstance(fit, Wrapping):
        fit = fit.inner
    if not isinstance(fit, NetworkFit):
        raise ModelError("Only a network can be printed as a network's equations. A curve's summary has its formula.")
    steps = Calculation(is_code=False)
    steps.let(fit.response, network_steps(steps, fit))
    steps.prune()
    # A reader needs no rules for missing values.
    functions = {"is": "[{0} is {1}]", "fill": "{0}", "provided": "{1}"}
    language = Language(functions, repr, number=lambda x: f"{x:.{digits}g}")
    equations = "\n".join(f"{name} = {language.print(step).text}" for name, step in steps.steps.items())
    renamed = [f"{name} is column {x.column!r}." for name, x in steps.inputs.items() if name != x.column]
    legend = [meaning for sign, meaning in _LEGEND.items() if sign in equations]
    return "\n".join([*steps.notes, *renamed, *legend, "", equations])
