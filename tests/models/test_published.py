import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from simulated import NASLUND, NASLUND_COVARIANCE, inventory, naslund

import dendrofit as dn

MIXED = dn.Curve("naslund", random=[dn.Random(["a", "b"])])


def test_without_sigma_it_predicts_its_formula_and_no_interval(tmp_path):
    trees = inventory(2)
    dn.published("naslund", NASLUND).save(tmp_path / "model.json")

    predicted = dn.load(tmp_path / "model.json").predict(trees)

    np.testing.assert_allclose(predicted["estimate"], naslund(trees, **NASLUND))
    assert predicted[["se", "lower", "upper"]].isna().all(axis=None)


def test_a_fits_printed_values_calibrate_as_the_fit_does():
    fit, new = MIXED.fit(inventory()), inventory(3, seed=2)

    copy = dn.published(MIXED, fit.parameters["estimate"], sigma=fit.sigma, random_covariance=fit.random_covariance)

    assert_frame_equal(copy.calibrate(new).predict(new)[["estimate"]], fit.calibrate(new).predict(new)[["estimate"]])


def test_a_labelled_covariance_is_read_by_its_labels():
    curve = dn.Curve("naslund", random=[dn.Random(["b", "a"])])
    given = pd.DataFrame(NASLUND_COVARIANCE, ["a", "b"], ["a", "b"])
    found = dn.published(curve, NASLUND, sigma=1, random_covariance={"plot": given}).random_covariance["plot"]
    assert_frame_equal(found, given, check_like=True)


def test_the_summary_claims_no_fit():
    summary = dn.published("naslund", NASLUND).summary()
    assert "published" in summary and str(NASLUND["b"]) in summary
    assert "nan" not in summary and "0 rows" not in summary


@pytest.mark.parametrize(
    "mistake",
    [
        lambda fit: dn.published(fit, NASLUND),
        lambda fit: dn.published("naslund", {"a": "1.4", "b": 0.2}),
        lambda fit: dn.CorrectionFactor.of(fit),
        lambda fit: dn.CorrectionFactor.of(dn.Curve()),
        lambda fit: dn.likelihood_ratio(fit, dn.Network(epochs=1).fit(inventory())),
    ],
)
def test_a_model_of_the_wrong_kind_is_explained(mistake):
    with pytest.raises(dn.ModelError):
        mistake(MIXED.fit(inventory()))


def test_a_likelihood_ratio_does_not_depend_on_the_order_of_rows():
    trees = inventory().assign(z=lambda x: np.random.default_rng(1).lognormal(size=len(x)))
    small, large = (dn.Curve(covariates=dict.fromkeys(names, "z")) for names in ("a", "ab"))
    fit = small.fit(trees)
    tests = [dn.likelihood_ratio(fit, large.fit(trees.sample(frac=1, random_state=seed))) for seed in range(8)]
    assert [test.p for test in tests] == pytest.approx([tests[0].p] * 8, rel=1e-3)


def test_published_effects_of_recurring_groups_are_used():
    curve = dn.Curve("height ~ 1.3 + a*dbh^c", random=[dn.Random(["a"], "slope", recurring=True)])
    effects = {"slope": {"upper": [-0.5]}}
    fit = dn.published(curve, {"a": 3, "c": 0.5}, sigma=1, random_covariance={"slope": 0.2}, random_effects=effects)

    predicted = fit.predict(pd.DataFrame({"dbh": 16.0, "slope": ["upper", "other"]}))

    assert predicted["estimate"].tolist() == pytest.approx([11.3, 13.3])
    assert predicted["se"].tolist() == pytest.approx([1, np.sqrt(1 + 0.2 * 16)])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sigma": None}, "sigma"),
        ({"random_covariance": {"plot": [[1, 2], [2, 1]]}}, "covariance matrix"),
        ({"sigma": "1"}, "sigma"),
        ({"random_effects": {"slope": {}}}, "no random effects by 'slope'"),
    ],
)
def test_incomplete_values_are_refused(changes, message):
    with pytest.raises(dn.ModelError, match=message):
        dn.published(MIXED, NASLUND, **({"sigma": 1, "random_covariance": {"plot": NASLUND_COVARIANCE}} | changes))


def test_the_correction_factor_is_the_slope_through_breast_height():
    trees = inventory(2, 5)
    measured, above = trees.iloc[[0, 1, 2, 5]], naslund(trees, **NASLUND) - 1.3
    slope = np.linalg.lstsq(above[:3, None], trees["height"][:3] - 1.3)[0]

    predicted = dn.CorrectionFactor.of(dn.published("naslund", NASLUND)).calibrate(measured).predict(trees)["estimate"]

    np.testing.assert_allclose(predicted[:5], 1.3 + slope * above[:5])
    assert predicted[5] == pytest.approx(trees["height"][5])  # one tree is reproduced exactly


@pytest.mark.parametrize("count", [0, 1, 3])
def test_corrected_intervals_hold(count):
    fit = dn.CorrectionFactor(dn.Curve("naslund", variance=dn.Power("dbh"))).fit(inventory(500, power=0.5))
    new = inventory(1000, seed=2, power=0.5)
    is_measured = new.index % 12 < count

    predicted = fit.calibrate(new[is_measured]).predict(new[~is_measured])

    assert 0.85 < new["height"][~is_measured].between(predicted["lower"], predicted["upper"]).mean() < 0.94
