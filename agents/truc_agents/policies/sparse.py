"""A ReLU network on the CPU that does no work for zeros.

A trained network has a tenth to a fifth of its units on, and a thermometer input needs just one
row of running sums, so adding up the rows that count is several times faster than matrix products.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from truc_env.engine.jit import compiled_with, signed
from truc_env.engine.state import NONE, Array

# A byte of the input, and for each of its values the last column that it sets.
_CELL = np.dtype([("source", "u2"), ("column", "i2", 256)])
_GROUP = 4  # rows added in one pass over their sum

_compiled = compiled_with(_nrt=False, fastmath={"reassoc", "contract"})


class Inputs(NamedTuple):
    cells: Array
    continues: Array  # by column: it is set only when the one before it is

    @classmethod
    def of(cls, bounds: Array) -> "Inputs":
        """From the `bounds` of a `Layout`."""
        source, low, high = bounds
        values = np.arange(256, dtype=np.uint8).view(np.int8)[:, None]
        columns = np.where((low <= values) & (values <= high), np.arange(len(source)), NONE)
        cells = [(place, columns[:, source == place].max(axis=1)) for place in np.unique(source)]
        continues = (source[1:] == source[:-1]) & (high[:-1] >= low[1:])
        return cls(np.array(cells, _CELL), np.append(False, continues))


class _Weights(NamedTuple):
    first: Array  # [column, unit], summed along each thermometer
    middle: Array  # [layer, output, input]
    middle_by_input: Array
    biases: Array  # [layer, unit]
    last: Array  # [output, unit]
    last_bias: Array


class SparseNetwork:
    """`parameters` are weight[outputs, inputs] and bias in turn, and are copied."""

    def __init__(self, inputs: Inputs, parameters: Sequence[Array]) -> None:
        first, *middle, last = parameters[::2]
        stacked = np.array(middle, np.float32).reshape(-1, len(first), len(first))
        self._inputs = inputs
        self._weights = _Weights(
            first.T.copy(),
            stacked,
            stacked.swapaxes(1, 2).copy(),
            np.array(parameters[1:-2:2]),
            last.copy(),
            parameters[-1].copy(),
        )
        _run_sums(self._weights.first, inputs.continues, 1)

    def _scratch(self) -> tuple[Array, Array]:
        room = max(len(self._inputs.cells), *self._weights.last.shape) + _GROUP
        return np.zeros(room, np.uint32), np.zeros(room, np.float32)

    def forward(self, rows: Array, keep: bool = False) -> tuple[Array, Array]:
        """The outputs for rows of bytes, and with `keep` the activations that `backward` needs."""
        weights = self._weights
        hidden = np.empty((len(rows) if keep else 1, *weights.biases.shape), np.float32)
        outputs = np.empty((len(rows), len(weights.last)), np.float32)
        _forward(self._inputs.cells, weights, rows, hidden, outputs, *self._scratch())
        return outputs, hidden

    def backward(self, rows: Array, hidden: Array, slopes: Array) -> list[Array]:
        """The gradient of each parameter, given that of the outputs."""
        sums = _Weights(*map(np.zeros_like, self._weights))
        deltas = np.empty_like(self._weights.biases)
        _backward(
            self._inputs.cells, self._weights, rows, hidden, slopes, sums, deltas, *self._scratch()
        )
        _run_sums(sums.first, self._inputs.continues, -1)
        layers = zip(
            [sums.first.T, *sums.middle, sums.last], [*sums.biases, sums.last_bias], strict=True
        )
        return [array for layer in layers for array in layer]


@_compiled
def _run_sums(matrix: Array, continues: Array, direction: int) -> None:
    for step in range(1, len(matrix)):
        column = step if direction > 0 else len(matrix) - step
        if continues[column]:
            to = column if direction > 0 else column - 1
            _add(matrix[to], np.float32(1), matrix[to - direction])


@_compiled
def _add(total: Array, scale: np.float32, row: Array) -> None:
    for unit in range(len(total)):
        total[unit] += scale * row[unit]


@_compiled
def _list_inputs(cells: Array, row: Array, index: Array, scale: Array) -> int:
    count = np.uint64(0)
    for cell in cells:
        column = cell.column[np.uint8(row[cell.source])]
        index[count], scale[count] = max(column, 0), 1
        count += np.uint64(column != NONE)
    return signed(count)


@_compiled
def _list_nonzero(values: Array, index: Array, scale: Array) -> int:
    count = np.uint64(0)
    for unit in range(len(values)):
        index[count], scale[count] = unit, values[unit]
        count += np.uint64(values[unit] != 0)
    return signed(count)


@_compiled
def _add_rows(total: Array, matrix: Array, index: Array, scale: Array, count: int) -> None:
    for spare in range(count, count + _GROUP - 1):
        index[spare], scale[spare] = 0, 0
    for at in range(0, count, _GROUP):
        a, b, c, d = index[at], index[at + 1], index[at + 2], index[at + 3]
        p, q, r, s = scale[at], scale[at + 1], scale[at + 2], scale[at + 3]
        for u in range(len(total)):
            total[u] += p * matrix[a, u] + q * matrix[b, u] + r * matrix[c, u] + s * matrix[d, u]


@_compiled
def _forward(
    cells: Array,
    weights: _Weights,
    rows: Array,
    hidden: Array,
    outputs: Array,
    index: Array,
    scale: Array,
) -> None:
    depth, width = weights.biases.shape
    for row in range(len(rows)):
        layers = hidden[min(row, len(hidden) - 1)]
        for layer in range(depth):
            units = layers[layer]
            for unit in range(width):
                units[unit] = weights.biases[layer, unit]
            if layer == 0:
                matrix, count = weights.first, _list_inputs(cells, rows[row], index, scale)
            else:
                matrix = weights.middle_by_input[layer - 1]
                count = _list_nonzero(layers[layer - 1], index, scale)
            _add_rows(units, matrix, index, scale, count)
            for unit in range(width):
                units[unit] = units[unit] if units[unit] > 0 else np.float32(0)
        units = layers[depth - 1]
        for output in range(outputs.shape[1]):
            total = weights.last_bias[output]
            for unit in range(width):
                total += weights.last[output, unit] * units[unit]
            outputs[row, output] = total


@_compiled
def _backward(
    cells: Array,
    weights: _Weights,
    rows: Array,
    hidden: Array,
    slopes: Array,
    sums: _Weights,
    deltas: Array,
    index: Array,
    scale: Array,
) -> None:
    depth, width = weights.biases.shape
    for row in range(len(rows)):
        above, matrix, total, bias = slopes[row], weights.last, sums.last, sums.last_bias
        for layer in range(depth - 1, -1, -1):
            units, delta = hidden[row, layer], deltas[layer]
            count = _list_nonzero(above, index, scale)
            for at in range(count):
                _add(total[index[at]], scale[at], units)
                bias[index[at]] += scale[at]
            for unit in range(width):
                delta[unit] = 0
            _add_rows(delta, matrix, index, scale, count)
            for unit in range(width):
                delta[unit] = delta[unit] if units[unit] > 0 else np.float32(0)
            above, bias = delta, sums.biases[layer]
            if layer:
                matrix, total = weights.middle[layer - 1], sums.middle[layer - 1]
        _add(bias, np.float32(1), above)
        for at in range(_list_inputs(cells, rows[row], index, scale)):
            _add(sums.first[index[at]], np.float32(1), above)
