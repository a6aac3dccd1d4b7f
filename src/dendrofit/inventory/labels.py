"""The columns that group trees: plot, visit, tree and species."""

import pandas as pd

from dendrofit.inventory.cells import Cells
from dendrofit.inventory.columns import quoted
from dendrofit.inventory.judgements import Judgements
from dendrofit.inventory.notes import Counted
from dendrofit.inventory.roles import candidates
from dendrofit.inventory.source import Source


def read_labels(source: Source, names: list[str], role: str, notes: list[str], judged: Judgements) -> pd.Series:
    """One label a row from one or more columns, missing where any of them is blank."""
    labels = combined_labels(source, names)
    if role == "species":
        labels = _in_one_case(labels, notes, judged)
    if role in ("plot", "visit") and (blank := labels.isna().to_numpy()).any():
        text = "Some rows ({count}, from row {first}) have no {role}."
        notes.append(Counted(text, blank.sum(), source.row_numbers[blank], role=role))
    return labels


def combined_labels(source: Source, names: list[str]) -> pd.Series:
    parts = [_labels(source, name) for name in names]
    return parts[0] if len(parts) == 1 else _combine(parts)


def plot_columns(source: Source, names: list[str], were_named: bool, notes: list[str]) -> list[str]:
    """The plot's columns, after those of any stands in which its numbers start again."""
    stands: list[str] = []
    for stand in candidates([name for name in source.header if name not in names], "stand"):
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


def _labels(source: Source, name: str) -> pd.Series:
    return Cells(source.column(name)).labels()


def _combine(parts: list[pd.Series]) -> pd.Series:
    # Escaping keeps "a/b" with "c" apart from "a" with "b/c".
    first, *others = (part.str.replace("\\", "\\\\").str.replace("/", "\\/") for part in parts)
    for part in others:
        first = first + "/" + part
    return first


def _in_one_case(species: pd.Series, notes: list[str], judged: Judgements) -> pd.Series:
    spellings = species.value_counts().index.tolist()
    commonest = {name.casefold(): name for name in reversed(spellings)}
    commonest |= judged.of("species", commonest.copy)
    if not (changes := {name: usual for name in spellings if (usual := commonest[name.casefold()]) != name}):
        return species
    name, usual = judged.of("species changed", lambda: next(iter(changes.items())))
    notes.append(f"Species that differ only in letter case, such as {name!r} and {usual!r}, were read as one.")
    return species.replace(changes)
