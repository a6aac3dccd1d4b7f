"""The promises that every model keeps. A new kind of model joins by an entry in EVERY_MODEL."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from simulated import mixed_stands

import dendrofit as dn

PLOT = [dn.Random(["a", "b"])]
EVERY_MODEL = [
    dn.Curve("naslund"),
    dn.Curve("richards", variance=dn.Power("fitted")),
    dn.Curve("naslund", random=PLOT, variance=dn.Power("dbh")),
    dn.Curve("naslund", random=PLOT, variance=dn.ConstantPower("fitted"), reml=True),
    dn.Curve("log1", random=[dn.Random(["a"])]),
    dn.Curve("prodan_linear", random=[dn.Random(["c"])]),
    dn.Curve("height ~ 1.3 + (a + b*elevation)*dbh^c", random=[dn.Random(["a"])], variance=dn.Exponential("dbh")),
    dn.Curve("naslund", random=PLOT, covariates={"b": ["species", "elevation"]}),
    dn.Curve("naslund", random=[dn.Random(["b"], "species", recurring=True), dn.Random(["b"], "species/plot")]),
    dn.Curve("naslund", random=[dn.Random(["b"]), dn.Random(["b"], "plot/species")], correlation=dn.ARMA11("year")),
    dn.Curve("naslund", random=PLOT, correlation=dn.AR1("year")),
    dn.Curve("naslund", correlation=dn.CompoundSymmetry(by="plot")),
    dn.Curve("meyer", variance=dn.Exponential("elevation")),
    dn.Network(["dbh"], (3,)),
    dn.Network(["dbh", "species", "elevation"], (4, 3), activation=["maxout", "relu"], trainer="adam", restarts=2),
    dn.WithStandHeights(dn.Network(["dbh", "dominant_height", "dominant_dbh"], (2,), trainer="lm", scaling="minmax")),
    dn.StandModel(),
    dn.StandModel(["elevation", dn.Factor("year")]),
    dn.CorrectionFactor(dn.Curve("naslund", variance=dn.Power("dbh"))),
    dn.WithStandHeights(dn.Curve("schnute_dominant", random=[dn.Random(["b"])])),
]


def stands(plots, seed):
    return _stands(plots, seed).copy()


@cache
def _stands(plots, seed):
    trees = mixed_stands(plots, 12, seed)
    return dn.stand_variables(trees.drop(columns="height")).assign(height=trees["height"], year=trees.index % 12)


@pytest.fixture
def training():
    return stands(24, seed=1)


@pytest.fixture
def measured():
    return stands(4, seed=2).query("year < 4 and plot < 4")


@pytest.fixture
def scored():
    """Trees of the measured plots and of one other, under an unsorted index that has repeats."""
    trees = stands(4, seed=2).query("year >= 4").sample(frac=1, random_state=0)
    return trees.set_axis(pd.Index([f"tag {row % 20}" for row in range(len(trees))], name="tag"))


@pytest.fixture(scope="module", params=EVERY_MODEL, ids=str)
def fit(request):
    return request.param.fit(stands(24, seed=1), seed=1)


@pytest.fixture(params=["bare", "calibrated"])
def model(request, fit, measured):
    return fit if request.param == "bare" else fit.calibrate(measured)


def test_a_row_for_each_row(model, scored):
    table, draws = model.predict(scored), model.simulate(scored, draws=3)

    assert table.columns.tolist() == ["estimate", "se", "lower", "upper", "source", "extrapolated", "note"]
    assert table.index.identical(scored.index)
    assert ((table["lower"] < table["estimate"]) & (table["estimate"] < table["upper"]) & (table["se"] > 0)).all()
    assert draws.index.identical(scored.index)
    assert draws.shape[1] == 3
    assert np.isfinite(draws).all(axis=None)


def test_it_needs_what_it_said_it_would(fit, training):
    response, inputs = fit.spec.needs(training.columns.tolist())
    assert (response, set(inputs)) == (fit.response, set(fit.inputs))


def test_its_inputs_are_enough_for_a_prediction(fit, scored):
    assert fit.predict(scored[list(fit.inputs)])["estimate"].notna().all()


def test_tables_are_not_altered(fit, training, measured, scored):
    tables = training, measured, scored
    copies = [table.copy(deep=True) for table in tables]

    local = fit.spec.fit(training, seed=1).calibrate(measured)
    local.predict(scored)
    local.simulate(scored, draws=2)

    for table, copy in zip(tables, copies, strict=True):
        assert_frame_equal(table, copy, check_exact=True)


def test_calibrating_and_noting_leave_the_fit_unchanged(fit, measured, scored):
    table, summary = fit.predict(scored), fit.summary()

    fit.calibrate(measured).predict(scored)
    assert fit.noting("A remark.").notes == (*fit.notes, "A remark.")

    assert_frame_equal(fit.predict(scored), table, check_exact=True)
    assert fit.summary() == summary


def test_scored_heights_cannot_reach_predictions(model, scored):
    for other in scored.assign(height=2 * scored["height"]), scored.drop(columns="height"):
        assert_frame_equal(model.predict(other), model.predict(scored), check_exact=True)
        assert_frame_equal(model.simulate(other, draws=2), model.simulate(scored, draws=2), check_exact=True)


def test_row_order_changes_nothing(fit, training, measured, scored):
    shuffled = fit.spec.fit(training.sample(frac=1, random_state=1), seed=1).calibrate(measured[::-1])
    assert_frame_equal(shuffled.predict(scored[::-1])[::-1], fit.calibrate(measured).predict(scored), rtol=1e-3)


def test_no_rows_give_no_rows(model, scored):
    assert_frame_equal(model.predict(scored[:0]), model.predict(scored)[:0])
    assert model.simulate(scored[:0], draws=3).shape == (0, 3)


def test_no_heights_calibrate_nothing(fit, measured, scored):
    for nothing in measured[:0], measured.assign(height=np.nan):
        assert_frame_equal(fit.calibrate(nothing).predict(scored), fit.predict(scored))


def test_no_rows_cannot_be_fitted(fit, training):
    with pytest.raises(dn.DataError):
        fit.spec.fit(training[:0])


def test_a_tree_without_a_diameter_keeps_its_row_and_gets_a_reason(model, scored):
    lacks = np.arange(len(scored)) == 3
    trees = scored.assign(dbh=scored["dbh"].mask(lacks))

    table = model.predict(trees)

    assert table[["estimate", "se", "lower", "upper"]].isna().eq(lacks, axis=0).all(axis=None)
    assert table["source"].iloc[3] == "none"
    assert "dbh" in table["note"].iloc[3]
    assert model.simulate(trees, draws=2).isna().eq(lacks, axis=0).all(axis=None)


def test_extrapolation_is_marked(model, scored):
    table = model.predict(scored.assign(dbh=60.0))
    assert table["extrapolated"].all()
    assert table["note"].str.contains("dbh").all()


def test_intervals_widen_with_their_level(model, scored):
    narrow, wide = model.predict(scored, level=0.5), model.predict(scored, level=0.95)
    assert ((wide["lower"] < narrow["lower"]) & (narrow["upper"] < wide["upper"])).all()
    with pytest.raises(dn.ModelError):
        model.predict(scored, level=90)


def test_draws_follow_their_seed(model, scored):
    first, again, other = (model.simulate(scored, draws=2, seed=seed) for seed in (1, 1, 2))
    assert_frame_equal(first, again, check_exact=True)
    assert not first.equals(other)


def test_a_loaded_model_is_the_saved_one(model, measured, scored, tmp_path):
    model.save(tmp_path / "model.json")
    loaded = dn.load(tmp_path / "model.json")

    assert (loaded.spec, loaded.summary(), loaded.ranges) == (model.spec, model.summary(), model.ranges)
    assert_frame_equal(loaded.predict(scored), model.predict(scored), rtol=1e-12)
    assert_frame_equal(loaded.simulate(scored, draws=2), model.simulate(scored, draws=2), rtol=1e-12)
    assert_frame_equal(loaded.calibrate(measured).predict(scored), model.calibrate(measured).predict(scored), rtol=1e-9)


def test_the_file_holds_no_trees(model, training, measured, tmp_path):
    model.save(tmp_path / "model.json")
    numbers = {round(float(x), 8) for x in re.findall(r"\d+\.\d+", (tmp_path / "model.json").read_text())}

    for column in "dbh", "height":
        values = {round(x, 8) for x in (*training[column], *measured[column])}
        assert numbers & values <= {round(x, 8) for x in model.ranges[column]}


def test_species_may_be_written_in_another_case_than_when_fitted(fit, measured, scored):
    def shouted(trees):
        return trees.assign(species=trees["species"].str.swapcase())

    assert (shouted(scored)["species"] != scored["species"]).all()
    assert_frame_equal(fit.predict(shouted(scored)), fit.predict(scored))
    assert_frame_equal(
        fit.calibrate(shouted(measured)).predict(shouted(scored)), fit.calibrate(measured).predict(scored)
    )


def test_a_negative_seed_is_named(fit, scored):
    with pytest.raises(dn.ModelError, match="seed"):
        fit.simulate(scored, 2, seed=-1)
