"""Any scikit-learn regressor, under the contract of our own models."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.checks import require_count
from dendrofit.errors import FitError, ModelError
from dendrofit.files import Location
from dendrofit.inventory.table import Trees, content_order, plot_codes, ranked, ranked_sites
from dendrofit.models.examples import FEWEST_PLOTS, Examples, as_tuple, averaged_notes, check_columns, few_plots_notes
from dendrofit.models.mean_fit import MeanFit, MeanModel
from dendrofit.models.parts import Factor
from dendrofit.models.plot_errors import PlotErrors
from dendrofit.models.sklearn_adapter import sklearn_module
from dendrofit.sampling import ByPlot, ByRow, Split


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
        has_methods = all(hasattr(self.regressor, name) for name in ("fit", "predict", "get_params"))
        if not has_methods or isinstance(self.regressor, type):
            raise ModelError(
                f"External takes a scikit-learn regressor, such as RandomForestRegressor(), not {self.regressor!r}."
            )
        object.__setattr__(self, "inputs", as_tuple(self.inputs))
        check_columns(self)
        require_count("folds", self.folds, 2)
        object.__setattr__(self, "regressor", clone(self.regressor))

    def fit(self, trees: Trees, seed: int = 0) -> ExternalFit:
        """Train on every row that has the response and its essential input."""
        require_count("seed", seed, 0)
        _, frame, observed = Examples.of(self, trees)
        order = content_order(frame, [*self.columns, self.response], ranked(frame, ["plot", "visit"]))
        _, frame, observed = examples = Examples(self, frame.iloc[order], observed[order])
        every = np.ones(len(frame), dtype=bool)
        encoding, encoded = examples.encoded(every, "standard")
        x = encoding.expanded(encoded.x)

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

        notes += averaged_notes(encoded)
        errors = PlotErrors.learn(observed, unseen, plot_codes(frame) + 1)
        return ExternalFit(self, encoding, (regressor,), errors, examples.ranges(encoded), len(frame), tuple(notes))

    def _split(self, frame: pd.DataFrame) -> tuple[Split, list[str]]:
        count = len(np.unique(ranked_sites(frame)))
        if count >= FEWEST_PLOTS or "plot" not in frame:
            return ByPlot(self.folds), []
        return ByRow(self.folds), few_plots_notes(count)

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
        """The trained copy, which takes standardised inputs and indicators."""
        return self.members[0]

    def _output(self, x: Floats) -> Floats:
        return self.encoding.apply(lambda block: np.ravel(self.regressor.predict(block)), x)

    def save(self, path: Location) -> None:
        raise ModelError(
            f"{type(self.regressor).__name__} cannot be saved: it would need a pickle, which can run code when it is "
            "loaded. Fit it again with the same seed, or save a Curve or a Network."
        )

    def summary(self) -> str:
        return self._summarised(f"External regressor {self.spec}", "standard")
