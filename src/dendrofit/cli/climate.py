"""The command that adds climate."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import dendrofit as dn
from dendrofit.cli import options
from dendrofit.cli.groups import grouped, option
from dendrofit.cli.status import showing_progress
from dendrofit.climate import URL
from dendrofit.files import check_outputs, staged
lazy from dendrofit.inventory import check_format, write
lazy from dendrofit.workflows.climate import climate_columns


@grouped
def climate(
    file: options.File,
    *,
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to write: .csv, .xlsx or .parquet.")],
    year: Annotated[
        str | None,
        option("A column of years or dates, one year, or a period to average. Default: the visit, else 2001-2020."),
    ] = None,
    power: Annotated[
        list[Path] | None, option("A JSON or CSV file from POWER, to use in place of the internet. May be repeated.")
    ] = None,
    cache: Annotated[Path | None, option("The folder for POWER's replies. Default: in your cache folder.")] = None,
    url: Annotated[str, option("The address of POWER's monthly point service, or of a mirror.")] = URL,
    reading: options.Reading,
) -> None:
    """Add NASA POWER's annual climate. Sends approximate coordinates over the internet, unless --power is given."""
    check_format(output)
    check_outputs([output], [*reading.inputs(file), *(path.expanduser() for path in power or [])])
    if not power:
        print(
            f"This sends coordinates and years to {url}: the centres of the grid cells (0.5 to 1 degree wide) "
            "that hold your plots, not the plots' own. To stay offline, give downloaded files with --power.",
            file=sys.stderr,
            flush=True,
        )
    with showing_progress(), staged(output) as (draft,):
        trees = dn.read(file, **vars(reading))
        added, units, notes = climate_columns(trees, year, power or None, cache, url)
        write(trees, added, draft)
    listed = ", ".join(f"{code} ({unit})" if unit else code for code, unit in units.items())
    print(*(f"Note: {note}" for note in notes), f"Wrote {output}, adding {listed}.", sep="\n")
