import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import dendrofit as dn

ADDED = [f"height_{name}" for name in ("filled", "predicted", "se", "lower", "upper", "source", "note")]


@pytest.fixture(scope="module")
def stand():
    return dn.example(seed=5, plots=150, truth=True)


@pytest.fixture(scope="module")
def trees(stand):
    return stand.drop(columns="true_height")


@pytest.fixture(scope="module")
def result(trees):
    return dn.impute(trees, "naslund")


def changed(trees, row, **values):
    trees = trees.copy()
    trees.loc[row, list(values)] = list(values.values())
    return trees


def fill(trees, **options):
    return dn.impute(trees, "naslund", validate=False, **options).table


def test_every_row_is_kept_and_labelled_by_source(trees, result):
    table = result.table
    sampled = trees.groupby("plot")["height"].transform("count") > 0

    assert_frame_equal(table[trees.columns], trees)
    assert list(table.columns[-7:]) == ADDED
    assert (table["height_filled"] == trees["height"])[trees["height"].notna()].all()
    expected = np.select([trees["height"].notna(), sampled], ["measured", "plot"], "population")
    assert table["height_source"].tolist() == expected.tolist()


@pytest.mark.parametrize(("source", "least", "most"), [("plot", 0.86, 0.94), ("population", 0.8, 0.97)])
def test_intervals_hold_the_true_heights(stand, result, source, least, most):
    table = result.table[result.table["height_source"] == source]

    held = stand["true_height"][table.index].between(table["height_lower"], table["height_upper"])

    assert least < held.mean() < most


def test_the_expected_error_is_the_true_error(stand, result):
    filled = stand["height"].isna()
    actual = np.sqrt(np.mean((result.table["height_filled"] - stand["true_height"])[filled] ** 2))

    assert result.expected_error == pytest.approx(actual, rel=0.12)


def test_validation_never_sees_the_heights_that_it_scores(trees, result):
    held_out = result.held_out
    own = result.table["height_predicted"].to_numpy()[held_out["row"]]

    for _, scored in held_out.assign(own=own).groupby("source"):
        assert (scored["height"] - scored["estimate"]).std() > 1.05 * (scored["height"] - scored["own"]).std()


def test_row_order_changes_nothing(trees, result):
    shuffled = dn.impute(trees.sample(frac=1, random_state=1), "naslund")

    assert_frame_equal(shuffled.table.sort_index(), result.table, atol=0.002)
    assert_frame_equal(shuffled.validation, result.validation, rtol=1e-3)


def test_results_are_in_the_files_units(trees, result):
    imperial = trees.assign(dbh=trees["dbh"] / 2.54, height=trees["height"] / 0.3048)

    other = dn.impute(imperial, "naslund", dbh_unit="in", height_unit="ft", breast_height=1.3)

    for name in ADDED[:5]:
        np.testing.assert_allclose(other.table[name] * 0.3048, result.table[name], atol=0.002)
    assert other.expected_error * 0.3048 == pytest.approx(result.expected_error, rel=1e-3)


def test_a_tree_without_a_diameter_keeps_its_row_and_gets_a_reason(trees):
    row = trees.index[trees["height"].isna()][0]

    tree = fill(changed(trees, row, dbh=np.nan)).loc[row]

    assert (tree["height_source"], tree["height_note"]) == ("none", "no diameter")
    assert tree[ADDED[:5]].isna().all()


@pytest.mark.parametrize(("column", "factor"), [("height", 10), ("height", 0.1), ("dbh", 10)])
def test_a_slipped_decimal_point_moves_no_other_tree(trees, column, factor):
    row = trees.index[trees["height"].notna() & (trees["dbh"] > 25)][3]
    slipped = changed(trees, row, **{column: factor * trees.loc[row, column]})

    table, without = fill(slipped), fill(changed(trees, row, height=np.nan))

    assert "set aside" in table.loc[row, "height_note"]
    assert table.loc[row, "height_filled"] == pytest.approx(slipped.loc[row, "height"])
    assert_frame_equal(table[ADDED].drop(row), without[ADDED].drop(row))


def test_heights_are_bounded_and_flagged_beyond_the_measured_diameters(trees):
    rows = trees.index[trees["height"].isna()][:2]

    giant, sapling = fill(changed(changed(trees, rows[0], dbh=900), rows[1], dbh=0.1)).loc[rows].itertuples()

    assert giant.height_filled < 1.5 * trees["height"].max()
    assert 1.3 <= sapling.height_lower <= sapling.height_filled < 2
    assert all("outside the fitted range" in tree.height_note for tree in (giant, sapling))


def test_each_visit_of_a_plot_has_its_own_curve(trees):
    later = trees.assign(year=2020, height=trees["height"] * 1.2)
    table = fill(pd.concat([trees.assign(year=2010), later], ignore_index=True))
    first, second = (visit[visit["height_source"] == "plot"] for _, visit in table.groupby("year"))

    assert np.mean(second["height_filled"].to_numpy() / first["height_filled"]) == pytest.approx(1.2, abs=0.04)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("heights", [3, 8])
def test_one_plot_with_few_heights_gets_heights_that_rise(seed, heights):
    rng = np.random.default_rng(seed)
    dbh = rng.uniform(15, 30, 30)
    plot = pd.DataFrame({"dbh": dbh, "height": np.where(np.arange(30) < heights, rng.normal(18, 2, 30), np.nan)})

    table = dn.impute(plot).table.sort_values("dbh")

    assert table["height_predicted"].is_monotonic_increasing
    assert table["height_predicted"].between(8, 35).all()
    assert set(table["height_source"]) == {"measured", "plot"}


def test_a_fallback_is_recorded(trees):
    result = dn.impute(trees[trees["plot"].isin(trees.dropna()["plot"].unique()[:3])], "naslund")

    assert result.model.spec.random == (dn.Random(["b"]),)
    assert any("only 3 groups" in note for note in result.notes)


def test_covariates_with_gaps_leave_no_tree_unfilled(trees, result):
    gappy = trees.assign(age=trees["age"].mask(trees["plot"] % 7 == 0))

    other = dn.impute(gappy, "naslund", covariates=["age", "species"])

    assert other.table["height_filled"].notna().all()
    assert other.expected_error < result.expected_error


def test_a_saved_model_fills_the_same_and_inherits_no_plot(trees, result, tmp_path):
    dn.fit(trees, "naslund").save(tmp_path / "model.json")

    assert_frame_equal(dn.predict(tmp_path / "model.json", trees).table, result.table)
    assert set(dn.predict(result.model, trees.drop(columns="height")).table["height_source"]) == {"population"}


def test_writing_never_replaces_the_input(trees, tmp_path):
    trees.to_csv(tmp_path / "trees.csv", index=False)

    with pytest.raises(dn.OutputError, match="also an input"):
        dn.impute(tmp_path / "trees.csv", "naslund", validate=False).write(tmp_path / "trees.csv")


def test_real_inventories_lose_few_trees_and_thicker_is_never_shorter(shared):
    for path in sorted((shared / "data").glob("hd_*.csv")):
        table = pd.read_csv(path)
        result = dn.impute(table.query("dead == 0") if "dead" in table else table, "naslund", validate=False)
        trees = result.inventory.trees.assign(predicted=result.table["height_predicted"]).sort_values("dbh")
        plots = [name for name in ("plot", "visit") if name in trees]

        assert result.screened.set_aside.sum() <= 0.01 * trees["height"].count(), path.name
        assert trees.groupby(plots)["predicted"].diff().min() >= 0, path.name


def test_measuring_only_dominant_trees_is_noted(stand, trees, result):
    thickest = trees.groupby("plot")["dbh"].rank(ascending=False) <= 3

    notes = dn.impute(trees.assign(height=stand["true_height"].where(thickest)), "naslund").notes

    assert any("than almost any measured" in note for note in notes)
    assert result.notes == ()


@pytest.mark.parametrize("model", ["auto", "stand", "network", "naslund"])
def test_height_cannot_be_its_own_covariate(model):
    with pytest.raises(dn.ModelError, match="height"):
        dn.impute(dn.example(plots=8), model, covariates=["height"])


def test_the_forests_coordinates_on_every_plot_change_no_held_out_figure():
    trees = dn.example(plots=10)

    placed = dn.impute(trees.assign(lat=45.0, lon=10.0), "naslund")

    pd.testing.assert_frame_equal(placed.validation, dn.impute(trees, "naslund").validation)
    assert "population" in placed.validation.index


def test_swapped_arguments_are_named():
    with pytest.raises(dn.DataError, match="not a list"):
        dn.impute(["naslund"])
