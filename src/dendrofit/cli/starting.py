"""The commands that need no trees: they give a newcomer something to start from."""

from pathlib import Path
from typing import Annotated

import typer

import dendrofit as dn
from dendrofit.errors import OutputError
from dendrofit.files import staged
lazy from dendrofit.equations.listing import listing
lazy from dendrofit.inventory import check_format, write_table


def equations() -> None:
    """List the named equations, with their formulas and sources."""
    print(listing())


def example(
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to write it.")] = Path("trees.csv"),
) -> None:
    """Write a simulated inventory to try the other commands on."""
    check_format(output)
    trees = dn.example()
    with staged(output) as (draft,):
        write_table(trees, draft)
        # The usual name for the example is also a likely name for someone's real trees.
        if output.exists() and (output.suffix.lower() == ".xlsx" or output.read_bytes() != draft.read_bytes()):
            raise OutputError(f"{output} already exists. Choose another name with -o, or remove it.")
    print(f"Wrote {output}: {len(trees):,} simulated trees in {trees['plot'].nunique()} plots.")
