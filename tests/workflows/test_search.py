import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from simulated import KORF_FORMULA, growth, inventory

import dendrofit as dn


@pytest.fixture(scope="module")
def found():
    trees = growth(plots=12, phi=0.7, sigma=0.2)
    return dn.search(trees, ["growth_korf", "growth_logistic"], correlations=[None, dn.AR1("age")], most_random=2)


def test_the_true_structure_wins(found):
    best = found.table.iloc[0]

    assert len(found.table) == 2 * (1 + 6 * 3) * 2
    assert best[["equation", "random", "by", "correlation"]].tolist() == [
        "growth_korf",
        "a+c",
        "plot/tree",
        "AR(1) in age",
    ]
    assert found.table["aic"].dropna().is_monotonic_increasing
    assert found.best.aic == best["aic"]
    assert len(found.best.residuals()) == 12 * 4 * 12


def test_no_model_rests_below_one_it_contains_unremarked(found):
    table = found.table.set_index(["equation", "random", "by", "correlation"])

    for (equation, random, by, correlation), row in table.iterrows():
        smaller = [(random, by, "")] + [(name, by, correlation) for name in random.split("+")]
        smaller += [(random, level, correlation) for level in by.split("/")]
        highest = max(table.loc[(equation, *key), "loglik"] for key in smaller)
        assert row["loglik"] > highest - 0.011 or "below" in row["note"] or row["method"] == "failed"


def test_a_row_equals_the_fit_made_alone(found):
    alone = dn.Curve(KORF_FORMULA, random=[dn.Random(["a", "c"], "plot/tree")]).fit(
        growth(plots=12, phi=0.7, sigma=0.2)
    )

    row = found.table.query("equation == 'growth_korf' and random == 'a+c' and by == 'tree' and correlation == ''")

    assert row["minus_2ll"].item() == pytest.approx(-2 * alone.loglik, abs=0.02)


def test_a_failure_is_a_row_with_its_reason():
    table = dn.search(inventory(), ["naslund", "height ~ 1.3 + a*b*dbh"]).table

    assert table["method"].tolist()[-4:] == ["failed"] * 4
    assert table["note"].iloc[-4].startswith("These data cannot tell the parameters a, b apart")


def test_all_candidates_use_the_same_rows():
    trees = inventory().assign(age=lambda x: np.where(x["plot"] == 1, np.nan, x["plot"]))

    found = dn.search(trees, ["naslund", "height ~ 1.3 + (a + b*age)*dbh^c"], most_random=1)

    assert {fit.estimates.rows for fit in found.fits} == {24 * 12}
    assert any("12 measured rows" in note for note in found.best.notes)


def test_results_do_not_depend_on_the_workers():
    alone, together = (dn.search(inventory(), "richards", workers=workers).table for workers in (1, 2))

    assert_frame_equal(alone, together)


def test_the_default_growth_model_forecasts_a_new_tree_with_honest_intervals():
    fit, new = dn.fit(growth(plots=20, phi=0.8), "growth_korf"), growth(plots=60, phi=0.8, seed=2)
    later = new["age"] > 35

    forecast = dn.predict(fit, new.assign(dbh=new["dbh"].mask(later))).table[later]

    assert [level.by for level in fit.spec.random] == ["plot", "plot/tree"]
    assert 0.85 < new["dbh"][later].between(forecast["dbh_lower"], forecast["dbh_upper"]).mean() < 0.95
