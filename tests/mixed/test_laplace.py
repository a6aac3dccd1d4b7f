"""The Laplace fallback. Only hard data lead a fit to it, so it is called directly."""

from dataclasses import replace

import dense
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from simulated import KORF_FORMULA, growth, inventory, korf, naslund

import dendrofit as dn
from dendrofit.mixed.laplace import deviance_and_gradient, laplace
from dendrofit.mixed.linear_step import Dispersion
from dendrofit.mixed.nonlinear_step import Penalised

PLOT = [dn.Random(["a", "b"])]
NESTED = [dn.Random(["a", "c"]), dn.Random(["a", "c"], by="plot/tree")]
NASLUND_PLACE = [1.45, 0.205], [[[0.25, 0], [0.004, 0.02]]]
KORF_PLACE = [59.0, 9.1, 0.71], [[[9, 0], [0.01, 0.06]], [[12, 0], [-0.02, 0.08]]]
# Each with a place away from the optimum: fixed effects, and relative covariance roots from the innermost level.
CASES = {
    "one level": (dn.Curve("naslund", random=PLOT), inventory(), naslund, NASLUND_PLACE),
    "power": (dn.Curve("naslund", random=PLOT, variance=dn.Power("dbh")), inventory(power=0.5), naslund, NASLUND_PLACE),
    "nested": (dn.Curve(KORF_FORMULA, random=NESTED), growth(), korf, KORF_PLACE),
    "nested arma": (
        dn.Curve(KORF_FORMULA, random=NESTED, variance=dn.Exponential("age"), correlation=dn.ARMA11("age")),
        growth(phi=0.5, theta=0.3, exponent=0.01),
        korf,
        KORF_PLACE,
    ),
}


def prepared(case):
    spec, trees, _, (fixed, factors) = CASES[case]
    problem = spec.prepare(trees).problem
    return problem, [np.array(fixed), np.array(factors, dtype=float), problem.residuals.start + 0.1]


def objective(problem, fixed, factors, errors):
    penalised = Penalised(problem, factors, problem.whitening(errors))
    point = problem.at(fixed, problem.groups.no_effects())
    for _ in range(40):  # full steps, with no stopping rule to blur the differences
        point = problem.at(fixed, penalised.step(penalised.linearised(point), np.inf).effects)
    return deviance_and_gradient(penalised, point, errors, 1e-7 * fixed)


@pytest.mark.parametrize("case", CASES)
def test_the_objective_is_the_dense_deviance_at_the_modes(case):
    spec, trees, curve, _ = CASES[case]
    problem, (fixed, factors, errors) = prepared(case)
    variance, correlation = problem.residuals.natural(errors)
    names = [name for part in (spec.variance, spec.correlation) if part for name in part.names]
    random = {
        level.by: pd.DataFrame(root @ root.T, level.parameters, level.parameters)
        for level, root in zip(spec.random, factors[::-1], strict=True)
    }
    natural = dict(zip(names, (*variance, *correlation), strict=True))
    response = "height" if curve is naslund else "dbh"
    model = dense.Model(spec, response, dict(zip("abc", fixed, strict=False)), 1.0, {}, natural, 5.0)
    # The factors are relative to errors whose covariance has a determinant of 1.
    logdet = model.products(dense.linearise(curve, trees, model.fixed, {}))[1]
    model = replace(model, sigma=np.exp(-logdet / 2 / len(trees)), random=random)

    total, logdet = model.products(dense.linearise(curve, trees, model.fixed, model.eblup(curve, trees, 12)))

    expected = len(trees) * (1 + np.log(2 * np.pi * total[-1, -1] / len(trees))) + logdet
    assert objective(problem, fixed, factors, errors)[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("case", CASES)
def test_the_gradient_is_that_of_finite_differences(case):
    problem, place = prepared(case)
    _, by_fixed, by_covariance, by_errors = objective(problem, *place)

    for part, gradient in enumerate([by_fixed, 2 * by_covariance @ place[1], by_errors]):
        differences = np.empty(gradient.shape)
        for index in np.ndindex(gradient.shape):
            step = np.zeros(gradient.shape)
            step[index] = 1e-4 * max(abs(place[part][index]), 0.5)
            up, down = (
                objective(problem, *place[:part], place[part] + x, *place[part + 1 :])[0] for x in (step, -step)
            )
            differences[index] = (up - down) / (2 * step[index])
        assert_allclose(gradient, differences, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("case", CASES)
def test_on_easy_data_it_ends_just_above_the_alternation(case):
    spec, trees, *_ = CASES[case]
    problem, (fixed, factors, errors) = prepared(case)
    usual = spec.fit(trees)

    with np.errstate(all="ignore"):
        outcome = laplace(problem, problem.at(fixed, problem.groups.no_effects()), Dispersion(factors, errors))

    assert outcome.converged
    assert -0.01 < -outcome.deviance / 2 - usual.loglik < 0.5
    assert_allclose((outcome.point.fixed - usual.parameters["estimate"]) / usual.parameters["se"], 0, atol=0.6)
