"""The generalized curves against their published formulas, test vectors and least-squares fits."""

import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import exp, log, log10, sqrt
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

import dendrofit as dn
from dendrofit.equations.catalogue import CATALOGUE
from dendrofit.equations.equation import resolve
from dendrofit.equations.listing import listing, reference_page

B = 1.3
COLUMNS = {
    "d": "dbh", "t": "age", "H0": "dominant_height", "D0": "dominant_dbh", "dg": "quadratic_mean_dbh",
    "Hm": "mean_height", "G": "basal_area", "N": "stems", "BAL": "basal_area_larger",
}  # fmt: skip

# ruff: noqa: N803
# Height, parameters for Finnish pine, and the RMSE (m) of an independent least-squares fit to lmfor's spati data.
# That is None where the file lacks a stand variable of that fit (mean height, basal area of larger trees).
# fmt: off
PUBLISHED = {
    "krumland_wensel": (lambda a, b, c, *, d, H0, D0:
        B + (H0 - B) * exp(a * d ** (b + c * (H0 - B))) / exp(a * D0 ** (b + c * (H0 - B))),
        (-5.4, -1.37, 0.033), 1.15),
    "schnute_dominant": (lambda a, b, *, d, H0, D0:
        (B**a + (H0**a - B**a) * (1 - exp(-b * d)) / (1 - exp(-b * D0))) ** (1 / a), (1.3, 0.05), 1.25),
    "monness": (lambda a, *, d, H0, D0: B + 1 / (a * (1 / d - 1 / D0) + 1 / np.cbrt(H0 - B)) ** 3, (1.06,), 1.20),
    "canadas1": (lambda a, *, d, H0, D0: B + (H0 - B) * (d / D0) ** a, (0.53,), 1.31),
    "canadas2": (lambda a, *, d, H0, D0: B + d / (D0 / (H0 - B) + a * (D0 - d)), (-0.031,), 1.46),
    "canadas3": (lambda a, *, d, H0, D0: B + (H0 - B) * (1 - exp(-a * d)) / (1 - exp(-a * D0)), (0.072,), 1.26),
    "canadas4": (lambda a, *, d, H0, D0: B + 1 / (a * (1 / d - 1 / D0) + 1 / sqrt(H0 - B)) ** 2, (1.07,), 1.16),
    "gaffrey_modified": (lambda a, b, *, d, H0, D0:
        B + (H0 - B) * exp(a * (1 - D0 / d) + b * (1 / D0 - 1 / d)), (0.25, 0.8), 1.12),
    "tome": (lambda a, b, c, e, *, d, H0, D0, N, t:
        H0 * exp((a + b * H0 + c * N / 1000 + e * t) * (1 / d - 1 / D0)), (-2.96, -0.067, 0.28, -0.049), 1.09),
    "soares_tome": (lambda a, b, c, *, d, H0, D0, dg:
        H0 * exp((a + b * H0 + c * dg) * (1 / d - 1 / D0)), (-0.27, -0.3, -0.064), 1.14),
    "richards_dominant": (lambda a, b, *, d, H0, D0:
        B + (H0 - B) * ((1 - exp(-a * d)) / (1 - exp(-a * D0))) ** b, (0.049, 0.8), 1.24),
    "harrison": (lambda a, b, c, *, d, H0:
        H0 * (1 + a * exp(b * H0)) * (1 - exp(-c * d / H0)), (0.045, 0.04, 1.61), 1.20),
    "pienaar": (lambda a, b, c, *, d, H0, dg: a * H0 * (1 - exp(-b * d / dg)) ** c, (1.02, 2.42, 1.63), 1.39),
    "hui_gadow": (lambda a, b, c, e, *, d, H0: B + a * H0**b * d ** (c * H0**e), (0.27, 0.84, 0.74, -0.12), 1.42),
    "mirkovich": (lambda a, b, c, e, *, d, H0, dg:
        B + (a + b * H0 - c * dg) * exp(-e / d), (4.39, 1.07, 0.15, 6.62), 1.38),
    "schroder_alvarez1": (lambda a, b, c, e, *, d, H0, dg:
        B + (a + b * H0 - c * dg) * exp(-e / sqrt(d)), (9.56, 1.83, 0.33, 4.02), 1.31),
    "schroder_alvarez2": (lambda a, b, c, e, f, *, d, H0, dg, G:
        B + (a + b * H0 - c * dg + e * G) * exp(-f / sqrt(d)), (8.64, 1.79, 0.35, 0.097, 4.02), 1.30),
    "sloboda": (lambda a, b, *, d, Hm, dg: B + (Hm - B) * exp(-(a * dg + b) * (1 / d - 1 / dg)), (0.35, 1.37), None),
    "cox1": (lambda a, b, c, e, *, d, dg, N:
        exp(a + b * log(dg) + c * log(N) + e * sqrt(d)), (-0.82, 0.64, 0.092, 0.24), 2.10),
    "cox2": (lambda a, b, c, e, f, g, *, d, Hm, dg:
        a + b * Hm + c * dg**0.95 + (e + f * Hm**3 + g * dg**3) * exp(-0.08 * d),
        (7, 1, -0.2, -13, -1e-3, 1e-4), None),
    "sharma_zhang": (lambda a, b, c, e, f, *, d, G, N:
        B + a * G**b * (1 - exp(-c * N**e * d)) ** f, (8.81, 0.4, 0.36, -0.41, 0.7), 1.87),
    "sharma_parton": (lambda a, b, c, e, f, *, d, H0, G, N:
        B + a * H0**b * (1 - exp(-c * (N / G) ** e * d)) ** f, (1.13, 0.96, 0.048, 0.24, 1.52), 1.21),
    "temesgen": (lambda a, b, c, e, f, *, d, G, BAL:
        B + (a + b * G + c * BAL) * (1 - exp(-e * d)) ** f, (39, 0.24, 1.13, 0.017, 1.09), None),
    "burkhart_strub": (lambda a, b, c, e, f, g, *, d, H0, N, t:
        exp(a + b * log(H0) + c / t + e * log(N) / d + f / (d * t) + g / d),
        (0.93, 0.78, -2.8, 0.99, 37, -14.1), 1.22),
    "lenhart": (lambda a, b, c, e, f, *, d, H0, D0, N, t:
        H0 / exp(a + (1 / d - 1 / D0) * (b + c * log(N) + e / t + f * log(H0))), (0.004, 2.28, -1.08, 15.6, 4), 1.14),
    "amateis": (lambda a, b, c, e, f, *, d, H0, D0, N, t:
        a * H0**b * 10 ** (c / t + (1 / d - 1 / D0) * (e + f * log10(N) / t)), (1.31, 0.92, -0.57, -3.4, 7.6), 1.20),
    "pascoa": (lambda a, b, c, e, f, g, *, d, H0, G, N, t:
        a * H0**b * G**c * N**e * exp(f / t + g / d), (0.91, 0.98, -0.048, 0.058, 3.5, -5.4), 1.48),
    "curtis_age": (lambda a, b, c, e, *, d, t:
        10 ** (a + b / d + c / t + e / (d * t)), (1.53, -3.62, -7.17, 29.9), 1.46),
    "campos": (lambda a, b, c, *, d, H0: exp(a + b / d + c * log(H0)), (1.08, -5.22, 0.69), 1.50),
    "basal_area_power": (lambda a, b, c, *, d, G: B + (a + b * G) * d**c, (0.78, 0.039, 0.73), 2.21),
    "adame": (lambda a, b, c, e, *, d, G, H0: B + (a + b * G + c * H0) * exp(-e / d), (3.63, 0.032, 0.91, 6.4), 1.40),
    "temesgen_gadow": (lambda *p, d, BAL, N, G:
        B + (p[0] + p[1] * BAL + p[2] * N + p[3] * G) * (1 - exp(
            -(p[4] + p[5] * BAL + p[6] * N + p[7] * G) * d ** (p[8] + p[9] * BAL + p[10] * N + p[11] * G))),
        (22, 0.1, -1e-3, 0.1, 0.04, 1e-4, 1e-6, -1e-4, 1.1, 1e-3, -1e-5, 2e-3), None),
}
# fmt: on
THROUGH_DOMINANT_TREE = list(PUBLISHED)[:11]


def published(name, parameters, trees):
    formula = PUBLISHED[name][0]
    symbols = inspect.getfullargspec(formula).kwonlyargs
    return formula(*parameters, **{symbol: trees[COLUMNS[symbol]].to_numpy() for symbol in symbols})


def catalogued(name, parameters, data, breast_height=B):
    equation = resolve(name, breast_height, list(data), ())
    columns = {name: np.asarray(data[name], dtype=float) for name in equation.variables}
    return equation.program.bind(columns, len(columns["dbh"]))(list(map(float, parameters)))[-1]


def stands(thickness=1.0, tallness=1.0):
    """Thirty plots of ten trees, with heights from a curve that is none of the catalogue's."""
    rng = np.random.default_rng(1)
    size, site, stocking, pace = rng.uniform(0.7, 1.3, (4, 30)).repeat(10, axis=1)
    dg, top, basal_area = 18 * thickness * size, 18 * tallness * size * site, 25 * stocking
    rank = rng.uniform(size=300)
    dbh = dg * (0.4 + 1.2 * rank)
    return pd.DataFrame(
        {
            "dbh": dbh,
            "height": B + 1.1 * top * np.tanh(1.2 * dbh / dg) ** 0.8 * rng.normal(1, 0.04, 300),
            "age": 50 * size * pace,
            "dominant_height": B + top * 1.05,
            "dominant_dbh": 1.4 * dg + pace,
            "quadratic_mean_dbh": dg,
            "mean_height": B + 0.95 * top,
            "basal_area": basal_area,
            "stems": basal_area / (np.pi * (dg / 200) ** 2),
            "basal_area_larger": basal_area * (1 - rank**2),
        }
    )


@pytest.fixture(scope="module")
def spati(shared):
    trees = pd.read_csv(shared / "data" / "hd_finland_pine_spati.csv").sort_values("dbh", ascending=False)
    plots, weight = trees["plot"], 10_000 / trees["plot_area"]
    dominant = (100 - weight.groupby(plots).cumsum() + weight).clip(0, weight)
    return trees.assign(
        age=trees["stand_age"],
        stems=trees["stand_density"],
        quadratic_mean_dbh=sqrt((trees["dbh"] ** 2).groupby(plots).transform("mean")),
        dominant_dbh=(dominant * trees["dbh"]).groupby(plots).transform("sum") / 100,
    ).dropna(subset="height")


def test_every_generalized_curve_is_checked_here():
    assert {name for name, entry in CATALOGUE.items() if entry.family == "generalized"} == set(PUBLISHED)


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_curve_is_its_published_formula(name):
    parameters, trees = PUBLISHED[name][1], stands()
    assert_allclose(catalogued(name, parameters, trees), published(name, parameters, trees), rtol=1e-11)


def test_krumland_wensel_gives_organons_douglas_fir_in_feet_and_inches():
    trees = {"dbh": [6, 12, 20], "dominant_height": [100] * 3, "dominant_dbh": [20] * 3}
    heights = catalogued("krumland_wensel", [-2.857232223, -0.393885195, -0.000521583], trees, breast_height=4.5)
    assert_allclose(heights, [60.48766, 83.28589, 100], atol=1e-5)


def test_schnute_gives_radiata_pine():
    trees = {"dbh": [10, 20, 30], "dominant_height": [25] * 3, "dominant_dbh": [30] * 3}
    assert_allclose(catalogued("schnute_dominant", [1.633, 0.0296], trees), [15.11894, 21.15109, 25], atol=1e-5)


@pytest.mark.parametrize("name", THROUGH_DOMINANT_TREE)
@given(dbh=st.floats(2, 200), height=st.floats(2, 60), factor=st.floats(0.5, 1.5))
def test_a_curve_passes_through_the_dominant_tree(name, dbh, height, factor):
    tree = {"dbh": [dbh], "dominant_dbh": [dbh], "dominant_height": [height]}
    stand = {"age": [40], "stems": [900], "quadratic_mean_dbh": [0.7 * dbh]}
    assert_allclose(catalogued(name, factor * np.array(PUBLISHED[name][1]), tree | stand), height)


@pytest.mark.parametrize("name", [name for name in PUBLISHED if PUBLISHED[name][2]])
def test_least_squares_on_spati_reaches_the_known_error(name, spati):
    errors = spati["height"] - dn.Curve(name).fit(spati).predict(spati)["estimate"]
    assert sqrt(np.mean(errors**2)) == pytest.approx(PUBLISHED[name][2], abs=0.015)


@pytest.mark.parametrize("name", PUBLISHED)
@pytest.mark.parametrize("shape", [(0.25, 0.25), (0.7, 1.8), (4, 2.5)], ids=["saplings", "slender", "giants"])
def test_with_no_start_it_reaches_a_minimum_in_unlike_stands(name, shape):
    trees = stands(*shape)
    estimates = dn.Curve(name).fit(trees).parameters["estimate"].to_numpy()

    def errors(parameters):
        return published(name, parameters, trees) - trees["height"].to_numpy()

    with np.errstate(all="ignore"):
        best = least_squares(errors, estimates, x_scale="jac", max_nfev=50)
    assert np.sum(errors(estimates) ** 2) < 2.002 * best.cost
    assert np.var(errors(estimates)) < 0.5 * trees["height"].var()


@pytest.mark.parametrize("entry", CATALOGUE.values(), ids=lambda entry: entry.name)
def test_random_parameters_are_parameters(entry):
    assert set(entry.random.split()) <= set(entry.starts)


def test_the_listing_names_every_equation_in_short_lines():
    lines = listing().splitlines()
    assert set(CATALOGUE) <= {line.split()[0] for line in lines if line}
    assert max(map(len, lines)) <= 100


def test_the_reference_page_is_in_step():
    page = Path(__file__).resolve().parents[2] / "docs" / "catalogue.md"
    assert page.read_text("utf-8") == reference_page(), "Regenerate the page with the command at its foot."
