import datetime
import errno
import json
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import Mock

import msgspec
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from simulated import inventory, mixed_stands

import dendrofit as dn
from dendrofit import journal, progress
from dendrofit.journal import Namer, resuming
from dendrofit.models import estimation
from dendrofit.plain_data import plain, rebuilt

TREES = inventory(plots=10)


def search(trees=TREES, **options):
    return dn.search(trees, ["naslund", "richards"], workers=1, **options)


@contextmanager
def interrupted(at):
    def listener(activity):
        if activity.startswith(at):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress.listening(listener):
        yield


@pytest.fixture
def folder(tmp_path):
    """Seven of a search's twelve fits."""
    with interrupted("Searching (7 of 12)"), resuming(tmp_path / "kept"):
        search()
    return tmp_path / "kept"


def test_a_search_makes_only_the_fits_that_it_lacks_and_ends_as_if_never_stopped(folder, monkeypatch):
    whole, solved, solve = search(), [], estimation.solve
    monkeypatch.setattr(estimation, "solve", lambda *arguments: solved.append(1) or solve(*arguments))

    with resuming(folder) as kept:
        resumed = search()

    assert (kept.reused, len(solved)) == (7, 5)
    assert_frame_equal(resumed.table, whole.table, check_exact=True)
    assert [fit.summary() for fit in resumed.fits] == [fit.summary() for fit in whole.fits]
    assert not folder.exists()


def test_a_study_resumes_with_every_kind_of_job(tmp_path):
    def study():
        return dn.studies.calibration(inventory(plots=10).assign(plot_area=400), quick=True, workers=1)

    with pytest.raises(KeyboardInterrupt), resuming(tmp_path):
        whole = study()
        raise KeyboardInterrupt
    count = len(list(tmp_path.iterdir()))
    with resuming(tmp_path) as kept:
        resumed = study()

    assert (kept.reused, kept.written) == (count, [])
    for name, table in whole.tables.items():
        assert_frame_equal(resumed.tables[name], table, check_exact=True)


@pytest.mark.parametrize(
    "model",
    [
        dn.Curve("naslund", random=[dn.Random("a")], variance=dn.Power("dbh"), covariates={"a": ["species"]}),
        dn.Network(["dbh", "species"], epochs=3),
        dn.Select([dn.Curve("naslund")], cv=dn.ByPlot(2)),
        dn.CorrectionFactor(dn.Curve("naslund")),
        dn.StandModel(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_kind_of_fit_is_kept_exactly(model, tmp_path):
    trees = mixed_stands(plots=8)
    with interrupted("Fitting (1 of 1)"), resuming(tmp_path):
        dn.fit_many([model], trees)
    with resuming(tmp_path) as kept:
        (fit,) = dn.fit_many([model], trees)

    assert kept.reused == 1
    assert_frame_equal(*(x.calibrate(trees).predict(trees) for x in (fit, model.fit(trees))), check_exact=True)


def test_damaged_records_are_made_again(folder):
    torn, altered, swapped, other, *_ = sorted(folder.iterdir())
    torn.write_bytes(torn.read_bytes()[:200])
    altered.write_bytes(altered.read_bytes().replace(b"1.3", b"1.4"))
    swapped.write_bytes(other.read_bytes())

    with resuming(folder) as kept:
        resumed = search()

    assert kept.reused == 4
    assert_frame_equal(resumed.table, search().table, check_exact=True)


@pytest.mark.parametrize("change", ["a height", "a setting", "the code"])
def test_nothing_stale_is_reused(folder, change, monkeypatch):
    if change == "the code":
        monkeypatch.setattr(journal, "_code", lambda: b"another")
    trees = TREES.assign(height=TREES["height"] + 1e-9 * (TREES.index == 5) * (change == "a height"))

    with resuming(folder) as kept:
        search(trees, breast_height=1.37 if change == "a setting" else None)

    assert kept.reused == 0
    assert not folder.exists()


def test_jobs_differ_by_seed_and_a_user_s_own_objects_have_no_name():
    names = {Namer().name(dn.fit_many, dn.Network(), TREES.copy(), seed) for seed in (0, 0, 1, 1.0, True, "1")}

    assert len(names) == 5
    assert Namer().name(dn.Select([dn.Network()], refine=lambda trials: [])) is None


def test_a_mistyped_second_try_and_other_files_lose_nothing(folder):
    (folder / "notes.json").write_text("mine")
    with pytest.raises(dn.ModelError), resuming(folder):
        search(breast_height=1.37)
        search(criterion="aicc")
    assert len(list(folder.iterdir())) == 8

    with resuming(folder):
        pass
    assert [path.name for path in folder.iterdir()] == ["notes.json"]


def test_a_folder_that_cannot_be_written_does_not_stop_the_run(tmp_path):
    (tmp_path / "file").touch()
    said = []

    with progress.listening(said.append), resuming(tmp_path / "file" / "kept"):
        assert len(search().table) == 12

    assert any("Cannot keep" in activity for activity in said)


def test_tables_and_arrays_come_back_as_they_were():
    frame = pd.DataFrame(
        {
            "number": [0.1, np.nan, -np.inf],
            "text": ["é", None, "nan"],
            "mixed": pd.array([1, "1", None], object),
            "count": pd.array([1, None, 2**60 + 1], "Int64"),
            "level": pd.Categorical(["b", None, "a"], ["b", "a"], ordered=True),
            "day": pd.to_datetime(["2020-01-01", None, "2021-02-03"]),
        },
        pd.MultiIndex.from_tuples([(1, "a"), (1, "b"), (2, "a")], names=["plot", "tree"]),
    )
    array = np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3))

    table, same, rest = rebuilt(json.loads(msgspec.json.encode(plain((frame, array, {1: [np.inf, (np.int8(3),)]})))))

    assert_frame_equal(table, frame, check_exact=True)
    assert (same.tolist(), same.dtype, same.strides) == (array.tolist(), array.dtype, array.strides)
    assert repr(rest) == "{1: [inf, (np.int8(3),)]}"
    assert plain(datetime.date(2020, 1, 1)) != plain(datetime.date(2020, 1, 2))


@pytest.mark.parametrize("name", ["os:getcwd", "dendrofit.files:Path", "dendrofit.inventory.simulated:example"])
def test_a_record_can_name_nothing_but_our_own_data(name):
    with pytest.raises((ValueError, TypeError)):
        rebuilt(["record", name])


def test_the_command_resumes_and_says_so(exit_of, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TREES.to_csv("trees.csv", index=False)
    command = ["fit", "trees.csv", "--search", "--model", "naslund", "--workers", "1", "-o"]
    assert not exit_of(*command, "whole.json")
    with monkeypatch.context() as full:
        full.setattr(dn.CurveFit, "save", Mock(side_effect=OSError(errno.ENOSPC, "No space")))
        assert "Cannot write pine.json: The disk is full" in exit_of(*command, "pine.json")
    assert "jobs (4) are kept in pine.json.resume" in capsys.readouterr().err

    assert not exit_of(*command, "pine.json")

    assert "reusing 4 of 4" in capsys.readouterr().err
    assert Path("pine.json").read_bytes() == Path("whole.json").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["pine.json", "trees.csv", "whole.json"]
