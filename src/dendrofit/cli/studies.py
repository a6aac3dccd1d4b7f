"""The command that carries out a published study."""

import inspect
from typing import Annotated, Any

import typer

from dendrofit.cli import options
from dendrofit.cli.cluster import Address
from dendrofit.cli.groups import grouped, option
from dendrofit.cli.long_runs import Folder, long_run_into
from dendrofit.errors import ModelError
lazy from dendrofit.reporting.study import write_study
lazy from dendrofit.studies import STUDIES

_NAMES = "two-layer-search, calibration, deep-grid, diameter-growth or climate-networks"
_ALWAYS_WRITTEN = ("report.html", "outcome.csv", "data.csv")  # the others are known, and checked, only at the end


@grouped
def study(
    name: Annotated[str, typer.Argument(help=f"{_NAMES}.", metavar="NAME")],
    file: options.File,
    *,
    output: Folder,
    quick: Annotated[bool, option("Try only a few models, to see what the study gives.", "--quick")] = False,
    group: Annotated[str | None, option("two-layer-search: the column in place of slope_position.")] = None,
    plot_means: Annotated[bool, option("two-layer-search: fit plot means, as the paper did.", "--plot-means")] = False,
    covariates: Annotated[str, option("climate-networks: columns that stand in for climate, as A,B.")] = "",
    batch_size: Annotated[
        int | None, typer.Option(min=1, help="deep-grid, climate-networks: 1 is the papers'.", show_default="32")
    ] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Processes to use.", show_default="all cores")] = None,
    address: Address = None,
    seed: options.Seed = 0,
    reading: options.Reading,
) -> None:
    """Carry out a published study's whole protocol on your trees, with its tables and figures."""
    if name not in STUDIES:
        raise ModelError(f"There is no study {name!r}. Choose {_NAMES}.")
    own = {"group": group, "plot_means": plot_means, "covariates": options.listed(covariates), "batch_size": batch_size}
    given: dict[str, Any] = {key: value for key, value in own.items() if value}
    if foreign := [key for key in given if key not in inspect.signature(STUDIES[name]).parameters]:
        raise ModelError(f"The {name} study takes no --{foreign[0].replace('_', '-')}. Leave it out.")
    with long_run_into(output, [output / name for name in _ALWAYS_WRITTEN], reading.inputs(file), address, workers):
        result = STUDIES[name](file, quick=quick, seed=seed, workers=workers, **given, **vars(reading))
        report, *_ = write_study(result, output)
    print(result.summary())
    print(f"Wrote {report}, {len(result.tables)} tables and {len(result.figures)} figures.")
