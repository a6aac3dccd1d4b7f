import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from dendrofit.cli import main
from dendrofit.threads import one_thread

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """Test processes share the cores, and BLAS threads that wait for one spin."""
    with one_thread():
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of real inventories and R's answers beside the checkout, which CI must have."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("../shared is not here")
    return folder


@pytest.fixture
def exit_of(monkeypatch):
    """Run the command in this process, and return its exit status or its error message."""

    def exit_of(*arguments):
        monkeypatch.setattr(sys, "argv", ["dendrofit", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code

    return exit_of
