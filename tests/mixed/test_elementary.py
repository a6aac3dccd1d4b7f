"""The kernels' own exp and log, against the C library's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dendrofit.equations.parser import parse
from dendrofit.equations.program import evaluate

RNG = np.random.default_rng(0)
EDGES = [0, -0.0, 1, -1, 709.78, 709.79, -745.1, -745.2, 5e-324, 1.7e308, -1e308, np.inf, -np.inf, np.nan]
X = np.concatenate([EDGES, RNG.uniform(-750, 712, 999), RNG.normal(1, 1e-3, 999), 10 ** RNG.uniform(-323, 308, 999)])


@pytest.mark.parametrize("name", ["exp", "log"])
def test_every_number_is_right_to_rounding(name):
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(X)
    assert_allclose(evaluate(parse(f"{name}(x)"), {"x": X}, len(X)), expected, rtol=7e-16, atol=5e-324)


def test_a_row_has_the_same_bits_alone_and_among_others():
    x, curve = RNG.uniform(1, 90, 300), parse("exp(-x/30)*log(x) + x")
    assert_array_equal(evaluate(curve, {"x": x}, len(x)), [evaluate(curve, {"x": one}, 1)[0] for one in x])
