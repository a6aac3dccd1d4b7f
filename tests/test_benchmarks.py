"""The speed table must not hide a failure or a steep growth. Nothing here asserts a time."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def speed(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).resolve().parents[1] / "benchmarks")
    import speed

    return speed


def test_a_refused_input_is_reported_and_the_next_size_still_runs(speed, tmp_path):
    (tmp_path / "ordinary-200-25.csv").write_text("")
    line = speed.Line("stand", "command", "ordinary", dict(zip(speed.SIZES, (200, 2000, 0, 0), strict=True)))

    speed.fill_in(line, ["small", "small10"], tmp_path, timeout=300)

    assert list(line.costs) == ["small10"]
    ((finding, is_ours),) = speed.findings([line])
    assert is_ours and finding.startswith("Failed: stand, command, ordinary, 200 rows: Error:")


def test_only_our_own_steep_growth_that_makes_one_wait_is_flagged(speed):
    def line(interface, *seconds):
        costs = {size: speed.Cost(each, each, 1) for size, each in zip(speed.SIZES, seconds, strict=True)}
        return speed.Line("fit", interface, "ordinary", dict.fromkeys(speed.SIZES, 1000), costs)

    lines = line("library", 0.001, 0.05, 1, 11), line("nlme", 1, 50, 1, 50), line("command", 1, 2, 1, 40)

    assert list(speed.findings(lines)) == [("Too steep: fit, command, ordinary, 40 times from 1,000 rows", True)]


def test_a_run_that_never_ends_is_stopped(speed):
    from timing.meter import deadline

    with (
        subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process,
        pytest.raises(TimeoutError),
        deadline(process.pid, 0.01),
    ):
        process.wait()
