"""What other readers find in a written workbook."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from dendrofit.errors import OutputError
from dendrofit.inventory import xlsx_writing
from dendrofit.inventory.xlsx_writing import write_xlsx

MOMENT = datetime.datetime(2021, 3, 4, 5, 6, 7)
COLUMNS = {
    "floats": ([0.1 + 0.2, np.nan, -1e-20], [0.1 + 0.2, None, -1e-20]),
    "infinite": ([1.5, np.inf, 1e20], [1.5, "inf", 1e20]),
    "long ids": ([7, 10**15 + 1, -3], [7, "1000000000000001", -3]),
    "nullable": (pd.array([1, None, 3], "Int64"), [1, None, 3]),
    "arrow": (pd.array([1.5, None, 3], "float64[pyarrow]"), [1.5, None, 3]),
    "truths": (pd.array([True, None, False]), [True, None, False]),
    "mixed": (pd.array([1, True, np.float64(2.5)], object), [1, True, 2.5]),
    "blank": ([np.nan] * 3, [None] * 3),
    "nothing": (pd.array([None, pd.NA, pd.NaT], object), [None] * 3),
    "categories": (pd.Categorical(["a", None, " <b> & "]), ["a", None, " <b> & "]),
    "lists": ([[1], None, {"a": 2}], ["[1]", None, "{'a': 2}"]),
    "zoned": (pd.to_datetime([MOMENT, None, MOMENT]).tz_localize("Asia/Tokyo"), [MOMENT, None, MOMENT]),
    "times": ([MOMENT.time(), datetime.date(1850, 1, 2), MOMENT], [MOMENT.time(), "1850-01-02", MOMENT]),
}


def test_each_kind_of_value_keeps_its_kind(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx_writing, "_CELLS_AT_ONCE", 2 * len(COLUMNS))
    write_xlsx(pd.DataFrame({name: given for name, (given, _) in COLUMNS.items()}), tmp_path / "out.xlsx")

    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    found = {name: values for name, *values in sheet.iter_cols(values_only=True)}
    assert repr(found) == repr({name: expected for name, (_, expected) in COLUMNS.items()})
    assert sheet["A1"].font.bold and not sheet["A2"].font.bold and sheet.freeze_panes == "A2"
    assert openpyxl.load_workbook(tmp_path / "out.xlsx", read_only=True).active.calculate_dimension() == "A1:M4"


@given(st.lists(st.text("a_x0D <&>\"'\r\n\t\x00\x1b树😀", min_size=1) | st.just("_x000D_"), min_size=1))
def test_any_text_reads_back(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "text.xlsx"
    write_xlsx(pd.DataFrame({texts[0]: texts[1:]}, dtype=str), path)
    with CalamineWorkbook.from_path(path) as book:
        assert book.get_sheet_by_index(0, load_merged_cells=False).to_python() == [[text] for text in texts]


def test_text_that_no_cell_holds_is_refused(tmp_path):
    with pytest.raises(OutputError, match="Row 4 has more text"):
        write_xlsx(pd.DataFrame({"note": ["a", "a", "b" * 40_000]}), tmp_path / "out.xlsx")
