"""The result of comparing models."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dendrofit import progress
from dendrofit.arrays import Floats
from dendrofit.display import Displayed
from dendrofit.errors import FitError
from dendrofit.evaluation.criteria import by_class, criteria, diameter_classes, relative_error_classes
from dendrofit.evaluation.equivalence import equivalence_test
from dendrofit.evaluation.ranks import relative_ranks
from dendrofit.evaluation.significance import identity_test, paired_t_test
from dendrofit.inventory import plot_codes
from dendrofit.models.contract import Fit
from dendrofit.sampling import Design
from dendrofit.sampling.wording import after_measuring
from dendrofit.workflows.contest import Contest

TABLES = (
    "leaderboard",
    "criteria",
    "ranks",
    "differences",
    "tests",
    "error_classes",
    "by_diameter",
    "by_species",
    "predictions",
)
_BY_CLASS = ["n", "rmse", "rmse_percent", "mae", "bias", "bias_percent", "coverage"]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayed):
    """What `compare` returns. Every figure is of the same trees, in the file's units; errors are observed − predicted.

    Tables are indexed by calibration design and model. A model that failed in any fold has no figures.
    """

    contest: Contest

    @property
    def designs(self) -> tuple[Design, ...]:
        return self.contest.plan.designs

    @property
    def middle_design(self) -> Design:
        """The one to show where there is room for only one."""
        return sorted(self.designs, key=lambda design: design.count)[len(self.designs) // 2]

    @cached_property
    def failures(self) -> dict[str, str]:
        return {name: result.failure for name, result in self.contest.results.items() if result.failures}

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """RMSE, models by designs, and why a model failed. The order is by mean ratio to each design's least RMSE."""
        contest, labels = self.contest, list(map(str, self.designs))
        rmse = pd.DataFrame(
            [[contest.rmse(name, design) for design in self.designs] for name in contest.models],
            pd.Index(list(contest.models), name="model"),
            labels,
        )
        order = (rmse / rmse.min().clip(lower=1e-300)).mean(axis=1).sort_values(kind="stable").index
        return rmse.loc[order].assign(failure=[self.failures.get(name, "") for name in order])

    @property
    def ranking(self) -> list[str]:
        """The models that did not fail, from the best down."""
        return [name for name in self.leaderboard.index if name not in self.failures]

    @property
    def winner(self) -> str | None:
        return next(iter(self.ranking), None)

    @cached_property
    def model(self) -> Fit:
        """The winner, fitted to all the trees."""
        if self.winner is None:
            raise FitError(f"There is no winner, as every model failed. {next(iter(self.failures.values()))}")
        progress.report("Fitting the winner")
        contest = self.contest
        return contest.models[self.winner].fit(contest.plan.frame, contest.plan.seed).noting(*contest.screened.notes)

    def held_out(self, model: str, design: Design) -> pd.DataFrame:
        """Each scored tree's observed value, estimate and interval."""
        return self.contest.held_out(model, design)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each scored tree, with a column of estimates for each model under each design."""
        pairs = ((name, design) for name in self.ranking for design in self.designs)
        estimates = {f"{name}: {design}": self.contest.predicted(name, design)[0].round(4) for name, design in pairs}
        return self.contest.trees.assign(**estimates)

    @cached_property
    def criteria(self) -> pd.DataFrame:
        contest, plots = self.contest, plot_codes(self.contest.trees)

        def row(name: str, design: Design, estimate: Floats) -> Mapping[str, Any]:
            _, lower, upper = contest.predicted(name, design)
            sizes = contest.results[name].size
            return criteria(contest.observed, estimate, plots=plots, lower=lower, upper=upper, **sizes)

        every = pd.MultiIndex.from_product([map(str, self.designs), self.leaderboard.index], names=["design", "model"])
        return self._table(row).reindex(every).assign(failure=[self.failures.get(name, "") for _, name in every])

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Poudel and Cao's relative ranks under each design: 1 is the best."""
        sound = self.criteria[self.criteria["failure"] == ""]
        tables = {label: relative_ranks(x.droplevel("design")) for label, x in sound.groupby("design", sort=False)}
        return pd.concat(tables, names=["design", "model"]) if tables else pd.DataFrame()

    @cached_property
    def differences(self) -> pd.DataFrame:
        """RMSE less that of the design's `best` model, with a 95% interval from resampling plots."""
        contest = self.contest

        def row(name: str, design: Design, estimate: Floats) -> Mapping[str, Any]:
            best = self.leaderboard[str(design)].idxmin()
            found = contest.difference(estimate, contest.predicted(best, design)[0])
            return {
                "best": best,
                "difference": found.estimate,
                "lower": found.lower,
                "upper": found.upper,
                "is_worse": found.lower > 0 and not contest.is_rough,
            }

        return self._table(row)

    @cached_property
    def tests(self) -> pd.DataFrame:
        """The regression equivalence test, the paired t-test, and the test of intercept 0 and slope 1."""
        contest = self.contest

        def row(name: str, design: Design, estimate: Floats) -> Mapping[str, Any]:
            if np.ptp(estimate) == 0 or not np.ptp(contest.units):  # no line to fit, or nothing to resample
                return {"equivalent": False}
            found = equivalence_test(contest.observed, estimate, plots=contest.units, seed=contest.plan.seed)
            paired, line = paired_t_test(contest.observed, estimate), identity_test(contest.observed, estimate)
            coefficients = {
                f"{name}{ending}": value
                for name, x in (("intercept", found.intercept), ("slope", found.slope))
                for ending, value in zip(("", "_lower", "_upper"), (x.estimate, *x.interval), strict=True)
            }
            classical = {"paired_t": paired.t, "paired_p": paired.p, "identity_f": line.f, "identity_p": line.p}
            return {"equivalent": found.equivalent, **coefficients, **classical}

        return self._table(row)

    @cached_property
    def error_classes(self) -> pd.DataFrame:
        """The share of trees by the size of their relative error."""
        return self._table(lambda _, __, estimate: relative_error_classes(self.contest.observed, estimate).to_dict())

    @cached_property
    def by_diameter(self) -> pd.DataFrame:
        trees = self.contest.trees
        return self._by(pd.Series(diameter_classes(trees["dbh"]), name="dbh")) if "dbh" in trees else pd.DataFrame()

    @cached_property
    def by_species(self) -> pd.DataFrame:
        trees = self.contest.trees
        return self._by(trees["species"]) if "species" in trees else pd.DataFrame()

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in progress.track("Scoring", TABLES)}

    @property
    def advice(self) -> str:
        """What to use, in a sentence."""
        if self.winner is None:
            return "No model can be recommended, as each failed in some fold."
        designs = dict.fromkeys([min(self.designs, key=lambda design: design.count), self.middle_design])
        errors = (f"{self.contest.amount(self.contest.rmse(self.winner, x))} {after_measuring(x)}" for x in designs)
        return f"Use “{self.winner}”: its error (RMSE) is {', and '.join(errors)}."

    @property
    def caveats(self) -> list[str]:
        """Where the winner is clearly beaten, and which models cannot be told from it."""
        if self.winner is None:
            return []
        if self.contest.is_rough:
            return ["Too few plots were scored to tell the models apart with any confidence."]
        contest, rows = self.contest, self.differences.xs(self.winner, level="model")
        beaten = [
            f"“{row.best}” is better by {contest.amount(row.difference)} {after_measuring(design)}."
            for design, row in zip(self.designs, rows.itertuples(), strict=True)
            if row.is_worse
        ]
        is_worse = self.differences["is_worse"].groupby("model").any()
        close = ", ".join(f"“{name}”" for name in self.ranking[1:] if not is_worse[name])
        return beaten + [f"As good, for all that these plots can tell: {close}."] * bool(close)

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.contest.notes, *self._advantage(), *self.contest.fit_notes)

    def summary(self) -> str:
        board = self.leaderboard.drop(columns="failure").rename_axis(None)
        unit = self.contest.unit(self.contest.plan.response)
        lines = [self.advice, *self.caveats, "", f"RMSE{f' ({unit})' * bool(unit)} of {self.contest.scope}:"]
        lines += [board.to_string(float_format="{:.3f}".format, na_rep="failed"), ""]
        lines += [f"{name}: {reason}" for name, reason in self.failures.items()]
        return "\n".join(lines + [f"Note: {note}" for note in self.notes]).rstrip()

    __repr__ = summary

    def _advantage(self) -> list[str]:
        """Heights are equal for all, but a model may owe its lead to other columns."""
        if len(self.ranking) < 2:
            return []
        first, second = (self.contest.results[name].fits[0].inputs for name in self.ranking[:2])
        extra = ", ".join(name for name in first if name not in second)
        return [f"“{self.ranking[0]}” uses {extra}, which “{self.ranking[1]}” does not."] * bool(extra)

    def _table(self, row: Callable[[str, Design, Floats], Mapping[str, Any]]) -> pd.DataFrame:
        pairs = [(design, name) for design in self.designs for name in self.ranking]
        index = pd.MultiIndex.from_tuples([(str(design), name) for design, name in pairs], names=["design", "model"])
        return pd.DataFrame([row(name, x, self.contest.predicted(name, x)[0]) for x, name in pairs], index)

    def _by(self, classes: pd.Series) -> pd.DataFrame:
        def table(name: str, design: Design) -> pd.DataFrame:
            estimate, lower, upper = self.contest.predicted(name, design)
            return by_class(self.contest.observed, estimate, classes, lower=lower, upper=upper)[_BY_CLASS]

        parts = {(str(design), name): table(name, design) for design in self.designs for name in self.ranking}
        return pd.concat(parts, names=["design", "model"]) if parts else pd.DataFrame()
