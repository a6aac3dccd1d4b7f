"""What a network and an external regressor ask of their inputs, and of the rows that they learn from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from dendrofit.arrays import Bools, Floats
from dendrofit.checks import require_breast_height
from dendrofit.errors import DataError, ModelError
from dendrofit.inventory.table import Trees, as_frame, numbers
from dendrofit.models.encoding import Encoded, Encoding, Scaling
from dendrofit.models.mean_fit import MeanModel

FEWEST_PLOTS = 5  # to hold out whole ones
_FEWEST_ROWS = 10


def as_tuple(given: object) -> tuple[object, ...]:
    """A setting that takes one value, or several."""
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def check_columns(model: MeanModel) -> None:
    if not model.inputs or None in model.inputs or len(set(model.columns)) < len(model.inputs):
        raise ModelError(f"The inputs are columns, each named once, not {list(model.inputs)}.")
    if model.response in model.columns:
        raise ModelError(f"The response {model.response!r} cannot also be an input.")
    require_breast_height(model.breast_height)


def few_plots_notes(count: int) -> list[str]:
    return [f"With only {count} plots, single rows were held out, so errors in other plots may be larger."] * (
        count > 1
    )


class Examples(NamedTuple):
    """The rows that have the response and the essential input."""

    model: MeanModel
    frame: pd.DataFrame
    observed: Floats

    @staticmethod
    def of(model: MeanModel, trees: Trees) -> Examples:
        frame = as_frame(trees)
        observed = numbers(frame, model.response)
        kept = np.isfinite([observed, *model.essential(frame).values()]).all(axis=0)
        if (count := np.count_nonzero(kept)) < _FEWEST_ROWS:
            raise DataError(f"This model needs at least {_FEWEST_ROWS} measured rows, and there are {count}.")
        return Examples(model, frame if count == len(frame) else frame[kept], observed[kept])

    def encoded(self, training: Bools, scaling: Scaling) -> tuple[Encoding, Encoded]:
        return Encoding.learn(self.model.inputs, self.frame, self.model.response, self.observed, training, scaling)

    def ranges(self, encoded: Encoded) -> dict[str, tuple[float, float]]:
        columns = encoded.quantities | {self.model.response: self.observed}
        return {name: (float(values.min()), float(values.max())) for name, values in columns.items()}


def averaged_notes(encoded: Encoded) -> list[str]:
    count = np.count_nonzero(encoded.averaged)
    return [f"Rows that lack an input, or have a rare level of it, take its average ({count:,})."] if count else []
