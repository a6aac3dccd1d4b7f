"""The parts of a curve's specification: random effects, variance functions and correlation structures.

Each holds its mathematics and no fitted state. Conventions are those of Pinheiro and Bates (2000): variance
functions act on the standard deviation, and the moving-average term has a plus sign.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from dendrofit.arrays import Floats
from dendrofit.errors import ModelError

FITTED = "fitted"


@dataclass(frozen=True)
class Random:
    """Random effects on `parameters` for each group of the column `by`; "plot/tree" means trees within plots.

    Effects belong to the rows that calibrate them. Only `recurring` groups, such as species or slope positions,
    keep their fitted effects for new data.
    """

    parameters: Sequence[str]
    by: str = "plot"
    covariance: Literal["general", "diagonal"] = "general"
    recurring: bool = False

    def __post_init__(self) -> None:
        parameters = (self.parameters,) if isinstance(self.parameters, str) else tuple(self.parameters)
        object.__setattr__(self, "parameters", parameters)
        if not parameters or len(set(parameters)) < len(parameters):
            raise ModelError(f"Random effects need each parameter named once, not {list(parameters)}.")
        if self.covariance not in ("general", "diagonal"):
            raise ModelError(f"A covariance is 'general' or 'diagonal', not {self.covariance!r}.")
        if not isinstance(self.by, str) or not all(self.columns):
            raise ModelError(f"Random effects go by a column, such as 'plot' or 'plot/tree', not {self.by!r}.")

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name.strip() for name in self.by.split("/"))

    def __str__(self) -> str:
        shape = " (diagonal)" if self.covariance == "diagonal" and len(self.parameters) > 1 else ""
        return f"{'+'.join(self.parameters)} by {self.by}{shape}"


@dataclass(frozen=True)
class Factor:
    """A covariate whose values are categories, even if they are numbers. Text and species always are.

    A level with fewer than `least_rows` rows cannot carry a curve of its own, and takes the average of the others.
    """

    column: str
    least_rows: int = 10

    def __str__(self) -> str:
        return self.column


@dataclass(frozen=True)
class _OneExponent:
    on: str = FITTED
    fixed: float | None = None

    @property
    def start(self) -> tuple[float, ...]:
        return (0.0,) if self.fixed is None else ()

    def natural(self, free: Sequence[float], centre: float, spread: float) -> tuple[float, ...]:
        return (free[0] / spread if self.fixed is None else self.fixed,)

    def log_sd(self, natural: Sequence[float], transformed: Floats) -> Floats:
        return natural[0] * transformed


def _log_size(covariate: Floats) -> Floats:
    # The floor only keeps a fitted value that passes through zero from taking all the weight.
    return np.log(np.maximum(np.abs(covariate), 1e-12))


@dataclass(frozen=True)
class Power(_OneExponent):
    """Standard deviation sigma·|v|^power, where v is the column `on` or "fitted".

    A `fixed` power gives least squares with known weights: Power("w", fixed=-0.5) weights each row by w.
    """

    names: ClassVar[tuple[str, ...]] = ("power",)
    transform = staticmethod(_log_size)

    def __str__(self) -> str:
        return f"power of {self.on}"


@dataclass(frozen=True)
class Exponential(_OneExponent):
    """Standard deviation sigma·exp(exponent·v), where v is the column `on` or "fitted"."""

    names: ClassVar[tuple[str, ...]] = ("exponent",)

    def transform(self, covariate: Floats) -> Floats:
        return covariate

    def __str__(self) -> str:
        return f"exponential in {self.on}"


@dataclass(frozen=True)
class ConstantPower:
    """Standard deviation sigma·(constant + |v|^power), where v is the column `on` or "fitted"."""

    on: str = FITTED

    names: ClassVar[tuple[str, ...]] = ("constant", "power")
    start: ClassVar[tuple[float, ...]] = (0.0, 0.4)
    transform = staticmethod(_log_size)

    def natural(self, free: Sequence[float], centre: float, spread: float) -> tuple[float, ...]:
        power = free[1] / spread
        return float(np.exp(2 * free[0] + power * centre)), power

    def log_sd(self, natural: Sequence[float], transformed: Floats) -> Floats:
        return np.log(natural[0] + np.exp(natural[1] * transformed))

    def __str__(self) -> str:
        return f"constant plus power of {self.on}"


def _within_one(free: float) -> float:
    return (1 - 1e-9) * math.tanh(free)


@dataclass(frozen=True)
class _Serial:
    time: str | None = None
    by: str | None = None

    label: ClassVar[str]

    def __str__(self) -> str:
        return f"{self.label} in {self.time or 'row order'}"


@dataclass(frozen=True)
class AR1(_Serial):
    """Correlation phi^lag between the errors of one series. Uneven times take its continuous form, with phi > 0.

    Lags are counted in typical steps of the column `time`, or in rows without one. A series is the innermost group
    of the random effects, unless `by` names it.
    """

    label: ClassVar[str] = "AR(1)"
    names: ClassVar[tuple[str, ...]] = ("phi",)
    start: ClassVar[tuple[float, ...]] = (0.5,)

    def natural(self, free: Sequence[float], longest: int, whole_steps: bool) -> tuple[float, ...]:
        return (_within_one(free[0]) if whole_steps else (1 + _within_one(free[0])) / 2,)

    def links(self, natural: Sequence[float], gaps: Floats) -> tuple[Floats, Floats]:
        return natural[0] ** gaps, natural[0] ** gaps


@dataclass(frozen=True)
class ARMA11(_Serial):
    """Errors e[t] = phi·e[t-1] + a[t] + theta·a[t-1]. Times may have gaps, but only of whole steps."""

    label: ClassVar[str] = "ARMA(1,1)"
    names: ClassVar[tuple[str, ...]] = ("phi", "theta")
    start: ClassVar[tuple[float, ...]] = (0.5, 0.1)

    def natural(self, free: Sequence[float], longest: int, whole_steps: bool) -> tuple[float, ...]:
        return _within_one(free[0]), _within_one(free[1])

    def links(self, natural: Sequence[float], gaps: Floats) -> tuple[Floats, Floats]:
        phi, theta = natural
        first_lag = (1 + phi * theta) * (phi + theta) / (1 + theta**2 + 2 * phi * theta)
        return first_lag * phi ** np.maximum(gaps - 1, 0), phi**gaps


@dataclass(frozen=True)
class CompoundSymmetry(_Serial):
    """One correlation rho between any two errors of a series, whatever their times."""

    label: ClassVar[str] = "compound symmetry"
    names: ClassVar[tuple[str, ...]] = ("rho",)
    start: ClassVar[tuple[float, ...]] = (-0.7,)

    def natural(self, free: Sequence[float], longest: int, whole_steps: bool) -> tuple[float, ...]:
        lowest = -1 / max(longest - 1, 1)  # below this the longest series has no valid covariance
        return (lowest + (1 - lowest) * (1 + _within_one(free[0])) / 2,)

    def links(self, natural: Sequence[float], gaps: Floats) -> tuple[Floats, Floats]:
        return np.full(gaps.shape, natural[0]), np.ones(gaps.shape)

    def __str__(self) -> str:
        return self.label


# Plain unions, as `isinstance` takes no `type` alias.
Variance = Power | Exponential | ConstantPower
Correlation = AR1 | ARMA11 | CompoundSymmetry

# By the names that the command and the model file use.
VARIANCES: dict[str, type[Variance]] = {"power": Power, "exponential": Exponential, "constant-power": ConstantPower}
CORRELATIONS: dict[str, type[Correlation]] = {"ar1": AR1, "arma11": ARMA11, "compound-symmetry": CompoundSymmetry}
