"""The result of filling in an inventory."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from dendrofit.files import Location, check_outputs, staged
from dendrofit.inventory import Inventory, check_format, joined, plot_codes, write
from dendrofit.inventory.notes import Counted
from dendrofit.models.contract import AVERAGED, Fit
from dendrofit.workflows.account import Account
from dendrofit.workflows.drawing import imputations
from dendrofit.workflows.filling import count_sources
from dendrofit.workflows.screening import Screened
from dendrofit.workflows.summaries import Summaries, summarise


@dataclass(frozen=True, eq=False, repr=False)
class Imputation(Account):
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
    def plot_count(self) -> int:
        return int(plot_codes(self.screened.trees).max(initial=0)) + 1

    @property
    def notes(self) -> tuple[str, ...]:
        """Everything that was assumed, set aside or simplified."""
        return tuple(dict.fromkeys(map(str, (*self.counted_notes, *self.model_notes))))

    @cached_property
    def counted_notes(self) -> list[str]:
        """Those on the trees, in the form that adds up over the parts of a file."""
        notes = [*self.inventory.counted_notes, *self.screened.counted_notes]
        by_note = self.added[f"{self.model.response}_note"].value_counts()
        if averaged := sum(count for note, count in by_note.items() if AVERAGED in note):
            notes.append(Counted("In some rows ({count}) " + AVERAGED + ".", averaged))
        return notes

    @property
    def model_notes(self) -> list[str]:
        return [note if self.is_own_fit else f"Of the model, when it was made: {note}" for note in self.model.notes]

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
