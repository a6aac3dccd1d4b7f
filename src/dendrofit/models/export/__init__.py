"""Fitted models as code, formulas and equations that need no dendrofit."""

from typing import Literal

from dendrofit.errors import ModelError
from dendrofit.models.contract import Fit
from dendrofit.models.export.plain import network_equations
from dendrofit.models.export.python import python_function
from dendrofit.models.export.r import r_function
from dendrofit.models.export.spreadsheet import spreadsheet_formula

__all__ = ["export", "network_equations"]

_WRITERS = {"r": r_function, "python": python_function, "excel": spreadsheet_formula}


def export(fit: Fit, to: Literal["r", "python", "excel"]) -> str:
    """A curve's or network's estimate as a standalone function or spreadsheet formula, under comments on its inputs."""
    if to not in _WRITERS:
        raise ModelError(f"A model is exported to 'r', 'python' or 'excel', not {to!r}.")
    return _WRITERS[to](fit)
