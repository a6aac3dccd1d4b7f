"""The shape of a network, and the layout of its weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.checks import require_choice, require_count
from dendrofit.errors import ModelError
from dendrofit.networks import passes
from dendrofit.networks.activations import ACTIVATIONS, LINEAR, channels

MAX_INPUTS = 10_000
MAX_DEPTH = 50
MAX_WIDTH = 2_000
MAX_WEIGHTS = 2_000_000


@dataclass(frozen=True)
class Architecture:
    """A perceptron with an activation for each hidden layer, and one linear output.

    The weights are one flat vector. Saved files and exported code hold it, so its layout can never change:

    - layers follow each other from the first hidden one to the output;
    - each has its matrix, of shape (inputs to the layer, columns) in row-major order, then a bias for each column;
    - a layer's sums are `values @ matrix + bias`, with a column for each unit;
    - but a maxout layer has two: unit j is the larger of columns 2j and 2j + 1.
    """

    inputs: int
    hidden: tuple[int, ...]
    activations: tuple[str, ...]

    def __post_init__(self) -> None:
        require_count("The number of inputs", self.inputs, 1, MAX_INPUTS)
        require_count("The number of hidden layers", len(self.hidden), 1, MAX_DEPTH)
        if len(self.activations) != len(self.hidden):
            raise ModelError(
                f"Give one activation for each of the {len(self.hidden)} hidden layers, not {len(self.activations)}."
            )
        for units, activation in zip(self.hidden, self.activations, strict=True):
            require_count("A hidden layer's width", units, 1, MAX_WIDTH)
            require_choice("An activation", activation, ACTIVATIONS)
        if self.size > MAX_WEIGHTS:
            raise ModelError(
                f"This network has {self.size:,} weights; the limit is {MAX_WEIGHTS:,}. Use fewer or narrower layers."
            )

    @cached_property
    def plan(self) -> Ints:
        """The layers as the compiled passes read them."""
        rows, fan_in, offset = [], self.inputs, 0
        for units, activation in zip(self.hidden, self.activations, strict=True):
            columns = units * channels(activation)
            rows.append((fan_in, units, columns, ACTIVATIONS.index(activation), offset))
            fan_in, offset = units, offset + (fan_in + 1) * columns
        return np.array([*rows, (fan_in, 1, 1, LINEAR, offset)], dtype=np.int64)

    @property
    def size(self) -> int:
        """The number of weights, biases included."""
        return int(self.plan[-1, passes.OFFSET] + self.hidden[-1] + 1)

    def layers(self, weights: Floats) -> list[tuple[Floats, Floats]]:
        """Each layer's matrix and bias, as views of `weights`."""
        self._require_fitting(weights)
        blocks = (
            weights[offset : offset + (fan_in + 1) * columns].reshape(fan_in + 1, columns)
            for fan_in, _, columns, _, offset in self.plan.tolist()
        )
        return [(block[:-1], block[-1]) for block in blocks]

    def forward(self, weights: Floats, x: Floats) -> Floats:
        """The output for each row of x, which is (rows, inputs)."""
        self._require_fitting(weights)
        self.require_inputs(x)
        out = np.empty(len(x))
        net = passes.workspace(self.plan, weights, np.float64)
        passes.predict(net, np.require(x, np.float64, ["C", "W"]), np.arange(len(x)), out)
        return out

    def require_inputs(self, x: Floats) -> None:
        if x.shape[1:] != (self.inputs,):
            raise ModelError(f"This network takes rows of {self.inputs} inputs, not an array of shape {x.shape}.")

    def __str__(self) -> str:
        return f"{'-'.join(map(str, (self.inputs, *self.hidden, 1)))} ({', '.join(self.activations)})"

    def _require_fitting(self, weights: Floats) -> None:
        if weights.shape != (self.size,):
            raise ModelError(f"This network has {self.size:,} weights, not an array of shape {weights.shape}.")
