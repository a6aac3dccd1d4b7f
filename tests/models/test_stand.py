import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import dendrofit as dn


@pytest.fixture(scope="module")
def stand():
    return dn.example(seed=3, truth=True)


@pytest.fixture(scope="module")
def trees(stand):
    return stand.drop(columns="true_height")


def true_dominant_heights(stand):
    """Where the 100 thickest a hectare are a whole number of trees, with no tie for the last place."""
    found = {}
    for plot, trees in stand.sort_values("dbh", ascending=False).groupby("plot"):
        count = trees["plot_area"].iloc[0] / 100
        if count == int(count) < len(trees) and trees["dbh"].iloc[int(count)] < trees["dbh"].iloc[int(count) - 1]:
            found[plot] = trees["true_height"].head(int(count)).mean()
    return pd.Series(found)


def test_dominant_height_is_the_mean_of_the_thickest_when_all_are_measured(stand, trees):
    truth = true_dominant_heights(stand)

    plots = dn.stand_variables(trees.assign(height=stand["true_height"])).groupby("plot").first().loc[truth.index]

    assert len(truth) > 30
    np.testing.assert_allclose(plots["dominant_height"], truth)
    assert set(plots["dominant_height_rule"]) == {"measured"}


def test_the_plots_curve_stands_in_for_unmeasured_dominants(stand, trees):
    plots = dn.stand_variables(trees).groupby("plot").first()
    error = (plots["dominant_height"] - true_dominant_heights(stand)).dropna()

    assert abs(error.mean()) < 0.4
    assert error.std() < 1.3
    assert (plots["dominant_height"].isna() == plots["height"].isna()).all()
    assert (plots["dominant_height_rule"] == "none").sum() == plots["height"].isna().sum()


def test_the_users_dominant_height_comes_first(trees):
    table = dn.stand_variables(trees.assign(dominant_height=np.where(trees["plot"] == 1, 33.0, np.nan)))

    assert ((table["dominant_height"] == 33) == (table["dominant_height_rule"] == "given")).all()
    assert (table["dominant_height_rule"] == "given").sum() == (trees["plot"] == 1).sum()


def test_hidden_heights_do_not_reach_dominant_height(stand, trees):
    """Not even through a column that was derived before they were hidden."""
    fit = dn.fit(trees, "krumland_wensel")
    before_hiding = (dn.stand_variables(trees.assign(height=factor * stand["true_height"])) for factor in (1, 1.3))

    first, second = (fit.calibrate(table.assign(height=trees["height"])).predict(table) for table in before_hiding)

    assert_frame_equal(first, second)


def test_calibrating_on_the_measured_rows_alone_is_nearly_the_same(trees):
    table, fit = dn.stand_variables(trees), dn.fit(trees, "krumland_wensel")

    whole, part = (fit.calibrate(rows).predict(table)["estimate"] for rows in (table, table.dropna(subset="height")))

    assert (whole - part).abs().mean() < 0.1


def test_a_generalized_model_fills_every_tree_and_is_saved_whole(stand, trees, tmp_path):
    result = dn.impute(trees, "krumland_wensel")
    result.model.save(tmp_path / "model.json")
    filled = result.table[trees["height"].isna()]

    assert (
        0.84 < stand["true_height"][filled.index].between(filled["height_lower"], filled["height_upper"]).mean() < 0.95
    )
    assert filled.query("height_source == 'population'")["height_note"].str.contains("diameter alone").any()
    assert_frame_equal(dn.predict(tmp_path / "model.json", trees).table, result.table)


def test_a_trees_own_basal_area_is_not_taken_for_the_plots(trees):
    with pytest.raises(dn.DataError, match="varies within plots"):
        dn.fit(trees.assign(basal_area=trees["dbh"] ** 2), "basal_area_power")


def test_a_bare_curve_says_where_stand_variables_come_from(trees):
    with pytest.raises(dn.DataError, match="stand_variables"):
        dn.Curve("krumland_wensel").fit(trees)
