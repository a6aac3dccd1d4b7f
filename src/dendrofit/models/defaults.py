"""The model that a bare name means: the curve, mixed by plot, and simpler where the data allow no more."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools
from dendrofit.errors import DataError, FitError
from dendrofit.inventory.table import Trees, as_frame, grouping, numbers
from dendrofit.models.curve import Curve
from dendrofit.models.curve_fit import CurveFit
from dendrofit.models.network import Network
from dendrofit.models.parts import AR1, FITTED, Power, Random
from dendrofit.models.plausible import behaves_like_trees

_ROWS_FOR_VARIANCE = 30
_GROUPS_FOR_COVARIANCE = 5
_LAST_RESORT = "height ~ breast_height + a*dbh^0.5"  # always rises, and has no pole


@dataclass(frozen=True)
class MixedByPlot:
    """`curve` with random effects by plot (by tree, for growth), and a variance that rises with size.

    Each simplification that the data force is recorded in the fit's notes. `covariates` act on the curve's level.
    With `any_equation`, a curve that does not behave like trees gives way to one that must.
    """

    curve: Curve
    covariates: Sequence[str] = ()
    any_equation: bool = False
    errors: Mapping[str, Any] = field(default_factory=dict, hash=False)  # a variance or correlation to impose, or None

    @property
    def breast_height(self) -> float:
        return self.curve.breast_height

    def needs(self, columns: Sequence[str]) -> tuple[str, tuple[str, ...]]:
        response, inputs = self.curve.needs(columns)
        named = (getattr(part, name, None) for part in self.errors.values() for name in ("on", "time"))
        return response, (*inputs, *map(str, self.covariates), *(name for name in named if name not in (None, FITTED)))

    def fit(self, trees: Trees, seed: int = 0) -> CurveFit:
        frame = as_frame(trees)
        notes: list[str] = []
        candidates = list(dict.fromkeys(replace(x, **self._imposed(x)) for x in self._candidates(frame, notes)))
        for candidate in candidates[:-1]:
            try:
                fit = candidate.fit(frame)
            except (FitError, DataError) as error:
                notes.append(f"Fell back from [{candidate}]: {str(error).split('. ')[0].rstrip('.')}.")
                continue
            example = fit.form.read(frame.loc[frame[fit.response].notna()].head(1), with_response=False)
            if not self.any_equation or behaves_like_trees(fit.form, fit.estimates, example, fit.estimates.fixed)[0]:
                return fit.noting(*notes)
            notes.append(f"Fell back from [{candidate}]: the curve falls or rises without bound.")
        return candidates[-1].fit(frame).noting(*notes)

    def _imposed(self, candidate: Curve) -> dict[str, Any]:
        has_series = candidate.random or getattr(self.errors.get("correlation"), "by", None)
        return {name: part for name, part in self.errors.items() if name != "correlation" or has_series}

    def _candidates(self, frame: pd.DataFrame, notes: list[str]) -> Iterator[Curve]:
        curve = self.curve
        equation = curve.resolve(frame.columns.tolist())
        measured = np.isfinite(numbers(frame, equation.response))
        varying = curve.entry.random.split() if curve.entry else equation.parameters[:2]
        if self.covariates:
            curve = replace(curve, covariates={varying[0]: self.covariates, **curve.covariates})
        variances: list[Power | None] = [None]
        if equation.is_height_by_diameter and not equation.is_transformed:
            variances = [Power("dbh"), None] if measured.sum() >= _ROWS_FOR_VARIANCE else [None]

        levels = _levels(frame, measured, equation.is_height_by_diameter)
        structures = [[Random(varying[:1], by)] for by, _ in levels[-1:]]
        if levels and levels[-1][1] < _GROUPS_FOR_COVARIANCE and len(varying) > 1:
            notes.append("With only {1} groups by {0}, only the curve's level varies between them.".format(*levels[-1]))
        elif levels and len(varying) > 1:
            pair, by = sorted(varying, key=equation.parameters.index), levels[-1][0]
            structures[:0] = [Random(pair, by)], [Random(pair, by, "diagonal")]
        if len(levels) > 1:
            structures.insert(0, [Random(varying[:1], levels[0][0]), *structures[0]])
        if equation.variables == ("age",):
            # Successive sizes of one tree err together. Ignoring that makes forecasts far too sure.
            yield from (
                replace(curve, random=random, correlation=AR1("age"))
                for random in structures[:2] + structures[-1:]
                if not random[-1].by.endswith("plot")
            )
        yield from (replace(curve, random=random, variance=variances[0]) for random in structures)
        if len(variances) > 1:
            yield from (replace(curve, random=random) for random in structures[-1:])
        if self.any_equation:
            safe = Curve(_LAST_RESORT, start={"a": 4.0}, breast_height=curve.breast_height)
            yield from [replace(safe, random=[Random("a", by)]) for by, _ in levels[-1:]]
        yield from (replace(curve, variance=variance) for variance in variances)
        if self.any_equation:
            yield safe

    def __str__(self) -> str:
        return f"{self.curve}, mixed"


def _levels(frame: pd.DataFrame, measured: Bools, is_height_by_diameter: bool) -> list[tuple[str, int]]:
    """The innermost one or two levels that divide the measured rows further, each with its number of groups."""
    columns = [name for name in (("plot",) if is_height_by_diameter else ("plot", "tree", "core")) if name in frame]
    levels = [("", 1)]
    for depth in range(1, len(columns) + 1):
        codes = grouping(frame, columns[:depth] + ["visit"] * (is_height_by_diameter and "visit" in frame)).codes
        count = len(np.unique(codes[measured & (codes >= 0)]))
        # A level of one row a group is the residual again, and one of one group a holder is that holder again.
        if levels[-1][1] < count < measured.sum():
            levels.append(("/".join(columns[:depth]), count))
    return levels[1:][-2:]


def usual_network(trees: Trees, covariates: Sequence[str], breast_height: float, restarts: int = 5) -> Network:
    """Diameter, with the stand's structure and the species where the measured trees can teach their effects."""
    trees = as_frame(trees)
    measured = trees[trees["height"].notna()] if "height" in trees else trees
    inputs = ["dbh"]
    if "plot" in trees and measured["plot"].nunique() >= 10:
        inputs += ["quadratic_mean_dbh", "dominant_dbh", "basal_area"]
    if "species" in trees and (measured["species"].value_counts() >= 10).sum() > 1:
        inputs.append("species")
    hidden = (6,) if len(measured) < 2000 else (16, 8)
    return Network(list(dict.fromkeys([*inputs, *covariates])), hidden, restarts=restarts, breast_height=breast_height)
