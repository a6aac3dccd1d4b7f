"""Tables that several studies share."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import combinations

import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.errors import ModelError
from dendrofit.evaluation.criteria import criteria
from dendrofit.inventory import plot_codes
from dendrofit.models.curve_fit import CurveFit
from dendrofit.models.likelihood_ratio import likelihood_ratio
from dendrofit.models.search import Search
from dendrofit.studies.result import Table
from dendrofit.studies.sample import Sample


def description(sample: Sample, columns: Sequence[str]) -> Table:
    numeric = sample.rows[list(dict.fromkeys([sample.response, *columns]))].select_dtypes("number")
    tables, sizes = {}, []
    for side, rows in sample.sides.items():
        table = numeric[rows].agg(["count", "min", "mean", "max", "std"]).T.rename(columns={"std": "sd"})
        tables[side] = table.astype({"count": int}).assign(cv_percent=100 * table["sd"] / table["mean"].abs())
        plots = f" in {sample.rows['plot'][rows].nunique():,} plots" if "plot" in sample.rows else ""
        sizes.append(f"{rows.sum():,} {side} rows{plots}")
    caption = f"{' and '.join(sizes)}: {sample.split}. Diameters are in cm and heights in m."
    return Table("Fitting and validation data", pd.concat(tables, names=["data", "variable"]), caption)


def scores(
    sample: Sample, estimates: Mapping[str, Floats], columns: Sequence[str], inputs: int | None = None
) -> pd.DataFrame:
    """Criteria, by data (fitting or validation) and model."""
    plots = plot_codes(sample.rows)
    found = {
        (side, name): criteria(sample.observed[rows], estimate[rows], plots=plots[rows], inputs=inputs)
        for side, rows in sample.sides.items()
        for name, estimate in estimates.items()
    }
    index = pd.MultiIndex.from_tuples(list(found), names=["data", "model"])
    return pd.DataFrame(list(found.values()), index)[["n", *columns]].astype({"n": int})


def side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    """`scores` with a row for each model."""
    sides = [table.loc[side].drop(columns="n").add_prefix(f"{side}_") for side in ("fitting", "validation")]
    return pd.concat(sides, axis=1)


def structures(found: Search, against: CurveFit | None = None) -> pd.DataFrame:
    """A search's candidates, best first; with likelihood-ratio tests of those that contain `against`."""
    table = found.table.drop(columns=["equation", "loglik", "note"])
    table = table.loc[:, (table != "").any()]
    if against:
        table = table.assign(likelihood_ratio=float("nan"), p=float("nan"))
        for at, fit in enumerate(found.fits):
            with suppress(ModelError):  # not nested
                if fit and fit.df > against.df:
                    test = likelihood_ratio(against, fit)
                    table.loc[at, ["likelihood_ratio", "p"]] = test.statistic, test.p
    return table.assign(failure=found.table["note"].where(found.table["loglik"].isna(), "")).reset_index(drop=True)


def equations(sample: Sample, found: Search, columns: Sequence[str]) -> pd.DataFrame:
    """A search's equations, best first, with their errors."""
    estimates = {fit.spec.equation: sample.estimate(fit) for fit in found.fits if fit}
    table = found.table.set_index("equation").astype({"df": "Int64"})
    errors = side_by_side(scores(sample, estimates, columns))
    return table[["df", "aic", "bic"]].join(errors).assign(failure=table["note"].where(table["aic"].isna(), ""))


def parameters(fits: Mapping[str, CurveFit]) -> Table:
    tables = {name: _parameters(fit) for name, fit in fits.items()}
    formulas = {f"{fit.spec.equation}: {fit.spec.entry.formula}." for fit in fits.values() if fit.spec.entry}
    caption = " ".join([*sorted(formulas), "Variance functions act on the standard deviation."])
    return Table("Parameters", pd.concat(tables, names=["model", "parameter"]), caption)


def _parameters(fit: CurveFit) -> pd.DataFrame:
    others = {"sigma": fit.sigma, **fit.variance_parameters, **fit.correlation_parameters}
    for by, table in fit.random_covariance.items():
        names, matrix = table.columns, table.to_numpy()
        others |= {f"var({name}) by {by}": matrix[at, at] for at, name in enumerate(names)}
        pairs = combinations(range(len(names)), 2)
        others |= {f"cov({names[i]}, {names[j]}) by {by}": matrix[i, j] for i, j in pairs if matrix[i, j]}
    return pd.concat([fit.parameters[["estimate", "se", "t", "p"]], pd.Series(others, name="estimate").to_frame()])
