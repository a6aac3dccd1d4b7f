import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import dendrofit as dn
from dendrofit.models.averaged import AveragedFit


@pytest.fixture(scope="module")
def stand():
    return dn.example(seed=4, plots=200, truth=True)


@pytest.fixture(scope="module")
def trees(stand):
    return dn.stand_variables(stand.drop(columns="true_height"))


@pytest.fixture(scope="module")
def fit(trees):
    return dn.StandModel().fit(trees)


def errors(model, trees, truth):
    predicted = model.calibrate(trees).predict(trees).assign(truth=truth)[trees["height"].isna()]
    return (predicted["truth"] - predicted["estimate"]).pow(2).groupby(predicted["source"]).mean() ** 0.5


def test_it_beats_the_mixed_curve_with_and_without_heights(stand, trees, fit):
    ratios = errors(fit, trees, stand["true_height"]) / errors(dn.fit(trees, "naslund"), trees, stand["true_height"])

    assert (ratios < 0.9).all()


def test_intervals_hold(stand, trees, fit):
    predicted = fit.calibrate(trees).predict(trees)[trees["height"].isna()]

    held = stand["true_height"][predicted.index].between(predicted["lower"], predicted["upper"])

    assert held.groupby(predicted["source"]).mean().between(0.85, 0.95).all()


def test_draws_have_the_predicted_mean_and_error_and_share_a_plots(trees, fit):
    some = trees[trees["plot"] <= 12]
    local = fit.calibrate(some)
    predicted, draws = local.predict(some), local.simulate(some, 4000, seed=1)
    bare = some["plot"][predicted["source"] == "population"]
    correlations = np.corrcoef(draws.loc[bare.index])

    np.testing.assert_allclose(draws.mean(axis=1), predicted["estimate"], rtol=0.02)
    np.testing.assert_allclose(draws.std(axis=1), predicted["se"], rtol=0.08)
    assert correlations[bare.to_numpy()[:, None] == bare.to_numpy()].min() > 0.1


@settings(max_examples=20)
@given(st.lists(st.floats(1.3, 45), min_size=1, max_size=6), st.sampled_from(["Picea abies", "Taxus"]), st.booleans())
def test_whatever_was_measured_heights_behave_like_trees(trees, fit, heights, species, is_averaged):
    if is_averaged:
        fit = AveragedFit(fit, (dn.published("trorey", {"a": 0, "b": 2, "c": -0.04}),), np.array([[0.4, 0.4]]))
    plot = trees[trees["plot"] == 1].assign(species=species)
    grid = plot.iloc[[0] * 200].assign(dbh=np.geomspace(0.01, 1000, 200))

    predicted = fit.calibrate(plot.head(len(heights)).assign(height=heights)).predict(grid)

    assert predicted["estimate"].diff().min() >= -1e-9
    assert 1.3 <= predicted["lower"].min() <= predicted["estimate"].iloc[0] < 1.5
    assert predicted["estimate"].max() <= 2 * trees["height"].max() + 1e-9
    assert predicted["extrapolated"].iloc[[0, -1]].all()


def test_an_unseen_species_lies_among_the_others_and_is_noted(trees, fit):
    tree = trees.iloc[[0] * 5].assign(species=[*trees["species"].unique(), "Taxus"])

    predicted = fit.predict(tree)

    assert predicted["estimate"][:4].min() < predicted["estimate"].iloc[4] < predicted["estimate"][:4].max()
    assert predicted["note"].str.contains("unknown").tolist() == [False] * 4 + [True]


@pytest.mark.parametrize("link", ["visit", "coordinates"])
def test_an_earlier_visit_informs_a_later_one(stand, link):
    """The later visit has no heights at all in half of the plots."""
    rng = np.random.default_rng(1)
    site = rng.lognormal(0, 0.12, 201)[stand["plot"]]
    first = stand.assign(visit=1, height=stand["height"] * site, true_height=stand["true_height"] * site)
    second = first.assign(visit=2, dbh=first["dbh"] * 1.05, true_height=first["true_height"] * 1.03)
    second["height"] = second["true_height"].where(first["height"].notna() & (first["plot"] % 2 == 0))
    both = pd.concat([first, second], ignore_index=True)
    apart = both.assign(plot=both["plot"] + 1000 * both["visit"]).drop(columns="visit")
    lat, lon = rng.uniform(0, 1, (2, 201))[:, both["plot"]]
    linked = both if link == "visit" else apart.assign(lat=lat, lon=lon)

    with_link, without = (errors(dn.StandModel().fit(x), x, both["true_height"]) for x in (linked, apart))

    assert with_link["population"] < 0.85 * without["population"]


def test_a_column_known_only_for_measured_trees_is_left_out(trees):
    cored = trees.assign(age=trees["height"] * 3)

    fit = dn.StandModel().fit(cored)

    assert "'age' was not used" in fit.notes[0]
    assert_frame_equal(fit.predict(cored), dn.StandModel().fit(trees.drop(columns="age")).predict(trees))


def test_an_unnamed_column_is_never_an_input(stand, trees, fit):
    assert_frame_equal(
        dn.StandModel().fit(trees.assign(volume=stand["true_height"])).predict(trees), fit.predict(trees)
    )


def test_a_large_table_is_learnt_in_batches_to_the_same_end(trees, fit, monkeypatch):
    monkeypatch.setattr("dendrofit.models.stand_model.specification._LEARNING_ROWS", 800)
    monkeypatch.setattr("dendrofit.models.stand_model.specification._BATCH_ROWS", 300)

    difference = dn.StandModel().fit(trees).predict(trees)["estimate"] - fit.predict(trees)["estimate"]

    assert 0 < difference.abs().mean() < 0.05


def test_an_average_is_saved_whole(trees, fit, tmp_path):
    network, weights = dn.Network(["dbh", "species"]).fit(trees), np.array([[0.2, 0.0]])
    averaged = AveragedFit(fit, (network,), weights).calibrate(trees)
    averaged.save(tmp_path / "model.json")
    own, other = (model.calibrate(trees).predict(trees) for model in (fit, network))

    predicted = dn.load(tmp_path / "model.json").predict(trees)

    assert_frame_equal(predicted, averaged.predict(trees))
    expected = own["estimate"] + 0.2 * (own["source"] == "plot") * (other["estimate"] - own["estimate"])
    np.testing.assert_allclose(predicted["estimate"], expected, atol=0.1)
