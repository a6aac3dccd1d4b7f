"""Jobs in local worker processes, which leave Ctrl-C to the process that started them, and never outlive it."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import cache
from multiprocessing import resource_tracker

from joblib import Parallel, delayed

from dendrofit.errors import WorkerKilledError
from dendrofit.pools import Job, Result


def in_processes(function: Callable[..., Result], jobs: Sequence[Job], workers: int | None) -> Iterator[Result]:
    """Each job's result, in order, from `workers` processes, or one for each core."""
    calls = [delayed(_work)(os.getpid(), function, *job) for job in jobs]
    try:
        with Parallel(workers or -1, return_as="generator") as pool:
            with _deaf_children():
                results = pool(calls)
            yield from results
    except BrokenProcessPool as error:
        if "terminated" not in str(error):
            raise
        raise WorkerKilledError(
            "A worker process was killed, most likely for want of memory. Run this again with fewer --workers."
        ) from error


@contextmanager
def _deaf_children() -> Iterator[None]:
    """A terminal sends Ctrl-C to every process, and each would print a traceback. Children inherit this block on it."""
    if os.name != "posix":
        yield
        return
    resource_tracker.ensure_running()  # starting it lifts the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _work(parent: int, function: Callable[..., Result], *arguments: object) -> Result:
    if parent != os.getpid():  # with one core, joblib starts no process
        _end_with_parent()
    return function(*arguments)


@cache
def _end_with_parent() -> None:
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
