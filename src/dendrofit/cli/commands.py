"""The commands."""

from pathlib import Path
from typing import Annotated

import typer

import dendrofit as dn
from dendrofit.cli import checking, climate, comparing, exporting, filling, fitting, options, serving, studies
from dendrofit.cli.groups import grouped
from dendrofit.cli.status import showing_progress
from dendrofit.errors import OutputError
from dendrofit.files import check_outputs, staged

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"dendrofit {dn.__version__}")
        raise typer.Exit


@app.callback()
def dendrofit(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Fill in missing tree heights and model growth, with honest errors."""


app.command()(checking.check)
app.command()(filling.impute)
app.command()(fitting.fit)
app.command()(filling.predict)
app.command()(fitting.published)
app.command()(comparing.compare)
app.command()(comparing.design)
app.command()(studies.study)
app.command()(climate.climate)
app.command()(exporting.export)
app.command()(serving.app)


@app.command()
@grouped
def stand(
    file: options.File,
    *,
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to write: .csv, .xlsx or .parquet.")],
    reading: options.Reading,
) -> None:
    """Add each plot's stand variables, such as basal area and dominant height, to its trees."""
    from dendrofit.inventory import check_format, write
    from dendrofit.workflows.stand import stand_columns

    check_format(output)
    check_outputs([output], reading.inputs(file))
    with showing_progress(), staged(output) as (draft,):
        trees = dn.read(file, **vars(reading))
        added, notes = stand_columns(trees)
        write(trees, added, draft)
    print(*(f"Note: {note}" for note in notes), f"Wrote {output}, adding {', '.join(added)}.", sep="\n")


@app.command()
def equations() -> None:
    """List the named equations, with their formulas and sources."""
    from dendrofit.equations.catalogue import listing

    print(listing())


@app.command()
def example(
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to write it.")] = Path("trees.csv"),
) -> None:
    """Write a simulated inventory to try the other commands on."""
    from dendrofit.inventory import check_format, write_table

    check_format(output)
    trees = dn.example()
    with staged(output) as (draft,):
        write_table(trees, draft)
        # The usual name for the example is also a likely name for someone's real trees.
        if output.exists() and (output.suffix.lower() == ".xlsx" or output.read_bytes() != draft.read_bytes()):
            raise OutputError(f"{output} already exists. Choose another name with -o, or remove it.")
    print(f"Wrote {output}: {len(trees):,} simulated trees in {trees['plot'].nunique()} plots.")
