"""Any scikit-learn regressor, under the contract of our own models."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.checks import require_count
from dendrofit.errors import DataError, FitError, ModelError
from dendrofit.files import Location
from dendrofit.inventory.table import Trees, as_frame, content_order, numbers, plot_codes, ranked
from dendrofit.models.encoding import Encoding
from dendrofit.models.mean_fit import MeanFit, MeanModel
from dendrofit.models.parts import Factor
from dendrofit.models.plot_errors import PlotErrors
from dendrofit.models.sklearn_adapter import sklearn_module
from dendrofit.sampling import ByPlot, ByRow, Split

_FEWEST_ROWS, _FEWEST_PLOTS = 10, 5


@dataclass(frozen=True, eq=False)
class External(MeanModel):
    """A copy of `regressor`, trained on standardised `inputs` (categories as indicators) and the unscaled response.

    A forest can reproduce its training rows, so intervals and calibration rest on its errors in `folds` groups of
    plots, each held out in turn. That costs as many further fits. A `random_state` left at None takes the fit's seed.
    """

    regressor: Any
    inputs: Sequence[str | Factor] = ("dbh",)
    response: str = "height"
    _: KW_ONLY
    folds: int = 5
    breast_height: float = 1.3

    def __post_init__(self) -> None:
        clone = sklearn_module("base").clone
        inputs = (self.inputs,) if isinstance(self.inputs, str | Factor) else tuple(self.inputs)
        object.__setattr__(self, "inputs", inputs)
        has_methods = all(hasattr(self.regressor, name) for name in ("fit", "predict", "get_params"))
        for holds, message in (
            (
                has_methods and not isinstance(self.regressor, type),
                f"External takes a scikit-learn regressor, such as RandomForestRegressor(), not {self.regressor!r}.",
            ),
            (inputs and len(set(self.columns)) == len(inputs), "A regressor needs inputs, each named once."),
            (self.response not in self.columns, f"The response {self.response!r} cannot also be an input."),
            (0 <= self.breast_height <= 3, f"Breast height is in metres, not {self.breast_height:g}."),
        ):
            if not holds:
                raise ModelError(message)
        require_count("folds", self.folds, 2)
        object.__setattr__(self, "regressor", clone(self.regressor))

    def fit(self, trees: Trees, seed: int = 0) -> "ExternalFit":
        """Train on every row that has the response and its essential input."""
        frame = as_frame(trees)
        frame = frame[np.isfinite([numbers(frame, self.response), *self.essential(frame).values()]).all(axis=0)]
        if len(frame) < _FEWEST_ROWS:
            raise DataError(f"A regressor needs at least {_FEWEST_ROWS} measured rows, and there are {len(frame)}.")
        frame = frame.iloc[content_order(frame, [*self.columns, self.response], ranked(frame, ["plot", "visit"]))]
        observed, every = numbers(frame, self.response), np.ones(len(frame), dtype=bool)
        encoding = Encoding.learn(self.inputs, frame, observed, every, "standard")
        x, quantities, averaged = encoding.encode(frame)

        split, notes = self._split(frame)
        unseen = np.empty(len(frame))
        try:
            for held in split.folds(frame, every, seed):
                unseen[held] = np.ravel(self._trained(x[~held], observed[~held], seed).predict(x[held]))
            regressor = self._trained(x, observed, seed)
        except (ValueError, ArithmeticError) as error:
            raise FitError(f"{type(self.regressor).__name__} could not be trained: {error}") from error
        if not np.isfinite(unseen).all():
            raise FitError(f"{type(self.regressor).__name__} gave no prediction for some of the held-out rows.")

        if count := np.count_nonzero(averaged):
            notes.append(f"Rows that lack an input, or have a rare level of it, take its average ({count:,}).")
        errors = PlotErrors.learn(observed, unseen, plot_codes(frame) + 1)
        columns = quantities | {self.response: observed}
        ranges = {name: (float(values.min()), float(values.max())) for name, values in columns.items()}
        return ExternalFit(self, encoding, (regressor,), errors, ranges, len(frame), tuple(notes))

    def _split(self, frame: pd.DataFrame) -> tuple[Split, list[str]]:
        count = len(np.unique(ranked(frame, ["plot"])))
        if count >= _FEWEST_PLOTS or "plot" not in frame:
            return ByPlot(self.folds), []
        note = f"With only {count} plots, single rows were held out, so errors in other plots may be larger."
        return ByRow(self.folds), [note] * (count > 1)

    def _trained(self, x: Floats, y: Floats, seed: int) -> Any:
        regressor = sklearn_module("base").clone(self.regressor)
        unset = [name for name, value in regressor.get_params().items() if value is None]
        regressor.set_params(**{name: seed % 2**32 for name in unset if name.split("__")[-1] == "random_state"})
        regressor.fit(x, y)
        return regressor

    def __str__(self) -> str:
        return f"{' '.join(repr(self.regressor).split())} on {'+'.join(self.columns)}"


@dataclass(frozen=True, eq=False, repr=False)
class ExternalFit(MeanFit):
    """What `External.fit` returns. It knows no plot until it is calibrated."""

    spec: External

    @property
    def regressor(self) -> Any:
        """The trained copy, which takes encoded inputs."""
        return self.members[0]

    def _output(self, x: Floats) -> Floats:
        return np.array(self.regressor.predict(x), dtype=np.float64).ravel() if len(x) else np.empty(0)

    def save(self, path: Location) -> None:
        raise ModelError(
            f"{type(self.regressor).__name__} cannot be saved: it would need a pickle, which can run code when it is "
            "loaded. Fit it again with the same seed, or save a Curve or a Network."
        )

    def summary(self) -> str:
        return self._summarised(f"External regressor {self.spec}", "standard")
