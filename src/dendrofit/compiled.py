"""Numba kernels: compiled on first use, kept on disk, and announced while they compile.

Kernels allocate nothing: their callers pass every array. Without Numba's runtime they count no references, compile
sooner, and can be loaded without most of Numba.
"""

import hashlib
import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.misc.appdirs import user_cache_dir

from dendrofit import progress

_SETTINGS: Any = numba.config
_ROOT = Path(__file__).parent
_OWN_DIGEST = hashlib.sha256(Path(__file__).read_bytes()).digest()
# Reassociation lets sums use vector instructions. NaN and infinity keep their meaning, as solvers test for them.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """A function that Python or another kernel calls. It is kept on disk and releases the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    if folder := cache_folder():
        usual, _SETTINGS.CACHE_DIR = _SETTINGS.CACHE_DIR, str(folder)
        with suppress(RuntimeError):  # Numba found nowhere to write after all
            dispatcher._cache = _Cache(function)
        _SETTINGS.CACHE_DIR = usual
    return dispatcher


def pasted_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose text goes into one that calls it, as each level of calls compiles all below it again."""
    return kernel(function, inline="always")


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """A function that is compiled only as part of the kernels that call it. From Python it runs as it is written."""
    return numba.extending.register_jitable(**_OPTIONS)(function)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """An inner function that is copied into its caller's loop, and rounds the same wherever in the loop it runs."""
    return numba.extending.register_jitable(**_OPTIONS | {"fastmath": {"contract"}, "forceinline": True})(function)


@cache
def cache_folder() -> Path | None:
    """The first place that can keep kernels. Loading one runs it, so a shared place must be this user's alone."""
    for folder in _SETTINGS.CACHE_DIR, _ROOT / "__pycache__":
        if folder and _is_writable(Path(folder)):
            return Path(folder)
    user = os.getuid() if hasattr(os, "getuid") else None  # Windows gives each user private folders anyway
    with suppress(OSError):
        if _is_private(folder := Path(user_cache_dir("dendrofit", False)), user):
            return folder
    with suppress(OSError):
        if _is_private(folder := Path(tempfile.gettempdir(), f"dendrofit-kernels-{user}"), user):
            return folder
    return None


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _is_private(folder: Path, user: int | None) -> bool:
    if not folder.is_absolute():  # as "~" is, for a user with no home
        return False
    folder.mkdir(0o700, parents=True, exist_ok=True)
    own, holder = folder.lstat(), folder.parent.stat()
    is_own = stat.S_ISDIR(own.st_mode) and own.st_uid == user and not own.st_mode & 0o077
    is_fixed = holder.st_uid in (0, user) and bool(holder.st_mode & stat.S_ISVTX or not holder.st_mode & stat.S_IWOTH)
    return (user is None or (is_own and is_fixed)) and _is_writable(folder)


@cache
def _digest(package: Path) -> bytes:
    """Of the sources in a package that make kernels."""
    sources = (path.read_bytes() for path in sorted(package.glob("*.py")))
    return hashlib.sha256(b"".join(x for x in sources if b"numba" in x or b"dendrofit.compiled" in x)).digest()


class _Cache(FunctionCache):
    """Numba's cache, which by itself notices no change in the kernels that one calls, and fails with its disk."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        called = (getattr(value, "py_func", value) for value in function.__globals__.values())
        files = [Path(x.__code__.co_filename) for x in (function, *called) if isinstance(x, FunctionType)]
        packages = {files[0].parent} | {file.parent for file in files if file.parent.parent == _ROOT}
        self._sources = _OWN_DIGEST, *map(_digest, sorted(packages))

    def _index_key(self, *arguments: Any) -> Any:
        return super()._index_key(*arguments), self._sources

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # The usual way first imports all that Numba can compile, which takes longer than most fits.
            return self._load_overload(signature, context)
        except Exception:  # a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _Announcer(event.Listener):
    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith("dendrofit."):
            progress.report(progress.COMPILING)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
