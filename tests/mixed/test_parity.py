"""Fits beside R's nls, gnls, lme and nlme."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from simulated import KORF_FORMULA, growth, inventory, mixed_stands

import dendrofit as dn


class Answer(NamedTuple):
    estimate: list
    se: list
    sigma: float
    loglik: float
    aic: float
    bic: float


def assert_agrees(fit, answer, names=slice(None), sigma_tolerance=0.01):
    table = fit.parameters.loc[names]
    assert fit.loglik == pytest.approx(answer.loglik, abs=0.02)
    assert_allclose([fit.aic, fit.bic], [answer.aic, answer.bic], atol=0.05, rtol=0)
    assert_allclose((table["estimate"] - answer.estimate) / answer.se, 0, atol=0.05)
    assert_allclose(table["se"], answer.se, rtol=0.02)
    assert fit.sigma == pytest.approx(answer.sigma, rel=sigma_tolerance)


# From nlme 3.1, with N <- height ~ 1.3 + dbh^2/(a + b*dbh)^2 and K <- dbh ~ a*exp(-b*age^(-c)). The nlme calls also had
# control = nlmeControl(maxIter = 200, msMaxIter = 500, tolerance = 1e-7, pnlsTol = 1e-4, pnlsMaxIter = 50).
STORED = {
    # gnls(N, trees, start = c(a = 1.4, b = 0.2), weights = varPower(form = ~dbh))
    "weighted": (
        dn.Curve("naslund", variance=dn.Power("dbh")),
        inventory(power=0.5),
        Answer([1.43318, 0.195824], [0.0370896, 0.00195673], 0.231764, -616.237, 1240.473, 1255.288),
        [298, 298],
    ),
    # nlme(N, trees, a + b ~ 1, a + b ~ 1 | plot, start = c(1.4, 0.2), weights = varPower(form = ~dbh))
    "mixed": (
        dn.Curve("naslund", random=[dn.Random(["a", "b"])], variance=dn.Power("dbh")),
        inventory(power=0.5),
        Answer([1.40256, 0.198511], [0.0375973, 0.0032728], 0.207298, -478.504, 971.008, 996.935),
        [274, 274],
    ),
    # nlme(N, trees, a + b ~ 1, a + b ~ 1 | plot, start = c(1.4, 0.2), method = "REML")
    "reml": (
        dn.Curve("naslund", random=[dn.Random(["a", "b"])], reml=True),
        inventory(power=0.5),
        Answer([1.41246, 0.198129], [0.0428137, 0.0035351], 1.07236, -503.066, 1018.131, 1040.314),
        [274, 274],
    ),
    # lme(height ~ log(dbh), trees, ~ 1 | plot, method = "REML")
    "linear reml": (
        dn.Curve("henriksen", random=[dn.Random(["a"])], reml=True),
        inventory(power=0.5),
        Answer([-5.68032, 6.95249], [0.540271, 0.129676], 1.24124, -530.942, 1069.885, 1084.673),
        [274, 274],
    ),
    # nlme(N, trees, list(a ~ 1, b ~ elevation + species), b ~ 1 | plot, start = c(1.4, 0.2, 0, 0))
    # The degrees of freedom are from lme(height ~ dbh + elevation + species, trees, ~ 1 | plot): nlme gives 261 to
    # all, as it cannot see that elevation is constant within plots.
    "covariates": (
        dn.Curve("naslund", random=[dn.Random(["b"])], covariates={"b": ["elevation", "species"]}),
        mixed_stands(),
        Answer(
            [1.51, 0.187819, 0.0163324, 0.0146984],
            [0.03364, 0.005895, 0.00586135, 0.00115796],
            *(0.926406, -429.198, 870.396, 892.374),
        ),
        [262, 262, 22, 262],
    ),
    # nlme(K, trees, a + b + c ~ 1, list(plot = pdDiag(a + c ~ 1), tree = pdDiag(a + c ~ 1)), start = c(60, 9, 0.7),
    #      correlation = corAR1(0.3))
    "nested ar1": (
        dn.Curve(
            KORF_FORMULA,
            random=[dn.Random(["a", "c"], by, "diagonal") for by in ("plot", "plot/tree")],
            correlation=dn.AR1("age"),
        ),
        growth(phi=0.5),
        Answer([59.1027, 9.24597, 0.710568], [2.13176, 0.183075, 0.0168115], 0.349394, -235.505, 489.011, 524.566),
        [350, 350, 350],
    ),
}


@pytest.mark.parametrize(("spec", "trees", "answer", "freedom"), STORED.values(), ids=STORED)
def test_simulated_trees(spec, trees, answer, freedom):
    fit = spec.fit(trees)
    assert_agrees(fit, answer)
    assert fit.parameters["df"].tolist() == freedom


# Cases are listed before any fixture exists. Without the file, one placeholder lets `shared` skip or fail.
REFERENCE = Path("acceptance", "nlme_fits.json")
BESIDE = Path(__file__).resolve().parents[3] / "shared" / REFERENCE
NAMES = [case["id"] for case in json.loads(BESIDE.read_text())] if BESIDE.exists() else ["absent"]
VARIANCES = {"power": dn.Power, "exp": dn.Exponential, "constpower": dn.ConstantPower}
CORRELATIONS = {"ar1": dn.AR1, "car1": dn.AR1, "arma11": dn.ARMA11, "cs": dn.CompoundSymmetry}


@pytest.fixture(scope="module", params=NAMES)
def real(request, shared):
    """A fit to real trees, and R's result."""
    case = next(case for case in json.loads((shared / REFERENCE).read_text()) if case["id"] == request.param)
    variance, correlation = case["variance"], case["correlation"]
    spec = dn.Curve(
        case["equation"],
        start=case["start"],
        random=[dn.Random(**level) for level in case["random"]],
        variance=variance and VARIANCES[variance["type"]](variance["on"]),
        correlation=correlation and CORRELATIONS[correlation["type"]](correlation["time"]),
    )
    trees = pd.read_csv(shared / "data" / case["file"])
    return spec.fit(trees.query(case["rows"]) if case["rows"] else trees), case["result"]


def test_real_fixed_effects_and_criteria(real):
    fit, r = real
    names = list(r["fixed"])
    estimate, se = ([r[part][name] for name in names] for part in ("fixed", "se_summary"))
    # Sigma trades off against an added constant, so the likelihood barely settles either.
    tolerance = 0.05 if isinstance(fit.spec.variance, dn.ConstantPower) else 0.01

    assert_agrees(fit, Answer(estimate, se, r["sigma"], r["loglik"], r["aic"], r["bic"]), names, tolerance)
    assert fit.df == r["df"]
    assert set(fit.parameters["df"]) == {r.get("t_df", fit.estimates.rows - len(names))}


def test_real_variance_components(real):
    fit, r = real
    spelt = {"expon": "exponent", "const": "constant"}
    for name, value in r.get("variance_parameters", {}).items():
        found = fit.variance_parameters[spelt.get(name, name)]
        assert found == pytest.approx(value, rel=0.05 if name == "const" else 0.01, abs=1e-3 * (name == "power"))
    correlation = {name: x**fit.form.time_step for name, x in r.get("correlation_parameters", {}).items()}
    assert fit.correlation_parameters == pytest.approx(correlation, abs=0.003)

    for level in fit.spec.random:
        column = level.columns[-1]
        covariance = np.atleast_2d(r["random_covariance"][column])
        sd = np.sqrt(covariance.diagonal())
        assert_allclose((fit.random_covariance[level.by] - covariance) / np.outer(sd, sd), 0, atol=0.03)
        effects = pd.DataFrame(r["random_effects_first3"][column]).T[list(level.parameters)]
        assert_allclose((fit.random_effects[level.by].loc[effects.index] - effects) / sd, 0, atol=0.02)
