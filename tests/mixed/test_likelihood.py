"""Fits against the multivariate-normal likelihood of the model linearised at its modes."""

from dataclasses import replace
from functools import cache

import dense
import numpy as np
import pandas as pd
import pytest
import simulated
from numpy.testing import assert_allclose
from simulated import KORF_FORMULA, growth, inventory, korf, naslund

import dendrofit as dn

PLOT = [dn.Random(["a", "b"])]
TREE = [dn.Random(["a", "c"], by="plot/tree")]
NESTED = [dn.Random(["a", "c"]), *TREE]


def heights(**parts):
    return dn.Curve("naslund", **parts), inventory(power=0.5), naslund


def diameters(trees, **parts):
    return dn.Curve(KORF_FORMULA, **parts), trees, korf


CASES = {
    "one effect": heights(random=[dn.Random(["b"])]),
    "general": heights(random=PLOT),
    "diagonal": heights(random=[dn.Random(["a", "b"], covariance="diagonal")]),
    "power": heights(random=PLOT, variance=dn.Power("dbh")),
    "power of fitted": heights(random=PLOT, variance=dn.Power("fitted")),
    "exponential": heights(random=PLOT, variance=dn.Exponential("dbh")),
    "constant plus power": heights(random=PLOT, variance=dn.ConstantPower("dbh")),
    "reml": heights(random=PLOT, variance=dn.Power("dbh"), reml=True),
    "weights alone": heights(variance=dn.Power("dbh")),
    "symmetry alone": heights(correlation=dn.CompoundSymmetry(by="plot")),
    "symmetry alone, reml": heights(correlation=dn.CompoundSymmetry(by="plot"), reml=True),
    "nested": diameters(growth(), random=NESTED),
    "nested, other parameters": diameters(growth(), random=[dn.Random(["c"]), dn.Random(["a"], by="plot/tree")]),
    "nested, reml": diameters(growth(phi=0.5), random=NESTED, correlation=dn.AR1("age"), reml=True),
    "ar1 in row order": diameters(growth(phi=0.5), random=TREE, correlation=dn.AR1()),
    "ar1, gaps": diameters(growth(phi=0.5, times="gaps"), random=TREE, correlation=dn.AR1("age")),
    "ar1, negative": diameters(growth(phi=-0.5, times="gaps"), random=TREE, correlation=dn.AR1("age")),
    "ar1, uneven": diameters(growth(phi=0.5, times="uneven"), random=TREE, correlation=dn.AR1("age")),
    "ar1 by tree in plot": diameters(growth(), random=NESTED[:1], correlation=dn.AR1("age", by="plot/tree")),
    "arma, gaps": diameters(growth(phi=0.5, theta=0.3, times="gaps"), random=TREE, correlation=dn.ARMA11("age")),
    "symmetry": diameters(growth(phi=0.5), random=TREE, correlation=dn.CompoundSymmetry()),
    "everything": diameters(
        growth(phi=0.5, theta=0.3, exponent=0.01).sample(frac=1, random_state=0),
        random=NESTED,
        variance=dn.Exponential("age"),
        correlation=dn.ARMA11("age"),
    ),
}


def in_full(spec, trees, curve):
    fit = spec.fit(trees)
    model = dense.Model.of(fit)
    if not spec.random and not spec.reml:  # like R, these report the unbiased sigma
        model = replace(model, sigma=fit.sigma * np.sqrt(1 - len(model.fixed) / len(trees)))
    return fit, model, dense.linearise(curve, trees, model.fixed, fit.random_effects)


@cache
def fitted(case):
    return in_full(*CASES[case])


@pytest.mark.parametrize("case", CASES)
def test_the_likelihood_is_the_dense_one(case):
    fit, model, at = fitted(case)
    assert fit.method != "Laplace", "these data are easy enough for the alternation"
    assert fit.loglik == pytest.approx(model.loglik(at), abs=0.005)


@pytest.mark.parametrize("case", CASES)
def test_no_covariance_parameter_can_raise_the_likelihood(case):
    _, model, at = fitted(case)
    gain, name = max((other.loglik(at), name) for name, other in model.neighbours(0.02))
    assert gain < model.loglik(at) + 0.003, name


@pytest.mark.parametrize("case", CASES)
def test_fixed_effects_and_their_errors_are_those_of_generalized_least_squares(case):
    fit, model, at = fitted(case)
    total, _ = model.products(at)
    covariance, rows = np.linalg.inv(total[:-1, :-1]), len(at.trees)
    unbiased = 1 if fit.spec.reml else rows / (rows - len(covariance))

    assert_allclose(fit.parameters["se"], np.sqrt(unbiased * covariance.diagonal()), rtol=2e-3)
    assert_allclose(covariance @ total[:-1, -1] / fit.parameters["se"], 0, atol=0.02)


@pytest.mark.parametrize("case", [name for name, (spec, *_) in CASES.items() if spec.random])
def test_random_effects_are_the_conditional_modes(case):
    fit, model, at = fitted(case)
    for by, expected in model.blup(at).items():
        assert_allclose((fit.random_effects[by] - expected) / expected.std(), 0, atol=0.02)


@pytest.mark.parametrize("name", ["growth_pine_patti.csv", "growth_spruce_gutten.csv"])
def test_the_fullest_growth_model_on_real_trees(shared, name):
    spec = dn.Curve(KORF_FORMULA, random=NESTED, variance=dn.Exponential("age"), correlation=dn.ARMA11("age"))
    fit, model, at = in_full(spec, pd.read_csv(shared / "data" / name), korf)
    assert fit.loglik == pytest.approx(model.loglik(at), abs=0.02)


def test_a_large_inventory_gives_back_its_truth():
    fit = dn.Curve("naslund", random=PLOT, variance=dn.Power("dbh")).fit(inventory(600, 20, power=0.5))

    assert_allclose(fit.parameters["estimate"], list(simulated.NASLUND.values()), rtol=0.02)
    assert_allclose(fit.random_covariance["plot"], simulated.NASLUND_COVARIANCE, rtol=0.3)
    assert fit.variance_parameters["power"] == pytest.approx(0.5, abs=0.04)
    assert fit.sigma * 20 ** fit.variance_parameters["power"] == pytest.approx(0.9, rel=0.03)


def test_many_growth_series_give_back_their_truth():
    fit = CASES["everything"][0].fit(growth(150, 6, phi=0.5, theta=0.3, exponent=0.01))

    assert_allclose(fit.parameters["estimate"], list(simulated.KORF.values()), rtol=0.025)
    for by, sd in simulated.KORF_SD.items():
        assert_allclose(np.sqrt(np.diag(fit.random_covariance[by])), list(sd.values()), rtol=0.2)
    assert fit.correlation_parameters == pytest.approx({"phi": 0.5, "theta": 0.3}, abs=0.06)
    assert fit.variance_parameters["exponent"] == pytest.approx(0.01, abs=0.002)
    assert fit.sigma == pytest.approx(0.4, rel=0.1)


@pytest.mark.parametrize(
    ("trees", "message"),
    [(growth(times="uneven"), "whole steps"), (pd.concat([growth(), growth().head(1)]), "more than once")],
)
def test_arma_refuses_times_that_it_cannot_count(trees, message):
    with pytest.raises(dn.DataError, match=message):
        dn.Curve(KORF_FORMULA, random=TREE, correlation=dn.ARMA11("age")).fit(trees)
