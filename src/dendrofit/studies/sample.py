"""A study's rows, split once into fitting and validation data, and the ways of fitting models to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Floats
from dendrofit.errors import DataError, FitError
from dendrofit.evaluation.crossvalidation import cross_validate, needs_of
from dendrofit.evaluation.plan import DRAWS, Plan
from dendrofit.inventory import Inventory, read
from dendrofit.inventory.table import numbers
from dendrofit.models import search
from dendrofit.models.contract import Fit, Model
from dendrofit.models.curve import Curve
from dendrofit.models.many import fit_many
from dendrofit.models.network import Network
from dendrofit.sampling import ByPlot, Design, Split
from dendrofit.workflows.screening import screen

_FEWEST_ROWS, _FEWEST_PLOTS = 20, 4


@dataclass(frozen=True, eq=False)
class Sample:
    """Estimates are arrays over all of `rows`, whether `held` for validation or not. `notes` grows as models fit."""

    inventory: Inventory
    response: str
    rows: pd.DataFrame
    split: Split
    seed: int
    workers: int | None
    notes: list[str] = field(default_factory=list)
    is_averaged: bool = False

    @staticmethod
    def of(
        inventory: Inventory,
        response: str,
        essential: Sequence[str],
        split: Split,
        seed: int,
        workers: int | None,
        optional: Sequence[str] = (),
    ) -> Sample:
        """The rows that have the response and every `essential` column. Stand variables come from whole plots."""
        screened = screen(inventory, response, [*essential, *optional], inventory.breast_height)
        screened.require_measurements()
        rows = screened.trees.dropna(subset=[response, *essential]).reset_index(drop=True)
        if response == "height" and not split.by_row and (count := rows["plot"].nunique()) < _FEWEST_PLOTS:
            raise DataError(
                f"This study holds out whole plots, so needs at least {_FEWEST_PLOTS} with heights, not {count}. "
                "If plot numbers repeat between stands, name both columns with --plot."
            )
        notes = [*inventory.notes, *screened.notes]
        if lacking := screened.trees[response].count() - len(rows):
            notes.append(f"Measured rows that lack one of {', '.join(essential)} were left out ({lacking:,}).")
        if (inventory.dbh_unit, inventory.height_unit) != ("cm", "m"):
            notes.append("Results are in cm and m, not in the file's units.")
        return Sample(inventory, response, rows, split, seed, workers, notes)

    def __post_init__(self) -> None:
        if len(self.rows) < _FEWEST_ROWS:
            kind = "averaged records" if self.is_averaged else f"complete rows with a {self.response}"
            raise DataError(f"A study needs at least {_FEWEST_ROWS} {kind}, and there are {len(self.rows)}.")

    def averaged(self, by: Sequence[str], columns: Sequence[str], note: str) -> Sample:
        """A record for each group: its means of `columns`."""
        groups = self.rows.groupby([name for name in by if name in self.rows], observed=True, dropna=False)
        rows = groups[list(columns)].mean().reset_index()
        return replace(self, rows=rows, notes=[*self.notes, note], is_averaged=True)

    @property
    def source(self) -> Inventory:
        """What `compare` is given: whole plots, with their unmeasured trees."""
        return read(self.rows, dbh_unit="cm", height_unit="m") if self.is_averaged else self.inventory

    @cached_property
    def held(self) -> Bools:
        return self.split.folds(self.rows, np.ones(len(self.rows), dtype=bool), self.seed)[0]

    @cached_property
    def fitting(self) -> pd.DataFrame:
        return self.rows[~self.held]

    @property
    def sides(self) -> dict[str, Bools]:
        return {"fitting": ~self.held, "validation": self.held}

    @cached_property
    def observed(self) -> Floats:
        return numbers(self.rows, self.response)

    @property
    def unit(self) -> str:
        return "m" if self.response == "height" else "cm"

    def curve(self, equation: str, **parts: Any) -> Curve:
        return Curve(equation, breast_height=self.inventory.breast_height, **parts)

    def network(self, network: Network, **changes: Any) -> Network:
        return replace(network, breast_height=self.inventory.breast_height, **changes)

    def fit(self, models: Mapping[str, Model]) -> dict[str, Fit]:
        """Those that could be fitted. The others are noted."""
        results = dict(zip(models, fit_many(list(models.values()), self.fitting, self.seed, self.workers), strict=True))
        failures = [f"{name} could not be fitted: {x}" for name, x in results.items() if isinstance(x, FitError)]
        if len(failures) == len(models):
            raise FitError(failures[0])
        self.notes.extend(failures)
        return {name: x for name, x in results.items() if not isinstance(x, FitError)}

    def search(self, curves: Sequence[Curve]) -> search.Search:
        """Ranked by AIC. It is noted where BIC would choose otherwise."""
        found = search.run(curves, self.fitting, "aic", self.workers)
        if found.table["bic"].min() < found.best.bic - 0.01:
            other = found.curves[int(found.table["bic"].idxmin())]
            self.notes.append(f"AIC chose [{found.best.spec}], where BIC would choose [{other}].")
        return found

    def cross_validate(self, models: Mapping[str, Model], folds: int) -> pd.Series:
        """RMSE in folds of the fitting plots; NaN for a failure. Unlike `Select`, it leaves dominant heights known."""
        needs = needs_of(list(models.values()), self.rows.columns.tolist())
        plan = Plan.of(self.fitting, *needs, ByPlot(folds), DRAWS, self.seed)
        observed = self.observed[~self.held][plan.scored]
        results = cross_validate(models, plan, workers=self.workers)
        errors = {name: np.sqrt(np.mean((observed - x.values[0, 0]) ** 2)) for name, x in results.items()}
        if np.isnan(list(errors.values())).all():
            raise FitError(f"No network could be validated. {next(iter(results.values())).failure}")
        return pd.Series(errors, name="cross_validated_rmse")

    def choose(self, design: Design, among: Bools | None = None) -> pd.DataFrame:
        """Every model gets the same trees, and a smaller random sample is part of a larger."""
        eligible = np.ones(len(self.rows), dtype=bool) if among is None else among
        return self.rows[design.choose(self.rows, eligible, np.random.default_rng(self.seed))]

    def estimate(self, fit: Fit, measured: pd.DataFrame | None = None, **options: Any) -> Floats:
        local = fit if measured is None else fit.calibrate(measured)
        return numbers(local.predict(self.rows, **options), "estimate")
