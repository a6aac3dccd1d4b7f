"""What the catalogue knows of one equation."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Entry:
    """A named equation. `dbh` is in cm, heights are in m, and `breast_height` is the model's setting.

    `start` gives rough values from the data: `x` is the mean of the first variable, `y` the mean response (above
    breast height, in a form that adds it) and `top` a little more than the largest. Least squares does the rest.
    `random` lists the parameters that vary between plots by default, the one that sets the curve's level first.
    """

    name: str
    formula: str
    source: str
    start: str
    random: str = "a b"
    aliases: tuple[str, ...] = ()
    family: Literal["simple", "generalized", "growth"] = "simple"

    @property
    def starts(self) -> dict[str, str]:
        return dict(part.split("=") for part in self.start.split())
