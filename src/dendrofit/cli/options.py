"""Options that several commands share."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from dendrofit.cli.groups import option
from dendrofit.errors import ModelError
lazy from dendrofit.inventory.loading import inputs_of

File = Annotated[
    Path, typer.Argument(help="The trees: CSV, a workbook, Parquet, or a folder of CSV or Parquet.", metavar="FILE")
]
Filled = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="Where to write: .csv, .xlsx or .parquet.", show_default="FILE_filled"),
]
ModelName = Annotated[
    str, typer.Option("--model", help="auto, stand, network, a name from `dendrofit equations`, or a formula.")
]
Covariates = Annotated[
    str, typer.Option(help="Further columns that help predict, as A,B; factor(A) for codes.", show_default=False)
]
Level = Annotated[float, typer.Option(help="The share of trees that an interval should hold.")]
BreastHeight = Annotated[float | None, typer.Option(help="In metres.", show_default="1.3; 1.37 with inches")]
Report = Annotated[bool, typer.Option(help="Write an HTML report beside the output.")]
BatchSize = Annotated[
    int | None,
    typer.Option(min=1, help="Stream the file, this many rows at a time.", show_default="streamed if it is large"),
]
Seed = Annotated[int, typer.Option(min=0, help="For every random choice.")]

_reading = partial(option, panel="Reading (usual column names need no option)")


@dataclass(frozen=True)
class Reading:
    dbh: Annotated[str | None, _reading("Column of diameters at breast height.")] = None
    girth: Annotated[str | None, _reading("Column of girths, in place of diameters.")] = None
    height: Annotated[str | None, _reading("Column of heights.")] = None
    plot: Annotated[str | None, _reading("Column of plots, or several as A,B.")] = None
    tree: Annotated[str | None, _reading("Column of tree numbers.")] = None
    species: Annotated[str | None, _reading("Column of species.")] = None
    visit: Annotated[str | None, _reading("Column that tells a plot's visits apart, such as the year.")] = None
    age: Annotated[str | None, _reading("Column of ages.")] = None
    plot_area: Annotated[str | None, _reading("Column of plot areas.")] = None
    expansion: Annotated[str | None, _reading("Column of the trees per hectare that each tree stands for.")] = None
    dominant_height: Annotated[str | None, _reading("Column of the plots' own dominant heights.")] = None
    lat: Annotated[str | None, _reading("Column of latitudes.")] = None
    lon: Annotated[str | None, _reading("Column of longitudes.")] = None
    status: Annotated[str | None, _reading("Columns that mark dead, broken or leaning trees, as A,B; or none.")] = None
    status_codes: Annotated[str | None, _reading("What their codes mean, as 2=dead,B=broken,L=leaning,1=sound.")] = None
    join: Annotated[str | None, _reading("A file of plot attributes to join to the trees.")] = None
    join_sheet: Annotated[str | None, _reading("The sheet of plot attributes, in that file or the trees' own.")] = None
    join_on: Annotated[str | None, _reading("Columns to join by, as A,B or TREES=PLOTS. Default: the plot.")] = None
    dbh_unit: Annotated[str | None, _reading("cm, mm or in.")] = None
    height_unit: Annotated[str | None, _reading("m, dm or ft.")] = None
    sheet: Annotated[str | None, _reading("The workbook's sheet, by name or number.")] = None
    encoding: Annotated[str | None, _reading("A text file's encoding, such as cp1252.")] = None
    missing: Annotated[str | None, _reading("Further codes for 'not measured', as A,B.")] = None
    pith_offsets: Annotated[
        str | None, _reading("For .rwl ring widths: a table of each core's missing rings or radius.")
    ] = None
    breast_height_age: Annotated[
        int | None, _reading("For .rwl ring widths: the years that a tree takes to reach breast height.")
    ] = None

    def inputs(self, file: Path) -> list[Path]:
        """Every file and folder that will be read, none of which an output may change."""
        return inputs_of(file, self.join, self.pith_offsets)


def listed(text: str, separator: str = ",") -> list[str]:
    return [part.strip() for part in text.split(separator) if part.strip()]


def model_names(text: str) -> list[str]:
    """Names are listed with commas; formulas, which may hold commas, with semicolons."""
    return listed(text, ";" if "~" in text or "=" in text else ",")


def assignments(text: str) -> dict[str, float]:
    try:
        return {name.strip(): float(value) for name, value in (part.split("=") for part in listed(text))}
    except ValueError:
        raise ModelError(f"Write values as a=25,b=0.05, not {text!r}.") from None
