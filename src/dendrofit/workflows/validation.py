"""How wrong the filled heights will be, found by hiding heights as the file itself does."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from dendrofit import progress
from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.checks import seeded
from dendrofit.errors import DataError, FitError
from dendrofit.evaluation.criteria import criteria
from dendrofit.inventory import plot_codes
from dendrofit.inventory.table import ranked, ranked_sites
from dendrofit.models.contract import POPULATION, Model
from dendrofit.workflows.filling import bounded_predictions

FOLDS = 5
_ENOUGH_PLOTS, _ENOUGH_TREES = 300, 3000  # held out whole: past both, further folds change nothing that is printed
_COUNTS = ["trees", "effective_trees", "plots"]
_CRITERIA = ["rmse", "rmse_percent", "mae", "bias", "coverage"]
_COLUMNS = ["row", "source", "height", "estimate", "lower", "upper"]


def held_out_predictions(model: Model, trees: pd.DataFrame, level: float, seed: int) -> pd.DataFrame:
    """Each fold refits without a fifth of the plots and a fifth of the other plots' heights, and predicts both."""
    parts = []
    for bare, thinned in progress.track("Validating", list(_folds(trees, seeded(seed)))):
        hidden = bare | thinned
        visible = trees.assign(height=trees["height"].mask(hidden))
        # A fold that leaves too little to fit scores nothing, which the count of scored trees shows.
        with suppress(DataError, FitError):
            predicted = bounded_predictions(model.fit(visible, seed).calibrate(visible), visible[hidden], level)
            source = np.where(bare[hidden], POPULATION, "plot")
            parts.append(predicted.assign(row=predicted.index, source=source, height=trees["height"][hidden])[_COLUMNS])
    return pd.concat(parts, ignore_index=True).dropna() if parts else pd.DataFrame(columns=_COLUMNS)


def _folds(trees: pd.DataFrame, rng: np.random.Generator) -> Iterator[tuple[Bools, Bools]]:
    visits = plot_codes(trees)
    measured = np.flatnonzero(trees["height"].notna() & trees["dbh"].notna() & (visits >= 0))
    # A plot's visits are hidden together. Sorting by label and size makes the folds independent of row order.
    plots = ranked_sites(trees)[measured]
    visits = ranked(trees, ["plot", "visit"])[measured]
    order = np.lexsort([trees["height"].to_numpy()[measured], trees["dbh"].to_numpy()[measured], visits])
    order = order[np.lexsort([rng.random(len(order)), visits[order]])]
    measured, plots, visits = measured[order], np.unique(plots[order], return_inverse=True)[1], visits[order]
    count = plots.max(initial=0) + 1
    plot_fold = rng.permutation(count)[plots] % FOLDS if count > 2 else np.full(len(plots), -1)
    tree_fold = np.where(np.bincount(visits)[visits] > 1, np.arange(len(visits)) % FOLDS, -1)
    for fold in range(FOLDS):
        bare, thinned = np.zeros((2, len(trees)), dtype=bool)
        bare[measured], thinned[measured] = plot_fold == fold, (tree_fold == fold) & (plot_fold != fold)
        if (bare | thinned).any():
            yield bare, thinned
        if (fold + 1) * min(count / _ENOUGH_PLOTS, len(measured) / _ENOUGH_TREES) >= FOLDS:
            return


def scores(held_out: pd.DataFrame, trees: pd.DataFrame, unit: float) -> pd.DataFrame:
    """Error by source, in the file's `unit`, with the hidden trees weighted to resemble those that are filled.

    `effective_trees` is how many equally weighted trees would give as much evidence.
    """
    plots, dbh = plot_codes(trees) + 1, trees["dbh"].to_numpy()
    is_filled = trees["height"].isna().to_numpy() & np.isfinite(dbh)
    is_sampled = np.bincount(plots, trees["height"].notna())[plots] > 0
    rows = {}
    for source, scored in held_out.groupby("source") if len(held_out) else ():
        hidden, filled = scored["row"].to_numpy(), is_filled & (is_sampled == (source != POPULATION))
        weights = np.ones(len(hidden))
        if filled.any():
            sizes = np.quantile(dbh[filled], [0.1, 0.3, 0.5, 0.7, 0.9]).searchsorted(dbh)
            for classes in (sizes,) if source == POPULATION else (plots, sizes):
                weights = _raked(weights, classes[hidden], np.bincount(classes[filled], minlength=classes.max() + 1))
        counts = len(hidden), round(weights.sum() ** 2 / float(weights @ weights)), len(np.unique(plots[hidden]))
        heights = {name: scored[name].to_numpy(float) / unit for name in ("height", "estimate", "lower", "upper")}
        found = criteria(
            heights.pop("height"),
            heights.pop("estimate"),
            weights=weights,
            lower=heights["lower"],
            upper=heights["upper"],
        )
        rows[source] = [*counts, *(found[name] for name in _CRITERIA)]
    columns = [*_COUNTS, *_CRITERIA]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("source")


def _raked(weights: Floats, classes: Ints, wanted: Ints) -> Floats:
    """Weights that give each class its `wanted` share, within limits, so that a few trees cannot decide the figure."""
    shares = wanted[classes] / wanted.sum() / (np.bincount(classes, weights)[classes] / weights.sum())
    return weights * shares.clip(0.1, 4)


def doubts(validation: pd.DataFrame, filled: Mapping[str, int], trees: pd.DataFrame) -> list[str]:
    """Where hidden heights cannot speak for the `filled` ones, which are counted by source."""
    notes = {
        POPULATION: "Too few plots have heights to tell how wrong a plot without any may be.",
        "plot": "The plots have too few heights to spare one, so the error in plots with heights is not known.",
    }
    found = [note for source, note in notes.items() if filled[source] and source not in validation.index]
    # Crews often measure only the dominant trees, or only those near the mean.
    size = trees["dbh"] / trees["dbh"].groupby(plot_codes(trees)).transform("mean")
    measured, wanted = size[trees["height"].notna()].dropna(), size[trees["height"].isna()].dropna()
    if len(measured) >= 20 and (unlike := 1 - wanted.between(*measured.quantile([0.02, 0.98])).mean()) > 0.25:
        found.append(
            f"{unlike:.0%} of the filled trees are thinner or thicker, for their plot, than almost any measured one. "
            "Their error is probably larger than the expected error."
        )
    return found
