"""Where an imputation's expected error and intervals deserve less trust."""

import math

from dendrofit.models.contract import POPULATION
from dendrofit.reporting.rendering import counted
from dendrofit.reporting.view import View
from dendrofit.workflows.account import Account

_PLACES = {"plot": "In plots with heights", POPULATION: "In plots without heights"}
_FEW_TREES, _FEW_PLOTS = 30, 10
_SLIGHT_SHORTFALL = 0.03  # of the intervals' coverage


def cautions(result: Account, view: View) -> list[str]:
    level = result.level
    if result.validation.empty:
        return [
            f"These predictions were not tested on hidden {view.noun}s, so no expected error is given. Their "
            f"{100 * level:g}% intervals are the model’s own, and hold as far as these trees are like those it was "
            "fitted to."
        ]
    found = {}
    for source, score in result.validation.iterrows():
        chance = 2 * math.sqrt(level * (1 - level) / score.effective_trees)
        if score.trees < _FEW_TREES:
            found[source] = f"only {counted(score.trees, 'height')} could be tested, so these figures are rough"
        elif source == POPULATION and score.plots < _FEW_PLOTS:
            found[source] = f"only {counted(score.plots, 'plot')} could be tested, so these figures are rough"
        elif level - score.coverage > max(_SLIGHT_SHORTFALL, chance):
            found[source] = "the intervals held less often than they should, so take them as too narrow"
    for source in _PLACES:
        if (count := result.counts[source]) and source not in result.validation.index:
            found[source] = f"too few heights were measured to test the {count:,} filled there"
    return [f"{_PLACES[source] if view.groups.size > 1 else 'All trees'}: {x}." for source, x in found.items()]
