import pandas as pd
import pytest

import dendrofit as dn

TREES = "plot;dbh;h\n007;20,5;18\n8;31;\n9;22;19\n"


def test_a_file_is_joined_and_every_gap_is_reported(saved, tmp_path):
    plots = tmp_path / "plots.csv"
    plots.write_text("Parcela,slope,height,plot area (ha)\n8,1.125,300,0.04\n007,2.5,400,0.05\n7,3,500,0.1\n")
    inventory = dn.read(saved(TREES), join=plots)
    assert inventory.table["slope"].tolist() == ["2,5", "1,125", ""]
    assert inventory["plot_area"].tolist()[:2] == [500, 400]
    assert inventory.roles["height"] == "h"
    assert plots in inventory.paths
    for text in "'height_joined'", "blank attributes: '9'", "no result: '7'":
        assert text in " ".join(inventory.notes)


def test_another_sheet_is_joined_visit_by_visit(workbook):
    trees = [["plot", "year", "dbh"], [1, 2000, 20], [1, 2010, 24]]
    path = workbook(Trees=trees, Plots=[["plot", "year", "t"], [1, 2010, 40], [1, 2000, 30], [1, 2000, 30]])
    assert dn.read(path, join_sheet="plots", age="t")["age"].tolist() == [30, 40]


def test_keys_can_be_named_after_reading(saved):
    inventory = dn.read(dn.read(saved(TREES)), join=pd.DataFrame({"id": [9], "slope": [5]}), join_on="plot=id")
    assert inventory["slope"].fillna(0).tolist() == [0, 0, 5]


@pytest.mark.parametrize(
    ("plots", "message"),
    [
        ({"plot": [8, 8], "slope": [1, 2]}, "Rows 2, 3 .* '8'"),
        ({"plot": ["A"], "slope": [1]}, "No plot matches"),
        ({"id": [8], "slope": [1]}, "--join-on"),
    ],
)
def test_doubtful_joins_are_refused(saved, plots, message):
    with pytest.raises(dn.DataError, match=message):
        dn.read(saved(TREES), join=pd.DataFrame(plots))


def test_plots_of_different_stands_do_not_share_attributes(saved):
    with pytest.raises(dn.DataError, match="'stand'"):
        dn.read(saved("stand,plot,dbh\nA,1,20\nB,1,21\n"), join=pd.DataFrame({"plot": [1], "slope": [1]}))
