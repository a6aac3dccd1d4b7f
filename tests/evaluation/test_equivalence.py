import json

import numpy as np
import pandas as pd
import pytest

from dendrofit import DataError, ModelError
from dendrofit.evaluation.equivalence import equivalence_test

RNG = np.random.default_rng(0)
PLOTS, PREDICTED = np.arange(1000) // 25, RNG.uniform(10, 30, 1000)
OBSERVED = PREDICTED + RNG.normal(0, 2, 40)[PLOTS] + RNG.normal(0, 2, 1000)


def test_answers_are_those_of_the_r_package(shared):
    for case in json.loads((shared / "acceptance" / "equivalence_tests.json").read_text()):
        trees = pd.read_csv(shared / "data" / case["file"]).query(case["rows"] or "dbh > 0")
        predicted = trees.eval(case["predicted"].replace("^", "**"))
        options = {"margin": case["margin"], "alpha": case["alpha"], "resamples": case["reps"]}
        found = equivalence_test(trees[case["observed"]], predicted, **options)

        assert found.n == case["n"]
        assert [found.intercept.estimate, found.slope.estimate] == pytest.approx(case["ols"])
        for name in "intercept", "slope":
            part, interval = getattr(found, name), case[f"{name}_interval"]
            assert part.interval == pytest.approx(interval, abs=0.05 * np.ptp(interval))
            assert part.region == pytest.approx(case[f"{name}_region"])
            assert part.equivalent == case[f"{name}_equivalent"]


def test_resampling_plots_gives_the_standard_error_of_plot_means():
    found = equivalence_test(OBSERVED, PREDICTED, plots=PLOTS)
    se = (OBSERVED - PREDICTED).reshape(40, 25).mean(axis=1).std() / 40**0.5
    assert np.ptp(found.intercept.interval) == pytest.approx(2 * 1.645 * se, rel=0.1)
    assert str(found).startswith("Equivalent, resampling 40 plots")


def test_in_reverse_a_calibrated_model_has_the_slope_r_squared():
    found = equivalence_test(OBSERVED, PREDICTED, reverse=True)
    assert found.slope.estimate == pytest.approx(np.polyfit(OBSERVED, PREDICTED, 1)[0])
    assert found.slope.estimate == pytest.approx(np.corrcoef(OBSERVED, PREDICTED)[0, 1] ** 2, abs=0.03)
    assert (found.intercept.equivalent, found.equivalent) == (True, False)


def test_an_absolute_margin_is_not_the_slopes():
    found = equivalence_test(OBSERVED + 3, PREDICTED, margin=2, absolute=True)
    assert found.intercept.region == pytest.approx((PREDICTED.mean() - 2, PREDICTED.mean() + 2))
    assert (found.slope.region, found.intercept.equivalent) == ((0.9, 1.1), False)


def test_resamples_with_no_line_are_passed_over():
    assert equivalence_test([1, 2, 3], [1, 2, 3]).slope.interval == pytest.approx((1, 1))


def test_refusals():
    for predicted, plots in (np.ones(1000), None), (PREDICTED, np.ones(1000)):
        with pytest.raises(DataError):
            equivalence_test(OBSERVED, predicted, plots=plots)
    for options in {"margin": 0}, {"alpha": 0.95}, {"resamples": 0}:
        with pytest.raises(ModelError):
            equivalence_test(OBSERVED, PREDICTED, **options)
