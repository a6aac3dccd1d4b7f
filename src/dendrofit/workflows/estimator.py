"""One quantity, for every plot and stand. Each is a weighted sum of a value of the trees, and so is each draw of it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import stdtrit

from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.equations.expression import Expression, names
from dendrofit.equations.program import Program
from dendrofit.inventory.table import Grouping, numbers
from dendrofit.models.by_plot import plot_sums
from dendrofit.workflows.totals import columns_of

# Gauss-Hermite's three points, in standard deviations, give the mean of any polynomial up to the fifth degree.
_NODE, _NODE_WEIGHT = np.sqrt(3), 1 / 6


class Tally(NamedTuple):
    """The trees that count."""

    trees: pd.DataFrame
    plots: Grouping
    stands: Ints  # of each plot
    is_sized: Bools  # for each plot: whether it is known what its trees stand for
    height: Floats  # measured, or else predicted
    se: Floats  # 0 where measured
    drawn: Ints  # the trees whose height is drawn, in the draws' order
    breast_height: float


class Estimator:
    """The total of `weights` times an `expression`, or its weighted mean. Arrays hold the plots, then the stands."""

    @np.errstate(all="ignore")
    def __init__(self, tally: Tally, expression: Expression, weights: Floats, is_mean: bool) -> None:
        plots, stands = tally.plots, tally.stands
        values = np.where(weights > 0, _expected(expression, tally), 0.0)
        sums, lacking, size = plot_sums(plots, weights * values, 1.0 * ~np.isfinite(values), weights)
        size = size if is_mean else np.where(tally.is_sized, 1.0, np.nan)
        self.is_undefined = lacking > 0
        by_plot = np.where(self.is_undefined, np.nan, sums / size)

        # A stand's value is a ratio of sums over its plots. Its sampling variance is Cochran's for a ratio,
        # which for a total is the variance of the plots over their number.
        is_used = tally.is_sized & ~self.is_undefined

        def stand_sums(of_plots: ArrayLike) -> Floats:
            return np.bincount(stands, np.where(is_used, of_plots, 0.0)).astype(np.float64)

        self.plot_counts, stand_size = stand_sums(1.0), stand_sums(size)
        by_stand = stand_sums(sums) / stand_size
        scatter = stand_sums((sums - by_stand[stands] * size) ** 2) / stand_size**2
        sampling = np.where(
            stand_sums(1.0 * (size > 0)) > 1, scatter * self.plot_counts / (self.plot_counts - 1), np.nan
        )

        self._estimate = np.concatenate([by_plot, by_stand])
        self._sampling = np.concatenate([np.zeros(len(by_plot)), sampling])
        self._sampling_freedom = np.concatenate([np.ones(len(by_plot)), self.plot_counts - 1])
        self._floor = -np.inf if (values < 0).any() else 0.0

        drawn = tally.drawn
        self.needs_draws = "height" in names(expression) and len(drawn) > 0
        self._at, self._centre = _function(expression, tally.trees.iloc[drawn]), values[drawn]
        plot, weight, tree = plots.codes[drawn], weights[drawn], np.arange(len(drawn))
        shares = np.concatenate([weight / size[plot], weight * is_used[plot] / stand_size[stands[plot]]])
        places = np.concatenate([plot, len(by_plot) + stands[plot]]), np.tile(tree, 2)
        self._shares = sparse.csr_array((np.nan_to_num(shares), places), (len(self._estimate), len(drawn)))
        self._shares.eliminate_zeros()  # so that a tree with no value spoils only the sums that it is in
        self._moments = np.zeros((2, len(self._estimate)))

    @np.errstate(all="ignore")
    def observe(self, heights: Floats) -> None:
        """Take in one joint draw. Only running sums are kept, so memory does not grow with the draws."""
        error = self._shares @ (self._at(heights) - self._centre)
        self._moments += error, error**2

    @np.errstate(all="ignore")
    def columns(self, draws: int, level: float) -> dict[str, Floats]:
        """The estimate, its standard error and its interval, by the ending of their columns' names."""
        # A prediction is a mean, so the scatter of plots' predictions lacks their imputation error. It enters once,
        # through the draws. The scatter of drawn plots would hold it a second time.
        imputation = np.maximum(self._moments[1] - self._moments[0] ** 2 / draws, 0) / (draws - 1)
        variance = np.where(np.isfinite(self._estimate + imputation), imputation + self._sampling, np.nan)
        freedom = variance**2 / (imputation**2 / (draws - 1) + self._sampling**2 / self._sampling_freedom)  # Welch
        se = np.sqrt(variance)
        half = np.where(se == 0, 0.0, stdtrit(freedom, (1 + level) / 2) * se)
        lower = np.maximum(self._estimate - half, self._floor)
        return {"": self._estimate, "_se": se, "_lower": lower, "_upper": self._estimate + half}


def _expected(expression: Expression, tally: Tally) -> Floats:
    """Each tree's mean value over its uncertain height, which for a curved equation is not that at its mean height."""
    at = _function(expression, tally.trees)
    step = np.nan_to_num(np.minimum(_NODE * tally.se, 0.99 * (tally.height - tally.breast_height)).clip(0))
    middle = at(tally.height)
    return middle + _NODE_WEIGHT * (at(tally.height - step) + at(tally.height + step) - 2 * middle)


def _function(expression: Expression, trees: pd.DataFrame) -> Callable[[Floats], Floats]:
    """The expression as a function of the trees' heights. What does not depend on them is computed once."""
    if expression == "height":
        return lambda height: height
    data = {name: numbers(trees, name) for name in columns_of(expression)}
    bound = Program([expression], ["height"]).bind(data, len(trees))
    return lambda height: bound([height])[0]
