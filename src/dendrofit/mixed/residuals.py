"""Unequal and serially correlated errors, and the transformation that makes them independent.

Each structure owns a slice of one unconstrained vector, scaled so that a change of 1 is large.
"""

import math
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple, Protocol

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.compiled import kernel
from dendrofit.mixed.elementary import exp


class VarianceFunction(Protocol):
    @property
    def start(self) -> tuple[float, ...]: ...

    def transform(self, covariate: Floats) -> Floats:
        """The part of the work that does not depend on the parameters."""

    def natural(self, free: Sequence[float], centre: float, spread: float) -> tuple[float, ...]:
        """The reported parameters, given the mean and standard deviation of the transformed covariate."""

    def log_sd(self, natural: Sequence[float], transformed: Floats) -> Floats: ...


class CorrelationStructure(Protocol):
    @property
    def start(self) -> tuple[float, ...]: ...

    def natural(self, free: Sequence[float], longest: int, whole_steps: bool) -> tuple[float, ...]:
        """The reported parameters, given the longest series and whether every gap is a whole number of steps."""

    def links(self, natural: Sequence[float], gaps: Floats) -> tuple[Floats, Floats]:
        """Across each gap: the correlation of two neighbours, and the factor by which older correlations decay."""


class Whitening(NamedTuple):
    """The errors' covariance at one value of its parameters, scaled to a determinant of 1.

    That scaling keeps sigma, and with it the relative covariances, steady while the parameters move.
    """

    weights: Floats  # of the whitened rows
    log_scale: float  # of the standard deviations, which was divided out
    filter: tuple[Floats, Floats, Floats] | None  # each row's 1/sd, decay and gain

    def apply(self, columns: Floats) -> Floats:
        return columns if self.filter is None else innovations(columns, *self.filter)

    def take(self, rows: Ints) -> Whitening:
        """For rows that make up whole series."""
        parts = self.filter and (self.filter[0][rows], self.filter[1][rows], self.filter[2][rows])
        return Whitening(self.weights[rows], self.log_scale, parts)


class Residuals:
    """A variance function and a correlation structure, on the rows of one problem.

    `covariate` is None for the fitted value. `gaps` is the number of steps since the row before, and infinite
    where a series begins.
    """

    def __init__(
        self,
        rows: int,
        variance: VarianceFunction | None = None,
        covariate: Floats | None = None,
        correlation: CorrelationStructure | None = None,
        gaps: Floats | None = None,
    ) -> None:
        self.rows, self.variance, self.correlation = rows, variance, correlation
        self.follows_fit = variance is not None and covariate is None
        self.start = np.array([*(variance.start if variance else ()), *(correlation.start if correlation else ())])
        self._split = len(variance.start) if variance else 0
        self._location: tuple[float, float] | None = None
        if covariate is not None:
            self._use(covariate)
        if gaps is not None:
            distinct = np.unique(gaps)
            self._gap_of_row, self._continues = distinct.searchsorted(gaps), np.isfinite(distinct)
            self._gaps = np.where(self._continues, distinct, 1.0)
            self._longest = int(np.diff(np.isinf(gaps).nonzero()[0], append=rows).max(initial=1))
            self._whole_steps = bool((self._gaps == np.rint(self._gaps)).all())

    def take(self, rows: Ints) -> Residuals:
        """For rows that make up whole series. The parameters keep their meaning."""
        part = copy(self)
        part.rows = len(rows)
        if self._location:
            part._transformed = self._transformed[rows]
        if self.correlation:
            part._gap_of_row = self._gap_of_row[rows]
        return part

    def follow(self, fitted: Floats) -> None:
        """Hold the weights at these fitted values, if they depend on them."""
        if self.follows_fit:
            self._use(fitted)

    def _use(self, covariate: Floats) -> None:
        assert self.variance
        self._transformed: Floats = self.variance.transform(covariate)
        if not self._location:
            centre = float(self._transformed.sum()) / self.rows
            self._location = centre, math.sqrt(np.square(self._transformed - centre).sum() / self.rows) or 1.0

    def natural(self, free: Floats) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The variance function's and the correlation's parameters, as they are reported."""
        first, second = free[: self._split].tolist(), free[self._split :].tolist()
        return (
            self.variance.natural(first, *self._location) if self.variance and self._location else (),
            self.correlation.natural(second, self._longest, self._whole_steps) if self.correlation else (),
        )

    def whitening(self, variance: Sequence[float], correlation: Sequence[float]) -> Whitening:
        if self.variance:
            weights = self.variance.log_sd(variance, self._transformed)
            log_scale = _raise_centred(weights, -1.0 if self.correlation else -2.0)
        else:
            weights, log_scale = np.ones(self.rows), 0.0
        if not self.correlation:
            return Whitening(weights, log_scale, None)
        link, decay = ((x * self._continues)[self._gap_of_row] for x in self.correlation.links(correlation, self._gaps))
        gain, precision, logdet = predictor(link, decay, np.zeros(self.rows))
        precision *= np.exp(logdet / self.rows)
        return Whitening(precision, log_scale + logdet / (2 * self.rows), (weights, decay, gain))


@kernel
def _raise_centred(logs: Floats, power: float) -> float:
    """Replace logarithms with a power of their numbers, scaled to a geometric mean of 1. Returns the logs' mean."""
    mean = 0.0
    for row in range(len(logs)):
        mean += logs[row]
    mean /= len(logs)
    for row in range(len(logs)):
        logs[row] = exp(power * (logs[row] - mean))
    return mean


def predictor(link: Floats, decay: Floats, known: Floats) -> tuple[Floats, Floats, float]:
    """The innovations algorithm for correlations of the form link[j+1]·decay[j+2]···decay[i], in linear time.

    `known` is the share of a series' first variance that rows before these explain.
    Returns the weight of the last innovation in each row's forecast, each innovation's precision, and log|C|.
    """
    gain, precision = np.empty(len(link)), np.empty(len(link))
    return gain, precision, _predict(link, decay, known, gain, precision)


@kernel
def _predict(link: Floats, decay: Floats, known: Floats, gain: Floats, precision: Floats) -> float:
    explained, weight, logdet, product = 0.0, 1.0, 0.0, 1.0
    for row in range(len(link)):
        covariance = link[row] - decay[row] * explained
        gain[row] = covariance * weight
        explained = decay[row] * decay[row] * explained + gain[row] * covariance + known[row]
        weight = precision[row] = 1 / (1 - explained)
        product *= 1 - explained
        if not product > 1e-200:  # logarithms are slow, so take one only before the product underflows
            logdet, product = logdet + np.log(product), 1.0
    return logdet + np.log(product)


def innovations(columns: Floats, scale: Floats, decay: Floats, gain: Floats) -> Floats:
    """Each scaled value less its forecast from the earlier values of its series."""
    result = np.empty(columns.shape)
    _filter(columns, scale, decay, gain, True, result)
    return result


def coloured(surprises: Floats, decay: Floats, gain: Floats) -> Floats:
    """The values that have these innovations."""
    result = np.empty(surprises.shape)
    _filter(surprises, np.ones(len(decay)), decay, gain, False, result)
    return result


@kernel
def _filter(columns: Floats, scale: Floats, decay: Floats, gain: Floats, whitens: bool, result: Floats) -> None:
    sign = -1.0 if whitens else 1.0
    for a in range(len(columns)):
        forecast, last = 0.0, 0.0
        for row in range(columns.shape[1]):
            # A series that has just begun inherits nothing, not even a NaN.
            kept = decay[row] - gain[row] * whitens
            forecast = kept * forecast + gain[row] * last if decay[row] != 0 or gain[row] != 0 else 0.0
            last = columns[a, row] * scale[row]
            result[a, row] = last + sign * forecast
