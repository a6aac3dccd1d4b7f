"""A model's prediction as named steps of arithmetic, in no particular language.

Beside an equation's own operations, the steps use sums of any length, `logistic`, and these:

    known(x)              1 if x is a finite number, else 0
    fill(x, other)        x if it is known
    if(test, yes, no)
    provided(test, x)     x, or missing where the test fails
    columns(x, ...), layer(matrix, table), column(matrix)        a network's layers as matrices
"""

import keyword
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from dendrofit.arrays import Floats
from dendrofit.equations.expression import Call, Expression, call, minus, names, times
from dendrofit.models.terms import Term

# Words that R, Python or the exported helpers have taken.
_RESERVED = frozenset(keyword.kwlist).union(
    ("repeat", "function", "next", "TRUE", "FALSE", "NULL", "Inf", "NaN"),
    ("NA", "NA_integer_", "NA_real_", "NA_character_", "NA_complex_"),
    ("np", "str", "isinstance", "is_level", "as_labels", "layer", "pick"),
)
_LONGEST_SUM = 100  # parsers recurse once for each term


class Input(NamedTuple):
    column: str
    is_label: bool


class Option(NamedTuple):
    default: float
    meaning: str


class IsLevel(NamedTuple):
    """1 where an input has this label, else 0."""

    input: str
    level: str


type Step = Expression | IsLevel


@dataclass
class Calculation:
    """Every key is an identifier made by `_name`. Users' own text is only in inputs' columns, levels and notes."""

    is_code: bool  # whether the language has matrices and optional arguments
    inputs: dict[str, Input] = field(default_factory=dict)
    options: dict[str, Option] = field(default_factory=dict)
    tables: dict[str, Floats] = field(default_factory=dict)
    steps: dict[str, Step] = field(default_factory=dict)  # the last is the result
    notes: list[str] = field(default_factory=list)
    _indicators: dict[IsLevel, str] = field(default_factory=dict)

    @property
    def result(self) -> str:
        return next(reversed(self.steps))

    def input(self, column: str, is_label: bool = False) -> str:
        wanted = Input(column, is_label)
        name = next((name for name, known in self.inputs.items() if known == wanted), None) or self._name(column)
        self.inputs[name] = wanted
        return name

    def option(self, wish: str, default: float, meaning: str) -> Expression:
        """An optional argument, or its default in a language that has none."""
        if not self.is_code:
            return default
        self.options[name := self._name(wish)] = Option(default, meaning)
        return name

    def table(self, wish: str, values: Floats) -> str:
        self.tables[name := self._name(wish)] = values
        return name

    def let(self, wish: str, step: Step) -> str:
        self.steps[name := self._name(wish)] = step
        return name

    def is_level(self, column: str, level: str) -> str:
        test = IsLevel(self.input(column, is_label=True), level)
        if test not in self._indicators:
            self._indicators[test] = self.let(f"{test.input}_is_{level}", test)
        return self._indicators[test]

    def levels(self, name: str) -> list[str]:
        return [test.level for test in self._indicators if test.input == name]

    def design(self, term: Term) -> list[Expression]:
        """What `Term.design` computes: a value for each of the term's coefficients."""
        if not term.levels:
            return [call("fill", self.input(term.column), term.average[0])]
        levels = [self.is_level(term.column, level) for level in term.levels]
        other = self.let(f"{term.column}_is_other", minus(1.0, total(levels)))
        return [total([level, times(share, other)]) for level, share in zip(levels, term.average, strict=True)][1:]

    def prune(self) -> None:
        """Drop the steps and inputs that the result does not need."""
        needed = {self.result}
        for name, step in reversed(self.steps.items()):
            if name in needed:
                needed.update([step.input] if isinstance(step, IsLevel) else names(step))
        self.steps = {name: step for name, step in self.steps.items() if name in needed}
        self.inputs = {name: given for name, given in self.inputs.items() if name in needed}

    def _name(self, wish: str) -> str:
        """An unused identifier that is valid in every language."""
        letters = unicodedata.normalize("NFKD", wish).encode("ascii", "ignore").decode()
        stem = "_".join(re.findall(r"[A-Za-z0-9]+", letters))[:60]
        name = stem = stem if stem[:1].isalpha() else f"x{stem}"
        number = 1
        while any(name in taken for taken in (_RESERVED, self.inputs, self.options, self.tables, self.steps)):
            name = f"{stem}_{(number := number + 1)}"
        return name


def total(terms: Iterable[Expression]) -> Expression:
    kept = [term for term in terms if term != 0]
    if len(kept) > _LONGEST_SUM:
        return total(total(kept[at : at + _LONGEST_SUM]) for at in range(0, len(kept), _LONGEST_SUM))
    return Call("+", tuple(kept)) if len(kept) > 1 else kept[0] if kept else 0.0


def product(factors: Iterable[Expression]) -> Expression:
    return reduce(times, [1.0, *factors])


def weighted(weights: Floats, values: Iterable[Expression]) -> list[Expression]:
    return [times(weight, value) for weight, value in zip(weights.tolist(), values, strict=True)]


def either(test: Expression, yes: Expression, no: Expression) -> Expression:
    return no if test == 0 or yes == no else yes if test == 1 else call("if", test, yes, no)


def all_known(inputs: Iterable[str]) -> Expression:
    return product(call("known", name) for name in inputs)


def bounded(value: Expression, floor: float, essential: Iterable[str]) -> Expression:
    """A prediction that is at least `floor`, and missing without its `essential` inputs."""
    value = call("max", value, floor) if floor > -float("inf") else value
    return value if (test := all_known(essential)) == 1 else call("provided", test, value)
