"""The catalogue against its published formulas, and derivatives against finite differences."""

import numpy as np
import pandas as pd
import pytest
from numpy import exp, log
from numpy.testing import assert_allclose
from scipy.optimize import curve_fit
from simulated import inventory

import dendrofit as dn
from dendrofit.equations.catalogue import CATALOGUE
from dendrofit.equations.expression import FUNCTIONS, PAIR_FUNCTIONS
from dendrofit.equations.parser import parse
from dendrofit.equations.program import with_derivatives

B = 1.3


def curtis_arney(d, a, b, c):
    at_three_inches = a * exp(-b * 7.62**-c)
    return B + np.where(d >= 7.62, a * exp(-b * d**-c), at_three_inches * (d / 2.54 - 0.3) / (3 - 0.3))


def schnute(d, a, b, c):
    return (B**b + (c**b - B**b) * (1 - exp(-a * d)) / (1 - exp(-a * 50))) ** (1 / b)


# Height in terms of diameter, and parameters that make a likely stand.
PUBLISHED = {
    "naslund": (lambda d, a, b: B + d**2 / (a + b * d) ** 2, 1.4, 0.2),
    "naslund2": (lambda d, a, b: B + d**2 / (a + exp(b) * d) ** 2, 1.4, -1.6),
    "naslund3": (lambda d, a, b: B + d**2 / (exp(a) + b * d) ** 2, 0.35, 0.2),
    "naslund4": (lambda d, a, b: B + d**2 / (exp(a) + exp(b) * d) ** 2, 0.35, -1.6),
    "petterson": (lambda d, a, b: B + 1 / (a + b / d) ** 3, 0.33, 1.3),
    "mehtatalo": (lambda d, a, b, c: B + (d / (a + exp(b) * d)) ** c, 1.4, -1.5, 2.2),
    "curtis": (lambda d, a, b: B + a * (d / (1 + d)) ** b, 28, 10),
    "michailoff": (lambda d, a, b: B + a * exp(-b / d), 28, 9),
    "meyer": (lambda d, a, b: B + a * (1 - exp(-b * d)), 28, 0.05),
    "power": (lambda d, a, b: B + a * d**b, 2, 0.65),
    "larson": (lambda d, a, b: B + 10**a * d**b, 0.3, 0.65),
    "micment": (lambda d, a, b: B + a * d / (b + d), 40, 28),
    "micment2": (lambda d, a, b: B + d / (a + b * d), 0.7, 0.025),
    "wykoff": (lambda d, a, b: B + exp(a + b / (d + 1)), 3.4, -11),
    "wykoff_fvs": (lambda d, a, b: B + exp(a + b / (d / 2.54 + 1)), 3.4, -5),
    "watts": (lambda d, a, b: B + a * d / (d + 1) + b * d, 6, 0.4),
    "prodan": (lambda d, a, b, c: B + d**2 / (a + b * d + c * d**2), 2, 0.5, 0.03),
    "logistic": (lambda d, a, b, c: B + a / (1 + b * exp(-c * d)), 25, 7, 0.14),
    "richards": (lambda d, a, b, c: B + a * (1 - exp(-b * d)) ** c, 27, 0.06, 1.4),
    "richards4": (lambda d, a, b, c, e: B + a * (1 - b * exp(-c * d)) ** e, 27, 0.9, 0.07, 1.8),
    "weibull": (lambda d, a, b, c: B + a * (1 - exp(-b * d**c)), 27, 0.03, 1.2),
    "gompertz": (lambda d, a, b, c: B + a * exp(-b * exp(-c * d)), 26, 2.6, 0.1),
    "sibbesen": (lambda d, a, b, c: B + a * d ** (b * d**-c), 0.5, 1.9, 0.16),
    "korf": (lambda d, a, b, c: B + a * exp(-b * d**-c), 45, 6, 0.6),
    "curtis_1981": (lambda d, a, b, c: B + exp(a + b * d**c), 3.8, -6, -0.6),
    "curtis_arney": (curtis_arney, 45, 6, 0.6),
    "ratkowsky": (lambda d, a, b, c: B + a * exp(-b / (d + c)), 35, 17, 3),
    "hossfeld4": (lambda d, a, b, c: B + a / (1 + 1 / (b * d**c)), 32, 0.02, 1.35),
    "tang": (lambda d, a, b, c: B + a + b / (d + c), 36, -700, 18),
    "schnute": (schnute, 0.05, 1.2, 26),
    "michaelis": (lambda d, a, b: a * d / (b + d), 40, 24),
    "weibull_biomass": (lambda d, a, b, c: a * (1 - exp(-((d / b) ** c))), 32, 24, 0.9),
    "log1": (lambda d, a, b: exp(a + b * log(d)), 1, 0.6),
    "log2": (lambda d, a, b, c: exp(a + b * log(d) + c * log(d) ** 2), 0.4, 1.1, -0.1),
    "log3": (lambda d, a, b, c, e: exp(a + b * log(d) + c * log(d) ** 2 + e * log(d) ** 3), 0.6, 0.7, 0.1, -0.03),
    "henriksen": (lambda d, a, b: a + b * log(d), -4, 7.5),
    "trorey": (lambda d, a, b, c: a + b * d + c * d**2, 2, 0.9, -0.008),
    "assmann": (lambda d, a, b: a + b / d, 24, -55),
    "curtis_log": (lambda d, a, b: exp(a + b / d), 3.3, -7),
    "prodan_linear": (lambda d, a, b, c: d**2 / (a + b * d + c * d**2), 1, 0.5, 0.03),
    "prodan_linear2": (lambda d, a, b, c: B + d**2 / (a + b * d + c * d**2), 2, 0.5, 0.03),
    "petterson_linear": (lambda d, a, b: 1 / (a + b / d) ** 2, 0.18, 1.1),
}
DBH = np.linspace(3, 55, 200)


def stand(name, sd):
    formula, *truth = PUBLISHED[name]
    noise = np.random.default_rng(1).normal(0, sd, len(DBH))
    return pd.DataFrame({"dbh": DBH, "height": formula(DBH, *truth) + noise})


def catalogued(name):
    return dn.Curve(name).resolve(["dbh", "height"])


def assert_derivatives(program, data, values):
    function, values = program.bind(data, len(next(iter(data.values())))), np.array(values, dtype=float)
    for exact, step in zip(function(list(values))[:-1], np.diag(1e-6 * values), strict=True):
        difference = (function(list(values + step))[-1] - function(list(values - step))[-1]) / (2 * step.sum())
        assert np.isfinite(exact).all()
        assert_allclose(exact, difference, rtol=1e-5, atol=1e-7 * (1 + np.abs(difference).max()))


def test_every_simple_curve_is_checked_here():
    assert {name for name, entry in CATALOGUE.items() if entry.family == "simple"} == set(PUBLISHED)


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_curve_is_its_published_formula(name):
    (formula, *truth), equation = PUBLISHED[name], catalogued(name)
    right = equation.program.bind({"dbh": DBH}, len(DBH))(truth)[-1]
    assert_allclose(equation.untransformed(right, {"dbh": DBH}), formula(DBH, *truth), rtol=1e-12)


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_curves_derivatives(name):
    assert_derivatives(catalogued(name).program, {"dbh": DBH}, PUBLISHED[name][1:])


@pytest.mark.parametrize(
    "text",
    [
        *(f"b*{function}(a*x + b)" for function in FUNCTIONS),
        *(f"{function}(a*x, b^2)" for function in PAIR_FUNCTIONS),
        "abs(a*x - b)",
        "(a*x)^(b*x)",
        "(a - 4*x)^3/b",
        "(a - 4*x)^-2*b",
        "(a - 4*x)^(1 + 1)*b",
        "(a*x)^1 + (b*x)^0",
        "2^a - -x/b",
    ],
)
def test_every_operations_derivative(text):
    assert_derivatives(with_derivatives(parse(text), ("a", "b")), {"x": np.linspace(0.3, 2, 9)}, [0.7, 0.9])


@pytest.mark.parametrize(
    "name", ["naslund", "mehtatalo", "curtis", "michailoff", "power", "richards", "weibull", "korf", "hossfeld4",
             "sibbesen", "curtis_1981", "petterson", "weibull_biomass", "schnute"]
)  # fmt: skip
def test_at_diameter_zero_a_curve_has_its_limit(name):
    function = catalogued(name).program.bind({"dbh": np.array([0.0, 10.0])}, 2)
    *derivatives, height = function(PUBLISHED[name][1:])[:, 0]
    assert height == pytest.approx(0 if name == "weibull_biomass" else B)
    assert_allclose(derivatives, 0, atol=1e-12)


@pytest.mark.parametrize(
    "text", ["a*(1 - exp(-b*age))^c", "a*exp(-b*age^(-c))", "a*(1 - exp(-b*age^c))", "a*(1 - exp(-b*c*age))^(1/3)"]
)
def test_at_age_zero_growth_has_its_derivatives(text):
    assert_derivatives(with_derivatives(parse(text), ("a", "b", "c")), {"age": np.arange(4.0)}, [40, 0.3, 0.8])


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_curve_finds_its_truth_with_no_start(name):
    fit = dn.Curve(name).fit(stand(name, sd=0.002))
    assert_allclose(fit.parameters["estimate"], PUBLISHED[name][1:], rtol=0.02)
    assert_allclose(fit.predict(stand(name, 0))["estimate"], stand(name, 0)["height"], atol=0.02)


@pytest.mark.parametrize("name", [name for name in PUBLISHED if CATALOGUE[name].formula.startswith("height ~")])
@pytest.mark.parametrize("typed", [False, True], ids=["named", "typed"])
def test_with_no_start_it_fits_as_well_as_scipy_does_from_the_truth(name, typed):
    (formula, *truth), trees = PUBLISHED[name], stand(name, sd=0.5)
    best, _ = curve_fit(formula, DBH, trees["height"], truth)
    squares = np.sum((trees["height"] - formula(DBH, *best)) ** 2)

    fit = dn.Curve(CATALOGUE[name].formula if typed else name).fit(trees)

    assert fit.loglik == pytest.approx(-len(DBH) / 2 * (1 + log(2 * np.pi * squares / len(DBH))), abs=0.01)


def test_breast_height_is_a_setting():
    trees = stand("naslund", sd=0.001).eval("height = height + 0.07")
    assert_allclose(dn.Curve("naslund", breast_height=1.37).fit(trees).parameters["estimate"], [1.4, 0.2], rtol=1e-3)


@pytest.mark.parametrize("right", ["a*dhb^b", "a*DBH^b", "a*dbh^b + c*elevaton", "a*dbh^b + c*age"])
def test_a_mistyped_column_does_not_become_a_parameter(right):
    with pytest.raises(dn.DataError, match="no column"):
        dn.Curve(f"height ~ {right}").fit(inventory().assign(elevation=lambda trees: trees["plot"] * 10.0))


def test_a_mistyped_name_gets_a_suggestion():
    with pytest.raises(dn.ModelError, match="richards"):
        dn.Curve("richard")
