"""impute and predict, from file to file, for more trees than memory holds.

The first pass shelves the trees on disk. A sample of the plots then settles all that needs many trees: the file's
units and conventions, what is implausible and, for `impute`, the model. Partitions of whole plots are filled as any
small file is, and the second pass writes each row with its results.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from dendrofit import progress
from dendrofit.arrays import Ints
from dendrofit.errors import DataError, ModelError, OutputError
from dendrofit.files import Location, check_outputs, staged
from dendrofit.inventory import Columns, Inventory, check_format
from dendrofit.inventory.arrow import to_arrow
from dendrofit.inventory.judgements import Judgements
from dendrofit.inventory.loading import BATCH_SIZE, files_of
from dendrofit.inventory.notes import Counted, added_up
from dendrofit.inventory.partitions import Units
from dendrofit.inventory.reading import find_roles, given_options, interpret
from dendrofit.inventory.scan import CELL, ROW, Request, Scan, scan
from dendrofit.inventory.shelf import Shelf
from dendrofit.inventory.source import Source
from dendrofit.inventory.table import grouping, plots_of
from dendrofit.inventory.writing import write_batches
from dendrofit.models.contract import Fit, Model, check_level
from dendrofit.models.stand import DOMINANT_SHARE, HEIGHT_RULE, STAND_VARIABLES
from dendrofit.parallel import streamed
from dendrofit.workflows import jobs
from dendrofit.workflows.account import Account
from dendrofit.workflows.imputation import Imputation
from dendrofit.workflows.naming import columns_named
from dendrofit.workflows.specification import names_in, specification

_READ_UNASKED = ("core", *STAND_VARIABLES, DOMINANT_SHARE, HEIGHT_RULE)


@dataclass(frozen=True, eq=False, repr=False)
class FilledFile(Account):
    """What `impute_file` and `predict_file` return. The rows are in the output, and some in `sample`."""

    sample: Imputation
    model: Fit
    level: float
    validation: pd.DataFrame
    baseline: pd.DataFrame
    _counts: dict[str, int]
    _plot_count: int
    _notes: tuple[str, ...]

    @property
    def inventory(self) -> Inventory:
        """The sample's."""
        return self.sample.inventory

    @property
    def counts(self) -> dict[str, int]:
        return self._counts

    @property
    def plot_count(self) -> int:
        return self._plot_count

    @property
    def notes(self) -> tuple[str, ...]:
        return self._notes

    @property
    def is_sampled(self) -> bool:
        return len(self.inventory) < sum(self.counts.values())


@dataclass(frozen=True)
class Plan:
    """What to do with a file: the columns that the model names, and how to `fill` the sample."""

    names: tuple[set[str], set[str]]  # all of them, and those that group rows
    fill: Callable[[Inventory, Judgements], Imputation]

    @staticmethod
    def to_predict(model: Fit | Location, level: float) -> "Plan":
        check_level(level)
        fitted = jobs.as_fit(model)
        named, grouped_by = columns_named(getattr(fitted, "saved", fitted).spec)
        return Plan(
            ({*named, *fitted.inputs, fitted.response}, grouped_by),
            lambda trees, norms: jobs.predicted(fitted, trees, level, norms),
        )

    @staticmethod
    def to_impute(
        model: str | Model,
        level: float,
        covariates: Sequence[str],
        breast_height: float | None,
        validate: bool,
        seed: int,
    ) -> "Plan":
        check_level(level)

        def fill(trees: Inventory, norms: Judgements) -> Imputation:
            spec = specification(model, trees, covariates, breast_height)
            return jobs.imputed(spec, jobs.screened_for(trees, spec, norms), level, validate, seed)

        return Plan(names_in(model, covariates), fill)


def impute_file(
    trees: Location,
    output: Location,
    model: str | Model = "auto",
    *,
    level: float = 0.9,
    covariates: Sequence[str] = (),
    breast_height: float | None = None,
    validate: bool = True,
    seed: int = 0,
    batch_size: int = BATCH_SIZE,
    **reading: Any,
) -> FilledFile:
    """`impute` a file or folder of any size into `output`. The model is fitted to a sample of the plots."""
    plan = Plan.to_impute(model, level, covariates, breast_height, validate, seed)
    return _fill_safely(plan, trees, output, batch_size, reading)


def predict_file(
    model: Fit | Location,
    trees: Location,
    output: Location,
    *,
    level: float = 0.9,
    batch_size: int = BATCH_SIZE,
    **reading: Any,
) -> FilledFile:
    """`predict` a file or folder of any size into `output`, reading about `batch_size` rows at a time."""
    check_outputs([output], [model] if isinstance(model, str | PathLike) else [])
    return _fill_safely(Plan.to_predict(model, level), trees, output, batch_size, reading)


def _fill_safely(plan: Plan, trees: Location, output: Location, batch_size: int, reading: dict[str, Any]) -> FilledFile:
    if not isinstance(trees, str | PathLike):
        raise DataError(f"A file or a folder belongs here. For a {type(trees).__name__}, use impute or predict.")
    others = [reading.get(name) for name in ("join", "pith_offsets")]
    check_outputs(
        [output], [x for path in (trees, *others) if isinstance(path, str | PathLike) for x in files_of(path)]
    )
    check_format(output)
    with staged(output) as (draft,):
        return fill_file(plan, trees, draft, batch_size, reading)


def fill_file(plan: Plan, trees: Location, draft: Path, batch_size: int, reading: dict[str, Any]) -> FilledFile:
    """The shelves lie beside the `draft`, as the system's temporary folder may itself be memory."""
    if (ending := check_format(draft)) == ".xlsx":
        raise OutputError("A workbook cannot be written in batches. Write .csv or .parquet.")
    if not (isinstance(batch_size, int) and batch_size > 0):
        raise ModelError(f"A batch size is a number of rows, from 1 up, not {batch_size!r}.")
    options, (named, grouped_by) = Columns(**given_options(trees, reading)), plan.names
    # A tree or a core lies within its plot, and so needs no cell of its own.
    request = Request(
        trees, options, batch_size, {*named, *_READ_UNASKED}, grouped_by - {"tree", "core"}, ending == ".parquet"
    )
    with ExitStack() as stack:
        by_batch, by_partition, results = (stack.enter_context(closing(Shelf(draft.parent))) for _ in range(3))
        whole = scan(request, by_batch)
        notes, judged, norms = list(whole.cells.notes), Judgements(), Judgements()
        judged["roles"] = find_roles(whole.cells, options, notes)
        # First rows are no fair sample of sizes, so they are not asked about the units.
        cells = interpret(whole.cells, options, Judgements(judged, units=None)).trees
        chosen = Units.of(cells, whole.trees, whole.heights).sample()
        sample = plan.fill(interpret(replace(whole.gathered(chosen), notes=tuple(notes)), options, judged), norms)

        partitions = Units.of(cells, whole.trees, whole.heights, _links(sample.model, cells)).partitions()
        for number in progress.track("Sorting by plot", range(len(whole.last_rows))):
            rows = by_batch.get(number)
            by_partition.put(rows, partitions[rows[CELL].to_numpy()])
        by_batch.close()

        plots = plots_of(cells).codes
        has_one_plot = len(np.unique(plots[(whole.heights > 0) & (plots >= 0)])) == 1
        job = _Job(
            sample.model,
            sample.level,
            replace(options, join=None, join_sheet=None, join_on=None),
            judged,
            norms,
            sample.is_own_fit and has_one_plot,
        )
        counts, found = Counter[str](), list[str]()
        for part in _filled_parts(job, whole, by_partition, int(partitions.max()) + 1):
            results.put(part.rows, whole.last_rows.searchsorted(part.rows[ROW].to_numpy()))
            counts.update(part.counts)
            found += part.notes
        by_partition.close()
        write_batches(sample.inventory, whole.beside(results), draft, whole.traits)

    of_sample = [note for note in _notes_on(sample) if not isinstance(note, Counted)]
    notes = [*map(str, added_up([*notes, *of_sample, *found])), *sample.model_notes]
    if not chosen.all():
        notes.append(_sample_note(sample))
    return FilledFile(
        sample, sample.model, sample.level, sample.validation, sample.baseline,
        dict(counts), int(plots.max(initial=0)) + 1, tuple(dict.fromkeys(notes)),
    )  # fmt: skip


def _sample_note(sample: Imputation) -> str:
    uses = "fit and test the model, and to judge" if sample.is_own_fit else "judge"
    return (
        f"A sample of {len(sample.inventory):,} trees in {sample.plot_count:,} plots served to {uses} units and "
        "implausible trees. Every plot is calibrated on its own heights."
    )


def _links(fitted: Fit, cells: pd.DataFrame) -> Iterator[Ints]:
    """The groups above the plot, such as stands, whose effects are yet to be found from all their trees."""
    curve: Any = fitted
    if not hasattr(curve, "form"):
        return
    for level, known in zip(curve.form.random, curve.recurring, strict=True):
        if "plot" not in level.columns and set(level.columns) <= set(cells) - {"tree", "core"}:
            groups = grouping(cells, level.columns)
            yield np.where(groups.among(known.keys) < 0, groups.codes, -1)


class _Part(NamedTuple):
    rows: pa.Table  # the added columns, with each row's cell and number
    counts: dict[str, int]
    notes: list[str]


@dataclass(frozen=True)
class _Job:
    """All that a worker needs besides the trees."""

    model: Fit
    level: float
    options: Columns
    judged: Judgements
    norms: Judgements
    is_own_fit: bool


def _filled_parts(job: _Job, whole: Scan, shelf: Shelf, count: int) -> Iterator[_Part]:
    tables = map(shelf.get, progress.track("Predicting", range(count)))
    return streamed(_fill_part, ((job, whole.source(rows), rows.select([CELL, ROW])) for rows in tables))


def _fill_part(job: _Job, source: Source, places: pa.Table) -> _Part:
    with progress.listening(lambda _: None):
        inventory = interpret(source, job.options, Judgements(job.judged))
        result = jobs.predicted(job.model, inventory, job.level, Judgements(job.norms), job.is_own_fit)
    rows = to_arrow(result.added, {}).append_column(CELL, places[CELL]).append_column(ROW, places[ROW])
    return _Part(rows, result.counts, _notes_on(result))


def _notes_on(result: Imputation) -> list[str]:
    return [*result.inventory.counted_notes, *result.screened.counted_notes]
