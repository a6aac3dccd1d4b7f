"""Joint draws of the heights that were not measured."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats, Ints
from dendrofit.checks import require_count
from dendrofit.inventory.table import content_order, numbers, ranked
from dendrofit.models.contract import MOST_DRAWN, Fit, any_of, check_draws
from dendrofit.workflows.bounds import within_reach
from dendrofit.workflows.screening import Screened

FEWEST_DRAWS = 40  # They leave a standard error rough (11%), which an interval's degrees of freedom allow for.
_CELLS = 10_000_000  # values in one batch, unless the fewest draws need more


def exact_values(screened: Screened) -> Floats:
    """The measurements that stand, with NaN for those to be drawn.

    A tree that was set aside for its diameter or its status teaches a model nothing, but is as tall as was measured.
    """
    inventory, response = screened.inventory, screened.response
    values = numbers(screened.trees, response)
    if response not in inventory:
        return values
    is_sound = any_of([screened.wrong_diameter, *inventory.marks.values()], len(values))
    return np.where(is_sound, numbers(inventory.trees, response), values)


def drawing_order(calibrated: Fit, trees: pd.DataFrame, rows: Ints) -> Ints:
    """The `rows` in an order that follows from their values, so that a tree's draws do not depend on the file's."""
    chosen = trees.iloc[rows]
    names = [name for name in dict.fromkeys([*calibrated.inputs, "dbh", "tree", "expansion"]) if name in trees]
    return rows[content_order(chosen, names, ranked(chosen, ["plot", "visit"]))]


def joint_draws(calibrated: Fit, trees: pd.DataFrame, count: int, seed: int) -> Iterator[Floats]:
    """A value for every tree, `count` times, within the bounds of `bounded_predictions`."""
    trees, tallest = within_reach(calibrated, trees)
    # Batches of plots would each draw their own parameters, whose error all plots share.
    # But each batch of draws predicts every tree again, so their number must not grow with the trees.
    size = max(1, min(max(_CELLS // len(trees), FEWEST_DRAWS), MOST_DRAWN // len(trees)))
    starts = range(0, count, size)
    for start, own_seed in zip(starts, np.random.SeedSequence(seed).generate_state(len(starts)), strict=True):
        for draw in calibrated.simulate(trees, min(size, count - start), int(own_seed)).to_numpy().T:
            yield np.minimum(draw, tallest)


def imputations(calibrated: Fit, screened: Screened, count: int, seed: int) -> pd.DataFrame:
    """`count` completed copies of the response, in the file's unit."""
    inventory, response, trees = screened.inventory, screened.response, screened.trees
    check_draws(count, len(trees))
    require_count("seed", seed, 0)
    kept = exact_values(screened)
    unit = inventory.in_standard_units(response)
    copies = np.tile(np.round(kept / unit, 10), (count, 1))
    if len(rows := np.flatnonzero(np.isnan(kept))):
        rows = drawing_order(calibrated, trees, rows)
        for copy, draw in zip(copies, joint_draws(calibrated, trees.iloc[rows], count, seed), strict=True):
            copy[rows] = np.round(draw / unit, 3)
    names = [f"{response}_imputed_{number}" for number in range(1, count + 1)]
    return pd.DataFrame(copies.T, inventory.table.index, names, copy=False)
