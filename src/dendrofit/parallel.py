"""Many independent jobs: on a Dask cluster when one is active, and otherwise on this computer's cores."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from importlib.util import find_spec
from typing import Any

from dendrofit import journal
from dendrofit.errors import ClusterError
from dendrofit.threads import Job, on_threads, one_thread
lazy from dendrofit.processes import in_processes
lazy from dendrofit.remote import Cluster, active, connected

_WORTH_WORKERS = 4.0  # seconds of work ahead; workers take one to start
_is_worker: ContextVar[bool] = ContextVar("is_worker", default=False)


def cluster(address: str | None) -> AbstractContextManager[None]:
    """Within the block, jobs run on the Dask cluster whose scheduler is at `address`. None changes nothing."""
    if address is None:
        return nullcontext()
    if find_spec("distributed") is None:
        raise ClusterError('A cluster needs Dask. Install it with: pip install "dask[distributed]>=2027.1"')
    return connected(address)


def streamed[Result](function: Callable[..., Result], jobs: Iterable[Job], most: int | None = None) -> Iterator[Result]:
    """Each job's result, in order, from the cluster or from local threads.

    Jobs are drawn only as results are taken: at most `most` are in flight, by default two for each thread.
    """
    if remote := _active_cluster():
        return remote.map(partial(_as_worker, function), jobs, most)
    return on_threads(partial(_as_worker, function), jobs, most)


class Runner:
    """Runs `total` jobs, given in one batch or several. Results never depend on where they ran.

    Without a cluster they share `workers` processes: by default all cores, once that is worth their start.
    """

    def __init__(self, total: int, workers: int | None = None) -> None:
        self._left, self._workers = total, 1 if _is_worker.get() else workers
        self._cluster, self._namer = _active_cluster(), journal.Namer()
        self._seconds: list[float] = []

    def map[Result](self, function: Callable[..., Result], jobs: Sequence[Job]) -> Iterator[Result]:
        """Each job's result, in order. Within `resuming`, those that an earlier run finished are not made again."""
        if (kept := journal.current.get()) is None:
            return self._run(function, jobs)

        def run(rest: Sequence[Job]) -> Iterator[Result]:
            self._left -= len(jobs) - len(rest)
            return self._run(function, rest)

        return kept.map([self._namer.name(function, *job) for job in jobs], jobs, run)

    def _run[Result](self, function: Callable[..., Result], jobs: Sequence[Job]) -> Iterator[Result]:
        if self._cluster and jobs:
            yield from self._cluster.map(partial(_as_worker, function), jobs, len(jobs))
            return
        for done, job in enumerate(jobs):
            if self._wants_workers():
                yield from in_processes(partial(_as_worker, function), jobs[done:], self._workers)
                return
            began = time.perf_counter()
            result = (_as_worker if self._workers == 1 else _as_job)(function, *job)
            self._seconds.append(time.perf_counter() - began)
            self._left -= 1
            yield result

    def _wants_workers(self) -> bool:
        if self._workers is not None:
            return self._workers > 1
        # The first job also loads the kernels, so it tells only when it is long.
        timed = self._seconds[1:] or [seconds - 2 for seconds in self._seconds]
        return bool(timed) and self._left > 1 and self._left * sum(timed) / len(timed) > _WORTH_WORKERS


def _active_cluster() -> Cluster | None:
    if _is_worker.get() or "distributed" not in sys.modules:  # whoever has a client has imported Dask
        return None
    return active()


def _as_job[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """It rounds alike wherever it runs, and is kept whole, without its own jobs."""
    with one_thread(), _setting(journal.current, None):
        return function(*arguments)


def _as_worker[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """The cores are all taken, so a job does its own jobs itself."""
    with _setting(_is_worker, True):
        return _as_job(function, *arguments)


@contextmanager
def _setting(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
