"""How the networks' kernels are compiled."""

from typing import Any

import numba
from numpy.typing import NDArray

from dendrofit.compiled import Function

Reals = NDArray[Any]  # float32 or float64, the same throughout one call

# Without Numba's runtime a kernel cannot allocate, but nor does it count references, which would dominate a
# batch of one row.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def entry(function: Function) -> Function:
    """A kernel that Python calls. It is kept on disk and releases the GIL."""
    return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)


def inner(function: Function) -> Function:
    """A kernel that only other kernels may call, which spares compiling a wrapper."""
    return numba.extending.register_jitable(**_OPTIONS)(function)


def inlined_entry(function: Function) -> Function:
    """An entry whose text goes into a kernel that calls it, as each level of calls compiles all below it again."""
    return numba.njit(cache=True, nogil=True, inline="always", **_OPTIONS)(function)
