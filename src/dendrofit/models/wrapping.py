"""What models built around another model share."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.display import Displayed
from dendrofit.files import Location
from dendrofit.models.contract import Fit
lazy from dendrofit.models.model_file import save


@dataclass(frozen=True, eq=False, repr=False)
class Wrapping(Displayed):
    """A fit that adds something to an `inner` one, and otherwise answers as that does."""

    inner: Fit

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "inner":
            raise AttributeError(name)
        return getattr(self.inner, name)

    @property
    def saved(self) -> Fit:
        """What goes into the model file."""
        return self

    def noting(self, *notes: str) -> Self:
        return replace(self, inner=self.inner.noting(*notes))

    def save(self, path: Location) -> None:
        save(self, path)

    def __repr__(self) -> str:
        return self.summary()


def rescaled(predicted: pd.DataFrame, estimate: Floats, factor: Floats, floor: float) -> pd.DataFrame:
    """Predictions moved to a new `estimate`, with errors `factor` times as large."""
    limits = {
        name: np.maximum(estimate + factor * (predicted[name] - predicted["estimate"]).to_numpy(), floor)
        for name in ("lower", "upper")
    }
    return predicted.assign(estimate=estimate, **limits, se=factor * predicted["se"])
