"""Expressions as straight-line programs, in which each shared term is computed once, and the kernel that runs them.

A program's memory is flat. It begins with a full row for each input and for each term that depends on the data alone.
It ends with short rows, numbered backwards from -1, for numbers and for the other terms of one block of rows.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.compiled import kernel
from dendrofit.equations.expression import Call, Expression, call, derivative, names
from dendrofit.mixed.elementary import exp, log

type Value = float | Floats

_BLOCK = 208  # rows at a time: few enough for the processor's cache, and no power of two, which would collide in it
_OPERATIONS = ("=", "+", "-", "*", "/", "exp", "log", "sqrt", "^", "log10", "tanh", "sin", "cos", "atan", "max", "step")
_OUTPUT, _ADD, _SUBTRACT, _MULTIPLY, _DIVIDE, _EXP, _LOG, _SQRT = range(8)
_POWER, _LOG10, _TANH, _SIN, _COS, _ATAN, _MAX, _STEP = range(8, 16)


class Program:
    """Computes `outputs` from values of the `parameters` and of the other names, which are data."""

    def __init__(self, outputs: Sequence[Expression], parameters: Sequence[str]) -> None:
        self._parameters = frozenset(parameters)
        self._rows: dict[Expression, int] = {name: row for row, name in enumerate(parameters)}
        self._full, self._short, self._outputs = len(parameters), 0, len(outputs)
        once: list[list[int]] = []
        always: list[list[int]] = []
        for position, output in enumerate(outputs):
            row = self._row(output, once, always)
            always.append([_OUTPUT, position, row, row])
        self._once, self._always = (np.array(steps, dtype=np.int64).reshape(-1, 4) for steps in (once, always))
        self._data = [(x, row) for x, row in self._rows.items() if isinstance(x, str) and x not in self._parameters]
        self._numbers = np.zeros((self._short, 1))
        for node, row in self._rows.items():
            if isinstance(node, float):
                self._numbers[row] = node

    def _row(self, node: Expression, once: list[list[int]], always: list[list[int]]) -> int:
        node = self._simpler(node)
        if node not in self._rows:
            arguments = [self._row(x, once, always) for x in node.arguments] if isinstance(node, Call) else []
            is_known = bool(arguments and self._parameters) and self._parameters.isdisjoint(names(node))
            if is_known or isinstance(node, str):
                self._rows[node], self._full = self._full, self._full + 1
            else:
                self._rows[node], self._short = -self._short - 1, self._short + 1
            if isinstance(node, Call):
                step = [_OPERATIONS.index(node.operation), self._rows[node], arguments[0], arguments[-1]]
                (once if is_known else always).append(step)
        return self._rows[node]

    def _simpler(self, node: Expression) -> Expression:
        """The same in fewer kinds of operation, or in quicker ones."""
        match node:
            case Call("neg", [x]):
                return call("*", -1.0, x)
            case Call("abs", [x]):
                return call("max", x, call("neg", x))
            case Call("min", [x, y]):
                return call("*", -1.0, call("max", call("neg", x), call("neg", y)))
            case Call("^", [x, 2.0]):
                return call("*", x, x)
            case Call("^", [x, y]) if self._parameters.intersection(names(y)):
                # The derivative needs this logarithm anyway, and exp is many times as fast as pow.
                return call("exp", call("*", y, call("log", x)))
        return node

    def bind(self, data: Mapping[str, Value], rows: int) -> Callable[[Sequence[Value]], Floats]:
        """A function from parameter values (numbers, or a value per row) to an array of outputs by rows.

        It has its own memory, and so serves one thread at a time.
        """
        split = self._full * rows
        memory = np.empty(split + self._short * _BLOCK)
        full = memory[:split].reshape(self._full, rows)
        memory[split:].reshape(self._short, _BLOCK)[:] = self._numbers
        has_zeros = False
        for name, row in self._data:
            full[row] = data[name]
            has_zeros |= bool(np.count_nonzero(full[row]) < rows)
        if len(self._once):
            _run(self._once, False, memory, np.empty((0, rows)))
        has_zeros &= bool(self._parameters)

        def evaluate(parameters: Sequence[Value]) -> Floats:
            for row, value in enumerate(parameters):
                full[row] = value
            result = np.empty((self._outputs, rows))
            _run(self._always, has_zeros, memory, result)
            return result

        return evaluate


@lru_cache(maxsize=256)
def with_derivatives(expression: Expression, parameters: tuple[str, ...]) -> Program:
    """The program whose outputs are the derivative by each parameter, and then the value."""
    return Program([*(derivative(expression, name) for name in parameters), expression], parameters)


def evaluate(expression: Expression, data: Mapping[str, Value], rows: int) -> Floats:
    """An expression's value in each row."""
    return with_derivatives(expression, ()).bind(data, rows)(())[0]


@kernel
def _run(steps: Ints, has_zeros: bool, memory: Floats, result: Floats) -> None:
    """At age or diameter zero, derivatives of curves such as Richards's and Korf's are 0·inf or 0/0, and their limit
    is 0. `has_zeros` makes them so.
    """
    rows, end = result.shape[1], len(memory)
    for first in range(0, rows, _BLOCK):
        # Unsigned positions spare the check for negative ones, which would stop vectorisation.
        count = np.uint64(min(_BLOCK, rows - first))
        for at in range(len(steps)):
            operation, target, left, right = steps[at, 0], steps[at, 1], steps[at, 2], steps[at, 3]
            to = np.uint64(target * rows + first if target >= 0 else end + target * _BLOCK)
            x = np.uint64(left * rows + first if left >= 0 else end + left * _BLOCK)
            y = np.uint64(right * rows + first if right >= 0 else end + right * _BLOCK)
            if operation == _OUTPUT:
                for i in range(count):
                    result[target, np.uint64(first) + i] = memory[x + i]
            elif operation <= _SUBTRACT:
                sign = 1.0 if operation == _ADD else -1.0
                for i in range(count):
                    memory[to + i] = memory[x + i] + sign * memory[y + i]
            elif operation == _MULTIPLY and not has_zeros:
                for i in range(count):
                    memory[to + i] = memory[x + i] * memory[y + i]
            elif operation == _DIVIDE and not has_zeros:
                for i in range(count):
                    memory[to + i] = memory[x + i] / memory[y + i]
            elif operation == _EXP:
                for i in range(count):
                    memory[to + i] = exp(memory[x + i])
            elif operation == _LOG:
                for i in range(count):
                    memory[to + i] = log(memory[x + i])
            else:
                for i in range(count):
                    a, b = memory[x + i], memory[y + i]
                    if operation == _MULTIPLY:
                        a = 0.0 if (a == 0 and b == b) or (b == 0 and a == a) else a * b
                    elif operation == _DIVIDE:
                        a = 0.0 if a == 0 and b == 0 else a / b
                    elif operation == _SQRT:
                        a = np.sqrt(a)
                    elif operation == _POWER:
                        a = a**b
                    elif operation == _LOG10:
                        a = np.log10(a)
                    elif operation == _TANH:
                        a = np.tanh(a)
                    elif operation == _SIN:
                        a = np.sin(a)
                    elif operation == _COS:
                        a = np.cos(a)
                    elif operation == _ATAN:
                        a = np.arctan(a)
                    elif operation == _MAX:
                        a = a if a >= b or a != a else b
                    else:
                        a = 1.0 if a > 0 else 0.0 if a < 0 else a + 0.5
                    memory[to + i] = a
