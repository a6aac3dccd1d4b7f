"""An equation whose names have been sorted into response, variables and parameters."""

import difflib
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from dendrofit.arrays import Floats
from dendrofit.equations.catalogue import CATALOGUE, is_formula, look_up
from dendrofit.equations.entry import Entry
from dendrofit.equations.expression import Call, Expression, derivative, names, solve, substitute
from dendrofit.equations.parser import parse_equation
from dendrofit.equations.program import Program, evaluate, with_derivatives
from dendrofit.errors import DataError, ModelError

MOST_PARAMETERS = 30
_TRANSFORMED = "`transformed`"  # no typed name can hold a backtick
_LOG_BASES = {"log": 1.0, "log10": math.log(10)}


@dataclass(frozen=True)
class Equation:
    """left ~ right, where left is the response or a transformation of it."""

    formula: str
    breast_height: float
    response: str
    parameters: tuple[str, ...]

    def __post_init__(self) -> None:
        if not 0 < len(self.parameters) <= MOST_PARAMETERS:
            raise ModelError(
                f"The equation has {len(self.parameters)} parameters; it needs 1 to {MOST_PARAMETERS}. "
                "A name that is also a column counts as data, unless it is given a starting value."
            )
        if self.response not in names(self.left) or self.response in names(self.right):
            raise ModelError(f"The response {self.response!r} must be on the left of '~', and only there.")
        if set(self.parameters) - set(names(self.right)) or set(self.parameters) & set(names(self.left)):
            raise ModelError(f"The parameters {list(self.parameters)} must be on the right of '~', and only there.")
        solve(self.left, self.response, _TRANSFORMED)

    @cached_property
    def left(self) -> Expression:
        return _sides(self.formula, self.breast_height)[0]

    @cached_property
    def right(self) -> Expression:
        return _sides(self.formula, self.breast_height)[1]

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        every = dict.fromkeys((*names(self.right), *names(self.left)))
        return tuple(name for name in every if name != self.response and name not in self.parameters)

    @cached_property
    def program(self) -> Program:
        return with_derivatives(self.right, self.parameters)

    @cached_property
    def is_transformed(self) -> bool:
        return self.left != self.response

    @property
    def is_height_by_diameter(self) -> bool:
        return self.response == "height" and "dbh" in self.variables

    @property
    def mean_shift(self) -> float:
        """What a unit of variance adds to the left side to turn its median into the mean; 0 off a log scale."""
        return _LOG_BASES.get(self.left.operation, 0.0) / 2 if isinstance(self.left, Call) else 0.0

    def transformed(self, data: Mapping[str, Floats]) -> Floats:
        observed = data[self.response]
        return evaluate(self.left, data, len(observed)) if self.is_transformed else observed

    def log_jacobian(self, data: Mapping[str, Floats]) -> float:
        """What turns the likelihood of the transformed response into that of the response."""
        if not self.is_transformed:
            return 0.0
        slope = evaluate(derivative(self.left, self.response), data, len(data[self.response]))
        return float(np.log(np.abs(slope)).sum())

    def untransformed(self, values: Floats, data: Mapping[str, Floats], variance: Floats | float = 0.0) -> Floats:
        """The response, from values of the left side.

        On a log scale, `variance` turns the median into the mean (Baskerville 1972). Other scales give the median,
        as their practice does: the mean of a reciprocal of normal errors does not exist.
        """
        if not self.is_transformed:
            return values
        if self.mean_shift:
            values = values + self.mean_shift * variance
        return evaluate(solve(self.left, self.response, _TRANSFORMED), {**data, _TRANSFORMED: values}, len(values))


def resolve(text: str, breast_height: float, columns: Collection[str], declared: Collection[str]) -> Equation:
    """The equation that a name or formula means on a table with these `columns`.

    In a typed formula, a parameter is any name that is `declared` as one or is not a column.
    """
    if entry := entry_for(text):
        return _from_entry(entry, breast_height)
    return _typed(text, breast_height, tuple(columns), frozenset(declared))


@lru_cache(maxsize=256)
def _typed(text: str, breast_height: float, columns: tuple[str, ...], declared: frozenset[str]) -> Equation:
    left, right = _sides(text, breast_height)
    responses = [name for name in names(left) if name not in names(right)]
    if len(responses) != 1 and "height" not in responses:
        raise ModelError("The left side of the equation must hold one column that the right side does not use.")
    parameters = tuple(name for name in names(right) if name in declared or name not in columns)
    for name in parameters:
        if name not in declared:
            _refuse_if_meant_as_column(name, columns)
    if len(parameters) == len(names(right)):
        raise DataError(f"The right side of the equation uses no column. The columns are {_listed(columns)}.")
    return Equation(text.strip(), breast_height, "height" if "height" in responses else responses[0], parameters)


def entry_for(text: str) -> Entry | None:
    """The catalogue's entry for a name, or None for a formula, which must then be readable."""
    if not is_formula(text):
        return look_up(text)
    _sides(text, 1.3)
    return None


def _refuse_if_meant_as_column(name: str, columns: Collection[str]) -> None:
    """A mistyped or absent column must not quietly become one more parameter."""
    if len(name) < 3:
        return
    known = {str(column).lower(): column for column in columns}
    near = difflib.get_close_matches(name.lower(), known, 1, 0.8) or [k for k in known if sorted(k) == sorted(name)]
    if near or name.lower() in _catalogue_columns():
        remedy = f"Did you mean {known[near[0]]!r}?" if near else f"The columns are {_listed(columns)}."
        raise DataError(f"There is no column {name!r}. {remedy} If it is a parameter, give it a starting value.")


def _listed(columns: Collection[str]) -> str:
    return ", ".join(map(repr, list(columns)[:40]))


@lru_cache(maxsize=1)
def _catalogue_columns() -> frozenset[str]:
    return frozenset({"age", "height"}.union(*(_from_entry(entry, 1.3).variables for entry in CATALOGUE.values())))


@lru_cache(maxsize=256)
def _from_entry(entry: Entry, breast_height: float) -> Equation:
    left, right = _sides(entry.formula, breast_height)
    response = next(name for name in names(left) if name not in names(right))
    return Equation(entry.formula, breast_height, response, tuple(entry.starts))


@lru_cache(maxsize=256)
def _sides(formula: str, breast_height: float) -> tuple[Expression, Expression]:
    left, right = (substitute(side, {"breast_height": float(breast_height)}) for side in parse_equation(formula))
    return left, right
