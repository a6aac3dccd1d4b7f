"""A curve's structure, settled against a table, and the rows of any table as that structure reads them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.equations.equation import Equation
from dendrofit.errors import DataError
from dendrofit.inventory.table import Grouping, column_names, crossed, grouping, numbers, plots_of, runs
from dendrofit.mixed.groups import Groups, Level
from dendrofit.mixed.problem import DivisibleMean, Mean, Problem
from dendrofit.mixed.residuals import Residuals
from dendrofit.models.parts import ARMA11, FITTED, CompoundSymmetry, Correlation, Random, Variance
from dendrofit.models.terms import Term, with_terms


@dataclass(frozen=True)
class Rows:
    """What a form reads from some rows of a table."""

    positions: Ints  # in the table
    numbers: dict[str, Floats]
    designs: list[Floats]  # by term
    averaged: Bools  # where a covariate is missing, or a factor's level is rare or unseen
    groupings: list[Grouping]  # by level of random effects, outermost first
    series: Grouping | None  # within which errors are correlated

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def every_grouping(self) -> list[Grouping]:
        return [*self.groupings, self.series] if self.series else self.groupings

    def take(self, chosen: Ints | slice) -> Rows:
        return Rows(
            self.positions[chosen],
            {name: values[chosen] for name, values in self.numbers.items()},
            [design[:, chosen] for design in self.designs],
            self.averaged[chosen],
            [groups._replace(codes=groups.codes[chosen]) for groups in self.groupings],
            self.series._replace(codes=self.series.codes[chosen]) if self.series else None,
        )

    def with_numbers(self, **changes: Floats) -> Rows:
        return replace(self, numbers=self.numbers | changes)

    def finite(self) -> Bools:
        result = np.ones(len(self), dtype=bool)
        for values in self.numbers.values():
            result &= np.isfinite(values)
        return result

    def complete(self) -> Bools:
        """Rows with every number and every label."""
        result = self.finite()
        for groups in self.every_grouping:
            result &= groups.codes >= 0
        return result


@dataclass(frozen=True)
class Form:
    equation: Equation
    terms: tuple[Term, ...]
    random: tuple[Random, ...]  # outermost first
    variance: Variance | None
    correlation: Correlation | None
    time_step: float = 1.0  # the typical gap, in which lags are counted

    @cached_property
    def coefficients(self) -> list[str]:
        """The names of the fixed effects."""
        return [*self.equation.parameters, *(name for term in self.terms for name in term.names)]

    @cached_property
    def slots(self) -> list[int]:
        """The positions of the parameters that are random at any level."""
        return sorted({self.equation.parameters.index(name) for level in self.random for name in level.parameters})

    @cached_property
    def df(self) -> int:
        """The number of estimated parameters, with those of the variances."""
        sizes = [(len(level.parameters), level.covariance) for level in self.random]
        random = sum(size if shape == "diagonal" else size * (size + 1) // 2 for size, shape in sizes)
        return len(self.coefficients) + 1 + random + sum(len(x.start) for x in (self.variance, self.correlation) if x)

    def quantities(self, rows: Rows) -> dict[str, Floats]:
        """The numeric columns on which the curve depends."""
        covariates = {t.column: design[0] for t, design in zip(self.terms, rows.designs, strict=True) if not t.levels}
        return covariates | {name: rows.numbers[name] for name in self.equation.variables}

    @property
    def time(self) -> str | None:
        has_lags = self.correlation and not isinstance(self.correlation, CompoundSymmetry)
        return self.correlation.time if self.correlation and has_lags else None

    @property
    def error_columns(self) -> tuple[str, ...]:
        """The columns that the variance function and the correlation read."""
        on = (self.variance.on,) if self.variance and self.variance.on != FITTED else ()
        return (*on, self.time) if self.time else on

    @property
    def series_columns(self) -> tuple[str, ...]:
        if self.correlation and self.correlation.by:
            outer = self.random[-1].columns if self.random else ()
            return tuple(dict.fromkeys([*outer, *Random("_", self.correlation.by).columns]))
        return self.random[-1].columns if self.correlation else ()

    @property
    def _is_by_visit(self) -> bool:
        """Heights rise between visits, so a remeasured plot has a curve for each, unless the model follows time."""
        columns = self.random[-1].columns if self.random else ()
        return self.equation.is_height_by_diameter and not self.time and not {"visit", "tree"} & set(columns)

    def read(self, frame: pd.DataFrame, with_response: bool) -> Rows:
        """Every row. Without plots or cores a table has one of each; without other labels, rows have no group."""
        names = [*self.equation.variables, *[self.equation.response] * with_response, *self.error_columns]
        designs = [term.design(frame) for term in self.terms]
        averaged = np.any([rows for _, rows in designs], axis=0) if designs else np.zeros(len(frame), dtype=bool)

        present, by_column = set(column_names(frame)), dict[str, Grouping]()

        def groups(columns: tuple[str, ...]) -> Grouping:
            columns = tuple(name for name in columns if name in present or name not in ("plot", "core"))
            if not columns:
                return plots_of(frame)
            if not with_response and not present.issuperset(columns):
                return Grouping(np.full(len(frame), -1), [])
            if "plot" in columns and "visit" in present and self._is_by_visit:
                columns += ("visit",)
            by_column.update((name, grouping(frame, [name])) for name in columns if name not in by_column)
            return reduce(crossed, map(by_column.__getitem__, columns))

        groupings = [groups(level.columns) for level in self.random]
        if with_response and self.random and self.random[0].columns[0] == "tree" and "plot" in present:
            _require_own_numbers(by_column["tree"], frame)
        series = None
        if self.correlation:
            series = groups(self.series_columns) if self.correlation.by else groupings[-1]
        values = {name: numbers(frame, name) for name in dict.fromkeys(names)}
        return Rows(np.arange(len(frame)), values, [design for design, _ in designs], averaged, groupings, series)

    def sorted(self, rows: Rows, chosen: Bools) -> Rows:
        """The `chosen` rows, by group and then in time."""
        rows = rows if chosen.all() else rows.take(chosen.nonzero()[0])
        keys = [groups.codes for groups in rows.every_grouping]
        if not self.time and all((codes[1:] >= codes[:-1]).all() for codes in keys):
            return rows
        return rows.take(np.lexsort([*([rows.numbers[self.time]] if self.time else []), *reversed(keys)]))

    def mean(self, rows: Rows) -> Mean:
        data = {name: rows.numbers[name] for name in self.equation.variables}
        curve = self.equation.program.bind(data, len(rows))
        return with_terms(curve, self.equation.parameters, self.terms, rows.designs)

    def _divisible_mean(self, rows: Rows) -> Mean:
        return DivisibleMean(self.mean(rows), lambda chosen: self._divisible_mean(rows.take(chosen)))

    def variance_covariate(self, rows: Rows) -> Floats | None:
        return rows.numbers[self.variance.on] if self.variance and self.variance.on != FITTED else None

    def gaps(self, rows: Rows) -> Floats:
        """In sorted rows, the steps since the row before; infinite where a series begins."""
        assert rows.series
        gaps = np.diff(rows.numbers[self.time], prepend=0) / self.time_step if self.time else np.ones(len(rows))
        for groups in rows.every_grouping:
            gaps[runs(groups.codes)[:-1]] = np.inf
        if (repeated := gaps <= 0).any():
            row = int(repeated.argmax())
            raise DataError(
                f"{'/'.join(self.series_columns)} {'/'.join(rows.series.keys[rows.series.codes[row]])} has "
                f"{self.time} {rows.numbers[str(self.time)][row]:g} more than once. Serial correlation needs one row "
                "for each time of a series: name the series with `by`, such as 'tree/core', or remove the repeats."
            )
        return self.in_steps(gaps)

    def in_steps(self, gaps: Floats) -> Floats:
        """Gaps, with rounding error taken from those that are whole."""
        whole = np.rint(gaps)
        return np.where(np.isclose(gaps, whole, rtol=1e-6, atol=0), whole, gaps)

    def timed(self, rows: Rows) -> Form:
        """The form, counting time in the commonest gap of these sorted rows, or in the shortest if that fits all."""
        if not self.time:
            return self
        gaps = self.gaps(rows)
        distinct, counts = np.unique(np.round(gaps[np.isfinite(gaps)], 9), return_counts=True)
        for step in (distinct[counts.argmax()], distinct[0], 1.0) if len(distinct) else (1.0,):
            steps = self.in_steps(distinct / step)
            if np.all(steps == np.rint(steps)) and (step in distinct or isinstance(self.correlation, ARMA11)):
                return replace(self, time_step=float(step))
        if isinstance(self.correlation, ARMA11):
            raise DataError(
                f"ARMA(1,1) needs times that are whole steps apart, but {self.time!r} has gaps of "
                f"{', '.join(f'{gap:g}' for gap in distinct[:4])}. Use AR1, which allows uneven times."
            )
        return replace(self, time_step=float(np.median(distinct.repeat(counts))))

    def problem(self, rows: Rows, response: Floats, levels: Sequence[int], restricted: bool = False) -> Problem:
        """The engine's view of sorted rows, with random effects at the given levels."""
        parameters = self.equation.parameters
        nested = [
            Level(
                runs(rows.groupings[at].codes),
                tuple(parameters.index(name) for name in self.random[at].parameters),
                self.random[at].covariance == "diagonal",
            )
            for at in reversed(levels)
        ]
        gaps = self.gaps(rows) if self.correlation else None
        residuals = Residuals(len(rows), self.variance, self.variance_covariate(rows), self.correlation, gaps)
        mean = self._divisible_mean(rows)
        return Problem(response, mean, Groups(nested, len(rows), self.slots), residuals, restricted)


def _require_own_numbers(trees: Grouping, frame: pd.DataFrame) -> None:
    """Tree 1 of one plot is not tree 1 of the next."""
    if crossed(grouping(frame, ["plot"]), trees).size > trees.size:
        raise DataError("Tree numbers repeat across plots, so effects by 'tree' would merge trees. Use 'plot/tree'.")
