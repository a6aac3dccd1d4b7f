"""design: how many heights to measure in a plot, and which."""

import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from dendrofit.display import Displayed
from dendrofit.errors import DataError, FitError, ModelError
from dendrofit.models.contract import Model
from dendrofit.sampling import ByPlot, Design, NearestMean, NoTrees, RandomTrees, Split, Spread, Thickest
from dendrofit.sampling.wording import after_measuring, in_words
from dendrofit.workflows.contenders import specifications
from dendrofit.workflows.contest import Contest, prepared
from dendrofit.workflows.reading import TreeSource, read_trees

WAYS: dict[str, Callable[[int], Design]] = {
    "random": RandomTrees,
    "thickest": Thickest,
    "nearest mean": NearestMean,
    "spread": Spread,
}
TABLES = ("errors", "fewest")
MOST_TRIED = 50
_NEARLY = 0.05  # with no target, the aim is to come this near to the least error


def design(
    trees: TreeSource,
    model: str | Model = "stand",
    *,
    target: float | None = None,
    most: int = 10,
    cv: Split = ByPlot(4),  # noqa: B008
    draws: int = 4,
    covariates: Sequence[str] = (),
    breast_height: float | None = None,
    seed: int = 0,
    workers: int | None = None,
    **reading: Any,
) -> DesignAdvice:
    """How the error falls with up to `most` heights a plot, and the fewest that reach an RMSE of `target`.

    `target` is in the file's unit. The heights are hidden and shown as in `compare`.
    """
    if target is not None and not 0 < target < math.inf:
        raise ModelError(f"The target is an error above zero, in the file's unit of height, not {target:g}.")
    if most not in range(1, MOST_TRIED + 1):
        raise ModelError(f"The most heights to try is a whole number from 1 to {MOST_TRIED}, not {most!r}.")
    inventory = read_trees(trees, reading)
    inventory.require("dbh", "height", "plot")
    specs = specifications([model], inventory, covariates, breast_height)
    screened, plan = prepared(inventory, specs, cv, draws, seed, own_stand_heights=False)
    if plan.response != "height" or plan.by_row:
        raise ModelError("design needs a model of height, and several plots to hold out whole.")
    designs = plan.affordable([way(count) for way in WAYS.values() for count in range(1, most + 1)])
    if not designs:
        raise DataError(f"Most plots of {inventory.name} have one height, which cannot be both shown and predicted.")
    contest = Contest.run(screened, plan.under([NoTrees(), *designs]), specs, 0.9, workers)
    if failure := next(iter(contest.results.values())).failure:
        raise FitError(f"The model could not be validated. {failure}")
    return DesignAdvice(contest, target, most)


@dataclass(frozen=True, eq=False, repr=False)
class DesignAdvice(Displayed):
    """What `design` returns. Every figure is of the same trees, in the file's unit."""

    contest: Contest
    target: float | None
    most_wanted: int

    @property
    def most(self) -> int:
        """The most heights a plot that could be tried."""
        return self.contest.plan.most_shown

    @cached_property
    def table(self) -> pd.DataFrame:
        """By way and number of heights: the RMSE, with a 95% interval from resampling plots, and the bias."""
        contest, (name,) = self.contest, self.contest.models

        def row(chosen: Design) -> list[float]:
            estimate = contest.predicted(name, chosen)[0]
            # Perfect predictions have no error, so the difference from them is the RMSE.
            return [*astuple(contest.difference(estimate, contest.observed)), (contest.observed - estimate).mean()]

        rows = {chosen: row(chosen) for chosen in contest.plan.designs}
        index = pd.MultiIndex.from_product([WAYS, range(self.most + 1)], names=["way", "heights"])
        return pd.DataFrame([rows[_design(*key)] for key in index], index, ["rmse", "lower", "upper", "bias"])

    @property
    def rmse(self) -> pd.DataFrame:
        """Numbers of heights by ways."""
        return self.table["rmse"].unstack("way")[list(WAYS)]

    @property
    def aim(self) -> float:
        return self.target or (1 + _NEARLY) * float(self.table["rmse"].min())

    @cached_property
    def fewest(self) -> pd.DataFrame:
        """For each way, the fewest `heights` that reach the aim, and that do so with their whole interval."""

        def reaching(column: str) -> pd.Series:
            enough = self.table[self.table[column] <= self.aim].reset_index()
            return enough.groupby("way")["heights"].min().reindex(WAYS).astype("Int64")

        return pd.DataFrame({"heights": reaching("rmse"), "to_be_sure": reaching("upper")})

    @property
    def choice(self) -> Design | None:
        """The design that reaches the aim with the fewest heights, and then with the least error."""
        enough = self.table[self.table["rmse"] <= self.aim].sort_values(["heights", "rmse"])
        return _design(*enough.index[0]) if len(enough) else None

    @property
    def advice(self) -> str:
        amount, (name,) = self.contest.amount, self.contest.models
        if (choice := self.choice) is None:
            best = self.table["rmse"].idxmin()
            return (
                f"No design of up to {self.most} a plot reaches {amount(self.aim)}: the least error (RMSE) is "
                f"{amount(self.table.loc[best, 'rmse'])} {after_measuring(_design(*best))}."
            )
        why = f"your target of {amount(self.aim)}" if self.target else f"{_NEARLY:.0%} of the least found"
        return (
            f"Measure {in_words(choice)}: the error (RMSE) is {amount(self.contest.rmse(name, choice))}, within {why}."
        )

    @property
    def caveats(self) -> list[str]:
        found = []
        if self.contest.is_rough:
            found.append("Too few plots were scored to be sure of this.")
        elif self.target and self.choice:
            sure = self.fewest["to_be_sure"].dropna()
            if sure.empty:
                found.append("No design is sure to reach the target: each one’s 95% interval goes above it.")
            elif sure.min() > self.choice.count:
                found.append(f"To be sure of the target, measure {in_words(_design(sure.idxmin(), sure.min()))}.")
        if self.most < self.most_wanted:
            found.append(f"The plots have too few heights to tell what more than {self.most} a plot would give.")
        return found

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.contest.notes, *self.contest.fit_notes)

    def tables(self) -> dict[str, pd.DataFrame]:
        return dict(zip(TABLES, (self.table, self.fewest), strict=True))

    def summary(self) -> str:
        lines = [self.advice, *self.caveats, "", f"RMSE ({self.contest.unit('height')}) of {self.contest.scope}:"]
        lines += [self.rmse.reset_index().rename_axis(columns=None).to_string(index=False, float_format="%.2f"), ""]
        return "\n".join(lines + [f"Note: {note}" for note in self.notes]).rstrip()

    __repr__ = summary


def _design(way: str, count: int) -> Design:
    return WAYS[way](int(count)) if count else NoTrees()
