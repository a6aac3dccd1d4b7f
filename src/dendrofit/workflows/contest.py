"""What `compare` and `design` share: an inventory made fair for several models, and their held-out predictions."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats, Ints
from dendrofit.errors import ModelError
from dendrofit.evaluation.crossvalidation import HeldOut, cross_validate, needs_of
from dendrofit.evaluation.examination import PREDICTED
from dendrofit.evaluation.plan import Plan
from dendrofit.evaluation.significance import Difference, rmse_difference
from dendrofit.inventory import DIAMETER_VARIABLES, Inventory, plot_codes
from dendrofit.inventory.captions import unit_of
from dendrofit.inventory.table import numbers, ranked, ranked_sites
from dendrofit.models.contract import Model
from dendrofit.models.stand import HEIGHT_VARIABLES, STAND_VARIABLES
from dendrofit.sampling import ByPlot, ByRow, Design, Split
from dendrofit.workflows.filling import bounded_predictions
from dendrofit.workflows.screening import Screened, screen

_FEW_PLOTS = 10
_MOST_FIT_NOTES = 3  # for each model


def prepared(
    inventory: Inventory, models: Mapping[str, Model], cv: Split | None, draws: int, seed: int, own_stand_heights: bool
) -> tuple[Screened, Plan]:
    specs = list(models.values())
    response, inputs = needs_of(specs, [*inventory.trees.columns, *STAND_VARIABLES])
    screened = screen(inventory, response, inputs, specs[0].breast_height)
    screened.require_measurements()
    if response == "dbh" and (made := [x for x in inputs if x in DIAMETER_VARIABLES and x not in inventory]):
        raise ModelError(f"{made[0]} is made of the diameters that are to be predicted, so it cannot be an input.")
    if response == "height" and (given := [name for name in HEIGHT_VARIABLES if name in screened.trees]):
        note = f"The file's own {' and '.join(given)} may be made of hidden heights, and "
        if own_stand_heights:
            note += "flatters the models that use it."
        else:
            note += "was withheld: models derive it from the heights that they are shown."
            spellings = [inventory.roles.get(name, name) for name in given]
            screened = replace(screened, trees=screened.trees.drop(columns=[*given, *spellings], errors="ignore"))
        screened = replace(screened, assumptions=(*screened.assumptions, note))
    if cv is None:
        is_one_plot = "plot" in inventory and inventory["plot"][screened.trees[response].notna()].nunique() < 2
        cv = ByRow(10) if is_one_plot else ByPlot(10)
    return screened, Plan.of(screened.trees, response, inputs, cv, draws, seed)


@dataclass(frozen=True, eq=False, repr=False)
class Contest:
    """Its tables and arrays have a row for each scored tree, in the file's units."""

    screened: Screened
    plan: Plan
    models: Mapping[str, Model]
    results: Mapping[str, HeldOut]
    level: float

    @staticmethod
    def run(screened: Screened, plan: Plan, models: Mapping[str, Model], level: float, workers: int | None) -> Contest:
        return Contest(screened, plan, models, cross_validate(models, plan, level, workers, bounded_predictions), level)

    @property
    def inventory(self) -> Inventory:
        return self.screened.inventory

    def unit(self, column: str) -> str:
        return unit_of(self.inventory, column)

    def amount(self, value: float) -> str:
        """An error, in words."""
        return f"{value:.{'2f' if abs(value) >= 0.1 else '2g'}} {self.unit(self.plan.response)}".strip()

    @cached_property
    def trees(self) -> pd.DataFrame:
        """`row` as a spreadsheet numbers it, the tree's labels and diameter, and the `observed` response."""
        frame, size = self.plan.frame[self.plan.scored], self.inventory.in_standard_units
        table = frame.filter(["plot", "visit", "tree", "species"])
        table.insert(0, "row", self.inventory.row_numbers[self.plan.scored])
        if "dbh" in frame and self.plan.response != "dbh":
            table["dbh"] = numbers(frame, "dbh") / size("dbh")
        return table.assign(observed=numbers(frame, self.plan.response) / size(self.plan.response))

    @property
    def observed(self) -> Floats:
        return self.trees["observed"].to_numpy()

    @cached_property
    def units(self) -> Ints:
        """What is resampled for tests and intervals: a site with all its visits or, in a single plot, a tree."""
        plots = np.unique(ranked_sites(self.trees), return_inverse=True)[1]
        return plots if plots.any() else ranked(self.trees, ["tree" if "tree" in self.trees else "row"])

    @property
    def is_rough(self) -> bool:
        """A bootstrap of so few plots gives intervals that are too narrow to decide anything."""
        return len(np.unique(self.units)) < _FEW_PLOTS

    def predicted(self, model: str, design: Design) -> Floats:
        """Estimates, lower and upper limits."""
        if model not in self.results or design not in self.plan.designs:
            raise ModelError(f"No model {model!r} was tried under {design}. The models are {', '.join(self.results)}.")
        values = self.results[model].values[self.plan.designs.index(design)]
        return values / self.inventory.in_standard_units(self.plan.response)

    def rmse(self, model: str, design: Design) -> float:
        return float(np.sqrt(np.mean((self.observed - self.predicted(model, design)[0]) ** 2)))

    def difference(self, first: Floats, second: Floats) -> Difference:
        found = rmse_difference(self.observed, first, second, self.units, seed=self.plan.seed)
        return Difference(*(round(value, 12) + 0.0 for value in astuple(found)))  # so that equal models differ by 0

    def held_out(self, model: str, design: Design) -> pd.DataFrame:
        return self.trees.assign(**dict(zip(PREDICTED, self.predicted(model, design), strict=True)))

    @property
    def scope(self) -> str:
        plots = len(np.unique(plot_codes(self.trees)))
        where = f" in {plots:,} plot{' visit' * ('visit' in self.trees)}{'s' * (plots != 1)}" * ("plot" in self.trees)
        held, folds = "trees" if self.plan.by_row or plots == 1 else "plots", len(self.plan.folds)
        rows = "trees" if "tree" not in self.trees or self.plan.response == "height" else "rows"
        return f"{len(self.trees):,} {rows}{where}, with {held} held out in {folds} fold{'s' * (folds != 1)}"

    @property
    def notes(self) -> tuple[str, ...]:
        plan, notes = self.plan, [*self.inventory.notes, *self.screened.notes]
        if count := (plan.frame[plan.response].notna() & ~plan.usable).sum():
            notes.append(f"Measured trees that lack an input of some model are scored for none ({count:,}).")
        if count := ((plan.supply >= 0) & ~plan.scored).sum():
            notes.append(
                f"Trees whose plot has too few other heights to show {plan.most_shown} are scored under no design "
                f"({count:,}), so that all figures are for the same trees."
            )
        if plan.by_row:
            notes.append("Single trees were held out, so errors in other plots may be larger.")
        elif (count := len(np.unique(ranked(self.trees, ["plot"])))) < _FEW_PLOTS:
            notes.append(f"So few plots were scored ({count}) that all figures, and their intervals, are rough.")
        return tuple(dict.fromkeys(notes))

    @property
    def fit_notes(self) -> list[str]:
        """What each model noted most often as it was fitted, such as a fallback."""
        notes = []
        for name, result in self.results.items():
            # Notes that differ only in their closing count are one.
            counts = Counter(re.sub(r" \([\d,]+\)\.$", ".", note) for fit in result.fits for note in fit.notes)
            folds = len(result.fits)
            notes += [f"{name}, in {n} of {folds} folds: {note}" for note, n in counts.most_common(_MOST_FIT_NOTES)]
            if len(counts) > _MOST_FIT_NOTES:
                notes.append(f"{name} made further notes ({len(counts) - _MOST_FIT_NOTES}); fit it to see them.")
        return notes
