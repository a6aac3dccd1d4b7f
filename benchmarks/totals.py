"""How often 90% intervals of plots' volumes hold the truth, in real inventories whose heights were hidden.

Each file in the folder has the answers in `hidden_height`. Only trees whose true height is known count in the totals;
the others stay in the table, as they are part of the stand's structure. The target is 84-95% overall.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import dendrofit as dn
from dendrofit.inventory import tree_weights

ROLES = {"plot", "species", "dbh", "height", "plot_area", "expansion"}
VOLUME = "is_known * 0.00005 * dbh^1.85 * height^1.1"
KINDS = ("with heights", "without")


def scored_plots(path: Path, model: str) -> pd.DataFrame:
    """For each plot with a hidden height: its kind, and whether the interval held."""
    trees = pd.read_csv(path, dtype={"plot": str, "species": str})
    hidden = trees.pop("hidden_height")
    truth = trees["height"].fillna(hidden)
    covariates = [name for name in trees if name not in ROLES] if model == "auto" else []
    result = dn.impute(trees.assign(is_known=1.0 * truth.notna()), model, covariates=covariates, validate=False)
    began = time.perf_counter()
    summaries = result.summaries({"volume": VOLUME})
    seconds = time.perf_counter() - began

    plots, name = summaries.plots.set_index("plot"), f"volume_per_{summaries.per}"
    volumes = tree_weights(result.inventory.trees)[0] * 0.00005 * trees["dbh"] ** 1.85 * truth**1.1
    true = volumes.groupby(trees["plot"]).sum()[plots.index]
    scores = {
        "file": path.name.removesuffix(".csv.gz"),
        "kind": np.where(plots["heights_measured"] > 0, *KINDS),
        "held": true.between(plots[f"{name}_lower"], plots[f"{name}_upper"]),
        "error": (plots[name] / true - 1).abs(),
        "seconds": seconds,
    }
    return pd.DataFrame(scores)[hidden.groupby(trees["plot"]).count()[plots.index] > 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("../shared/acceptance/accuracy"))
    parser.add_argument("--model", default="auto")
    arguments = parser.parse_args()
    if not (paths := sorted(arguments.folder.glob("*.csv.gz"))):
        parser.error(f"{arguments.folder} has no .csv.gz files")

    plots = pd.concat(scored_plots(path, arguments.model) for path in paths)
    files = plots.groupby(["kind", "file"]).agg(
        plots=("held", "size"), coverage=("held", "mean"), median_error=("error", "median"), seconds=("seconds", "max")
    )
    print(files.round(3).to_string())
    # One large inventory has most of the plots, so files are also given equal weight.
    for kind, some in [*plots.groupby("kind"), ("overall", plots)]:
        by_file = some.groupby("file")["held"].mean().mean()
        print(f"{kind}: {some['held'].mean():.1%} of {len(some):,} plots; mean of files {by_file:.1%}")
    sys.exit(not 0.84 <= plots["held"].mean() <= 0.95)


if __name__ == "__main__":
    main()
