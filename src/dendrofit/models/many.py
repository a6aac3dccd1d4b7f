"""Many models on one table."""

import json
from collections.abc import Callable, Sequence

from dendrofit import progress
from dendrofit.errors import FitError
from dendrofit.inventory.keys import Keys
from dendrofit.inventory.table import Trees, as_frame
from dendrofit.models.contract import Fit, Model
from dendrofit.parallel import Runner
from dendrofit.plain_data import declare
from dendrofit.threads import Job

# Fits hold their groups' labels, which a run that resumes must keep.
declare(Keys, lambda keys: json.dumps(keys.tuples), lambda text: Keys.of(map(tuple, json.loads(text))))


def fit_many(models: Sequence[Model], trees: Trees, seed: int = 0, workers: int | None = None) -> list[Fit | FitError]:
    """Each model's fit, or the error that stopped it, made side by side. `workers` changes no result."""
    frame = as_frame(trees)
    return Fitting("Fitting", len(models), workers).all(_fit, [(model, frame, seed) for model in models])


class Fitting:
    """Makes `total` fits side by side, in one batch or several, and reports the count."""

    def __init__(self, activity: str, total: int, workers: int | None) -> None:
        self._runner, self._activity, self._done, self._total = Runner(total, workers), activity, 0, total

    def all[Result](self, function: Callable[..., Result], jobs: Sequence[Job]) -> list[Result]:
        results = []
        for result in self._runner.map(function, jobs):
            results.append(result)
            self._done += 1
            progress.report(f"{self._activity} ({self._done} of {self._total})")
        return results


def _fit(model: Model, trees: Trees, seed: int) -> Fit | FitError:
    try:
        return model.fit(trees, seed)
    except FitError as error:
        return error
