"""POWER's monthly point data, as the service sends it or as a user saved it."""

import csv
import json
import math
import re
from dataclasses import dataclass
from pathlib import Path

from dendrofit.errors import DataError
from dendrofit.files import Location

_YEAR = "13"  # the "month" that holds the whole year
_NUMBER = r"(-?\d+(?:\.\d+)?)"


@dataclass(frozen=True)
class Reply:
    lat: float
    lon: float
    annual: dict[str, dict[int, float]]  # by code and year; NaN where POWER has no value
    units: dict[str, str]


def parse_reply(content: bytes) -> Reply | None:
    """From JSON or CSV. None if it is not a point's annual values."""
    try:
        text = content.decode("utf-8-sig", errors="replace").strip()
        reply = _from_json(text) if text.startswith("{") else _from_csv(text)
    except ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, csv.Error:
        return None
    return reply if any(reply.annual.values()) else None


def read_reply(path: Location) -> Reply:
    try:
        reply = parse_reply(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror or error}. Check its name and folder.") from error
    if not reply:
        raise DataError(
            f"{path} is damaged, or is not NASA POWER's monthly and annual data for a single point. "
            "Download that as JSON, or as CSV with its header."
        )
    return reply


def _from_json(text: str) -> Reply:
    reply = json.loads(text)
    lon, lat = reply["geometry"]["coordinates"][:2]
    fill = float(reply["header"]["fill_value"])
    annual = {
        code: {int(month[:4]): _value(value, fill) for month, value in months.items() if month[4:] == _YEAR}
        for code, months in reply["properties"]["parameter"].items()
    }
    return Reply(float(lat), float(lon), annual, {code: str(x["units"]) for code, x in reply["parameters"].items()})


def _from_csv(text: str) -> Reply:
    header, table = text.split("-END HEADER-")
    ((lat, lon),) = re.findall(rf"Latitude\s+{_NUMBER}\s+Longitude\s+{_NUMBER}", header, re.IGNORECASE)
    (fill,) = re.findall(rf"missing.*:\s*{_NUMBER}", header)
    annual: dict[str, dict[int, float]] = {}
    for row in csv.DictReader(filter(str.strip, table.splitlines()[1:])):
        annual.setdefault(row["PARAMETER"], {})[int(row["YEAR"])] = _value(float(row["ANN"]), float(fill))
    return Reply(float(lat), float(lon), annual, dict(re.findall(r"^([A-Z\d_]+) .*\((.*)\)[\s,]*$", header, re.M)))


def _value(value: float | None, fill: float) -> float:
    return math.nan if value is None or value == fill else float(value)
