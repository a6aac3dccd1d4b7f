"""Habits of field sheets, which must read as the clean table does."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import dendrofit as dn
from dendrofit.inventory import plot_codes

TREES = dn.example(plots=8)
IS_FIRST = TREES["tree"] == 1


@pytest.mark.parametrize(
    "changes",
    [
        {"year": np.nan},
        {"year": np.where(IS_FIRST, 2020, np.nan)},
        {"year": np.where(TREES["plot"] > 2, 2020, np.nan)},
        {"plot": TREES["plot"].where(IS_FIRST)},
        {"plot": (TREES["plot"] % 4).where(IS_FIRST), "stand": (TREES["plot"] // 4).where(IS_FIRST)},
        {"plot": (TREES["plot"] // 2).where(IS_FIRST), "year": (2020 + TREES["plot"] % 2).where(IS_FIRST)},
    ],
)
def test_blank_labels_part_no_tree_from_its_plot(changes):
    sheet = TREES.assign(**changes)
    inventory = dn.read(sheet)
    assert plot_codes(inventory.trees).tolist() == (TREES["plot"] - 1).tolist()
    assert_frame_equal(inventory.table, sheet)


def test_plots_known_for_only_some_trees_are_not_filled_down():
    assert dn.read(TREES.assign(plot=TREES["plot"].where(TREES["tree"] % 3 == 1)))["plot"].isna().mean() > 0.6


def test_a_blank_among_several_visits_stays_unknown():
    visits = dn.read(pd.DataFrame({"plot": 1, "year": [2010, 2020, None], "dbh": 20.0}))["visit"]
    assert visits.isna().tolist() == [False, False, True]


def test_a_streamed_file_needs_the_plot_on_every_row(tmp_path):
    TREES.assign(plot=TREES["plot"].where(IS_FIRST)).to_csv(tmp_path / "trees.csv", index=False)
    with pytest.raises(dn.DataError, match="Write the plot on every tree's row"):
        dn.impute_file(tmp_path / "trees.csv", tmp_path / "out.csv")


@pytest.mark.parametrize("label", ["plot", "tree"])
def test_subtotals_are_not_trees(label):
    means = TREES.groupby("plot", as_index=False)[["dbh", "height"]].mean().set_axis(TREES.index[IS_FIRST] - 0.5)
    sheet = pd.concat([TREES, means.assign(**{label: "Mean"})]).sort_index()
    inventory = dn.read(sheet)
    assert inventory["dbh"].dropna().tolist() == TREES["dbh"].tolist()
    assert inventory["plot"].nunique() == 8


def test_a_plot_may_be_called_media():
    assert dn.read(pd.DataFrame({"plot": ["Alta", "Media", "Baja"], "dbh": 20.0}))["dbh"].count() == 3


def test_several_missing_codes_are_listed_with_commas(tmp_path):
    (tmp_path / "trees.csv").write_text("dbh;height\n20,5;88\n21;99\n22;18\n")
    assert dn.read(tmp_path / "trees.csv", missing="88, 99")["height"].count() == 1
    assert dn.read(pd.DataFrame({"dbh": 20.0, "height": [88, 99, 18]}), missing="88,99")["height"].count() == 1
    with pytest.raises(dn.DataError, match="one code or two"):
        dn.read(tmp_path / "trees.csv", missing="88,99")


def test_text_in_an_age_that_nobody_asked_for_is_a_gap():
    sheet = TREES.assign(age=TREES["age"].astype(str).mask(TREES["plot"] == 2, "40-60"))
    assert dn.read(sheet)["age"].isna().equals(TREES["plot"] == 2)
    with pytest.raises(dn.DataError, match="'40-60'"):
        dn.read(sheet, age="age")


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: dn.impute(TREES, seed=-1),
        lambda: dn.impute(TREES, covariate=["age"]),
        lambda: dn.check(TREES, breast_height=130),
        lambda: dn.sensitivity(dn.fit(TREES, "naslund"), TREES),
    ],
)
def test_a_mistaken_argument_is_explained(mistake):
    with pytest.raises(dn.DendrofitError):
        mistake()
