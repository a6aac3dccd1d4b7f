"""Models fitted without some plots, shown a few trees of those, and asked for the others."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from joblib import cpu_count

from dendrofit import progress
from dendrofit.arrays import Floats
from dendrofit.errors import DendrofitError, ModelError
from dendrofit.evaluation.examination import Examination
from dendrofit.evaluation.plan import Plan
from dendrofit.models.contract import Fit, Model
from dendrofit.parallel import Runner

type Predict = Callable[[Fit, pd.DataFrame, float], pd.DataFrame]
_MOST_ROWS_IN_WORKERS = 500_000  # unless more workers are asked for: each holds the table and a fit, 4 kB a row
_MODELS_IN_A_JOB = 8  # they share the choice of trees; fewer fill more workers, and lose less when interrupted
_SURELY_LONG = 100_000  # predictions: no need to time a first fold, while the other cores wait


class Fitted(NamedTuple):
    """What is kept of one fold's fit."""

    parameters: int | None
    inputs: tuple[str, ...]
    iterations: float
    notes: tuple[str, ...]

    @staticmethod
    def of(fit: Fit) -> Fitted:
        while hasattr(fit, "inner"):
            fit = fit.inner
        count = getattr(fit, "weight_count", None) or len(getattr(fit, "parameters", ())) or None
        iterations = float(fit.training["epochs"].mean()) if hasattr(fit, "weight_count") else np.nan  # type: ignore[attr-defined]
        unasked = (*getattr(fit, "numeric", ()), *getattr(fit, "categorical", ()))  # a stand model's
        return Fitted(count, tuple(dict.fromkeys([*fit.inputs, *unasked])), iterations, fit.notes)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One model's predictions of the plan's scored trees. They have gaps only if it has `failures`."""

    values: Floats  # designs by PREDICTED by scored trees
    fits: list[Fitted]
    failures: dict[int, str]  # by fold

    @property
    def size(self) -> dict[str, Any]:
        """The parameters and inputs of the middle fold's fit, as those of a selected model vary."""
        middle = sorted(self.fits, key=lambda fit: fit.parameters or 0)[len(self.fits) // 2]
        return {"parameters": middle.parameters, "inputs": len(middle.inputs)}

    @property
    def failure(self) -> str:
        if not self.failures:
            return ""
        folds = len(self.failures) + len(self.fits)
        return f"Failed in {len(self.failures)} of {folds} folds: {next(iter(self.failures.values()))}"


def needs_of(models: Sequence[Model], columns: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    """The one response of several models, and all their inputs."""
    responses, inputs = zip(*(model.needs(columns) for model in models), strict=True)
    if len(set(responses)) > 1:
        raise ModelError(f"Models can be compared on one response, but these have {', '.join(sorted(set(responses)))}.")
    return responses[0], tuple(dict.fromkeys(name for names in inputs for name in names))


def _plain(fit: Fit, trees: pd.DataFrame, level: float) -> pd.DataFrame:
    return fit.predict(trees, level)


def cross_validate(
    models: Mapping[str, Model], plan: Plan, level: float = 0.9, workers: int | None = None, predict: Predict = _plain
) -> dict[str, HeldOut]:
    scored = np.flatnonzero(plan.scored)
    results = {name: HeldOut(np.full((len(plan.designs), 3, len(scored)), np.nan), [], {}) for name in models}
    folds = [fold for fold, held in enumerate(plan.folds) if held[scored].any()]
    workers = _usual_workers(plan) if workers is None else workers
    names = list(models)
    batches = [
        {name: models[name] for name in names[at : at + _MODELS_IN_A_JOB]}
        for at in range(0, len(names), _MODELS_IN_A_JOB)
    ]
    pairs = [(batch, fold) for batch in batches for fold in folds]
    outcomes = Runner(len(pairs), workers).map(_fold, [(batch, plan, fold, level, predict) for batch, fold in pairs])
    for (batch, fold), outcome in zip(progress.track("Validating", pairs), outcomes, strict=True):
        for result, found in zip((results[name] for name in batch), outcome, strict=True):
            if isinstance(found, str):
                result.failures[fold] = found
            else:
                result.values[..., plan.folds[fold][scored]] = found[0]
                result.fits.append(found[1])
    return results


def _usual_workers(plan: Plan) -> int | None:
    most = min(len(plan.folds), max(_MOST_ROWS_IN_WORKERS // len(plan.frame), 1))
    if most == len(plan.folds) and len(plan.designs) * plan.scored.sum() < _SURELY_LONG:
        return None
    return min(cpu_count(), most)


def _fold(
    models: Mapping[str, Model], plan: Plan, fold: int, level: float, predict: Predict
) -> list[tuple[Floats, Fitted] | str]:
    """For each model, its predictions or the reason why it has none."""
    rows, training = plan.rows(fold), plan.hiding(fold)
    examination = Examination(plan.frame.iloc[rows], list(plan.showings(fold)))
    scored = (plan.folds[fold] & plan.scored)[rows]
    outcomes: list[tuple[Floats, Fitted] | str] = []
    for model in models.values():
        try:
            with progress.listening(lambda _: None):  # a fit's own steps would drown the count of folds
                fit = model.fit(training, plan.seed)
            values = np.full((len(plan.designs), 3, len(rows)), np.nan)
            found = examination.predictions(fit, lambda local, trees: predict(local, trees, level))
            for showing, predicted in zip(examination.showings, found, strict=True):
                values[showing.design][:, showing.scored] = predicted
            outcomes.append((values[..., scored], Fitted.of(fit)))
        except (DendrofitError, ArithmeticError, RuntimeError, ValueError) as error:
            outcomes.append(str(error) or type(error).__name__)
    return outcomes
