import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dendrofit import DataError
from dendrofit.evaluation.significance import Difference, identity_test, paired_t_test, rmse_difference


@given(st.integers(0, 999), st.integers(4, 60))
def test_both_tests_agree_with_scipy(seed, n):
    rng = np.random.default_rng(seed)
    predicted = rng.uniform(5, 30, n)
    observed = 1 + 0.95 * predicted + rng.normal(size=n)
    paired, identity = paired_t_test(observed, predicted), identity_test(observed, predicted)

    assert (paired.t, paired.p) == pytest.approx(tuple(stats.ttest_rel(observed, predicted)))
    line = stats.linregress(predicted, observed)
    free, fixed = (np.sum((observed - x) ** 2) for x in (line.intercept + line.slope * predicted, predicted))
    f = (fixed - free) / 2 / (free / (n - 2))
    expected = line.intercept, line.slope, f, stats.f.sf(f, 2, n - 2)
    assert (identity.intercept, identity.slope, identity.f, identity.p) == pytest.approx(expected)


@pytest.mark.parametrize("test", [paired_t_test, identity_test])
def test_exact_predictions_pass_and_an_exact_shift_fails(test):
    assert (test([1, 2, 3], [1, 2, 3]).p, test([1, 2, 3], [2, 3, 4]).p) == (1, 0)
    with pytest.raises(DataError):
        test([1, np.nan], [1, 2])


def test_a_difference_by_hand():
    # Resamples are plot a twice (3 - 1), plot b twice (4 - 1), or both.
    found = rmse_difference([0, 0, 0, 0], [3, -3, 4, 9], [1, 1, -1, np.nan], list("aabb"))
    assert found == Difference(pytest.approx((34 / 3) ** 0.5 - 1), 2, 3)
    assert found.is_clear
    assert np.isnan(rmse_difference([0, 0], [1, 2], [2, 3], [1, 1]).lower)


def test_resampling_plots_covers_the_truth_where_resampling_trees_does_not():
    rng, plots, covered = np.random.default_rng(0), np.arange(800) // 10, []
    for _ in range(200):
        first, second = rng.normal(size=(2, 80))[:, plots] + rng.normal(0, 0.5, (2, 800))
        found = [rmse_difference(0 * first, first, second, x, level=0.9, resamples=200) for x in (plots, None)]
        covered.append([not difference.is_clear for difference in found])
    by_plot, by_tree = np.mean(covered, axis=0)
    assert by_plot == pytest.approx(0.9, abs=0.06)
    assert by_tree < 0.7


@pytest.mark.parametrize("plots", [None, np.arange(60) % 7])
def test_row_order_changes_nothing(plots):
    columns = np.random.default_rng(0).normal(size=(3, 60))
    backwards = rmse_difference(*columns[:, ::-1], None if plots is None else plots[::-1])
    assert vars(backwards) == pytest.approx(vars(rmse_difference(*columns, plots)))
