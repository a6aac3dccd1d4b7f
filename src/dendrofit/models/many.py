"""Many models on one table."""

from collections.abc import Sequence

from dendrofit import progress
from dendrofit.errors import FitError
from dendrofit.inventory.table import Trees, as_frame
from dendrofit.models.contract import Fit, Model
from dendrofit.parallel import Runner


def fit_many(models: Sequence[Model], trees: Trees, seed: int = 0, workers: int | None = None) -> list[Fit | FitError]:
    """Each model's fit, or the error that stopped it, made side by side. `workers` changes no result."""
    results: list[Fit | FitError] = []
    frame = as_frame(trees)
    for result in Runner(len(models), workers).map(_fit, [(model, frame, seed) for model in models]):
        results.append(result)
        progress.report(f"Fitting ({len(results)} of {len(models)})")
    return results


def _fit(model: Model, trees: Trees, seed: int) -> Fit | FitError:
    try:
        return model.fit(trees, seed)
    except FitError as error:
        return error
