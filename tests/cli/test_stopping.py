"""Real signals and a real limit on the size of files."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from simulated import inventory

resource = pytest.importorskip("resource", reason="needs POSIX signals and limits")

# A command whose first job is short and whose others never end, so that no signal can come too late.
ENDLESS = """
import sys, time
from dendrofit.cli import commands, main
from dendrofit.cli.long_runs import long_run
from dendrofit.files import staged
from dendrofit.parallel import Runner
from pathlib import Path

@commands.app.command()
def endless(workers: int):
    with long_run(Path("kept"), None, workers), staged("old.csv", "new.csv"):
        for _ in Runner(3, workers).map(time.sleep, [(0,), (600,), (600,)]):
            print("begun", flush=True)
            while True:  # in short steps: Python acts on a signal that comes as a sleep starts only after the sleep
                time.sleep(0.01)

main()
"""


@pytest.fixture(autouse=True)
def earlier_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old.csv").write_text("earlier")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and ".resume" not in str(path)}


@pytest.mark.parametrize(
    ("send", "number", "workers", "cause"),
    [(os.killpg, signal.SIGINT, "2", "Ctrl-C"), (os.kill, signal.SIGTERM, "1", "SIGTERM")],
)
def test_a_signal_leaves_one_sentence_and_no_draft_or_worker(send, number, workers, cause):
    before = contents()
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS, "endless", workers],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background jobs ignore it
    ) as command:
        try:
            assert command.stdout.readline() == "begun\n"
            children = psutil.Process(command.pid).children()
            send(command.pid, number)
            said = command.communicate(timeout=60)[1]  # the pipes stay open while any worker lives
        finally:
            command.kill()

    assert said == f"Stopped by {cause}. No output was left half written.\n"
    assert command.returncode == 128 + number
    assert len(children) >= 2 * (workers == "2")
    assert contents() == before


@pytest.mark.parametrize(
    "command",
    [
        "stand trees.csv -o old.csv",
        "fit trees.csv --search --model naslund -o new.json --table old.csv",
        "design trees.csv --model naslund --most 1 --folds 2 --draws 2 -o .",
    ],
)
def test_a_file_that_cannot_grow_leaves_the_earlier_outputs(command, exit_of):
    inventory(plots=8).to_csv("trees.csv", index=False)
    assert not exit_of(*command.split())
    before, limits = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)

    with pytest.MonkeyPatch.context() as patch, open(os.devnull, "w") as nowhere:  # noqa: PTH123
        for stream in "stdout", "stderr":  # pytest's captured output is a file too
            patch.setattr(sys, stream, nowhere)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            message = exit_of(*command.split())
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert "larger than this disk or account allows" in message
    assert ".draft" not in message
    assert contents() == before
