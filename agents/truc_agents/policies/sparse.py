"""A ReLU network on the CPU that does no work for zeros.

A trained network has a tenth to a fifth of its units on, and a thermometer input needs just one
row of running sums, so adding up the rows that count is several times faster than matrix products.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from truc_agents.policies.lanes import TERM, gather, inlined, padded, scatter
from truc_env.engine.jit import compiled_with, signed
from truc_env.engine.state import NONE, Array

# A byte of the input, and for each of its values the last column that it sets.
_CELL = np.dtype([("source", "u2"), ("column", "i2", 256)])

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

    @classmethod
    def zeros(cls, columns: int, width: int, depth: int, outputs: int) -> "_Weights":
        middle = (padded(depth - 1, width, width) for _ in range(2))
        rest = padded(depth, width), padded(outputs, width), np.zeros(outputs, np.float32)
        return cls(padded(columns, width), *middle, *rest)

    def parameters(self, width: int) -> list[Array]:
        """Views of these, shaped as torch's parameters."""
        weights = self.first[:, :width].T, *self.middle[..., :width], self.last[:, :width]
        layers = zip(weights, [*self.biases[:, :width], self.last_bias], strict=True)
        return [array for layer in layers for array in layer]


class SparseNetwork:
    """`parameters` are weight[outputs, inputs] and bias in turn, and are copied."""

    def __init__(self, inputs: Inputs, parameters: Sequence[Array]) -> None:
        self._inputs, (self._width, columns) = inputs, parameters[0].shape
        self._sizes = columns, self._width, len(parameters) // 2 - 1, len(parameters[-1])
        self._weights = _Weights.zeros(*self._sizes)
        self.load(parameters)

    def load(self, parameters: Sequence[Array]) -> None:
        weights, width = self._weights, self._width
        for ours, given in zip(weights.parameters(width), parameters, strict=True):
            ours[:] = given
        weights.middle_by_input[..., :width] = weights.middle[..., :width].swapaxes(1, 2)
        _run_sums(weights.first, self._inputs.continues, 1)

    def _terms(self) -> Array:
        return np.empty((2, max(len(self._inputs.cells) + 1, *self._weights.last.shape)), TERM)

    def forward(self, rows: Array, keep: bool = False) -> tuple[Array, Array]:
        """The outputs[output, row] for rows of bytes, and with `keep` what `backward` needs."""
        weights = self._weights
        hidden = np.empty((len(rows) if keep else 1, *weights.biases.shape), np.float32)
        outputs = np.empty((len(weights.last), len(rows)), np.float32)
        _forward(self._inputs.cells, weights, rows, hidden, outputs, self._terms())
        return outputs, hidden

    def backward(self, rows: Array, hidden: Array, slopes: Array) -> list[Array]:
        """The gradient of each parameter, given that of the outputs."""
        sums, deltas = _Weights.zeros(*self._sizes), padded(2, self._width)
        cells = self._inputs.cells
        _backward(cells, self._weights, rows, hidden, slopes, sums, deltas, self._terms())
        _run_sums(sums.first, self._inputs.continues, -1)
        return sums.parameters(self._width)


@inlined
def _add(total: Array, row: Array) -> None:
    for unit in range(len(total)):
        total[unit] += row[unit]


@_compiled
def _run_sums(matrix: Array, continues: Array, direction: int) -> None:
    for step in range(1, len(matrix)):
        column = step if direction > 0 else len(matrix) - step
        if continues[column]:
            to = column if direction > 0 else column - 1
            _add(matrix[to], matrix[to - direction])


@inlined
def _list_inputs(cells: Array, row: Array, terms: Array) -> int:
    count = np.uint64(0)
    for cell in range(len(cells)):
        column = cells[cell].column[np.uint8(row[cells[cell].source])]
        terms[count].row, terms[count].scale = column, 1
        count += np.uint64(column != NONE)
    return signed(count)


@_compiled
def _forward(
    cells: Array, weights: _Weights, rows: Array, hidden: Array, outputs: Array, terms: Array
) -> None:
    depth, width = weights.biases.shape
    for row in range(len(rows)):
        layers = hidden[min(row, len(hidden) - 1)]
        matrix, count = weights.first, _list_inputs(cells, rows[row], terms[0])
        for layer in range(depth):
            if layer:
                matrix = weights.middle_by_input[layer - 1]
            given, found = terms[layer & 1], terms[~layer & 1, : width * (layer < depth - 1)]
            count = gather(layers[layer], weights.biases[layer], matrix, given, count, None, found)
        units = layers[depth - 1]
        for output in range(len(outputs)):
            total = weights.last_bias[output]
            for unit in range(width):
                total += weights.last[output, unit] * units[unit]
            outputs[output, row] = total


@_compiled
def _backward(
    cells: Array,
    weights: _Weights,
    rows: Array,
    hidden: Array,
    slopes: Array,
    sums: _Weights,
    deltas: Array,
    terms: Array,
) -> None:
    delta, zeros = deltas[0], deltas[1]
    for row in range(len(rows)):
        given, found, count = terms[0], terms[1], 0
        for output in range(len(slopes)):
            given[count].row, given[count].scale = output, slopes[output, row]
            sums.last_bias[output] += slopes[output, row]
            count += slopes[output, row] != 0
        if not count:
            continue
        matrix, total = weights.last, sums.last
        for layer in range(len(weights.biases) - 1, -1, -1):
            units = hidden[row, layer]
            scatter(total, given, count, units)
            listed = found[: len(delta) * (layer > 0)]
            count = gather(delta, zeros, matrix, given, count, units, listed)
            _add(sums.biases[layer], delta)
            given, found = found, given
            if layer:
                matrix, total = weights.middle[layer - 1], sums.middle[layer - 1]
        scatter(sums.first, given, _list_inputs(cells, rows[row], given), delta)
