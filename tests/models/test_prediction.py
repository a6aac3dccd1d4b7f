"""Predictions, their errors and joint draws, against dense theory and simulated truth."""

from dataclasses import replace
from functools import cache

import dense
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from simulated import KORF_FORMULA, growth, inventory, korf, mixed_stands, naslund

import dendrofit as dn

MIXED = dn.Curve("naslund", random=[dn.Random(["a", "b"])], variance=dn.Power("dbh"))
TREE = dn.Curve(KORF_FORMULA, random=[dn.Random(["a", "c"], by="plot/tree")])
NESTED = replace(TREE, random=[dn.Random(["a", "c"]), *TREE.random])


def sloping(trees, a, b, **terms):
    return naslund(trees, a, b + terms["b.elevation"] * trees["elevation"].to_numpy())


def heights(spec, curve=naslund):
    """Two plots with two measured trees each, and one with none."""
    trees = mixed_stands(3, 5, seed=2)
    is_measured = (trees.index % 5 < 2) & (trees["plot"] < 3)
    return spec, mixed_stands(), trees[is_measured], trees[~is_measured], curve


def forecasts(spec, times="gaps", phi=0.7):
    """The early rings of one tree in a plot of two and of both in another; a third plot has none."""
    trees = growth(3, 2, seed=2, phi=phi, times=times).query("age > 18")
    is_measured = (trees["age"] < 42) & ((trees["plot"] == 1) | ((trees["plot"] == 2) & (trees["tree"] == 1)))
    training = growth(phi=phi, theta=0.3, exponent=0.01, sigma=0.8, times=times)
    return spec, training, trees[is_measured], trees[~is_measured], korf


CASES = {
    "one level": heights(MIXED),
    "power of fitted": heights(replace(MIXED, variance=dn.Power("fitted"))),
    "covariate": heights(replace(MIXED, covariates={"b": ["elevation"]}), sloping),
    "symmetry alone": heights(dn.Curve("naslund", correlation=dn.CompoundSymmetry(by="plot"))),
    "nested": forecasts(NESTED),
    "other parameters": forecasts(replace(TREE, random=[dn.Random(["c"]), dn.Random(["a"], by="plot/tree")])),
    "ar1": forecasts(replace(TREE, correlation=dn.AR1("age"))),
    "ar1, negative": forecasts(replace(TREE, correlation=dn.AR1("age")), phi=-0.7),
    "ar1, uneven": forecasts(replace(TREE, correlation=dn.AR1("age")), "uneven"),
    "ar1 alone": forecasts(replace(TREE, random=[], correlation=dn.AR1("age", by="plot/tree"))),
    "ar1 by tree in plot": forecasts(replace(TREE, random=NESTED.random[:1], correlation=dn.AR1("age", "plot/tree"))),
    "arma": forecasts(replace(TREE, correlation=dn.ARMA11("age"))),
    "symmetry": forecasts(replace(TREE, random=[dn.Random(["a"], "plot/tree")], correlation=dn.CompoundSymmetry())),
    "everything": forecasts(replace(NESTED, correlation=dn.ARMA11("age"), variance=dn.Exponential("age"))),
}


@cache
def theory(case):
    """The calibrated fit, the new rows, and their dense prediction and error covariance."""
    spec, training, measured, new, curve = CASES[case]
    local, new = spec.fit(training).calibrate(measured), new.sample(frac=1, random_state=0)
    return local, new, *dense.Model.of(local).predict(curve, measured, new, local.random_effects, local.covariance)


@pytest.mark.parametrize("case", CASES)
def test_a_prediction_is_the_blup(case):
    local, new, mean, _ = theory(case)
    assert_allclose(local.predict(new, population="typical")["estimate"], mean, atol=1e-3)


@pytest.mark.parametrize("case", CASES)
def test_its_standard_error_is_that_of_the_blup(case):
    local, new, _, covariance = theory(case)
    assert_allclose(local.predict(new, population="typical")["se"], np.sqrt(covariance.diagonal()), rtol=1e-3)


@pytest.mark.parametrize("case", CASES)
def test_draws_have_the_mean_and_covariance_of_the_blup(case):
    (local, new, _, covariance), count = theory(case), 6000
    draws, sd = local.simulate(new, draws=count, seed=1).to_numpy(), np.sqrt(covariance.diagonal())

    assert_allclose((draws.mean(axis=1) - local.predict(new)["estimate"]) / sd, 0, atol=4.5 / np.sqrt(count))
    assert_allclose(draws.std(axis=1), sd, rtol=0.045)
    assert_allclose(np.corrcoef(draws), covariance / np.outer(sd, sd), atol=4.5 / np.sqrt(count))


def test_the_source_is_the_innermost_calibrated_level():
    local, new, *_ = theory("nested")
    sources = local.predict(new)["source"].groupby([new["plot"], new["tree"]]).unique().str.join("")
    assert sources.tolist() == ["tree", "tree", "tree", "plot", "population", "population"]


def test_rows_without_a_plot_share_no_effect():
    draws = theory("one level")[0].simulate(pd.DataFrame({"plot": [None, None, 9, 9], "dbh": 30.0}), draws=2000)
    correlation = np.corrcoef(draws)
    assert correlation[0, 1] < 0.12
    assert correlation[2, 3] > 0.6


def test_a_series_without_a_label_is_forecast_from_nothing():
    local, new, *_ = theory("everything")
    bare = new.query("plot == 3")
    assert_allclose(local.predict(bare.drop(columns=["plot", "tree"]))["se"], local.predict(bare)["se"])
    assert local.simulate(bare.drop(columns=["plot", "tree"]), draws=2).notna().all(axis=None)


@pytest.mark.parametrize("measured", [0, 1, 4])
@pytest.mark.parametrize("equation", ["naslund", "log2"])
def test_height_intervals_cover_what_they_promise(equation, measured):
    spec = replace(MIXED, equation=equation)
    fit, trees = spec.fit(inventory(300, 12, power=0.5)), inventory(1500, 8, seed=2, power=0.5)
    scored = trees[trees.index % 8 >= 4]
    local = fit.calibrate(trees[trees.index % 8 < measured])

    for level in 0.5, 0.9:
        table = local.predict(scored, level=level)
        assert scored["height"].between(table["lower"], table["upper"]).mean() == pytest.approx(level, abs=0.03)
    # The mean of 300 fitted plots is itself uncertain by 0.15 m, which calibration removes.
    assert (scored["height"] - table["estimate"]).mean() == pytest.approx(0, abs=0.15 if measured else 0.45)


def test_growth_forecasts_cover_what_they_promise():
    errors = {"phi": 0.6, "theta": 0.3, "exponent": 0.01}
    fit, trees = CASES["everything"][0].fit(growth(100, 4, **errors)), growth(300, 4, seed=2, **errors)
    later = trees.query("age > 35")
    table = fit.calibrate(trees.query("age <= 35")).predict(later)
    assert_allclose(later["dbh"].between(table["lower"], table["upper"]).groupby(later["age"]).mean(), 0.9, atol=0.035)


def test_a_plot_without_heights_gets_the_mean_and_not_the_typical_curve():
    trees = inventory(200, 10)
    trees["height"] = 1.3 + (trees["height"] - 1.3) * np.exp(np.random.default_rng(1).normal(0, 0.3, 200)).repeat(10)
    fit = MIXED.fit(trees)
    bias = {
        kind: (trees["height"] - fit.predict(trees, population=kind)["estimate"]).mean() for kind in ("mean", "typical")
    }
    assert abs(bias["mean"]) < 0.1 < 0.5 < bias["typical"]


def least_squares(x, y, weights=1.0):
    """Estimates, their covariance, the residual variance and the log-likelihood."""
    weights = weights * np.ones(len(y))
    inverse = np.linalg.inv(x.T * weights @ x)
    estimate = inverse @ x.T @ (weights * y)
    squares = weights @ (y - x @ estimate) ** 2
    variance = squares / (len(y) - len(estimate))
    loglik = stats.norm.logpdf(y, x @ estimate, np.sqrt(squares / len(y) / weights)).sum()
    return estimate, variance * inverse, variance, loglik


@pytest.mark.parametrize("left", ["log(height)", "log10(height)"])
def test_a_log_form_has_baskervilles_correction_and_the_jacobian(left):
    trees = inventory()
    x, y = np.column_stack([np.ones(len(trees)), np.log(trees["dbh"])]), np.log(trees["height"].to_numpy())
    estimate, covariance, variance, loglik = least_squares(x, y)
    se = np.sqrt(variance + np.sum(x @ covariance * x, axis=1))
    half = stats.t.ppf(0.95, len(y) - 2) * se

    fit = dn.Curve(f"{left} ~ a + b*log(dbh)").fit(trees)
    table = fit.predict(trees)

    assert fit.loglik == pytest.approx(loglik - y.sum())
    assert_allclose(table["estimate"], np.exp(x @ estimate + variance / 2), rtol=1e-6)
    assert_allclose(table[["lower", "upper"]].T, np.exp([x @ estimate - half, x @ estimate + half]), rtol=1e-6)
    assert_allclose(table["se"], table["estimate"] * se, rtol=0.01)
    assert_allclose(fit.simulate(trees.head(), draws=4000).mean(axis=1), table["estimate"].head(), rtol=0.01)


def test_a_reciprocal_form_has_its_limits_in_order_and_the_jacobian():
    trees = inventory()
    x, y = np.column_stack([np.ones(len(trees)), 1 / trees["dbh"]]), trees["height"].to_numpy() ** -0.5
    estimate, covariance, variance, loglik = least_squares(x, y)
    half = stats.t.ppf(0.95, len(y) - 2) * np.sqrt(variance + np.sum(x @ covariance * x, axis=1))

    fit = dn.Curve("petterson_linear").fit(trees)

    assert fit.loglik == pytest.approx(loglik + np.log(y**3 / 2).sum())
    expected = np.array([x @ estimate + half, x @ estimate, x @ estimate - half]) ** -2
    assert_allclose(fit.predict(trees)[["lower", "estimate", "upper"]].T, expected, rtol=1e-6)


def test_known_weights_give_weighted_least_squares():
    trees = inventory(power=1).assign(w=lambda trees: 400 / trees["dbh"] ** 2)
    x, weights = np.vander(trees["dbh"], 3, increasing=True), trees["w"].to_numpy()
    estimate, covariance, variance, loglik = least_squares(x, trees["height"].to_numpy(), weights)
    se, t = np.sqrt(covariance.diagonal()), stats.t(len(x) - 3)

    fit = dn.Curve("trorey", variance=dn.Power("w", fixed=-0.5)).fit(trees)

    expected = [estimate, se, 2 * t.sf(np.abs(estimate / se)), estimate - t.ppf(0.975) * se]
    assert_allclose(fit.parameters[["estimate", "se", "p", "lower"]].T, expected, rtol=1e-5)
    assert (fit.sigma**2, fit.loglik, fit.aic) == pytest.approx((variance, loglik, 8 - 2 * loglik))
    assert_allclose(fit.predict(trees)["se"] ** 2, variance / weights + np.sum(x @ covariance * x, axis=1), rtol=1e-5)


def test_covariates_and_factors_give_the_linear_model():
    trees = mixed_stands()
    size, is_pine = np.log(trees["dbh"]), trees["species"] == "pine"
    x = np.column_stack([np.ones(len(trees)), size, trees["elevation"], is_pine * size])
    estimate, covariance, variance, _ = least_squares(x, trees["height"].to_numpy())

    fit = dn.Curve("henriksen", covariates={"a": ["elevation"], "b": ["species"]}).fit(trees)

    assert fit.parameters.index.tolist() == ["a", "b", "a.elevation", "b.species[pine]"]
    assert_allclose(fit.predict(trees)["estimate"], x @ estimate, rtol=1e-6)
    assert_allclose(fit.predict(trees)["se"] ** 2, variance + np.sum(x @ covariance * x, axis=1), rtol=1e-6)
    unseen = fit.predict(trees.assign(species="yew"))
    assert_allclose(unseen["estimate"], np.column_stack([x[:, :3], is_pine.mean() * size]) @ estimate, rtol=1e-6)
    assert unseen["note"].str.contains("average").all()


def test_trees_numbered_afresh_in_each_plot_do_not_share_a_past():
    local, new, mean, _ = theory("ar1 by tree in plot")
    _, training, measured, *_ = CASES["ar1 by tree in plot"]
    fit = replace(local.spec, correlation=dn.AR1("age", by="tree")).fit(training)

    assert fit.loglik == pytest.approx(local.loglik)
    assert_allclose(fit.calibrate(measured).predict(new, population="typical")["estimate"], mean, atol=1e-3)
