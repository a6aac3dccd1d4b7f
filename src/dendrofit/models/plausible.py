"""Whether a height curve behaves like trees. Näslund's, for one, has a pole that a few odd heights can reach."""

import numpy as np

from dendrofit.arrays import Bools, Floats
from dendrofit.models.estimates import Estimates
from dendrofit.models.form import Form, Rows

REACH = 1.5  # curves are checked up to this multiple of the thickest fitted tree
TALLEST = 2.0  # and must stay under this multiple of the tallest
_POINTS = 14


@np.errstate(all="ignore")
def behaves_like_trees(
    form: Form, estimates: Estimates, examples: Rows, fixed: Floats, effects: Floats | None = None
) -> Bools:
    """For each example row, with its `effects`: is height defined, bounded and rising over the diameters?"""
    if not form.equation.is_height_by_diameter or not estimates.ranges:
        return np.ones(len(examples), dtype=bool)
    low, high = estimates.ranges["dbh"]
    low = max(low, 1e-3 * high)
    grid = low * (REACH * high / low) ** np.linspace(0, 1, _POINTS)
    probe = examples.take(np.arange(len(examples)).repeat(_POINTS)).with_numbers(dbh=np.tile(grid, len(examples)))
    values: list[float | Floats] = fixed.tolist()
    for index, effect in zip(form.slots, () if effects is None else effects.T, strict=False):
        values[index] = values[index] + effect.repeat(_POINTS)
    heights = form.equation.untransformed(form.mean(probe)(values)[-1], probe.numbers).reshape(-1, _POINTS)
    return (np.diff(heights) >= -1e-9).all(axis=1) & (heights[:, -1] <= TALLEST * estimates.ranges["height"][1])
