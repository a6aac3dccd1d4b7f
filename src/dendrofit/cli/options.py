"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from dendrofit.errors import ModelError

File = Annotated[Path, typer.Argument(help="The trees: CSV, a workbook or Parquet.", metavar="FILE")]
Filled = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="Where to write: .csv, .xlsx or .parquet.", show_default="FILE_filled"),
]
ModelName = Annotated[str, typer.Option("--model", help="auto, a name from `dendrofit equations`, or a formula.")]
Covariates = Annotated[str, typer.Option(help="Further columns that help predict, as A,B.", show_default=False)]
Level = Annotated[float, typer.Option(help="The share of trees that an interval should hold.")]
BreastHeight = Annotated[float | None, typer.Option(help="In metres.", show_default="1.3; 1.37 with inches")]
Report = Annotated[bool, typer.Option(help="Write an HTML report beside the output.")]
Seed = Annotated[int, typer.Option(min=0, help="For every random choice.")]

_READING = {
    "dbh": "Column of diameters at breast height.",
    "girth": "Column of girths, in place of diameters.",
    "height": "Column of heights.",
    "plot": "Column of plots, or several as A,B.",
    "tree": "Column of tree numbers.",
    "species": "Column of species.",
    "visit": "Column that tells a plot's visits apart, such as the year.",
    "age": "Column of ages.",
    "plot_area": "Column of plot areas.",
    "expansion": "Column of the trees per hectare that each tree stands for.",
    "dominant_height": "Column of the plots' own dominant heights.",
    "lat": "Column of latitudes.",
    "lon": "Column of longitudes.",
    "dbh_unit": "cm, mm or in.",
    "height_unit": "m, dm or ft.",
    "sheet": "The workbook's sheet, by name or number.",
    "encoding": "A text file's encoding, such as cp1252.",
    "missing": "Further codes for 'not measured', as A,B.",
    "pith_offsets": "For .rwl ring widths: a table of each core's missing rings or radius.",
    "breast_height_age": "For .rwl ring widths: the years that a tree takes to reach breast height.",
}


def reads_trees(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options, which it receives together as `reading`."""

    @wraps(command)
    def with_options(**given: Any) -> None:
        command(reading={name: given.pop(name) for name in _READING}, **given)

    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "reading"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option])
        for name, text in _READING.items()
        for kind in [int | None if name == "breast_height_age" else str | None]
        for option in [typer.Option(help=text, rich_help_panel="Reading (usual column names need no option)")]
    ]
    with_options.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return with_options


def listed(text: str, separator: str = ",") -> list[str]:
    return [part.strip() for part in text.split(separator) if part.strip()]


def assignments(text: str) -> dict[str, float]:
    try:
        return {name.strip(): float(value) for name, value in (part.split("=") for part in listed(text))}
    except ValueError:
        raise ModelError(f"Write values as a=25,b=0.05, not {text!r}.") from None
