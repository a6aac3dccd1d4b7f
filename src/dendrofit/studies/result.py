"""What every study returns: words, tables and figures as plain data, which `reporting` renders."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pandas as pd
from numpy.typing import ArrayLike

from dendrofit.display import Displayed
from dendrofit.inventory import Inventory
from dendrofit.models.contract import Fit
from dendrofit.workflows.comparison import Comparison


class Protocol(NamedTuple):
    title: str
    steps: tuple[str, ...]
    departures: tuple[str, ...]


class Table(NamedTuple):
    title: str
    frame: pd.DataFrame
    caption: str = ""


class Listing(NamedTuple):
    title: str
    text: str


class Series(NamedTuple):
    x: ArrayLike
    y: ArrayLike
    style: Literal["cloud", "points", "line", "marked line", "bars"]
    label: str = ""


class Panel(NamedTuple):
    title: str
    series: Sequence[Series]


class Chart(NamedTuple):
    """Panels on common axes."""

    title: str
    x_label: str
    y_label: str
    panels: Sequence[Panel]
    caption: str = ""
    reference: Literal["zero", "identity", ""] = ""
    legend: str = ""


type Part = Table | Listing | Chart


@dataclass(frozen=True, eq=False, repr=False)
class Study(Displayed):
    """`parts` are in the report's order, by file name. Diameters are in cm and heights in m.

    `models` are the finalists, fitted to the fitting data. `comparison` is their validation on held-out plots.
    """

    protocol: Protocol
    inventory: Inventory
    outcome: Table
    parts: Mapping[str, Part]
    models: Mapping[str, Fit]
    comparison: Comparison
    notes: tuple[str, ...]

    @property
    def departures(self) -> tuple[str, ...]:
        return self.protocol.departures

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        parts = {"outcome": self.outcome, **self.parts}
        return {name: part.frame for name, part in parts.items() if isinstance(part, Table)}

    @property
    def figures(self) -> dict[str, Chart]:
        return {name: part for name, part in self.parts.items() if isinstance(part, Chart)}

    def summary(self) -> str:
        table = self.outcome.frame.drop(columns="protocol gives it").rename_axis(None)
        lines = [f"{self.protocol.title}: {self.inventory.name}", "", f"{self.outcome.title}:"]
        lines += [table.to_string(float_format="{:.3f}".format, na_rep="failed"), ""]
        lines += [f"{name}: {fit.spec}" for name, fit in self.models.items()]
        return "\n".join(lines + [f"Note: {note}" for note in self.notes])

    __repr__ = summary
