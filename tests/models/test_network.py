import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from simulated import inventory, mixed_stands

import dendrofit as dn
from dendrofit.models import network
from dendrofit.models.terms import MOST_COEFFICIENTS


def rmse(fit, trees):
    return np.sqrt(np.mean((trees["height"] - fit.predict(trees)["estimate"]) ** 2))


@pytest.fixture(scope="module")
def fit():
    return dn.Network(["dbh"], (4,), restarts=5).fit(inventory(200, power=0.5), seed=1)


@pytest.mark.parametrize("trainer", ["auto", "lm", "rprop", "lbfgs", "adadelta", "adam"])
def test_every_trainer_comes_near_the_true_curve(trainer):
    trees, new = inventory(100), inventory(100, seed=2)

    fitted = dn.Network(["dbh"], (4,), trainer=trainer).fit(trees, seed=1)

    assert rmse(fitted, new) < 1.05 * rmse(dn.Curve("naslund").fit(trees), new)


@pytest.mark.parametrize("count", [0, 1, 4])
def test_intervals_hold_in_new_plots(fit, count):
    new = inventory(600, seed=2, power=0.5)
    scored = new[new.index % 12 >= count]

    predicted = fit.calibrate(new.drop(scored.index)).predict(scored)

    assert 0.86 < scored["height"].between(predicted["lower"], predicted["upper"]).mean() < 0.94


def test_calibration_is_the_shrunken_mean_residual(fit):
    plot = inventory(1, 5, seed=3)
    mean, errors = fit.predict(plot)["estimate"], fit.errors
    scale = mean**errors.power
    effect = ((plot["height"] - mean) / scale)[:3].sum() / (3 + errors.within / errors.between)

    calibrated = fit.calibrate(plot[:3]).predict(plot)

    np.testing.assert_allclose(calibrated["estimate"], mean + scale * effect)
    assert set(calibrated["source"]) == {"plot"}


def test_whole_plots_are_held_out_and_scaling_never_sees_them(monkeypatch):
    calls, train = [], network.train
    monkeypatch.setattr(network, "train", lambda *arguments: calls.append(arguments) or train(*arguments))
    trees = inventory(40).assign(marker=lambda x: 1.0 * x["plot"])

    dn.Network(["dbh", "marker"], (2,), scaling="minmax").fit(trees)

    (_, x, y, _, _, (held_x, _)) = calls[0]
    assert (len(set(held_x[:, 1])), len(set(x[:, 1]) | set(held_x[:, 1])), len(held_x)) == (6, 40, 6 * 12)
    np.testing.assert_allclose([*x.min(axis=0), y.min(), *x.max(axis=0), y.max()], [-1] * 3 + [1] * 3)


def test_the_best_epochs_weights_are_kept():
    fitted = dn.Network(["dbh"], (30,), trainer="lm").fit(inventory(10), seed=1)

    assert fitted.training.loc[0, "best_epoch"] == fitted.history.loc[0, "held_out"].idxmin()
    assert fitted.training.loc[0, "best_epoch"] < fitted.training.loc[0, "epochs"]


def test_a_missing_or_unseen_value_takes_the_average():
    trees = mixed_stands(60)
    fitted = dn.Network(["dbh", "species", "elevation"], (3,), restarts=7).fit(trees)
    new = pd.DataFrame({"dbh": 25.0, "species": ["fir", "pine", "yew", "fir"], "elevation": trees["elevation"].mean()})

    predicted = fitted.predict(new.assign(elevation=new["elevation"].mask(new.index == 3)))

    fir, pine, yew, unplaced = predicted["estimate"]
    assert pine < yew < fir == pytest.approx(unplaced)
    assert predicted["note"].str.contains("average").tolist() == [False, False, True, True]


def test_hundreds_of_species_keep_the_commonest_and_predict_in_bounded_memory(tmp_path):
    trees = inventory(450).assign(species=lambda x: x["plot"].map("sp{:03}".format))
    trees = trees.drop(trees.index[-50 * 12 :: 12])  # the last 50 species have a tree fewer
    dn.Network(["dbh", "species"], (2,), epochs=1, early_stopping=False).fit(trees).save(tmp_path / "model.json")
    fitted, new = dn.load(tmp_path / "model.json"), pd.concat([trees] * 10)
    tracemalloc.start()
    predicted = fitted.predict(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    averaged = new["species"][predicted["note"].str.contains("average").to_numpy()]
    assert set(averaged) == set(trees["species"].unique()[MOST_COEFFICIENTS:])
    assert peak < len(new) * MOST_COEFFICIENTS * 8 / 4


@pytest.mark.parametrize("scaling", ["standard", "minmax"])
def test_categories_are_centred_indicators(scaling):
    trees = mixed_stands(60)
    encoding = dn.Network(["species"], epochs=1, early_stopping=False, scaling=scaling).fit(trees).encoding
    indicators = pd.get_dummies(trees["species"], dtype=float)[list(encoding.terms[0].levels[1:])]
    expected = 2 * (indicators - (0.5 if scaling == "minmax" else indicators.mean()))
    np.testing.assert_allclose(encoding.expanded(encoding.encode(trees).x), expected)


def test_settings_from_arrays_are_saved(tmp_path):
    spec = dn.Network([dn.Factor("plot", np.int64(2))], np.int64(2), epochs=np.int64(2), l2=np.logspace(-4, -2, 3)[0])
    spec.fit(inventory(10)).save(tmp_path / "model.json")
    assert dn.load(tmp_path / "model.json").spec == spec


def test_networks_that_differ_have_different_names():
    changes = [{}, {"scaling": "minmax"}, {"held_out": 0.3}, {"early_stopping": False}, {"restarts": 2}, {"l1": 0.1}]
    assert len({str(dn.Network(**change)) for change in changes}) == len(changes)


def test_sensitivity_ranks_the_inputs_and_finds_a_useless_one():
    trees = mixed_stands(80).assign(noise=np.random.default_rng(1).normal(size=960))

    ratios = dn.Network(["noise", "species", "dbh"], (3,)).fit(trees).sensitivity(trees)

    assert ratios.index.tolist() == ["dbh", "species", "noise"]
    assert ratios["noise"] == pytest.approx(1, abs=0.02)


def test_any_response_with_no_plots():
    x = np.linspace(-2, 2, 400)
    table = pd.DataFrame({"x": x, "y": x**2 - 1 + np.random.default_rng(1).normal(0, 0.1, 400)})

    predicted = dn.Network(["x"], (5,), response="y").fit(table).predict(table)

    assert np.abs(predicted["estimate"] - (x**2 - 1)).mean() < 0.06


def test_diverging_training_never_gives_nan():
    spec = dn.Network(["dbh"], (20, 20), activation="relu", trainer="adam", learning_rate=1e30)

    with pytest.raises(dn.FitError, match="diverged"):
        spec.fit(inventory())


def test_results_do_not_depend_on_the_workers():
    trees = inventory(60)
    specs = [dn.Network(["dbh"], (5, 3), trainer=trainer, epochs=20) for trainer in ("lm", "lbfgs", "adam")]

    alone, together = (dn.fit_many(specs, trees, seed=3, workers=workers) for workers in (1, 2))

    for first, second in zip(alone, together, strict=True):
        assert_frame_equal(first.predict(trees), second.predict(trees), check_exact=True)


def test_the_history_is_plotted_and_saved(fit, tmp_path):
    fit.save(tmp_path / "model.json")

    first_line = dn.plot_history(dn.load(tmp_path / "model.json")).axes[0].lines[0]

    np.testing.assert_array_equal(first_line.get_ydata(), fit.history.loc[0, "training"])


@pytest.mark.parametrize(
    "settings",
    [
        {"inputs": []},
        {"inputs": ["height"]},
        {"hidden": (0,)},
        {"activation": ["tanh", "relu"]},
        {"restarts": 0},
        {"restarts": 2.0},
        {"early_stopping": "false"},
        {"held_out": "0.2"},
        {"inputs": None},
        {"breast_height": 130},
    ],
)
def test_bad_settings_are_refused_at_once(settings):
    with pytest.raises(dn.ModelError):
        dn.Network(**settings)
