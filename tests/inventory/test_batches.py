"""Reading in batches against reading whole, on text that nobody would type."""

import codecs
from functools import reduce
from operator import or_

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_series_equal

import dendrofit as dn
from dendrofit.inventory import Columns, text
from dendrofit.inventory.cells import Cells, typed
from dendrofit.inventory.loading import load_batches, load_rows
from dendrofit.inventory.source import stacked

CELLS = st.sampled_from(["1", "2.5", "", " ", "cm", "Total", '"a,b"', '"two\nlines"', '"\n"', '12"', '"', "é"])
ROWS = st.lists(st.lists(CELLS, max_size=3).map(",".join), max_size=60)


def outcome(load):
    try:
        source = load()
    except dn.DataError:
        return "refused"
    return source.table.to_dict("list"), source.row_numbers.tolist(), source.units, sorted(source.notes)


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(ROWS, st.sampled_from(["\n", "\r\n"]), st.integers(1, 30))
def test_batches_add_up_to_the_whole_file(tmp_path, rows, line_end, size):
    path = tmp_path / "trees.csv"
    path.write_bytes(line_end.join(["plot,dbh,", *rows]).encode())
    batched = outcome(lambda: stacked(list(load_batches(path, Columns(), size))).without_spare_columns())
    assert batched == outcome(lambda: load_rows(path, Columns()))


@given(st.lists(st.sampled_from(["1", "007", "2.5", "2,5", "1.234", "1,234", "", "?", "x"]), min_size=2), st.booleans())
def test_a_column_has_one_type_in_all_its_batches(cells, is_label):
    column = pd.Series(cells, dtype="str")
    halves = column[: len(column) // 2], column[len(column) // 2 :]
    traits = reduce(or_, (Cells(half).traits() for half in halves))
    batched = [typed(half, is_label=is_label, traits=traits) for half in halves]
    assert batched[0].dtype == batched[1].dtype
    assert_series_equal(pd.concat(batched), typed(column, is_label=is_label))


@pytest.mark.parametrize(
    ("encoding", "mark"),
    [("utf-8", b""), ("cp1252", b""), ("utf-16-le", codecs.BOM_UTF16_LE), ("utf-16-be", codecs.BOM_UTF16_BE)],
)
def test_accents_far_into_a_large_file_are_read_right(encoding, mark, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_EVIDENCE_BYTES", 1000)
    species = ["Pinus"] * 500 + ["Föhre", "Lärche", "Hêtre"] * 100
    (tmp_path / "trees.csv").write_bytes(
        mark + "".join(["dbh,species\n", *(f"20,{x}\n" for x in species)]).encode(encoding)
    )
    assert dn.read(tmp_path / "trees.csv")["species"].tolist() == species


@pytest.mark.parametrize(("separator", "mark"), [(";", "."), (";", ","), ("\t", ","), ("|", ",")])
def test_the_decimal_mark_is_found_after_many_whole_numbers(separator, mark, tmp_path):
    rows = ["dbh;height;day", *["20;15;1.5.2020"] * 10_000, f"21{mark}125;15{mark}5;1.5.2020"]
    (tmp_path / "trees.csv").write_text("\n".join(rows).replace(";", separator))
    inventory = dn.read(tmp_path / "trees.csv")
    assert inventory.source.decimal == mark
    assert inventory["dbh"].iloc[-1] == 21.125
