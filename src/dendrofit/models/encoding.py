"""A table as the scaled numbers that a network takes.

A category has an indicator for each of its levels, which may be hundreds. So a table is held with one column for each
input, and is `expanded` only where the indicators are needed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from dendrofit.arrays import Bools, Floats
from dendrofit.errors import ModelError
from dendrofit.inventory.table import grouping, ranked
from dendrofit.models.parts import Factor
from dendrofit.models.terms import MOST_COEFFICIENTS, Term, learn_terms

type Scaling = Literal["standard", "minmax"]
_BLOCK = 2**19  # expanded values at a time


class Encoded(NamedTuple):
    x: Floats  # rows by terms: a number as it is, or a level's position, which is -1 for the average
    quantities: dict[str, Floats]  # the numeric columns
    averaged: Bools  # where a value is missing, rare or unseen


@dataclass(frozen=True, eq=False)
class Encoding:
    """A category is an indicator for each level but the commonest. The last centre and scale are the response's."""

    terms: tuple[Term, ...]
    centres: Floats
    scales: Floats

    @staticmethod
    def learn(
        inputs: Sequence[str | Factor],
        frame: pd.DataFrame,
        response: str,
        observed: Floats,
        rows: Bools,
        scaling: Scaling,
    ) -> tuple[Encoding, Encoded]:
        """The encoding, from the training `rows` alone, and the whole table in it."""
        terms = tuple(_learn_term(covariate, frame, response, rows) for covariate in inputs)
        encoded = _encode(terms, frame)
        pairs = []
        for term, values in zip(terms, encoded.x.T, strict=True):
            if term.levels:  # Dividing a rare level's indicator by its small deviation would make it shout.
                pairs += [(0.5 if scaling == "minmax" else share, 0.5) for share in term.average[1:]]
            else:
                pairs.append(_centre_and_scale(values[rows], scaling))
        centres, scales = np.array([*pairs, _centre_and_scale(observed[rows], scaling)]).T
        return Encoding(terms, centres, scales), encoded

    @property
    def width(self) -> int:
        """The number of expanded inputs."""
        return len(self.centres) - 1

    def encode(self, frame: pd.DataFrame) -> Encoded:
        return _encode(self.terms, frame)

    def expanded(self, x: Floats, dtype: DTypeLike = np.float64) -> Floats:
        """Encoded rows as scaled numbers and indicators."""
        result = np.empty((len(x), self.width), dtype)
        for values, (columns, by_level) in zip(x.T, self._layout, strict=True):
            if by_level is None:
                result[:, columns] = (values[:, None] - self.centres[columns]) / self.scales[columns]
                continue
            for rows in self._blocks(len(x)):
                result[rows, columns] = by_level[values[rows].astype(np.int64)]
        return result

    def apply(self, function: Callable[[Floats], Floats], x: Floats) -> Floats:
        """A function's value for each encoded row. It gets them expanded, a block at a time."""
        result = np.empty(len(x))
        for rows in self._blocks(len(x)):
            result[rows] = function(self.expanded(x[rows]))
        return result

    def scaled(self, response: Floats) -> Floats:
        return (response - self.centres[-1]) / self.scales[-1]

    def unscaled(self, output: Floats) -> Floats:
        return self.centres[-1] + self.scales[-1] * output

    def _blocks(self, rows: int) -> list[slice]:
        size = _BLOCK // max(self.width, 1)
        return [slice(first, first + size) for first in range(0, rows, size)]

    @cached_property
    def _layout(self) -> list[tuple[slice, Floats | None]]:
        """Each term's expanded columns and, for a category, their values at each level and then at the average."""
        edges = list(accumulate((len(term.names) for term in self.terms), initial=0))
        return [
            (columns, (_indicators(term) - self.centres[columns]) / self.scales[columns] if term.levels else None)
            for term, columns in zip(self.terms, map(slice, edges[:-1], edges[1:], strict=True), strict=True)
        ]


def _learn_term(covariate: str | Factor, frame: pd.DataFrame, response: str, rows: Bools) -> Term:
    try:
        return learn_terms({response: [covariate]}, frame, rows)[0]
    except ModelError:  # It has too many levels, so the rarest take the average.
        codes = ranked(frame, [str(covariate)])
        commonest = np.argsort(-np.bincount(codes[rows & (codes >= 0)]), kind="stable")[:MOST_COEFFICIENTS]
        return learn_terms({response: [covariate]}, frame, rows & np.isin(codes, commonest))[0]


def _encode(terms: Sequence[Term], frame: pd.DataFrame) -> Encoded:
    columns, averaged = np.empty((len(terms), len(frame))), np.zeros(len(frame), dtype=bool)
    for term, values in zip(terms, columns, strict=True):
        if term.levels:
            values[:] = grouping(frame, [term.column]).among((level,) for level in term.levels)
            averaged |= values < 0
        else:
            values[:], is_missing = term.design(frame)
            averaged |= is_missing
    quantities = {term.column: values for term, values in zip(terms, columns, strict=True) if not term.levels}
    return Encoded(columns.T, quantities, averaged)


def _indicators(term: Term) -> Floats:
    return np.vstack([np.eye(len(term.levels)), term.average])[:, 1:]


def _centre_and_scale(values: Floats, scaling: Scaling) -> tuple[float, float]:
    if scaling == "minmax":
        centre, scale = (values.max() + values.min()) / 2, np.ptp(values) / 2
    else:
        centre, scale = values.mean(), values.std()
    return float(centre), float(scale) if scale > 1e-12 * abs(centre) else 1.0
