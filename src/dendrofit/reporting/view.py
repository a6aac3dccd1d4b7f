"""An imputation as it is drawn: one input across, the response up, both in the file's units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dendrofit.inventory.captions import caption, plain_name, unit_of
from dendrofit.inventory.table import Grouping, grouping, numbers
from dendrofit.models.contract import Fit
from dendrofit.workflows.filling import bounded_predictions
from dendrofit.workflows.imputation import Imputation

_CURVE_POINTS = 50


@dataclass(frozen=True, eq=False)
class View:
    result: Imputation

    @property
    def response(self) -> str:
        return self.result.model.response

    @cached_property
    def across(self) -> str | None:
        """The diameter, or else the model's first numeric input."""
        numeric = [name for name in self.result.model.inputs if name in self.result.model.ranges]
        return "dbh" if "dbh" in numeric else next(iter(numeric), None)

    @property
    def is_height_by_diameter(self) -> bool:
        return (self.response, self.across) == ("height", "dbh")

    def unit(self, column: str) -> str:
        return unit_of(self.result.inventory, column)

    @property
    def noun(self) -> str:
        """For one value of the response."""
        return plain_name(self.response) if self.unit(self.response) else f"{self.response} value"

    def label(self, column: str, pattern: str = "{}") -> str:
        return caption(self.result.inventory, column, pattern)

    @cached_property
    def group_columns(self) -> list[str]:
        """What gets a panel, whatever the model's own groups are: a plot at one visit or, for growth, a tree."""
        trees = self.result.screened.trees
        is_growth = "tree" in trees and not self.is_height_by_diameter
        return [name for name in ("plot", "tree" if is_growth else "visit") if name in trees]

    @property
    def group_noun(self) -> str:
        if "tree" in self.group_columns:
            return "tree"
        return "plot visit" if "visit" in self.group_columns else "plot"

    @cached_property
    def groups(self) -> Grouping:
        trees = self.result.screened.trees
        return grouping(trees, self.group_columns) if self.group_columns else Grouping(np.zeros(len(trees), int), [()])

    def group_name(self, group: int) -> str:
        parts = zip(self.group_columns, self.groups.keys[group], strict=True)
        name = ", ".join(f"{column} {label}" for column, label in parts)
        return name[:1].upper() + name[1:]

    @cached_property
    def rows(self) -> pd.DataFrame:
        """By position in the file: x, y (as measured, even if set aside), estimate, group and aside."""
        result, inventory = self.result, self.result.inventory
        estimate = result.added[f"{self.response}_predicted"].to_numpy()
        return pd.DataFrame(
            {
                "x": self._in_file_unit(self.across) if self.across else estimate,
                "y": self._in_file_unit(self.response) if self.response in inventory else np.nan,
                "estimate": estimate,
                "group": self.groups.codes,
                "aside": result.screened.set_aside,
            }
        ).replace([np.inf, -np.inf], np.nan)

    def typical_row(self, rows: pd.DataFrame) -> int:
        """The position of a middle-sized tree of the commonest species among `rows`."""
        trees = self.result.screened.trees
        if "species" in trees and len(counts := (species := trees["species"].iloc[rows.index]).value_counts()):
            rows = rows[species.isin(counts.index[:1])]
        return int((rows["x"] - rows["x"].median()).abs().idxmin())

    def curve(self, fit: Fit, rows: pd.DataFrame) -> pd.DataFrame:
        """Predictions over the span of `rows`, for copies of their typical tree: x, estimate, lower and upper."""
        assert self.across
        size = self.result.inventory.in_standard_units
        low, high = rows["x"].min(), rows["x"].max()
        x = np.linspace(low, high, _CURVE_POINTS) if low < high else np.linspace(0.9, 1.1, _CURVE_POINTS) * low
        copies = self.result.screened.trees.iloc[[self.typical_row(rows)] * len(x)].reset_index(drop=True)
        copies[self.across], copies[self.response] = x * size(self.across), np.nan
        predicted = bounded_predictions(fit, copies, self.result.level)
        return (predicted[["estimate", "lower", "upper"]] / size(self.response)).assign(x=x)

    def _in_file_unit(self, column: str) -> np.ndarray:
        inventory = self.result.inventory
        return numbers(inventory.trees, column) / inventory.in_standard_units(column)
