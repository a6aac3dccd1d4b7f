"""The commands."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import dendrofit as dn
from dendrofit import progress
from dendrofit.cli import options, structure
from dendrofit.cli.options import listed, reads_trees
from dendrofit.cli.status import showing_progress
from dendrofit.errors import ModelError, OutputError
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
@reads_trees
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
    reading: dict[str, Any],
) -> None:
    """Fill in missing heights, each with an interval, and say how wrong they may be."""
    settings: dict[str, Any] = reading | {
        "level": level,
        "covariates": listed(covariates),
        "breast_height": breast_height,
    }
    _fill(lambda: dn.impute(file, model, seed=seed, **settings), [file], output, report)


@app.command()
@reads_trees
def fit(
    file: options.File,
    *,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Where to save the model: .json.")] = None,
    model: options.ModelName = "auto",
    covariates: options.Covariates = "",
    breast_height: options.BreastHeight = None,
    random: structure.RandomOption = None,
    diagonal: structure.Diagonal = False,
    variance: structure.VarianceOption = None,
    start: structure.Start = "",
    seed: options.Seed = 0,
    reading: dict[str, Any],
) -> None:
    """Fit a model, print its summary, and save it for `predict`."""
    from dendrofit.workflows.jobs import usual_breast_height

    if output and output.suffix.lower() != ".json":
        raise OutputError(f"A model is saved as JSON. Use -o {output.stem}.json.")
    check_outputs([output] if output else [], [file])
    with showing_progress():
        trees = dn.read(file, **reading)
        if random or diagonal or variance or start:
            if not random or covariates:
                raise ModelError("With --diagonal, --variance or --start, give --random too, and no --covariates.")
            curve = dn.Curve(
                "naslund" if model == "auto" else model,
                random=structure.random_levels(random, diagonal),
                variance=structure.variance_function(variance),
                start=options.assignments(start),
                breast_height=usual_breast_height(trees) if breast_height is None else breast_height,
            )
            fitted = dn.fit(trees, curve, seed=seed)
        else:
            fitted = dn.fit(trees, model, covariates=listed(covariates), breast_height=breast_height, seed=seed)
    if output:
        fitted.save(output)
    print(fitted.summary(), *(f"Note: {note}" for note in trees.notes), sep="\n")
    if output:
        print(f"\nSaved {output}.")


@app.command()
@reads_trees
def predict(
    model: Annotated[Path, typer.Argument(help="A model saved by `fit`.", metavar="MODEL.json")],
    file: options.File,
    *,
    output: options.Filled = None,
    level: options.Level = 0.9,
    report: options.Report = True,
    reading: dict[str, Any],
) -> None:
    """Apply a saved model to a file, calibrated on whatever the file has measured."""
    _fill(lambda: dn.predict(model, file, level=level, **reading), [file, model], output, report)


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
