"""Groups and their packed keys, against plain Python on the same labels."""

import pickle

import numpy as np
import pandas as pd
import pytest

from dendrofit.inventory.keys import Keys
from dendrofit.inventory.table import grouping, plots_of, ranked, sites_of

TEXT = ["b", " a", None, "a\u00a0", "", "ÿ", "b", "a b", "  "]
TEXT_LABELS = ["b", "a", None, "a", None, "ÿ", "b", "a b", None]
COLUMNS = {
    "text": (pd.Series(TEXT, dtype="str"), TEXT_LABELS),
    "text in pieces": (pd.concat([pd.Series(TEXT[:4], dtype="str"), pd.Series(TEXT[4:], dtype="str")]), TEXT_LABELS),
    "objects": (pd.Series(TEXT, dtype=object), TEXT_LABELS),
    "categories": (pd.Series(pd.Categorical(TEXT).add_categories("unused")), TEXT_LABELS),
    "mixed": (pd.Series([7, "7", 7.0, 2.5, None, "é"], dtype=object), ["7", "7", "7", "2.5", None, "é"]),
    "integers": (pd.Series([10, -2, 10, 9]), ["10", "-2", "10", "9"]),
    "integer categories": (pd.Series([10, None, 9, 10], dtype="category"), ["10", None, "9", "10"]),
    "nullable": (pd.Series([3, None, 1], dtype="Int64"), ["3", None, "1"]),
    "whole floats": (pd.Series([3.0, np.nan, -0.0]), ["3", None, "0"]),
    "floats": (pd.Series([1e20, 0.5, np.inf]), ["100000000000000000000", "0.5", "inf"]),
    "nothing": (pd.Series([None, None], dtype="str"), [None, None]),
    "no rows": (pd.Series([], dtype="str"), []),
}


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("names", [["plot"], ["plot", "visit"]])
def test_groups_are_those_of_the_written_labels(kind, names):
    values, labels = COLUMNS[kind]
    frame = pd.DataFrame({"plot": values.array, "visit": np.arange(len(labels)) % 2})
    rows = [label and (label, str(row % 2))[: len(names)] for row, label in enumerate(labels)]
    keys = list(dict.fromkeys(filter(None, rows)))

    def positions(known):
        return [known.index(key) if key in known else -1 for key in rows]

    groups, others = grouping(frame, names), [("z",), (), *keys[:0:-1]]
    assert groups.keys == keys
    assert groups.codes.tolist() == positions(keys)
    assert groups.among(others).tolist() == positions(others)
    assert ranked(frame, names).tolist() == positions(sorted(keys))
    assert sites_of(frame, plots_of(frame)).keys == list(dict.fromkeys(key[:1] for key in keys))


def test_labels_never_run_together():
    keys = [("a", "bc"), ("ab", "c"), ("abc",), ("a",), ()]
    packed = pickle.loads(pickle.dumps(Keys.of(keys)))
    assert packed.tuples == keys
    assert packed.among(keys + keys[:1]).tolist() == [5, 1, 2, 3, 4]
    assert packed.ranks().tolist() == [sorted(keys).index(key) for key in keys]
