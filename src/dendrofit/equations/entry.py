"""What the catalogue knows of one equation."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Entry:
    """A named equation. `dbh` is in cm, heights are in m, and `breast_height` is the model's setting.

    `start` gives rough values from the data: `x` is the mean of the first variable, `y` the mean response (above
    breast height, in a form that adds it) and `top` a little more than the largest; a variable's name stands for its
    mean. Least squares does the rest.
    `random` lists the parameters that vary between plots by default, the one that sets the curve's level first.
    `confirmed` is false for a form that was remembered from the literature and not checked against anything.
    `inflection` is the age of fastest growth, in terms of the parameters; NaN or not positive where there is none.
    """

    name: str
    formula: str
    source: str
    start: str
    random: str = "a b"
    aliases: tuple[str, ...] = ()
    family: Literal["simple", "generalized", "growth"] = "simple"
    confirmed: bool = True
    inflection: str | None = None

    @property
    def starts(self) -> dict[str, str]:
        return dict(part.split("=") for part in self.start.split())
