"""A fit's predictions for the same plots, shown different trees each time.

A call to `calibrate` or `predict` costs as much as thousands of rows do. So a small fold is copied, once for each
design of a round, and the copies go through one call as if they were different plots. A round hides its trees in
every copy, so no stack holds a height that it is scored on. But a model may pass one copy's heights to another, by a
random effect of species, say. So each fit is first tried on a stack and alone, and gets stacks only if the two agree.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Floats
from dendrofit.errors import DendrofitError, FitError
from dendrofit.evaluation.plan import Showing
from dendrofit.inventory.table import numbers, plots_of, sites_of
from dendrofit.models.contract import Fit

type Predict = Callable[[Fit, pd.DataFrame], pd.DataFrame]
PREDICTED = ["estimate", "lower", "upper"]
_MOST_STACKED_ROWS = 30_000
_FEWEST_SAVED = 4  # calls, to be worth the trial
_AGREEMENT = 1e-4  # a curve calibrates until all its plots have settled, so its last digits depend on their company


@dataclass(frozen=True, eq=False)
class Examination:
    """One fold's held-out plots, and what every model is shown of them."""

    plots: pd.DataFrame
    showings: Sequence[Showing]

    def predictions(self, fit: Fit, predict: Predict) -> Iterator[Floats]:
        """For each showing, PREDICTED by its scored trees."""
        stacks = self._stacks
        if len(self.showings) - len(stacks) < _FEWEST_SAVED or not self._keeps_copies_apart(fit, predict):
            stacks = [[showing] for showing in self.showings]
        for stack in stacks:
            yield from self._stacked(fit, stack, predict)

    @cached_property
    def _stacks(self) -> list[list[Showing]]:
        size = max(_MOST_STACKED_ROWS // len(self.plots), 1) if "plot" in self.plots else 1
        rounds = [list(together) for _, together in groupby(self.showings, lambda showing: showing.round)]
        return [together[at : at + size] for together in rounds for at in range(0, len(together), size)]

    @cached_property
    def _copies(self) -> pd.DataFrame:
        """With sites and visits spelt out, as plots at the same coordinates would otherwise be taken for one site."""
        plots, count = self.plots, max(map(len, self._stacks))
        visits = plots_of(plots)
        sites = sites_of(plots, visits)
        table = plots if "visit" in plots else plots.assign(visit=visits.codes)
        labels = np.where(sites.codes < 0, np.nan, sites.codes) + sites.size * np.arange(count)[:, None]
        return table.iloc[np.tile(np.arange(len(plots)), count)].reset_index(drop=True).assign(plot=labels.ravel())

    def _keeps_copies_apart(self, fit: Fit, predict: Predict) -> bool:
        # Every plot is scored, and a second copy shows other heights of it, so that a link between any two is noticed.
        shown, scored = np.any([(showing.shown, showing.scored) for showing in self.showings], axis=0)
        trial = self.showings[0]._replace(scored=scored)
        company = trial._replace(shown=shown, scored=np.zeros_like(scored))
        try:
            alone, together = (self._stacked(fit, stack, predict)[0] for stack in ([trial], [trial, company]))
        except DendrofitError:  # if the fault is not the copies', it comes again
            return False
        return np.allclose(together, alone, rtol=_AGREEMENT, atol=0, equal_nan=True)

    def _stacked(self, fit: Fit, stack: Sequence[Showing], predict: Predict) -> list[Floats]:
        shown, scored = np.array([showing.shown for showing in stack]), np.array([showing.scored for showing in stack])
        plots = self._copies.iloc[: shown.size] if len(stack) > 1 else self.plots
        values = _predicted(fit, plots, shown.ravel(), scored.ravel(), predict)
        return np.split(values, scored.sum(axis=1).cumsum()[:-1], axis=1)


def visible(plots: pd.DataFrame, response: str, shown: Bools) -> pd.DataFrame:
    """Whole plots, for the stand variables' sake, with no response but those shown."""
    return plots.assign(**{response: np.where(shown, numbers(plots, response), np.nan)})


def _predicted(fit: Fit, plots: pd.DataFrame, shown: Bools, scored: Bools, predict: Predict) -> Floats:
    trees = visible(plots, fit.response, shown)
    local = fit.calibrate(trees) if shown.any() else fit
    # A model that derives its stand variables needs whole plots.
    has_inputs = all(name in trees for name in fit.inputs)
    predicted = predict(local, trees[scored]) if has_inputs else predict(local, trees)[scored]
    values = np.array([numbers(predicted, name) for name in PREDICTED])
    if (missing := ~np.isfinite(values[0])).any():
        raise FitError(f"Some trees got no prediction ({predicted['note'][missing].iloc[0]}).")
    return values
