import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy.stats import chi2
from simulated import KORF_FORMULA, growth, inventory, naslund

import dendrofit as dn


@pytest.fixture(scope="module")
def fit():
    random = [dn.Random(["a", "c"], "plot/tree")]
    curve = dn.Curve(KORF_FORMULA, random=random, variance=dn.Exponential("age"), correlation=dn.AR1("age"))
    return curve.fit(growth(phi=0.5, exponent=0.01))


# In R: nlme(dbh ~ a*exp(-b*age^-c), d, fixed = a + b + c ~ 1, random = a + c ~ 1 | id, start = c(60, 9, .7),
#            correlation = corAR1(.5), weights = varExp(form = ~age)), with id the tree within its plot.
def test_variance_intervals_are_nlmes(fit):
    expected = [
        [6.153294, 4.660066, 8.124998],
        [0.048229, 0.036671, 0.063432],
        [0.012002, 0.0075463, 0.016457],
        [0.34707, 0.18256, 0.49267],
        [0.31171, 0.25291, 0.38419],
    ]

    table = fit.variance_intervals()
    correlation = table.loc["corr(a, c) by plot/tree"]

    np.testing.assert_allclose(table.drop(correlation.name), expected, rtol=0.01)
    # R's differences are too fine for a correlation near zero. Fisher's rule for 32 known effects is a lower bound.
    assert 1 < np.arctanh(correlation).diff()["upper"] / 2 / (1.96 / np.sqrt(32 - 3)) < 1.2


def test_residuals_and_their_autocorrelation_are_nlmes(fit):
    first = fit.residuals().head(3)

    np.testing.assert_allclose(first["pearson"], [-0.6445895, -0.8986335, 0.1104745], atol=0.002)
    np.testing.assert_allclose(first["normalised"], [-0.6445895, -0.7196514, 0.4503532], atol=0.002)
    np.testing.assert_allclose(fit.autocorrelation(lags=2)["correlation"], [1, -0.16734, -0.16014], atol=0.002)
    np.testing.assert_allclose(
        fit.autocorrelation(lags=2, normalised=False)["correlation"], [1, 0.10266, -0.17142], atol=0.002
    )


def test_a_saved_fit_keeps_its_intervals_and_needs_trees_for_residuals(fit, tmp_path):
    fit.save(tmp_path / "model.json")
    loaded = dn.load(tmp_path / "model.json")

    assert_frame_equal(loaded.variance_intervals(0.9), fit.variance_intervals(0.9))
    assert_frame_equal(loaded.residuals(growth(phi=0.5, exponent=0.01)), fit.residuals())
    with pytest.raises(dn.DataError, match="pass them"):
        loaded.residuals()


def test_a_variance_of_zero_is_noted_and_has_no_interval():
    trees = inventory()
    trees["height"] = naslund(trees, 1.4, 0.2) + np.tile([-1, 1], len(trees) // 2)  # no plot differs at all

    fit = dn.Curve("height ~ 1.3 + dbh^2/(a + b*dbh)^2 + k", random=[dn.Random(["k"])]).fit(trees)

    assert any("singular" in note for note in fit.notes)
    assert fit.variance_intervals()["lower"].isna().tolist() == [True, False]


def test_an_asymptote_that_the_data_do_not_reach_is_named():
    trees = inventory()
    trees["height"] += 1.3 + 0.9 * trees["dbh"] ** 0.9 - naslund(trees, 1.4, 0.2)

    assert any("a and b" in note and "confounded" in note for note in dn.Curve("richards").fit(trees).notes)


def test_a_falling_curve_is_noted():
    trees = inventory()

    assert any("falls" in note for note in dn.Curve("trorey").fit(trees).notes)
    assert dn.Curve("naslund").fit(trees).notes == ()


def test_the_inflection_is_where_growth_is_fastest():
    fit = dn.Curve("growth_korf").fit(growth())
    a, b, c = fit.parameters["estimate"]
    ages = np.linspace(0.5, 60, 20_000)
    sizes = a * np.exp(-b * ages**-c)

    fastest = np.diff(sizes).argmax()

    assert fit.inflection == pytest.approx((ages[fastest], sizes[fastest]), rel=2e-3)


def mixed(trees, *parameters, equation="naslund", **parts):
    return dn.Curve(equation, random=[dn.Random(parameters)] if parameters else [], **parts).fit(trees)


def test_likelihood_ratios_allow_for_the_boundary():
    trees = inventory(12, 6, seed=3)
    one, two, weighted = mixed(trees, "b"), mixed(trees, "a", "b"), mixed(trees, "b", variance=dn.Power("dbh"))

    boundary, interior = dn.likelihood_ratio(two, one), dn.likelihood_ratio(one, weighted)

    assert boundary.statistic == pytest.approx(2 * (two.loglik - one.loglik))
    assert boundary.p == pytest.approx(chi2.sf(boundary.statistic, [1, 2]).mean())
    assert interior.p == pytest.approx(chi2.sf(interior.statistic, 1))


def test_the_boundary_test_has_its_size():
    rng, trees = np.random.default_rng(1), inventory(30, 5)
    samples = (trees.assign(height=naslund(trees, 1.4, 0.2) + rng.normal(size=len(trees))) for _ in range(300))

    p = np.array([dn.likelihood_ratio(mixed(sample), mixed(sample, "b")).p for sample in samples])

    assert 0.13 < np.mean(p < 0.2) < 0.25  # a plain chi-squared test would reject a tenth


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda trees: mixed(trees.iloc[1:], "a", "b"), "same rows"),
        (lambda trees: mixed(trees, "a", "b", reml=True), "REML"),
        (lambda trees: mixed(trees, "a", variance=dn.Power("dbh")), "not a special case"),
        (lambda trees: mixed(trees, "a", "b", equation="richards"), "not a special case"),
        (lambda trees: mixed(trees, "a", "b", equation="log1"), "transform"),
    ],
)
def test_fits_that_cannot_be_compared_are_refused(other, message):
    trees = inventory()

    with pytest.raises(dn.ModelError, match=message):
        dn.likelihood_ratio(mixed(trees, "b"), other(trees))


def test_a_row_that_divides_by_zero_is_left_out_with_a_note():
    trees = inventory().assign(age=lambda x: x["plot"] * (x.index > 0))
    curve = dn.Curve("height ~ 1.3 + (a + b/age)*dbh^c")

    fit = curve.fit(trees)

    assert fit.loglik == pytest.approx(curve.fit(trees[1:]).loglik)
    assert "were left out (1)" in fit.notes[0]


def test_trees_of_different_plots_are_never_merged():
    with pytest.raises(dn.DataError, match="plot/tree"):
        dn.Curve(KORF_FORMULA, random=[dn.Random(["a"], "tree")]).fit(growth())


@pytest.mark.parametrize("seed", [-1, 0.5, None])
def test_a_bad_seed_is_named(seed):
    trees = dn.example()
    with pytest.raises(dn.ModelError, match="seed must be a whole number"):
        dn.Curve("naslund").fit(trees).simulate(trees, seed=seed)
