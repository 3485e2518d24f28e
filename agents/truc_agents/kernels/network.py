"""A ReLU network on the CPU that does no work for zeros.

A trained network has a tenth to a third of its units on, and a thermometer input needs just one
row of running sums, so adding up the rows that count is several times faster than matrix products.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from truc_agents.kernels.rows import (
    LANES,
    Terms,
    add_rows,
    dot,
    gate,
    gather,
    multiply,
    padded,
    scatter,
    transpose,
)
from truc_env.engine.jit import compiled_with
from truc_env.engine.state import Array
from truc_env.rules.constants import NONE

# A byte of the input, and for each of its values the last column that it sets.
_CELL = np.dtype([("source", "u2"), ("column", "i2", 256)])
_TILE = LANES  # rows, so that one word has a bit for each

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
        middle = padded(depth - 1, width, width), padded(depth - 1, width, width)
        rest = padded(depth, width), padded(outputs, width), np.zeros(outputs, np.float32)
        return cls(padded(columns, width), *middle, *rest)

    def parameters(self, width: int) -> list[Array]:
        """Views of these, shaped as torch's parameters."""
        weights = self.first[:, :width].T, *self.middle[..., :width], self.last[:, :width]
        layers = zip(weights, [*self.biases[:, :width], self.last_bias], strict=True)
        return [array for layer in layers for array in layer]


class _Tile(NamedTuple):
    """Room for the rows that go through each layer together."""

    units: Array  # [layer, row, unit], and two more layers for their gradients
    inputs: Terms
    bits: Array  # [word, row]: the units of one layer that are on


class SparseNetwork:
    """`parameters` are weight[outputs, inputs] and bias in turn, and are copied."""

    def __init__(self, inputs: Inputs, parameters: Sequence[Array]) -> None:
        self._inputs, (self._width, columns) = inputs, parameters[0].shape
        self._sizes = columns, self._width, len(parameters) // 2 - 1, len(parameters[-1])
        self._weights = weights = _Weights.zeros(*self._sizes)
        width = self._width
        for ours, given in zip(weights.parameters(width), parameters, strict=True):
            ours[:] = given
        weights.middle_by_input[..., :width] = weights.middle[..., :width].swapaxes(1, 2)
        _run_sums(weights.first, self._inputs.continues, 1)

    def _tile(self, rows: int) -> _Tile:
        rows, depth = min(rows, _TILE), len(self._weights.biases)
        bits = np.zeros((-(-self._width // LANES), _TILE), np.uint64)
        units = padded(depth + 2, rows, self._width)
        return _Tile(units, Terms.room(rows, len(self._inputs.cells)), bits)

    def forward(self, rows: Array) -> Array:
        """The outputs[output, row] for rows of bytes."""
        outputs = np.empty((len(self._weights.last), len(rows)), np.float32)
        at = np.arange(len(rows))
        _forward(self._inputs.cells, self._weights, rows, at, outputs, self._tile(len(at)))
        return outputs

    def backward(self, rows: Array, gradients: Array) -> list[Array]:
        """The gradient of each parameter, given that of the outputs.

        Rows with a gradient go forward again, which is nearly as fast as keeping all the units.
        """
        sums, at = _Weights.zeros(*self._sizes), np.flatnonzero(gradients.any(axis=0))
        given = rows, at, gradients.T.take(at, 0), padded(1, self._width)
        sum_gradients(self._inputs.cells, self._weights, *given, sums, self._tile(len(at)))
        _run_sums(sums.first, self._inputs.continues, -1)
        return sums.parameters(self._width)


@_compiled
def _run_sums(matrix: Array, continues: Array, direction: int) -> None:
    for step in range(1, len(matrix)):
        column = step if direction > 0 else len(matrix) - step
        if continues[column]:
            to = column if direction > 0 else column - 1
            add_rows(matrix[to], matrix[to - direction : to - direction + 1])


@_compiled
def _activate(cells: Array, weights: _Weights, rows: Array, at: Array, tile: _Tile) -> None:
    """Work out the units for the rows that `at` numbers."""
    for row in range(len(at)):
        given, terms, count = rows[np.uint64(at[row])], tile.inputs.rows[row], np.uint64(0)
        for cell in range(len(cells)):
            column = cells[cell].column[np.uint8(given[cells[cell].source])]
            terms[count] = column
            count += np.uint64(column != NONE)
        tile.inputs.counts[row] = count
    gather(tile.units[0][: len(at)], tile.bits, weights.biases[0], weights.first, tile.inputs)
    for layer in range(1, len(weights.biases)):
        units, bias = tile.units[layer][: len(at)], weights.biases[layer : layer + 1]
        multiply(units, bias, tile.units[layer - 1], tile.bits, weights.middle_by_input[layer - 1])
        gate(units, units, tile.bits)


@_compiled
def _forward(
    cells: Array, weights: _Weights, rows: Array, at: Array, outputs: Array, tile: _Tile
) -> None:
    units = tile.units[len(weights.biases) - 1]
    for first in range(0, len(rows), _TILE):
        _activate(cells, weights, rows, at[first : first + _TILE], tile)
        for row in range(min(_TILE, len(rows) - first)):
            for output in range(len(outputs)):
                total = dot(weights.last[output], units[row])
                outputs[output, first + row] = weights.last_bias[output] + total


@_compiled
def sum_gradients(
    cells: Array,
    weights: _Weights,
    rows: Array,
    at: Array,
    gradients: Array,
    zeros: Array,
    sums: _Weights,
    tile: _Tile,
) -> None:
    for first in range(0, len(at), _TILE):
        _activate(cells, weights, rows, at[first : first + _TILE], tile)
        count = min(_TILE, len(at) - first)
        above, bits = gradients[first : first + count], tile.bits[:1]
        for row in range(count):
            bits[0, row] = 0
            for output in range(len(sums.last)):
                bits[0, row] |= np.uint64(above[row, output] != 0) << np.uint64(output)
                sums.last_bias[output] += above[row, output]
        matrix, total = weights.last, sums.last
        for layer in range(len(weights.biases) - 1, -1, -1):
            units, deltas = tile.units[layer], tile.units[-1 - layer % 2][:count]
            multiply(deltas, zeros, above, bits, matrix)
            for word in range(len(bits)):
                for row in range(count, _TILE):
                    bits[word, row] = 0
                transpose(bits[word])
                span = slice(word * LANES, (word + 1) * LANES)
                multiply(total[span], total[span], above.T[span], bits[word : word + 1], units)
            gate(deltas, units, tile.bits)
            add_rows(sums.biases[layer], deltas)
            above, bits = deltas, tile.bits
            if layer:
                matrix, total = weights.middle[layer - 1], sums.middle[layer - 1]
        scatter(sums.first, tile.inputs, above)
