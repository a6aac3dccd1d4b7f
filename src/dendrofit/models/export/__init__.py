"""Fitted models as code, formulas and equations that need no dendrofit."""

from dendrofit.models.export.plain import network_equations

__all__ = ["network_equations"]
