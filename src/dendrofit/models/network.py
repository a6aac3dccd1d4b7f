"""The specification of a multilayer perceptron, and its training on a table."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import TYPE_CHECKING

import numpy as np

from dendrofit import progress
from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.errors import DataError, FitError, ModelError
from dendrofit.inventory.table import Trees, as_frame, content_order, numbers, plot_codes, ranked
from dendrofit.models.encoding import Encoding, Scaling
from dendrofit.models.mean_fit import MeanModel
from dendrofit.models.parts import Factor
from dendrofit.models.plot_errors import PlotErrors
from dendrofit.networks import Architecture, Settings, Trained, train
from dendrofit.parallel import Runner

if TYPE_CHECKING:
    from dendrofit.models.network_fit import NetworkFit

MOST_RESTARTS = 100
_FEWEST_ROWS = 10
_MOST_HELD_OUT = 5000  # rows: more would only slow each epoch's check
_ENOUGH_UNITS, _ENOUGH_ROWS = 10, 100  # held out, to estimate the errors from those alone


@dataclass(frozen=True)
class Network(Settings, MeanModel):
    """A network with `hidden` layers and a linear output. The keywords of `Settings` choose and tune its trainer.

    `activation` is tanh, logistic, relu or maxout, or one of them for each layer. `early_stopping` holds out a share
    of the plots, whole, and keeps the weights that did best on them. `restarts` networks, each holding out other
    plots, are averaged.
    """

    inputs: Sequence[str | Factor] = ("dbh",)
    hidden: Sequence[int] = (8,)
    _: KW_ONLY
    activation: str | Sequence[str] = "tanh"
    response: str = "height"
    scaling: Scaling = "standard"
    early_stopping: bool = True
    held_out: float = 0.15
    restarts: int = 1
    breast_height: float = 1.3

    def __post_init__(self) -> None:
        super().__post_init__()
        inputs = (self.inputs,) if isinstance(self.inputs, str | Factor) else tuple(self.inputs)
        object.__setattr__(self, "inputs", inputs)
        object.__setattr__(self, "hidden", (self.hidden,) if isinstance(self.hidden, int) else tuple(self.hidden))
        if not isinstance(self.activation, str):
            object.__setattr__(self, "activation", tuple(self.activation))
        for holds, message in (
            (inputs and len(set(self.columns)) == len(inputs), "A network needs inputs, each named once."),
            (self.response not in self.columns, f"The response {self.response!r} cannot also be an input."),
            (self.scaling in ("standard", "minmax"), f"Scaling is 'standard' or 'minmax', not {self.scaling!r}."),
            (0 < self.held_out <= 0.5, f"`held_out` is a share above 0 and at most 0.5, not {self.held_out}."),
            (self.restarts in range(1, MOST_RESTARTS + 1), f"`restarts` is a whole number from 1 to {MOST_RESTARTS}."),
            (0 <= self.breast_height <= 3, f"Breast height is in metres, not {self.breast_height:g}."),
        ):
            if not holds:
                raise ModelError(message)
        self.architecture(len(inputs))

    def architecture(self, inputs: int) -> Architecture:
        activations = (self.activation,) * len(self.hidden) if isinstance(self.activation, str) else self.activation
        return Architecture(inputs, tuple(self.hidden), tuple(activations))

    def fit(self, trees: Trees, seed: int = 0) -> "NetworkFit":
        """Train on every row that has the response and its essential input. The same seed gives the same network."""
        from dendrofit.models.network_fit import Member, NetworkFit

        frame = as_frame(trees)
        observed = numbers(frame, self.response)
        rows = np.flatnonzero(np.isfinite([observed, *self.essential(frame).values()]).all(axis=0))
        if len(rows) < _FEWEST_ROWS:
            raise DataError(f"A network needs at least {_FEWEST_ROWS} measured rows, and there are {len(rows)}.")
        frame, observed = (frame.iloc[rows], observed[rows]) if len(rows) < len(frame) else (frame, observed)
        rng, plots = np.random.default_rng(seed), ranked(frame, ["plot"])
        order = content_order(frame, [*self.columns, self.response], plots)
        units, notes = self._units(plots, order)
        held = self._held_out(units, rng)

        encoding = Encoding.learn(self.inputs, frame, observed, np.asarray(~held.all(axis=0)), self.scaling)
        x, quantities, averaged = encoding.encode(frame)
        architecture, y = self.architecture(x.shape[1]), encoding.scaled(observed)
        shuffled = x[order], y[order]
        jobs = [(architecture, *shuffled, out[order], self, int(rng.integers(2**31))) for out in held]
        results = []
        for trained in Runner(len(jobs)).map(_train, jobs):
            results.append(trained)
            progress.report(f"Training networks ({len(results)} of {len(jobs)})")
        kept = [at for at, trained in enumerate(results) if not trained.diverged]
        if not kept:
            raise FitError(f"Training failed: {results[0].status}. Try a smaller learning rate, or another trainer.")

        means = np.array([encoding.unscaled(architecture.forward(results[at].weights, x)) for at in kept])
        errors, basis = _errors(observed, means, held[kept], units, plot_codes(frame) + 1)
        notes += [basis] * bool(basis)
        notes += [f"Restarts that diverged were left out ({len(results) - len(kept)})."] * (len(kept) < len(results))
        if count := np.count_nonzero(averaged):
            notes.append(f"Rows that lack an input, or have a rare level of it, take its average ({count:,}).")
        ranges = {
            name: (float(v.min()), float(v.max())) for name, v in (quantities | {self.response: observed}).items()
        }
        members = tuple(Member.of(results[at], float(encoding.scales[-1])) for at in kept)
        return NetworkFit(self, encoding, members, errors, ranges, len(rows), tuple(notes))

    def _units(self, plots: Ints, order: Ints) -> tuple[Ints, list[str]]:
        """What is held out together: a plot with all its visits or, with too few plots, a row."""
        count = len(np.unique(plots))
        if count >= 5:
            return np.unique(plots, return_inverse=True)[1], []
        note = f"With only {count} plots, single rows were held out, so errors in other plots may be larger."
        return np.argsort(order), [note] * (count > 1 and self.early_stopping)

    def _held_out(self, units: Ints, rng: np.random.Generator) -> Bools:
        """Restarts by rows. Each restart takes the next units of one shuffled list."""
        count = int(units.max()) + 1
        share = max(1, round(count * min(self.held_out, _MOST_HELD_OUT / len(units))))
        share = min(max(share, _ENOUGH_UNITS), max(1, round(count * self.held_out))) * self.early_stopping
        places = rng.permutation(count)[units]
        return np.array([(places - restart * share) % count < share for restart in range(self.restarts)])

    def __str__(self) -> str:
        activation = self.activation if isinstance(self.activation, str) else "-".join(self.activation)
        changed = (f"{x.name} {value}" for x in fields(Settings) if (value := getattr(self, x.name)) != x.default)
        parts = [f"network {'-'.join(map(str, self.hidden))} {activation} on {'+'.join(self.columns)}", *changed]
        return "; ".join(parts + [f"{self.restarts} restarts"] * (self.restarts > 1))


def _train(architecture: Architecture, x: Floats, y: Floats, held: Bools, settings: Settings, seed: int) -> Trained:
    return train(architecture, x[~held], y[~held], settings, seed, (x[held], y[held]) if held.any() else None)


def _errors(observed: Floats, means: Floats, held: Bools, units: Ints, plots: Ints) -> tuple[PlotErrors, str]:
    """The error model, from rows that the predicting network never trained on where there are enough; and a note."""
    seen, unseen = means.mean(axis=0), held.any(axis=0)
    if not unseen.any():
        note = "No rows were held out, so the intervals rest on training errors and are too narrow if it overfits."
        return PlotErrors.learn(observed, seen, plots), note
    honest = (means * held).sum(axis=0)[unseen] / held.sum(axis=0)[unseen]
    if unseen.all() or (unseen.sum() >= _ENOUGH_ROWS and len(np.unique(units[unseen])) >= _ENOUGH_UNITS):
        return PlotErrors.learn(observed[unseen], honest, plots[unseen]), ""
    inflation = max(1.0, float(np.mean((observed[unseen] - honest) ** 2) / np.mean((observed - seen) ** 2 + 1e-150)))
    note = "Few rows were held out, so the intervals rest on all rows' errors, scaled up to the held-out error."
    return PlotErrors.learn(observed, seen, plots, inflation), note
