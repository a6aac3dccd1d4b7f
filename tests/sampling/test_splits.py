import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dendrofit import DataError, ModelError
from dendrofit.sampling import ByPlot, ByRow, HoldOutPlots, HoldOutRows

SIZES = st.lists(st.integers(1, 12), min_size=2, max_size=20)


def stands(sizes):
    plot = np.repeat(np.arange(len(sizes)), sizes)
    rng = np.random.default_rng(0)
    return pd.DataFrame({"plot": plot, "visit": rng.integers(2, size=len(plot)), "dbh": rng.uniform(5, 50, len(plot))})


def folds_of(split, frame, seed=0):
    return np.array(split.folds(frame, np.ones(len(frame), dtype=bool), seed))


@given(SIZES, st.integers(2, 10), st.integers(0, 99))
def test_folds_share_out_whole_plots_evenly(sizes, count, seed):
    frame = stands(sizes)
    folds = folds_of(ByPlot(count), frame, seed)

    assert len(folds) == min(count, len(sizes))
    assert (folds.sum(axis=0) == 1).all()
    assert folds.any(axis=1).all()
    assert (frame.assign(fold=folds.argmax(axis=0)).groupby("plot")["fold"].nunique() == 1).all()
    assert np.ptp(folds.sum(axis=1)) <= max(sizes)


@pytest.mark.parametrize("split", [ByPlot(3), ByRow(3), HoldOutPlots(), HoldOutRows()], ids=str)
@given(sizes=SIZES)
def test_neither_row_order_nor_heights_matter(split, sizes):
    frame = stands(sizes)
    other = frame.sample(frac=1, random_state=1).assign(height=np.arange(len(frame)))
    assert (folds_of(split, other) == folds_of(split, frame)[:, other.index]).all()


@pytest.mark.parametrize("split", [ByPlot(3), ByRow(3), HoldOutPlots(), HoldOutRows()], ids=str)
def test_the_seed_matters(split):
    frame = stands(range(1, 20))
    assert (folds_of(split, frame, 1) != folds_of(split, frame, 2)).any()


def test_balance_is_in_measured_rows():
    frame = stands([50, 2, 2, 2, 30, 30])
    measured = (frame.groupby("plot").cumcount() < 2).to_numpy() & (frame["plot"] < 4).to_numpy()
    for split, expected in (
        (ByPlot(10), [2] * 4),
        (ByRow(2), [4, 4]),
        (HoldOutPlots(0.5), [4]),
        (HoldOutRows(0.25), [2]),
    ):
        assert [(held & measured).sum() for held in split.folds(frame, measured, 0)] == expected


def test_a_hold_out_leaves_something_on_each_side():
    assert [folds_of(HoldOutPlots(share), stands([4, 4, 4])).sum() for share in (0.01, 0.99)] == [4, 8]


def test_without_plots_a_trees_rows_stay_together():
    cores = pd.DataFrame({"tree": np.repeat(list("abc"), 4), "age": [1, 2, 3, 4] * 3})
    assert sorted("".join(cores["tree"][held]) for held in folds_of(ByPlot(), cores)) == ["aaaa", "bbbb", "cccc"]
    assert len(folds_of(ByPlot(), cores[["age"]])) == 10
    assert folds_of(ByPlot(by="plot/tree"), cores.assign(plot=[1, 2] * 6)).sum(axis=1).tolist() == [2] * 6


def test_refusals():
    with pytest.raises(DataError, match="ByRow"):
        folds_of(ByPlot(), stands([9]))
    with pytest.raises(DataError, match="no column 'stand'"):
        folds_of(ByPlot(by="stand"), stands([3, 3]))
    for kind, value in (ByPlot, 1), (ByRow, 2.5), (HoldOutPlots, 30), (HoldOutRows, 0):
        with pytest.raises(ModelError):
            kind(value)


def test_splits_are_values():
    assert len({ByPlot(5), ByPlot(folds=5), ByPlot(5, by="plot/tree"), ByRow(5), ByRow(4)}) == 4
    assert [x.by_row for x in (ByPlot(), HoldOutPlots(), ByRow(), HoldOutRows())] == [False, False, True, True]
