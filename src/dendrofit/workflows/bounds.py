"""Heights are held level far beyond the fitted diameters, where no curve can be trusted."""

import numpy as np
import pandas as pd

from dendrofit.inventory.table import numbers
from dendrofit.models.contract import Fit
from dendrofit.models.plausible import REACH, TALLEST


def within_reach(fit: Fit, trees: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    """The trees, none thicker than the fit can speak for, and the most that it may predict for any."""
    ranges = fit.ranges
    if fit.response != "height" or "dbh" not in ranges:
        return trees, np.inf
    dbh, thickest = numbers(trees, "dbh"), REACH * ranges["dbh"][1]
    if (dbh > thickest).any():
        trees = trees.assign(dbh=np.minimum(dbh, thickest))
    return trees, TALLEST * ranges["height"][1]
