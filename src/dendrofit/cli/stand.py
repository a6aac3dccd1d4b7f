"""The command that adds stand variables."""

from pathlib import Path
from typing import Annotated

import typer

import dendrofit as dn
from dendrofit.cli import options
from dendrofit.cli.groups import grouped
from dendrofit.cli.status import showing_progress
from dendrofit.files import check_outputs, staged
lazy from dendrofit.inventory import check_format, write
lazy from dendrofit.workflows.stand import stand_columns


@grouped
def stand(
    file: options.File,
    *,
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to write: .csv, .xlsx or .parquet.")],
    reading: options.Reading,
) -> None:
    """Add each plot's stand variables, such as basal area and dominant height, to its trees."""
    check_format(output)
    check_outputs([output], reading.inputs(file))
    with showing_progress(), staged(output) as (draft,):
        trees = dn.read(file, **vars(reading))
        added, notes = stand_columns(trees)
        write(trees, added, draft)
    print(*(f"Note: {note}" for note in notes), f"Wrote {output}, adding {', '.join(added)}.", sep="\n")
