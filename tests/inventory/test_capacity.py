import re
import zipfile

import pytest
import xlsxwriter

from dendrofit.errors import DataError
from dendrofit.inventory import capacity, read


def test_a_far_cell_is_refused_unless_it_is_only_formatted(tmp_path):
    for name, value in ("stray", 1), ("formatted", None):
        with xlsxwriter.Workbook(tmp_path / f"{name}.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_column("A1", ["dbh", 20])
            sheet.write("S1048576", value, book.add_format({"bold": True}))
    with pytest.raises(DataError, match=r"^A sheet .* row 1,048,576 and column 19"):
        read(tmp_path / "stray.xlsx")
    assert len(read(tmp_path / "formatted.xlsx")) == 1


def test_repeated_rows_count(tmp_path):
    cell = '<table:table-cell table:number-columns-repeated="1000" office:value-type="float" office:value="1"/>'
    row = f'<table:table-row table:number-rows-repeated="1000000">{cell}</table:table-row>'
    with zipfile.ZipFile(tmp_path / "trees.ods", "w") as book:
        book.writestr("content.xml", f"<table:table>{row}</table:table>")
    with pytest.raises(DataError, match="over the limit"):
        read(tmp_path / "trees.ods")


def test_the_unpacked_size_counts(workbook, monkeypatch):
    path = workbook(Trees=[["dbh"], *[[20]] * 1000])
    monkeypatch.setattr(capacity, "LARGEST", 2 * path.stat().st_size)
    with pytest.raises(DataError, match="unpacks to"):
        read(path)


@pytest.mark.parametrize("stray", ["S1048576", "XFD200", "C999999"])
def test_a_sheet_that_understates_its_extent_is_still_refused(tmp_path, stray):
    with xlsxwriter.Workbook(tmp_path / "true.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["dbh", 20])
        sheet.write(stray, 1)
    with zipfile.ZipFile(tmp_path / "true.xlsx") as true, zipfile.ZipFile(tmp_path / "wrong.xlsx", "w") as wrong:
        for name in true.namelist():
            wrong.writestr(name, true.read(name).replace(f"A1:{stray}".encode(), b"A1:C200"))
    with pytest.raises(DataError, match="over the limit"):
        read(tmp_path / "wrong.xlsx")


@pytest.mark.parametrize("number", [1, 9, 90, 199, 407, 999])
def test_the_pattern_of_greater_numbers(number):
    pattern = re.compile(capacity._above(b"%d" % number, b"09"))
    assert [other for other in range(1200) if pattern.fullmatch(b"%d" % other)] == list(range(number + 1, 1200))
