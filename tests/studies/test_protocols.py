import numpy as np
import pandas as pd
import pytest

import dendrofit as dn
from dendrofit.studies.climate_networks import LAYOUTS, VARIABLES
from dendrofit.studies.deep_grid import CRITERIA, DEPTHS, WIDTHS
from dendrofit.studies.sample import Sample

QUICK = {"quick": True, "workers": 1}
SLOPES = {"ridge": -0.15, "middle": 0.0, "valley": 0.15}


def stands(plots=24, size=12):
    """Heights of 1.3 + (1.2 + slope effect)·dbh^0.8, with a little noise."""
    rng, plot = np.random.default_rng(1), np.arange(plots).repeat(size)
    slope = np.array(list(SLOPES))[plot % 3]
    dbh = rng.uniform(8, 20, plots)[plot] * rng.uniform(0.6, 1.5, len(plot))
    height = 1.3 + (1.2 + np.array([SLOPES[x] for x in slope])) * dbh**0.8 + rng.normal(0, 0.3, len(plot))
    return pd.DataFrame({"plot": plot, "slope_position": slope, "dbh": dbh, "height": height, "plot_area": 400.0})


def rings(trees=24):
    rng = np.random.default_rng(1)
    tree, age = np.arange(trees).repeat(12), np.tile(np.arange(3, 39, 3), trees)
    size = (40 + rng.normal(0, 5, trees)[tree // 4] + rng.normal(0, 1, trees)[tree]) * np.exp(-6 * age**-0.7)
    return pd.DataFrame({"plot": tree // 4, "tree": tree % 4, "age": age, "dbh": size + rng.normal(0, 0.1, len(age))})


def test_the_printed_larch_model_predicts_as_its_formula_says():
    new = pd.DataFrame({"dbh": [5.7, 12.4, 26.1], "basal_area": [1.35, 15.44, 32.56], "slope_position": "ridge"})

    predicted = dn.studies.larch_model().predict(new)

    assert predicted["estimate"].tolist() == pytest.approx(
        1.3 + (1.2306873 + 0.003415 * new.basal_area) * new.dbh**0.8759386
    )
    of_effects = 4.60513e-6 - 2 * 1.22332e-6 * new.basal_area + 4.4662e-7 * new.basal_area**2
    variance = 1.234501**2 * np.exp(-0.04903804 * new.dbh) + of_effects * new.dbh ** (2 * 0.8759386)
    assert predicted["se"].tolist() == pytest.approx(np.sqrt(variance), rel=1e-3)


def test_a_split_keeps_plots_whole_and_samples_are_nested():
    sample = Sample.of(dn.read(stands(20)), "height", ["dbh", "plot"], dn.HoldOutPlots(0.3), 0, 1)

    assert sample.held.mean() == pytest.approx(0.3)
    assert not set(sample.fitting["plot"]) & set(sample.rows["plot"][sample.held])
    assert set(sample.choose(dn.RandomTrees(1)).index) < set(sample.choose(dn.RandomTrees(3)).index)


def test_two_layer_search_finds_the_slope_effects():
    study = dn.studies.two_layer_search(stands(), **QUICK)

    mixed, trials = study.models["mixed"], study.tables["networks"]
    assert mixed.parameters.loc["c", "estimate"] == pytest.approx(0.8, abs=0.03)
    assert mixed.random_effects["slope_position"].iloc[:, 0].sort_values().index.tolist() == list(SLOPES)
    coarse = trials[trials["stage"] == 1]
    assert coarse["activations"].nunique() == 4
    assert set(coarse["first_layer"]) == {3}  # √(3 + 1) + 1
    assert set(trials["first_layer"]) == {2, 3, 4}
    assert len(study.tables["variance_functions"]) == 3
    assert "basal_area" in study.parts["equations"].text
    assert study.tables["outcome"].loc["mixed"].iloc[1:].tolist() == pytest.approx([0.3] * 3, abs=0.06)


def test_plot_means_give_one_record_a_plot_and_need_no_group():
    study = dn.studies.two_layer_search(stands(48, 5).assign(slope_position="flat"), plot_means=True, **QUICK)

    assert study.tables["data"].xs("height", level="variable")["count"].tolist() == [36, 12]
    assert any("no random effects" in note for note in study.notes)


def test_calibration_helps_and_every_model_is_scored_on_the_same_trees():
    study = dn.studies.calibration(stands(), **QUICK)

    accuracy = study.tables["accuracy"].loc["validation"]
    assert accuracy["n"].tolist() == [84] * 11
    assert accuracy.loc["mixed (3)", "rmse"] < 0.6 * accuracy.loc["mixed (0)", "rmse"]
    assert accuracy.loc["fixed (3)", "rmse"] < 0.6 * accuracy.loc["fixed (0)", "rmse"]
    assert study.models["mixed"].spec.random[0].covariance == "diagonal"
    assert [design.count for design in study.comparison.designs] == [0, 1, 2, 3]
    assert study.tables["networks"].query("chosen")["trainer"].tolist() == ["Levenberg-Marquardt", "Rprop"]
    assert study.tables["sensitivity"].loc["dbh"].min() > 1


def test_the_deep_grid_ranks_on_the_papers_criteria():
    study = dn.studies.deep_grid(stands(), **QUICK)

    assert (len(DEPTHS) * len(WIDTHS), len(CRITERIA)) == (80, 10)
    fitting, networks = study.tables["criteria"].loc["fitting"], study.tables["networks"]
    assert fitting["rmse_aic"].tolist() == pytest.approx(fitting["n"] * np.log(fitting["rmse"]) + 2 * 3)
    assert study.tables["ranks"]["rmse"].agg(["min", "max"]).tolist() == pytest.approx([1, 8])
    assert study.tables["by_depth"].loc[3, "rmse"] == pytest.approx(networks.loc[["3 × 10", "3 × 20"], "rmse"].mean())
    assert networks["rank_sum"].idxmin() in study.models
    assert study.tables["equivalence"].loc["least squares", "intercept_equivalent"]
    assert "every 32 rows" in study.departures[0]


def test_growth_recovers_korf_and_gains_from_a_plots_other_trees():
    study = dn.studies.diameter_growth(rings(), **QUICK)

    accuracy = study.tables["accuracy"].loc["validation"]
    assert len(study.tables["equations"]) == 5
    assert study.models["nested"].parameters["estimate"].tolist() == pytest.approx([40, 6, 0.7], rel=0.15)
    assert set(accuracy["n"]) == {6 * 12}
    errors = accuracy.loc[["nested, own rows", "nested, 2 of its plot", "nested, fixed effects"], "rmse"]
    assert errors.is_monotonic_increasing
    tested = study.tables["error_structures"].query("by == 'plot'").sort_values("df")
    assert tested["likelihood_ratio"].iloc[-1] == pytest.approx(
        tested["minus_2ll"].iloc[0] - tested["minus_2ll"].iloc[-1]
    )


def test_growth_without_plots_averages_cores_and_says_so():
    trees = rings(12).assign(tree=lambda x: 4 * x["plot"] + x["tree"]).drop(columns="plot")

    study = dn.studies.diameter_growth(pd.concat([trees.assign(core=1), trees.assign(core=2)]), **QUICK)

    assert list(study.models) == ["least squares", "by tree"]
    assert study.tables["data"].xs("dbh", level="variable")["count"].sum() == len(trees)
    assert any("averaged" in note for note in study.notes)


def test_climate_networks_have_the_papers_weights():
    trees, rng = stands(), np.random.default_rng(2)
    trees = trees.assign(**{name: rng.uniform(5, 20, 24)[trees["plot"]] for name in ("age", *VARIABLES)})

    study = dn.studies.climate_networks(trees, **QUICK)

    assert (len(LAYOUTS), len(VARIABLES)) == (8, 21)
    weights = study.tables["training"].query("layout == '10:10' and activation == 'tanh'")["weights"]
    assert weights.tolist() == [141, 151, 361]  # ten fewer than in print, which has an undeclared input
    assert study.tables["data"].loc[("validation", "height"), "count"] == round(0.3 * len(trees))


def test_covariates_are_named_as_elsewhere_and_networks_have_the_file_s_breast_height():
    trees = stands(10).assign(soil=lambda x: x["plot"] % 3, dbh=lambda x: x["dbh"] / 2.54)

    study = dn.studies.climate_networks(trees, covariates="factor(soil)", dbh_unit="in", height_unit="m", **QUICK)

    spec = study.models["with covariates"].spec
    assert (spec.inputs, spec.breast_height) == (("dbh", dn.Factor("soil")), 1.37)


def test_a_batch_size_of_one_is_no_departure_and_missing_sets_are_noted():
    study = dn.studies.climate_networks(stands(10, 5)[["dbh", "height"]], batch_size=1, **QUICK)

    assert study.models["diameter"].training["batch_size"].tolist() == [1]
    assert not any("batch" in departure for departure in study.departures)
    assert sum("left out" in note for note in study.notes) == 2
