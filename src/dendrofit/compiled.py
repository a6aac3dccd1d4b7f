"""Numba kernels: compiled on first use, kept on disk, and announced while they compile."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import event

from dendrofit import progress

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    # Reassociation lets sums use vector instructions. NaN and infinity keep their meaning, as solvers test for them.
    options: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}
    return numba.njit(cache=True, nogil=True, **options)(function)


class _Announcer(event.Listener):
    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith("dendrofit."):
            progress.report(progress.COMPILING)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
