"""A run in a process of its own, which can be stopped at once, even inside a kernel, and cannot stall the page."""

import asyncio
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any
lazy from multiprocessing import forkserver

from dendrofit import progress
from dendrofit.errors import DendrofitError

_POLL_SECONDS = 0.05
_STOPPED = "The run stopped unexpectedly. Memory may be short; otherwise the window that started dendrofit says why."
# Only on Linux is it safe to fork a process that has loaded the numerical libraries.
_PROCESSES: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")


def prepare() -> None:
    """Load the libraries once, ahead of the first run."""
    if sys.platform == "linux":
        forkserver.set_forkserver_preload(["dendrofit.app.actions"])
        forkserver.ensure_running()


async def in_process[Result](work: Callable[[], Result], listener: progress.Listener) -> Result:
    """The result of `work`, whose progress goes to `listener`. Cancelling this ends the process."""
    inbox, outbox = _PROCESSES.Pipe(duplex=False)
    process = _PROCESSES.Process(target=_work, args=(work, outbox))
    with outbox:
        process.start()
    try:
        while True:
            while not inbox.poll():
                await asyncio.sleep(_POLL_SECONDS)
            kind, content = await asyncio.to_thread(inbox.recv)
            if kind == "result":
                return content
            if kind == "error":
                raise DendrofitError(content)
            listener(content)
    except EOFError, OSError:
        raise DendrofitError(_STOPPED) from None
    finally:
        _stop(process)


def _work(work: Callable[[], object], outbox: Connection) -> None:
    if sys.platform != "win32":
        os.setsid()  # a group, so that the processes that share its folds are stopped with it
    os.environ["PYTHONWARNINGS"] = "ignore"  # joblib tidies up after stopped processes, and need not say so
    lock = threading.Lock()

    def send(kind: str, content: object) -> None:
        with lock:  # several threads may report
            outbox.send((kind, content))

    try:
        with progress.listening(lambda activity: send("activity", activity)):
            send("result", work())
    except DendrofitError as error:
        send("error", str(error))


def _stop(process: BaseProcess) -> None:
    assert process.pid
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        process.kill()  # it may not have made its group yet
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGTERM)
    process.join()
