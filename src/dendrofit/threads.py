"""Threads for whole tasks, and not within their linear algebra."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be found
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 4  # the tasks hold the interpreter about a third of the time
_controller = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[Any]:
    """On a few hundred columns more threads gain little, change the rounding, and crawl on a busy machine."""
    return _controller().limit(limits=1, user_api="blas")


def threaded(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Each item's result, in order. Only a few are worked ahead, so memory stays bounded."""
    count = min(os.cpu_count() or 1, _MOST_THREADS, len(items)) or 1
    with one_thread(), ThreadPoolExecutor(count) as pool:
        if count == 1:
            yield from map(function, items)
            return
        pending = []
        for item in items:
            pending.append(pool.submit(copy_context().run, function, item))
            if len(pending) > 2 * count:
                yield pending.pop(0).result()
        yield from (future.result() for future in pending)
