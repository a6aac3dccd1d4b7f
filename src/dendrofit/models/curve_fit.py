"""A fitted curve."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from dendrofit.arrays import Floats, Ints
from dendrofit.checks import seeded
from dendrofit.display import Displayed
from dendrofit.equations.parser import parse
from dendrofit.equations.program import evaluate
from dendrofit.errors import DataError, ModelError
from dendrofit.files import Location
from dendrofit.inventory.keys import Keys
from dendrofit.inventory.table import Trees, as_frame
from dendrofit.mixed.alternation import Outcome
from dendrofit.models import estimation, inference
from dendrofit.models.calibration import Calibration, calibrate
from dendrofit.models.conclusion import conclude
from dendrofit.models.contract import AVERAGED, POPULATION, check_draws, check_level, least_possible, prediction_table
from dendrofit.models.curve import Curve
from dendrofit.models.estimates import Effects, Estimates, Record
from dendrofit.models.form import Form, Rows
from dendrofit.models.plausible import behaves_like_trees
from dendrofit.models.prediction import Predictor
from dendrofit.models.summary import summary
lazy from dendrofit.models.model_file import save


@dataclass(frozen=True, eq=False, repr=False)
class CurveFit(Displayed):
    """What `Curve.fit` returns. It knows no plot until it is calibrated."""

    spec: Curve
    form: Form
    estimates: Estimates
    record: Record
    recurring: list[Effects]  # by level; empty where groups do not recur
    calibration: Calibration | None = None
    # What a fit has until it is saved: its groups' effects, its rows, and the index of their table.
    fitted_effects: list[tuple[Keys, Floats]] | None = None
    rows: Rows | None = None
    index: pd.Index | None = None

    @staticmethod
    def of(spec: Curve, training: estimation.Training, outcome: Outcome, pooled: estimation.Pooled) -> CurveFit:
        form = training.form
        estimates, record, recurring, effects = conclude(training, outcome, pooled)
        fit = CurveFit(
            spec, form, estimates, record, recurring, fitted_effects=effects, rows=training.rows, index=training.index
        )
        example = training.rows.take(slice(1))
        if (
            form.random
            and not behaves_like_trees(form, estimates, example, estimates.marginal)[0]
            and behaves_like_trees(form, estimates, example, estimates.fixed)[0]
        ):
            fit = replace(fit, estimates=replace(estimates, marginal=estimates.fixed))
            return fit.noting("The pooled curve is implausible, so plots without heights get the typical plot's curve.")
        return fit

    def noting(self, *notes: str) -> CurveFit:
        return replace(self, record=replace(self.record, notes=(*self.notes, *notes)))

    @property
    def response(self) -> str:
        return self.form.equation.response

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        form = self.form
        return tuple(dict.fromkeys([*form.equation.variables, *(x.column for x in form.terms), *form.error_columns]))

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The least and greatest fitted value of the response and of each numeric input."""
        return self.estimates.ranges

    @property
    def breast_height(self) -> float:
        return self.spec.breast_height

    @property
    def converged(self) -> bool:
        """Always true: a fit that does not converge raises FitError instead."""
        return True

    @property
    def method(self) -> str:
        return self.record.method

    @property
    def notes(self) -> tuple[str, ...]:
        """Rows left out, fallbacks taken and doubts about the fit."""
        return self.record.notes

    @property
    def sigma(self) -> float:
        return self.estimates.sigma

    @property
    def loglik(self) -> float:
        """On the response's own scale, so that a log form compares with any other."""
        return self.record.loglik

    @property
    def df(self) -> int:
        """The number of estimated parameters, with those of the variances."""
        return self.form.df

    @property
    def aic(self) -> float:
        return 2 * self.df - 2 * self.loglik

    @property
    def bic(self) -> float:
        rows = self.estimates.rows - self.record.restricted * len(self.estimates.fixed)
        return self.df * float(np.log(max(rows, 1))) - 2 * self.loglik

    @property
    def parameters(self) -> pd.DataFrame:
        """The fixed effects by name: estimate, se, df, t, two-sided p, and the 95% interval."""
        estimate, se = self.estimates.fixed, np.sqrt(self.estimates.covariance.diagonal())
        freedom = np.array(self.record.freedom)
        t, half = estimate / np.where(se > 0, se, np.nan), stdtrit(freedom, 0.975) * se
        columns = {"estimate": estimate, "se": se, "df": freedom, "t": t, "p": 2 * stdtr(freedom, -np.abs(t))}
        return pd.DataFrame(columns | {"lower": estimate - half, "upper": estimate + half}, self.form.coefficients)

    @property
    def covariance(self) -> pd.DataFrame:
        """Of the fixed effects."""
        return pd.DataFrame(self.estimates.covariance, self.form.coefficients, self.form.coefficients, copy=True)

    @property
    def random_covariance(self) -> dict[str, pd.DataFrame]:
        """By each level's `by`."""
        return {
            level.by: pd.DataFrame(root @ root.T, self._slots, self._slots).loc[names, names]
            for level, root in zip(self.form.random, self.estimates.random_roots, strict=True)
            for names in [list(level.parameters)]
        }

    @property
    def random_effects(self) -> dict[str, pd.DataFrame]:
        """By each level's `by`: the effects of the calibrated groups or, before calibration, of the fitted ones."""
        known = self.calibration.effects if self.calibration else self.recurring
        levels = [(Keys.of(effects.keys), effects.values) for effects in known]
        if self.fitted_effects and not self.calibration:
            levels = self.fitted_effects
        return {
            level.by: pd.DataFrame(values, ["/".join(key) for key in keys.tuples], self._slots)[
                list(level.parameters)
            ].rename_axis(level.by)
            for level, (keys, values) in zip(self.form.random, levels, strict=True)
        }

    @property
    def variance_parameters(self) -> dict[str, float]:
        return dict(zip(self.form.variance.names if self.form.variance else (), self.estimates.variance, strict=True))

    @property
    def correlation_parameters(self) -> dict[str, float]:
        """Per step of `form.time_step`."""
        names = self.form.correlation.names if self.form.correlation else ()
        return dict(zip(names, self.estimates.correlation, strict=True))

    @property
    def inflection(self) -> tuple[float, float] | None:
        """For a growth equation of the catalogue: the age and size at which the typical tree grows fastest, if any."""
        entry, equation = self.spec.entry, self.form.equation
        if not entry or not entry.inflection:
            return None
        values: dict[str, float] = dict(zip(equation.parameters, self.estimates.fixed.tolist(), strict=False))
        age = float(evaluate(parse(entry.inflection), values, 1)[0])
        return (age, float(evaluate(equation.right, values | {"age": age}, 1)[0])) if 0 < age < np.inf else None

    def variance_intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Estimate, lower and upper for each standard deviation, correlation and error parameter.

        The limits are NaN for one that is on its boundary.
        """
        check_level(level)
        return inference.intervals(self.form, self.estimates, self.dispersion_errors, level)

    @cached_property
    def dispersion_errors(self) -> tuple[float, ...]:
        if self.rows is None:
            return self.record.dispersion_errors
        return inference.dispersion_errors(self.form, self.estimates, self.rows, self.record.restricted)

    def residuals(self, trees: Trees | None = None) -> pd.DataFrame:
        """Fitted value and raw, Pearson and normalised residual of each complete row, within its own groups.

        They are on the equation's own scale. Normalised residuals are independent if the model is right.
        """
        table, index = self._residuals(trees)
        table = table.sort_index().drop(columns=["series", "step"])
        return table.set_axis(index[table.index])

    def autocorrelation(self, trees: Trees | None = None, lags: int = 10, normalised: bool = True) -> pd.DataFrame:
        """By lag within the innermost group: the residuals' correlation, its pairs, and its 95% limit by chance."""
        return inference.autocorrelation(self._residuals(trees)[0], "normalised" if normalised else "pearson", lags)

    def _residuals(self, trees: Trees | None) -> tuple[pd.DataFrame, pd.Index]:
        rows, index = self.rows, self.index
        if trees is not None:
            every, index = self.form.read(as_frame(trees), with_response=True), as_frame(trees).index
            rows = self.form.sorted(
                every, every.complete() & np.isfinite(self.form.equation.transformed(every.numbers))
            )
        if not rows or not self.sigma:
            raise DataError("Residuals need measured trees and a sigma. A saved model holds no trees, so pass them.")
        return inference.residuals(self.form, self.estimates, rows), index

    @cached_property
    def _slots(self) -> list[str]:
        return [self.form.equation.parameters[index] for index in self.form.slots]

    def calibrate(
        self, measured: Trees, method: Literal["iterated", "one-step"] = "iterated", restrain: bool = True
    ) -> CurveFit:
        """The fit, localised to the groups that have measured rows here, in place of any earlier calibration.

        With `restrain`, a plot whose height curve would fall or explode keeps its level but less of its own shape.
        """
        if method not in ("iterated", "one-step"):
            raise ModelError(f"Calibration is 'iterated' or 'one-step', not {method!r}.")
        rows = self.form.read(as_frame(measured), with_response=True)
        known = calibrate(self.form, self.estimates, self.recurring, rows, method == "iterated", restrain)
        return replace(self, calibration=known)

    def predict(self, new: Trees, level: float = 0.9, population: Literal["mean", "typical"] = "mean") -> pd.DataFrame:
        """A row for each row of `new`: estimate, se, lower, upper, source, extrapolated and note.

        The interval is for one new observation. A row of no calibrated group gets the `population`'s mean, or the
        curve of the typical group, whose random effects are zero.
        """
        frame = as_frame(new)
        rows = self.form.read(frame, with_response=False)
        values, depth = self.numbers(rows, level, population)
        sources = [POPULATION, *(level.columns[-1] for level in self.form.random)]
        remarks = {AVERAGED: rows.averaged}
        if self.calibration and (restrained := self.calibration.restrained):
            remarks["its plot's curve was held to a plausible shape"] = rows.groupings[-1].among(restrained) >= 0
        quantities = self.form.quantities(rows)
        ranges = {name: self.ranges[name] for name in quantities if name in self.ranges}
        return prediction_table(frame.index, values, sources, depth, quantities | rows.numbers, ranges, remarks)

    def numbers(self, rows: Rows, level: float, population: str = "mean") -> tuple[Floats, Ints]:
        """What `predict` tabulates: estimate, se, lower and upper by rows, and how many levels of each are known."""
        check_level(level)
        values, depth = self._predictor(population).predict(rows, level)
        values[[0, 2, 3]] = np.maximum(values[[0, 2, 3]], least_possible(self))
        if not self.sigma:  # published without one
            values[1:] = np.nan
        return values, depth

    def simulate(self, new: Trees, draws: int = 100, seed: int = 0) -> pd.DataFrame:
        """Joint draws of new observations, a column each. Rows of one group share that group's error."""
        frame = as_frame(new)
        return pd.DataFrame(self.draws(self.form.read(frame, with_response=False), draws, seed).T, frame.index)

    def draws(self, rows: Rows, count: int, seed: int) -> Floats:
        """What `simulate` tabulates: draws by rows."""
        check_draws(count, len(rows))
        if not self.sigma:
            raise ModelError("This curve was given no sigma, so its errors cannot be drawn.")
        usable, result = rows.finite(), np.full((count, len(rows)), np.nan)
        rng = seeded(seed)
        result[:, usable] = self._predictor("mean").simulate(rows.take(usable.nonzero()[0]), count, rng)
        return np.maximum(result, least_possible(self))

    def _predictor(self, population: str) -> Predictor:
        if population not in ("mean", "typical"):
            raise ModelError(f"The population's curve is its 'mean' or the 'typical' one, not {population!r}.")
        return Predictor(
            self.form, self.estimates, self.calibration or Calibration(self.recurring), population != "mean"
        )

    def save(self, path: Location) -> None:
        """Write the model as JSON, which `dendrofit.load` reads. It holds no trees."""
        save(self, path)

    def summary(self) -> str:
        return summary(self)

    __repr__ = summary
