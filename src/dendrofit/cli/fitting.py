"""The commands that make a model."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import dendrofit as dn
from dendrofit.cli import options, structure
from dendrofit.cli.options import listed, reads_trees
from dendrofit.cli.status import showing_progress
from dendrofit.errors import ModelError, OutputError
from dendrofit.files import check_outputs, staged

if TYPE_CHECKING:
    from dendrofit.models.contract import Fit, Model

Saved = Annotated[Path | None, typer.Option("--output", "-o", help="Where to save the model: .json.")]


@reads_trees
def fit(
    file: options.File,
    *,
    output: Saved = None,
    model: options.ModelName = "auto",
    covariates: options.Covariates = "",
    breast_height: options.BreastHeight = None,
    seed: options.Seed = 0,
    random: structure.RandomOption = None,
    diagonal: structure.Diagonal = False,
    recurring: structure.Recurring = False,
    variance: structure.VarianceOption = "",
    correlation: structure.CorrelationOption = "",
    vary: structure.Vary = None,
    start: structure.Start = "",
    reml: structure.Reml = False,
    correction_factor: structure.Correction = False,
    search: structure.Search = False,
    levels: structure.Levels = "",
    criterion: structure.CriterionOption = "aic",
    table: structure.Table = "",
    reading: dict[str, Any],
) -> None:
    """Fit a model, print its summary, and save it for `predict`."""
    from dendrofit.inventory import check_format, write_table
    from dendrofit.models.defaults import MixedByPlot
    from dendrofit.workflows.jobs import usual_breast_height

    _check_model_path(output)
    if table:
        check_format(table)
    outputs = [Path(path) for path in (output, table) if path]
    check_outputs(outputs, [file])
    variances, correlations = structure.variances(variance), structure.correlations(correlation)
    for holds, message in (
        (
            search and (random or diagonal or reml or correction_factor or covariates or start or vary),
            "--search chooses the structure; it takes only --model, --levels, --variance and --correlation.",
        ),
        (
            not search and (levels or table or variances[1:] or correlations[1:]),
            "--levels, --table and lists of alternatives need --search.",
        ),
        ((diagonal or recurring) and not random, "--diagonal and --recurring need --random."),
        (
            covariates and (random or correction_factor),
            "With a structure of your own, put covariates on a parameter with --vary.",
        ),
    ):
        if holds:
            raise ModelError(message)

    with showing_progress():
        trees, found = dn.read(file, **reading), None
        if search:
            settings: dict[str, Any] = {"levels": listed(levels) or None, "criterion": criterion}
            equations = structure.equations(model)
            found = dn.search(
                trees,
                equations,
                variances=variances,
                correlations=correlations,
                breast_height=breast_height,
                **settings,
            )
            fitted: Fit = found.best
        elif random or variance or correlation or vary or start or reml or correction_factor:
            curve = dn.Curve(
                "naslund" if model == "auto" else model,
                covariates=structure.covariates(vary or []),
                start=options.assignments(start),
                breast_height=usual_breast_height(trees) if breast_height is None else breast_height,
                reml=reml,
            )
            if random or correction_factor:
                parts = structure.random_levels(random or [], diagonal, recurring)
                curve = replace(curve, random=parts, variance=variances[0], correlation=correlations[0])
                spec: Model = dn.CorrectionFactor(curve) if correction_factor else curve
            else:
                given = {"variance": variances[0]} if variance else {}
                spec = MixedByPlot(
                    curve, listed(covariates), errors=given | ({"correlation": correlations[0]} if correlation else {})
                )
            fitted = dn.fit(trees, spec, seed=seed)
        else:
            fitted = dn.fit(trees, model, covariates=listed(covariates), breast_height=breast_height, seed=seed)
        with staged(*outputs) as drafts:
            if output:
                fitted.save(drafts[0])
            if table and found:
                write_table(found.table, drafts[-1])
    if found:
        print(found.summary(), end="\n\n")
    print(fitted.noting(*trees.notes).summary())
    if outputs:
        print(f"\nWrote {' and '.join(map(str, outputs))}.")


def published(
    equation: Annotated[str, typer.Argument(help="A name from `dendrofit equations`, or a formula.")],
    coefficients: Annotated[str, typer.Argument(help="As a=1.1,b=0.23, for diameters in cm and heights in m.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to save the model: .json.")],
    sigma: Annotated[float | None, typer.Option(help="The residual standard deviation, for intervals.")] = None,
    breast_height: Annotated[float, typer.Option(help="In metres.")] = 1.3,
    correction_factor: Annotated[bool, typer.Option(help="Scale the curve to each plot's measured trees.")] = True,
) -> None:
    """Make a model for `predict` from published coefficients, with no data."""
    _check_model_path(output)
    fit = dn.published(dn.Curve(equation, breast_height=breast_height), options.assignments(coefficients), sigma=sigma)
    (dn.CorrectionFactor.of(fit) if correction_factor else fit).save(output)
    print(f"Wrote {output}.")


def _check_model_path(path: Path | None) -> None:
    if path and path.suffix.lower() != ".json":
        raise OutputError(f"A model is saved as JSON. Use -o {path.stem}.json.")
