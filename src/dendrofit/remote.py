"""Jobs on a Dask cluster. Only this module imports Dask, and it is loaded only when a cluster is used."""

import asyncio
import logging
import pickle
import re
import secrets
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pkgutil import resolve_name
from typing import Any

import cloudpickle
import distributed

from dendrofit import progress
from dendrofit.errors import ClusterError, DendrofitError
from dendrofit.threads import Job, ahead
from dendrofit.version import __version__

CONNECT_SECONDS = 10.0
WORKER_SECONDS = 30.0  # to wait for a first worker, or for one to replace the last
_POLL_SECONDS = 0.5
_WORTH_SHARING = 2000  # bytes
_ADDRESS = re.compile(r"((tcp|tls|wss?)://)?([\w.-]+|\[[\da-fA-F:.]+\]):(?P<port>[0-9]{1,5})")


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A client of the scheduler at `address`, active within the block."""
    if not (parts := _ADDRESS.fullmatch(address)) or not 0 < int(parts["port"]) < 2**16:
        raise ClusterError(f"{address!r} is not a scheduler's address. Give its host and port, as tcp://HOST:8786.")
    with _quietly():
        try:
            with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already has an event loop
                thread.submit(asyncio.run, _greet(address)).result()
            client = distributed.Client(address, timeout=CONNECT_SECONDS)
        except Exception as error:  # Dask has no one kind for a refusal, a stranger's reply and a missing certificate
            reason = "" if isinstance(error, OSError) else f" ({str(error).rstrip('.')})"
            raise ClusterError(
                f"No Dask scheduler answered at {address}{reason}. "
                "Start one with `dask scheduler`, and give the address that it prints."
            ) from error
        try:
            Cluster(client).check()  # now, and not after the trees have been read
            yield
        finally:
            with suppress(OSError):
                client.close(timeout=2)


async def _greet(address: str) -> None:
    """A client would wait for ever on a server that accepts the connection and says nothing, as a web server does."""
    security = distributed.Security().get_connection_args("client")
    async with asyncio.timeout(CONNECT_SECONDS), distributed.rpc(address, connection_args=security) as peer:
        if (kind := (await peer.identity())["type"]) != "Scheduler":
            raise ValueError(f"it is a {kind.lower()}'s address")


@contextmanager
def _quietly() -> Iterator[None]:
    """Dask logs with tracebacks what it also raises, and warns of differences that `Cluster.check` judges."""
    levels = {logger: logger.level for logger in map(logging.getLogger, ("distributed", "distributed.client"))}
    try:
        for logger in levels:
            logger.setLevel(logging.CRITICAL + 1)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="distributed")
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def active() -> Cluster | None:
    """The current client's cluster. A worker has none, as jobs that wait for jobs could fill every thread."""
    with suppress(ValueError):
        distributed.get_worker()
        return None
    with suppress(ValueError):
        client = distributed.default_client()
        return None if client.asynchronous else Cluster(client)
    return None


class Cluster:
    """Runs jobs. An argument that one job has in common with the last is sent once more, and then never again."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._address = getattr(client.scheduler, "address", "its address")
        self._name, self._count = f"dendrofit-{secrets.token_hex(8)}", 0
        self._last: dict[int, tuple[Any, Any]] = {}  # by position: the argument, and its bytes or their future
        self._is_checked = False

    def map[Result](
        self, function: Callable[..., Result], jobs: Iterable[Job], most: int | None = None
    ) -> Iterator[Result]:
        """Each job's result, in order. By default, two jobs for each of the workers' threads are in flight."""
        if not self._is_checked:
            self.check()
        futures = (self._submit(function, *job) for job in jobs)
        yield from map(self._result, ahead(futures, most or 2 * self._threads() + 1))

    def check(self) -> None:
        """Wait for a worker, and refuse a cluster that would not give this computer's results."""
        self._threads()
        with self._reaching():
            found = self._client.run(resolve_name, "dendrofit:__version__", on_error="return")
            versions = {f"The worker at {address}": version for address, version in found.items()}
            try:
                versions["The scheduler"] = self._client.run_on_scheduler(resolve_name, "dendrofit:__version__")
            except (ImportError, AttributeError) as error:
                versions["The scheduler"] = error
        for who, version in versions.items():
            if not isinstance(version, OSError):  # a worker that has just died
                _require_version(who, version, __version__)
        self._is_checked = True

    def _threads(self) -> int:
        deadline = time.monotonic() + WORKER_SECONDS
        with self._reaching():
            while not (threads := sum(self._client.nthreads().values())):
                if time.monotonic() > deadline:
                    raise ClusterError(
                        f"The cluster has had no workers for {WORKER_SECONDS:g} seconds. "
                        f"Start some with `dask worker {self._address}`, and run this again."
                    )
                progress.report("Waiting for the cluster to have a worker")
                time.sleep(_POLL_SECONDS)
        return threads

    def _submit(self, *call: Any) -> Any:
        self._count += 1
        with self._reaching(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            parts = [self._packed(position, part) for position, part in enumerate(call)]
            return self._client.submit(_execute, __version__, *parts, key=(self._name, self._count))

    def _packed(self, position: int, argument: Any) -> Any:
        """As bytes, which Dask neither searches nor rebuilds, and from which each job gets a copy of its own."""
        last, packed = self._last.get(position, (None, None))
        if packed is None or last is not argument:
            packed = cloudpickle.dumps(argument)
        elif isinstance(packed, bytes) and len(packed) > _WORTH_SHARING:
            # A task, unlike scattered data, is made again if the workers that hold it die.
            packed = self._client.submit(bytes, packed, key=f"shared-{secrets.token_hex(16)}")
        self._last[position] = argument, packed
        return packed

    def _result(self, future: Any) -> Any:
        with self._reaching():
            while not future.done():
                try:
                    distributed.wait(future, _POLL_SECONDS)
                except TimeoutError:
                    self._threads()
            if (error := future.exception()) is None:
                return pickle.loads(future.result())
        if isinstance(error, distributed.KilledWorker):
            raise ClusterError(
                "One job ended every worker that tried it, most likely for want of memory. "
                "Give the workers a higher --memory-limit, or fewer threads."
            ) from error
        if not isinstance(error, DendrofitError):
            self.check()  # a worker may have joined since, without dendrofit
        raise error

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise ClusterError(
                f"The connection to the scheduler at {self._address} was lost. Restart it, and run this again."
            ) from error


def _execute(version: str, *parts: bytes) -> bytes:
    _require_version("A worker", __version__, version)
    function, *arguments = map(pickle.loads, parts)
    return cloudpickle.dumps(function(*arguments))


def _require_version(who: str, found: object, wanted: str) -> None:
    if found != wanted:
        has = f"has dendrofit {found}" if isinstance(found, str) else "lacks dendrofit"
        raise ClusterError(f"{who} {has}, and this computer has {wanted}. Install the same there, and restart it.")
