"""The commands that make a model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

import dendrofit as dn
from dendrofit.cli import options
from dendrofit.cli.groups import any_given, grouped
from dendrofit.cli.long_runs import long_run
from dendrofit.cli.network import NetworkOptions
from dendrofit.cli.options import listed
from dendrofit.cli.status import showing_progress
from dendrofit.cli.structure import SearchOptions, Structure
from dendrofit.errors import DataError, ModelError, OutputError
from dendrofit.files import check_outputs, staged
lazy from dendrofit.inventory import Inventory, check_format, write_table
lazy from dendrofit.models.contract import Fit
lazy from dendrofit.models.defaults import usual_network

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
    _check_together(model, covariates, structure, searching, network)
    check_model_path(output)
    if searching.table:
        check_format(searching.table)
    if network.history and Path(network.history).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise OutputError("--history takes a file that ends in .png, .svg or .pdf.")
    outputs = [Path(path) for path in (output, searching.table, network.history) if path]
    check_outputs(outputs, reading.inputs(file))

    journal = Path(f"{outputs[0] if outputs else file.name}.resume")
    with long_run(journal, searching.address, searching.workers) if searching.search else showing_progress():
        trees = dn.read(file, **vars(reading))
        breast_height = trees.breast_height if breast_height is None else breast_height
        if searching.search:
            made = _searched(trees, model, breast_height, structure, searching)
        elif model == "network":
            made = _trained(trees, listed(covariates), breast_height, seed, network)
        else:
            made = _fitted(trees, model, listed(covariates), breast_height, seed, structure)
        with staged(*outputs) as drafts:
            if output:
                made.fit.save(drafts[0])
            if made.write_extra:
                made.write_extra(drafts[-1])
    wrote = f"Wrote {' and '.join(map(str, outputs))}." if outputs else ""
    print(*filter(None, [made.before, made.fit.noting(*trees.notes).summary(), made.after, wrote]), sep="\n\n")


class _Made(NamedTuple):
    """A fit, what to print around its summary, and how to write the table or figure that was asked for."""

    fit: "Fit"  # noqa: UP037 (a class reads its annotations at once, and this one would load NumPy)
    before: str = ""
    after: str = ""
    write_extra: Callable[[Path], object] | None = None


def _fitted(
    trees: Inventory, model: str, covariates: list[str], breast_height: float, seed: int, structure: Structure
) -> _Made:
    if model == "auto" and "height" not in trees and "dbh" in trees and "age" in trees:
        raise DataError(
            f"No height column was found in {trees.name}, but it has diameters and ages. To model their growth, add "
            "--model growth_korf, or --search to try every growth equation. If it has heights, name them with --height."
        )
    if any_given(structure):
        return _Made(dn.fit(trees, structure.specification(model, covariates, breast_height), seed=seed))
    return _Made(dn.fit(trees, model, covariates=covariates, breast_height=breast_height, seed=seed))


def _searched(
    trees: Inventory, models: str, breast_height: float, structure: Structure, searching: SearchOptions
) -> _Made:
    choices: dict[str, Any] = {"variances": structure.variances(), "correlations": structure.correlations()}
    choices |= {"levels": listed(searching.levels) or None, "criterion": searching.criterion}
    found = dn.search(
        trees, options.model_names(models), breast_height=breast_height, workers=searching.workers, **choices
    )
    write = partial(write_table, found.table, like=trees)
    return _Made(found.best, before=found.summary(), write_extra=write if searching.table else None)


def _trained(
    trees: Inventory, covariates: list[str], breast_height: float, seed: int, network: NetworkOptions
) -> _Made:
    fit = dn.fit(trees, network.applied_to(usual_network(trees, covariates, breast_height)), seed=seed)
    ratios = f"Error ratio without each input:\n{dn.sensitivity(fit, trees).round(3).to_string()}"
    draw = partial(dn.plot_history(fit).savefig, dpi=200) if network.history else None
    return _Made(fit, after=ratios, write_extra=draw)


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
        raise ModelError("--levels, --criterion, --table, --workers and --cluster need --search.")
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
