"""Searches that choose the next networks to try from those already tried."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from dendrofit.models.network import Network


class Trial(NamedTuple):
    model: Any
    stage: int
    mse: float
    iterations: float  # of training, averaged over folds; NaN for all but networks
    failure: str


def best_of(trials: Sequence[Trial], tie: float = 0.0) -> Trial:
    """By error and then, among those within a share `tie` of the least, by iterations."""
    sound = [trial for trial in trials if not trial.failure]
    least = min(trial.mse for trial in sound)
    tied = [trial for trial in sound if trial.mse <= least * (1 + tie)]
    return min(tied, key=lambda trial: (np.nan_to_num(trial.iterations), trial.mse))


@dataclass(frozen=True)
class Neighbourhood:
    """Every choice of layer sizes within `reach` nodes of the first stage's best."""

    reach: int = 2

    def __call__(self, trials: Sequence[Trial]) -> list[Network]:
        centre = best_of([trial for trial in trials if trial.stage == 1]).model
        sizes = (range(max(1, size - self.reach), size + self.reach + 1) for size in centre.hidden)
        return [replace(centre, hidden=hidden) for hidden in product(*sizes)]


@dataclass(frozen=True)
class OneMoreNode:
    """One more node in the last hidden layer, unless the last `patience` brought no gain."""

    most: int = 20
    patience: int = 2

    def __call__(self, trials: Sequence[Trial]) -> list[Network]:
        last = trials[-1]
        *earlier, size = last.model.hidden
        is_done = size >= self.most or last.stage - best_of(trials).stage >= self.patience
        return [] if is_done else [replace(last.model, hidden=(*earlier, size + 1))]
