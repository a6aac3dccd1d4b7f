"""Many independent jobs, on all cores once that is worth the second that workers take to start."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

Result = TypeVar("Result")

_WORTH_WORKERS = 4.0  # seconds of work ahead


class Runner:
    """Runs `total` jobs, given in one batch or several. Results never depend on the number of `workers`."""

    def __init__(self, total: int, workers: int | None = None) -> None:
        self._left, self._workers = total, workers
        self._seconds: list[float] = []

    def map(self, function: Callable[..., Result], jobs: Sequence[tuple[Any, ...]]) -> Iterator[Result]:
        """Each job's result, in order."""
        for done, job in enumerate(jobs):
            if self._wants_workers():
                from joblib import Parallel, delayed

                pool = Parallel(self._workers or -1, return_as="generator")
                yield from pool(delayed(function)(*arguments) for arguments in jobs[done:])
                return
            began = time.perf_counter()
            result = function(*job)
            self._seconds.append(time.perf_counter() - began)
            self._left -= 1
            yield result

    def _wants_workers(self) -> bool:
        if self._workers is not None:
            return self._workers > 1
        # The first job also loads the kernels, so it tells only when it is long.
        timed = self._seconds[1:] or [seconds - 2 for seconds in self._seconds]
        return bool(timed) and self._left > 1 and self._left * sum(timed) / len(timed) > _WORTH_WORKERS
