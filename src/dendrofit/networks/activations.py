"""Activation functions and their derivatives, over flat arrays of either precision."""

from typing import Any

from dendrofit.arrays import Reals
from dendrofit.compiled import inner

ACTIVATIONS = ("tanh", "logistic", "relu", "maxout")
TANH, LOGISTIC, RELU, MAXOUT, LINEAR = range(5)


def channels(activation: str) -> int:
    """The weighted sums that feed each unit."""
    return 2 if activation == "maxout" else 1


@inner
def _tanh(z: Any, real: Any) -> Any:
    """tanh to double precision in plain arithmetic, which vectorises as the C library's does not.

    Lambert's continued fraction gives tanh(z/8) = p/q, and tanh(2u) = 2pq/(p² + q²) is applied three times.
    """
    limit = real(20)
    u = (limit if z > limit else -limit if z < -limit else z) * real(1 / 8)
    s = u * u
    p = u * (real(1) + s * (real(17325 / 135135) + s * (real(378 / 135135) + s * real(1 / 135135))))
    q = real(1) + s * (real(62370 / 135135) + s * (real(3150 / 135135) + s * real(28 / 135135)))
    for _ in range(3):
        p, q = (p + p) * q, p * p + q * q
    return p / q


@inner
def activate(kind: int, sums: Reals, values: Reals, count: int) -> None:
    """The `values` of `count` units from their weighted `sums`."""
    real = values.dtype.type
    if kind == RELU:
        for i in range(count):
            values[i] = real(0) if sums[i] < real(0) else sums[i]
    elif kind == MAXOUT:
        for i in range(count):
            first, second = sums[2 * i], sums[2 * i + 1]
            values[i] = second if second > first else first
    elif kind != LINEAR:
        # logistic(z) = 1/2 + tanh(z/2)/2
        scale = real(1 if kind == TANH else 0.5)
        for i in range(count):
            values[i] = real(1) - scale + scale * _tanh(scale * sums[i], real)


@inner
def differentiate(kind: int, sums: Reals, values: Reals, upstream: Reals, count: int) -> None:
    """Replace `sums` by the derivatives with respect to them, given those with respect to `values`."""
    real = values.dtype.type
    if kind == RELU:
        for i in range(count):
            slope = upstream[i]
            sums[i] = slope if values[i] > real(0) else real(0)
    elif kind == MAXOUT:
        for i in range(count):
            slope = upstream[i]
            second = slope if sums[2 * i + 1] > sums[2 * i] else real(0)
            sums[2 * i], sums[2 * i + 1] = slope - second, second
    else:
        # Both S-shaped curves have slope (value - floor)(1 - value).
        floor = real(-1 if kind == TANH else 0)
        for i in range(count):
            sums[i] = upstream[i] * (values[i] - floor) * (real(1) - values[i])
