"""Settings, tables and fits as plain data that JSON can hold, exactly. Reading it back runs no code that it names.

Every list is a tag and its contents, so no value of one kind can pass for another.
"""

import datetime
import math
import sys
from base64 import b64decode
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from decimal import Decimal
from enum import Enum
from functools import cache
from types import FunctionType, NoneType
from typing import Any

import numpy as np
import pandas as pd

from dendrofit.errors import DendrofitError

_AS_THEY_ARE = {NoneType, bool, int, str}
_SEQUENCES = {"list": list, "tuple": tuple}
_CELLS = (datetime.date, datetime.time, datetime.timedelta, Decimal, bytes, pd.Period, pd.Interval)
_declared: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {}


class NotPlainError(TypeError):
    """The value holds something of the user's own, whose behaviour its data do not settle."""


def declare[Kind](kind: type[Kind], contents: Callable[[Kind], Any], build: Callable[[Any], Kind]) -> None:
    """Say how a class of ours that is neither a dataclass nor a named tuple is taken apart, and put together."""
    _declared[kind] = contents, build


def plain(value: Any) -> Any:
    """Our own functions, and a table's dates and the like, are only named: `rebuilt` refuses them."""
    kind: Any = type(value)
    if kind in _AS_THEY_ARE:
        return value
    if kind is float:
        return value if math.isfinite(value) else ["float", str(value)]
    if kind is tuple or kind is list:
        return [kind.__name__, *map(plain, value)]
    if kind is dict:
        return ["dict", *map(plain, value.items())]
    if (names := _fields(kind)) is not None:
        return ["record", _name(kind), *[plain(getattr(value, name)) for name in names]]
    if kind is np.ndarray and not value.dtype.hasobject:
        order = "F" if np.isfortran(value) else "C"  # it decides the order of later sums
        return ["array", value.dtype.str, value.shape, order, value.tobytes(order)]
    if isinstance(value, np.generic):
        return ["scalar", plain(np.asarray(value))]
    if kind in _declared:
        return ["record", _name(kind), plain(_declared[kind][0](value))]
    if isinstance(value, Enum):
        return ["record", _name(kind), plain(value.value)]
    if isinstance(value, DendrofitError):
        return ["record", _name(kind), str(value)]
    if kind is FunctionType:
        return ["function", _name(value)]
    return _plain_table(value)


def _plain_table(value: Any) -> Any:
    if value is pd.NA:
        return ["missing"]
    if isinstance(value, _CELLS):
        return ["cell", repr(value)]
    if isinstance(value, pd.DataFrame):
        return ["frame", plain(value.index), plain(value.columns), *(_plain_column(x) for _, x in value.items())]
    if isinstance(value, pd.MultiIndex):
        return ["levels", *(plain(value.get_level_values(level)) for level in range(value.nlevels))]
    if isinstance(value, pd.Index):
        return ["index", _plain_column(value), plain(value.name)]
    if isinstance(value, np.ndarray):
        return ["objects", value.shape, *map(plain, value.flat)]
    raise NotPlainError(type(value).__name__)


def _plain_column(column: pd.Series | pd.Index) -> Any:
    if isinstance(column.dtype, np.dtype):
        return plain(column.to_numpy())
    if isinstance(column.dtype, pd.CategoricalDtype):
        return ["categories", plain(column.array.codes), plain(column.dtype.categories), column.dtype.ordered]
    codes, values = column.factorize()
    return ["column", str(column.dtype), plain(codes), plain(values.tolist())]


def rebuilt(data: Any) -> Any:
    """The value whose `plain` form has been through JSON."""
    if type(data) is not list:
        return data
    match data:
        case ["list" | "tuple" as kind, *items]:
            return _SEQUENCES[kind](map(rebuilt, items))
        case ["record", name, *values]:
            return _record(name, [rebuilt(value) for value in values])
        case ["array", dtype, shape, order, content]:
            return np.frombuffer(b64decode(content), dtype).reshape(shape, order=order).copy(order)
        case ["dict", *items]:
            return dict(map(rebuilt, items))
        case ["float", text]:
            return float(text)
        case ["scalar", array]:
            return rebuilt(array)[()]
        case ["missing"]:
            return pd.NA
        case ["objects", shape, *items]:
            return np.fromiter(map(rebuilt, items), object).reshape(shape)
        case ["frame", index, names, *columns]:
            series = {at: pd.Series(values, dtype=values.dtype) for at, values in enumerate(map(rebuilt, columns))}
            return pd.DataFrame(series).set_axis(rebuilt(index)).set_axis(rebuilt(names), axis=1)
        case ["levels", *levels]:
            return pd.MultiIndex.from_arrays([rebuilt(level) for level in levels])
        case ["index", column, name]:
            return pd.Index(values := rebuilt(column), values.dtype, name=rebuilt(name))
        case ["categories", codes, categories, ordered]:
            return pd.Categorical.from_codes(rebuilt(codes), rebuilt(categories), ordered)
        case ["column", dtype, codes, values]:
            return pd.array(rebuilt(values), dtype).take(rebuilt(codes), allow_fill=True)
    raise ValueError("These data cannot be rebuilt.")


def _record(name: str, values: list[Any]) -> Any:
    module, _, short = name.partition(":")
    kind: Any = vars(sys.modules[module])[short]
    if _name(kind) != name:
        raise ValueError(f"{name} is not ours.")
    if kind in _declared:
        return _declared[kind][1](*values)
    if issubclass(kind, Enum | DendrofitError):
        return kind(*values)
    if (names := _fields(kind)) is None:
        raise ValueError(f"{name} is not a record.")
    return kind(**dict(zip(names, values, strict=True)))


@cache
def _fields(kind: Any) -> tuple[str, ...] | None:
    return tuple(x.name for x in fields(kind) if x.init) if is_dataclass(kind) else getattr(kind, "_fields", None)


def _name(definition: Any) -> str:
    module, name = definition.__module__, definition.__qualname__
    if not str(module).startswith("dendrofit.") or "<" in name:  # a closure or lambda holds more than its name says
        raise NotPlainError(name)
    return f"{module}:{name}"
