"""What each button does: the command's workflow, with the command's outputs. Nothing here knows of the page."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from dendrofit import progress
from dendrofit.app.command import command
from dendrofit.errors import DendrofitError
from dendrofit.inventory import write_table
from dendrofit.inventory.writing import FORMATS
from dendrofit.models.contract import Fit
from dendrofit.reporting import comparison_report, design_report, imputation_report
from dendrofit.workflows import comparing, designing, jobs
from dendrofit.workflows.imputation import Imputation
from dendrofit.workflows.reading import read_trees


@dataclass(frozen=True)
class Request:
    file: Path
    reading: dict[str, Any]
    settings: dict[str, Any]  # keywords of the workflow, which are also options of the command
    folder: Path  # for the outputs

    @property
    def options(self) -> dict[str, Any]:
        return self.settings | self.reading

    def output(self, ending: str) -> Path:
        return self.folder / f"{self.file.stem}_{ending}"


@dataclass
class Outcome:
    report: str
    imputation: Imputation | None = None
    downloads: dict[str, Path] = field(default_factory=dict)  # by label
    tables: dict[str, Path] = field(default_factory=dict)  # lesser downloads
    commands: list[str] = field(default_factory=list)


def fill(request: Request) -> Outcome:
    result = jobs.impute(request.file, **request.options)
    outcome = _filled(request, result, "impute", [request.file], request.options)
    fitting = {name: value for name, value in request.options.items() if name != "level"}
    model = result.model.noting(*(note for note in result.screened.notes if note not in result.model.notes))
    _save(request, outcome, model, fitting)
    return outcome


def apply_model(request: Request) -> Outcome:
    options = request.options
    model = options.pop("saved")
    return _filled(request, jobs.predict(model, request.file, **options), "predict", [model, request.file], options)


def fit_growth(request: Request) -> Outcome:
    trees = read_trees(request.file, request.reading)
    fitted = jobs.fit(trees, **request.settings)
    files = [request.output("model.json"), request.file]
    outcome = _filled(request, jobs.predict(fitted, trees), "predict", files, request.reading)
    _save(request, outcome, fitted, request.options)
    outcome.commands.reverse()  # the model must be fitted first
    return outcome


def compare(request: Request) -> Outcome:
    result = comparing.compare(request.file, **request.options)
    progress.report("Drawing the report")
    outcome = _report_and_tables(request, comparison_report(result), result.tables())
    outputs = {"output": "comparison"}
    if result.winner is not None:
        path = outcome.downloads["Best model"] = request.output("best.json")
        result.model.save(path)
        outputs["save"] = path.name
    outcome.commands.append(command("compare", [request.file], outputs | request.options))
    return outcome


def design(request: Request) -> Outcome:
    result = designing.design(request.file, **request.options)
    outcome = _report_and_tables(request, design_report(result), result.tables())
    outcome.commands.append(command("design", [request.file], {"output": "design"} | request.options))
    return outcome


def _filled(request: Request, result: Imputation, name: str, files: list[Path], options: dict[str, Any]) -> Outcome:
    ending = request.file.suffix.lower() if request.file.suffix.lower() in FORMATS else ".csv"
    trees, summaries = request.output(f"filled{ending}"), None
    downloads, outputs = {"Filled file": trees}, {"output": trees.name}
    if result.model.response == "height" and "dbh" in result.model.inputs:
        with suppress(DendrofitError):  # a model that cannot draw its errors still fills in heights
            summaries = result.summaries()
    progress.report("Writing")
    result.write(trees)
    if summaries:
        plots = downloads["Plot summaries"] = request.output(f"plots{ending}")
        write_table(summaries.plots, plots, result.inventory)
        outputs["plot_table"] = plots.name
    progress.report("Drawing the report")
    report = imputation_report(result, summaries)
    downloads["Report"] = _written(report, trees.with_suffix(".html"))
    return Outcome(report, result, downloads, commands=[command(name, files, outputs | options)])


def _save(request: Request, outcome: Outcome, model: Fit, options: dict[str, Any]) -> None:
    path = outcome.downloads["Model"] = request.output("model.json")
    model.save(path)
    outcome.commands.append(command("fit", [request.file], {"output": path.name} | options))


def _report_and_tables(request: Request, report: str, tables: dict[str, pd.DataFrame]) -> Outcome:
    progress.report("Writing")
    paths = {name: request.folder / f"{name}.csv" for name in tables}
    for name, path in paths.items():
        write_table(tables[name], path)
    return Outcome(report, downloads={"Report": _written(report, request.folder / "report.html")}, tables=paths)


def _written(report: str, path: Path) -> Path:
    path.write_text(report, encoding="utf-8")
    return path
