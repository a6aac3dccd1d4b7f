from dataclasses import dataclass, field

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from simulated import growth, inventory, mixed_stands

import dendrofit as dn
from dendrofit.reporting import comparison_report, design_report
from dendrofit.workflows.contenders import USUAL_MODELS

TREES = mixed_stands(plots=15, trees=10).assign(height=lambda x: x["height"].clip(lower=3))
PAIR = {"simple": dn.Curve("naslund"), "mixed": "naslund"}
QUICK = {"cv": dn.ByPlot(3), "draws": 3, "workers": 1}


@dataclass(frozen=True)
class Fussy(dn.Curve):
    def fit(self, trees, seed=0):
        if trees["height"][trees["plot"].astype(int) == 1].isna().all():
            raise dn.FitError("<b>No plot 1.</b>")
        return dn.Curve().fit(trees)


@dataclass(frozen=True)
class Watched(dn.Curve):
    seen: list = field(default_factory=list, compare=False)

    def fit(self, trees, seed=0):
        fit, seen = dn.Curve().fit(trees), self.seen

        class Spy:
            def __getattr__(self, name):
                return getattr(fit, name)

            def calibrate(self, measured):
                seen.append(measured)
                return fit

        return Spy()


@pytest.fixture(scope="module")
def result():
    return dn.compare(PAIR | {"<i>fussy": Fussy(), "<script>": dn.Curve("power")}, TREES, **QUICK)


def test_every_tree_is_scored_once_in_every_row(result):
    held_out = result.held_out("mixed", dn.Thickest(3))

    assert result.criteria["n"].dropna().tolist() == [len(TREES)] * 15
    assert held_out["observed"].tolist() == TREES["height"].tolist()
    rmse = np.sqrt(np.mean((held_out["observed"] - held_out["estimate"]) ** 2))
    assert result.leaderboard.loc["mixed", str(dn.Thickest(3))] == pytest.approx(rmse)
    assert result.leaderboard.loc["simple"].iloc[:-1].nunique() == 1  # it learns nothing from a plot's heights


def test_the_true_model_wins_and_knows_no_plot(result):
    assert result.winner == "mixed"
    assert result.differences.loc[(str(dn.RandomTrees(5)), "simple"), "is_worse"]
    assert set(result.model.predict(TREES)["source"]) == {"population"}
    assert all(len(table) for table in result.tables().values())


def test_a_failure_is_a_row(result):
    row = result.leaderboard.loc["<i>fussy"]

    assert row["failure"] == "Failed in 1 of 3 folds: <b>No plot 1.</b>"
    assert row.iloc[:-1].isna().all()
    assert result.criteria.xs("<i>fussy", level="model")["rmse"].isna().all()


def test_text_stays_text_in_the_report(result):
    page = comparison_report(result)

    assert not any(tag in page for tag in ("<script", "<i>", "<b>No"))
    assert "&lt;b&gt;No plot 1." in page
    assert page.index("Use “mixed”") < page.index("<table")


def test_when_all_fail_none_wins():
    result = dn.compare([dn.Curve("height ~ a*log(-dbh)")], TREES, **QUICK)

    assert "No model can be recommended" in comparison_report(result)
    assert len(result.tables()["leaderboard"]) == 1
    with pytest.raises(dn.FitError, match="no winner"):
        _ = result.model


def test_all_models_are_shown_the_same_trees_of_whole_plots():
    first, second = Watched(), Watched()
    trees = TREES.rename(columns={"height": "ht"}).assign(hdom=20.0)

    dn.compare({"a": first, "b": second}, trees, calibration=dn.RandomTrees(2), dominant_height="hdom", **QUICK)

    assert len({tuple(x["height"].dropna().index) for x in first.seen}) == 9
    for one, other in zip(first.seen, second.seen, strict=True):
        assert_frame_equal(one, other)
        assert set(one.groupby("plot")["height"].agg(["size", "count"]).itertuples(index=False)) == {(10, 2)}
        assert not {"ht", "hdom", "dominant_height"} & set(one)


def test_neither_row_order_nor_workers_matter(result):
    shuffled = dn.compare(PAIR, TREES.sample(frac=1, random_state=1), **QUICK | {"workers": 2})

    assert_frame_equal(shuffled.leaderboard, result.leaderboard.loc[shuffled.ranking], rtol=1e-4)


def test_results_are_in_the_files_unit(result):
    feet = dn.compare(PAIR, TREES.assign(height=TREES["height"] / 0.3048), height_unit="ft", **QUICK)

    assert feet.leaderboard.iloc[0, 0] * 0.3048 == pytest.approx(result.leaderboard.iloc[0, 0], rel=1e-4)
    assert " ft " in feet.advice


def test_sparse_plots_and_missing_inputs_leave_every_row():
    trees = TREES.assign(
        height=TREES["height"].mask(TREES.index < 8), elevation=TREES["elevation"].mask(TREES.index == 99)
    )

    result = dn.compare(["simple", "naslund"], trees, covariates=["elevation"], **QUICK)

    assert set(result.criteria["n"]) == {139}
    assert "scored for none (1)" in result.summary()
    assert "under no design (2)" in result.summary()


def test_trees_alone_get_the_whole_field():
    assert set(dn.compare(TREES, cv=dn.ByPlot(2), calibration=dn.Thickest(2), draws=2).ranking) == set(USUAL_MODELS)


def test_without_plots_rows_are_held_out():
    result = dn.compare(TREES[["dbh", "height"]], **QUICK)

    assert result.designs == (dn.NoTrees(),)
    assert "Single trees were held out" in comparison_report(result)


def test_a_few_plots_prove_nothing():
    result = dn.compare(PAIR, TREES[:40], **QUICK)

    assert not result.differences["is_worse"].any()
    assert "Too few plots" in result.caveats[0]


def test_one_plot_is_split_by_row():
    assert dn.compare(["simple"], TREES.assign(plot=1)).contest.plan.by_row


def test_any_response():
    result = dn.compare([dn.Curve("growth_korf"), dn.Curve("growth_schumacher")], growth(), **QUICK)

    assert not result.failures
    assert "predicted diameter (cm)" in comparison_report(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": []}, "at least one"),
        ({"models": ["naslund", "naslund"]}, "only once"),
        ({"calibration": [dn.Thickest(10)]}, "Calibrate on fewer"),
        ({"calibration": [3]}, "lists designs"),
        ({"cv": 5}, "split such as"),
        ({"draws": 1}, "draws"),
        ({"trees": None}, "no trees"),
    ],
)
def test_nonsense_is_refused(options, message):
    with pytest.raises(dn.DendrofitError, match=message):
        dn.compare(**{"models": PAIR, "trees": TREES} | options)


def test_design_finds_the_fewest_and_admits_what_it_cannot_tell():
    result = dn.design(inventory(plots=30, trees=6), "naslund", target=1.3, **QUICK)

    assert result.most == 4
    assert result.rmse.iloc[0].nunique() == 1
    assert result.rmse.iloc[result.choice.count].min() <= 1.3 < result.rmse.iloc[result.choice.count - 1].min()
    assert result.fewest["heights"].min() == result.choice.count
    assert "too few heights to tell what more than 4" in design_report(result)


def test_design_says_when_the_target_is_out_of_reach():
    result = dn.design(TREES, "naslund", target=0.1, most=1, **QUICK)

    assert result.choice is None
    assert result.advice.startswith("No design of up to 1 a plot reaches 0.10 m")
    with pytest.raises(dn.DataError, match="one height"):
        dn.design(inventory(trees=1), "naslund")
