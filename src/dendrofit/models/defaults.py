"""The model that a bare name means: the curve, mixed by plot, and simpler where the data allow no more."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dendrofit.errors import DataError, FitError
from dendrofit.models.curve import Curve
from dendrofit.models.curve_fit import CurveFit
from dendrofit.models.parts import Power, Random
from dendrofit.models.plausible import behaves_like_trees
from dendrofit.models.table import Trees, as_frame, grouping, numbers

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

    @property
    def breast_height(self) -> float:
        return self.curve.breast_height

    def needs(self, columns: Sequence[str]) -> tuple[str, tuple[str, ...]]:
        response, inputs = self.curve.needs(columns)
        return response, (*inputs, *self.covariates)

    def fit(self, trees: Trees, seed: int = 0) -> CurveFit:
        frame = as_frame(trees)
        notes: list[str] = []
        candidates = list(self._candidates(frame, notes))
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

    def _candidates(self, frame: pd.DataFrame, notes: list[str]) -> Iterator[Curve]:
        curve = self.curve
        equation = curve.resolve(frame.columns.tolist())
        measured = np.isfinite(numbers(frame, equation.response))
        varying = curve.entry.random.split() if curve.entry else equation.parameters[:2]
        if self.covariates:
            curve = replace(curve, covariates={varying[0]: self.covariates, **curve.covariates})
        variances = [curve.variance]
        if not curve.variance and equation.is_height_by_diameter and not equation.is_transformed:
            variances = [Power("dbh"), None] if measured.sum() >= _ROWS_FOR_VARIANCE else [None]

        by = (
            "plot"
            if equation.is_height_by_diameter or "tree" not in frame
            else "plot/tree"
            if "plot" in frame
            else "tree"
        )
        groups = 0
        if by.split("/")[-1] in frame:
            columns = by.split("/") + ["visit"] * (equation.is_height_by_diameter and "visit" in frame)
            codes = grouping(frame, columns).codes[measured]
            groups = len(np.unique(codes[codes >= 0]))
        structures = [[Random(varying[:1], by)]] if groups > 1 else []
        if groups >= _GROUPS_FOR_COVARIANCE and len(varying) > 1:
            pair = sorted(varying, key=equation.parameters.index)
            structures[:0] = [Random(pair, by)], [Random(pair, by, "diagonal")]
        elif groups > 1 and len(varying) > 1:
            notes.append(f"With only {groups} groups by {by}, only the curve's level varies between them.")
        yield from (replace(curve, random=random, variance=variances[0]) for random in structures)
        if len(variances) > 1:
            yield from (replace(curve, random=random) for random in structures[-1:])
        if self.any_equation:
            safe = Curve(_LAST_RESORT, start={"a": 4.0}, breast_height=curve.breast_height)
            yield from [replace(safe, random=[Random("a", by)])] if structures else []
        yield from (replace(curve, variance=variance) for variance in variances)
        if self.any_equation:
            yield safe

    def __str__(self) -> str:
        return f"{self.curve}, mixed"
