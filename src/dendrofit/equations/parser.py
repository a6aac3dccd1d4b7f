"""Typed equations become expression trees. Python's grammar reads the text; nothing in it is ever run."""

import ast
import math
import re
import warnings
from collections.abc import Callable

from dendrofit.equations.expression import FUNCTIONS, PAIR_FUNCTIONS, Expression, call, negative
from dendrofit.errors import ModelError

LONGEST = 1000  # characters
DEEPEST = 60  # nested operations

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
_OFFERED = ", ".join(FUNCTIONS + PAIR_FUNCTIONS)
_SYNONYMS = {"ln": "log"}
# Formulas pasted from a paper bring their own signs.
_TYPOGRAPHY = str.maketrans({"^": "**", "−": "-", "–": "-", "·": "*", "×": "*", "²": "**2", "³": "**3"})
# A name in backticks is taken as it stands. R allows dots in a bare one.
_NAME = re.compile(r"`([^`]+)`|(?<![\w.])([^\W\d²³](?:[^\W²³]|\.)*)")


def parse_equation(text: str) -> tuple[Expression, Expression]:
    """The two sides of "response ~ expression"."""
    _require_short(text)
    sides = re.split(r"[~=](?=(?:[^`]*`[^`]*`)*[^`]*$)", text)
    if len(sides) != 2:
        raise ModelError(f"The equation {text!r} needs one '~' between its sides, as in 'height ~ 1.3 + a*dbh^b'.")
    return parse(sides[0]), parse(sides[1])


def parse(text: str) -> Expression:
    _require_short(text)
    spelled: list[str] = []

    def hide(match: re.Match[str]) -> str:
        # Python sees only placeholders, so a column may be called `class`, `Height (m)` or lambda.
        spelled.append(match[1] or match[2])
        return f" _{len(spelled) - 1} "

    source = " ".join(_NAME.sub(hide, text).translate(_TYPOGRAPHY).split())
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval") if "#" not in source else None
    except SyntaxError, ValueError, RecursionError, MemoryError:
        tree = None
    if tree is None:
        raise ModelError(
            f"Cannot read {text.strip()!r}. Check the brackets, write every product with *, and use decimal points."
        )

    def name(node: ast.Name) -> str:
        if not re.fullmatch(r"_\d+", node.id) or int(node.id[1:]) >= len(spelled):
            raise ModelError(f"Cannot read {text.strip()!r}. Put a name with unusual letters in `backticks`.")
        return spelled[int(node.id[1:])]

    def convert(node: ast.expr, depth: int) -> Expression:
        if depth > DEEPEST:
            raise ModelError(f"The equation is nested more than {DEEPEST} operations deep. Simplify it.")
        match node:
            case ast.Constant(int() | float() as number) if abs(number) < 1e300:
                return float(number)
            case ast.Name():
                return math.pi if name(node) == "pi" else name(node)
            case ast.UnaryOp(ast.USub(), operand):
                return negative(convert(operand, depth + 1))
            case ast.UnaryOp(ast.UAdd(), operand):
                return convert(operand, depth + 1)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return call(_OPERATORS[type(operator)], convert(left, depth + 1), convert(right, depth + 1))
            case ast.Call(ast.Name() as function, arguments, []):
                operation = _function(name(function), len(arguments))
                return call(operation, *(convert(argument, depth + 1) for argument in arguments))
        raise ModelError(
            f"Cannot read {text.strip()!r}. An equation holds only numbers with decimal points, names, + - * / ^, "
            f"brackets and the functions {_OFFERED}."
        )

    return convert(tree.body, 0)


def renamed(text: str, rename: Callable[[str], str]) -> str:
    """The text, with each name that `rename` changes replaced."""

    def replacement(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        return match[0] if rename(name) == name else rename(name)

    return _NAME.sub(replacement, text)


def _function(name: str, arguments: int) -> str:
    function = _SYNONYMS.get(name.lower(), name.lower())
    if function not in FUNCTIONS + PAIR_FUNCTIONS:
        raise ModelError(f"{name!r} is not a function ({_OFFERED}). For a product, write {name}*(...).")
    if arguments != 1 + (function in PAIR_FUNCTIONS):
        wanted = "two arguments" if function in PAIR_FUNCTIONS else "one argument"
        raise ModelError(f"{name}() takes {wanted}. Write numbers with decimal points, not commas.")
    return function


def _require_short(text: str) -> None:
    if len(text) > LONGEST:
        raise ModelError(f"The equation has {len(text):,} characters; the limit is {LONGEST:,}.")
