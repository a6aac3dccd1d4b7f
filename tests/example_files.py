"""Small simulated stand-ins for the files that the manual's examples name."""

import json

import numpy as np
import pandas as pd

import dendrofit as dn

PLOTS = 8
NORTH, SOUTH = 46.5, 44.5


def trees(seed=1):
    return dn.example(seed, plots=PLOTS)


def plots():
    return pd.DataFrame({"plot": np.arange(PLOTS) + 1, "elevation": np.linspace(300, 900, PLOTS)})


def located():
    table = trees()
    return table.assign(lat=np.where(table["plot"] % 2, NORTH, SOUTH), lon=7.5)


def rings(known_until=np.inf):
    rng, tree, age = np.random.default_rng(1), np.arange(12).repeat(8), np.tile(np.arange(5, 45, 5), 12)
    dbh = rng.normal(40, 4, 12)[tree] * np.exp(-6 * age**-0.7) + rng.normal(0, 0.2, len(age))
    return pd.DataFrame({"plot": tree // 3, "tree": tree, "age": age, "dbh": np.where(age <= known_until, dbh, np.nan)})


def write_power(path, lat):
    values = {"T2M": 55 - lat, "PRECTOTCORR": lat / 20}
    reply = {
        "geometry": {"coordinates": [7.5, lat]},
        "header": {"fill_value": -999},
        "parameters": {name: {"units": "-"} for name in values},
        "properties": {"parameter": {x: {f"{year}13": values[x] for year in range(2001, 2021)} for x in values}},
    }
    path.write_text(json.dumps(reply))


def write_two_sheets(path):
    with pd.ExcelWriter(path, engine="xlsxwriter") as workbook:
        trees().rename(columns={"plot": "parcela"}).to_excel(workbook, sheet_name="Trees", index=False)
        plots().rename(columns={"plot": "id"}).to_excel(workbook, sheet_name="Plots", index=False)


def write_girths(path):
    table = trees()
    table.assign(cap=np.pi * table.pop("dbh"), stand="A").to_excel(path, index=False, engine="xlsxwriter")


def csv_of(table):
    return lambda path: table().to_csv(path, index=False)


WRITERS = {
    "trees.csv": csv_of(lambda: trees().assign(compartment=lambda x: x["plot"] % 2)),
    "last_year.csv": csv_of(trees),
    "this_year.csv": csv_of(lambda: trees(seed=2)),
    "plots.csv": csv_of(plots),
    "located.csv": csv_of(located),
    "rings.csv": csv_of(rings),
    "new_trees.csv": csv_of(lambda: rings(known_until=20)),
    "pith.csv": lambda path: path.write_text("series,missing_rings\nCAM011,12\n"),
    "site.rwl": lambda path: path.write_text("CAM011  1990   104    89   103   999\n"),
    "trees.xlsx": write_girths,
    "inventory.xlsx": write_two_sheets,
    "north.json": lambda path: write_power(path, NORTH),
    "south.json": lambda path: write_power(path, SOUTH),
    "pine.json": lambda path: dn.fit(trees(), "naslund").save(path),
}
