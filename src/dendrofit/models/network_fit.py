"""A trained network."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.errors import DataError
from dendrofit.files import Location
from dendrofit.inventory.table import Trees, as_frame, numbers
from dendrofit.models.contract import AVERAGED, POPULATION, least_possible, prediction_table
from dendrofit.models.encoding import Encoded, Encoding
from dendrofit.models.network import Network
from dendrofit.models.plot_errors import PlotErrors
from dendrofit.networks import Architecture, Trained


@dataclass(frozen=True, eq=False)
class Member:
    """One restart."""

    weights: Floats
    trainer: str
    batch_size: int | None
    epochs: int
    best_epoch: int
    samples: int
    status: str
    history: Floats  # epochs by RMSE on the training rows and on those held out, in the response's unit

    @staticmethod
    def of(trained: Trained, scale: float) -> "Member":
        counts = trained.epochs, trained.best_epoch, trained.samples
        history = scale * np.sqrt(np.where(np.isfinite(trained.history), trained.history, np.nan))
        return Member(trained.weights, trained.trainer, trained.batch_size, *counts, trained.status, history)


@dataclass(frozen=True, eq=False, repr=False)
class NetworkFit:
    """What `Network.fit` returns. It knows no plot until it is calibrated."""

    spec: Network
    encoding: Encoding
    members: tuple[Member, ...]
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

    @property
    def architecture(self) -> Architecture:
        return self.spec.architecture(len(self.encoding.centres) - 1)

    @property
    def weight_count(self) -> int:
        """Of one network, with its biases."""
        return self.architecture.size

    @property
    def training(self) -> pd.DataFrame:
        """A row for each restart: trainer, batch size, epochs, best epoch, samples, and why it stopped."""
        return pd.DataFrame([vars(member) for member in self.members]).drop(columns=["weights", "history"])

    @property
    def history(self) -> pd.DataFrame:
        """The RMSE on the training and the held-out rows, by restart and epoch."""
        tables = [
            pd.DataFrame(member.history, pd.RangeIndex(1, len(member.history) + 1), ["training", "held_out"])
            for member in self.members
        ]
        return pd.concat(tables, keys=range(len(tables)), names=["restart", "epoch"])

    def noting(self, *notes: str) -> "NetworkFit":
        return replace(self, notes=(*self.notes, *notes))

    def calibrate(self, measured: Trees) -> "NetworkFit":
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

    @np.errstate(all="ignore")
    def _output(self, x: Floats) -> Floats:
        architecture = self.architecture
        outputs = sum(architecture.forward(member.weights, x) for member in self.members)
        return self.encoding.unscaled(np.asarray(outputs) / len(self.members))

    def save(self, path: Location) -> None:
        """Write the model as JSON, which `dendrofit.load` reads. It holds no trees."""
        from dendrofit.models.model_file import save

        save(self, path)

    def summary(self) -> str:
        architecture, errors = self.architecture, self.errors
        layout = "-".join(map(str, (architecture.inputs, *architecture.hidden, 1)))
        scale = f" times {self.response}^{errors.power:.2f}" * (errors.power > 0)
        lines = [
            f"Neural network {layout} ({', '.join(architecture.activations)}), {architecture.size:,} weights",
            f"  {self.response} from {', '.join(self.inputs)}; {self.spec.scaling} scaling; {self.rows:,} rows",
            f"  Error SD between plots {errors.between**0.5:.4g}, within {errors.within**0.5:.4g}{scale}",
            "",
            self.training.dropna(axis=1).to_string(index=False),
        ]
        return "\n".join(lines + [""] * bool(self.notes) + [f"Note: {note}" for note in self.notes])

    __repr__ = summary
