"""From a user's table to the arrays and codes that engines take."""

import difflib
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats, Ints
from dendrofit.errors import DataError
from dendrofit.inventory.columns import DIAMETER_VARIABLES
from dendrofit.inventory.inventory import Inventory

Trees: TypeAlias = pd.DataFrame | Inventory
Key: TypeAlias = tuple[str, ...]  # a group's label in each of the columns that define it

_PLACE = ["lat", "lon"]
_MOST_VISITS = 12  # more plots than this at one pair of coordinates are a district, not a site


def as_frame(trees: Trees) -> pd.DataFrame:
    frame = trees.trees if isinstance(trees, Inventory) else trees
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"Trees must be a DataFrame or the result of dendrofit.read(), not {type(trees).__name__}.")
    return frame


def column(frame: pd.DataFrame, name: str) -> pd.Series:
    if name not in frame.columns:
        names = [str(other) for other in frame.columns]
        near = difflib.get_close_matches(name, names, 1)
        remedy = f"Did you mean {near[0]!r}?" if near else f"The columns are {', '.join(map(repr, names[:40]))}."
        if name in DIAMETER_VARIABLES or name.startswith(("dominant_", "mean_height")):
            remedy = "dendrofit.stand_variables(trees) adds it, and dendrofit.fit and impute do so themselves."
        raise DataError(f"The model needs a column {name!r}, and there is none. {remedy}")
    values = frame[name]
    if values.ndim > 1:
        raise DataError(f"Several columns are called {name!r}. Rename all but one.")
    return values


def numbers(frame: pd.DataFrame, name: str) -> Floats:
    return as_numbers(column(frame, name))


def as_numbers(values: pd.Series) -> Floats:
    if values.dtype != np.float64:
        converted = pd.to_numeric(values, errors="coerce") if values.dtype.kind not in "iufb" else values
        if converted is not values and len(text := values[converted.isna() & values.notna()]):
            raise DataError(f"Column {values.name!r} must hold numbers, but has {text.iloc[0]!r}. Correct or empty it.")
        return converted.to_numpy(np.float64, na_value=np.nan)
    return np.asarray(values.array)


class Grouping(NamedTuple):
    """Each row's group, or -1 where a label is missing, and each group's key."""

    codes: Ints
    keys: list[Key]

    def among(self, known: Iterable[Key]) -> Ints:
        """Each row's position in `known`, or -1."""
        positions = {key: position for position, key in enumerate(known)}
        return np.array([positions.get(key, -1) for key in self.keys] + [-1], dtype=np.int64)[self.codes]


def grouping(frame: pd.DataFrame, names: Sequence[str]) -> Grouping:
    """Groups by several columns, numbered in order of appearance. Plot 7, 7.0 and "7" are one plot."""
    return reduce(crossed, (_by_one(column(frame, name)) for name in names))


def crossed(outer: Grouping, inner: Grouping) -> Grouping:
    """Each combination that occurs."""
    labelled, count = (outer.codes >= 0) & (inner.codes >= 0), len(inner.keys)
    codes = np.full(len(labelled), -1)
    codes[labelled], pairs = pd.factorize((outer.codes * count + inner.codes)[labelled])
    return Grouping(codes, [outer.keys[pair // count] + inner.keys[pair % count] for pair in pairs.tolist()])


def plots_of(frame: pd.DataFrame) -> Grouping:
    """Each plot at one visit. A table with no plots is one plot."""
    columns = [name for name in ("plot", "visit") if name in frame.columns]
    return grouping(frame, columns) if columns else Grouping(np.zeros(len(frame), dtype=np.int64), [()])


def plot_codes(frame: pd.DataFrame) -> Ints:
    return plots_of(frame).codes


def sites_of(frame: pd.DataFrame, plots: Grouping) -> Grouping:
    """Each of the `plots` across its visits. With no visit column, a few plots at the same coordinates are one."""
    keys = [key[:1] if "plot" in frame.columns else () for key in plots.keys]
    if "visit" not in frame.columns and all(name in frame and frame[name].dtype.kind in "iuf" for name in _PLACE):
        # Trees may have coordinates of their own. The least is the same in any row order.
        places = frame[_PLACE].groupby(plots.codes).min().reindex(range(len(keys))).dropna()
        for plot, lat, lon in places[places.groupby(_PLACE)["lat"].transform("size") <= _MOST_VISITS].itertuples():
            keys[plot] = (f"{lat:.6f}", f"{lon:.6f}")
    positions: dict[Key, int] = {}
    site_of_plot = np.array([positions.setdefault(key, len(positions)) for key in keys] + [-1], dtype=np.int64)
    return Grouping(site_of_plot[plots.codes], list(positions))


def ranked_sites(frame: pd.DataFrame) -> Ints:
    """What is held out together, as `ranked` codes."""
    sites = sites_of(frame, plots_of(frame))
    return sites.among(sorted(sites.keys))


def ranked(frame: pd.DataFrame, names: Sequence[str]) -> Ints:
    """Codes in the order of the groups' labels, and so independent of the rows' order. Absent columns are skipped."""
    if not (present := [name for name in names if name in frame.columns]):
        return np.zeros(len(frame), dtype=np.int64)
    groups = grouping(frame, present)
    return groups.among(sorted(groups.keys))


def content_order(frame: pd.DataFrame, names: Sequence[str], codes: Ints) -> Ints:
    """A shuffle of the rows that depends only on their `codes` and values, so that the file's order changes nothing."""
    mixed = pd.util.hash_array(codes)
    for name in names:
        values = column(frame, name)
        # Single precision hides the rounding of values that were derived or converted.
        plain = (
            as_numbers(values).clip(-1e38, 1e38).astype(np.float32)
            if values.dtype.kind in "iuf"
            else ranked(frame, [name])
        )
        mixed = pd.util.hash_array(mixed ^ np.where(plain == plain, plain + 0, -1).astype(np.float64).view(np.uint64))
    return np.argsort(mixed)


def _by_one(values: pd.Series) -> Grouping:
    codes, distinct = values.array.factorize() if values.dtype.kind == "O" else pd.factorize(np.asarray(values.array))
    labels = distinct.tolist()
    labels = (
        [text.strip() for text in labels] if isinstance(values.dtype, pd.StringDtype) else list(map(_label, labels))
    )
    keys = dict.fromkeys(filter(None, labels))
    if len(keys) < len(labels):
        positions = {text: position for position, text in enumerate(keys)}
        codes = np.array([*(positions.get(text, -1) for text in labels), -1])[codes]
    return Grouping(codes.astype(np.int64, copy=False), list(zip(keys)))


def _label(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()


def runs(codes: Ints) -> Ints:
    """Where each run of equal codes starts, and then the length."""
    changes = np.ones(len(codes) + 1, dtype=bool)
    np.not_equal(codes[1:], codes[:-1], out=changes[1:-1])
    return changes.nonzero()[0]
