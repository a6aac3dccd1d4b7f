from dataclasses import replace
from functools import cache

import dense
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from simulated import KORF_FORMULA, growth, inventory, korf, naslund

import dendrofit as dn

MIXED = dn.Curve("naslund", random=[dn.Random(["a", "b"])])
NESTED = dn.Curve(KORF_FORMULA, random=[dn.Random(["a", "c"]), dn.Random(["a", "c"], by="plot/tree")])
HEIGHTS = inventory(power=0.5), inventory(6, 3, seed=2).iloc[2:], naslund
RINGS = growth(phi=0.5, theta=0.3), growth(3, 2, seed=2, phi=0.5, times="gaps").query("age < 45"), korf
CASES = {
    "plain": (MIXED, *HEIGHTS),
    "one effect": (replace(MIXED, random=[dn.Random(["b"])]), *HEIGHTS),
    "power": (replace(MIXED, variance=dn.Power("dbh")), *HEIGHTS),
    "power of fitted": (replace(MIXED, variance=dn.Power("fitted")), *HEIGHTS),
    "nested": (NESTED, *RINGS),
    "other parameters": (replace(NESTED, random=[dn.Random(["c"]), dn.Random(["a"], by="plot/tree")]), *RINGS),
    "nested ar1": (replace(NESTED, correlation=dn.AR1("age")), *RINGS),
    "nested arma": (replace(NESTED, correlation=dn.ARMA11("age"), variance=dn.Exponential("age")), *RINGS),
}


@cache
def fitted(case):
    spec, training, *_ = CASES[case]
    return spec.fit(training)


def assert_same_effects(found, expected, tolerance):
    for by, table in expected.items():
        assert set(found[by].index) == set(table.index)
        assert_allclose((found[by] - table) / table.abs().max(), 0, atol=tolerance)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("method", "iterations"), [("one-step", 1), ("iterated", 15)])
def test_effects_are_the_eblup(case, method, iterations):
    fit, (*_, measured, curve) = fitted(case), CASES[case]
    expected = dense.Model.of(fit).eblup(curve, measured, iterations)
    local = fit.calibrate(measured.sample(frac=1, random_state=0), method=method, restrain=False)
    assert_same_effects(local.random_effects, expected, 1e-4)


@pytest.mark.parametrize("case", CASES)
def test_calibrating_on_the_training_rows_gives_the_fitted_effects(case):
    fit = fitted(case)
    assert_same_effects(fit.calibrate(CASES[case][1]).random_effects, fit.random_effects, 0.005)


@pytest.mark.parametrize("case", ["plain", "nested ar1"])
def test_an_uncalibrated_fit_knows_no_plot(case):
    fit, training = fitted(case), CASES[case][1]
    assert_frame_equal(fit.predict(training), fit.predict(training.drop(columns="plot")))
    assert set(fit.predict(training)["source"]) == {"population"}


def test_a_calibration_replaces_the_one_before():
    fit, trees = fitted("plain"), inventory(2, 4, seed=2)
    twice = fit.calibrate(trees.query("plot == 1")).calibrate(trees.query("plot == 2"))
    assert twice.predict(trees)["source"].tolist() == ["population"] * 4 + ["plot"] * 4


def test_incomplete_rows_calibrate_nothing():
    fit, trees = fitted("power"), inventory(2, 4, seed=2)
    incomplete = pd.DataFrame({"plot": [1, 1, None], "dbh": [np.nan, 20, 20], "height": [40, np.nan, 40]})
    assert_frame_equal(
        fit.calibrate(pd.concat([trees, incomplete])).predict(trees), fit.calibrate(trees).predict(trees)
    )


@pytest.mark.parametrize("measured_as", [7, 7.0, "7"], ids=repr)
def test_a_label_matches_in_any_type(measured_as):
    local = fitted("plain").calibrate(inventory(1, 3, seed=2).assign(plot=measured_as))
    for label in 7, 7.0, "7", pd.Categorical([7]), pd.array([7], dtype="Int64"):
        assert local.predict(pd.DataFrame({"dbh": [20.0], "plot": label}))["source"].item() == "plot"


def test_visits_are_calibrated_apart():
    first = inventory(1, 5, seed=2).assign(visit=2010)
    second = first.assign(visit=2020, height=first["height"] + 3)
    fit = fitted("plain")

    both = fit.calibrate(pd.concat([first, second]))

    for visit in first, second:
        assert_frame_equal(both.predict(visit), fit.calibrate(visit).predict(visit), rtol=1e-4)
    assert set(both.predict(first.assign(visit=2030))["source"]) == {"population"}


def on_slopes(trees):
    slope = trees["plot"] % 5
    return trees.assign(slope=slope, height=trees["height"] * (0.8 + 0.1 * slope))


@pytest.mark.parametrize("inner", [[], [dn.Random(["a", "b"], by="slope/plot")]], ids=["alone", "with plots"])
def test_recurring_levels_are_kept(inner):
    spec = dn.Curve("naslund", random=[dn.Random(["b"], by="slope", recurring=True), *inner])
    fit, new = spec.fit(on_slopes(inventory())), on_slopes(inventory(5, 2, seed=2))
    kept = {"slope": fit.random_effects["slope"]}
    expected = dense.linearise(naslund, new, dense.Model.of(fit).fixed, kept).fitted

    assert_allclose(fit.predict(new)["estimate"], expected)
    assert set(fit.predict(new)["source"]) == {"slope"}
    assert set(fit.predict(new.assign(slope=9))["source"]) == {"population"}
    assert_frame_equal(fit.calibrate(new).random_effects["slope"], kept["slope"])


def test_plots_are_calibrated_around_their_recurring_level():
    random = [dn.Random(["b"], by="slope", recurring=True), dn.Random(["a", "b"], by="slope/plot")]
    fit = dn.Curve("naslund", random=random).fit(on_slopes(inventory()))
    trees = on_slopes(inventory(2, 3, seed=2))
    known, unknown = trees.query("plot == 1"), trees.query("plot == 2").assign(slope=9)
    model = dense.Model.of(fit)
    around = replace(
        model,
        fixed=model.fixed | {"b": model.fixed["b"] + fit.random_effects["slope"].loc["1", "b"]},
        random={"slope/plot": model.random["slope/plot"]},
    )

    found = fit.calibrate(pd.concat([known, unknown])).random_effects

    for expected in around.eblup(naslund, known, 15), model.eblup(naslund, unknown, 15):
        for by, table in expected.items():
            assert_allclose(found[by].loc[table.index], table, rtol=1e-3)


@pytest.mark.parametrize(
    ("dbh", "height"),
    [([5, 6, 7, 35, 40, 45], [30, 29, 28, 9, 8, 7]), ([5, 8, 12, 20, 24, 26], [1.5, 2, 3, 15, 30, 36])],
    ids=["falling", "exploding"],
)
def test_an_implausible_plot_is_restrained(dbh, height):
    fit, grid = fitted("plain"), pd.DataFrame({"plot": 1, "dbh": np.linspace(5.5, 65, 200)})
    sound = inventory(1, 4, seed=2, first_plot=2)
    measured = pd.concat([pd.DataFrame({"plot": 1, "dbh": dbh * 5, "height": height * 5}), sound])

    def is_plausible(table):
        return table["estimate"].is_monotonic_increasing and table["estimate"].max() < 2 * fit.ranges["height"][1]

    free, held = fit.calibrate(measured, restrain=False), fit.calibrate(measured)

    assert not is_plausible(free.predict(grid))
    assert is_plausible(held.predict(grid))
    assert held.predict(grid)["note"].str.contains("plausible").all()
    assert_frame_equal(held.predict(sound), free.predict(sound))
