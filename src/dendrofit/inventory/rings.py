"""Ring widths as diameter by age, with cores nested in trees."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from dendrofit.errors import DataError
from dendrofit.inventory.columns import Columns, abridged
from dendrofit.inventory.names import distinct
from dendrofit.inventory.pith import INNERMOST_RINGS, Offset, read_offsets
from dendrofit.inventory.source import Source
from dendrofit.inventory.text import decode
from dendrofit.inventory.tucson import Series, parse_tucson
from dendrofit.inventory.units import CENTIMETRES

LETTERED = re.compile(r"(.*\d)[-_.]?[A-Za-z]")
# Ids that number the trees straight through would also end in 0 and 5 to 9.
NUMBERED = re.compile(r"(.*\d\d)[1-4]")


def read_rings(path: Path, options: Columns, offsets: Source | None) -> Source:
    text, notes = decode(path, options.encoding)
    found = parse_tucson(text, path.name, notes)
    ids = [series.name for series in found]
    cores = distinct(ids)
    trees = _trees(ids, cores, notes)
    given = _given_offsets(cores, offsets, notes)
    if options.breast_height_age is None:
        notes.append("With no breast_height_age, ages are counted from the pith at the height of the core.")
    if gapped := [core for core, series in zip(cores, found, strict=True) if (np.diff(series.years) > 1).any()]:
        notes.append(
            f"Unmeasured years in series {abridged(gapped)} have no rows. "
            "Later diameters include widths interpolated for them."
        )
    start = int(options.breast_height_age or 0)
    growth = [_growth(series, offset, start) for series, offset in zip(found, given, strict=True)]
    labels = pd.DataFrame({"tree": trees, "core": cores})
    table = labels.loc[labels.index.repeat([len(series.years) for series in found])].reset_index(drop=True)
    table = table.assign(**{name: np.concatenate([columns[name] for columns in growth]) for name in growth[0]})
    return Source(path.name, table, np.concatenate([series.lines for series in found]), notes=tuple(notes))


def _growth(series: Series, offset: Offset, breast_height_age: int) -> dict[str, np.ndarray]:
    rings, radius = offset.completed(series.widths_mm)
    steps = series.years - series.years[0]
    radii = radius + np.interp(np.arange(steps[-1] + 1), steps, series.widths_mm).cumsum()[steps]
    return {
        "year": series.years,
        "age": breast_height_age + int(rings) + 1 + steps,
        "ring_width_mm": series.widths_mm,
        "dbh": (2 * radii * CENTIMETRES["mm"]).round(6),  # Sums leave noise in the last digits.
    }


def _trees(ids: list[str], cores: list[str], notes: list[str]) -> list[str]:
    """Each core's tree, from ids made of site, tree and core."""
    trees = _split(ids, notes)
    repeated = [name for name, count in Counter(ids).items() if count > 1]
    if repeated:
        notes.append(
            f"Ids that name more than one series ({abridged(repeated)}) cannot all be right. "
            "Their repeats were numbered, and each of these series is its own tree."
        )
    return [core if name in repeated else tree for name, core, tree in zip(ids, cores, trees, strict=True)]


def _split(ids: list[str], notes: list[str]) -> list[str]:
    # Within one tree number, 011 to 013 could as well be three trees.
    for pattern, ending, fewest in ((LETTERED, "letter", 1), (NUMBERED, "digit", 2)):
        trees = [match[1] for name in ids if (match := pattern.fullmatch(name))]
        if len(trees) == len(ids) and len(set(trees)) >= fewest:
            notes.append(f"The last {ending} of a series id was read as the core: {ids[0]!r} is of tree {trees[0]!r}.")
            return trees
    notes.append("The series ids do not clearly end in a core's letter or number, so each series is its own tree.")
    return ids


def _given_offsets(cores: list[str], source: Source | None, notes: list[str]) -> list[Offset]:
    offsets, known = read_offsets(source, notes) if source else {}, set(cores)
    if unknown := [name for name in offsets if name not in known]:
        if len(unknown) == len(offsets):
            raise DataError(f"The pith offsets are for {abridged(unknown)}, but the series are {abridged(cores)}.")
        notes.append(f"Pith offsets for {abridged(unknown)} match no series, and were not used.")
    given = [offsets.get(core, Offset()) for core in cores]
    estimated = f"estimated from the mean width of the innermost {INNERMOST_RINGS} rings"
    assumptions = {
        (True, True): "have no pith offset, and were taken to reach the pith",
        (True, False): f"had their missing rings {estimated}",
        (False, True): f"had their missing radius {estimated}",
    }
    for blanks, assumption in assumptions.items():
        if names := [core for core, offset in zip(cores, given, strict=True) if tuple(np.isnan(offset)) == blanks]:
            notes.append(f"Series {abridged(names)} {assumption}.")
    return given
