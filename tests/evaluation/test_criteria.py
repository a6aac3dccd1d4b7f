import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dendrofit import DataError
from dendrofit.evaluation.criteria import LABELS, by_class, criteria, diameter_classes, relative_error_classes

OBSERVED, PREDICTED = np.array([10.0, 12, 20, 22]), np.array([9.0, 13, 17, 21])  # errors 1, -1, 3, 1


def test_every_criterion_by_hand():
    found = criteria(
        OBSERVED, PREDICTED, plots=list("aabb"), parameters=2, inputs=3, lower=PREDICTED - 1, upper=PREDICTED + 2
    )
    r_squared = 88**2 / (104 * 80)
    assert list(found) == list(LABELS)
    assert found == pytest.approx(
        {
            "n": 4,
            "rmse": 3**0.5,
            "rmse_percent": 100 * 3**0.5 / 16,
            "mae": 1.5,
            "max_error": 3,
            "bias": 1,
            "bias_percent": 6.25,
            "error_variance": 8 / 3,
            "r": r_squared**0.5,
            "r_squared": r_squared,
            "adjusted_r_squared": 1 - (1 - r_squared) * 3 / 2,
            "fit_index": 1 - 12 / 104,
            "fit_index_within_plots": 1 - 12 / 4,
            "rmse_aic": 2 * np.log(3) + 6,
            "rmse_bic": 2 * np.log(3) + 3 * np.log(4),
            "coverage": 0.75,
            "interval_width": 3,
        }
    )


def test_the_published_aic_and_bic():
    found = criteria(np.full(963, 0.694232), np.zeros(963), inputs=3)
    assert (found["rmse_aic"], found["rmse_bic"]) == pytest.approx((-345.4465, -345.4465 + 14.6105), abs=2e-3)


def test_what_is_undefined_is_nan():
    found = criteria([0.1] * 3, [0.1] * 3, plots=[1, 1, 1], parameters=3, inputs=1)
    defined = {"n", "rmse", "rmse_percent", "mae", "max_error", "bias", "bias_percent", "error_variance"}
    assert set(pd.Series(found).dropna().index) == defined
    assert pd.Series(criteria([np.nan], [1.0])).dropna().to_dict() == {"n": 0}


def test_incomplete_pairs_are_left_out_and_unequal_columns_refused():
    found = criteria(pd.Series([None, *OBSERVED], dtype="Float64"), [5, *PREDICTED], plots=list("caabb"))
    assert (found["n"], found["fit_index_within_plots"]) == (4, -2)
    for predicted, plots in (PREDICTED[:3], None), (PREDICTED[:, None], None), (PREDICTED, [1]):
        with pytest.raises(DataError):
            criteria(OBSERVED, predicted, plots=plots)


@given(st.lists(st.integers(0, 4), min_size=4, max_size=4))
def test_weights_act_as_repeats(weights):
    plots = np.array([1, 1, 2, 2])
    weighted = criteria(OBSERVED, PREDICTED, plots=plots, weights=weights)
    repeated = criteria(OBSERVED.repeat(weights), PREDICTED.repeat(weights), plots=plots.repeat(weights))
    for key in LABELS.keys() - {"n", "error_variance"}:
        assert weighted[key] == pytest.approx(repeated[key], nan_ok=True)


def test_relative_error_classes():
    shares = relative_error_classes(OBSERVED, PREDICTED, edges=[0, 10])  # 10, -8.3, 15 and 4.5%
    assert shares.to_dict() == {"below 0%": 0.25, "0 to 10%": 0.25, "10% or more": 0.5}


def test_errors_by_diameter_class():
    classes = diameter_classes([100, 5, 109.9, 9], width=10)
    table = by_class(OBSERVED, PREDICTED, classes, lower=PREDICTED - 1, upper=PREDICTED + 2, inputs=1)
    assert table.index.tolist() == ["0–10", "100–110"]
    assert table[["n", "bias", "coverage"]].to_numpy().tolist() == [[2, 0, 1], [2, 2, 0.5]]


@given(st.lists(st.integers(1, 3000), min_size=1))
def test_diameter_classes_are_few_and_hold_their_trees(millimetres):
    dbh = np.array(millimetres) / 10
    classes = diameter_classes([*dbh, np.nan])
    edges = np.array([label.split("–") for label in classes[:-1]], dtype=float)

    assert len(classes.categories) <= 8
    assert pd.isna(classes[-1])
    assert ((edges[:, 0] <= dbh) & (dbh < edges[:, 1])).all()


def test_each_class_gets_the_criteria_of_its_own_trees():
    random = np.random.default_rng(0)
    observed, classes = random.normal(20, 4, 90), random.choice(["a", "b", "c", None], 90)
    predicted, weights, plots = observed + random.normal(0, 1, 90), random.integers(0, 3, 90), np.arange(90) % 4
    observed[:3] = np.nan

    table = by_class(observed, predicted, classes, weights=weights, plots=plots, parameters=2, inputs=1)

    assert table.index.tolist() == ["a", "b", "c"]
    for name, row in table.iterrows():
        own = classes == name
        alone = criteria(observed[own], predicted[own], weights=weights[own], plots=plots[own], parameters=2, inputs=1)
        assert row.to_dict() == pytest.approx(alone, nan_ok=True)
