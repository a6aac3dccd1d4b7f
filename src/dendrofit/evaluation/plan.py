"""Which trees are hidden, shown and scored: settled once, before any model is fitted, and without any height.

A design takes trees out of those that could be scored, and the thickest are not like the rest. So the trees to score
are put by first: each held-out plot's measured trees are dealt into rounds. A round scores its own trees, and every
design chooses among the others. Each tree is then scored exactly once, by every model under every design.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Ints
from dendrofit.checks import seeded
from dendrofit.errors import DataError, ModelError
from dendrofit.inventory.table import numbers, plot_codes, ranked
from dendrofit.sampling import Design, NoTrees, Split
from dendrofit.sampling.designs import Pool
from dendrofit.sampling.order import blind_places

DRAWS, MOST_DRAWS = 5, 100
_FEWEST_SCORED = 5


class Showing(NamedTuple):
    """Over the rows of a fold's plots: those whose response a model is shown, and those that it is then scored on."""

    design: int
    round: int  # -1 where nothing is shown, and so all rounds are scored at once
    shown: Bools
    scored: Bools


@dataclass(frozen=True, eq=False)
class Plan:
    frame: pd.DataFrame
    response: str
    folds: list[Bools]
    usable: Bools  # measured, with the inputs that the models need
    rounds: Ints
    supply: Ints  # the trees of its plot from which a design may choose, while this one is scored; -1 if it never is
    by_row: bool
    seed: int
    designs: tuple[Design, ...] = (NoTrees(),)

    @staticmethod
    def of(frame: pd.DataFrame, response: str, inputs: Sequence[str], cv: Split, draws: int, seed: int) -> Plan:
        if not isinstance(cv, Split):
            raise ModelError(f"`cv` is a split such as dendrofit.ByPlot(10), not {cv!r}.")
        if draws not in range(2, MOST_DRAWS + 1):
            raise ModelError(f"`draws` is a whole number from 2 to {MOST_DRAWS}, not {draws!r}.")
        measured = np.isfinite(numbers(frame, response))
        folds, by_row = cv.folds(frame, measured, seed), cv.by_row or "plot" not in frame
        usable, plots = _complete(frame, measured, inputs), plot_codes(frame)
        is_series = "tree" in frame and "dbh" not in inputs
        rounds = np.zeros(len(frame), dtype=np.int64) if by_row else _dealt(frame, usable, is_series, draws, seed)
        supply, totals = np.full(len(frame), -1), np.bincount(plots + 1, usable)
        for held in folds:
            rows = np.flatnonzero(held & usable)
            together = (plots[rows] + 1) * draws + rounds[rows]
            supply[rows] = (totals[plots[rows] + 1] - np.bincount(together)[together]) * (plots[rows] >= 0)
        return Plan(frame, response, folds, usable, rounds, supply, by_row, seed)

    def affordable(self, designs: Sequence[Design]) -> list[Design]:
        """Those that can be tried on at least half of the held-out trees, where heights calibrate a held-out plot."""
        supply = self.supply[self.supply >= 0]
        can_calibrate = self.response == "height" and "dbh" in self.frame and not self.by_row and len(supply)
        most = np.quantile(supply, 0.5, method="lower") if can_calibrate else 0
        return [design for design in designs if design.count <= most]

    def under(self, designs: Design | Sequence[Design]) -> Plan:
        designs = designs if isinstance(designs, Sequence) else [designs]
        if not designs or not all(isinstance(design, Design) for design in designs):
            raise ModelError("`calibration` lists designs, such as [dendrofit.NoTrees(), dendrofit.RandomTrees(3)].")
        plan = replace(self, designs=tuple(dict.fromkeys(designs)))
        if (count := plan.scored.sum()) < _FEWEST_SCORED:
            remedy = f" in plots that have {plan.most_shown} more. Calibrate on fewer." if plan.most_shown else "."
            raise DataError(f"Too few measured trees to validate on: only {count} can be held out{remedy}")
        return plan

    @property
    def most_shown(self) -> int:
        return max(design.count for design in self.designs)

    @cached_property
    def scored(self) -> Bools:
        """The same trees for every design, so only those whose plot can supply the largest."""
        return self.supply >= self.most_shown

    def hiding(self, fold: int) -> pd.DataFrame:
        """The trees to fit on."""
        return self.frame.assign(**{self.response: self.frame[self.response].mask(self.folds[fold])})

    def rows(self, fold: int) -> Ints:
        """Every tree of the plots in which this fold scores any."""
        plots = plot_codes(self.frame)
        return np.flatnonzero(np.isin(plots, plots[self.folds[fold] & self.scored]))

    def showings(self, fold: int) -> Iterator[Showing]:
        rows = self.rows(fold)
        plots, held, scored = self.frame.iloc[rows], self.folds[fold][rows], (self.folds[fold] & self.scored)[rows]
        for turn in np.unique(self.rounds[rows][scored]):
            hidden = held & (self.rounds[rows] == turn)
            # Designs look at diameters, and at nothing else that is being predicted.
            blind = plots.assign(**{self.response: plots[self.response].mask(hidden | (self.response != "dbh"))})
            pools = {design.unit: Pool(blind, design.unit) for design in self.designs}
            eligible = self.usable[rows] & ~hidden
            for at, design in enumerate(self.designs):
                if design.count:
                    rng = np.random.default_rng([self.seed, fold, turn])
                    yield Showing(at, turn, design.choose_from(pools[design.unit], eligible, rng), hidden & scored)
        for at, design in enumerate(self.designs):
            if not design.count and scored.any():
                yield Showing(at, -1, np.zeros(len(rows), dtype=bool), scored)


def _complete(frame: pd.DataFrame, measured: Bools, inputs: Sequence[str]) -> Bools:
    """A few trees that lack an input are left to no model. An input that most lack is its own model's trouble."""
    complete = measured.copy()
    for name in inputs:
        if name in frame and frame[name].dtype.kind == "f":
            known = np.isfinite(numbers(frame, name))
            complete &= known | (2 * (known & measured).sum() < measured.sum())
    return complete


def _dealt(frame: pd.DataFrame, usable: Bools, is_series: bool, draws: int, seed: int) -> Ints:
    """Each row's round: a shuffle within plots, dealt out like cards. A tree's growth series is one card."""
    plots = ranked(frame, ["plot"] if is_series else ["plot", "visit"])
    trees = ranked(frame, ["plot", "tree"]) if is_series else blind_places(frame, plots)
    _, first, cards = np.unique(trees[usable], return_index=True, return_inverse=True)
    order = np.lexsort([seeded(seed).random(len(first)), plots[usable][first]])
    rounds = np.full(len(frame), -1)
    rounds[usable] = np.argsort(order)[cards] % draws
    return rounds
