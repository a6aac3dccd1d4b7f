"""A trained network."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dendrofit.arrays import Floats
from dendrofit.files import Location
from dendrofit.models.mean_fit import MeanFit
from dendrofit.models.network import Network
from dendrofit.networks import Architecture, Trained
lazy from dendrofit.models.model_file import save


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
    def of(trained: Trained, scale: float) -> Member:
        counts = trained.epochs, trained.best_epoch, trained.samples
        history = scale * np.sqrt(np.where(np.isfinite(trained.history), trained.history, np.nan))
        return Member(trained.weights, trained.trainer, trained.batch_size, *counts, trained.status, history)


@dataclass(frozen=True, eq=False, repr=False)
class NetworkFit(MeanFit):
    """What `Network.fit` returns. It knows no plot until it is calibrated."""

    spec: Network
    members: tuple[Member, ...]

    @property
    def architecture(self) -> Architecture:
        return self.spec.architecture(self.encoding.width)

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

    @np.errstate(all="ignore")
    def _output(self, x: Floats) -> Floats:
        architecture = self.architecture

        def total(block: Floats) -> Floats:
            return np.asarray(sum(architecture.forward(member.weights, block) for member in self.members))

        return self.encoding.unscaled(self.encoding.apply(total, x) / len(self.members))

    def save(self, path: Location) -> None:
        """Write the model as JSON, which `dendrofit.load` reads. It holds no trees."""
        save(self, path)

    def summary(self) -> str:
        architecture = self.architecture
        title = f"Neural network {architecture}, {architecture.size:,} weights"
        return self._summarised(title, self.spec.scaling, "", self.training.dropna(axis=1).to_string(index=False))
