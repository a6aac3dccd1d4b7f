"""The specification of a multilayer perceptron, and its training on a table."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from dendrofit import progress
from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.checks import require_choice, require_count, seeded
from dendrofit.errors import DataError, FitError, ModelError
from dendrofit.inventory.table import Trees, content_order, plot_codes, ranked
from dendrofit.models.encoding import Encoding, Scaling
from dendrofit.models.examples import FEWEST_PLOTS, Examples, as_tuple, averaged_notes, check_columns, few_plots_notes
from dendrofit.models.mean_fit import MeanModel
from dendrofit.models.parts import Factor
from dendrofit.models.plot_errors import PlotErrors
from dendrofit.networks import Architecture, Settings, Trained, train
from dendrofit.parallel import Runner
from dendrofit.threads import one_thread
lazy from dendrofit.models.network_fit import Member, NetworkFit

MOST_RESTARTS = 100
STRUCTURE = ("inputs", "hidden", "activation", "response", "breast_height")  # the other fields are settings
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
        object.__setattr__(self, "inputs", as_tuple(self.inputs))
        object.__setattr__(self, "hidden", as_tuple(self.hidden))
        if not isinstance(self.activation, str):
            object.__setattr__(self, "activation", as_tuple(self.activation))
        check_columns(self)
        require_choice("scaling", self.scaling, ("standard", "minmax"))
        require_choice("early_stopping", self.early_stopping, (True, False))
        require_count("restarts", self.restarts, 1, MOST_RESTARTS)
        if not (isinstance(self.held_out, Real) and 0 < self.held_out <= 0.5):
            raise ModelError(f"held_out must be a share above 0 and at most 0.5, not {self.held_out!r}.")
        self.architecture(len(self.inputs))

    @property
    def changed_settings(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        settings = (x for x in fields(self) if x.name not in STRUCTURE)
        return {x.name: value for x in settings if (value := getattr(self, x.name)) != x.default}

    def architecture(self, inputs: int) -> Architecture:
        activations = (self.activation,) * len(self.hidden) if isinstance(self.activation, str) else self.activation
        return Architecture(inputs, tuple(self.hidden), tuple(activations))

    @one_thread()
    def fit(self, trees: Trees, seed: int = 0) -> NetworkFit:
        """Train on every row that has the response and its essential input. The same seed gives the same network."""
        examples, rng = Examples.of(self, trees), seeded(seed)
        frame, observed = examples.frame, examples.observed
        plots = ranked(frame, ["plot"])
        order = content_order(frame, [*self.columns, self.response], plots)
        units, notes = self._units(plots, order)
        held = self._held_out(units, rng)
        encoding, encoded = examples.encoded(np.asarray(~held.all(axis=0)), self.scaling)
        if not encoding.width:
            raise DataError(f"No input varies: only one value of {self.columns[0]!r} is common. Add another input.")
        architecture, shuffled = self.architecture(encoding.width), (encoded.x[order], encoding.scaled(observed[order]))

        jobs = [(architecture, encoding, *shuffled, out[order], self, int(rng.integers(2**31))) for out in held]
        results = []
        for trained in Runner(len(jobs)).map(_train, jobs):
            results.append(trained)
            progress.report(f"Training networks ({len(results)} of {len(jobs)})")
        kept = [at for at, trained in enumerate(results) if not trained.diverged]
        if not kept:
            raise FitError(f"Training failed: {results[0].status}. Try a smaller learning rate, or another trainer.")

        outputs = [encoding.apply(partial(architecture.forward, results[at].weights), encoded.x) for at in kept]
        means = encoding.unscaled(np.array(outputs))
        errors, basis = _errors(observed, means, held[kept], units, plot_codes(frame) + 1)
        notes += [basis] * bool(basis)
        notes += [f"Restarts that diverged were left out ({len(results) - len(kept)})."] * (len(kept) < len(results))
        notes += averaged_notes(encoded)
        members = tuple(Member.of(results[at], float(encoding.scales[-1])) for at in kept)
        return NetworkFit(self, encoding, members, errors, examples.ranges(encoded), len(frame), tuple(notes))

    def _units(self, plots: Ints, order: Ints) -> tuple[Ints, list[str]]:
        """What is held out together: a plot with all its visits or, with too few plots, a row."""
        distinct, units = np.unique(plots, return_inverse=True)
        if len(distinct) >= FEWEST_PLOTS:
            return units, []
        return np.argsort(order), few_plots_notes(len(distinct)) if self.early_stopping else []

    def _held_out(self, units: Ints, rng: np.random.Generator) -> Bools:
        """Restarts by rows. Each restart takes the next units of one shuffled list."""
        count = int(units.max()) + 1
        share = max(1, round(count * min(self.held_out, _MOST_HELD_OUT / len(units))))
        share = min(max(share, _ENOUGH_UNITS), max(1, round(count * self.held_out))) * self.early_stopping
        places = rng.permutation(count)[units]
        return np.array([(places - restart * share) % count < share for restart in range(self.restarts)])

    def __str__(self) -> str:
        activation = self.activation if isinstance(self.activation, str) else "-".join(self.activation)
        parts = [f"network {'-'.join(map(str, self.hidden))} {activation} on {'+'.join(self.columns)}"]
        parts += [f"{name} {value}" for name, value in self.changed_settings.items() if name != "restarts"]
        return "; ".join(parts + [f"{self.restarts} restarts"] * (self.restarts > 1))


def _train(
    architecture: Architecture, encoding: Encoding, x: Floats, y: Floats, held: Bools, settings: Settings, seed: int
) -> Trained:
    training, validation = ((encoding.expanded(x[rows], settings.precision), y[rows]) for rows in (~held, held))
    return train(architecture, *training, settings, seed, validation if held.any() else None)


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
