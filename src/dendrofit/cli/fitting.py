"""The commands that make a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import dendrofit as dn
from dendrofit.cli import options
from dendrofit.cli.groups import any_given, grouped
from dendrofit.cli.network import NetworkOptions
from dendrofit.cli.options import listed
from dendrofit.cli.status import showing_progress
from dendrofit.cli.structure import SearchOptions, Structure
from dendrofit.errors import ModelError, OutputError
from dendrofit.files import check_outputs, staged

if TYPE_CHECKING:
    from dendrofit.models.contract import Fit

Saved = Annotated[Path | None, typer.Option("--output", "-o", help="Where to save the model: .json.")]


@grouped
def fit(
    file: options.File,
    *,
    output: Saved = None,
    model: options.ModelName = "auto",
    covariates: options.Covariates = "",
    breast_height: options.BreastHeight = None,
    seed: options.Seed = 0,
    structure: Structure,
    searching: SearchOptions,
    network: NetworkOptions,
    reading: options.Reading,
) -> None:
    """Fit a model, print its summary, and save it for `predict`."""
    from dendrofit.inventory import check_format, write_table
    from dendrofit.models.defaults import usual_network

    _check_together(model, covariates, structure, searching, network)
    check_model_path(output)
    if searching.table:
        check_format(searching.table)
    if network.history and Path(network.history).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise OutputError("--history takes a file that ends in .png, .svg or .pdf.")
    outputs = [Path(path) for path in (output, searching.table, network.history) if path]
    check_outputs(outputs, reading.inputs(file))

    with showing_progress(), staged(*outputs) as drafts:
        trees, before, after = dn.read(file, **vars(reading)), [], []
        breast_height = trees.breast_height if breast_height is None else breast_height
        if searching.search:
            choices: dict[str, Any] = {"variances": structure.variances(), "correlations": structure.correlations()}
            choices |= {"levels": listed(searching.levels) or None, "criterion": searching.criterion}
            found = dn.search(trees, options.model_names(model), breast_height=breast_height, **choices)
            fitted: Fit = found.best
            before.append(found.summary())
            if searching.table:
                write_table(found.table, drafts[-1], trees)
        elif model == "network":
            fitted = dn.fit(
                trees, network.applied_to(usual_network(trees, listed(covariates), breast_height)), seed=seed
            )
            after.append(f"Error ratio without each input:\n{dn.sensitivity(fitted, trees).round(3).to_string()}")
            if network.history:
                dn.plot_history(fitted).savefig(drafts[-1], dpi=200)
        elif any_given(structure):
            fitted = dn.fit(trees, structure.specification(model, listed(covariates), breast_height), seed=seed)
        else:
            fitted = dn.fit(trees, model, covariates=listed(covariates), breast_height=breast_height, seed=seed)
        if output:
            fitted.save(drafts[0])
    after += [f"Wrote {' and '.join(map(str, outputs))}."] * bool(outputs)
    print(*before, fitted.noting(*trees.notes).summary(), *after, sep="\n\n")


def _check_together(
    model: str, covariates: str, structure: Structure, searching: SearchOptions, network: NetworkOptions
) -> None:
    """An option that would be ignored is refused."""
    lists_only = Structure(variance=structure.variance, correlation=structure.correlation)
    if searching.search and (covariates or structure != lists_only):
        raise ModelError(
            "--search chooses the structure; it takes only --model, --levels, --variance and --correlation."
        )
    if any_given(searching) and not searching.search:
        raise ModelError("--levels, --criterion and --table need --search.")
    if any_given(network) and model != "network":
        raise ModelError("A network's options need --model network.")
    if model == "network" and (any_given(structure) or searching.search or (covariates and network.inputs)):
        raise ModelError("A network takes no curve's options, and --covariates only in place of --inputs.")


def published(
    equation: Annotated[str, typer.Argument(help="A name from `dendrofit equations`, or a formula.")],
    coefficients: Annotated[str, typer.Argument(help="As a=1.1,b=0.23, for diameters in cm and heights in m.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to save the model: .json.")],
    sigma: Annotated[float | None, typer.Option(help="The residual standard deviation, for intervals.")] = None,
    breast_height: Annotated[float, typer.Option(help="In metres.")] = 1.3,
    correction_factor: Annotated[bool, typer.Option(help="Scale the curve to each plot's measured trees.")] = True,
) -> None:
    """Make a model for `predict` from published coefficients, with no data."""
    check_model_path(output)
    fit = dn.published(dn.Curve(equation, breast_height=breast_height), options.assignments(coefficients), sigma=sigma)
    (dn.CorrectionFactor.of(fit) if correction_factor else fit).save(output)
    print(f"Wrote {output}.")


def check_model_path(path: Path | None) -> None:
    if path and path.suffix.lower() != ".json":
        raise OutputError(f"A model is saved as JSON. Use -o {path.stem}.json.")
