"""impute, fit and predict."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import pandas as pd

from dendrofit import progress
from dendrofit.checks import require_count
from dendrofit.errors import ModelError
from dendrofit.files import Location
from dendrofit.inventory import Inventory
from dendrofit.inventory.judgements import Judgements
from dendrofit.inventory.stand import PER_PLOT
from dendrofit.models.backtest import backtested
from dendrofit.models.contract import Fit, Model, check_level, require_fit
from dendrofit.models.curve_fit import CurveFit
from dendrofit.models.model_file import load
from dendrofit.models.stand import STAND_VARIABLES
from dendrofit.workflows.auto import Auto
from dendrofit.workflows.filling import added_columns, bounded_predictions
from dendrofit.workflows.imputation import Imputation
from dendrofit.workflows.reading import TreeSource, read_trees
from dendrofit.workflows.screening import Screened, screen
from dendrofit.workflows.specification import specification
from dendrofit.workflows.validation import doubts, held_out_predictions, scores


def impute(
    trees: TreeSource,
    model: str | Model = "auto",
    *,
    level: float = 0.9,
    covariates: Sequence[str] = (),
    breast_height: float | None = None,
    validate: bool = True,
    seed: int = 0,
    **reading: Any,
) -> Imputation:
    """Fill in the missing heights, each with an interval at `level`, and find how wrong they are likely to be.

    `model` is "auto", a catalogue name, a formula or any specification. `reading` takes the options of `read`.
    """
    check_level(level)
    inventory = read_trees(trees, reading)
    spec = specification(model, inventory, covariates, breast_height)
    return imputed(spec, screened_for(inventory, spec), level, validate, seed)


def imputed(spec: Model, screened: Screened, level: float, validate: bool, seed: int) -> Imputation:
    require_count("seed", seed, 0)
    inventory = screened.inventory
    if screened.response != "height":
        raise ModelError(
            f"impute fills in heights, but this model predicts {screened.response!r}. Use fit and predict."
        )
    # Hiding single heights says nothing of a model that follows trees through time.
    baseline, validate = pd.DataFrame(), validate and "dbh" in spec.needs(screened.trees.columns.tolist())[1]
    if isinstance(spec, Auto):  # it validates in order to choose, so its figures cost nothing more
        fitted, held_out, baseline = spec.validated(screened.trees, level, seed)
    else:
        fitted = _fit(spec, screened, seed)
        held_out = held_out_predictions(spec, screened.trees, level, seed) if validate else pd.DataFrame()
    fitted = fitted.noting(*map(str, screened.assumptions))
    result = _fill(fitted, screened, level, is_own_fit=True)
    if not validate:
        return result
    validation, baseline = (scores(x, screened.trees, inventory.metres_per_height_unit) for x in (held_out, baseline))
    fitted = fitted.noting(*doubts(validation, result.counts, screened.trees))
    return replace(result, model=fitted, validation=validation, held_out=held_out, baseline=baseline)


def fit(
    trees: TreeSource,
    model: str | Model = "auto",
    *,
    covariates: Sequence[str] = (),
    breast_height: float | None = None,
    seed: int = 0,
    **reading: Any,
) -> Fit:
    """Fit a model as `impute` would: columns are recognised, units converted and implausible trees set aside."""
    require_count("seed", seed, 0)
    inventory = read_trees(trees, reading)
    spec = specification(model, inventory, covariates, breast_height)
    screened = screened_for(inventory, spec)
    notes = screened.notes
    if (inventory.dbh_unit, inventory.height_unit) != ("cm", "m"):
        notes = [*notes, "The trees were converted to cm and m, which are the units of the equation and its estimates."]
    return _fit(spec, screened, seed).noting(*notes)


def predict(model: Fit | Location, trees: TreeSource, *, level: float = 0.9, **reading: Any) -> Imputation:
    """Fill in an inventory from a fitted or saved model, calibrated on whatever the inventory has measured."""
    check_level(level)
    return predicted(as_fit(model), read_trees(trees, reading), level)


def as_fit(model: Fit | Location) -> Fit:
    fitted = load(model) if isinstance(model, str | PathLike) else model
    require_fit(fitted)
    return fitted


def predicted(
    fitted: Fit, inventory: Inventory, level: float, norms: Judgements | None = None, is_own_fit: bool = False
) -> Imputation:
    per_hectare = PER_PLOT not in fitted.notes
    screened = screen(inventory, fitted.response, fitted.inputs, fitted.breast_height, per_hectare, norms)
    return _fill(fitted, screened, level, is_own_fit)


def sensitivity(network: Any, trees: TreeSource, **reading: Any) -> pd.Series:
    """A network's error ratio for each input, on an inventory from which its stand variables are derived."""
    if not hasattr(network, "sensitivity"):
        raise ModelError("Sensitivity is that of a fitted network or scikit-learn model, and this is neither.")
    screened = screen(
        read_trees(trees, reading), network.response, getattr(network, "inner", network).inputs, network.breast_height
    )
    return network.sensitivity(screened.trees)


def screened_for(inventory: Inventory, spec: Model, norms: Judgements | None = None) -> Screened:
    response, inputs = spec.needs([*inventory.trees.columns, *STAND_VARIABLES])
    screened = screen(inventory, response, inputs, spec.breast_height, norms=norms)
    screened.require_measurements()
    return screened


def _fit(spec: Model, screened: Screened, seed: int) -> Fit:
    progress.report("Fitting")
    fitted = spec.fit(screened.trees, seed)
    return backtested(fitted, screened.trees) if isinstance(fitted, CurveFit) else fitted


def _fill(fitted: Fit, screened: Screened, level: float, is_own_fit: bool) -> Imputation:
    progress.report("Predicting")
    calibrated = fitted.calibrate(screened.trees)
    added = added_columns(screened, bounded_predictions(calibrated, screened.trees, level), is_own_fit)
    return Imputation(screened, fitted, calibrated, level, added, pd.DataFrame(), pd.DataFrame(), is_own_fit=is_own_fit)
