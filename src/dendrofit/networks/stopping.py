"""Why training stops."""

from collections.abc import Sequence

from dendrofit.networks.objective import Epoch
from dendrofit.networks.recipe import Recipe
from dendrofit.networks.settings import Settings

DIVERGED = "diverged: the error grew beyond all bounds, so the best earlier weights were kept"
STALLED = "no further step lowered the training error"


def levelled_off(scores: Sequence[float], rounds: int, tolerance: float) -> bool:
    """H2O's rule: none of the last `rounds` moving averages is better, by `tolerance`, than the one before them.

    The averages are `rounds` scores wide, and the first score is ignored.
    """
    if not 0 < 2 * rounds < len(scores):
        return False
    recent = scores[-2 * rounds :]
    oldest, *newer = (sum(recent[first : first + rounds]) for first in range(rounds + 1))
    return min(newer) >= (1 - tolerance) * oldest


def reason_to_stop(
    epoch: Epoch, scores: Sequence[float], failures: int, settings: Settings, recipe: Recipe
) -> str | None:
    """`scores` has the stopping metric of each epoch so far; `failures` counts those since the best validation."""
    if epoch.mse <= settings.goal:
        return "reached the error goal"
    if epoch.steepness <= recipe.min_gradient:
        return "reached the minimum gradient"
    if 0 < recipe.max_fail <= failures:
        return f"the validation error had not improved for {failures} epochs"
    if levelled_off(scores, recipe.stopping_rounds, settings.stopping_tolerance):
        return "the moving average of the error had levelled off"
    if len(scores) >= recipe.epochs:
        return "reached the epoch limit"
    return None
