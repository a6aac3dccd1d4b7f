"""The stand model's specification, and how it is fitted."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.checks import require_breast_height, seeded
from dendrofit.errors import DataError, FitError, ModelError
from dendrofit.inventory.table import Trees, as_frame, column, numbers
from dendrofit.models.curve import Curve
from dendrofit.models.parts import Factor
from dendrofit.models.stand_model import deviations
from dendrofit.models.stand_model.basis import Basis
from dendrofit.models.stand_model.fit import StandModelFit, with_structure
from dendrofit.models.stand_model.inputs import STRUCTURE, Inputs
from dendrofit.smooth.evidence import Batch, Variances, learn, solve
from dendrofit.threads import one_thread

MOST_COVARIATES = 30
FEWEST_HEIGHTS = 5
_RECOGNISED = ("species", "visit", "age", "lat", "lon")
_LEARNING_ROWS = 3000  # settle the local and residual variances well; the weights then use every row
_BATCH_ROWS = 15_000
_DIRECTIONS = 48  # of the weights' uncertainty that are kept; the others are negligible beside a tree's own error


@dataclass(frozen=True)
class StandModel:
    """A backbone curve, a smooth function of stand structure and covariates, and shrunken local deviations.

    `covariates` are numbers or categories, and may have gaps. Species, visit, age and coordinates are used where the
    table has them, unless `recognised` is off.
    """

    covariates: Sequence[str | Factor] = ()
    _: KW_ONLY
    recognised: bool = True
    breast_height: float = 1.3

    def __post_init__(self) -> None:
        given = (self.covariates,) if isinstance(self.covariates, str | Factor) else self.covariates
        object.__setattr__(self, "covariates", tuple({str(x): x for x in given}.values()))
        if len(self.covariates) > MOST_COVARIATES or {"height", "dbh"} & set(map(str, self.covariates)):
            raise ModelError(f"A stand model takes up to {MOST_COVARIATES} covariates, other than dbh and height.")
        require_breast_height(self.breast_height)

    def needs(self, columns: Sequence[str]) -> tuple[str, tuple[str, ...]]:
        return "height", tuple(dict.fromkeys(["dbh", *STRUCTURE, *map(str, self.covariates)]))

    def fit(self, trees: Trees, seed: int = 0) -> StandModelFit:
        """Give whole plots: the unmeasured trees tell of the stand's structure."""
        with one_thread():
            return self._fit(with_structure(as_frame(trees)), seed)

    def _fit(self, frame: pd.DataFrame, seed: int) -> StandModelFit:
        height, dbh = numbers(frame, "height"), numbers(frame, "dbh")
        is_measured = np.isfinite(height + dbh) & (height > 0) & (dbh > 0)
        if is_measured.sum() < FEWEST_HEIGHTS:
            raise DataError(
                f"A stand model needs {FEWEST_HEIGHTS} measured heights, and there are {is_measured.sum()}."
            )
        numeric, categorical, notes = self.usable(frame, is_measured, np.isfinite(dbh) & ~is_measured)
        measured, root_height = Inputs.of(frame, numeric, categorical).take(is_measured), np.sqrt(height[is_measured])
        basis = Basis.of(measured, *self._backbone(measured.dbh, height[is_measured]), self.breast_height)
        departure = root_height - basis.size(measured.dbh, measured.dominant).backbone
        unit = max(float(np.sqrt(np.mean(departure**2))), 1e-6)
        plots, sites = (len(np.unique(x.codes[x.codes >= 0])) for x in (measured.plots, measured.sites))
        levels = sites < plots, "species" in basis.levels

        def batch(rows: Ints) -> tuple[Batch, Ints, Floats]:
            inputs = measured.take(rows)
            (x, blocks, variances), size = basis.design(inputs), basis.size(inputs.dbh, inputs.dominant)
            shapes = deviations.shapes(basis, size, inputs.dominant)
            _, local = deviations.local_of(deviations.groupings(inputs, *levels), inputs.sites.codes, shapes)
            return (
                Batch(x, departure[rows] / unit, local, basis.noise_basis(size, basis.stand_size(inputs))),
                blocks,
                variances,
            )

        order = _shuffled_by_site(measured, root_height, seed)
        sample, blocks, variances = batch(_sample(measured.sites.codes, order))
        prior = Variances(variances, deviations.VARIANCES, np.array([np.log(0.3), 0, 0, 0]))
        learnt = learn(sample, blocks, prior)
        batches = (
            [sample] if len(sample.y) == len(order) else (batch(x)[0] for x in _batches(measured.sites.codes, order))
        )
        posterior = solve(np.sum([each.eliminate(learnt)[2] for each in batches], axis=0), blocks, prior, learnt)

        ranged = {"dbh": dbh, "height": height} | {name: numbers(frame, name) for name in (*STRUCTURE, *numeric)}
        known = {name: values[is_measured & np.isfinite(values)] for name, values in ranged.items()}
        is_used = np.array([True, *levels])[deviations.GROUPING]
        return StandModelFit(
            spec=self,
            numeric=tuple(numeric),
            categorical=tuple(categorical),
            basis=basis,
            weights=unit * np.column_stack([posterior.weights, _leading(posterior.root, sample.x)]),
            local=unit**2 * learnt.local * is_used,
            noise=learnt.noise + [2 * np.log(unit), 0, 0, 0],  # noqa: RUF005
            ranges={name: (float(values.min()), float(values.max())) for name, values in known.items() if len(values)},
            rows=len(order),
            plots=plots,
            notes=tuple(notes),
        )

    def usable(
        self, frame: pd.DataFrame, is_measured: Bools, is_wanted: Bools
    ) -> tuple[list[str], list[str], list[str]]:
        """The numeric and the categorical covariates, and notes on those left out."""
        numeric, categorical, notes = [], [], []
        recognised = [name for name in _RECOGNISED if name in frame and self.recognised]
        for name, covariate in ({x: x for x in recognised} | {str(x): x for x in self.covariates}).items():
            values = column(frame, name)
            present = values.notna().to_numpy()
            # What only the measured trees have, such as a cored age, would flatter the fit and fail the rest.
            if is_wanted.any() and present[is_measured].mean() > 0.3 + 1.5 * present[is_wanted].mean():
                notes.append(f"Column {name!r} was not used: most trees without a height lack it.")
            elif isinstance(covariate, Factor) or name in ("species", "visit") or values.dtype.kind not in "iuf":
                categorical.append(name)
            else:
                numeric.append(name)
        return numeric, categorical, notes

    def _backbone(self, dbh: Floats, height: Floats) -> tuple[float, float]:
        """A pooled Näslund curve that rises and has no pole: as fitted, or else a usual shape through the means."""
        with suppress(FitError):
            curve = Curve("naslund", breast_height=self.breast_height)
            a, b = curve.fit(pd.DataFrame({"dbh": dbh, "height": height})).estimates.fixed
            if 0.02 < a / (a + b * dbh.mean()) < 0.9 and b > 0:
                return float(a), float(b)
        root = np.sqrt(max(height.mean() - self.breast_height, 0.1))
        return float(0.3 * dbh.mean() / root), float(0.7 / root)

    def __str__(self) -> str:
        return "stand model" + f" with {', '.join(map(str, self.covariates))}" * bool(self.covariates)


def _shuffled_by_site(measured: Inputs, values: Floats, seed: int) -> Ints:
    """The rows, site by site in a random order that does not depend on the table's."""
    sites = measured.sites
    places = seeded(seed).permutation(sites.size + 1)[sites.ranked()]
    return np.lexsort([pd.util.hash_array(np.round(measured.dbh + 1000 * values, 4)), places])


def _sample(sites: Ints, order: Ints) -> Ints:
    """Whole sites, unless they are so large that too few would be seen."""
    if len(order) <= 1.3 * _LEARNING_ROWS:
        return order
    place_in_site = pd.Series(sites[order]).groupby(sites[order]).cumcount().to_numpy()
    most = max(30, _LEARNING_ROWS // len(np.unique(sites)))
    return order[place_in_site < most][:_LEARNING_ROWS]


def _batches(sites: Ints, order: Ints) -> Iterator[Ints]:
    ends = np.flatnonzero(np.diff(sites[order])) + 1
    yield from np.split(order, ends[np.flatnonzero(np.diff(ends // _BATCH_ROWS, prepend=0))])


def _leading(root: Floats, x: Floats) -> Floats:
    """The directions of a covariance's root that move predictions most, also those of rows unlike the fitted ones."""
    moved = x @ root
    _, vectors = np.linalg.eigh(moved.T @ moved / len(x) + 0.01 * root.T @ root)
    return root @ vectors[:, -_DIRECTIONS:]
