"""One network from a seed to its best weights: a trainer makes the epochs, and they are scored here."""

import math
import time
from dataclasses import dataclass

import numpy as np

from dendrofit import progress
from dendrofit.arrays import Floats
from dendrofit.networks.architecture import Architecture
from dendrofit.networks.initial import initial_weights
from dendrofit.networks.lbfgs import lbfgs
from dendrofit.networks.levenberg_marquardt import levenberg_marquardt
from dendrofit.networks.minibatch import minibatch
from dendrofit.networks.objective import Objective
from dendrofit.networks.recipe import choose
from dendrofit.networks.rprop import rprop
from dendrofit.networks.settings import Settings
from dendrofit.networks.stopping import DIVERGED, STALLED, reason_to_stop

_FULL_BATCH = {"lm": levenberg_marquardt, "rprop": rprop, "lbfgs": lbfgs}
_QUIET_SECONDS = 0.5
_BLOW_UP = 1e6  # times the starting loss


@dataclass(frozen=True, eq=False)
class Trained:
    weights: Floats  # of the epoch with the least validation error or, without validation, the least loss
    trainer: str
    batch_size: int | None  # None for full batches
    epochs: int
    best_epoch: int  # counted from 1; 0 if no epoch was completed, and the weights are the starting ones
    samples: int  # rows times epochs
    status: str
    diverged: bool
    history: Floats  # epochs by training MSE, and validation MSE or NaN


@np.errstate(over="ignore", invalid="ignore", divide="ignore")  # divergence is reported as a status
def train(
    architecture: Architecture,
    x: Floats,
    y: Floats,
    settings: Settings,
    seed: int | np.random.SeedSequence,
    validation: tuple[Floats, Floats] | None = None,
) -> Trained:
    """Fit y to x, which is (rows, inputs). The same seed gives the same weights on any number of threads."""
    recipe = choose(architecture, max(len(x), 1), settings)
    objective = Objective(architecture, x, y, settings, settings.precision)
    held_out = None if validation is None else Objective(architecture, *validation, settings, settings.precision)
    rng = np.random.default_rng(seed)
    best = initial_weights(architecture, recipe.trainer, rng)
    ceiling = _BLOW_UP * max(1, objective.loss(best, objective.mse(best)))
    if recipe.batch_size:
        epochs = minibatch(objective, best, settings, recipe, rng)
    else:
        epochs = _FULL_BATCH[recipe.trainer](objective, best, settings)

    history: list[tuple[float, float]] = []
    scores: list[float] = []
    least, best_epoch, status = math.inf, 0, STALLED
    reported = time.monotonic()
    for number, epoch in enumerate(epochs, 1):
        if recipe.batch_size and not held_out:  # an average over batches cannot judge the weights at their end
            epoch = epoch._replace(mse=objective.mse(epoch.weights))
        loss = objective.loss(epoch.weights, epoch.mse)
        watched = held_out.mse(epoch.weights) if held_out else epoch.mse
        if not (loss < ceiling and math.isfinite(watched) and np.isfinite(epoch.weights).all()):
            status = DIVERGED
            break
        history.append((epoch.mse, watched if held_out else math.nan))
        scores.append(watched if settings.stopping_metric == "mse" else math.sqrt(watched))
        if (merit := watched if held_out else loss) < least:
            least, best_epoch, best = merit, number, epoch.weights.astype(np.float64)
        if reason := reason_to_stop(epoch, scores, number - best_epoch if held_out else 0, settings, recipe):
            status = reason
            break
        if time.monotonic() - reported > _QUIET_SECONDS:
            progress.report(f"Training the network (epoch {number} of at most {recipe.epochs})")
            reported = time.monotonic()
    return Trained(
        weights=best,
        trainer=recipe.trainer,
        batch_size=recipe.batch_size,
        epochs=len(history),
        best_epoch=best_epoch,
        samples=len(history) * len(y),
        status=status,
        diverged=status == DIVERGED,
        history=np.array(history, dtype=np.float64).reshape(-1, 2),
    )
