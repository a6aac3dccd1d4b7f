import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dendrofit.errors import DataError
from dendrofit.inventory import DIAMETER_VARIABLES, diameter_variables, dominant_weights, plot_codes, read, tree_weights

NAN = math.nan
TREES = st.lists(
    st.tuples(st.sampled_from(["a", "b", None]), st.sampled_from([NAN, 5, 12.5, 20, 31, 60]), st.floats(0.5, 150)),
    max_size=25,
)


def slowly(trees, plot, dbh):
    if plot is None:
        return [NAN] * 6
    stand = sorted(((d, w) for p, d, w in trees if p == plot and d > 0), reverse=True)
    if not stand:
        return [0, 0, NAN, NAN, NAN, NAN]
    stems, taken, squares = sum(w for _, w in stand), 0, 0
    for d, w in stand:
        part = min(w, 100 - taken)
        taken, squares = taken + part, squares + part * d * d
    area = sum(w * math.pi * (d / 200) ** 2 for d, w in stand)
    larger = sum(w * math.pi * (d / 200) ** 2 for d, w in stand if d > dbh) if dbh > 0 else NAN
    lower = np.quantile([d for d, _ in stand], 0.1)
    return [stems, area, larger, 200 * math.sqrt(area / stems / math.pi), math.sqrt(squares / taken), lower]


@given(TREES, st.randoms(use_true_random=False))
def test_variables_match_a_slow_loop_in_any_row_order(trees, random):
    frame = pd.DataFrame(trees, columns=["plot", "dbh", "expansion"])
    shuffled = frame.iloc[random.sample(range(len(frame)), len(frame))]
    found, _ = diameter_variables(shuffled)
    assert tuple(found) == DIAMETER_VARIABLES
    expected = np.reshape([slowly(trees, plot, dbh) for plot, dbh, _ in trees], (-1, 6))
    assert_allclose(found.sort_index(), expected, atol=1e-9)
    assert_allclose(dominant_weights(shuffled), dominant_weights(frame)[shuffled.index], atol=1e-9)


def test_plot_codes():
    frame = pd.DataFrame({"plot": [7, "7", 7.0, " ", 8, 8], "visit": [1, 1, 2, 1, None, 1]})
    assert plot_codes(frame).tolist() == [0, 0, 1, -1, -1, 2]
    assert plot_codes(frame[[]]).tolist() == [0] * 6


def test_ties_share_the_last_dominant_places():
    frame = pd.DataFrame({"dbh": [30, 40, 30, 10, NAN], "plot_area": 250})
    assert_allclose(dominant_weights(frame), [30, 40, 30, 0, 0])
    assert tree_weights(frame)[1] is None


def test_plots_of_unknown_size_take_the_thickest_fifth():
    frame = pd.DataFrame({"dbh": [10, 20, 30, 40, 50, 60, 70]})
    assert_allclose(dominant_weights(frame), [0, 0, 0, 0, 0, 0.4, 1])
    found, notes = diameter_variables(frame)
    assert found["stems"][0] == 7
    assert "per-plot values" in notes[0]


def test_gaps_in_the_weights():
    frame = pd.DataFrame(
        {
            "plot": [1, 1, 1, 1, 2, 2, 3, 3],
            "dbh": [10, 45, 12, 50, NAN, 20, 30, 40],
            "expansion": [100, NAN, NAN, 5, NAN, NAN, NAN, NAN],
            "plot_area": [NAN, NAN, NAN, 100, 400, NAN, NAN, NAN],
        }
    )
    weights, note = tree_weights(frame)
    assert_allclose(weights, [100, 5, 100, 5, 0, 25, NAN, NAN])
    assert "(3)" in note
    assert "(1)" in note
    assert_allclose(diameter_variables(frame)[0].iloc[-1], [NAN, NAN, NAN, 1250**0.5, 40, 31])


def test_spati_agrees_with_its_own_stand_values(shared):
    trees = read(shared / "data/hd_finland_pine_spati.csv").trees
    found, _ = diameter_variables(trees)
    # In the other plots, the published density counts more trees than the file lists.
    complete = np.isclose(found["stems"], trees["stand_density"], rtol=1e-4)
    assert trees["plot"][complete].nunique() == 29
    assert (found["stems"] < trees["stand_density"])[~complete].all()
    assert_allclose(found["basal_area"][complete], trees["basal_area"][complete], rtol=1e-3)


@pytest.mark.parametrize(
    "name", ["dominant_height", "hdom", "Top height", "H0", "Oberhöhe", "altura dominante", "优势高"]
)
def test_own_dominant_height(name):
    trees = read(pd.DataFrame({"dbh": 20, name: [200, 0, -1, NAN]}), height_unit="dm").trees
    assert "height" not in trees
    assert_allclose(trees["dominant_height"], [20, NAN, NAN, NAN])


def test_own_stand_values_are_converted():
    columns = {"dbh_in": 10, "height_ft": 50, "hdom (m)": 21, "mean_height": 60, "dominant_dbh": 20}
    trees = read(pd.DataFrame([columns | {"quadratic_mean_dbh": 0}])).trees
    names = ["dominant_height", "mean_height", "dominant_dbh", "quadratic_mean_dbh"]
    assert_allclose(trees.loc[0, names], [21, 18.288, 50.8, NAN])


@pytest.mark.parametrize("columns", [{"hdom": ""}, {"hdom": 20, "top height": 21}, {"hdom": ["20", "21", "tall"]}])
def test_a_useless_dominant_height_does_not_stop_the_reading(columns):
    trees = read(pd.DataFrame({"dbh": [20, 21, 22]} | columns)).trees
    assert "dominant_height" not in trees or trees["dominant_height"].isna().all()


def test_a_named_dominant_height_must_hold_numbers():
    with pytest.raises(DataError, match="tall"):
        read(pd.DataFrame({"dbh": [20], "x": ["tall"]}), dominant_height="x")
