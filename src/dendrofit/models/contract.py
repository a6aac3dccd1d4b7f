"""What every fitted model offers, and the table in which all of them predict."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.errors import ModelError
from dendrofit.files import Location
from dendrofit.inventory.table import Trees

POPULATION, NONE = "population", "none"
OUT_OF_RANGE = "is outside the fitted range"
AVERAGED = "a covariate is missing, rare or unknown, and takes its average"
MOST_DRAWN = 200_000_000  # values in one simulation: 1.6 GB


class Fit(Protocol):
    @property
    def spec(self) -> Model: ...

    @property
    def response(self) -> str: ...

    @property
    def inputs(self) -> tuple[str, ...]: ...

    @property
    def ranges(self) -> dict[str, tuple[float, float]]: ...

    @property
    def breast_height(self) -> float: ...

    @property
    def notes(self) -> tuple[str, ...]: ...

    def noting(self, *notes: str) -> Fit: ...

    def calibrate(self, measured: Trees) -> Fit: ...

    def predict(self, new: Trees, level: float = 0.9) -> pd.DataFrame: ...

    def simulate(self, new: Trees, draws: int = 100, seed: int = 0) -> pd.DataFrame: ...

    def save(self, path: Location) -> None: ...

    def summary(self) -> str: ...


class Model(Protocol):
    @property
    def breast_height(self) -> float: ...

    def needs(self, columns: Sequence[str]) -> tuple[str, tuple[str, ...]]:
        """The response and the inputs that the model would use in a table with these columns."""

    def fit(self, trees: Trees, seed: int = 0) -> Fit: ...


def least_possible(fit: Fit) -> float:
    """A tree with a diameter reaches breast height, and no size is negative."""
    if fit.response == "height" and "dbh" in fit.inputs:
        return fit.breast_height
    return 0.0 if fit.response in ("height", "dbh") else -np.inf


def check_level(level: float) -> None:
    if not (isinstance(level, float) and 0 < level < 1):
        raise ModelError(f"An interval's level lies between 0 and 1, such as 0.9 for 90%, not {level!r}.")


def require_specification(model: object) -> None:
    if not hasattr(model, "needs"):
        raise ModelError(
            f"A specification such as dendrofit.Curve('naslund') belongs here, not a {type(model).__name__}."
        )


def require_fit(model: object) -> None:
    if not hasattr(model, "calibrate"):
        raise ModelError(f"A fitted model, as `fit` returns, belongs here, not a {type(model).__name__}.")


def check_draws(draws: int, rows: int) -> None:
    if not 0 < draws * max(rows, 1) <= MOST_DRAWN:
        raise ModelError(f"For {rows:,} rows, draw between 1 and {MOST_DRAWN // max(rows, 1):,} times, not {draws:,}.")


def prediction_table(
    index: pd.Index,
    values: Floats,
    sources: Sequence[str],
    source_codes: Ints,
    inputs: Mapping[str, Floats],
    ranges: Mapping[str, tuple[float, float]],
    remarks: Mapping[str, Bools],
) -> pd.DataFrame:
    """`values` are estimate, se, lower and upper, by rows. `remarks` are further notes, with the rows they concern."""
    missing = {f"no {name}": ~np.isfinite(column) for name, column in inputs.items()}
    lacking = any_of(missing.values(), len(index))
    undefined = ~np.isfinite(values[0]) | lacking
    values[:, undefined] = np.nan
    outside = {
        f"{name} {OUT_OF_RANGE}": ~undefined & ((inputs[name] < low - slack) | (inputs[name] > high + slack))
        for name, (low, high) in ranges.items()
        for slack in [1e-9 * (high - low)]  # A plot's own values round differently among other plots.
    }
    notes = missing | {"the model is undefined here": undefined & ~lacking} | outside
    notes |= {text: rows & ~undefined for text, rows in remarks.items()}
    columns = dict(zip(("estimate", "se", "lower", "upper"), values, strict=True))
    columns["source"] = labelled([*sources, NONE], np.where(undefined, len(sources), source_codes))
    columns["extrapolated"] = any_of(outside.values(), len(index))
    columns["note"] = joined_notes(notes, len(index))
    return pd.DataFrame(columns, index, copy=False)


def any_of(masks: Iterable[Bools], rows: int) -> Bools:
    return reduce(np.logical_or, masks, np.zeros(rows, dtype=bool))


def labelled(labels: Sequence[str], codes: Ints) -> pd.api.extensions.ExtensionArray:
    return pd.StringDtype(na_value=np.nan).__from_arrow__(pa.array(labels, pa.large_string()).take(codes))


def joined_notes(notes: Mapping[str, Bools], rows: int) -> pd.api.extensions.ExtensionArray:
    """Each row's notes in one text, empty where it has none. Only the combinations that occur are spelt out."""
    texts, codes = [""], np.zeros(rows, dtype=np.int64)
    for note, concerned in notes.items():
        if concerned.any():
            earlier, codes[concerned] = np.unique(codes[concerned], return_inverse=True)
            codes[concerned] += len(texts)
            texts += [f"{texts[code]}; {note}" if code else note for code in earlier.tolist()]
    return labelled(texts, codes)
