import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dendrofit import DataError, ModelError
from dendrofit.sampling import NearestMean, NoTrees, RandomTrees, Spread, Thickest

KINDS = [RandomTrees, Thickest, NearestMean, Spread]
PLOT = pd.DataFrame({"dbh": [30.0, 10, 50, 20, 60, 40], "height": 15.0})  # quadratic mean 38.9
ROWS = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 1), st.integers(5, 9), st.booleans()), min_size=1)


def chosen(design, frame, eligible=True, seed=0):
    return design.choose(frame, np.broadcast_to(eligible, len(frame)), np.random.default_rng(seed))


@pytest.mark.parametrize(
    ("design", "text", "expected"),
    [
        (NoTrees(), "no trees", []),
        (Thickest(2), "2 thickest", [50, 60]),
        (NearestMean(2), "2 nearest the mean", [30, 40]),
        (Spread(2), "2 spread over the diameters", [20, 50]),
        (Spread(3), "3 spread over the diameters", [20, 40, 60]),
    ],
)
def test_choices_in_one_plot(design, text, expected):
    sample, rest = design.split(PLOT)
    assert (str(design), sorted(sample["dbh"])) == (text, expected)
    assert sorted([*sample.index, *rest.index]) == list(range(6))


def test_the_mean_is_of_all_trees_and_allows_for_expansion():
    assert PLOT["dbh"][chosen(NearestMean(1), PLOT, PLOT["dbh"] <= 30)].tolist() == [30]
    weighted = PLOT.assign(expansion=[1, 1000, 1, 1, 1, 1])
    assert PLOT["dbh"][chosen(NearestMean(1), weighted)].tolist() == [10]


@pytest.mark.parametrize("kind", KINDS)
@given(rows=ROWS, count=st.integers(0, 5))
def test_each_visit_gives_what_it_can_whatever_the_order_and_heights(kind, rows, count):
    frame = pd.DataFrame(rows, columns=["plot", "visit", "dbh", "eligible"]).assign(tree=range(len(rows)))
    mask = chosen(kind(count), frame, frame["eligible"])
    totals = frame.assign(mask=mask).groupby(["plot", "visit"]).sum()
    other = frame.sample(frac=1, random_state=0).assign(height=np.arange(len(frame)))

    assert frame["eligible"][mask].all()
    assert (totals["mask"] == totals["eligible"].clip(upper=count)).all()
    assert (chosen(kind(count), other, other["eligible"]) == mask[other.index]).all()


def test_random_samples_are_nested_and_uniform():
    plots = pd.concat([PLOT] * 2000).assign(plot=np.arange(12000) // 6)
    two, three = (chosen(RandomTrees(count), plots) for count in (2, 3))
    assert three[two].all()
    assert two.reshape(-1, 6).mean(axis=0) == pytest.approx(1 / 3, abs=0.04)


@pytest.mark.parametrize(("kind", "tree"), [(Thickest, "c"), (NearestMean, "b"), (Spread, "b"), (RandomTrees, None)])
def test_whole_trees_are_chosen_across_visits(kind, tree):
    series = pd.DataFrame({"plot": 1, "tree": list("aabbcc"), "visit": [1, 2] * 3, "dbh": [9, 10, 2, 20, 1, 30]})
    first, second = series["tree"][chosen(kind(1, unit="tree"), series)]
    assert first == second == (tree or first)


def test_trees_that_lack_a_height_a_diameter_or_a_plot_are_passed_over():
    trees = pd.DataFrame({"plot": [1, 1, 1, None], "dbh": [10, 20, np.nan, 40], "height": [9, np.nan, 9, 9]})
    assert Thickest(2).split(trees)[0].index.tolist() == [0]
    assert Thickest(1).split(trees.drop(columns="height"))[0].index.tolist() == [1]
    assert all(kind(2).split(trees[:0])[0].empty for kind in KINDS)


def test_refusals():
    for arguments in {"count": -1}, {"count": 1.5}, {"count": 1, "unit": "plot"}:
        with pytest.raises(ModelError):
            Thickest(**arguments)
    with pytest.raises(DataError, match="'tree'"):
        chosen(RandomTrees(1, unit="tree"), PLOT)
