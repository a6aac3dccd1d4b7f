"""Models on files that are worded or shaped otherwise than the one they came from."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from simulated import growth

import dendrofit as dn

OWN_WORDS = {"dbh": "DAP", "height": "HT", "plot": "Parcela"}


@pytest.fixture(scope="module")
def trees():
    return dn.example()


def test_a_formula_in_the_files_own_names_keeps_every_safeguard(trees):
    slipped = trees.assign(height=trees["height"].mask(trees.index == 0, 239))

    own = dn.fit(slipped.rename(columns=OWN_WORDS), "HT ~ 1.3 + a*DAP^b")

    assert own.summary() == dn.fit(slipped, "height ~ 1.3 + a*dbh^b").summary()


def test_own_names_in_other_units_are_refused(trees):
    feet = trees.assign(height=trees["height"] / 0.3048).rename(columns=OWN_WORDS)

    with pytest.raises(dn.ModelError, match="Write 'height'"):
        dn.fit(feet, "HT ~ 4.5 + a*DAP^b", height_unit="ft")


def test_numbered_classes_can_be_named_as_a_factor(trees):
    fit = dn.fit(trees.assign(site=trees["plot"] % 3), "naslund", covariates=["factor(site)"])

    assert sum(name.startswith("b.site[") for name in fit.parameters.index) == 2


def test_stand_variables_keep_the_convention_of_the_fit(trees):
    bare = trees.drop(columns="plot_area")
    per_plot, per_hectare = (dn.fit(table, "basal_area_power") for table in (bare, trees))

    assert_frame_equal(dn.predict(per_plot, trees).added, dn.predict(per_plot, bare).added)
    assert dn.predict(per_hectare, bare).added["height_predicted"].isna().all()
    assert any("--plot-area" in note for note in dn.predict(per_hectare, bare).notes)


def test_stand_variables_recognise_visits_and_usual_names(trees):
    twice = pd.concat([trees.assign(year=2010), trees.assign(year=2020)]).rename(columns=OWN_WORDS)

    np.testing.assert_allclose(
        dn.stand_variables(twice)["basal_area"], np.tile(dn.stand_variables(trees)["basal_area"], 2)
    )


def test_the_fitted_files_rows_are_not_taken_for_the_new_ones(trees):
    fit = dn.fit(trees.assign(height=trees["height"].mask(trees.index == 0, 239)), "naslund")

    assert [note[:12] for note in dn.predict(fit, trees).notes] == ["Of the model"]


def test_recurring_groups_calibrate_on_many_rows():
    trees = dn.example(truth=True).assign(height=lambda x: x["true_height"])
    fit = dn.Curve("naslund", random=[dn.Random(["b"], "species", recurring=True)]).fit(trees)

    assert_frame_equal(fit.calibrate(trees).predict(trees), fit.predict(trees))


def test_a_growth_model_takes_a_single_tree_and_numbers_that_restart():
    rings = growth(phi=0.5)
    nested, by_tree = dn.fit(rings, "growth_korf"), dn.fit(rings.query("plot == 1").drop(columns="plot"), "growth_korf")
    one = rings.query("plot == 2 and tree == 1")

    for fit in nested, by_tree:
        alone = dn.predict(fit, one.drop(columns="plot")).table["dbh_predicted"]
        np.testing.assert_allclose(alone, dn.predict(fit, rings).table["dbh_predicted"][one.index], atol=0.15)


@pytest.mark.parametrize("last_age", [15, 25])
def test_forecast_intervals_hold_on_real_rings_of_other_plots(shared, tmp_path, last_age):
    rings = pd.read_csv(shared / "data/growth_pine_patti.csv")
    new = rings[rings["plot"] % 2 == 0]
    dn.fit(rings.drop(new.index), "growth_korf").save(tmp_path / "model.json")
    later = new["age"] > last_age

    forecast = dn.predict(tmp_path / "model.json", new.assign(dbh=new["dbh"].mask(later))).table[later]

    assert 0.8 < new["dbh"][later].between(forecast["dbh_lower"], forecast["dbh_upper"]).mean() < 0.98


@pytest.mark.parametrize(
    "mistake",
    [
        lambda trees: dn.Curve(covariates=["species"]),
        lambda trees: dn.Curve(start=[1, 0.2]),
        lambda trees: dn.CorrectionFactor("richards"),
        lambda trees: dn.predict(dn.Curve(), trees),
        lambda trees: dn.published("naslund", [1.4, 0.18]),
        lambda trees: dn.impute(trees, level=None),
    ],
)
def test_a_wrong_kind_of_argument_is_explained(trees, mistake):
    with pytest.raises(dn.ModelError):
        mistake(trees)
