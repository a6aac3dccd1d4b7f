"""The commands."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import dendrofit as dn
from dendrofit import progress
from dendrofit.cli import comparing, fitting, options
from dendrofit.cli.groups import grouped
from dendrofit.cli.options import listed
from dendrofit.cli.status import showing_progress
from dendrofit.errors import OutputError
from dendrofit.files import check_outputs, staged

if TYPE_CHECKING:
    from dendrofit.workflows.imputation import Imputation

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


@app.command()
@grouped
def impute(
    file: options.File,
    *,
    output: options.Filled = None,
    model: options.ModelName = "auto",
    covariates: options.Covariates = "",
    level: options.Level = 0.9,
    breast_height: options.BreastHeight = None,
    report: options.Report = True,
    seed: options.Seed = 0,
    reading: options.Reading,
) -> None:
    """Fill in missing heights, each with an interval, and say how wrong they may be."""
    settings: dict[str, Any] = vars(reading) | {
        "level": level,
        "covariates": listed(covariates),
        "breast_height": breast_height,
    }
    _fill(lambda: dn.impute(file, model, seed=seed, **settings), [file], output, report)


app.command()(fitting.fit)


@app.command()
@grouped
def predict(
    model: Annotated[Path, typer.Argument(help="A model saved by `fit`.", metavar="MODEL.json")],
    file: options.File,
    *,
    output: options.Filled = None,
    level: options.Level = 0.9,
    report: options.Report = True,
    reading: options.Reading,
) -> None:
    """Apply a saved model to a file, calibrated on whatever the file has measured."""
    _fill(lambda: dn.predict(model, file, level=level, **vars(reading)), [file, model], output, report)


def _fill(job: "Callable[[], Imputation]", inputs: list[Path], output: Path | None, report: bool) -> None:
    """Run a job, and write its table and report together or not at all."""
    ending = inputs[0].suffix.lower() if inputs[0].suffix.lower() in (".xlsx", ".parquet", ".tsv") else ".csv"
    output = output or inputs[0].parent / f"{inputs[0].stem}_filled{ending}"
    with showing_progress():
        from dendrofit.inventory import check_format, write

        check_format(output)
        outputs = [output, output.with_suffix(".html")] if report else [output]
        check_outputs(outputs, inputs)
        result = job()
        with staged(*outputs) as drafts:
            progress.report("Writing")
            write(result.inventory, result.added, drafts[0])
            if report:
                from dendrofit.reporting import imputation_report

                progress.report("Drawing the report")
                drafts[1].write_text(imputation_report(result), encoding="utf-8")
    print(result.summary())
    print(f"Wrote {' and '.join(map(str, outputs))}.")


app.command()(fitting.published)
app.command()(comparing.compare)
app.command()(comparing.design)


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
    check_outputs([output], [file])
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
