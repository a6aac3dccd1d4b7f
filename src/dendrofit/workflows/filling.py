"""Predictions for a whole inventory, as the columns that are added to it."""

import numpy as np
import pandas as pd

from dendrofit.inventory import plot_codes
from dendrofit.inventory.table import numbers
from dendrofit.models.contract import NONE, POPULATION, Fit, joined_notes
from dendrofit.workflows.bounds import within_reach
from dendrofit.workflows.screening import Screened

MEASURED, SET_ASIDE = "measured", "so the tree was set aside"


def bounded_predictions(calibrated: Fit, trees: pd.DataFrame, level: float) -> pd.DataFrame:
    """`predict`, with heights held level far beyond the fitted diameters, where no curve can be trusted."""
    trees, tallest = within_reach(calibrated, trees)
    predicted = calibrated.predict(trees, level)
    for name, most in ("estimate", tallest), ("lower", tallest), ("upper", 2 * tallest):
        if ((values := numbers(predicted, name)) > most).any():
            predicted[name] = np.minimum(values, most)
    return predicted


def added_columns(screened: Screened, predicted: pd.DataFrame, is_own_fit: bool) -> pd.DataFrame:
    """The result's columns, in the file's unit. `is_own_fit` says that the model was fitted to these trees."""
    inventory, response, trees = screened.inventory, screened.response, screened.trees
    unit = inventory.in_standard_units(response)
    measured = numbers(inventory.trees, response) if response in inventory else np.full(len(trees), np.nan)
    is_measured = np.isfinite(measured)
    values = {name: np.round(predicted[name].to_numpy() / unit, 3) for name in ("estimate", "se", "lower", "upper")}

    source = predicted["source"]
    plots = plot_codes(trees)
    if is_own_fit and len(sampled := np.unique(plots[trees[response].notna() & (plots >= 0)])) == 1:
        source = source.mask((source == POPULATION) & (plots == sampled[0]), "plot")  # the curve is that plot's own
    reasons = {f"{reason}, {SET_ASIDE}": rows for reason, rows in screened.reasons.items()}
    own, other = pd.Series(joined_notes(reasons, len(trees))), predicted["note"].replace("no dbh", "no diameter")
    has_both = (own != "") & (other != "")
    note = (own + other).mask(has_both, own[has_both] + "; " + other[has_both]) if screened.set_aside.any() else other
    columns = {
        "filled": np.where(is_measured, np.round(measured / unit, 10), values["estimate"]),
        "predicted": values.pop("estimate"),
        **values,
        "source": source.mask(is_measured, MEASURED),
        "note": note,
    }
    return pd.DataFrame({f"{response}_{name}": column for name, column in columns.items()})


def count_sources(added: pd.DataFrame, response: str) -> dict[str, int]:
    counts = added[f"{response}_source"].value_counts().to_dict()
    return dict.fromkeys((MEASURED, "plot", POPULATION, NONE), 0) | counts
