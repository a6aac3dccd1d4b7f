import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from models import test_contract as contract
from pandas.testing import assert_frame_equal
from sklearn.base import clone, is_regressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures

import dendrofit as dn
from dendrofit.models.external import External
from dendrofit.models.sklearn_adapter import as_sklearn

FOREST = External(ExtraTreesRegressor(5), ["dbh", "species", "elevation"], folds=3)
PARABOLA = External(make_pipeline(PolynomialFeatures(2), Ridge()), "dbh")

# The whole contract, fixtures included, but for what needs a model file.
stands, training, measured, scored, model = (
    getattr(contract, name) for name in ("stands", "training", "measured", "scored", "model")
)
globals().update(
    (name, test)
    for name, test in vars(contract).items()
    if name.startswith("test_") and "tmp_path" not in test.__code__.co_varnames
)


@pytest.fixture(scope="module", params=[FOREST, PARABOLA], ids=str)
def fit(request):
    return request.param.fit(stands(24, seed=1), seed=1)


def test_a_linear_regressor_gives_the_least_squares_line(training):
    line = np.polyfit(training["dbh"], training["height"], 1)
    predicted = External(LinearRegression()).fit(training).predict(training)
    assert predicted["estimate"].to_numpy() == pytest.approx(np.polyval(line, training["dbh"]))


def test_intervals_cover_new_plots_although_training_rows_are_reproduced():
    trees, new = stands(100, seed=3), stands(200, seed=4)
    fit = External(ExtraTreesRegressor(10), ["dbh", "elevation"]).fit(trees)
    predicted = fit.predict(new, level=0.9)

    assert fit.predict(trees)["estimate"].to_numpy() == pytest.approx(trees["height"], abs=1e-3)
    assert new["height"].between(predicted["lower"], predicted["upper"]).mean() == pytest.approx(0.9, abs=0.05)


def test_calibration_lowers_the_error(fit):
    new = stands(60, seed=5)
    rest = new.query("year >= 4")
    bare, local = (x.predict(rest)["estimate"] - rest["height"] for x in (fit, fit.calibrate(new.query("year < 4"))))
    assert (local**2).mean() < 0.9 * (bare**2).mean()


def test_the_seed_reaches_inner_steps_of_a_copy(training):
    mine = make_pipeline(ExtraTreesRegressor(3, max_depth=3))
    first, again, other = (External(mine).fit(training, seed).predict(training) for seed in (1, 1, 2))

    assert_frame_equal(first, again, check_exact=True)
    assert not first["estimate"].equals(other["estimate"])
    assert mine[0].random_state is None
    assert not hasattr(mine[0], "estimators_")
    assert External(ExtraTreesRegressor(2, random_state=7)).fit(training, 1).regressor.random_state == 7


def test_few_plots_are_noted_and_none_are_needed(training):
    assert "only 3 plots" in PARABOLA.fit(stands(3, seed=1)).notes[0]
    assert PARABOLA.fit(stands(8, seed=1).assign(lat=60.0, lon=25.0)).rows == 8 * 12  # they may be one plot's visits
    table = pd.DataFrame({"x": np.arange(20.0), "y": -2 * np.arange(20.0)})
    assert External(LinearRegression(), "x", "y").fit(table).predict(table)["estimate"][5] == pytest.approx(-10)


def test_refusals(fit, training, tmp_path):
    with pytest.raises(dn.ModelError, match="pickle"):
        fit.save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())
    with pytest.raises(dn.FitError, match="KNeighborsRegressor"):
        External(KNeighborsRegressor(1000)).fit(training)
    for arguments in (Ridge, "dbh"), ("forest", "dbh"), (Ridge(), []), (Ridge(), ["dbh", "height"]):
        with pytest.raises(dn.ModelError):
            External(*arguments)


def test_scikit_learn_is_optional():
    script = (
        "import sys; sys.modules['sklearn'] = None\n"
        "from dendrofit.models.external import External\n"
        "try: External(None)\n"
        "except ValueError as error: print(error)"
    )
    assert "pip install scikit-learn" in subprocess.check_output([sys.executable, "-c", script], text=True)


def test_the_adapter_scores_as_scikit_learns_own_regressor(training):
    x, y, options = training[["dbh"]], training["height"], {"groups": training["plot"], "cv": GroupKFold(3)}
    ours = cross_val_score(as_sklearn(dn.Curve("height ~ a + b*dbh")), x, y, **options)
    assert ours == pytest.approx(cross_val_score(LinearRegression(), x, y, **options), abs=1e-5)


def test_a_grid_search_sets_fields(training):
    grid = {"equation": ["height ~ a*dbh", "naslund"]}
    search = GridSearchCV(as_sklearn(dn.Curve("meyer")), grid, cv=GroupKFold(3), error_score="raise")
    search.fit(training[["dbh"]], training["height"], groups=training["plot"])
    assert search.best_estimator_.fit_.spec == dn.Curve("naslund")


def test_inner_settings_change_in_a_copy():
    spec = dn.WithStandHeights(External(Ridge(alpha=1.0), ["dbh", "dominant_height"]))
    changed = clone(as_sklearn(spec)).set_params(model__regressor__alpha=3.0, model__folds=2, seed=4)

    assert (changed.spec.model.regressor.alpha, changed.spec.model.folds, changed.seed) == (3.0, 2, 4)
    assert spec.model.regressor.alpha == 1.0
    assert as_sklearn(dn.Network()).set_params(hidden=(2, 2), activation=["tanh", "relu"]).spec.hidden == (2, 2)
    with pytest.raises(dn.ModelError, match="no setting 'depth'"):
        changed.set_params(depth=3)


def test_the_adapter_ends_a_pipeline(training):
    regressor = as_sklearn(dn.Curve("naslund"))
    girths = pd.DataFrame({"girth": np.pi * training["dbh"]})
    pipeline = make_pipeline(FunctionTransformer(lambda x: x.assign(dbh=x["girth"] / np.pi)), clone(regressor))

    predicted = pipeline.fit(girths, training["height"].to_numpy()).predict(girths)

    assert predicted == pytest.approx(dn.Curve("naslund").fit(training).predict(training)["estimate"], rel=1e-5)
    assert is_regressor(pipeline)
    assert pickle.loads(pickle.dumps(regressor)).spec == regressor.spec  # as parallel searches do
    with pytest.raises(NotFittedError):
        regressor.predict(training)
