"""Jobs in local worker processes, which leave Ctrl-C to the process that started them, and never outlive it."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from functools import cache
from multiprocessing import resource_tracker

from joblib import Parallel, delayed

from dendrofit.errors import WorkerKilledError
from dendrofit.threads import Job


def in_processes[Result](function: Callable[..., Result], jobs: Sequence[Job], workers: int | None) -> Iterator[Result]:
    """Each job's result, in order, from `workers` processes, or one for each core."""
    calls = [delayed(_work)(os.getpid(), function, *job) for job in jobs]
    try:
        with ExitStack() as stack:
            with _starting():  # joblib's helper process
                pool = stack.enter_context(Parallel(workers or -1, "loky", return_as="generator"))
            with _starting():  # the workers
                results = pool(calls)
            yield from results
    except BrokenProcessPool as error:
        if "terminated" not in str(error):
            raise
        raise WorkerKilledError(
            "A worker process was killed, most likely for want of memory. Run this again with fewer --workers."
        ) from error


@contextmanager
def _starting() -> Iterator[None]:
    """Processes started within never hear the terminal's signals, at which each would print a traceback.

    Ours wait until the block ends, as a process that is left half started prints one too.
    """
    if os.name != "posix" or threading.current_thread() is not threading.main_thread():
        yield
        return
    postponed: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: postponed.append(number))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if callable(signal.getsignal(number))
    }
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    try:
        resource_tracker.ensure_running()  # starting it would lift a block on SIGINT
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if postponed:
            signal.raise_signal(postponed[0])


def _work[Result](parent: int, function: Callable[..., Result], *arguments: object) -> Result:
    if os.name == "posix" and parent != os.getpid():  # with one core, joblib starts no process
        _end_with(parent)
    return function(*arguments)


@cache
def _end_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
