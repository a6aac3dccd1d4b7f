"""The default model: a stand model, averaged with others where hidden heights show a gain."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from operator import call
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dendrofit import progress
from dendrofit.arrays import Floats, Ints
from dendrofit.errors import DataError, FitError
from dendrofit.inventory.table import Trees, as_frame, ranked
from dendrofit.models.averaged import AveragedFit
from dendrofit.models.contract import POPULATION, Fit, Model
from dendrofit.models.curve import Curve
from dendrofit.models.defaults import MixedByPlot, usual_network
from dendrofit.models.stand import with_diameter_variables
from dendrofit.models.stand_model import StandModel
from dendrofit.threads import threaded
from dendrofit.workflows.validation import held_out_predictions

FEWEST_FOR_STAND_MODEL = 20  # heights
_FEWEST_FOR_NETWORK = 300
_FEWEST_PLOTS = 10  # on which a gain can be told from chance
_SHARES = (0.0, 0.2, 0.4)


class Validated(NamedTuple):
    fit: Fit
    held_out: pd.DataFrame
    baseline: pd.DataFrame  # the plain mixed curve's predictions of the same hidden heights


@dataclass(frozen=True)
class Auto:
    covariates: Sequence[str] = ()
    breast_height: float = 1.3

    def needs(self, columns: Sequence[str]) -> tuple[str, tuple[str, ...]]:
        return StandModel(self.covariates).needs(columns)

    def fit(self, trees: Trees, seed: int = 0) -> Fit:
        return self.validated(trees, 0.9, seed).fit

    def validated(self, trees: Trees, level: float, seed: int) -> Validated:
        frame = as_frame(trees).reset_index(drop=True)
        if not set(self.needs(())[1]) <= set(frame.columns):
            frame = with_diameter_variables(frame)[0]
        curve = MixedByPlot(Curve("naslund", breast_height=self.breast_height), any_equation=True)
        if (count := len(frame[["dbh", "height"]].dropna())) < FEWEST_FOR_STAND_MODEL:
            note = f"With only {count} heights, the model is a simple curve of diameter alone."
            return Validated(
                curve.fit(frame).noting(note), held_out_predictions(curve, frame, level, seed), pd.DataFrame()
            )

        progress.report("Fitting")
        stand = StandModel(self.covariates, breast_height=self.breast_height)
        others: list[Model] = [curve, *self._network(frame, stand)]
        tasks: list[partial[Any]] = [
            partial(held_out_predictions, model, frame, level, seed) for model in (stand, *others)
        ]
        fit, own, *rivals = threaded(call, [partial(stand.fit, frame, seed), *tasks])
        if own.empty:
            return Validated(fit, own, pd.DataFrame())
        gaps = np.array(
            [own.merge(x, "left", ["row", "source"])["estimate_y"] - own["estimate"] for x in rivals], float
        )
        gaps, errors = np.nan_to_num(gaps), (own["height"] - own["estimate"]).to_numpy()
        is_bare, plots = (own["source"] == POPULATION).to_numpy(), ranked(frame, ["plot"])[own["row"]]
        weights = np.column_stack([_shares(errors[rows], gaps[:, rows], plots[rows]) for rows in (~is_bare, is_bare)])
        if len(used := np.flatnonzero(weights.any(axis=1))):
            with suppress(FitError, DataError):
                averaged = AveragedFit(fit, tuple(others[at].fit(frame, seed) for at in used), weights[used])
                shift = (weights[:, 1 * is_bare] * gaps).sum(axis=0)
                moved = own.assign(**{name: own[name] + shift for name in ("estimate", "lower", "upper")})
                names = " and ".join("the mixed curve" if at == 0 else "a network" for at in used)
                averaged = averaged.noting(
                    f"The stand model is averaged with {names}, as hidden heights showed a gain."
                )
                return Validated(averaged, moved, rivals[0])
        return Validated(fit, own, rivals[0])

    def _network(self, frame: pd.DataFrame, stand: StandModel) -> list[Model]:
        """Its inputs are only those that the caller named, so that the average needs no further column."""
        is_measured = frame["height"].notna().to_numpy()
        numeric = stand.usable(frame, is_measured, ~is_measured)[0]
        covariates = [name for name in self.covariates if name in numeric and frame[name][is_measured].notna().any()]
        plots = len(np.unique(ranked(frame, ["plot"])[is_measured]))
        is_worthwhile = is_measured.sum() >= _FEWEST_FOR_NETWORK and plots >= _FEWEST_PLOTS
        return [usual_network(frame, covariates, self.breast_height, restarts=3)] if is_worthwhile else []

    def __str__(self) -> str:
        return "auto"


def _shares(errors: Floats, gaps: Floats, plots: Ints) -> Floats:
    """The others' weights: those whose gain in squared error is largest after two standard errors are taken off it."""
    plots = np.unique(plots, return_inverse=True)[1]
    if plots.max(initial=0) + 1 < _FEWEST_PLOTS:
        return np.zeros(len(gaps))

    def sure_gain(shares: tuple[float, ...]) -> float:
        gains = np.bincount(plots, errors**2 - (errors - np.array(shares) @ gaps) ** 2)
        return float(gains.sum() - 2 * gains.std(ddof=1) * np.sqrt(len(gains)))

    return np.array(max(product(_SHARES, repeat=len(gaps)), key=sure_gain))
