"""exp and log for kernels, to within a few units in the last place.

They are most of the cost of a curve. The C library's take one number at a time; these have no branch and no table,
so that a loop over them is vectorised.
"""

import math

import numpy as np

from dendrofit.compiled import inlined

# log 2 in two parts, of which the first can be multiplied by any exponent without rounding.
_LOG2_HIGH, _LOG2_LOW = 0.6931471803691238, 1.9082149292705877e-10
# Coefficients in pairs, highest first, which halves the chain of products that wait for each other.
_EXP_SERIES = tuple((1 / math.factorial(power + 1), 1 / math.factorial(power)) for power in range(12, -1, -2))
_ATANH_SERIES = tuple((2 / (power + 2), 2 / power) for power in range(19, 1, -4))
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LEAST_NORMAL = float(np.finfo(np.float64).smallest_normal)


@inlined
def exp(x: float) -> float:
    """As 2^k·exp(r), with |r| at most half of log 2."""
    held = 710.0 if x > 710 else x if x > -746 else -746.0
    k = np.rint(held * (1 / _LOG2_HIGH))
    rest, series = held - k * _LOG2_HIGH - k * _LOG2_LOW, 0.0
    for odd, even in _EXP_SERIES:
        series = series * (rest * rest) + (odd * rest + even)
    # 2^k alone may overflow or underflow, so it comes in two halves.
    half = np.int32(k) >> 1
    first, second = np.int64((half + 1023) << 52), np.int64((np.int32(k) - half + 1023) << 52)
    return series * first.view(np.float64) * second.view(np.float64) if x == x else x


@inlined
def log(x: float) -> float:
    """As k·log 2 + 2·atanh((m - 1)/(m + 1)), where x = m·2^k and m is within a factor of √2 of 1."""
    is_tiny = x < _LEAST_NORMAL
    bits = np.float64(x * 2.0**54 if is_tiny else x).view(np.int64)
    exponent = (bits - _ROOT_HALF) >> 52
    m = np.int64(bits - (exponent << 52)).view(np.float64)
    k = np.float64(np.int32(exponent)) - (54.0 if is_tiny else 0.0)
    ratio, series = (m - 1) / (m + 1), 0.0
    square = ratio * ratio
    for higher, lower in _ATANH_SERIES:
        series = series * (square * square) + (higher * square + lower)
    value = k * _LOG2_HIGH + (2 * ratio + (ratio * square * series + k * _LOG2_LOW))
    return (value if x < np.inf else x) if x > 0 else -np.inf if x == 0 else np.nan
