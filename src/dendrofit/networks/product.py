"""The one matrix product behind every pass.

BLAS spends longer setting up than multiplying at these sizes, and its rounding can vary with its threads.
Here the sums of a tile stay in vector registers and are always taken in the same order.
"""

from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from dendrofit.arrays import Reals
from dendrofit.compiled import inner

_TILE_BYTES = 64
_TILE_ROWS = 4
SLACK = _TILE_BYTES // 4


def padded(size: int, dtype: DTypeLike) -> Reals:
    """Zeros, followed in memory by the slack that `multiply` needs."""
    return np.zeros(size + SLACK, dtype)[:size]


def _tile(rows: int) -> Any:
    """Code for `rows` rows of one vector of the product, at given offsets into flat arrays."""

    def typed(_: Any, out: Any, start: Any, left: Any, right: Any, offsets: Any, shape: Any) -> Any:
        return types.void(out, start, left, right, offsets, shape), generate

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        real = signature.args[0].dtype
        lanes = _TILE_BYTES * 8 // real.bitwidth
        vector = ir.VectorType(context.get_value_type(real), lanes)
        first_lane = ir.Constant(ir.VectorType(cgutils.int32_t, lanes), None)
        out, start, left, right = (
            builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
            for kind, array, offset in zip(
                signature.args, arguments, cgutils.unpack_tuple(builder, arguments[4]), strict=False
            )
        )
        terms, columns, row_step, term_step = cgutils.unpack_tuple(builder, arguments[5])

        def advance(pointer: Any, count: Any, step: Any) -> Any:
            return builder.gep(pointer, [builder.mul(count, step)])

        def load(pointer: Any) -> Any:
            return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=1)

        sums = [cgutils.alloca_once_value(builder, load(start)) for _ in range(rows)]
        with cgutils.for_range(builder, terms) as term:
            shared = load(advance(right, term.index, columns))
            for row, total in enumerate(sums):
                factor = builder.load(advance(advance(left, term.index, term_step), terms.type(row), row_step))
                single = builder.insert_element(vector(ir.Undefined), factor, cgutils.int32_t(0))
                product = builder.fmul(builder.shuffle_vector(single, single, first_lane), shared, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for row, total in enumerate(sums):
            target = builder.bitcast(advance(out, terms.type(row), columns), vector.as_pointer())
            builder.store(builder.load(total), target, align=1)

    return intrinsic(typed)


_tall_tile, _flat_tile = _tile(_TILE_ROWS), _tile(1)


@inner
def multiply(
    out: Reals,
    start: Reals,
    left: Reals,
    right: Reals,
    rows: int,
    terms: int,
    columns: int,
    row_step: int,
    term_step: int,
) -> None:
    """out[i, j] = start[j] + sum over k of left[i*row_step + k*term_step] * right[k, j], in flat row-major arrays.

    Only whole vectors move, so up to SLACK values are read beyond `start` and `right`, and spoilt beyond `out`.
    The last columns go first: what they spill into the next row is then overwritten.
    """
    lanes = _TILE_BYTES // out.itemsize
    shape = (terms, columns, row_step, term_step)
    tall = rows - rows % _TILE_ROWS
    column = (columns - 1) // lanes * lanes
    while column >= 0:
        for row in range(0, tall, _TILE_ROWS):
            _tall_tile(out, start, left, right, (row * columns + column, column, row * row_step, column), shape)
        for row in range(tall, rows):
            _flat_tile(out, start, left, right, (row * columns + column, column, row * row_step, column), shape)
        column -= lanes
