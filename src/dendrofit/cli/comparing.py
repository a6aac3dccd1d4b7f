"""The commands that compare models, and ways of choosing which trees to measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
lazy import pandas as pd

import dendrofit as dn
from dendrofit import progress
from dendrofit.cli import options
from dendrofit.cli.cluster import Address
from dendrofit.cli.fitting import check_model_path
from dendrofit.cli.groups import grouped, option
from dendrofit.cli.long_runs import Folder, long_run_into
from dendrofit.cli.options import listed
from dendrofit.errors import ModelError
from dendrofit.files import staged
lazy from dendrofit.inventory import Inventory, write_table
lazy from dendrofit.reporting import comparison_report, design_report
lazy from dendrofit.sampling import Design
lazy from dendrofit.workflows.comparison import TABLES as COMPARISON_TABLES
lazy from dendrofit.workflows.designing import TABLES as DESIGN_TABLES
lazy from dendrofit.workflows.designing import WAYS

_validation = partial(option, panel="Validation")


@dataclass(frozen=True)
class Validation:
    folds: Annotated[int | None, _validation("Groups of plots to hold out in turn: 10, or 4 for design.")] = None
    hold_out: Annotated[float | None, _validation("Hold out this share once, in place of folds.")] = None
    draws: Annotated[int | None, _validation("How often trees are chosen in each plot: 5, or 4 for design.")] = None
    workers: Annotated[int | None, _validation("Processes that share the folds. The results are the same.")] = None

    def settings(self, by_row: bool = False) -> dict[str, Any]:
        if self.folds is not None and self.hold_out is not None:
            raise ModelError("Give --folds or --hold-out, not both.")
        settings: dict[str, Any] = {"workers": self.workers} | ({} if self.draws is None else {"draws": self.draws})
        if self.hold_out is not None:
            settings["cv"] = (dn.HoldOutRows if by_row else dn.HoldOutPlots)(self.hold_out)
        elif self.folds is not None or by_row:
            settings["cv"] = (dn.ByRow if by_row else dn.ByPlot)(10 if self.folds is None else self.folds)
        return settings


@grouped
def compare(
    file: options.File,
    *,
    output: Folder,
    model: Annotated[
        str,
        option(
            "Models, as A,B (formulas as A;B): simple, generalized, correction factor, mixed, network, or what "
            "`fit` takes. Default: one of each family."
        ),
    ] = "",
    calibration: Annotated[
        str, option("Heights to show, as none,random:3,thickest:3,nearest-mean:2,spread:4. Default: up to 5.")
    ] = "",
    save: Annotated[Path | None, option("Where to save the winner, fitted to all the trees: .json.")] = None,
    covariates: options.Covariates = "",
    by_row: Annotated[bool, _validation("Hold out rows, not plots. It flatters every model.", "--by-row")] = False,
    own_stand_heights: Annotated[
        bool, _validation("Let models see the file's dominant and mean heights.", "--own-stand-heights")
    ] = False,
    level: options.Level = 0.9,
    breast_height: options.BreastHeight = None,
    seed: options.Seed = 0,
    address: Address = None,
    validation: Validation,
    reading: options.Reading,
) -> None:
    """Compare models on held-out plots, each shown the same heights, and say which to use."""
    check_model_path(save)
    settings = vars(reading) | validation.settings(by_row)
    settings |= {"calibration": [_design(text) for text in listed(calibration)] or None, "level": level, "seed": seed}
    settings |= {"covariates": listed(covariates), "breast_height": breast_height}
    outputs = [*_paths(output, COMPARISON_TABLES), *filter(None, [save])]
    with long_run_into(output, outputs, reading.inputs(file), address, validation.workers):
        result = dn.compare(options.model_names(model) or None, file, own_stand_heights=own_stand_heights, **settings)
        progress.report("Drawing the report")
        report, winner = comparison_report(result), result.model if save else None
        with staged(*outputs) as drafts:
            _write(report, result.tables(), result.contest.inventory, drafts)
            if winner:
                winner.save(drafts[-1])
    print(result.summary())
    also = f", and the winner to {save}" if save else ""
    print(f"Wrote {output / 'report.html'} and {len(COMPARISON_TABLES)} tables{also}.")


@grouped
def design(
    file: options.File,
    *,
    output: Folder,
    target: Annotated[float | None, option("The error (RMSE) to reach, in the file's unit of height.")] = None,
    most: Annotated[int, typer.Option(help="The most heights a plot to try.")] = 10,
    model: options.ModelName = "stand",
    covariates: options.Covariates = "",
    breast_height: options.BreastHeight = None,
    seed: options.Seed = 0,
    address: Address = None,
    validation: Validation,
    reading: options.Reading,
) -> None:
    """Find how many heights to measure in a plot, and of which trees."""
    settings: dict[str, Any] = vars(reading) | validation.settings() | {"covariates": listed(covariates), "seed": seed}
    outputs = _paths(output, DESIGN_TABLES)
    with long_run_into(output, outputs, reading.inputs(file), address, validation.workers):
        result = dn.design(file, model, target=target, most=most, breast_height=breast_height, **settings)
        report = design_report(result)
        with staged(*outputs) as drafts:
            _write(report, result.tables(), result.contest.inventory, drafts)
    print(result.summary())
    print(f"Wrote {output / 'report.html'} and {len(DESIGN_TABLES)} tables.")


def _design(text: str) -> Design:
    way, _, count = text.replace("-", " ", 1).partition(":")
    if text != "none" and not (way in WAYS and count.isdecimal() and len(count) < 6):
        ways = ", ".join(WAYS).replace("t m", "t-m")
        raise ModelError(f"--calibration takes none, or a way and a number as in random:3, not {text!r}. Ways: {ways}.")
    return dn.NoTrees() if text == "none" else WAYS[way](int(count))


def _paths(folder: Path, tables: Sequence[str]) -> list[Path]:
    return [folder / "report.html", *(folder / f"{name}.csv" for name in tables)]


def _write(report: str, tables: Mapping[str, pd.DataFrame], like: Inventory, drafts: Sequence[Path]) -> None:
    progress.report("Writing")
    drafts[0].write_text(report, encoding="utf-8")
    for table, draft in zip(tables.values(), drafts[1:], strict=False):
        write_table(table, draft, like)
