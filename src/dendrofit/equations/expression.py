"""Expression trees and their algebra: simplifying constructors, derivatives and inverses."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from dendrofit.errors import ModelError


class Call(NamedTuple):
    """An operator or function applied to its arguments."""

    operation: str
    arguments: tuple[Expression, ...]


type Expression = float | str | Call  # a number, a name, or a call

FUNCTIONS = ("exp", "log", "log10", "sqrt", "abs", "tanh", "sin", "cos", "atan")
PAIR_FUNCTIONS = ("min", "max")


def call(operation: str, *arguments: Expression) -> Call:
    return Call(operation, arguments)


def negative(x: Expression) -> Expression:
    if isinstance(x, float):
        return -x
    return x.arguments[0] if isinstance(x, Call) and x.operation == "neg" else call("neg", x)


def plus(x: Expression, y: Expression) -> Expression:
    return y if x == 0 else x if y == 0 else call("+", x, y)


def minus(x: Expression, y: Expression) -> Expression:
    return x if y == 0 else negative(y) if x == 0 else call("-", x, y)


def times(x: Expression, y: Expression) -> Expression:
    return 0.0 if x == 0 or y == 0 else y if x == 1 else x if y == 1 else call("*", x, y)


def over(x: Expression, y: Expression) -> Expression:
    return x if x == 0 or y == 1 else call("/", x, y)


def power(x: Expression, y: Expression) -> Expression:
    return x if y == 1 else call("^", x, y)


def names(expression: Expression) -> tuple[str, ...]:
    """The names in an expression, once each, in order of appearance."""
    if isinstance(expression, Call):
        return tuple(dict.fromkeys(name for argument in expression.arguments for name in names(argument)))
    return (expression,) if isinstance(expression, str) else ()


def substitute(expression: Expression, replacements: Mapping[str, Expression]) -> Expression:
    if isinstance(expression, Call):
        return call(expression.operation, *(substitute(argument, replacements) for argument in expression.arguments))
    return replacements.get(expression, expression) if isinstance(expression, str) else expression


def derivative(expression: Expression, name: str) -> Expression:
    """The exact derivative. Its terms reuse the expression's own, so that a program computes them once."""
    if not isinstance(expression, Call):
        return float(expression == name)
    x, y = expression.arguments[0], expression.arguments[-1]
    changes = [derivative(argument, name) for argument in expression.arguments]
    dx, dy = changes[0], changes[-1]
    match expression.operation:
        case "+":
            return plus(dx, dy)
        case "-":
            return minus(dx, dy)
        case "neg":
            return negative(dx)
        case "*":
            return plus(times(dx, y), times(x, dy))
        case "/":
            return minus(over(dx, y), times(over(expression, y), dy))
        case "min" | "max":
            first_wins = call("step", minus(x, y) if expression.operation == "max" else minus(y, x))
            return plus(times(first_wins, dx), times(minus(1.0, first_wins), dy))
        case "^" if isinstance(y, float):
            return times(times(y, power(x, y - 1)), dx)
        case "^":
            return times(expression, plus(times(y, over(dx, x)), times(dy, call("log", x))))
    slopes: dict[str, Expression] = {
        "exp": expression,
        "log": over(1.0, x),
        "log10": over(1 / math.log(10), x),
        "sqrt": over(0.5, expression),
        "abs": minus(times(2.0, call("step", x)), 1.0),
        "step": 0.0,
        "tanh": minus(1.0, power(expression, 2.0)),
        "sin": call("cos", x),
        "cos": negative(call("sin", x)),
        "atan": over(1.0, plus(1.0, power(x, 2.0))),
    }
    return times(slopes[expression.operation], dx)


def solve(expression: Expression, name: str, value: Expression) -> Expression:
    """What `name` must be for the expression to equal `value`."""
    if not isinstance(expression, Call):
        return value
    holds = [name in names(argument) for argument in expression.arguments]
    x, y = expression.arguments[0], expression.arguments[-1]
    inverses: dict[tuple[str, int], Expression] = {
        ("+", 0): minus(value, y),
        ("+", 1): minus(value, x),
        ("-", 0): plus(value, y),
        ("-", 1): minus(x, value),
        ("*", 0): over(value, y),
        ("*", 1): over(value, x),
        ("/", 0): times(value, y),
        ("/", 1): over(x, value),
        ("^", 0): power(value, over(1.0, y)),
        ("neg", 0): negative(value),
        ("log", 0): call("exp", value),
        ("log10", 0): power(10.0, value),
        ("sqrt", 0): power(value, 2.0),
    }
    side = holds.index(True)
    if sum(holds) > 1 or (expression.operation, side) not in inverses:
        raise ModelError(
            f"The left side of the equation cannot be solved for {name!r}. "
            "Use it once there, under arithmetic, log, log10 or sqrt."
        )
    return solve(expression.arguments[side], name, inverses[expression.operation, side])
