"""Splits by plot, and the choice of calibration trees."""

from dendrofit.sampling.designs import Design, NearestMean, NoTrees, RandomTrees, Spread, Thickest
from dendrofit.sampling.splits import ByPlot, ByRow, HoldOutPlots, HoldOutRows, Split

__all__ = [
    "ByPlot",
    "ByRow",
    "Design",
    "HoldOutPlots",
    "HoldOutRows",
    "NearestMean",
    "NoTrees",
    "RandomTrees",
    "Split",
    "Spread",
    "Thickest",
]
