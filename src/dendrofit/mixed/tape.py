"""The same small calculation for every group, recorded once and then run on many groups at a time.

A loop over groups of 2 by 2 matrices spends its time in the loops. So the algebra is written in NumPy on arrays of
`Value`, which record it, and one kernel plays the record with the groups as its innermost, vectorised loop.

Memory is flat. It begins with the kept rows, each with a number for every group, and ends with short temporary rows,
which are numbered backwards from -1.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dendrofit.arrays import Floats, Ints
from dendrofit.compiled import kernel

type Matrix = NDArray[Any]  # of values and whole numbers

LANES = 144  # groups at a time: few enough for the processor's cache, and no power of two, which would collide in it

_LEVEL, _MULTIPLY_ADD, _INVERSE_ROOT, _SUM, _SUM_LOGS, _INHERIT, _PASS_UP = range(7)
_ZERO, _ONE, _PARTIAL = -1, -2, (-3, -4)


class _Term(NamedTuple):
    """A product of a whole number, at most one number that all groups share, and at most two rows."""

    times: int
    shared: tuple[int, ...] = ()
    rows: tuple[int, ...] = ()


class Value:
    """A number for each group: a sum of terms, which is computed when it is first multiplied or used."""

    def __init__(self, tape: Tape, *terms: _Term) -> None:
        self.tape, self.terms = tape, terms

    def __add__(self, other: Value | int) -> Value:
        return Value(self.tape, *self.terms, *self.tape.value(other).terms)

    def __mul__(self, other: Value | int) -> Value:
        factors = self, self.tape.value(other)
        if not all(factor.terms for factor in factors):
            return Value(self.tape)
        for factor in factors:
            if len(factor.terms) > 1 or len(factor.terms[0].rows) > 1:
                self.tape.row(factor)
        if all(factor.terms[0].shared for factor in factors):
            self.tape.row(self)
        (x,), (y,) = (factor.terms for factor in factors)
        return Value(self.tape, _Term(x.times * y.times, x.shared + y.shared, x.rows + y.rows))

    def __neg__(self) -> Value:
        return Value(self.tape, *(term._replace(times=-term.times) for term in self.terms))

    def __sub__(self, other: Value | int) -> Value:
        return self + -other

    def __rsub__(self, other: int) -> Value:
        return -self + other

    __radd__, __rmul__ = __add__, __mul__


class Tape:
    """A record of calculations, level by level. Only kept rows outlast their level."""

    def __init__(self) -> None:
        self._steps: list[list[int]] = []
        self._last = _PARTIAL[-1]
        self.temporaries = -self._last

    def code(self) -> Ints:
        return np.array(self._steps, dtype=np.int64).reshape(-1, 7)

    def begin(self, level: int) -> None:
        """What follows is done for this level's groups."""
        self._steps.append(header := [_LEVEL, level, 0, 0, 0, 0, 0])
        self._header, self._last = header, _PARTIAL[-1]

    def value(self, number: Value | int) -> Value:
        return number if isinstance(number, Value) else Value(self, *[_Term(number)] * bool(number))

    def shared(self, positions: Ints) -> Matrix:
        return _matrix([Value(self, _Term(1, shared=(at,))) for at in positions.ravel().tolist()], positions)

    def read(self, rows: Ints) -> Matrix:
        return _matrix([Value(self, _Term(1, rows=(row,))) for row in rows.ravel().tolist()], rows)

    def inherit(self, rows: Ints) -> Matrix:
        """What the group that holds each one has in these kept rows."""
        return self.read(np.reshape([self._record(_INHERIT, None, row) for row in rows.ravel().tolist()], rows.shape))

    def keep(self, values: Matrix, rows: Ints) -> Matrix:
        """Store values in kept rows that they are not made from."""
        for value, row in zip(values.flat, rows.ravel().tolist(), strict=True):
            self._compute(self.value(value), row)
        return self.read(rows)

    def pass_up(self, values: Matrix, rows: Ints) -> None:
        """Add values to kept rows of the group that holds each one."""
        for value, row in zip(values.flat, rows.ravel().tolist(), strict=True):
            self._record(_PASS_UP, row, self.row(value))

    def add_up(self, values: Matrix, positions: Ints) -> None:
        """Add values, over all groups, to these sums."""
        for value, at in zip(values.flat, positions.ravel().tolist(), strict=True):
            self._record(_SUM, at, self.row(value))

    def add_up_log(self, value: Value, at: int) -> None:
        """Likewise the logarithm of a value of at least 1."""
        self._record(_SUM_LOGS, at, self.row(value))

    def inverse_root(self, value: Value) -> Value:
        return Value(self, _Term(1, rows=(self._record(_INVERSE_ROOT, None, self.row(value)),)))

    def row(self, value: Value) -> int:
        """A row that holds the value, and from now on stands for it."""
        match value.terms:
            case [_Term(1, (), [row])]:
                return int(row)
        row = self._compute(value, None)
        value.terms = (_Term(1, rows=(row,)),)
        return row

    def _compute(self, value: Value, row: int | None) -> int:
        terms, earlier = list(value.terms) or [_Term(0)], _ZERO
        if len(terms) > 1 and terms[0][:2] == (1, ()) and len(terms[0].rows) == 1:
            earlier = terms.pop(0).rows[0]
        for at, term in enumerate(terms):
            # A step that wrote the row which it reads would not be vectorised.
            target = row if at + 1 == len(terms) else _PARTIAL[at % 2]
            x, y = (*term.rows, _ONE, _ONE)[:2]
            earlier = self._record(_MULTIPLY_ADD, target, x, y, earlier, term.times, *term.shared)
        return earlier

    def _record(
        self, operation: int, target: int | None, x: int, y: int = 0, z: int = 0, times: int = 1, shared: int = -1
    ) -> int:
        if target is None:
            target = self._last = self._last - 1
            self.temporaries = max(self.temporaries, -target)
        self._steps.append([operation, target, x, y, z, times, shared])
        self._header[2] += 1
        return target


def _matrix(values: list[Value], like: Ints) -> Matrix:
    return np.array(values, dtype=object).reshape(like.shape)


@kernel
def play(code: Ints, offsets: Ints, parent: Ints, shared: Floats, memory: Floats, sums: Floats) -> None:
    """Run a tape's `code`. The groups of each level begin at `offsets`, and `parent` gives the holder of each."""
    groups, end = len(parent), len(memory)
    for at in range(len(sums)):
        sums[at] = 0.0
    for lane in range(2 * LANES):
        memory[np.uint64(end + _ONE * LANES + lane)] = lane < LANES
    header = 0
    while header < len(code):
        level, last = code[header, 1], header + code[header, 2]
        for first in range(offsets[level], offsets[level + 1], LANES):
            # Unsigned positions spare the check for negative ones, which would stop vectorisation.
            lanes = np.uint64(min(LANES, offsets[level + 1] - first))
            for at in range(header + 1, last + 1):
                operation, target, x, y, z = code[at, 0], code[at, 1], code[at, 2], code[at, 3], code[at, 4]
                to = np.uint64(target * groups + first if target >= 0 else end + target * LANES)
                source = np.uint64(x * groups + first if x >= 0 else end + x * LANES)
                if operation == _MULTIPLY_ADD:
                    other = np.uint64(y * groups + first if y >= 0 else end + y * LANES)
                    earlier = np.uint64(z * groups + first if z >= 0 else end + z * LANES)
                    scale = code[at, 5] * (shared[code[at, 6]] if code[at, 6] >= 0 else 1.0)
                    for g in range(lanes):
                        memory[to + g] = memory[earlier + g] + scale * memory[source + g] * memory[other + g]
                elif operation == _INVERSE_ROOT:
                    for g in range(lanes):
                        memory[to + g] = 1 / np.sqrt(memory[source + g])
                elif operation == _SUM:
                    total = 0.0
                    for g in range(lanes):
                        total += memory[source + g]
                    sums[target] += total
                elif operation == _SUM_LOGS:
                    product = 1.0
                    for g in range(lanes):
                        product *= memory[source + g]
                        if product > 1e100 or g + np.uint64(1) == lanes:  # logarithms are slow, so take few
                            sums[target] += np.log(product)
                            product = 1.0
                else:
                    for g in range(lanes):
                        holder = parent[np.uint64(first) + g]
                        if operation == _INHERIT:
                            memory[to + g] = memory[x * groups + holder]
                        else:
                            memory[target * groups + holder] += memory[source + g]
        header = last + 1
