import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import dendrofit as dn
from dendrofit.models.stand import DIAMETER_VARIABLES
from dendrofit.models.suspects import TOO_THICK, TOO_THIN, suspects
from dendrofit.workflows.screening import screen

TREES = dn.example()
MEASURED = TREES.index[TREES["height"].notna()]


def scaled(rows, column, factor):
    trees = TREES.copy()
    trees.loc[rows, column] *= factor
    return trees


def found(trees):
    return {reason: set(np.flatnonzero(rows)) for reason, rows in suspects(trees, 1.3).items() if rows.any()}


def test_the_command_gives_rows_as_a_spreadsheet_does_and_loads_nothing_slow(tmp_path):
    path = tmp_path / "trees.csv"
    path.write_text("Cruise\n\nDAP,ht,dead\n20,18,0\n20,18,0\n1,1.3,0\n,,0\n29,25,1\n30,1,0\n")
    command = [sys.executable, "-X", "importtime", "-m", "dendrofit", "check", path, "--json"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    result = json.loads(run.stdout)
    assert (result["plots"], result["mean_dbh_cm"], result["summary"]["height"]["n"]) == (1, 20, 5)
    assert {x["rows"][0]: x["set_aside"] for x in result["doubts"]} == {5: False, 6: False, 7: False, 8: True, 9: True}
    assert not {"numba", "matplotlib"} & set(run.stderr.split())


def test_a_clean_file_and_one_with_nothing_recognised():
    assert "No row is in doubt" in dn.check(TREES).summary()
    assert "--dbh" in dn.check(pd.DataFrame({"a": [1]})).summary()


@pytest.mark.parametrize(("factor", "reason"), [(10, TOO_THICK), (0.1, TOO_THIN)])
def test_many_tenfold_diameters_are_found(factor, reason):
    rows = set(MEASURED[::25])
    blamed = found(scaled(list(rows), "dbh", factor))
    assert set().union(*blamed.values()) <= rows
    assert len(blamed[reason]) >= 0.8 * len(rows)


@pytest.mark.parametrize("step", [1, 2])
def test_errors_cannot_outvote_their_plot(step):
    rows = MEASURED[TREES.loc[MEASURED, "plot"] == TREES.loc[MEASURED[0], "plot"]][::step]
    assert set().union(*found(scaled(rows, "height", 4.5)).values()) == set(rows)


def test_veterans_over_a_young_stand_are_real():
    dbh = np.append(np.linspace(8, 16, 98), [60, 70])
    assert not found(pd.DataFrame({"dbh": dbh, "height": 2.2 * dbh**0.6}))


@pytest.mark.parametrize("fault", ["dead", "dbh"])
def test_uncounted_trees_leave_the_stand_variables_and_are_predicted(fault):
    row, names = MEASURED[3], [*DIAMETER_VARIABLES, "dominant_height"]
    trees = TREES.assign(dead=TREES.index == row) if fault == "dead" else scaled(row, "dbh", 10)
    with_it, without = (screen(dn.read(x), "height", names, 1.3).trees[names] for x in (trees, TREES.drop(row)))
    np.testing.assert_allclose(with_it.drop(row), without, rtol=1e-6)
    assert with_it.loc[row].notna().all()


def test_a_broken_tree_keeps_its_height_and_its_basal_area():
    row = MEASURED[3]
    result = dn.impute(TREES.assign(broken=TREES.index == row), "naslund", validate=False)
    assert result.table.loc[row, "height_filled"] == TREES.loc[row, "height"]
    assert "broken" in result.table.loc[row, "height_note"]
    assert not result.screened.uncounted.any()
    assert f"1 broken tree was set aside (row {row + 2})." in result.notes
