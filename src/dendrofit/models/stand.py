"""Stand variables that are made of heights, and models that use them.

Dominant height comes from the very heights that a model is then asked to predict. So it is derived inside `fit` and
`calibrate`, from the heights that they are given and no others, and never kept from an earlier call.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Floats
from dendrofit.inventory import DIAMETER_VARIABLES, diameter_variables, dominant_weights
from dendrofit.inventory.table import Trees, as_frame, numbers, plots_of
from dendrofit.models.by_plot import PlotValues, plot_sums, shared_normals
from dendrofit.models.contract import POPULATION, Fit, Model, labelled, require_specification
from dendrofit.models.curve import Curve
from dendrofit.models.defaults import MixedByPlot
from dendrofit.models.wrapping import Wrapping, rescaled

HEIGHT_VARIABLES = ("dominant_height", "mean_height")
STAND_VARIABLES = (*DIAMETER_VARIABLES, *HEIGHT_VARIABLES)
DOMINANT_SHARE, HEIGHT_RULE = "dominant_share", "dominant_height_rule"
_RULES = ("given", "measured", "curve", "none")
_NO_HEIGHTS = PlotValues([], np.zeros((0, 4)))
_DERIVED_FROM = ("dominant_dbh", "quadratic_mean_dbh", DOMINANT_SHARE)


def with_stand_variables(frame: pd.DataFrame, breast_height: float) -> tuple[pd.DataFrame, list[str]]:
    """Add all that the table lacks, from whole plots. Returns notes of what was assumed too."""
    frame, notes = with_diameter_variables(frame)
    heights = _NO_HEIGHTS
    if "height" in frame and frame["height"].count() > 1:
        heights = _stand_heights(_simple_curve(breast_height).fit(frame).calibrate(frame), frame)
    return _with_heights(frame, heights), notes


def with_diameter_variables(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Add those that the table lacks. They use every tree, measured for height or not."""
    derived, notes = diameter_variables(frame)
    weights, plots = dominant_weights(frame), plots_of(frame)
    totals = np.append(plot_sums(plots, weights)[0], 0.0)[plots.codes]
    derived[DOMINANT_SHARE] = weights / np.where(totals > 0, totals, np.inf)
    return frame.assign(**{name: derived[name].to_numpy() for name in derived if name not in frame}), notes


def _simple_curve(breast_height: float) -> Model:
    return MixedByPlot(Curve("naslund", breast_height=breast_height), any_equation=True)


def _stand_heights(curve: Fit, frame: pd.DataFrame) -> PlotValues:
    """For plots with heights: dominant and mean height, the number measured, and the dominants' share among them.

    Dominant trees that are not in the table count as the curve's height at the dominant diameter.
    """
    plots, share = plots_of(frame), numbers(frame, DOMINANT_SHARE)
    measured = np.where(np.isfinite(numbers(frame, "dbh")), numbers(frame, "height"), np.nan)
    sizes = np.concatenate([numbers(frame, name) for name in ("dbh", "dominant_dbh", "quadratic_mean_dbh")])
    copies = frame.filter(["plot", "visit"]).iloc[np.tile(np.arange(len(frame)), 3)].assign(dbh=sizes)
    own, at_dominant, at_mean = numbers(curve.predict(copies), "estimate").reshape(3, -1)
    is_measured = np.isfinite(measured)
    excess = share * (np.where(is_measured, measured, own) - at_dominant)
    sums = plot_sums(
        plots, 1.0 * is_measured, at_dominant * is_measured, at_mean * is_measured, excess, share * is_measured
    )
    known = np.flatnonzero(sums[0] > 0)
    count, dominant, mean, excess, seen = sums[:, known]
    values = np.column_stack([dominant / count + excess, mean / count, count, seen])
    return PlotValues(plots.keys_of(known).tuples, values)


def _given(frame: pd.DataFrame, name: str) -> Floats:
    """The user's own values. Those that `stand_variables` derived earlier may have seen heights now hidden."""
    if name not in frame or (name == "mean_height" and HEIGHT_RULE in frame):
        return np.full(len(frame), np.nan)
    return (
        np.where(frame[HEIGHT_RULE] == "given", numbers(frame, name), np.nan)
        if HEIGHT_RULE in frame
        else numbers(frame, name)
    )


def _with_heights(frame: pd.DataFrame, heights: PlotValues) -> pd.DataFrame:
    dominant, mean, _, seen = heights.of(plots_of(frame))
    given = {name: _given(frame, name) for name in HEIGHT_VARIABLES}
    rule = np.select([np.isfinite(given["dominant_height"]), seen > 1 - 1e-9, np.isfinite(dominant)], [0, 1, 2], 3)
    values = {
        name: np.where(np.isfinite(own), own, found)
        for (name, own), found in zip(given.items(), (dominant, mean), strict=True)
    }
    return frame.assign(**values, **{HEIGHT_RULE: labelled(_RULES, rule)})


@dataclass(frozen=True)
class WithStandHeights:
    """A `model` that uses dominant or mean height, with those derived from the heights that it is shown.

    A plot with no heights has neither, and gets a simple curve's population mean. The table needs the columns that
    `stand_variables` makes from diameters.
    """

    model: Model

    def __post_init__(self) -> None:
        require_specification(self.model)

    @property
    def breast_height(self) -> float:
        return self.model.breast_height

    def needs(self, columns: Sequence[str]) -> tuple[str, tuple[str, ...]]:
        response, inputs = self.model.needs([*columns, *HEIGHT_VARIABLES])
        return response, _own_inputs(inputs)

    def fit(self, trees: Trees, seed: int = 0) -> StandHeightsFit:
        frame = as_frame(trees)
        simple = _simple_curve(self.breast_height).fit(frame)
        inner = self.model.fit(_with_heights(frame, _stand_heights(simple.calibrate(frame), frame)), seed)
        if "dominant_height" in inner.inputs and np.isfinite(_given(frame, "dominant_height")).any():
            inner = inner.noting(
                "Dominant heights are the file's own. If they were made from these trees' heights, "
                "errors on hidden heights look smaller than they are."
            )
        return StandHeightsFit(inner, simple)

    def __str__(self) -> str:
        return str(self.model)


def deriving_heights(model: Model, columns: Sequence[str]) -> Model:
    """The model, wrapped if it uses stand heights. Derived any further out, they would hold its hidden heights."""
    response, inputs = model.needs([*columns, *STAND_VARIABLES])
    return WithStandHeights(model) if response == "height" and set(inputs) & set(HEIGHT_VARIABLES) else model


def _own_inputs(inputs: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(["dbh", *(name for name in inputs if name not in HEIGHT_VARIABLES), *_DERIVED_FROM]))


@dataclass(frozen=True, eq=False, repr=False)
class StandHeightsFit(Wrapping):
    simple: Fit  # the curve of diameter alone
    heights: PlotValues = _NO_HEIGHTS

    @property
    def spec(self) -> WithStandHeights:
        return WithStandHeights(self.inner.spec)

    @property
    def inputs(self) -> tuple[str, ...]:
        return _own_inputs(self.inner.inputs)

    def calibrate(self, measured: Trees) -> StandHeightsFit:
        frame = as_frame(measured)
        simple = self.simple.calibrate(frame)
        heights = _stand_heights(simple, frame)
        return replace(self, inner=self.inner.calibrate(_with_heights(frame, heights)), simple=simple, heights=heights)

    def predict(self, new: Trees, level: float = 0.9) -> pd.DataFrame:
        frame, is_lacking, doubt = self._prepared(new)
        predicted = self.inner.predict(frame, level)
        predicted = rescaled(predicted, predicted["estimate"].to_numpy(), np.sqrt(1 + doubt), self.breast_height)
        predicted["source"] = predicted["source"].mask((predicted["source"] == POPULATION) & (doubt > 0), "plot")
        if is_lacking.any():
            predicted.loc[is_lacking] = self.simple.predict(frame[is_lacking], level).to_numpy()
            is_plain = is_lacking & (predicted["note"] == "").to_numpy()
            predicted.loc[is_plain, "note"] = "a stand value is unknown, so the curve uses diameter alone"
        return predicted

    def simulate(self, new: Trees, draws: int = 100, seed: int = 0) -> pd.DataFrame:
        frame, is_lacking, doubt = self._prepared(new)
        drawn = self.inner.simulate(frame, draws, seed)
        shared = shared_normals(plots_of(frame).codes, draws, np.random.default_rng([seed, 1]))
        spread = self.inner.predict(frame)["se"].to_numpy() * np.sqrt(doubt)
        result = (drawn + spread[:, None] * shared).clip(lower=self.breast_height)
        result.loc[is_lacking] = self.simple.simulate(frame[is_lacking], draws, seed).to_numpy()
        return result

    def _prepared(self, new: Trees) -> tuple[pd.DataFrame, Bools, Floats]:
        """The table with stand heights, the rows that lack a stand value, and the error that the heights bring.

        A stand height drawn from n trees adds about 1/n of a tree's own variance, which fitting could not see.
        """
        frame = _with_heights(as_frame(new), self.heights)
        used = [numbers(frame, name) for name in self.inner.inputs if name in STAND_VARIABLES]
        is_derived = ((frame[HEIGHT_RULE] != "given") | ("mean_height" in self.inner.inputs)).to_numpy()
        doubt = np.nan_to_num(is_derived / self.heights.of(plots_of(frame))[2])
        return frame, np.asarray(np.isnan([*used, doubt]).any(axis=0)), doubt
