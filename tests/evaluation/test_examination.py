"""Stacked copies of a fold predict what the fold does alone, one showing at a time."""

import numpy as np
import pytest

import dendrofit as dn
from dendrofit.evaluation.examination import PREDICTED, Examination
from dendrofit.evaluation.plan import Plan

DESIGNS = [dn.RandomTrees(1), dn.Thickest(2), dn.Spread(3), dn.NoTrees()]
BY_PLOT = dn.Curve("naslund", random=[dn.Random(["a", "b"])])
CASES = {
    "by plot": (BY_PLOT, True),
    "sites known by their coordinates": (dn.StandModel(), True),
    "by species, across plots": (dn.Curve("naslund", random=[dn.Random("b", by="species")]), False),
    "by region, across plots": (dn.Curve("naslund", random=[dn.Random("b", by="region")]), False),
    "plots that recur": (dn.Curve("naslund", random=[dn.Random("b", recurring=True)]), False),
}


@pytest.mark.parametrize(("model", "is_stacked"), CASES.values(), ids=CASES)
def test_stacking_changes_only_the_number_of_calls(model, is_stacked):
    trees = dn.example(plots=16, truth=True)
    trees = trees.assign(
        height=trees.pop("true_height"), region=trees["plot"] % 5, lat=50 + trees["plot"] // 2, lon=9.0
    )
    trees = dn.stand_variables(trees)
    plan = Plan.of(trees, "height", ["dbh"], dn.HoldOutPlots(0.5), 3, 0).under(DESIGNS)
    fit, plots, showings, calls = model.fit(trees), trees.iloc[plan.rows(0)], list(plan.showings(0)), []

    examination = Examination(plots, showings)
    found = list(examination.predictions(fit, lambda local, new: calls.append(new) or local.predict(new)))

    assert (len(calls) < len(showings)) == is_stacked
    for showing, values in zip(showings, found, strict=True):
        local = fit.calibrate(plots[showing.shown]) if showing.shown.any() else fit
        np.testing.assert_allclose(values, local.predict(plots[showing.scored])[PREDICTED].T, rtol=1e-4)
