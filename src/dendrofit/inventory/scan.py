"""The first pass over a file that may not fit in memory.

A cell is a combination of labels, such as stand, plot and visit. Memory holds one row of each cell. The trees go to a
shelf, with their cell's number in place of those labels and without the columns that nothing reads.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from os import PathLike

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dendrofit import progress
from dendrofit.arrays import Bools, Ints
from dendrofit.errors import DataError
from dendrofit.inventory.arrow import in_one_piece, to_arrow, to_frame
from dendrofit.inventory.attributes import with_attributes
from dendrofit.inventory.cells import Cells, Trait, has_times, is_numeric
from dendrofit.inventory.columns import ROLES, STAND_VALUES, Columns, texts
from dendrofit.inventory.loading import files_of, load_batches
from dendrofit.inventory.names import role_of, words
from dendrofit.inventory.notes import Counted
from dendrofit.inventory.roles import assign_roles, is_ring_width
from dendrofit.inventory.shelf import Packed, Shelf, packed
from dendrofit.inventory.source import Source, stacked
from dendrofit.inventory.status import status_columns
from dendrofit.threads import on_threads, prefetched, threaded

CELL, ROW = "cell", "row"  # On a shelf, the file's own columns go by their positions.


@dataclass(frozen=True)
class Request:
    file: str | PathLike[str]
    options: Columns
    batch_size: int
    wanted: Collection[str] = ()  # further columns that the model reads
    grouped_by: Collection[str] = ()  # those of them that group trees
    with_traits: bool = False  # whether the output needs to know which columns are numbers

    def batches(self, activity: str) -> Iterator[Source]:
        done = 0
        for batch in load_batches(self.file, self.options, self.batch_size):
            progress.report(f"{activity} ({done:,} rows done)")
            done += len(batch.table)
            yield replace(batch, table=batch.table.set_axis(batch.header, axis=1))

    def stamps(self) -> list[tuple[str, int, int]]:
        return [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files_of(self.file)]


@dataclass(frozen=True, eq=False)
class Scan:
    request: Request
    stamps: list[tuple[str, int, int]]
    cells: Source  # the first row of each, with any joined columns, and the notes on the whole file
    shelved: list[str]  # the columns of `cells` that vary within one
    joined: list[str]
    spare: frozenset[str]
    traits: dict[str, Trait]
    statuses: dict[str, Collection[str]]  # the values of each column that may mark dead trees
    trees: Ints  # by cell
    heights: Ints
    last_rows: Ints  # the number of each batch's last row
    shelf: Shelf  # by batch

    def source(self, rows: pa.Table) -> Source:
        """Rows from a shelf, as if they were a file of their own."""
        names = [name for name in self.cells.header if name not in self.shelved]
        labels = self.cells.table[names].take(rows[CELL].to_numpy()).reset_index(drop=True)
        own = to_frame(rows.drop_columns([CELL, ROW]).rename_columns(self.shelved))
        categories = [name for name in self.shelved if self.cells.table[name].dtype == "category"]
        table = pd.concat([labels, own.astype(dict.fromkeys(categories, "category"))], axis=1)[self.cells.header]
        is_part = bool(len(rows) < self.trees.sum())
        return replace(self.cells, table=table, row_numbers=rows[ROW].to_numpy(), notes=(), is_part=is_part)

    def gathered(self, chosen: Bools) -> pa.Table:
        """Every tree of the `chosen` cells."""
        batches = threaded(self.shelf.get, range(len(self.last_rows)))
        rows = pa.concat_tables(batch.filter(chosen[batch[CELL].to_numpy()]) for batch in batches)
        return rows.combine_chunks()

    def sort(self, partitions: Ints, onto: Shelf) -> None:
        """Move the trees to another shelf, each under the partition of its cell."""

        def repacked(number: int) -> Packed:
            rows = self.shelf.get(number)
            return packed(rows, partitions[rows[CELL].to_numpy()])

        for rows in on_threads(repacked, zip(progress.track("Sorting by plot", range(len(self.last_rows))))):
            onto.put(rows)
        self.shelf.close()

    def beside(self, results: Shelf) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """The second pass: each batch with every column, and the `results` that lie under its number."""
        for number, batch in enumerate(self.request.batches("Writing")):
            rows = results.get(number)
            rows = rows.take(np.argsort(rows[ROW].to_numpy(), kind="stable")) if len(rows) else rows
            if not np.array_equal(rows[ROW].to_numpy(), batch.row_numbers):
                raise self._changed()
            joined = self.cells.table[self.joined].take(rows[CELL].to_numpy()).set_axis(batch.table.index)
            table = pd.concat([batch.table.drop(columns=list(self.spare)), joined], axis=1)
            yield table, to_frame(rows.drop_columns([CELL, ROW]))
        if self.request.stamps() != self.stamps:
            raise self._changed()

    def _changed(self) -> DataError:
        return DataError(f"{self.cells.name} changed while it was being read. Run this again once it is complete.")


def scan(request: Request, shelf: Shelf) -> Scan:
    batches = request.batches("Reading")
    first = next(batches)
    stamps, (used, labels, height) = request.stamps(), _columns(first.header, request)
    shelved, census = [name for name in used if name not in labels], _Census(labels, height, request.options)
    # A piece on a shelf cannot carry a dictionary.
    types = {name: kind.value_type if pa.types.is_dictionary(kind) else kind for name, kind in first.types.items()}
    traits = dict.fromkeys(first.header, Trait(0))
    named = _among(first.header, {"status"}, request.options)
    statuses = {name: dict[str, None]() for name in (*named, *status_columns(used, used, Columns()))}
    last_rows, waiting = list[int](), list[Source]()

    def traits_of(column: pd.Series) -> Trait:
        if first.dialect:
            return Cells(column).traits() if request.with_traits else Trait(0)
        return Trait.TIME if has_times(column) else Trait(0)

    def shelve() -> None:
        rows = stacked(waiting)
        for name, seen in statuses.items():
            seen |= dict.fromkeys(Cells(rows.table[name].drop_duplicates()).labels().dropna())
        own = to_arrow(rows.table[shelved], types).columns
        table = pa.table([*own, census.count(rows), rows.row_numbers], [*map(str, range(len(own))), CELL, ROW])
        shelf.put(packed(table, np.searchsorted(last_rows, rows.row_numbers)))
        waiting.clear()

    for batch in chain([first], prefetched(batches)):
        traits = {name: seen | traits_of(batch.table[name]) for name, seen in traits.items()}
        last_rows.append(batch.row_numbers[-1])
        waiting.append(replace(batch, table=batch.table[used]))
        # Each count goes through all the known cells, so it waits for as many rows.
        if sum(len(each.table) for each in waiting) >= len(census.trees):
            shelve()
    if waiting:
        shelve()

    plain = stacked(census.firsts)
    unread = tuple(name for name in first.header if name not in used and name not in plain.spare)
    notes = tuple(sorted(plain.notes, key=lambda note: isinstance(note, Counted)))  # alike for any batch size
    cells = with_attributes(
        replace(plain, notes=notes, spare=frozenset(), unread=unread, is_part=True), request.options
    )
    joined = cells.header[len(used) :]
    traits |= {name: traits_of(cells.table[name]) for name in joined}
    return Scan(
        request,
        stamps,
        cells,
        shelved,
        joined,
        plain.spare,
        traits,
        dict(statuses),
        census.trees,
        census.heights,
        np.array(last_rows),
        shelf,
    )


class _Census:
    """The cells, in order of appearance: each one's first row, and its numbers of trees and of heights."""

    def __init__(self, labels: list[str], height: str | None, options: Columns) -> None:
        self._labels, self._height, self._options = labels, height, options
        self._keys = pa.array([], pa.large_string())
        self.firsts: list[Source] = []
        self.trees, self.heights = np.zeros((2, 0), dtype=np.int64)

    def count(self, rows: Source) -> Ints:
        """Returns each row's cell."""
        text, known = pa.large_string(), len(self._keys)
        parts = [labels.cast(text).fill_null("") for labels in to_arrow(rows.table[self._labels], {}).columns]
        keys = pc.binary_join_element_wise(
            pa.repeat(pa.scalar("", text), len(rows.table)), *parts, pa.scalar("\x1f", text)
        )
        encoded = pa.concat_arrays([self._keys, in_one_piece(keys)]).dictionary_encode()
        self._keys, cells = encoded.dictionary, encoded.indices.to_numpy()[known:]
        highest = np.maximum.accumulate(np.append(known - 1, cells))
        self.firsts.append(rows.take(np.flatnonzero(np.diff(highest))))
        self.trees, self.heights = (
            np.pad(counts, (0, len(self._keys) - known)) + np.bincount(counted, minlength=len(self._keys))
            for counts, counted in ((self.trees, cells), (self.heights, cells[self._is_measured(rows)]))
        )
        return cells

    def _is_measured(self, rows: Source) -> Bools:
        if self._height is None:
            return np.zeros(len(rows.table), dtype=bool)
        column = rows.table[self._height]
        if is_numeric(column):
            return column.to_numpy(float, na_value=np.nan) > 0
        return Cells(column, missing=self._options.missing_codes(rows.decimal)).decimals() > 0


def _columns(header: list[str], request: Request) -> tuple[list[str], list[str], str | None]:
    """The columns that anything reads, those of them that make a cell, and the height's."""
    options = request.options
    # A mistaken option is refused now, and not after the pass. A joined table may yet bring the column it names.
    is_joined = options.join is not None or options.join_sheet is not None
    roles = (
        assign_roles(header, Columns(height=options.height), [], ["height"])
        if is_joined
        else assign_roles(header, options, [])
    )
    labels = _among(header, {"state", "region", "stand", "plot", "visit", "join_on", *request.grouped_by}, options)
    used = {
        *labels,
        *_among(header, {*ROLES, *STAND_VALUES, "status", *request.wanted}, options),
        *status_columns(header, header, Columns()),
    }
    return (
        [name for name in header if name in used or is_ring_width(name)],
        labels,
        next(iter(roles.get("height", ())), None),
    )


def _among(header: list[str], names: Collection[str], options: Columns) -> list[str]:
    """The columns that have one of these names or roles, or that such an option names."""
    given = [text for name in names if name in (*ROLES, "status", "join_on") for text in texts(getattr(options, name))]
    spelt = [words(part) for text in (*names, *given) for part in (text, *re.split("[,=]", text))]
    return [name for name in header if role_of(name) in names or words(name) in spelt]
