"""From a user's table to the arrays and codes that engines take."""

import difflib
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dendrofit.arrays import Floats, Ints
from dendrofit.errors import DataError
from dendrofit.inventory.columns import DIAMETER_VARIABLES
from dendrofit.inventory.inventory import Inventory
from dendrofit.inventory.keys import Key, Keys, as_codes

type Trees = pd.DataFrame | Inventory

_PLACE = ["lat", "lon"]
MOST_VISITS = 12  # more plots than this at one pair of coordinates are a district, not a site


def as_frame(trees: Trees) -> pd.DataFrame:
    frame = trees.trees if isinstance(trees, Inventory) else trees
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"Trees must be a DataFrame or the result of dendrofit.read(), not {type(trees).__name__}.")
    return frame


def column_names(frame: pd.DataFrame) -> list[Any]:
    names = frame.columns.array
    return list(names.__arrow_array__().to_pylist() if isinstance(names, pd.arrays.ArrowStringArray) else names)


def column(frame: pd.DataFrame, name: str) -> pd.Series:
    try:
        values = frame[name]
    except KeyError:
        names = [str(other) for other in frame.columns]
        near = difflib.get_close_matches(name, names, 1)
        remedy = f"Did you mean {near[0]!r}?" if near else f"The columns are {', '.join(map(repr, names[:40]))}."
        if name in DIAMETER_VARIABLES or name.startswith(("dominant_", "mean_height")):
            remedy = "dendrofit.stand_variables(trees) adds it, and dendrofit.fit and impute do so themselves."
        raise DataError(f"The model needs a column {name!r}, and there is none. {remedy}") from None
    if values.ndim > 1:
        raise DataError(f"Several columns are called {name!r}. Rename all but one.")
    return values


def numbers(frame: pd.DataFrame, name: str) -> Floats:
    return as_numbers(column(frame, name))


def as_numbers(values: pd.Series) -> Floats:
    if isinstance(dtype := values.dtype, np.dtype) and dtype.kind in "iufb":
        return np.asarray(values.values, dtype=np.float64)
    converted = pd.to_numeric(values, errors="coerce") if dtype.kind not in "iufb" else values
    if converted is not values and len(text := values[converted.isna() & values.notna()]):
        raise DataError(f"Column {values.name!r} must hold numbers, but has {text.iloc[0]!r}. Correct or empty it.")
    return converted.to_numpy(np.float64, na_value=np.nan)


class Grouping(NamedTuple):
    """Each row's group, or -1 where a label is missing, and each group's key."""

    codes: Ints
    labels: Keys | list[Key]
    ignores_case: bool = False

    @property
    def keys(self) -> list[Key]:
        """Slow for many groups, which `size`, `among` and `keys_of` are not."""
        return self.labels.tuples if isinstance(self.labels, Keys) else self.labels

    @property
    def size(self) -> int:
        """The number of groups."""
        return len(self.labels)

    def among(self, known: Keys | Iterable[Key]) -> Ints:
        """Each row's position in `known`, or -1. A list is packed at each call, so keep a long one as `Keys`."""
        own, known = Keys.of(self.labels), Keys.of(known)
        found = own.among(known)
        if self.ignores_case and (found < 0).any():
            folded = {label.casefold(): at for at, (label,) in reversed(list(enumerate(known.tuples)))}
            found = np.where(found < 0, [folded.get(label.casefold(), -1) for (label,) in own.tuples], found)
        return self.by_row(found)

    def ranked(self) -> Ints:
        """Codes in the order of the groups' labels, and so independent of the rows' order."""
        return self.by_row(Keys.of(self.labels).ranks())

    def keys_of(self, codes: Ints) -> Keys:
        return Keys.of(self.labels).take(codes)

    def by_row(self, by_group: Ints) -> Ints:
        """Each row's group's number, or -1."""
        return np.append(by_group, -1)[self.codes]


def grouping(frame: pd.DataFrame, names: Sequence[str]) -> Grouping:
    """Groups by several columns, numbered in order of appearance. Plot 7, 7.0 and "7" are one plot.

    A model's "Oak" is another file's "oak", whereas plots "A" and "a" may well be two.
    """
    groups = reduce(crossed, (_by_one(column(frame, name)) for name in names))
    return groups._replace(ignores_case=True) if list(names) == ["species"] else groups


def crossed(outer: Grouping, inner: Grouping) -> Grouping:
    """Each combination that occurs."""
    labelled, count = (outer.codes >= 0) & (inner.codes >= 0), inner.size
    codes = np.full(len(labelled), -1)
    codes[labelled], pairs = _factorized((outer.codes * count + inner.codes)[labelled])
    return Grouping(codes, outer.keys_of(pairs // count).joined(inner.keys_of(pairs % count)))


def plots_of(frame: pd.DataFrame) -> Grouping:
    """Each plot at one visit. A table with no plots is one plot."""
    columns = [name for name in ("plot", "visit") if name in frame.columns]
    return grouping(frame, columns) if columns else Grouping(np.zeros(len(frame), dtype=np.int64), [()])


def plot_codes(frame: pd.DataFrame) -> Ints:
    return plots_of(frame).codes


def sites_of(frame: pd.DataFrame, plots: Grouping) -> Grouping:
    """Each of the `plots` across its visits. With no visit column, a few plots at the same coordinates are one."""
    count = plots.size
    keys = Keys.of(plots.labels).first_labels() if "plot" in frame.columns else Keys.of([()] * count)
    if "visit" not in frame.columns and all(name in frame and frame[name].dtype.kind in "iuf" for name in _PLACE):
        # Trees may have coordinates of their own. The least is the same in any row order.
        places = frame[_PLACE].groupby(plots.codes).min().reindex(range(count)).dropna()
        places = places[places.groupby(_PLACE)["lat"].transform("size") <= MOST_VISITS]
        chosen = np.arange(count)
        chosen[places.index] = count + np.arange(len(places))
        keys = (keys + ((f"{lat:.6f}", f"{lon:.6f}") for lat, lon in places.to_numpy().tolist())).take(chosen)
    site_of_plot, sites = keys.distinct()
    return Grouping(plots.by_row(site_of_plot), sites)


def ranked_sites(frame: pd.DataFrame) -> Ints:
    """What is held out together, as `ranked` codes."""
    sites = sites_of(frame, plots_of(frame))
    # One place for every plot is the forest's, and holding it out would leave nothing to fit.
    return sites.ranked() if sites.size > 1 else ranked(frame, ["plot"])


def ranked(frame: pd.DataFrame, names: Sequence[str]) -> Ints:
    """Codes in the order of the groups' labels, and so independent of the rows' order. Absent columns are skipped."""
    if not (present := [name for name in names if name in frame.columns]):
        return np.zeros(len(frame), dtype=np.int64)
    return grouping(frame, present).ranked()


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
    codes, distinct = _factorized(values.values if isinstance(values.dtype, np.dtype) else values.array)
    if isinstance(distinct, pa.Array):
        labels = pc.utf8_trim_whitespace(distinct)
    elif distinct.dtype.kind in "iu":
        return Grouping(codes, Keys.of_labels(distinct))
    elif distinct.dtype.kind == "f" and np.all((distinct == np.rint(distinct)) & (np.abs(distinct) < 1e15)):
        return Grouping(codes, Keys.of_labels(distinct.astype(np.int64)))
    else:
        texts = map(_label, distinct.tolist())
        labels = pa.array([text.encode(errors="backslashreplace") for text in texts], pa.large_binary())
    lengths = pc.binary_length(labels).to_numpy()
    if not (isinstance(distinct, pa.Array) and labels.equals(distinct) and lengths.all()):  # some merge or vanish
        merged = pc.if_else(lengths > 0, labels, None).dictionary_encode()
        codes, labels = np.append(as_codes(merged.indices), -1)[codes], merged.dictionary
    return Grouping(codes, Keys.of_labels(labels))


def _factorized(values: Any) -> tuple[Ints, Any]:
    """Codes in order of appearance, and the distinct values: text in Arrow's array, and anything else in NumPy's."""
    if isinstance(values, pd.Categorical):
        codes, used = values.factorize()
        return codes.astype(np.int64, copy=False), _factorized(used.categories.array.take(used.codes))[1]
    if isinstance(values, pd.arrays.ArrowStringArray):
        found = values.__arrow_array__().combine_chunks().dictionary_encode()
        return as_codes(found.indices), found.dictionary
    values = np.asarray(values)
    if values.dtype.kind == "i" and len(values) and (values[1:] >= values[:-1]).all():  # sorted rows need no hashing
        starts = runs(values)
        return np.arange(len(starts) - 1).repeat(starts[1:] - starts[:-1]), values[starts[:-1]]
    codes, distinct = pd.factorize(values)
    return codes.astype(np.int64, copy=False), distinct


def _label(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()


def runs(codes: Ints) -> Ints:
    """Where each run of equal codes starts, and then the length."""
    changes = np.ones(len(codes) + 1, dtype=bool)
    np.not_equal(codes[1:], codes[:-1], out=changes[1:-1])
    return changes.nonzero()[0]
