"""The commands that fill in heights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import dendrofit as dn
from dendrofit import progress
from dendrofit.cli import options
from dendrofit.cli.groups import grouped, option
from dendrofit.cli.options import listed
from dendrofit.cli.status import showing_progress
from dendrofit.errors import ModelError
from dendrofit.files import check_outputs, staged

if TYPE_CHECKING:
    from dendrofit.inventory import Inventory
    from dendrofit.workflows.imputation import Imputation

MOST_IMPUTATIONS = 1000
_option = partial(option, panel="Plot and stand totals")


@dataclass(frozen=True)
class Extras:
    total: Annotated[
        list[str] | None,
        _option('A formula to sum, as "volume=0.00004*dbh^2*height", with dbh in cm and height in m. Repeatable.'),
    ] = None
    stand: Annotated[str | None, _option("Column that groups the plots into stands.")] = None
    plot_table: Annotated[Path | None, _option("Where to write the plots. With --total or --stand: OUT_plots.")] = None
    stand_table: Annotated[Path | None, _option("Where to write the stands. Likewise: OUT_stands.")] = None
    imputations: Annotated[int | None, _option("Write this many joint draws of the heights to OUT_imputations.")] = None

    def __post_init__(self) -> None:
        if self.imputations is not None and not 1 <= self.imputations <= MOST_IMPUTATIONS:
            raise ModelError(f"--imputations is between 1 and {MOST_IMPUTATIONS:,}, not {self.imputations:,}.")

    def totals(self) -> dict[str, str]:
        totals: dict[str, str] = {}
        for text in self.total or ():
            name, _, formula = (part.strip() for part in text.partition("="))
            if not (name and formula):
                raise ModelError(f'--total takes NAME=FORMULA, as in "volume=0.00004*dbh^2*height", not {text!r}.')
            if name in totals:
                raise ModelError(f"Two totals are called {name!r}. Give each its own name.")
            totals[name] = formula
        return totals

    def tables(self, output: Path) -> dict[str, Path]:
        """Every table to write."""

        def beside(name: str, is_wanted: object) -> Path | None:
            return output.with_name(f"{output.stem}_{name}{output.suffix}") if is_wanted else None

        is_summarised = self.total or self.stand is not None
        paths = {
            "trees": output,
            "plots": self.plot_table or beside("plots", is_summarised),
            "stands": self.stand_table or beside("stands", is_summarised),
            "imputations": beside("imputations", self.imputations),
        }
        return {name: path for name, path in paths.items() if path}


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
    extras: Extras,
    reading: options.Reading,
) -> None:
    """Fill in missing heights, each with an interval, and say how wrong they may be."""
    settings: dict[str, Any] = {"covariates": listed(covariates), "breast_height": breast_height, "seed": seed}
    job = _Job(reading.inputs(file), output, level, report, seed, extras, reading)
    job.run(lambda trees: dn.impute(trees, model, level=level, **settings))


@grouped
def predict(
    model: Annotated[Path, typer.Argument(help="A model saved by `fit`.", metavar="MODEL.json")],
    file: options.File,
    *,
    output: options.Filled = None,
    level: options.Level = 0.9,
    report: options.Report = True,
    seed: options.Seed = 0,
    extras: Extras,
    reading: options.Reading,
) -> None:
    """Apply a saved model to a file, calibrated on whatever the file has measured."""
    fitted = dn.load(model)
    job = _Job([*reading.inputs(file), model], output, level, report, seed, extras, reading)
    job.run(lambda trees: dn.predict(fitted, trees, level=level), fitted.response)


@dataclass(frozen=True)
class _Job:
    inputs: list[Path]  # the trees come first
    output: Path | None
    level: float
    report: bool
    seed: int
    extras: Extras
    reading: options.Reading

    def run(self, fill: "Callable[[Inventory], Imputation]", response: str = "height") -> None:
        """Refuse what can be refused early, fill, and write every output or none."""
        with showing_progress():
            from dendrofit.inventory import write, write_table

            totals, stand, count = self.extras.totals(), self.extras.stand, self.extras.imputations
            paths = self._checked_paths()
            is_summarised = "plots" in paths or "stands" in paths
            result = fill(self._checked_trees(response, is_summarised))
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
                    from dendrofit.reporting import imputation_report

                    progress.report("Drawing the report")
                    drafts["report"].write_text(imputation_report(result, summaries, self.seed), encoding="utf-8")
        print(result.summary())
        for note in summaries.notes if summaries else ():
            if note not in result.notes:
                print(f"Note: {note}")
        *others, last = map(str, paths.values())
        print(f"Wrote {', '.join(others)}{' and ' * bool(others)}{last}.")

    def _checked_paths(self) -> dict[str, Path]:
        from dendrofit.inventory import check_format

        file = self.inputs[0]
        ending = file.suffix.lower() if file.suffix.lower() in (".xlsx", ".parquet", ".tsv") else ".csv"
        output = self.output or file.parent / f"{file.stem}_filled{ending}"
        check_format(output)
        paths = self.extras.tables(output)
        for path in paths.values():
            check_format(path)
        if self.report:
            paths["report"] = output.with_suffix(".html")
        check_outputs(paths.values(), self.inputs)
        return paths

    def _checked_trees(self, response: str, is_summarised: bool) -> "Inventory":
        from dendrofit.models.contract import check_draws, check_level
        from dendrofit.workflows.jobs import read_trees
        from dendrofit.workflows.summaries import check_request
        from dendrofit.workflows.totals import parsed_totals

        check_level(self.level)
        parsed_totals(self.extras.totals())
        trees = read_trees(self.inputs[0], vars(self.reading))
        if is_summarised:
            check_request(trees, response, self.extras.totals(), self.extras.stand)
        if self.extras.imputations:
            check_draws(self.extras.imputations, len(trees))
        return trees
