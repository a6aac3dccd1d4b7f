"""Columns get the right role, unit and labels."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from dendrofit.errors import DataError
from dendrofit.inventory import example, read


def table(**columns):
    return pd.DataFrame(columns)


@pytest.mark.parametrize(
    "header",
    [
        "Plot No.,Tree ID,Species,D.B.H. (cm),Total Height [m]",
        "Parcela,Árvore,Espécie,DAP,Ht",
        "ID_Parcela,Nº de árbol,especie,dn,altura_total",
        "Probefläche,Baum-Nr,Baumart,BHD in cm,Höhe",
        "Placette,Arbre,Essence,Diamètre,Hauteur",
        "样地号,样木号,树种,胸径（cm）,树高/m",
    ],
)
def test_usual_names_in_six_languages(header):
    names = header.split(",")
    inventory = read(pd.DataFrame([[1, 2, "x", 20.0, 18.0]], columns=names))
    assert inventory.roles == dict(zip(["plot", "tree", "species", "dbh", "height"], names, strict=True))


@pytest.mark.parametrize("name", ["hd", "hm", "CBH", "HCB", "H/D", "d/D", "D2", "dmin", "h %", "height (crown)"])
def test_look_alikes_are_not_taken(name):
    assert read(pd.DataFrame({name: [10.0]})).roles == {}


def test_equal_candidates_need_a_choice_and_a_surer_name_does_not():
    trees = table(DBH=[20], DAP=[21], H=[5], altura=[18])
    with pytest.raises(DataError, match=r"'DBH' and 'DAP'.*--dbh"):
        read(trees)
    inventory = read(trees, dbh="dap")
    assert inventory.roles == {"dbh": "DAP", "height": "altura"}
    assert "not 'H'" in inventory.notes[0]


def test_a_missing_column_is_refused_with_the_columns_and_the_option():
    inventory = read(table(dbh=[20], size=[3]))
    inventory.require("dbh", "size")
    with pytest.raises(DataError, match=r"--height.*'dbh', 'size'"):
        inventory.require("dbh", "height")
    with pytest.raises(DataError, match=r"no column 'tall' for --height.*'dbh', 'size'"):
        read(inventory, height="tall")


@pytest.mark.parametrize("options", [{"dbh": "a", "girth": "b"}, {"dbh_unit": "ft"}, {"height": ["a", "b"]}])
def test_impossible_options_are_refused(options):
    with pytest.raises(DataError, match="--"):
        read(table(a=[20], b=[18]), **options)


@pytest.mark.parametrize(
    ("columns", "options", "dbh", "height"),
    [
        ({"dbh_mm": 254, "Height (dm)": 200}, {}, 25.4, 20),
        ({"DBH (in)": 10, "HTft": 100}, {}, 25.4, 30.48),
        ({"dbh": 10, "height": 100}, {"dbh_unit": "in", "height_unit": "ft"}, 25.4, 30.48),
        ({"CAP": 20 * np.pi, "h": 18}, {}, 20, 18),
        ({"u": 200 * np.pi, "h": 18}, {"girth": "u", "dbh_unit": "mm"}, 20, 18),
    ],
)
def test_trees_are_in_cm_and_m_and_the_original_columns_are_not(columns, options, dbh, height):
    inventory = read(pd.DataFrame([columns]), **options)
    assert inventory.trees.loc[0, ["dbh", "height"]].tolist() == pytest.approx([dbh, height])
    assert all(inventory[name][0] == value for name, value in columns.items() if name not in ("dbh", "height"))


def test_a_row_of_units_counts(saved):
    inventory = read(saved("dbh,height\nmm,dm\n200,180\n"))
    assert (inventory["dbh"][0], inventory["height"][0], inventory.metres_per_height_unit) == (20, 18, 0.1)


@pytest.mark.parametrize(("name", "value"), [("plot_area", 400), ("Plot area (ha)", 0.04), ("plot_area", 0.04)])
def test_plot_area_is_in_square_metres(name, value):
    assert read(pd.DataFrame({name: [value]}))["plot_area"][0] == pytest.approx(400)


@pytest.mark.parametrize(
    ("dbh", "height", "advice"),
    [
        (10, 1, "--dbh-unit mm --height-unit m"),
        (1, 10, "--dbh-unit cm --height-unit dm"),
        (10, 10, "--dbh-unit mm --height-unit dm"),
        (1 / 2.54, 1 / 0.3048, "--dbh-unit in --height-unit ft"),
        (0.01, 1, "--dbh-unit m --height-unit m"),
        (10, np.nan, "--dbh-unit mm"),
    ],
)
def test_values_in_other_units_are_refused_with_the_likely_unit(dbh, height, advice):
    trees = example(plots=10)
    trees = trees.assign(dbh=trees["dbh"] * dbh, height=trees["height"] * height)
    with pytest.raises(DataError, match=f"likely units are .*{advice}"):
        read(trees)
    assert "Check the units" in read(trees, dbh_unit="cm", height_unit="m").notes[0]


def test_extra_codes_mean_not_measured(saved):
    inventory = read(saved("dbh;height\n20;Dead\n21;99,9\n22;18\n"), missing=["dead", 99.9])
    np.testing.assert_equal(inventory["height"].to_numpy(), [np.nan, np.nan, 18])


def test_an_age_class_in_words_is_not_an_age():
    inventory = read(table(dbh=[20, 21], age=["old", "young"]))
    assert "age" not in inventory
    assert inventory["age_input"].tolist() == ["old", "young"]


def test_a_column_that_loses_its_name_stays_usable():
    inventory = read(table(height=[17.0], htre=[18.0]), height="htre")
    assert inventory.trees.loc[0].to_dict() == {"height": 18, "height_input": 17, "htre": 18}


def test_other_columns_are_numbers_where_that_loses_nothing(saved):
    inventory = read(saved("dbh;year;slope;code;remark\n20;2020;1,5;007;a\n21;2021;NA;8;3\n"))
    assert inventory["visit"].tolist() == ["2020", "2021"]
    assert inventory["year"].tolist() == [2020, 2021]
    np.testing.assert_equal(inventory["slope"].to_numpy(), [1.5, np.nan])
    assert inventory["code"].tolist() == ["007", "8"]


@pytest.mark.parametrize(
    "plots",
    [
        [7, None, 123456789012345],
        ["7", " ", "123456789012345"],
        ["7.0", "NA", 123456789012345],
        pd.array([7, None, 123456789012345], dtype="Int64"),
        pd.Categorical([7, None, 123456789012345]),
    ],
)
def test_labels_do_not_depend_on_their_type(plots):
    assert read(table(plot=plots))["plot"].fillna("none").tolist() == ["7", "none", "123456789012345"]


def test_plot_numbers_that_start_again_in_each_stand_are_kept_apart():
    trees = table(Stand=["A", "A", "B", "B"], Plot=[1, 2, 1, None])
    assert read(trees)["plot"].fillna("none").tolist() == ["A/1", "A/2", "B/1", "none"]
    assert read(trees).roles["plot"] == read(trees, plot="stand,plot").roles["plot"] == ("Stand", "Plot")
    assert read(trees[:2])["plot"].tolist() == ["1", "2"]
    assert '--plot "Stand,Plot"' in read(trees, plot="Plot").notes[0]


@given(st.lists(st.tuples(*[st.text("a/\\", min_size=1, max_size=3)] * 2), min_size=1, unique=True))
def test_combined_plot_labels_never_collide(pairs):
    assert read(pd.DataFrame(pairs, columns=["a", "b"]), plot=["a", "b"])["plot"].is_unique


def test_a_frame_keeps_its_index_and_is_left_alone():
    trees = pd.DataFrame({"DBH": [20, 0, 22], "plot": [1, 1, 2], 5: ["1", "2", "3"]}, index=[9, 3, 3])
    before = trees.copy()
    inventory = read(trees)
    assert_frame_equal(trees, before)
    trees.iloc[0, 0] = 99
    assert_frame_equal(inventory.table, before)
    assert inventory.trees.index.tolist() == [9, 3, 3]
    np.testing.assert_equal(inventory["dbh"].to_numpy(), [20, np.nan, 22])


def test_a_frame_may_be_empty():
    assert list(read(example(plots=1)[:0]).roles) == ["dbh", "height", "plot", "tree", "species", "age", "plot_area"]


def test_an_inventory_keeps_its_options_when_given_more():
    inventory = read(table(size=[200], tall=[18]), dbh="size", dbh_unit="mm")
    assert read(inventory) is read(inventory, height=None) is inventory
    assert read(inventory, height="tall").trees.loc[0, ["dbh", "height"]].tolist() == [20, 18]
