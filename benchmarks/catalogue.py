"""Fit every catalogue equation to every suitable file, with no starting values, and list the failures.

A refusal with a reason is an answer. Any other exception is a fault, and makes the exit status 1.
"""

import argparse
import sys
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import dendrofit as dn
from dendrofit.equations.catalogue import CATALOGUE
from dendrofit.errors import DendrofitError


def suitable(path: Path, trees: pd.DataFrame) -> Iterator[str]:
    """Growth curves for a growth file and the others for an inventory, where the table has their columns."""
    available = set(trees.dropna(axis="columns", how="all"))
    for name, entry in CATALOGUE.items():
        response, inputs = dn.Curve(name).needs(list(trees))
        if (entry.family == "growth") == path.name.startswith("growth_") and {response, *inputs} <= available:
            yield name


def outcomes(path: Path) -> Iterator[str]:
    try:
        inventory = dn.read(path)
        trees = inventory.trees
        if path.name.startswith("hd_"):
            trees = dn.stand_variables(trees)
    except DendrofitError as error:
        print(f"  {path.name} is not suitable: {error}")
        return
    for name in suitable(path, trees):
        ways = {"mixed": partial(dn.fit, inventory, name), "plain": partial(dn.Curve(name).fit, trees)}
        for way, fit in ways.items():
            try:
                fitted = fit()
            except DendrofitError as error:
                print(f"  {path.name}, {name}, {way}: {error}")
                yield "refused"
            except Exception:
                print(f"  {path.name}, {name}, {way}: {traceback.format_exc()}")
                yield "crashed"
            else:
                yield "simplified" if any(note.startswith("Fell back") for note in fitted.notes) else "fitted"


def summary(label: str, counts: Counter[str], started: float) -> str:
    parts = ", ".join(f"{counts[kind]} {kind}" for kind in ("fitted", "simplified", "refused", "crashed"))
    return f"{label}: {parts} in {time.perf_counter() - started:.1f} s"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    parser.add_argument("folder", nargs="?", type=Path, default=default, help="holds hd_*.csv and growth_*.csv")
    folder = parser.parse_args().folder
    paths = [*sorted(folder.glob("hd_*.csv")), *sorted(folder.glob("growth_*.csv"))]
    if not paths:
        parser.error(f"{folder} holds no hd_*.csv or growth_*.csv")

    total, started = Counter[str](), time.perf_counter()
    for path in paths:
        file_started = time.perf_counter()
        counts = Counter(outcomes(path))
        print(summary(path.name, counts, file_started), flush=True)
        total += counts
    print(summary(f"{len(CATALOGUE)} equations, {len(paths)} files", total, started))
    return int(total["crashed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
