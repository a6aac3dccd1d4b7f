"""Which rows are held out together."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Ints
from dendrofit.checks import require_count, seeded
from dendrofit.errors import DataError, ModelError
from dendrofit.inventory.table import column, ranked, ranked_sites
from dendrofit.sampling.order import blind_places


class Split(ABC):
    by_row: ClassVar[bool]

    def folds(self, frame: pd.DataFrame, measured: Bools, seed: int = 0) -> list[Bools]:
        """A mask over all rows for each fold, true where a row is held out. Folds are balanced in `measured` rows."""
        units = self._units(frame)
        sizes = np.bincount(units[np.asarray(measured, dtype=bool)], minlength=units.max(initial=0) + 1)
        if (count := np.count_nonzero(sizes)) < 2:
            kind, remedy = ("rows", "") if self.by_row else ("plots", " Within one plot, use dendrofit.ByRow().")
            raise DataError(f"Validation needs at least 2 measured {kind}, not {count}.{remedy}")
        fold_of_unit = self._assign(sizes, seeded(seed))
        fold_of_row = fold_of_unit[units]
        return [fold_of_row == fold for fold in range(fold_of_unit.max() + 1)]

    @abstractmethod
    def _units(self, frame: pd.DataFrame) -> Ints:
        """A code for each row. Rows that share one stay together."""

    @abstractmethod
    def _assign(self, sizes: Ints, rng: np.random.Generator) -> Ints:
        """Each unit's fold, or -1 if it is never held out, from its count of measured rows."""


class _OfRows(Split):
    by_row = True

    def _units(self, frame: pd.DataFrame) -> Ints:
        return blind_places(frame, ranked(frame, ["plot", "visit"]))


class _OfPlots(Split):
    by_row = False
    by: str

    def _units(self, frame: pd.DataFrame) -> Ints:
        names = [name for name in self.by.split("/") if name != "plot" or name in frame]
        if not names and "tree" in frame and column(frame, "tree").dropna().duplicated().any():
            names = ["tree"]
        if not names:
            return blind_places(frame, ranked(frame, ["visit"]))
        if absent := [name for name in names if name not in frame]:
            raise DataError(f"The split is by {self.by!r}, and there is no column {absent[0]!r}.")
        codes = ranked_sites(frame) if list(names) == ["plot"] else ranked(frame, names)
        return codes + 1  # rows without a label may be of one plot, so they stay together


# The number of folds is held as `count`, since `folds` is the method.
@dataclass(frozen=True, init=False)
class _Folds(Split):
    count: int

    def __init__(self, folds: int = 10) -> None:
        require_count("folds", folds, 2)
        object.__setattr__(self, "count", folds)

    def _assign(self, sizes: Ints, rng: np.random.Generator) -> Ints:
        """Dealt from the largest down, a shuffled hand at a time: no two folds differ by more than the largest."""
        count = min(self.count, int(np.count_nonzero(sizes)))
        shuffled = rng.permutation(len(sizes))
        hands = np.tile(np.arange(count), (-(-len(sizes) // count), 1))
        folds = np.empty_like(sizes)
        folds[shuffled[np.argsort(-sizes[shuffled], kind="stable")]] = rng.permuted(hands, axis=1).ravel()[: len(sizes)]
        return folds


@dataclass(frozen=True)
class _HoldOut(Split):
    share: float = 0.3

    def __post_init__(self) -> None:
        if not 0 < self.share < 1:
            raise ModelError(f"The share held out lies between 0 and 1, such as 0.3, not {self.share!r}.")

    def _assign(self, sizes: Ints, rng: np.random.Generator) -> Ints:
        shuffled = rng.permutation(np.flatnonzero(sizes))
        shares = sizes[shuffled].cumsum()[:-1] / sizes.sum()  # the last is always left to fit on
        folds = np.full(len(sizes), -1)
        folds[shuffled[: np.abs(shares - self.share).argmin() + 1]] = 0
        return folds


@dataclass(frozen=True, init=False)
class ByPlot(_Folds, _OfPlots):
    """Cross-validation that holds out whole plots, with all their visits. Fewer plots than `folds` give fewer folds.

    A table with no plots is split by tree if trees repeat, and otherwise by row. `by="plot/tree"` holds out trees.
    """

    by: str

    def __init__(self, folds: int = 10, by: str = "plot") -> None:
        super().__init__(folds)
        object.__setattr__(self, "by", by)

    def __str__(self) -> str:
        return f"{self.count} folds by {self.by}"


class ByRow(_Folds, _OfRows):
    """Cross-validation on single rows. It flatters a model, which has seen the plots that it is scored in."""

    def __str__(self) -> str:
        return f"{self.count} folds by row"


@dataclass(frozen=True)
class HoldOutPlots(_HoldOut, _OfPlots):
    """One fold of whole plots, with as nearly `share` of the measured rows as they allow. `by` is as in `ByPlot`."""

    by: str = "plot"

    def __str__(self) -> str:
        return f"{self.share:.0%} held out by {self.by}"


class HoldOutRows(_HoldOut, _OfRows):
    """One fold, with `share` of the measured rows."""

    def __str__(self) -> str:
        return f"{self.share:.0%} held out by row"
