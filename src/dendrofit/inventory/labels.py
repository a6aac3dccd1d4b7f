"""The columns that group trees: plot, visit, tree and species."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools
from dendrofit.inventory.cells import Cells
from dendrofit.inventory.columns import LABELS, Columns, quoted, texts
from dendrofit.inventory.judgements import Judgements
from dendrofit.inventory.layout import is_summary
from dendrofit.inventory.names import role_of, words
from dendrofit.inventory.notes import Counted
from dendrofit.inventory.roles import candidates
from dendrofit.inventory.source import Source

_TELLING_ROWS = 200
_ALSO_NAMES = ("media", "soma", "suma", "mittel", "moyenne")  # of places, as well as words for a total or a mean


def read_labels(
    source: Source, roles: dict[str, list[str]], notes: list[str], judged: Judgements
) -> dict[str, pd.Series]:
    """For each of these roles, one label a row from one or more columns, missing where any of them is blank."""
    labels = {role: combined_labels(source, roles[role]) for role in LABELS if role in roles}
    if "species" in labels:
        labels["species"] = _in_one_case(labels["species"], notes, judged)
    if {"plot", "visit"} <= labels.keys() and labels["visit"].hasnans:
        labels["visit"] = _visits_of_plots(labels["visit"], labels["plot"], notes)
    for role in "plot", "visit":
        if role in labels and (blank := labels[role].isna().to_numpy()).any():
            text = "Some rows ({count}, from row {first}) have no {role}."
            notes.append(Counted(text, blank.sum(), source.row_numbers[blank], role=role))
    return labels


def subtotals(labels: dict[str, pd.Series], rows: int) -> Bools:
    """Rows that say "Total" or "Mean" in place of a label."""
    found = np.zeros(rows, dtype=bool)
    for role, column in labels.items():
        distinct = pd.Series(column.unique())
        worded = [text for text in distinct[distinct.str.fullmatch(r"\D{2,16}", na=False)] if is_summary(text)]
        if worded := [text for text in worded if role == "tree" or words(text)[0] not in _ALSO_NAMES]:
            found |= column.isin(worded).to_numpy()
    return found


def with_filled_down(source: Source, options: Columns) -> Source:
    """Field sheets, and merged cells, give a plot's labels on its first row alone."""
    head = source.take(slice(_TELLING_ROWS))
    roles = {
        role: [name for name in source.header if role_of(name) == role or words(name) in named]
        for role in ("plot", "visit")
        for named in [[words(part) for text in texts(getattr(options, role)) for part in (text, *text.split(","))]]
    }

    def is_sparse(name: str) -> bool:
        blank = _labels(head, name).isna()
        return bool(len(blank) and not blank.iloc[0] and blank.mean() > 0.5)

    if not any(map(is_sparse, roles["plot"])):
        return source
    names = list(dict.fromkeys([*_places(source), *roles["plot"], *roles["visit"]]))
    sparse, table = list(filter(is_sparse, names)), pd.DataFrame({name: _labels(source, name) for name in names})
    is_first = table[sparse].notna().any(axis=1)
    if table.fillna(table[sparse].ffill())[is_first].duplicated().any():
        return source
    note = (
        f"Each value of {quoted(sparse, ' and ')} is written once, and was taken to hold for the blank rows below it."
    )
    return replace(source, filled_down=frozenset(sparse), notes=(*source.notes, note))


def is_blank(source: Source, name: str) -> bool:
    return all(len(rows.table) and _labels(rows, name).isna().all() for rows in (source.take(slice(1)), source))


def combined_labels(source: Source, names: list[str]) -> pd.Series:
    parts = [_labels(source, name) for name in names]
    return parts[0] if len(parts) == 1 else _combine(parts)


def plot_columns(source: Source, names: list[str], were_named: bool, notes: list[str]) -> list[str]:
    """The plot's columns, after those of any regions and stands in which its numbers start again."""
    stands: list[str] = []
    for stand in (name for name in _places(source) if name not in names):
        pairs = pd.DataFrame({name: _labels(source, name) for name in (stand, *stands, *names)})
        if pairs.dropna().drop_duplicates().duplicated([*stands, *names]).any():
            stands.append(stand)
    if not stands:
        return names
    repeat = f"Plot numbers repeat across {quoted(stands, ' and ')}"
    if were_named:
        notes.append(f'{repeat}, and were pooled as asked. To keep them apart: --plot "{",".join(stands + names)}".')
        return names
    notes.append(f"{repeat}, so a plot is each combination of {quoted(stands + names, ' and ')}.")
    return stands + names


def _places(source: Source) -> list[str]:
    """The columns that hold whole plots. A "state" may be a tree's, unless it names folders."""
    folders = {part.partition("=")[0] for file, _ in source.files for part in file.split("/")[:-1]}
    states = [name for name in source.header if name in folders and words(name) == ["state"]]
    return [*states, *candidates(source.header, "region"), *candidates(source.header, "stand")]


def _labels(source: Source, name: str) -> pd.Series:
    labels = Cells(source.column(name)).labels()
    return labels.ffill() if name in source.filled_down else labels


def _combine(parts: list[pd.Series]) -> pd.Series:
    # Escaping keeps "a/b" with "c" apart from "a" with "b/c".
    first, *others = (part.str.replace("\\", "\\\\").str.replace("/", "\\/") for part in parts)
    for part in others:
        first = first + "/" + part
    return first


def _visits_of_plots(visits: pd.Series, plots: pd.Series, notes: list[str]) -> pd.Series:
    """A blank must not part a tree from its plot, unless the plot has several visits to choose from."""
    by_plot = visits.groupby(plots)
    is_settled = visits.isna() & (by_plot.transform("nunique") <= 1)
    if is_settled.any():
        notes.append(
            Counted("Rows with a blank visit ({count}) were taken to be of their plot's only one.", is_settled.sum())
        )
    return visits.mask(is_settled, by_plot.transform("first").fillna("unknown"))


def _in_one_case(species: pd.Series, notes: list[str], judged: Judgements) -> pd.Series:
    spellings = species.value_counts().index.tolist()
    commonest = {name.casefold(): name for name in reversed(spellings)}
    commonest |= judged.of("species", commonest.copy)
    if not (changes := {name: usual for name in spellings if (usual := commonest[name.casefold()]) != name}):
        return species
    name, usual = judged.of("species changed", lambda: next(iter(changes.items())))
    notes.append(f"Species that differ only in letter case, such as {name!r} and {usual!r}, were read as one.")
    return species.replace(changes)
