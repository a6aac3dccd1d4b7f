"""Joining a second table, with a row for each plot, to the trees."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dendrofit.arrays import Ints
from dendrofit.errors import DataError
from dendrofit.inventory.cells import as_text, is_numeric, spellings, typed
from dendrofit.inventory.columns import LABELS, MEASURES, Columns, abridged, quoted, texts
from dendrofit.inventory.labels import combined_labels, plot_columns
from dendrofit.inventory.loading import WORKBOOKS, load_rows
from dendrofit.inventory.names import role_of, unused, words
from dendrofit.inventory.roles import assign_roles, find_columns
from dendrofit.inventory.source import Source, from_frame


def with_attributes(trees: Source, options: Columns) -> Source:
    """The trees, joined to the table that the options name, if any."""
    if options.join is None and options.join_sheet is None:
        return trees
    if isinstance(options.join, pd.DataFrame):
        return _join(trees, from_frame(options.join, "the joined table"), options)
    file, sheet = options.join or trees.path, options.join_sheet
    if file is None or (sheet is not None and Path(file).suffix.lower() not in WORKBOOKS):
        raise DataError("--join-sheet needs a workbook. Name one with --join.")
    plots = load_rows(file, Columns(sheet=sheet, encoding=options.encoding))
    return _join(trees, plots if sheet is None else replace(plots, name=f"sheet {sheet!r} of {plots.name}"), options)


def _join(trees: Source, plots: Source, options: Columns) -> Source:
    """The trees, each followed by its plot's attributes. No tree is lost or repeated."""
    notes = [f"In {plots.name}: {note}" for note in plots.notes]
    keys = _named_keys(trees, plots, options) if options.join_on else _usual_keys(trees, plots, options)
    names = _new_names([name for name in plots.header if name not in keys.values()], trees, notes)
    rows = _matching_rows(trees, plots, keys, notes)
    added = {new: _like_trees(plots, name, trees).array.take(rows, allow_fill=True) for name, new in names.items()}
    table = pd.concat([trees.table, pd.DataFrame(added, index=trees.table.index)], axis=1)
    if trees.dialect:
        table = table.fillna("")
    notes.append(f"Joined {abridged(list(added)) or 'no column'} from {plots.name}, by {quoted(keys, ' and ')}.")
    units = trees.units | {names[name]: unit for name, unit in plots.units.items() if name in names}
    return replace(trees, table=table, units=units, notes=(*trees.notes, *notes), joined_path=plots.path)


def _named_keys(trees: Source, plots: Source, options: Columns) -> dict[str, str]:
    pairs = [part.split("=", 1) for text in texts(options.join_on) for part in text.split(",")]
    own = find_columns([pair[0] for pair in pairs], trees.header, "join_on")
    return dict(zip(own, find_columns([pair[-1] for pair in pairs], plots.header, "join_on"), strict=True))


def _usual_keys(trees: Source, plots: Source, options: Columns) -> dict[str, str]:
    """The trees' plot columns, and their visit if the other table has one, each with its partner there."""
    # The other roles may name columns that are yet to be joined.
    roles = assign_roles(trees.header, Columns(plot=options.plot), [], ("plot",))
    if "plot" not in roles:
        raise DataError(f"{trees.name} has no plot column to join by. Name one with --plot or --join-on.")
    keys = {}
    for name in plot_columns(trees, roles["plot"], options.plot is not None, []):
        if not (partner := _partner(name, plots)):
            raise DataError(
                f"No one column of {plots.name} matches {name!r}. Its columns are {quoted(plots.header)}. "
                f'Pair them with --join-on "{name}=COLUMN".'
            )
        keys[name] = partner
    visits = [name for name in trees.header if name == options.visit or role_of(name) == "visit"]
    return keys | {name: partner for name in visits if (partner := _partner(name, plots, by_role=len(visits) == 1))}


def _partner(name: str, plots: Source, *, by_role: bool = True) -> str | None:
    same = [other for other in plots.header if words(other) == words(name)]
    alike = same or [other for other in plots.header if by_role and role_of(name) and role_of(other) == role_of(name)]
    return alike[0] if len(alike) == 1 else None


def _matching_rows(trees: Source, plots: Source, keys: dict[str, str], notes: list[str]) -> Ints:
    """Each tree's row in `plots`, or -1."""
    wanted = combined_labels(trees, list(keys))
    offered = combined_labels(plots, list(keys.values())).reset_index(drop=True)
    is_copy = plots.table.apply(as_text).duplicated().to_numpy()
    if (left_out := is_copy | offered.isna().to_numpy()).any():
        rows = abridged(plots.row_numbers[left_out].tolist())
        notes.append(f"Rows of {plots.name} that repeat another or name no plot were not used: {rows}.")
    offered = offered[~left_out]
    if len(repeated := offered[offered.duplicated()]):
        rows = abridged(plots.row_numbers[offered.index[offered == repeated.iloc[0]]].tolist())
        raise DataError(
            f"Rows {rows} of {plots.name} are all for {repeated.iloc[0]!r}, and differ. "
            "Keep one, or name the columns that tell them apart with --join-on."
        )
    found = pd.Index(offered).get_indexer(wanted)
    unmatched = wanted[found < 0].dropna().unique().tolist()
    if (found < 0).all():
        raise DataError(
            f"No plot matches: {trees.name} has {abridged(unmatched)}, and {plots.name} has "
            f"{abridged(offered.tolist())}. Spell them alike, or choose other columns with --join-on."
        )
    if unmatched:
        notes.append(f"Plots that are not in {plots.name} have blank attributes: {abridged(unmatched)}.")
    if empty := offered[~offered.isin(wanted.unique())].tolist():
        notes.append(f"Plots of {plots.name} that have no trees are in no result: {abridged(empty)}.")
    return np.append(offered.index, -1)[found]


def _new_names(attributes: list[str], trees: Source, notes: list[str]) -> dict[str, str]:
    """A plot's "height" or "age" must not take the place of the trees' own."""
    header = [*trees.header, *trees.unread]
    taken = {*MEASURES, "tree", "status", *map(role_of, header)} - {None, "stand", "region"}
    names: dict[str, str] = {}
    for name in attributes:
        names[name] = name
        if name in header or role_of(name) in taken:
            names[name] = unused(f"{name}_joined", [*header, *attributes])
            notes.append(f"The joined column {name!r} could be taken for the trees' own, so it is {names[name]!r}.")
    return names


def _like_trees(plots: Source, name: str, trees: Source) -> pd.Series:
    """The column as the trees' file would hold it: as text with its decimal mark, or as numbers."""
    column = plots.column(name)
    if plots.dialect:
        column = typed(column, plots.decimal, is_label=role_of(name) in (*LABELS, "stand"))
    if not trees.dialect:
        return column
    text, rows = spellings(column)
    return (pc.replace_substring(text, ".", trees.decimal) if is_numeric(column) else text).take(rows).to_pandas()
