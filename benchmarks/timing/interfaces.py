"""The ways to reach a feature. Each starts what it needs, and gives a function from a case to its cost."""

import importlib.util
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from timing.meter import deadline, kill, measure

HERE = Path(__file__).resolve().parent
LONG_RUN = 2  # seconds, beyond which a job is run only once
sys.path.append(str(HERE.parents[1] / "tests"))  # for the page's driver

WORKER = [sys.executable, "-m", "timing.worker"]
WITHOUT_NETWORK = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


class RunError(Exception):
    pass


@contextmanager
def started(command):
    """A process, and a function that raises its last words. Nothing that it started outlives the block."""
    with tempfile.TemporaryFile("w+") as log:

        def fail():
            status = process.wait()
            log.seek(0)
            raise RunError(" ".join(" ".join(log.read().strip().splitlines()[-3:]).split()) or f"exit status {status}")

        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        with subprocess.Popen(list(map(str, command)), text=True, cwd=HERE.parent, **pipes) as process:
            try:
                yield process, fail
            finally:
                if process.poll() is None:
                    kill(process.pid)


@contextmanager
def session(command, warm_up, timeout):
    """A process that talks as worker.py does. Its start, its imports and a first run are not timed."""
    with started(command) as (process, fail):

        def ask(request):
            print(request, file=process.stdin, flush=True)
            if "finished\n" not in process.stdout:
                fail()

        def cost(case):
            with deadline(process.pid, timeout):
                ask(case.file)
                first = measure(process.pid, lambda: ask("run"))
                if first.wall > LONG_RUN:
                    return first
                # A size's first run pays for memory that is new to the process, which would be taken for steep growth.
                return measure(process.pid, lambda: ask("run"), is_repeatable=True)

        cost(warm_up)
        yield cost


def python(feature, interface, warm_up, timeout):
    return session([*WORKER, feature.name, interface], warm_up, timeout)


def isolated_python(feature, interface, warm_up, timeout):
    return session([*WITHOUT_NETWORK, *WORKER, feature.name, interface], warm_up, timeout)


def r(feature, interface, warm_up, timeout):
    return session(["Rscript", HERE / "nlme.R", feature.ways[interface]], warm_up, timeout)


@contextmanager
def command(feature, interface, warm_up, timeout):
    """The whole command, from the interpreter's start to its end."""

    def cost(case):
        with started([sys.executable, "-m", "dendrofit", *feature.ways[interface](case)]) as (process, fail):
            with deadline(process.pid, timeout):
                spent = measure(process.pid, process.communicate)
            return fail() if process.returncode else spent

    yield cost


@contextmanager
def page(feature, interface, warm_up, timeout):
    """In Chromium, with a new tab for each case. CPU time and memory are the server's, not the browser's."""
    from app.driving import User, browsing, serving
    from playwright.sync_api import Error, expect

    with serving(str(warm_up.file.parent)) as address:
        (server,) = (child for child in psutil.Process().children() if "--no-browser" in child.cmdline())
        with browsing() as context:
            context.set_default_timeout(1000 * timeout)
            expect.set_options(timeout=1000 * timeout)

            def cost(case):
                try:
                    user = User(context, address)
                    with user.page:
                        return measure(server.pid, feature.ways[interface](case, user))
                except (Error, AssertionError) as error:
                    words = " ".join(str(error).split())[:300]
                    raise (TimeoutError if "imeout" in str(error) else RunError)(words) from error

            yield cost


def _lacks_module(name):
    return None if importlib.util.find_spec(name) else f"{name} is not installed"


def _fails(*command):
    works = shutil.which(command[0]) and not subprocess.run(command, capture_output=True).returncode
    return None if works else f"`{' '.join(command)}` does not work here"


def _lacks_page():
    if lack := _lacks_module("shiny") or _lacks_module("playwright"):
        return lack
    from app.driving import CHROMIUM

    return None if CHROMIUM else "Chromium is not installed"


class Interface(NamedTuple):
    open: Callable
    lack: Callable = lambda: None  # why it cannot be used here
    is_peer: bool = False


INTERFACES = {
    "library": Interface(python),
    "command": Interface(command),
    "page": Interface(page, _lacks_page),
    "nlme": Interface(r, lambda: _fails("Rscript", "-e", "library(nlme)"), is_peer=True),
    "pynlme": Interface(python, lambda: _lacks_module("pynlme"), is_peer=True),
    "sklearn": Interface(python, lambda: _lacks_module("sklearn"), is_peer=True),
    "h2o": Interface(
        isolated_python,
        lambda: _lacks_module("h2o") or _fails("java", "-version") or _fails(*WITHOUT_NETWORK, "true"),
        is_peer=True,
    ),
}
