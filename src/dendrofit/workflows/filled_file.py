"""The result of filling in a file that was streamed."""

from dataclasses import dataclass

import pandas as pd

from dendrofit.inventory import Inventory
from dendrofit.models.contract import Fit
from dendrofit.workflows.account import Account
from dendrofit.workflows.imputation import Imputation


@dataclass(frozen=True, eq=False, repr=False)
class FilledFile(Account):
    """What `impute_file` and `predict_file` return. The rows are in the output, and some in `sample`."""

    sample: Imputation
    model: Fit
    level: float
    validation: pd.DataFrame
    baseline: pd.DataFrame
    _counts: dict[str, int]
    _plot_count: int
    _notes: tuple[str, ...]

    @staticmethod
    def of(sample: Imputation, counts: dict[str, int], plots: int, notes: list[str]) -> FilledFile:
        notes = [*map(str, notes), *sample.model_notes]
        if len(sample.inventory) < sum(counts.values()):
            uses = "fit and test the model, and to judge" if sample.is_own_fit else "judge"
            notes.append(
                f"A sample of {len(sample.inventory):,} trees in {sample.plot_count:,} plots served to {uses} units "
                "and implausible trees. Every plot is calibrated on its own heights."
            )
        shared = sample.model, sample.level, sample.validation, sample.baseline
        return FilledFile(sample, *shared, counts, plots, tuple(dict.fromkeys(notes)))

    @property
    def inventory(self) -> Inventory:
        """The sample's."""
        return self.sample.inventory

    @property
    def counts(self) -> dict[str, int]:
        return self._counts

    @property
    def plot_count(self) -> int:
        return self._plot_count

    @property
    def notes(self) -> tuple[str, ...]:
        return self._notes

    @property
    def is_sampled(self) -> bool:
        return len(self.inventory) < sum(self.counts.values())
