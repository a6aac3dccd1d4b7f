"""The forward and backward passes that serve every trainer, in either precision and a block of rows at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from dendrofit.arrays import Ints, Reals
from dendrofit.compiled import inner, kernel, pasted_kernel
from dendrofit.networks.activations import activate, differentiate
from dendrofit.networks.product import SLACK, multiply, padded

BLOCK = 64  # rows: few enough for a layer's values to stay in the processor's cache
FAN_IN, UNITS, COLUMNS, KIND, OFFSET = range(5)


class Workspace(NamedTuple):
    """A network's weights and all the memory that its passes need."""

    plan: Ints  # for each layer: FAN_IN, UNITS, COLUMNS of its matrix, KIND of activation, OFFSET of its weights
    weights: Reals
    gradient: Reals
    values: Reals  # for each layer, its inputs: rows by FAN_IN
    sums: Reals  # for each layer, rows by COLUMNS: weighted sums going forward, then derivatives with respect to them
    spare: Reals  # as long as the weights
    zeros: Reals


def workspace(plan: Ints, weights: Reals, dtype: DTypeLike) -> Workspace:
    size, widest = len(weights), int(plan[:, [FAN_IN, COLUMNS]].max())
    values, sums = np.zeros((2, len(plan) + 1, BLOCK * widest + SLACK), dtype)
    net = Workspace(
        plan, padded(size, dtype), padded(size, dtype), values, sums, padded(size, dtype), padded(size + 1, dtype)
    )
    net.weights[:] = weights
    return net


@inner
def _forward(net: Workspace, x: Reals, chosen: Ints) -> None:
    """Leave the outputs for at most BLOCK `chosen` rows of x in the last layer's sums."""
    plan, rows, inputs = net.plan, len(chosen), x.shape[1]
    for row in range(rows):
        for column in range(inputs):
            net.values[0, row * inputs + column] = x[chosen[row], column]
    for layer in range(len(plan)):
        fan_in, columns, sums = plan[layer, FAN_IN], plan[layer, COLUMNS], net.sums[layer]
        matrix = net.weights[plan[layer, OFFSET] :]
        multiply(sums, matrix[fan_in * columns :], net.values[layer], matrix, rows, fan_in, columns, fan_in, 1)
        activate(plan[layer, KIND], sums, net.values[layer + 1], rows * plan[layer, UNITS])


@inner
def _backward(net: Workspace, rows: int) -> None:
    """Carry the derivatives that have replaced the outputs back to every layer's sums."""
    plan, transposed, upstream = net.plan, net.spare, net.sums[len(net.plan)]
    for layer in range(len(plan) - 1, 0, -1):
        fan_in, columns = plan[layer, FAN_IN], plan[layer, COLUMNS]
        matrix = net.weights[plan[layer, OFFSET] :]
        if rows == 1:  # a lone row is also a column, which spares transposing the matrix
            for i in range(fan_in):
                total = net.zeros[0]
                for j in range(columns):
                    total += matrix[np.uint64(i * columns + j)] * net.sums[layer, j]
                upstream[i] = total
        else:
            for j in range(columns):
                for i in range(fan_in):
                    transposed[np.uint64(j * fan_in + i)] = matrix[np.uint64(i * columns + j)]
            multiply(upstream, net.zeros, net.sums[layer], transposed, rows, columns, fan_in, columns, 1)
        differentiate(plan[layer - 1, KIND], net.sums[layer - 1], net.values[layer], upstream, rows * fan_in)


@inner
def _collect(net: Workspace, first: int, rows: int, out: Reals) -> None:
    """The derivatives with respect to the weights, summed over `rows` rows of the block from `first`."""
    plan, one = net.plan, net.values[len(net.plan)]
    one[0] = 1  # the input of every bias
    for layer in range(len(plan)):
        fan_in, columns = plan[layer, FAN_IN], plan[layer, COLUMNS]
        matrix, slopes = out[plan[layer, OFFSET] :], net.sums[layer][first * columns :]
        multiply(matrix, net.zeros, net.values[layer][first * fan_in :], slopes, fan_in, rows, columns, 1, fan_in)
        multiply(matrix[fan_in * columns :], net.zeros, one, slopes, 1, rows, columns, 0, 0)


@kernel
def predict(net: Workspace, x: Reals, chosen: Ints, out: Reals) -> None:
    outputs = net.sums[len(net.plan) - 1]
    for first in range(0, len(chosen), BLOCK):
        block = chosen[first : first + BLOCK]
        _forward(net, x, block)
        for row in range(len(block)):
            out[first + row] = outputs[row]


@kernel
def squared_errors(net: Workspace, x: Reals, y: Reals, chosen: Ints) -> float:
    outputs, squares = net.sums[len(net.plan) - 1], 0.0
    for first in range(0, len(chosen), BLOCK):
        block = chosen[first : first + BLOCK]
        _forward(net, x, block)
        for row in range(len(block)):
            error = outputs[row] - y[block[row]]
            squares += error * error
    return squares


@kernel  # Pasted into its caller, it would compile sooner, but take a third longer on a batch of one row.
def backpropagate(net: Workspace, x: Reals, y: Reals, chosen: Ints) -> float:
    """Set the gradient of half the mean squared error of the `chosen` rows; return their sum of squared errors."""
    outputs, squares = net.sums[len(net.plan) - 1], 0.0
    share = y.dtype.type(1 / len(chosen))
    for first in range(0, len(chosen), BLOCK):
        block = chosen[first : first + BLOCK]
        _forward(net, x, block)
        for row in range(len(block)):
            error = outputs[row] - y[block[row]]
            squares += error * error
            outputs[row] = error * share
        _backward(net, len(block))
        _collect(net, 0, len(block), net.spare if first else net.gradient)
        if first:
            for i in range(len(net.gradient)):
                net.gradient[i] += net.spare[i]
    return squares


@pasted_kernel
def linearise(net: Workspace, x: Reals, y: Reals, chosen: Ints, out: Reals) -> None:
    """Fill padded `out` with a line for each of at most BLOCK rows: its output's gradient, then its error."""
    size, rows = len(net.weights), len(chosen)
    outputs, errors = net.sums[len(net.plan) - 1], net.values[len(net.plan)][1:]
    _forward(net, x, chosen)
    for row in range(rows):
        errors[row] = outputs[row] - y[chosen[row]]
        outputs[row] = 1
    _backward(net, rows)
    for row in range(rows):
        line = out[row * (size + 1) :]
        _collect(net, row, 1, line)
        line[size] = errors[row]
