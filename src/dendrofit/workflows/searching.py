"""The structure search, from an inventory."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from dendrofit.equations.catalogue import CATALOGUE
from dendrofit.errors import ModelError
from dendrofit.inventory import Inventory
from dendrofit.models import search as searching
from dendrofit.models.backtest import backtested
from dendrofit.models.curve import Curve
from dendrofit.models.parts import Correlation, Variance
from dendrofit.models.stand import STAND_VARIABLES
from dendrofit.workflows.naming import standardised
from dendrofit.workflows.reading import TreeSource, read_trees
from dendrofit.workflows.screening import screen

_USUAL = ("naslund", "curtis", "power", "richards", "weibull", "korf", "logistic", "michailoff")
FAMILIES = {
    "simple": [name for name, entry in CATALOGUE.items() if entry.family == "simple"],
    "generalized": [name for name, entry in CATALOGUE.items() if entry.family == "generalized"],
    "growth": [name for name in CATALOGUE if name.startswith("growth_")],
    "height_growth": [name for name in CATALOGUE if name.startswith("height_growth_")],
}


def search(
    trees: TreeSource,
    equations: str | Sequence[str | Curve] = "auto",
    *,
    levels: Sequence[str] | None = None,
    variances: Sequence[Variance | None] = (None,),
    correlations: Sequence[Correlation | None] = (None,),
    most_random: int = 3,
    criterion: searching.Criterion = "aic",
    breast_height: float | None = None,
    workers: int | None = None,
    **reading: Any,
) -> searching.Search:
    """Fit every combination of equation, subset of random parameters, level, variance and correlation, and rank them.

    An equation is a name, a formula, a Curve (for its covariates) or a family: "simple", "generalized", "growth" or
    "height_growth". `levels` are such as "plot", "tree" and "plot/tree"; by default, all that the trees have.
    """
    inventory = read_trees(trees, reading)
    breast_height = inventory.breast_height if breast_height is None else breast_height
    given = [equations] if isinstance(equations, str | Curve) else equations
    curves = [
        standardised(curve if isinstance(curve, Curve) else Curve(curve, breast_height=breast_height), inventory)
        for equation in given
        for curve in _spelt_out(equation, inventory)
    ]
    if not curves or any(curve.reml for curve in curves):
        raise ModelError("A search needs at least one equation, and compares by maximum likelihood, not REML.")
    needs = [curve.needs([*inventory.trees.columns, *STAND_VARIABLES]) for curve in curves]
    response, inputs = needs[0][0], list(dict.fromkeys(name for _, names in needs for name in names))
    screened = screen(inventory, response, inputs, breast_height)
    screened.require_measurements()
    if levels is None:
        possible = ["plot"] if response == "height" and "dbh" in inputs else ["plot", "tree", "plot/tree"]
        levels = [
            by for by in possible if all(name in inventory and inventory[name].nunique() > 1 for name in by.split("/"))
        ]
    levels = [levels] if isinstance(levels, str) else levels
    variances, correlations = (standardised(_listed(parts), inventory) for parts in (variances, correlations))
    every = searching.candidates(curves, screened.trees, levels, variances, correlations, most_random)
    if len(specs := list(islice(every, searching.MOST_CANDIDATES + 1))) > searching.MOST_CANDIDATES:
        raise ModelError(f"The search has over {searching.MOST_CANDIDATES:,} candidates. Narrow it.")
    result = searching.run(specs, screened.trees, criterion, workers)
    return replace(result, best=backtested(result.best, screened.trees).noting(*screened.notes))


def _listed(parts: Any) -> list[Any]:
    return list(parts) if isinstance(parts, Sequence) else [parts]


def _spelt_out(equation: str | Curve, inventory: Inventory) -> Sequence[str | Curve]:
    if equation == "auto" and "height" in inventory and "dbh" in inventory:
        return _USUAL
    if equation == "auto":
        return FAMILIES["growth" if "dbh" in inventory else "height_growth"]
    return FAMILIES.get(equation, [equation]) if isinstance(equation, str) else [equation]
