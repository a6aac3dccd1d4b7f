"""One printer of expression trees, for every language."""

import math
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from dendrofit.arrays import Floats
from dendrofit.equations.expression import Expression
from dendrofit.models.export.calculation import IsLevel, Step

SUM, PRODUCT, POWER, ATOM = range(4)


class Printed(NamedTuple):
    text: str
    binding: int = ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


@dataclass(frozen=True)
class Language:
    """A function's template takes its arguments as {0}, {1}, ... or {all}, and must bind as tightly as a name."""

    functions: Mapping[str, str]
    quoted: Callable[[str], str]
    power: str = "^"
    missing: str = "missing"
    number: Callable[[float], str] = repr
    space: str = " "

    def print(self, step: Step, inlined: Mapping[str, Printed] | None = None) -> Printed:
        """The step as text, with `inlined` in place of names."""
        known = inlined or {}

        def visit(node: Expression) -> Printed:
            if isinstance(node, str):
                return known.get(node, Printed(node))
            if isinstance(node, float):
                text = self.missing if math.isnan(node) else self.number(float(node))
                return Printed(text, PRODUCT if text.startswith("-") else ATOM)
            return self._applied(node.operation, [visit(argument) for argument in node.arguments])

        if isinstance(step, IsLevel):
            return self._applied("is", [visit(step.input), Printed(self.quoted(step.level))])
        return visit(step)

    def _applied(self, operation: str, arguments: list[Printed]) -> Printed:
        first, last = arguments[0], arguments[-1]
        match operation:
            case "+" | "-":
                parts = [first.text]
                for term in (argument.within(PRODUCT) for argument in arguments[1:]):
                    parts += ["-", term[1:]] if operation == "+" and term.startswith("-") else [operation, term]
                return Printed(self.space.join(parts), SUM)
            case "*" | "/":
                return Printed(f"{first.within(PRODUCT)}{operation}{last.within(POWER)}", PRODUCT)
            # Spreadsheets read -a^b as (-a)^b and a^b^c as (a^b)^c, unlike R and Python. Brackets suit them all.
            case "^":
                return Printed(f"{first.within(ATOM)}{self.power}{last.within(ATOM)}", POWER)
            case "neg":
                return Printed(f"-{first.within(ATOM)}", PRODUCT)
        texts = [argument.text for argument in arguments]
        template = self.functions.get(operation, operation + "({all})")
        return Printed(template.format(*texts, all=f",{self.space}".join(texts)))

    def rows(self, table: Floats, template: str, indent: str) -> str:
        """A table's rows, each put into `template`, on lines short enough to paste into a console."""
        texts = (template.format(", ".join(map(self.number, row))) for row in table.tolist())
        return ",\n".join(
            textwrap.fill(x, 116, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)
            for x in texts
        )


def comments(lines: list[str]) -> list[str]:
    """Lines that stay comments, whatever they hold: breaks and other control characters are spelt out."""
    return [f"# {''.join(x if x.isprintable() else ascii(x)[1:-1] for x in line)}".rstrip() for line in lines]
