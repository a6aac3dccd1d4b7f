"""How a network is trained."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import DTypeLike

from dendrofit.checks import require_choice, require_count
from dendrofit.errors import ModelError

TRAINERS = ("auto", "lm", "rprop", "lbfgs", "adadelta", "adam")

_LEAST_COUNTS = {"epochs": 1, "batch_size": 1, "max_fail": 0, "stopping_rounds": 0}
_NOT_NEGATIVE = ("l1", "l2", "goal", "min_gradient", "stopping_tolerance")
_POSITIVE = ("learning_rate", "epsilon", "mu", "mu_max", "rprop_initial", "rprop_max")
_FRACTIONS = ("rho", "mu_decrease", "rprop_decrease")
_GROWTH_FACTORS = ("mu_increase", "rprop_increase")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """None leaves a choice to suit the trainer and the size of the problem. Errors are of the scaled response.

    The loss of each row is error²/2 + l1·Σ|w| + l2·Σw²/2, as in H2O, over all weights and biases.
    """

    trainer: str = "auto"
    epochs: int | None = None
    batch_size: int | None = None  # ADADELTA and Adam
    l1: float = 0.0
    l2: float = 0.0

    goal: float = 0.0  # stop at this training MSE
    min_gradient: float | None = None  # stop at this length of the MSE's gradient; full batches only
    max_fail: int | None = None  # stop after so many epochs without a better validation error; 0 never does
    stopping_rounds: int | None = None  # the width of H2O's moving average; 0 turns its rule off
    stopping_tolerance: float = 0.0
    stopping_metric: str = "mse"

    learning_rate: float | None = None  # Adam's, held constant; None rises briefly and then falls to zero
    rho: float = 0.99  # ADADELTA's memory
    epsilon: float = 1e-8  # ADADELTA and Adam

    mu: float = 1e-3  # Levenberg-Marquardt's damping
    mu_decrease: float = 0.1
    mu_increase: float = 10.0
    mu_max: float = 1e10

    rprop_initial: float = 0.07
    rprop_increase: float = 1.2
    rprop_decrease: float = 0.5
    rprop_max: float = 50.0

    def __post_init__(self) -> None:
        require_choice("trainer", self.trainer, TRAINERS)
        require_choice("stopping_metric", self.stopping_metric, ("mse", "rmse"))
        for name, least in _LEAST_COUNTS.items():
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name), least)
        self._require_between(_NOT_NEGATIVE, math.nextafter(0, -1), math.inf, "of at least 0")
        self._require_between(_POSITIVE, 0, math.inf, "above 0")
        self._require_between(_FRACTIONS, 0, 1, "between 0 and 1")
        self._require_between(_GROWTH_FACTORS, 1, math.inf, "above 1")
        if self.batch_size is not None and self.is_full_batch:
            raise ModelError(f"The {self.trainer} trainer takes all rows at once. Leave out batch_size, or use adam.")

    @property
    def is_full_batch(self) -> bool:
        return self.trainer in ("lm", "rprop", "lbfgs")

    @property
    def precision(self) -> DTypeLike:
        """Mini-batches are noisy, so they lose nothing in single precision."""
        return np.float64 if self.is_full_batch else np.float32

    def _require_between(self, names: tuple[str, ...], low: float, high: float, span: str) -> None:
        for name in names:
            value = getattr(self, name)
            if value is None and getattr(Settings, name) is None:
                continue
            if not (isinstance(value, Real) and low < float(value) < high):
                raise ModelError(f"{name} must be a number {span}, not {value!r}.")
