"""Filling in more trees than memory holds.

The first pass shelves the trees on disk. A sample of the plots then settles all that needs many trees: the file's
units and conventions, what is implausible and, for `impute`, the model. Partitions of whole plots are filled as any
small file is, and the second pass writes each row with its results.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from dendrofit import progress
from dendrofit.arrays import Ints
from dendrofit.errors import DataError, ModelError, OutputError
from dendrofit.files import Location
from dendrofit.inventory import Columns, Inventory, check_format
from dendrofit.inventory.arrow import to_arrow
from dendrofit.inventory.judgements import Judgements
from dendrofit.inventory.notes import Counted, added_up
from dendrofit.inventory.partitions import Units
from dendrofit.inventory.reading import find_roles, given_options, interpret
from dendrofit.inventory.scan import CELL, ROW, Request, Scan, scan
from dendrofit.inventory.shelf import Shelf, packed
from dendrofit.inventory.source import Source
from dendrofit.inventory.status import judge_values
from dendrofit.inventory.table import grouping, plot_codes
from dendrofit.inventory.writing import write_batches
from dendrofit.models.contract import Fit, Model, check_level
from dendrofit.models.stand import DOMINANT_SHARE, HEIGHT_RULE, STAND_VARIABLES
from dendrofit.parallel import streamed
from dendrofit.workflows import jobs
from dendrofit.workflows.filled_file import FilledFile
from dendrofit.workflows.imputation import Imputation
from dendrofit.workflows.naming import columns_named
from dendrofit.workflows.specification import names_in, specification

_WITHIN_PLOTS = {"tree", "core"}
_PLOTS_TO_FIT = 30  # to tell how plots differ
_READ_UNASKED = ("core", *STAND_VARIABLES, DOMINANT_SHARE, HEIGHT_RULE)


@dataclass(frozen=True)
class Plan:
    """What to do with a file: the columns that the model names, and how to `fill` the sample."""

    names: tuple[set[str], set[str]]  # all of them, and those that group rows
    fill: Callable[[Inventory, Judgements], Imputation]
    fewest_plots: int = 1  # in the sample

    @staticmethod
    def to_predict(model: Fit | Location, level: float) -> Plan:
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
    ) -> Plan:
        check_level(level)

        def fill(trees: Inventory, norms: Judgements) -> Imputation:
            spec = specification(model, trees, covariates, breast_height)
            return jobs.imputed(spec, jobs.screened_for(trees, spec, norms), level, validate, seed)

        return Plan(names_in(model, covariates), fill, _PLOTS_TO_FIT)


def fill_file(plan: Plan, trees: Location, draft: Path, batch_size: int, reading: dict[str, Any]) -> FilledFile:
    """The shelves lie beside the `draft`, as the system's temporary folder may itself be memory."""
    request = _request(plan, trees, check_format(draft), batch_size, reading)
    with ExitStack() as stack:
        by_batch, by_partition, results = (stack.enter_context(closing(Shelf(draft.parent))) for _ in range(3))
        whole = scan(request, by_batch)
        notes, judged, norms = list(whole.cells.notes), Judgements(), Judgements()
        judged["roles"] = find_roles(whole.cells, request.options, notes)
        for name, values in whole.statuses.items():
            judge_values(name, values, judged)
        cells = _cell_labels(whole, judged["roles"])
        _require_plots_on_every_row(cells, whole)
        sampled = whole.gathered(Units.of(cells, whole.trees, whole.heights).sample(plan.fewest_plots))
        sample = plan.fill(
            interpret(replace(whole.source(sampled), notes=tuple(notes)), request.options, judged), norms
        )

        partitions = Units.of(cells, whole.trees, whole.heights, _links(sample.model, cells)).partitions()
        whole.sort(partitions, by_partition)
        plots = plot_codes(cells)
        is_plots_own = sample.is_own_fit and len(np.unique(plots[(whole.heights > 0) & (plots >= 0)])) == 1
        options = replace(request.options, join=None, join_sheet=None, join_on=None)
        job, counts = _Job(sample.model, sample.level, options, judged, norms, is_plots_own), Counter[str]()
        notes += [note for note in sample.counted_notes if not isinstance(note, Counted)]  # The parts count again.
        count = int(partitions.max()) + 1
        is_done = count == 1 and len(sampled) == whole.trees.sum()  # as with one huge plot
        for part in [_Part.of(sample, sampled)] if is_done else _filled_parts(job, whole, by_partition, count):
            results.put(packed(part.rows, whole.last_rows.searchsorted(part.rows[ROW].to_numpy())))
            counts.update(part.counts)
            notes += part.notes
        by_partition.close()
        write_batches(sample.inventory, whole.beside(results), draft, whole.traits)
    return FilledFile.of(sample, dict(counts), int(plots.max(initial=0)) + 1, added_up(notes))


def _request(plan: Plan, trees: Location, ending: str, batch_size: int, reading: dict[str, Any]) -> Request:
    if ending == ".xlsx":
        raise OutputError("A workbook cannot be written in batches. Write .csv or .parquet.")
    if not (isinstance(batch_size, Integral) and batch_size > 0):
        raise ModelError(f"A batch size is a number of rows, from 1 up, not {batch_size!r}.")
    options, (named, grouped_by) = Columns(**given_options(trees, reading)), plan.names
    wanted = {*named, *_READ_UNASKED}
    return Request(trees, options, int(batch_size), wanted, grouped_by - _WITHIN_PLOTS, ending == ".parquet")


def _cell_labels(whole: Scan, roles: dict[str, list[str]]) -> pd.DataFrame:
    """Each cell's labels and place. The rest of its first row is one tree's, or a subtotal, and so tells nothing."""
    shared = {role: names for role, names in roles.items() if role in ("lat", "lon") or names[0] not in whole.shelved}
    options = replace(whole.request.options, status="none")
    return interpret(whole.cells, options, Judgements(roles=shared, units=None)).trees


def _require_plots_on_every_row(cells: pd.DataFrame, whole: Scan) -> None:
    """Labels are filled down only in memory, where the rows are in order. The first row's then stand on no other."""
    is_blank = cells["plot"].isna().to_numpy() if "plot" in cells else np.zeros(len(cells), dtype=bool)
    if not is_blank[0] and whole.trees[0] == 1 and 2 * whole.trees[is_blank].sum() > whole.trees.sum():
        raise DataError(f"{whole.cells.name} names each plot on one row only. Write the plot on every tree's row.")


def _links(fitted: Fit, cells: pd.DataFrame) -> Iterator[Ints]:
    """The groups above the plot, such as stands, whose effects are yet to be found from all their trees."""
    curve: Any = fitted
    if not hasattr(curve, "form"):
        return
    for level, known in zip(curve.form.random, curve.recurring, strict=True):
        if "plot" not in level.columns and set(level.columns) <= set(cells) - _WITHIN_PLOTS:
            groups = grouping(cells, level.columns)
            yield np.where(groups.among(known.keys) < 0, groups.codes, -1)


class _Part(NamedTuple):
    rows: pa.Table  # the added columns, with each row's cell and number
    counts: dict[str, int]
    notes: list[str]

    @staticmethod
    def of(result: Imputation, places: pa.Table) -> _Part:
        rows = to_arrow(result.added, {}).append_column(CELL, places[CELL]).append_column(ROW, places[ROW])
        return _Part(rows, result.counts, result.counted_notes[len(result.inventory.source.notes) :])


@dataclass(frozen=True)
class _Job:
    """All that a worker needs besides the trees."""

    model: Fit
    level: float
    options: Columns
    judged: Judgements
    norms: Judgements
    is_plots_own: bool  # whether the model was fitted to one plot of this file


def _filled_parts(job: _Job, whole: Scan, shelf: Shelf, count: int) -> Iterator[_Part]:
    tables = map(shelf.get, progress.track("Predicting", range(count)))
    return streamed(_fill_part, ((job, whole.source(rows), rows.select([CELL, ROW])) for rows in tables))


def _fill_part(job: _Job, source: Source, places: pa.Table) -> _Part:
    with progress.listening(lambda _: None):
        inventory = interpret(source, job.options, Judgements(job.judged))
        result = jobs.predicted(job.model, inventory, job.level, Judgements(job.norms), job.is_plots_own)
    return _Part.of(result, places)
