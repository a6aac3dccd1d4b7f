"""impute and predict, from file to file."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from dendrofit.errors import DataError
from dendrofit.files import Location, check_outputs, staged
from dendrofit.inventory import check_format
from dendrofit.inventory.loading import BATCH_SIZE, inputs_of
from dendrofit.models.contract import Fit, Model
from dendrofit.workflows.filled_file import FilledFile
from dendrofit.workflows.streaming import Plan, fill_file


def impute_file(
    trees: Location,
    output: Location,
    model: str | Model = "auto",
    *,
    level: float = 0.9,
    covariates: Sequence[str] = (),
    breast_height: float | None = None,
    validate: bool = True,
    seed: int = 0,
    batch_size: int = BATCH_SIZE,
    **reading: Any,
) -> FilledFile:
    """`impute` a file or folder of any size into `output`. The model is fitted to a sample of the plots."""
    plan = Plan.to_impute(model, level, covariates, breast_height, validate, seed)
    return _fill_safely(plan, trees, output, batch_size, reading)


def predict_file(
    model: Fit | Location,
    trees: Location,
    output: Location,
    *,
    level: float = 0.9,
    batch_size: int = BATCH_SIZE,
    **reading: Any,
) -> FilledFile:
    """`predict` a file or folder of any size into `output`, reading about `batch_size` rows at a time."""
    check_outputs([output], [model] if isinstance(model, str | PathLike) else [])
    return _fill_safely(Plan.to_predict(model, level), trees, output, batch_size, reading)


def _fill_safely(plan: Plan, trees: Location, output: Location, batch_size: int, reading: dict[str, Any]) -> FilledFile:
    if not isinstance(trees, str | PathLike):
        raise DataError(f"A file or a folder belongs here. For a {type(trees).__name__}, use impute or predict.")
    check_outputs([output], inputs_of(trees, reading.get("join"), reading.get("pith_offsets")))
    check_format(output)
    with staged(output) as (draft,):
        return fill_file(plan, trees, draft, batch_size, reading)
