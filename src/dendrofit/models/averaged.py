"""A weighted average of height models."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats, Ints
from dendrofit.inventory.table import Trees, as_frame, numbers, plot_codes, ranked
from dendrofit.models.contract import POPULATION, Fit
from dendrofit.models.rising import Grid
from dendrofit.models.stand_model.fit import with_structure
from dendrofit.models.stand_model.inputs import distinct_rows
from dendrofit.models.wrapping import Wrapping, rescaled
from dendrofit.threads import threaded

_NODES = 12
_BLOCK_CELLS = 8000  # each becomes a row for every node


@dataclass(frozen=True, eq=False, repr=False)
class AveragedFit(Wrapping):
    """A stand model, moved toward `others`. It lends its errors to the average."""

    others: tuple[Fit, ...]
    weights: Floats  # others by (in plots with heights, in plots without)

    def calibrate(self, measured: Trees) -> AveragedFit:
        others = tuple(other.calibrate(_with_inputs(other, as_frame(measured))) for other in self.others)
        return replace(self, inner=self.inner.calibrate(measured), others=others)

    def predict(self, new: Trees, level: float = 0.9) -> pd.DataFrame:
        frame = as_frame(new)
        predicted = self.inner.predict(frame, level)
        return rescaled(predicted, self._average(frame, predicted), np.ones(len(frame)), self.breast_height)

    def simulate(self, new: Trees, draws: int = 100, seed: int = 0) -> pd.DataFrame:
        frame = as_frame(new)
        predicted = self.inner.predict(frame)
        shift = self._average(frame, predicted) - predicted["estimate"].to_numpy()
        return (self.inner.simulate(frame, draws, seed) + shift[:, None]).clip(lower=self.breast_height)

    def _average(self, frame: pd.DataFrame, predicted: pd.DataFrame) -> Floats:
        frame = with_structure(frame)
        own, is_bare = predicted["estimate"].to_numpy(), (predicted["source"] == POPULATION).to_numpy()
        result = own.copy()
        for other, weights in zip(self.others, self.weights, strict=True):
            share = weights[1 * is_bare]
            if len(rows := np.flatnonzero((share > 0) & np.isfinite(own))):
                result[rows] += share[rows] * np.nan_to_num(self._rising(other, frame.iloc[rows]) - own[rows])
        return result

    def _rising(self, fit: Fit, frame: pd.DataFrame) -> Floats:
        """A model's heights, made to rise with diameter and to stay bounded, which a network's need not."""
        frame, inputs = _with_inputs(fit, frame), [name for name in fit.inputs if name != "dbh"]
        values = [numbers(frame, x) if frame[x].dtype.kind in "iuf" else ranked(frame, [x]) for x in inputs]
        examples, cells = distinct_rows([plot_codes(frame), *values])
        grid, stands = Grid(self.ranges, self.breast_height, _NODES), frame.filter([*inputs, "plot", "visit"])

        def on_grid(rows: Ints) -> Floats:
            copies = stands.iloc[rows.repeat(_NODES)].assign(dbh=np.tile(grid.dbh, len(rows)))
            return fit.predict(copies)["estimate"].to_numpy(copy=True)

        curves = np.concatenate(list(threaded(on_grid, np.array_split(examples, len(examples) // _BLOCK_CELLS + 1))))
        dominant = numbers(frame, "dominant_dbh")[examples]
        return grid.heights(curves.reshape(-1, _NODES), dominant, cells, numbers(frame, "dbh"))

    def summary(self) -> str:
        lines = [
            f"  {sampled:.0%} in plots with heights and {bare:.0%} in plots without: {other.spec}"
            for other, (sampled, bare) in zip(self.others, self.weights, strict=True)
        ]
        return "\n".join([self.inner.summary(), "", "Averaged, where validation showed a gain, with", *lines])


def _with_inputs(fit: Fit, frame: pd.DataFrame) -> pd.DataFrame:
    """The average needs no more of a table than its stand model does."""
    frame = with_structure(frame)
    return frame.assign(**{name: np.nan for name in fit.inputs if name not in frame})
