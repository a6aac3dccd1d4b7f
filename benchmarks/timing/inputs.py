"""Simulated inputs of any size, in shapes that strain different parts of the code. No tree in them is real."""

import itertools
import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from dendrofit.climate.grids import VARIABLES, WEATHER

LATITUDES, LONGITUDES = (45, 48), (10, 12.5)


def inventory(rows, measured, *, plot_size=25, plots=None, species=4, is_scattered=False):
    """Richards heights that vary by plot and species. A share is `measured`, but in no tree of every sixth plot."""
    random = np.random.default_rng(7)
    plots = plots or max(rows // plot_size, 1)
    plot = random.permutation(rows) % plots if is_scattered else np.arange(rows) * plots // rows
    abundance = 1 / np.arange(1, species + 1)
    kind = random.choice(species, rows, p=abundance / abundance.sum())
    stoutness = random.uniform(1.5, 5, plots)
    dbh = 4 + random.gamma(6, stoutness[plot])
    top = (18 + 2.5 * stoutness + random.normal(0, 2, plots))[plot] * random.lognormal(0, 0.08, species)[kind]
    height = 1.3 + top * (1 - np.exp(-0.06 * dbh)) ** random.normal(1.2, 0.12, plots)[plot]
    height *= random.lognormal(0, 0.3 / np.sqrt(height))
    is_measured = (random.random(rows) < measured) & ((plot % 6 < 5) | (measured == 1))
    return pd.DataFrame(
        {
            "plot": plot + 1,
            "species": pd.Index([f"Species {number}" for number in range(species)]).take(kind),
            "dbh": dbh.round(1),
            "height": np.where(is_measured, height.round(1), np.nan),
            "plot_area": round(20 * rows / plots),
            "lat": random.uniform(*LATITUDES, plots).round(4)[plot],
            "lon": random.uniform(*LONGITUDES, plots).round(4)[plot],
        }
    )


def rings(rows, measured, *, years=None, trees=None):
    """Korf diameters by age, whose rings are wide or narrow for some years together. All are measured."""
    from scipy.signal import lfilter

    random = np.random.default_rng(7)
    trees = trees or rows // years
    age = np.arange(1, rows // trees + 1)
    a, c = random.normal(60, 7, (trees, 1)), random.normal(0.6, 0.03, (trees, 1))
    growth = np.diff(a * np.exp(-6 * (age * 100 / len(age) + 3) ** -c), prepend=0)
    weather = lfilter([1], [1, -0.5], random.normal(0, 0.2, growth.shape))
    dbh = (growth * np.exp(weather)).cumsum(axis=1)
    return pd.DataFrame({"tree": np.arange(trees).repeat(len(age)) + 1, "age": np.tile(age, trees), "dbh": dbh.ravel()})


SHAPES = {
    "ordinary": inventory,
    "tiny-plots": partial(inventory, plot_size=4),
    "huge-plots": partial(inventory, plots=5),
    "many-species": partial(inventory, species=400),
    "scattered": lambda rows, measured: inventory(rows, measured, plots=rows * 3 // 100, is_scattered=True),
    "rings": partial(rings, years=50),
    "long-rings": partial(rings, trees=20),
}


@dataclass(frozen=True)
class Case:
    """One input. Whatever is made for it or from it lies beside it."""

    file: Path

    @staticmethod
    def simulated(folder, shape, rows, measured, ending):
        path = folder / f"{shape}-{rows}-{100 * measured:.0f}{ending}"
        if not path.exists():
            WRITERS[ending](SHAPES[shape](rows, measured).round(4), path)
        return Case(path)

    def table(self):
        return pd.read_csv(self.file)

    def output(self, name):
        return self.file.parent / f"out-{name}"

    def saved_model(self):
        """A mixed curve, fitted to other trees."""
        import dendrofit as dn

        if not (path := self.file.parent / "model.json").exists():
            dn.fit(inventory(3000, 1), "naslund").save(path)
        return path

    def power_replies(self):
        """Files like NASA POWER's, for every cell that holds a plot."""
        (south, north), (west, east) = LATITUDES, LONGITUDES
        cells = np.arange(south, north + 0.1, WEATHER.height), np.arange(west, east + 0.1, WEATHER.width)
        months = {f"{year}{month:02}": 10.0 + month for year in range(2001, 2021) for month in range(1, 14)}
        paths = []
        for lat, lon in itertools.product(*cells):
            reply = {
                "geometry": {"coordinates": [lon, lat]},
                "header": {"fill_value": -999},
                "properties": {"parameter": dict.fromkeys(VARIABLES, months)},
                "parameters": {code: {"units": "1"} for code in VARIABLES},
            }
            paths.append(self.file.parent / f"power-{lat}-{lon}.json")
            paths[-1].write_text(json.dumps(reply))
        return paths


def _write_csv(table, path):
    options = pa.csv.WriteOptions(quoting_style="none")
    pa.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path, options)


def _write_tucson(table, path):
    with path.open("w") as file:
        for tree, dbh in table.groupby("tree")["dbh"]:
            widths = [*(np.diff(dbh, prepend=0) * 5000).round().astype(int).clip(1), -9999]  # µm of radius
            for at in range(0, len(widths), 10):
                print(f"T{tree:<7}{10 + at:4}", *(f"{width:6}" for width in widths[at : at + 10]), sep="", file=file)


WRITERS = {
    ".csv": _write_csv,
    ".parquet": pd.DataFrame.to_parquet,
    ".xlsx": partial(pd.DataFrame.to_excel, index=False, engine="xlsxwriter"),
    ".rwl": _write_tucson,
}
