"""What is said of a filled inventory, whether it is in memory or was streamed."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd

from dendrofit.display import Displayed
from dendrofit.inventory import Inventory
from dendrofit.inventory.captions import listed_columns
from dendrofit.models.contract import NONE, POPULATION, Fit
from dendrofit.workflows.filling import MEASURED

SOURCES = {"plot": "in plots with heights", POPULATION: "in plots without"}
_SLIGHT = 0.01  # a smaller difference between two models' errors is not worth a word


class Account(Displayed, ABC):
    model: Fit
    level: float
    validation: pd.DataFrame
    baseline: pd.DataFrame

    @property
    @abstractmethod
    def inventory(self) -> Inventory: ...

    @property
    @abstractmethod
    def counts(self) -> dict[str, int]:
        """Rows by the source of their value."""

    @property
    @abstractmethod
    def plot_count(self) -> int: ...

    @property
    @abstractmethod
    def notes(self) -> tuple[str, ...]:
        """Everything that was assumed, set aside or simplified."""

    @property
    def filled(self) -> int:
        return sum(self.counts.values()) - self.counts[MEASURED] - self.counts[NONE]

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

    def summary(self) -> str:
        notes = (f"Note: {note}" for note in self.notes)
        return "\n".join([self._read(), f"Model: {self.model.spec}.", self._filled(), *self._error(), *notes])

    __repr__ = summary

    def _read(self) -> str:
        inventory, plots = self.inventory, self.plot_count
        kind = "plot visit" if "visit" in inventory else "plot"
        return (
            f"Read {sum(self.counts.values()):,} trees in {plots:,} {kind}{'s' * (plots != 1)} from {inventory.name}; "
            f"{self.counts[MEASURED]:,} have a measured {self.model.response}. {listed_columns(inventory)}"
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
