"""The result of filling in an inventory."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from dendrofit.display import Displayed
from dendrofit.files import Location, check_outputs, staged
from dendrofit.inventory import Inventory, check_format, joined, plot_codes, write
from dendrofit.models.contract import NONE, POPULATION, Fit
from dendrofit.workflows.drawing import imputations
from dendrofit.workflows.filling import MEASURED, count_sources
from dendrofit.workflows.screening import Screened
from dendrofit.workflows.summaries import Summaries, summarise

SOURCES = {"plot": "in plots with heights", POPULATION: "in plots without"}
_SLIGHT = 0.01  # a smaller difference between two models' errors is not worth a word


@dataclass(frozen=True, eq=False, repr=False)
class Imputation(Displayed):
    """What `impute` and `predict` return.

    `model` knows no plot, and so is safe to save and use on other files; `calibrated` is localised to these plots.
    `validation` has a row for each source of a filled height, in the file's unit, and is empty if none was made.
    `held_out` has the predictions behind it, in metres, with each tree's position as `row`.
    `baseline` is the plain mixed curve's validation on the same hidden heights, where the model is `auto`.
    """

    screened: Screened
    model: Fit
    calibrated: Fit
    level: float
    added: pd.DataFrame
    validation: pd.DataFrame
    held_out: pd.DataFrame
    baseline: pd.DataFrame = field(default_factory=pd.DataFrame)
    is_own_fit: bool = True  # whether the model was fitted to these trees

    @property
    def inventory(self) -> Inventory:
        return self.screened.inventory

    @cached_property
    def table(self) -> pd.DataFrame:
        """Every input row, with the added columns."""
        return joined(self.inventory, self.added)

    @cached_property
    def counts(self) -> dict[str, int]:
        """Rows by the source of their value."""
        return count_sources(self.added, self.model.response)

    @property
    def filled(self) -> int:
        return len(self.added) - self.counts[MEASURED] - self.counts[NONE]

    @property
    def expected_error(self) -> float | None:
        """The root mean square error to expect of the filled heights, in the file's unit, if validation can tell."""
        shares = {source: count / self.filled for source in SOURCES if (count := self.counts[source])}
        if not shares or not shares.keys() <= set(self.validation.index):
            return None
        return float(np.sqrt(sum(share * self.validation.loc[source, "rmse"] ** 2 for source, share in shares.items())))

    @property
    def gains(self) -> dict[str, str]:
        """For each source, how the model's error compares with the plain mixed curve's, as in "12% smaller"."""
        gains = {}
        for source in self.validation.index.intersection(self.baseline.index):
            own, plain = self.validation["rmse"][source], self.baseline["rmse"][source]
            change = own / plain - 1 if plain > 0 else 0.0
            words = f"{abs(change):.0%} {'smaller' if change < 0 else 'larger'}"
            gains[source] = words if abs(change) >= _SLIGHT else "about the same"
        return gains

    @property
    def notes(self) -> tuple[str, ...]:
        """Everything that was assumed, set aside or simplified."""
        of_model = (note if self.is_own_fit else f"Of the model, when it was made: {note}" for note in self.model.notes)
        return tuple(dict.fromkeys((*self.inventory.notes, *self.screened.notes, *of_model)))

    def summaries(
        self,
        totals: Mapping[str, str] | None = None,
        *,
        stand: str | None = None,
        draws: int | None = None,
        seed: int = 0,
    ) -> Summaries:
        """Tables of plots and of stands: stems, basal area, heights and `totals`, each with its error.

        `totals` names formulas for one tree, such as {"volume": "0.00004*dbh^2*height"}, with dbh in cm and height
        in m. `stand` is the column that groups the plots: by default one with a usual name, and with "" none.
        The errors come from `draws` joint draws: by default from 1,000 in a small file down to 40 in a large one.
        """
        return summarise(self.calibrated, self.screened, self.added, self.level, totals or {}, stand, draws, seed)

    def imputations(self, count: int = 20, seed: int = 0) -> pd.DataFrame:
        """A row for each row of `table`, and a column for each joint draw, in the file's unit.

        Measured heights are the same in every column, except implausible ones, which are drawn like missing ones.
        """
        return imputations(self.calibrated, self.screened, count, seed)

    def write(self, path: Location) -> None:
        """Write the table as CSV, XLSX or Parquet, by the ending of `path`."""
        check_format(path)
        check_outputs([path], self.inventory.paths)
        with staged(path) as (draft,):
            write(self.inventory, self.added, draft)

    def summary(self) -> str:
        return "\n".join([self._read(), f"Model: {self.model.spec}.", self._filled(), *self._error(), *self._notes()])

    __repr__ = summary

    def _read(self) -> str:
        inventory, plots = self.inventory, int(plot_codes(self.screened.trees).max(initial=0)) + 1
        units = {"dbh": f" ({inventory.dbh_unit})", "height": f" ({inventory.height_unit})"}
        columns = [
            f"{role}{f' = {names}' * (names != role)}{units.get(role, '')}"
            for role, name in inventory.roles.items()
            for names in [name if isinstance(name, str) else "+".join(name)]
        ]
        kind = "plot visit" if "visit" in inventory else "plot"
        return (
            f"Read {len(inventory):,} trees in {plots:,} {kind}{'s' * (plots != 1)} from {inventory.name}; "
            f"{self.counts[MEASURED]:,} have a measured {self.model.response}. Columns: {', '.join(columns)}."
        )

    def _filled(self) -> str:
        what = "heights" if self.model.response == "height" else f"values of {self.model.response}"
        places = {"plot": "from their plot's curve", POPULATION: "from the population's"}
        parts = [
            f"{count:,} {places.get(source, f'''from their {source}'s curve''')}"
            for source, count in self.counts.items()
            if count and source not in (MEASURED, NONE)
        ]
        left = f" {self.counts[NONE]:,} rows got none; their note says why." * (self.counts[NONE] > 0)
        return f"Filled {self.filled:,} {what}{': ' * bool(parts)}{', '.join(parts)}.{left}"

    def _error(self) -> list[str]:
        unit = self.inventory.height_unit
        lines = [
            f"  {SOURCES[str(source)]}: {row.rmse:.2f} {unit} ({row.rmse_percent:.0f}%); "
            f"{100 * self.level:g}% intervals held {row.coverage:.0%} of {row.trees:,.0f} hidden heights"
            + self._beside_baseline(str(source))
            for source, row in self.validation.iterrows()
        ]
        overall = "" if self.expected_error is None else f" {self.expected_error:.2f} {unit}"
        return [f"Expected error (RMSE):{overall}", *lines] if lines else []

    def _beside_baseline(self, source: str) -> str:
        if source not in self.gains:
            return ""
        plain = f"{self.baseline['rmse'][source]:.2f} {self.inventory.height_unit}"
        return f"\n    the plain mixed curve's error is {plain}; this model's is {self.gains[source]}"

    def _notes(self) -> list[str]:
        return [f"Note: {note}" for note in self.notes]
