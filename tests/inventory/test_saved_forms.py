"""A file as people save it reads as the clean one does, or is refused with the reason."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from dendrofit.errors import DataError
from dendrofit.inventory import read
from dendrofit.inventory.text import decode

CLEAN = "plot,species,dbh,height\n007,oak,20.5,18\n007,ash,31,\n8,oak,12.25,11.5\n"
TREES = pd.DataFrame(
    {
        "dbh": [20.5, 31, 12.25],
        "height": [18, np.nan, 11.5],
        "plot": ["007", "007", "8"],
        "species": ["oak", "ash", "oak"],
    }
)
ROWS = [["plot", "species", "dbh", "height"], ["007", "oak", 20.5, 18], ["007", "ash", 31], [8, "oak", 12.25, 11.5]]

FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("20.5", '"20,5"').replace("12.25", '"12,25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows lines": CLEAN.replace("\n", "\r\n"),
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",oak", ', "oak"'),
    "capitals": CLEAN.replace("plot,species,dbh,height", "PLOT,Species,DBH,Height"),
    "title": "Cruise of 2020; north, by A. N.\n\n" + CLEAN,
    "details": "Plot:,7,Year:,2020\nSpecies:,mixed,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "Markdown fence": f"```csv\n{CLEAN}```\n",
    "units row": CLEAN.replace("height\n", "height\n,,(cm),m\n"),
    "dashes for units": CLEAN.replace("height\n", "height\n-,,-,-\n"),
    "blank rows": CLEAN.replace("18\n", "18\n\n  \n,,,\n") + "\n,,,\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "short row": CLEAN.replace("31,", "31"),
    "totals": CLEAN + "Total,,63.75,29.5\nMean,,21.25,14.75\n",
    "exponents": CLEAN.replace("20.5", "2.05E+01"),
    "full-width digits": CLEAN.replace("31", "３１"),
    "plot as a float": CLEAN.replace("\n8,", "\n8.0,"),
    "species in two cases": CLEAN.replace("8,oak", "8,Oak"),
    **{f"height {code}": CLEAN.replace("31,", f"31,{code}") for code in ("NA", "n/a", "-", "0", "-999")},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_trees(saved, form):
    assert_frame_equal(read(saved(FORMS[form])).trees[list(TREES)], TREES)


@pytest.mark.parametrize(("encoding", "named"), [("utf-8", None), ("utf-16", None), ("cp1252", "cp1252")])
def test_accents_survive(saved, encoding, named):
    inventory = read(saved("Baumart;BHD;Höhe\nLärche;20,5;18\n", encoding), encoding=named)
    assert inventory.trees.loc[0, ["species", "dbh", "height"]].tolist() == ["Lärche", 20.5, 18]


@pytest.mark.parametrize(
    ("header", "species", "encoding"),
    [
        ("talhão;espécie;dap", "Ipê", "cp1252"),
        ("año;especie;diámetro", "Pino", "cp1252"),
        ("样地;树种;胸径", "杉木", "gbk"),
    ],
)
def test_older_windows_encodings_are_detected(saved, header, species, encoding):
    inventory = read(saved(header + f"\n1;{species};20,5" * 40, encoding))
    assert (";".join(inventory.table), inventory["species"][0]) == (header, species)


@pytest.mark.parametrize("species", ["Lärche", "Föhre", "Châtaignier", "Ipê", "Vië Véfî-Voçmümé"])
def test_one_western_word_is_not_taken_for_chinese(saved, species):
    assert read(saved(f"species,dbh\n{species},20\n", "cp1252"))["species"][0] == species


def test_an_uncertain_encoding_is_never_silent(saved):
    assert "--encoding" in read(saved("species,dbh\nÉpicéa,20\n", "cp1252")).notes[0]


@given(st.text() | st.text("é±§ëüçî ,\n"))
def test_valid_utf8_is_never_misread(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "utf8.csv"
    path.write_bytes(f"dbh,{text}".encode())
    assert decode(path, None) == (f"dbh,{text}", [])


def test_a_ring_year_is_no_visit(saved):
    assert "visit" not in read(saved("tree,year,ring_width_mm,dbh\nA,1999,1.5,20\n"))


def test_an_accent_is_one_label_however_it_is_stored(saved):
    assert read(saved("species,dbh\nIpe\u0302,20\nIp\u00ea,21\n"))["species"].tolist() == ["Ipê", "Ipê"]


def test_rows_are_numbered_as_in_a_spreadsheet(saved):
    inventory = read(saved('Title\n\ndbh,height,remark\n20,18,"two\nlines"\n\n21\n22,19,\n'))
    assert inventory.row_numbers.tolist() == [4, 6, 7]
    assert inventory["dbh"].tolist() == [20, 21, 22]


def test_a_plot_that_is_called_mean_is_no_summary(saved):
    assert len(read(saved("plot,dbh\nAlta,20\nMedia,21\nMedia,22\n"))) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("dbh,height\n", "no rows"),
        ("\n20,18\n21,19\n", "no header"),
        ("dbh,height\n20,18\n\n21,c. 19\n", r"Row 4 .* 'c. 19' in column 'height'.*--missing"),
        ("dbh,height\n20,inf\n", "Row 2 .* 'inf'"),
        ("dbh,height\n20.5,18\n21,5,19\n", "Row 3 has 3 cells"),
        ('dbh,height,remark\n20,18,"forked\n21,19,\n22,20,\n', "Row 2 opens a quotation mark"),
        ('dbh,height,remark\r20,18,"forked\r21,19,\r22,20,\r', "Row 2 opens a quotation mark"),
        ("dbh;plot_area\n20,5;1.200\n21,5;800\n22;800\n", "Row 2 .* '1.200' .* thousands"),
        ("dbh,height,height\n20,18,19\n", r"'height' and 'height \(2\)'.*--height"),
    ],
)
def test_doubtful_files_are_refused(saved, text, message):
    with pytest.raises(DataError, match=message):
        read(saved(text))


def test_thousands_marks_are_read_where_they_are_clear(saved):
    assert read(saved("dbh;plot_area\n20,5;1.200,5\n21,125;1 200\n"))["plot_area"].tolist() == [1200.5, 1200]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.xls", "a.ods", "a.parquet"])
def test_absent_and_damaged_files_are_refused(tmp_path, name):
    with pytest.raises(DataError, match="Cannot read"):
        read(tmp_path / name)
    (tmp_path / name).write_bytes(bytes(range(256)))
    with pytest.raises(DataError, match=name):
        read(tmp_path / name)


@pytest.mark.parametrize("encoding", ["ascii", "no-such-thing"])
def test_a_wrong_encoding_is_refused(saved, encoding):
    with pytest.raises(DataError, match="--encoding"):
        read(saved("BHD;Höhe\n20;18\n"), encoding=encoding)


@given(st.lists(st.sampled_from([*',,;\t\n\n\r" .-0159é\0', "dbh", "height", "plot", "stand", "cm", "Total"])))
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes("".join(pieces).encode())
    with suppress(DataError):
        inventory = read(path)
        assert len(inventory.table) == len(inventory.trees) == len(inventory.row_numbers)


def test_trees_are_found_on_a_later_sheet_under_a_title(workbook):
    glossary = [["H", "Tree height (m)"], ["D", "Diameter (cm)"]]
    inventory = read(workbook(Notes=glossary, Empty=[], Data=[["Cruise"], [], *ROWS]))
    assert_frame_equal(inventory.trees, TREES)
    assert inventory.row_numbers.tolist() == [4, 5, 6]
    assert inventory.table["plot"].tolist() == ["007", "007", 8]


@pytest.mark.parametrize("name", ["trees.xls", "trees.ods"])
def test_other_kinds_of_workbook(name):
    inventory = read(Path(__file__).parent / "saved" / name)
    assert_frame_equal(inventory.trees, TREES)
    assert inventory.row_numbers.tolist() == [3, 4, 5]


def test_two_sheets_of_trees_need_a_choice(workbook):
    path = workbook(North=ROWS, South=ROWS[:2])
    with pytest.raises(DataError, match=r"'North' and 'South'.*--sheet"):
        read(path)
    with pytest.raises(DataError, match="no sheet 'West'"):
        read(path, sheet="West")
    assert len(read(path, sheet="south")) == len(read(path, sheet=2)) == 1


def test_a_merged_plot_cell_belongs_to_each_of_its_trees(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "merged.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["plot", "dbh"])
        sheet.merge_range("A2:A3", 7)
        sheet.write_column("B2", [20, 21, 22])
    assert read(tmp_path / "merged.xlsx")["plot"].fillna("none").tolist() == ["7", "7", "none"]


def test_real_inventories_need_no_options(shared):
    for path in (shared / "data").glob("*.csv"):
        inventory, plain = read(path), pd.read_csv(path)
        assert len(inventory) == len(plain)
        for name in plain.columns.intersection(["dbh", "height", "age", "plot_area", "expansion", "lat", "lon"]):
            np.testing.assert_allclose(inventory[name], plain[name], err_msg=f"{path.name} {name}")
        if "plot" in plain:
            assert inventory["plot"].nunique() == plain["plot"].nunique()


def test_real_files_as_their_owners_saved_them(shared):
    for case in json.loads((shared / "acceptance" / "saved_files.json").read_text()):
        names = [flag.removeprefix("--").replace("-", "_") for flag in case["options"][::2]]
        options = dict(zip(names, case["options"][1::2], strict=True))
        inventory = read(shared / "data" / "as_saved" / case["file"], **options)
        heights = inventory["height"] / inventory.metres_per_height_unit
        plots = inventory["plot"].nunique() if "plot" in inventory else 1
        assert (len(inventory), heights.count(), plots) == (case["rows"], case["measured"], case["plots"])
        assert heights.mean() == pytest.approx(case["mean_measured"], abs=0.001)
        assert inventory["dbh"].mean() == pytest.approx(case["mean_dbh_cm"], rel=0.005)
