"""What every pool of threads or workers needs: results in order, few at a time, and one thread of linear algebra."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from functools import cache
from itertools import islice
from typing import Any

import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be found
from threadpoolctl import ThreadpoolController

type Job = tuple[Any, ...]

_MOST_THREADS = 4  # the tasks hold the interpreter about a third of the time
_controller = cache(ThreadpoolController)
_thread = threading.local()  # one of a pool starts no pool of its own, which would only take more memory
_lock, _limit, _holders = threading.Lock(), ExitStack(), 0


@contextmanager
def one_thread() -> Iterator[None]:
    """On a few hundred columns more threads gain little, change the rounding, and crawl on a busy machine."""
    global _holders
    with _lock:  # The limit is the whole process's, so only the last thread to leave lifts it.
        if not _holders:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


def ahead[Item](items: Iterable[Item], most: int) -> Iterator[Item]:
    """The same items, drawn early: up to `most` at a time, counting the one in use."""
    drawn: deque[Item] = deque()
    for item in items:
        drawn.append(item)
        if len(drawn) >= most:
            yield drawn.popleft()
    while drawn:
        yield drawn.popleft()


def prefetched[Item](items: Iterator[Item]) -> Iterator[Item]:
    """The same items, each made on another thread while the one before it is in use."""
    pool, context = ThreadPoolExecutor(1), copy_context()

    def fetch() -> Future[list[Item]]:
        return pool.submit(context.run, lambda: list(islice(items, 1)))

    try:
        coming = fetch()
        while found := coming.result():
            coming = fetch()
            yield from found
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def on_threads[Result](
    function: Callable[..., Result], jobs: Iterable[Job], most: int | None = None
) -> Iterator[Result]:
    """Each job's result, in order, with at most `most` jobs drawn and not yet handed back."""
    count = min(os.cpu_count() or 1, _MOST_THREADS, most or _MOST_THREADS)
    with one_thread():
        if count == 1 or hasattr(_thread, "is_pooled"):
            yield from (function(*job) for job in jobs)
            return
        pool = ThreadPoolExecutor(count, initializer=setattr, initargs=(_thread, "is_pooled", True))
        try:
            futures = (pool.submit(copy_context().run, function, *job) for job in jobs)
            yield from (future.result() for future in ahead(futures, most or 2 * count + 1))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C need not wait for the jobs that have begun


def threaded[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Each item's result, in order. Only a few are worked ahead, so memory stays bounded."""
    return on_threads(function, zip(items), 1 if len(items) < 2 else None)
