"""Hidden heights reach no prediction, and the check that says so notices when they do."""

from dataclasses import replace

import numpy as np
import pytest
from simulated import mixed_stands
from sklearn.linear_model import LinearRegression

import dendrofit as dn
from dendrofit.evaluation import crossvalidation
from dendrofit.evaluation.plan import Plan
from dendrofit.workflows.contenders import specifications
from dendrofit.workflows.contest import prepared

DESIGNS = [dn.NoTrees(), dn.RandomTrees(2), dn.Thickest(2), dn.NearestMean(2), dn.Spread(2)]
SMALL = {"hidden": 2, "epochs": 10}
CALIBRATED = {
    "mixed": "naslund",
    "auto": "auto",
    "correction factor": dn.CorrectionFactor(dn.Curve("naslund")),
    "generalized": dn.Curve("canadas1"),
    "network": dn.Network(["dbh", "basal_area"], **SMALL),
    "network on dominant height": dn.Network(["dbh", "dominant_height"], **SMALL),
    "select": dn.Select([dn.Curve("naslund"), dn.Curve("canadas1")], cv=dn.ByPlot(2)),
    "external": dn.External(LinearRegression(), ["dbh", "dominant_height"]),
}
MODELS = {"curve": dn.Curve("naslund"), **CALIBRATED}


def stands():
    trees = mixed_stands(plots=12, trees=8)
    return trees.assign(height=trees["height"].clip(lower=3), plot_area=400.0)


def planned(trees, model, own=False, cv=None):
    trees = dn.read(trees.assign(dominant_height=trees.groupby("plot")["height"].transform("max")))
    models = specifications({"it": model}, trees, (), None)
    return models, prepared(trees, models, cv or dn.HoldOutPlots(0.25), 2, 0, own)[1].under(DESIGNS)


def movement(model, **options):
    """The most that any design's predictions of some trees move, when only the heights that it hides are changed."""
    trees = stands()
    models, plan = planned(trees, model, **options)
    before = crossvalidation.cross_validate(models, plan, workers=1)["it"]
    scored = plan.folds[0] & (plan.rounds == 0)
    changed = planned(trees.assign(height=trees["height"] * np.where(scored, 1.15, 1)), model, **options)
    after = crossvalidation.cross_validate(*changed, workers=1)["it"]

    assert not before.failures
    return np.abs(after.values - before.values)[..., scored[plan.scored]].max()


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_hidden_heights_change_no_prediction(model):
    assert movement(model) == 0


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_leak_into_fitting_is_noticed(model, monkeypatch):
    monkeypatch.setattr(Plan, "hiding", lambda plan, fold: plan.frame)

    assert movement(model) > 1e-3


@pytest.mark.parametrize("model", CALIBRATED.values(), ids=CALIBRATED)
def test_a_leak_into_calibration_is_noticed(model, monkeypatch):
    monkeypatch.setattr("dendrofit.evaluation.examination.visible", lambda plots, response, shown: plots)

    assert movement(model) > 1e-3


def test_a_leak_through_the_files_dominant_height_is_noticed():
    assert movement(dn.Curve("canadas1"), own=True) > 1e-3


def test_heights_that_are_neither_shown_nor_scored_change_nothing():
    models, plan = planned(stands(), dn.Curve("canadas1"))
    plan = plan.under(dn.Thickest(1))
    hidden = plan.folds[0].copy()
    for showing in plan.showings(0):
        hidden[plan.rows(0)[showing.shown]] = False
    changed = replace(plan, frame=plan.frame.assign(height=plan.frame["height"] + 9 * hidden))

    before, after = (crossvalidation.cross_validate(models, x)["it"].values for x in (plan, changed))

    assert hidden.sum() > 10
    assert np.array_equal(before, after)


def test_held_out_rows_are_hidden_too():
    assert movement("naslund", cv=dn.HoldOutRows(0.3)) == 0
