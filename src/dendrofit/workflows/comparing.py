"""compare: which model predicts held-out plots best."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import pandas as pd

from dendrofit.errors import DataError
from dendrofit.evaluation.plan import DRAWS
from dendrofit.inventory import Inventory
from dendrofit.models.contract import check_level
from dendrofit.sampling import Design, NoTrees, RandomTrees, Split, Thickest
from dendrofit.workflows.comparison import Comparison
from dendrofit.workflows.contenders import Models, specifications
from dendrofit.workflows.contest import Contest, prepared
from dendrofit.workflows.reading import TreeSource, read_trees

USUAL_DESIGNS = (NoTrees(), RandomTrees(1), RandomTrees(3), Thickest(3), RandomTrees(5))


def compare(
    models: Models | TreeSource | None = None,
    trees: TreeSource | None = None,
    *,
    cv: Split | None = None,
    calibration: Design | Sequence[Design] | None = None,
    draws: int = DRAWS,
    level: float = 0.9,
    covariates: Sequence[str] = (),
    breast_height: float | None = None,
    own_stand_heights: bool = False,
    seed: int = 0,
    workers: int | None = None,
    **reading: Any,
) -> Comparison:
    """Score `models` on the same trees of held-out plots, showing each the same heights of those plots.

    `models` are names, formulas or specifications, in a list or by name in a dict; `compare(trees)` takes one of each
    family. `calibration` defaults to those of `USUAL_DESIGNS` that the plots have enough heights for, and each design
    chooses `draws` times in every plot. `own_stand_heights` lets models see the file's dominant and mean heights.
    `cv` is ten folds by plot or, in a file of one plot, by row.
    """
    if trees is None:
        if not isinstance(models, str | PathLike | pd.DataFrame | Inventory):
            raise DataError("There are no trees to compare on. Call compare(trees), or compare(models, trees).")
        models, trees = None, models
    check_level(level)
    inventory = read_trees(trees, reading)
    specs = specifications(models, inventory, covariates, breast_height)  # type: ignore[arg-type]
    screened, plan = prepared(inventory, specs, cv, draws, seed, own_stand_heights)
    plan = plan.under(plan.affordable(USUAL_DESIGNS) if calibration is None else calibration)
    return Comparison(Contest.run(screened, plan, specs, level, workers))
