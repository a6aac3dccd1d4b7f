"""Finished jobs, kept on disk until the whole run has succeeded, so that an interrupted run can resume."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from hashlib import sha256
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from dendrofit import progress
from dendrofit.errors import DataError, FitError, ModelError
from dendrofit.plain_data import NotPlainError, plain, rebuilt
from dendrofit.threads import Job

_OURS = re.compile(r"job-[0-9a-f]{64}\.(json|\d+\.draft)")  # nothing else in the folder is ever removed
_ABSENT: Any = object()

current: ContextVar[Journal | None] = ContextVar("journal", default=None)


class _Record(msgspec.Struct):
    check: str
    result: msgspec.Raw


@contextmanager
def resuming(folder: str | PathLike[str]) -> Iterator[Journal]:
    """Within the block, searches, comparisons and studies keep their finished jobs in `folder`, and reuse those there.

    The folder is emptied of them when the block succeeds. The journal's `reused` counts those that were not redone.
    """
    journal = Journal(Path(folder).expanduser().absolute())
    token = current.set(journal)
    try:
        yield journal
    except DataError, ModelError, FitError:
        # This run would only fail again. But it may be a mistyped try at resuming another, whose jobs must stay.
        journal.remove(journal.written)
        raise
    else:
        journal.remove(journal.files())
    finally:
        current.reset(token)


class Journal:
    """A JSON file for each job, named by a digest of all that its result depends on: code, trees, settings and seed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.reused = 0
        self.written: list[Path] = []
        self._is_new = not os.path.lexists(folder)
        self._earlier = set(self.files())  # a job that this run repeats is not one that it resumes

    def files(self) -> list[Path]:
        with suppress(OSError):
            return [path for path in self.folder.iterdir() if _OURS.fullmatch(path.name)]
        return []

    def remove(self, paths: Sequence[Path]) -> None:
        with suppress(OSError):
            for path in paths:
                path.unlink(missing_ok=True)
            if self._is_new or self._earlier:
                self.folder.rmdir()  # only if it is empty

    def map[Result](
        self, names: Sequence[str | None], jobs: Sequence[Job], run: Callable[[list[Job]], Iterator[Result]]
    ) -> Iterator[Result]:
        """Each job's result, in order. `run` is given the jobs that have no sound record."""
        paths = [self.folder / f"job-{name}.json" if name else None for name in names]
        found = [_read(path) if path and path in self._earlier else _ABSENT for path in paths]
        left = [at for at, result in enumerate(found) if result is _ABSENT]
        self.reused += len(jobs) - len(left)
        done = 0
        for at, result in zip(left, run([jobs[at] for at in left]), strict=True):
            if path := paths[at]:
                self._write(path, result)
            yield from found[done:at]
            yield result
            done = at + 1
        yield from found[done:]

    def _write(self, path: Path, result: object) -> None:
        draft = path.with_suffix(f".{os.getpid()}.draft")
        try:
            content = msgspec.json.encode(plain(result))
            self.folder.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(msgspec.json.encode(_Record(_check(path, content), msgspec.Raw(content))))
            draft.replace(path)
        except BaseException as error:
            with suppress(OSError):
                draft.unlink()
            if isinstance(error, OSError):  # the run can still succeed
                progress.report(f"Cannot keep finished jobs in {self.folder} ({error.strerror}); going on without")
            elif not isinstance(error, NotPlainError | UnicodeError):
                raise
        else:
            if path not in self._earlier:
                self.written.append(path)


class Namer:
    """Names jobs by their content. What one has in common with the last, such as the trees, is digested once."""

    def __init__(self) -> None:
        self._last: dict[int, tuple[object, bytes]] = {}

    def name(self, *call: object) -> str | None:
        """None for a job that holds a user's own object, which could change unseen between runs."""
        try:
            for position, part in enumerate(call):
                if position not in self._last or self._last[position][0] is not part:
                    self._last[position] = part, sha256(msgspec.json.encode(plain(part))).digest()
        except NotPlainError, UnicodeError:
            return None
        return sha256(b"".join([_code(), *(self._last[position][1] for position in range(len(call)))])).hexdigest()


def _read(path: Path) -> Any:
    with suppress(OSError, msgspec.MsgspecError, ValueError, TypeError, KeyError):
        record = msgspec.json.decode(path.read_bytes(), type=_Record)
        if record.check == _check(path, bytes(record.result)):
            return rebuilt(msgspec.json.decode(record.result))
    return _ABSENT


def _check(path: Path, content: bytes) -> str:
    return sha256(path.name.encode() + content).hexdigest()


@cache
def _code() -> bytes:
    """The versions that results depend on, and the source too, as two installs from a clone can share a version."""
    versions = [import_module(name).__version__ for name in ("dendrofit", "numba", "numpy", "pandas", "scipy")]
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return sha256(b"".join([repr(versions).encode(), *sources])).digest()
