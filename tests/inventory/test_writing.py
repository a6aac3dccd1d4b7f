import csv
import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from dendrofit.errors import OutputError
from dendrofit.inventory import check_format, example, joined, read, write, write_table

ADDED = pd.DataFrame({"filled": [18.25, np.nan], "note": [None, "no diameter; left out"]})
TEXT = "plot;tree;dbh;lon;doubt\n007;1.1;20,50;-3,5;\n8;1.10;NA;-4;?\n"


def cells(path):
    return [[cell.value for cell in row] for row in openpyxl.load_workbook(path).active]


def test_csv_keeps_its_spelling_separator_and_decimal_mark(saved, tmp_path):
    write(read(saved(TEXT)), ADDED, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "plot;tree;dbh;lon;doubt;filled;note",
        "007;1.1;20,50;-3,5;;18,25;",
        '8;1.10;NA;-4;?;;"no diameter; left out"',
    ]


def test_numbers_become_numbers_and_ids_stay_text(saved, tmp_path):
    inventory = read(saved(TEXT))
    write(inventory, ADDED, tmp_path / "out.xlsx")
    write(inventory, ADDED, tmp_path / "out.parquet")
    assert cells(tmp_path / "out.xlsx")[1:] == [
        ["007", "1.1", 20.5, -3.5, None, 18.25, None],
        ["8", "1.10", None, -4, "?", None, "no diameter; left out"],
    ]
    assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), joined(inventory, ADDED))


def test_a_code_among_heights_leaves_the_rest_numbers_in_a_workbook(saved, tmp_path):
    write(read(saved("height\n18.5\ndead\n"), missing="dead"), ADDED, tmp_path / "out.xlsx")
    assert [row[0] for row in cells(tmp_path / "out.xlsx")] == ["height", 18.5, "dead"]


@pytest.mark.parametrize("ending", ["csv", "tsv", "XLSX", "parquet"])
def test_every_format_reads_back_the_same(tmp_path, ending):
    trees = example(plots=6).replace({"Picea abies": 'Épicéa, "commun"'})
    write_table(trees, tmp_path / f"trees.{ending}")
    assert_frame_equal(read(tmp_path / f"trees.{ending}").trees, read(trees).trees)


def test_a_workbooks_mixed_columns_and_dates_are_kept(tmp_path):
    day = datetime.date(2020, 5, 17)
    write_table(pd.DataFrame({"plot": [7, "7a"], "day": [day, None], "dead": [True, False]}), tmp_path / "in.xlsx")
    inventory = read(tmp_path / "in.xlsx")
    for ending in ("csv", "xlsx", "parquet"):
        write(inventory, ADDED[["filled"]], tmp_path / f"out.{ending}")
    assert (tmp_path / "out.csv").read_text() == "plot,day,dead,filled\n7,2020-05-17,True,18.25\n7a,,False,\n"
    assert cells(tmp_path / "out.xlsx")[1] == [7, datetime.datetime(2020, 5, 17), True, 18.25]
    assert pd.read_parquet(tmp_path / "out.parquet")["plot"].tolist() == ["7", "7a"]


def test_formulas_stay_text(tmp_path):
    formulas, others = ["=1+1", "+A1", "-2+3", "@SUM(1)", " =1"], ["-2.5", "-", "{=1}", "<r>&</r>", "http://a.example"]
    frame = pd.DataFrame({"=name": formulas + others})
    write_table(frame, tmp_path / "out.csv")
    write_table(frame, tmp_path / "out.xlsx")
    assert (tmp_path / "out.csv").read_text().splitlines() == [f"'{text}" for text in ["=name", *formulas]] + others
    written = [(cell.value, cell.data_type) for (cell,) in openpyxl.load_workbook(tmp_path / "out.xlsx").active]
    assert written == [(text, "s") for text in ["=name", *formulas, *others]]


@given(st.lists(st.tuples(st.text('aé,;" \n1'), st.floats(allow_nan=False)), min_size=1))
def test_another_csv_reader_sees_the_same_values(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_table(pd.DataFrame(rows, columns=["text", "number"]), path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert [(row["text"], float(row["number"])) for row in csv.DictReader(file)] == rows


def test_accents_bring_the_mark_that_excel_needs(tmp_path):
    write_table(pd.DataFrame({"Höhe": [1]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == "\ufeffHöhe\n1\n".encode()


def test_filling_a_file_again_loses_nothing():
    table = pd.DataFrame({"dbh": [20, 21]}, index=[5, 5])
    for number in (1, 2, 3):
        table = joined(read(table), pd.DataFrame({"filled": [number] * 2}))
    assert table.iloc[0].to_dict() == {"dbh": 20, "filled_previous": 1, "filled_previous_2": 2, "filled": 3}
    assert table.index.tolist() == [5, 5]


def test_a_named_index_is_a_column(tmp_path):
    write_table(pd.DataFrame({"estimate": [1.5]}, index=pd.Index(["a"], name="parameter")), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "parameter,estimate\na,1.5\n"


def test_what_cannot_be_written_is_refused_first(tmp_path):
    with pytest.raises(OutputError, match=r"\.csv.*\.xlsx, \.parquet"):
        check_format("out.xls")
    with pytest.raises(OutputError, match="1,048,575 rows"):
        write_table(pd.DataFrame({"dbh": np.ones(2**20)}), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())
