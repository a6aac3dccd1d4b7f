"""What models built around another model share."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats, Ints
from dendrofit.display import Displayed
from dendrofit.files import Location
from dendrofit.inventory.table import Grouping, Key
from dendrofit.models.contract import Fit


@dataclass(frozen=True, eq=False, repr=False)
class Wrapping(Displayed):
    """A fit that adds something to an `inner` one, and otherwise answers as that does."""

    inner: Fit

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "inner":
            raise AttributeError(name)
        return getattr(self.inner, name)

    @property
    def saved(self) -> Fit:
        """What goes into the model file."""
        return self

    def noting(self, *notes: str) -> Self:
        return replace(self, inner=self.inner.noting(*notes))

    def save(self, path: Location) -> None:
        from dendrofit.models.model_file import save

        save(self, path)

    def __repr__(self) -> str:
        return self.summary()


@dataclass(frozen=True, eq=False)
class ByPlot:
    """Numbers that calibration found for each plot at one visit."""

    keys: list[Key]
    values: Floats  # plots by numbers

    def of(self, plots: Grouping) -> Floats:
        """Numbers by rows; NaN where the plot is unknown."""
        return np.vstack([self.values, np.full(self.values.shape[1], np.nan)])[plots.among(self.keys)].T


def plot_sums(plots: Grouping, *values: Floats) -> Floats:
    """Sums by plot, in which NaN counts as nothing."""
    sums = [np.bincount(plots.codes + 1, np.where(np.isnan(x), 0.0, x), plots.size + 1)[1:] for x in values]
    return np.array(sums, dtype=np.float64)


def shared_normals(codes: Ints, draws: int, rng: np.random.Generator) -> Floats:
    """Standard normal draws (rows by draws) that rows with one code share. A row with none stands alone."""
    alone = codes < 0
    codes = np.where(alone, codes.max(initial=-1) + alone.cumsum(), codes)
    return rng.standard_normal((codes.max(initial=-1) + 1, draws))[codes]


def rescaled(predicted: pd.DataFrame, estimate: Floats, factor: Floats, floor: float) -> pd.DataFrame:
    """Predictions moved to a new `estimate`, with errors `factor` times as large."""
    limits = {
        name: np.maximum(estimate + factor * (predicted[name] - predicted["estimate"]).to_numpy(), floor)
        for name in ("lower", "upper")
    }
    return predicted.assign(estimate=estimate, **limits, se=factor * predicted["se"])
