import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dendrofit import ModelError
from dendrofit.evaluation.ranks import relative_ranks

TABLE = pd.DataFrame({"rmse": [1, 2, 5], "bias": [-0.4, 0, 0.1], "fit_index": [0.9, 0.8, 0.5], "mae": 1}, list("abc"))


def test_ranks_by_hand():
    ranks = relative_ranks(TABLE)
    assert ranks.columns.tolist() == ["rmse", "mae", "bias", "fit_index", "sum", "rank"]
    expected = [[1, 1, 3, 1, 6, 2], [1.5, 1, 1, 1.5, 5, 1], [3, 1, 1.5, 3, 8.5, 3]]
    assert ranks.to_numpy() == pytest.approx(np.array(expected))


def test_a_failed_model_keeps_its_row_and_changes_no_other():
    ranks = relative_ranks(TABLE.reindex(list("abxc")))
    assert ranks.loc["x"].isna().all()
    assert ranks.drop("x").equals(relative_ranks(TABLE))
    assert relative_ranks(TABLE * np.nan).isna().all(axis=None)


def test_a_criterion_that_no_model_has_is_not_summed():
    assert relative_ranks(TABLE.assign(r=np.nan), ["rmse", "r"])["sum"].tolist() == [1, 1.5, 3]


@given(st.lists(st.integers(0, 50), min_size=1), st.integers(1, 9))
def test_ranks_ignore_units_and_keep_the_order(errors, unit):
    table = pd.DataFrame({"rmse": errors})
    ranks = relative_ranks(table)
    assert relative_ranks(unit * table + 1).to_numpy() == pytest.approx(ranks.to_numpy())
    assert ranks["rank"].tolist() == table["rmse"].rank(method="min").tolist()


@pytest.mark.parametrize("criteria", [["rsme"], ["coverage"], []])
def test_criteria_must_be_present_and_have_a_best(criteria):
    with pytest.raises(ModelError):
        relative_ranks(TABLE.assign(coverage=0.9), criteria)
