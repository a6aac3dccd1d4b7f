"""The commands that fill in heights."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import dendrofit as dn
from dendrofit import progress
from dendrofit.cli import options
from dendrofit.cli.cluster import Address
from dendrofit.cli.groups import grouped
from dendrofit.cli.options import listed
from dendrofit.cli.status import showing_progress
from dendrofit.cli.totals import Extras
from dendrofit.errors import ModelError
from dendrofit.files import check_outputs, staged
lazy from dendrofit.inventory import Inventory, check_format, write, write_table
lazy from dendrofit.inventory.loading import BATCH_SIZE, is_large
lazy from dendrofit.inventory.xlsx_writing import check_sheet_size
lazy from dendrofit.models.contract import check_draws, check_level
lazy from dendrofit.parallel import cluster
lazy from dendrofit.reporting import imputation_report
lazy from dendrofit.workflows.filled_file import FilledFile
lazy from dendrofit.workflows.imputation import Imputation
lazy from dendrofit.workflows.reading import read_trees
lazy from dendrofit.workflows.streaming import Plan, fill_file
lazy from dendrofit.workflows.summaries import Summaries, check_request
lazy from dendrofit.workflows.totals import parsed_totals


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
    batch_size: options.BatchSize = None,
    address: Address = None,
    extras: Extras,
    reading: options.Reading,
) -> None:
    """Fill in missing heights, each with an interval, and say how wrong they may be."""
    settings: dict[str, Any] = {"covariates": listed(covariates), "breast_height": breast_height, "seed": seed}
    with showing_progress(), cluster(address):
        job = _Job(file, reading.inputs(file), output, level, report, seed, batch_size, extras, reading)
        if job.is_streamed():
            said = job.stream(Plan.to_impute(model, level, validate=True, **settings))
        else:
            said = job.run(lambda trees: dn.impute(trees, model, level=level, **settings))
    print(*said, sep="\n")


@grouped
def predict(
    model: Annotated[Path, typer.Argument(help="A model saved by `fit`.", metavar="MODEL.json")],
    file: options.File,
    *,
    output: options.Filled = None,
    level: options.Level = 0.9,
    report: options.Report = True,
    seed: options.Seed = 0,
    batch_size: options.BatchSize = None,
    address: Address = None,
    extras: Extras,
    reading: options.Reading,
) -> None:
    """Apply a saved model to a file, calibrated on whatever the file has measured."""
    with showing_progress(), cluster(address):
        fitted = dn.load(model)
        job = _Job(file, [*reading.inputs(file), model], output, level, report, seed, batch_size, extras, reading)
        if job.is_streamed():
            said = job.stream(Plan.to_predict(fitted, level))
        else:
            said = job.run(lambda trees: dn.predict(fitted, trees, level=level), fitted.response)
    print(*said, sep="\n")


@dataclass(frozen=True)
class _Job:
    """`run` and `stream` refuse what can be refused early, write every output or none, and return what to say."""

    file: Path
    inputs: list[Path]  # the trees come first
    output: Path | None
    level: float
    report: bool
    seed: int
    batch_size: int | None
    extras: Extras
    reading: options.Reading

    def is_streamed(self) -> bool:
        paths = self._checked_paths()
        has_further_tables = bool(paths.keys() - {"trees", "report"})
        if self.batch_size is None:
            return not has_further_tables and paths["trees"].suffix.lower() != ".xlsx" and is_large(self.file)
        if has_further_tables:
            raise ModelError("Totals and imputations need all the trees in memory. Leave out --batch-size.")
        return True

    def run(self, fill: Callable[[Inventory], Imputation], response: str = "height") -> list[str]:
        totals, stand, count = self.extras.totals(), self.extras.stand, self.extras.imputations
        paths = self._checked_paths()
        is_summarised = "plots" in paths or "stands" in paths
        result = fill(self._checked_trees(response, is_summarised, paths["trees"]))
        summaries = result.summaries(totals, stand=stand, seed=self.seed) if is_summarised else None
        with staged(*paths.values()) as files:
            drafts = dict(zip(paths, files, strict=True))
            progress.report("Writing")
            write(result.inventory, result.added, drafts["trees"])
            for name in drafts.keys() & {"plots", "stands"}:
                write_table(getattr(summaries, name), drafts[name], result.inventory)
            if count:
                write(result.inventory, result.imputations(count, self.seed), drafts["imputations"])
            if self.report:
                self._draw(drafts["report"], result, summaries)
        notes = [f"Note: {note}" for note in (summaries.notes if summaries else ()) if note not in result.notes]
        return [result.summary(), *notes, _wrote(paths)]

    def stream(self, plan: Plan) -> list[str]:
        paths = self._checked_paths()
        with staged(*paths.values()) as (table, *report):
            result = fill_file(plan, self.file, table, self.batch_size or BATCH_SIZE, vars(self.reading))
            if report:
                self._draw(report[0], result)
        return [result.summary(), _wrote(paths)]

    def _draw(self, draft: Path, result: Imputation | FilledFile, summaries: Summaries | None = None) -> None:
        progress.report("Drawing the report")
        draft.write_text(imputation_report(result, summaries, self.seed), encoding="utf-8")

    def _checked_paths(self) -> dict[str, Path]:
        ending = self.inputs[0].suffix.lower()
        ending = ending if ending in (".xlsx", ".parquet", ".tsv") else ".csv"
        file = self.file.resolve() if self.file.name in ("", "..") else self.file
        output = self.output or file.parent / f"{file.name if file.is_dir() else file.stem}_filled{ending}"
        check_format(output)
        paths = self.extras.tables(output)
        for path in paths.values():
            check_format(path)
        if self.report:
            paths["report"] = output.with_suffix(".html")
        check_outputs(paths.values(), self.inputs)
        return paths

    def _checked_trees(self, response: str, is_summarised: bool, output: Path) -> Inventory:
        check_level(self.level)
        parsed_totals(self.extras.totals())
        trees = read_trees(self.file, vars(self.reading))
        if output.suffix.lower() == ".xlsx":
            check_sheet_size(trees.table)
        if is_summarised:
            check_request(trees, response, self.extras.totals(), self.extras.stand)
        if self.extras.imputations:
            check_draws(self.extras.imputations, len(trees))
        return trees


def _wrote(paths: dict[str, Path]) -> str:
    *others, last = map(str, paths.values())
    return f"Wrote {', '.join(others)}{' and ' * bool(others)}{last}."
