from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats

import dendrofit as dn
from dendrofit.workflows import drawing

VOLUME = {"volume": "0.00004*dbh^2*height"}


@pytest.fixture(scope="module")
def result():
    return dn.impute(dn.example(plots=24), "naslund", validate=False)


@pytest.fixture
def measured():
    """Two plots of 200 m², in which a tree stands for 50 a hectare and the two thickest are dominant."""
    trees = {"plot": [1, 1, 1, 2, 2], "dbh": [10.0, 20, 30, 20, 40], "height": [10.0, 16, 22, 18, 26]}
    return pd.DataFrame(trees).assign(plot_area=200)


def volumes(trees, height):
    return (0.00004 * trees["dbh"] ** 2 * height * 10_000 / trees["plot_area"]).groupby(trees["plot"]).sum()


def test_measured_plots_give_the_hand_sums_with_no_error(result, measured):
    plots = dn.predict(result.model, measured).summaries(VOLUME).plots

    expected = {
        "trees": [3, 2],
        "heights_measured": [3, 2],
        "stems_per_ha": [150, 100],
        "basal_area_per_ha": [50 * np.pi * 0.035, 50 * np.pi * 0.05],
        "mean_height": [16, 22],
        "lorey_height": [27_200 / 1400, 48_800 / 2000],
        "dominant_height": [19, 22],
        "volume_per_ha": [54.4, 97.6],
        "volume_per_ha_lower": [54.4, 97.6],
    }
    for name, values in expected.items():
        assert plots[name].tolist() == pytest.approx(values), name
    assert (plots.filter(like="_se") == 0).all(axis=None)


def test_a_measured_stand_has_the_textbook_sampling_error(result, measured):
    stand = dn.predict(result.model, measured).summaries(VOLUME).stands.iloc[0]

    assert stand["volume_per_ha"] == pytest.approx(76)
    assert stand["volume_per_ha_se"] == pytest.approx(stats.sem([54.4, 97.6]))
    assert stand["volume_per_ha_upper"] == pytest.approx(76 + stats.t.ppf(0.95, 1) * 21.6)
    assert stand["volume_per_ha_lower"] == 0
    assert stand["mean_height"] == pytest.approx(92 / 5)
    assert stand["mean_height_se"] == pytest.approx(abs(48 - 3 * 92 / 5) / 2.5)  # of a ratio


def test_visits_and_stands_are_never_pooled(result, measured):
    visits = pd.concat([measured.assign(year=2010), measured.assign(year=2020, height=measured["height"] + 1)])
    filled = dn.predict(result.model, visits.assign(owner=visits["plot"].map({1: "b", 2: "a"})))

    whole, owned = filled.summaries().stands, filled.summaries(stand="owner").stands

    assert whole["mean_height"].tolist() == pytest.approx([18.4, 19.4])
    assert owned["stand"].tolist() == ["a", "a", "b", "b"]
    assert owned["mean_height"].tolist() == [22, 23, 16, 17]
    assert owned["mean_height_se"].isna().all()
    assert set(owned["note"]) == {"one plot cannot give a sampling error"}


def test_a_usual_stand_column_is_found(result):
    trees = dn.example(plots=6)
    filled = dn.predict(result.model, trees.assign(compartment=trees["plot"] % 2))

    assert filled.summaries(draws=5).stands["plots"].tolist() == [3, 3]
    assert filled.summaries(draws=5, stand="").stands["plots"].tolist() == [6]


def test_without_areas_totals_are_per_plot(result, measured):
    summaries = dn.predict(result.model, measured.drop(columns="plot_area")).summaries(VOLUME)

    assert summaries.plots["volume_per_plot"].tolist() == pytest.approx([1.088, 1.952])
    assert not summaries.plots.columns.str.contains("per_ha").any()


def test_an_empty_plot_counts_and_an_unknown_one_does_not(result, measured):
    more = pd.DataFrame({"plot": [3, 4], "dbh": [np.nan, 20], "height": [np.nan, 15], "plot_area": [200, np.nan]})
    summaries = dn.predict(result.model, pd.concat([measured, more])).summaries(VOLUME)

    assert summaries.plots["volume_per_ha"].tolist() == pytest.approx([54.4, 97.6, 0, np.nan], nan_ok=True)
    assert summaries.plots["mean_height"][3] == 15
    assert summaries.stands["volume_per_ha"][0] == pytest.approx(152 / 3)
    assert "left out" in summaries.stands["note"][0]


def test_a_gap_in_a_column_blanks_its_plot_alone(result):
    trees = dn.example(plots=6).assign(density=0.5)
    trees.loc[1, "density"] = np.nan
    summaries = dn.predict(result.model, trees).summaries({"mass": "density*height"}, draws=20)

    assert summaries.plots["mass_per_ha"].isna().tolist() == [True] + [False] * 5
    assert summaries.plots["note"][0] == "a tree has no value for mass_per_ha"
    assert summaries.stands["mass_per_ha"][0] == pytest.approx(summaries.plots["mass_per_ha"].mean())
    assert summaries.stands["mass_per_ha_se"][0] > 0


def test_implausible_heights_are_replaced_and_diameters_left_out(result):
    trees = dn.example(plots=24)
    trees.loc[0, "height"], trees.loc[1, "dbh"], trees.loc[2, "dbh"] = 239.0, 2560.0, np.nan
    filled = dn.predict(result.model, trees)
    heights = trees["height"].mask(trees.index == 0).fillna(filled.table["height_predicted"])

    plot = filled.summaries(VOLUME, draws=20).plots.iloc[0]

    assert plot["volume_per_ha"] == pytest.approx(volumes(trees.drop(index=[1, 2]), heights)[1])
    assert plot["rows_left_out"] == 2
    assert filled.imputations(50).iloc[:2].max(axis=None) <= 2 * result.model.ranges["height"][1]


def test_dead_trees_are_left_out_and_broken_ones_keep_their_height(result, measured):
    filled = dn.predict(result.model, measured.assign(status=["dead", "broken", "live", "dead", "dead"]))

    plots = filled.summaries(VOLUME).plots

    assert plots["volume_per_ha"].tolist() == pytest.approx([52.4, 0])
    assert plots["rows_left_out"].tolist() == [1, 2]
    assert filled.imputations(1).iloc[:, 0].tolist() == measured["height"].tolist()


def test_estimates_allow_for_curvature_and_ignore_the_seed(result):
    table = result.table
    squares = table["height_filled"] ** 2 + table["height_se"].where(table["height"].isna(), 0) ** 2
    expected = (squares * 10_000 / table["plot_area"]).groupby(table["plot"]).sum()

    first, second = (result.summaries({"x": "height^2"}, draws=5, seed=seed).plots["x_per_ha"] for seed in (1, 2))

    assert first.tolist() == second.tolist() == pytest.approx(expected.tolist(), rel=1e-3)


def test_feet_and_inches(result, measured):
    feet = pd.DataFrame(
        {"plot": measured["plot"], "d_in": measured["dbh"] / 2.54, "ht_ft": measured["height"] / 0.3048}
    )
    filled = dn.predict(result.model, feet.assign(plot_area=200, ht_ft=feet["ht_ft"].mask(feet.index == 0)))

    plots = filled.summaries(VOLUME | {"own": "0.00004*(2.54*d_in)^2*0.3048*ht_ft"}, draws=20).plots

    assert plots["volume_per_ha"][1] == pytest.approx(97.6)
    assert plots["own_per_ha"].tolist() == pytest.approx(plots["volume_per_ha"].tolist())
    assert plots["mean_height"][1] == pytest.approx(22 / 0.3048)
    assert filled.imputations(200).iloc[0].mean() == pytest.approx(filled.table["height_filled"][0], rel=0.05)


def test_row_order_changes_nothing(result):
    trees = dn.example(plots=24)
    shuffled = dn.predict(result.model, trees.sample(frac=1, random_state=1))

    assert_frame_equal(shuffled.summaries(VOLUME, draws=20).plots, result.summaries(VOLUME, draws=20).plots)
    assert_frame_equal(shuffled.imputations(3).sort_index(), result.imputations(3), atol=0.002)


def test_imputations_spread_as_the_errors_say(result, monkeypatch):
    monkeypatch.setattr(drawing, "_CELLS", 100_000)  # several batches
    table, copies, summaries = result.table, result.imputations(600, seed=3), result.summaries(VOLUME)
    is_measured = table["height"].notna()
    drawn = copies.apply(lambda heights: volumes(table, heights))

    assert copies[is_measured].eq(table["height"][is_measured], axis=0).all(axis=None)
    assert not copies.T.duplicated().any()
    assert (copies.std(axis=1) / table["height_se"])[~is_measured].mean() == pytest.approx(1, abs=0.03)
    assert summaries.plots["volume_per_ha_se"].tolist() == pytest.approx(drawn.std(axis=1).tolist(), rel=0.15)
    beyond_sampling = summaries.stands["volume_per_ha_se"][0] ** 2 - stats.sem(summaries.plots["volume_per_ha"]) ** 2
    assert beyond_sampling == pytest.approx(drawn.mean().var(), rel=0.25)


@pytest.mark.parametrize(("room", "batches"), [(100, [40, 10]), (30, [30, 20])])
def test_many_trees_are_not_predicted_again_for_every_few_draws(room, batches, monkeypatch):
    trees, asked = dn.example(plots=8), []
    fit, simulate = dn.Curve("naslund").fit(trees), dn.CurveFit.simulate
    monkeypatch.setattr(drawing, "_CELLS", len(trees))
    monkeypatch.setattr(drawing, "MOST_DRAWN", room * len(trees))
    monkeypatch.setattr(dn.CurveFit, "simulate", lambda *given: asked.append(given[2]) or simulate(*given))

    assert len(list(drawing.joint_draws(fit, trees, 50, seed=0))) == 50
    assert asked == batches


def test_intervals_cover_plots_and_stands():
    forest = dn.example(0, plots=10_000, truth=True)
    true_mean, plots_held, stands_held = volumes(forest, forest["true_height"]).mean(), [], []
    for seed in range(1, 21):
        trees = dn.example(seed, truth=True)
        truth = volumes(trees, trees.pop("true_height")).to_numpy()
        filled = dn.impute(trees.assign(stand=trees["plot"] % 5), "naslund", validate=False)
        summaries = filled.summaries(VOLUME, draws=100, seed=seed)
        for table, true, held in (summaries.plots, truth, plots_held), (summaries.stands, true_mean, stands_held):
            table = table.sort_values("plot", key=pd.to_numeric) if "plot" in table else table
            held += list((table["volume_per_ha_lower"] <= true) & (true <= table["volume_per_ha_upper"]))

    assert 0.85 <= np.mean(plots_held) <= 0.95
    assert 0.82 <= np.mean(stands_held) <= 0.97


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"totals": {"v": "dbh^2*heigth"}}, "no column 'heigth' for the total 'v'. Did you mean 'height'"),
        ({"totals": {"v": "species*dbh"}}, "must hold numbers"),
        ({"totals": {"v": "dbh height"}}, "Cannot read"),
        ({"totals": {"stems": "1"}}, "another name"),
        ({"totals": "dbh"}, "a name and a formula"),
        ({"stand": "owner"}, "no column 'owner'"),
        ({"stand": "species"}, "several stands"),
        ({"draws": 1}, "at least 2"),
    ],
)
def test_mistakes_are_named(result, settings, message):
    with pytest.raises(dn.DendrofitError, match=message):
        result.summaries(**settings)


def test_the_summary_and_report_show_the_gain_and_the_totals():
    from dendrofit.reporting import imputation_report

    result = dn.impute(dn.example(plots=24).assign(owner="<b>Ann"), "naslund")
    result = replace(result, baseline=result.validation.assign(rmse=result.validation["rmse"] * [1.25, 0.8]))
    summaries = result.summaries({"<i>v": VOLUME["volume"]}, stand="owner", draws=20)

    html = imputation_report(result, summaries)

    assert result.gains == {"plot": "20% smaller", "population": "25% larger"}
    for text in "20% smaller", "25% larger", f"{result.baseline['rmse']['plot']:.2f} m":
        assert text in html
        assert text in result.summary()
    assert f">{summaries.stands['<i>v_per_ha'][0]:.0f} " in html
    assert "first 12 of 24" in html
    assert "<b>Ann" not in html
    assert "<i>" not in html
