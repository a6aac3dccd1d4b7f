import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import dendrofit as dn
from dendrofit.workflows.auto import _shares


@pytest.fixture(scope="module")
def result():
    return dn.impute(dn.example())


def test_validation_shows_the_gain_over_the_plain_curve_on_the_same_trees(result):
    assert_frame_equal(result.baseline, dn.impute(dn.example(), "naslund").validation)
    assert (result.validation["trees"] == result.baseline["trees"]).all()
    assert (result.validation["rmse"] < 0.95 * result.baseline["rmse"]).all()


def test_row_order_changes_nothing(result):
    backwards = dn.impute(dn.example()[::-1])

    assert_frame_equal(backwards.table[::-1], result.table, atol=0.002)


def test_a_saved_model_needs_no_column_that_was_not_asked_for(result, tmp_path):
    result.model.save(tmp_path / "model.json")

    table = dn.predict(tmp_path / "model.json", dn.example(seed=2)[["plot", "dbh", "height", "plot_area"]]).table

    assert table["height_filled"].between(1.3, 45).all()


def test_another_model_gets_a_share_only_for_a_gain_beyond_chance():
    rng, plots = np.random.default_rng(1), np.arange(2000) // 20
    errors, noise = rng.normal(size=(2, 2000))

    assert _shares(errors, np.array([0.3 * noise, noise - errors / 5]), plots).tolist() == [0, 0]
    assert _shares(errors, np.array([0.3 * noise, errors + rng.normal(size=2000)]), plots).tolist() == [0, 0.4]
