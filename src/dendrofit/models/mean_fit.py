"""What models share that learn only a mean from encoded inputs, and leave the rest to `PlotErrors`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.display import Displayed
from dendrofit.errors import DataError
from dendrofit.files import Location
from dendrofit.inventory.table import Trees, as_frame, numbers
from dendrofit.models.contract import AVERAGED, POPULATION, Model, least_possible, prediction_table
from dendrofit.models.encoding import Encoded, Encoding
from dendrofit.models.parts import Factor
from dendrofit.models.plot_errors import PlotErrors


class MeanModel(Model, Protocol):
    @property
    def inputs(self) -> Sequence[str | Factor]: ...

    @property
    def response(self) -> str: ...

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(map(str, self.inputs))

    def needs(self, columns: Sequence[str]) -> tuple[str, tuple[str, ...]]:
        return self.response, self.columns

    def essential(self, frame: pd.DataFrame) -> dict[str, Floats]:
        """The input without which there is no prediction: the diameter, or else the only one."""
        name = "dbh" if "dbh" in self.inputs else self.inputs[0] if len(self.inputs) == 1 else None
        is_number = isinstance(name, str) and (name == "dbh" or name not in frame or frame[name].dtype.kind in "iuf")
        return {str(name): numbers(frame, str(name))} if is_number else {}


@dataclass(frozen=True, eq=False, repr=False)
class MeanFit(Displayed, ABC):
    spec: MeanModel
    encoding: Encoding
    members: tuple[Any, ...]  # what `_output` computes the mean from
    errors: PlotErrors
    ranges: dict[str, tuple[float, float]]
    rows: int
    notes: tuple[str, ...]

    @property
    def response(self) -> str:
        return self.spec.response

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.spec.columns

    @property
    def breast_height(self) -> float:
        return self.spec.breast_height

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def calibrate(self, measured: Trees) -> Self:
        """The fit, with a shrunken effect for each plot that has measured rows here."""
        frame = as_frame(measured)
        return replace(self, errors=self.errors.calibrate(frame, self._mean(frame)[0], numbers(frame, self.response)))

    def predict(self, new: Trees, level: float = 0.9) -> pd.DataFrame:
        """A row for each row of `new`: estimate, se, lower, upper, source, extrapolated and note."""
        frame = as_frame(new)
        mean, encoded = self._mean(frame)
        values, depth = self.errors.predict(frame, mean, level)
        values[[0, 2, 3]] = np.maximum(values[[0, 2, 3]], least_possible(self))
        quantities = encoded.quantities | self.spec.essential(frame)
        ranges = {name: self.ranges[name] for name in encoded.quantities}
        return prediction_table(
            frame.index, values, [POPULATION, "plot"], depth, quantities, ranges, {AVERAGED: encoded.averaged}
        )

    def simulate(self, new: Trees, draws: int = 100, seed: int = 0) -> pd.DataFrame:
        """Joint draws of new observations, a column each. Rows of one plot share its error."""
        frame = as_frame(new)
        drawn = self.errors.simulate(frame, self._mean(frame)[0], draws, seed)
        return drawn.clip(lower=least_possible(self))

    def sensitivity(self, trees: Trees) -> pd.Series:
        """Each input's error ratio: the mean squared error with it held at its average, over the error with it.

        An input whose ratio is not above 1 adds nothing.
        """
        frame = as_frame(trees)
        observed = numbers(frame, self.response)
        frame = frame[np.isfinite(observed - self._mean(frame)[0])]
        if frame.empty:
            raise DataError(f"Sensitivity needs trees with a measured {self.response}.")

        def error(table: pd.DataFrame) -> float:
            return float(np.mean((numbers(frame, self.response) - self._output(self.encoding.encode(table).x)) ** 2))

        ratios = {name: error(frame.assign(**{name: np.nan})) for name in self.inputs}
        return (pd.Series(ratios, name="error_ratio") / error(frame)).sort_values(ascending=False)

    def _mean(self, frame: pd.DataFrame) -> tuple[Floats, Encoded]:
        encoded = self.encoding.encode(frame)
        mean = self._output(encoded.x)
        for values in self.spec.essential(frame).values():
            mean[~np.isfinite(values)] = np.nan
        return mean, encoded

    @abstractmethod
    def _output(self, x: Floats) -> Floats:
        """The mean, in the response's unit, from rows of encoded inputs."""

    @abstractmethod
    def save(self, path: Location) -> None: ...

    @abstractmethod
    def summary(self) -> str: ...

    def _summarised(self, title: str, scaling: str, *details: str) -> str:
        errors = self.errors
        scale = f" times {self.response}^{errors.power:.2f}" * (errors.power > 0)
        lines = [
            title,
            f"  {self.response} from {', '.join(self.inputs)}; {scaling} scaling; {self.rows:,} rows",
            f"  Error SD between plots {errors.between**0.5:.4g}, within {errors.within**0.5:.4g}{scale}",
            *details,
        ]
        return "\n".join(lines + [""] * bool(self.notes) + [f"Note: {note}" for note in self.notes])

    def __repr__(self) -> str:
        return self.summary()
