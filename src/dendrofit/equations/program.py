"""Expressions as straight-line NumPy programs, in which each shared term is computed once."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from dendrofit.arrays import Floats
from dendrofit.equations.expression import Call, Expression, call, derivative, names

Value: TypeAlias = float | Floats
_Step: TypeAlias = tuple[int, Callable[..., Any], int, int]  # result, operation, arguments (-1: no second)

_BLOCK = 8192  # rows at a time, so that intermediate results stay in the processor's cache
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "neg": np.negative,
    "square": np.square,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "tanh": np.tanh,
    "sin": np.sin,
    "cos": np.cos,
    "atan": np.arctan,
    "min": np.minimum,
    "max": np.maximum,
    "step": lambda x: np.heaviside(x, 0.5),
}


class Program:
    """Computes `outputs` from values of the `parameters` and of the other names, which are data."""

    def __init__(self, outputs: Sequence[Expression], parameters: Sequence[str]) -> None:
        self._slots: dict[Expression, int] = {name: slot for slot, name in enumerate(parameters)}
        self._varying = set(self._slots.values())
        self._data_steps: list[_Step] = []
        self._steps: list[_Step] = []
        self._parameters = frozenset(parameters)
        self._outputs = [self._slot(output) for output in outputs]

    def _slot(self, node: Expression) -> int:
        if isinstance(node, Call) and node.operation == "^":
            base, exponent = node.arguments
            if exponent == 2:
                node = call("square", base)
            elif self._parameters.intersection(names(exponent)):
                # The derivative needs this logarithm anyway, and exp is three times as fast as pow.
                node = call("exp", call("*", exponent, call("log", base)))
        if node not in self._slots:
            arguments = [self._slot(argument) for argument in node.arguments] if isinstance(node, Call) else []
            slot = self._slots[node] = len(self._slots)
            if isinstance(node, Call):
                step = slot, _OPERATIONS[node.operation], arguments[0], arguments[1] if arguments[1:] else -1
                if self._varying.isdisjoint(arguments):
                    self._data_steps.append(step)
                else:
                    self._steps.append(step)
                    self._varying.add(slot)
        return self._slots[node]

    def bind(self, data: Mapping[str, Value], rows: int) -> Callable[[Sequence[Value]], Floats]:
        """A function from parameter values (numbers, or a value per row) to an array of outputs by rows."""
        known = [data.get(node) if isinstance(node, str) else node for node in self._slots]
        with np.errstate(all="ignore"):
            _run(self._data_steps, known)
        blocks = [slice(start, start + _BLOCK) for start in range(0, rows, _BLOCK)]
        known_by_block = [_cut(known, block) for block in blocks]
        has_zeros = not all(np.all(values) for values in data.values())
        limits = [(slot, _AT_ZERO.get(operation, operation), x, y) for slot, operation, x, y in self._steps]

        @np.errstate(all="ignore")
        def evaluate(parameters: Sequence[Value]) -> Floats:
            result = np.empty((len(self._outputs), rows))
            for block, constants in zip(blocks, known_by_block, strict=True):
                slots = _cut(parameters, block) + constants[len(parameters) :]
                for steps in self._steps, limits:
                    _run(steps, slots)
                    for row, slot in enumerate(self._outputs):
                        result[row, block] = slots[slot]
                    if not (has_zeros and np.isnan(result[:, block]).any()):
                        break
            return result

        return evaluate


@lru_cache(maxsize=256)
def with_derivatives(expression: Expression, parameters: tuple[str, ...]) -> Program:
    """The program whose outputs are the derivative by each parameter, and then the value."""
    return Program([*(derivative(expression, name) for name in parameters), expression], parameters)


def evaluate(expression: Expression, data: Mapping[str, Value], rows: int) -> Floats:
    """An expression's value in each row."""
    return with_derivatives(expression, ()).bind(data, rows)(())[0]


def _run(steps: Sequence[_Step], slots: list[Any]) -> None:
    for slot, operation, x, y in steps:
        slots[slot] = operation(slots[x]) if y < 0 else operation(slots[x], slots[y])


def _cut(values: Sequence[Any], block: slice) -> list[Any]:
    return [value[block] if isinstance(value, np.ndarray) else value for value in values]


# At age or diameter zero, derivatives of curves such as Richards's and Korf's are 0*inf or 0/0, and their limit is 0.
_AT_ZERO: dict[Callable[..., Any], Callable[..., Any]] = {
    np.multiply: lambda x, y: np.where(((x == 0) & np.isinf(y)) | ((y == 0) & np.isinf(x)), 0.0, x * y),
    np.divide: lambda x, y: np.where((x == 0) & (y == 0), 0.0, np.divide(x, y)),
}
