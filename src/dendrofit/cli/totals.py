"""The options that ask for tables beside the filled trees."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from dendrofit.cli.groups import option
from dendrofit.errors import ModelError

MOST_IMPUTATIONS = 1000
_option = partial(option, panel="Plot and stand totals")


@dataclass(frozen=True)
class Extras:
    total: Annotated[
        list[str] | None,
        _option('A formula to sum, as "volume=0.00004*dbh^2*height", with dbh in cm and height in m. Repeatable.'),
    ] = None
    stand: Annotated[str | None, _option("Column that groups the plots into stands.")] = None
    plot_table: Annotated[Path | None, _option("Where to write the plots. With --total or --stand: OUT_plots.")] = None
    stand_table: Annotated[Path | None, _option("Where to write the stands. Likewise: OUT_stands.")] = None
    imputations: Annotated[int | None, _option("Write this many joint draws of the heights to OUT_imputations.")] = None

    def __post_init__(self) -> None:
        if self.imputations is not None and not 1 <= self.imputations <= MOST_IMPUTATIONS:
            raise ModelError(f"--imputations is between 1 and {MOST_IMPUTATIONS:,}, not {self.imputations:,}.")

    def totals(self) -> dict[str, str]:
        totals: dict[str, str] = {}
        for text in self.total or ():
            name, _, formula = (part.strip() for part in text.partition("="))
            if not (name and formula):
                raise ModelError(f'--total takes NAME=FORMULA, as in "volume=0.00004*dbh^2*height", not {text!r}.')
            if name in totals:
                raise ModelError(f"Two totals are called {name!r}. Give each its own name.")
            totals[name] = formula
        return totals

    def tables(self, output: Path) -> dict[str, Path]:
        """Every table to write."""

        def beside(name: str, is_wanted: object) -> Path | None:
            return output.with_name(f"{output.stem}_{name}{output.suffix}") if is_wanted else None

        is_summarised = self.total or self.stand is not None
        paths = {
            "trees": output,
            "plots": self.plot_table or beside("plots", is_summarised),
            "stands": self.stand_table or beside("stands", is_summarised),
            "imputations": beside("imputations", self.imputations),
        }
        return {name: path for name, path in paths.items() if path}
