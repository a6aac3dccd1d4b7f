import asyncio
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from app.stalling import stall
from typer.testing import CliRunner

import dendrofit as dn
from dendrofit.app.command import command
from dendrofit.app.storage import Storage
from dendrofit.app.worker import in_process
from dendrofit.cli.commands import app


@pytest.mark.skipif(sys.platform == "win32", reason="it asks after a process with a signal")
def test_cancelling_ends_a_process_that_is_deep_in_its_work():
    async def cancel_once_started():
        activities = asyncio.Queue()
        run = asyncio.create_task(in_process(stall, activities.put_nowait))
        process = int(await asyncio.wait_for(activities.get(), 300))
        run.cancel()
        await asyncio.wait([run])
        return process

    with pytest.raises(ProcessLookupError):
        os.kill(asyncio.run(cancel_once_started()), 0)


def test_a_process_that_dies_is_explained():
    with pytest.raises(dn.DendrofitError, match="stopped unexpectedly"):
        asyncio.run(in_process(partial(os._exit, 1), print))


@pytest.mark.parametrize(
    ("platform", "expected"),
    [
        ("linux", "dendrofit fit './-a $b.csv' --dbh-unit mm --covariates 'x&y,z'"),
        ("win32", 'dendrofit fit "./-a ?b.csv" --dbh-unit mm --covariates "x&y,z"'),
    ],
)
def test_commands_are_quoted(monkeypatch, platform, expected):
    monkeypatch.setattr(sys, "platform", platform)

    assert command("fit", [Path("-a $b.csv")], {"dbh_unit": "mm", "covariates": ["x&y", "z"]}) == expected


@pytest.mark.parametrize("name", ["../../trees.csv", "C:\\data\\trees.csv"])
def test_an_uploads_name_cannot_choose_its_folder(file, name):
    storage = Storage()
    kept = storage.keep({"name": name, "datapath": str(file)})

    assert storage.without_folders(str(kept)) == "trees.csv"
    storage.delete()
    assert not kept.exists()


def test_without_shiny_the_remedy_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "shiny", None)

    assert "shiny>=1.8" in str(CliRunner().invoke(app, ["app"]).exception)


def test_the_command_starts_without_shiny():
    code = "import sys, dendrofit.cli.commands; sys.exit('shiny' in sys.modules or 'numpy' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
