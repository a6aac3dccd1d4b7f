"""The growth curves against their published formulas, and inflection points against second differences."""

import numpy as np
import pandas as pd
import pytest
from numpy import exp
from numpy.testing import assert_allclose
from scipy.optimize import brentq, curve_fit

import dendrofit as dn
from dendrofit.equations.catalogue import CATALOGUE
from dendrofit.equations.parser import parse
from dendrofit.equations.program import evaluate

PUBLISHED = {
    "richards": (lambda t, a, b, c: a * (1 - exp(-b * t)) ** c, 45, 0.035, 2.2),
    "weibull": (lambda t, a, b, c: a * (1 - exp(-b * t**c)), 42, 0.003, 1.5),
    "korf": (lambda t, a, b, c: a * exp(-b * t**-c), 70, 18, 0.8),
    "logistic": (lambda t, a, b, c: a / (1 + exp(b - c * t)), 40, 3, 0.08),
    "schumacher": (lambda t, a, b: a * exp(-b / t), 55, 30),
}
PREFIXES = {"dbh": "growth_", "height": "height_growth_"}
AGE = np.linspace(2, 120, 150)

every_curve = pytest.mark.parametrize("name", PUBLISHED)
either_response = pytest.mark.parametrize("response", PREFIXES)


def inflection(name, parameters):
    return evaluate(parse(CATALOGUE[name].inflection), dict(zip("abc", map(float, parameters), strict=False)), 1)[0]


def test_every_growth_curve_is_checked_here():
    names = {prefix + name for prefix in PREFIXES.values() for name in PUBLISHED}
    assert {name for name, entry in CATALOGUE.items() if entry.family == "growth"} == names
    assert {name for name, entry in CATALOGUE.items() if entry.inflection} == names


@every_curve
@either_response
def test_a_curve_is_its_published_formula(name, response):
    (formula, *truth), equation = PUBLISHED[name], dn.Curve(PREFIXES[response] + name).resolve(["age", response])
    assert equation.response == response
    assert_allclose(equation.program.bind({"age": AGE}, len(AGE))(truth)[-1], formula(AGE, *truth), rtol=1e-12)


@every_curve
@either_response
def test_curvature_changes_sign_at_the_inflection_point(name, response):
    formula, *truth = PUBLISHED[name]

    def curvature(age):
        return np.diff(formula(age + np.array([-0.01, 0, 0.01]), *truth), 2)[0]

    assert inflection(PREFIXES[response] + name, truth) == pytest.approx(brentq(curvature, 2, 100), rel=1e-5)


@pytest.mark.parametrize("name", ["growth_richards", "growth_weibull"])
@pytest.mark.parametrize("shape", [0.25, 0.5, 0.8, 1])
def test_a_curve_that_only_slows_has_no_inflection_point(name, shape):
    assert not inflection(name, [40, 0.05, shape]) > 0


@every_curve
@pytest.mark.parametrize("pace", [0.05, 1, 5], ids=["eucalypt", "spruce", "ancient"])
def test_with_no_start_it_fits_as_well_as_scipy_does_from_the_truth(name, pace):
    formula, *truth = PUBLISHED[name]
    dbh = formula(AGE, *truth) + np.random.default_rng(1).normal(0, 0.5, len(AGE))
    trees = pd.DataFrame({"age": AGE * pace, "dbh": dbh})
    best, _ = curve_fit(formula, AGE, dbh, truth)

    assert_allclose(dn.Curve(f"growth_{name}").fit(trees).predict(trees)["estimate"], formula(AGE, *best), atol=0.01)


@every_curve
def test_age_zero_can_be_fitted(name):
    formula, *truth = PUBLISHED[name]
    dbh = formula(AGE, *truth) + np.random.default_rng(1).normal(0, 0.01, len(AGE))
    trees = pd.DataFrame({"age": [0, *AGE], "dbh": [formula(1e-9, *truth), *dbh]})

    assert_allclose(dn.Curve(f"growth_{name}").fit(trees).parameters["estimate"], truth, rtol=0.01)
