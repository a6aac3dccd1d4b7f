"""Parameters that are linear in covariates, or differ by a factor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Floats
from dendrofit.errors import DataError, ModelError
from dendrofit.inventory.table import as_numbers, column, grouping, numbers
from dendrofit.mixed.problem import Mean
from dendrofit.models.parts import Factor

MOST_COEFFICIENTS = 400


@dataclass(frozen=True)
class Term:
    """One covariate's part in one parameter. A factor's first level is the reference, which has no coefficient."""

    parameter: str
    column: str
    levels: tuple[str, ...] = ()  # none for a number
    average: tuple[float, ...] = ()  # the mean, or each level's share: for a missing value, or a rare or unseen level

    @property
    def names(self) -> list[str]:
        stem = f"{self.parameter}.{self.column}"
        return [f"{stem}[{level}]" for level in self.levels[1:]] if self.levels else [stem]

    def design(self, frame: pd.DataFrame) -> tuple[Floats, Bools]:
        """The term's columns (coefficients by rows), and the rows that take the average."""
        if not self.levels:
            values = numbers(frame, self.column)
            return np.where(np.isfinite(values), values, self.average[0])[None], ~np.isfinite(values)
        codes = grouping(frame, [self.column]).among((level,) for level in self.levels)
        return np.column_stack([np.eye(len(self.levels)), self.average])[1:].take(codes, axis=1), codes < 0


def learn_terms(covariates: Mapping[str, Sequence[str | Factor]], frame: pd.DataFrame, rows: Bools) -> tuple[Term, ...]:
    """The terms, with each factor's levels taken from the `rows` that will be fitted, commonest first."""
    terms = []
    for parameter, covariate in ((name, each) for name, listed in covariates.items() for each in listed):
        if isinstance(covariate, str):
            # Species are often coded as numbers, and are never a quantity.
            if covariate != "species" and (given := column(frame, covariate)).dtype.kind in "iuf":
                values = as_numbers(given)
                if not (present := rows & np.isfinite(values)).any():
                    raise DataError(f"The covariate {covariate!r} is empty in every row that can be fitted.")
                terms.append(Term(parameter, covariate, (), (float(values[present].mean()),)))
                continue
            covariate = Factor(covariate)
        groups = grouping(frame, [covariate.column])
        counts = np.bincount(groups.codes[rows & (groups.codes >= 0)], minlength=groups.size).tolist()
        common = sorted((-n, key[0]) for n, key in zip(counts, groups.keys, strict=True) if n >= covariate.least_rows)
        if not common:
            raise DataError(
                f"No value of {covariate.column!r} has {covariate.least_rows} complete rows, so {parameter!r} cannot "
                "differ by it. If the column is a quantity, remove the text from it."
            )
        total = sum(n for n, _ in common)
        terms.append(
            Term(parameter, covariate.column, tuple(x for _, x in common), tuple(n / total for n, _ in common))
        )
    if (count := sum(len(term.names) for term in terms)) > MOST_COEFFICIENTS:
        raise ModelError(
            f"The covariates need {count:,} coefficients; the limit is {MOST_COEFFICIENTS}. "
            "Give a column with so many values random effects instead."
        )
    return tuple(terms)


def with_terms(curve: Mean, parameters: Sequence[str], terms: Sequence[Term], designs: Sequence[Floats]) -> Mean:
    """The mean as a function of the curve's own parameters, followed by every term's coefficients."""
    if not terms:
        return curve
    edges = list(accumulate((len(design) for design in designs), initial=len(parameters)))
    parts = [(parameters.index(term.parameter), slice(*edges[at : at + 2])) for at, term in enumerate(terms)]

    @np.errstate(all="ignore")
    def mean(values: Sequence[float | Floats]) -> Floats:
        own = list(values[: len(parameters)])
        for (index, coefficients), design in zip(parts, designs, strict=True):
            own[index] = own[index] + np.array(values[coefficients]) @ design
        inner = curve(own)
        result = np.empty((edges[-1] + 1, inner.shape[1]))
        result[: len(parameters)], result[-1] = inner[:-1], inner[-1]
        for (index, coefficients), design in zip(parts, designs, strict=True):
            np.multiply(design, inner[index], out=result[coefficients])
        return result

    return mean
