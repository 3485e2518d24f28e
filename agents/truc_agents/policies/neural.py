"""A trained network as a policy. Playing needs NumPy alone, not torch."""

import math
from collections.abc import Sequence

import numpy as np

from truc_agents.policies.choices import choices
from truc_env.engine.jit import compiled
from truc_env.engine.state import NONE, Array, action_count
from truc_env.observation import layout
from truc_env.rules import Rules
from truc_env.views import Views

_BLOCK = 512  # rows whose activations fit the processor's cache
_HUGE = np.float32(1e30)


class NeuralPolicy:
    """A ReLU network from an observation to a logit for each of the seat's `choices`.

    `layers` are (weight[outputs, inputs], bias) pairs, as torch holds them.
    """

    thread_safe = True

    def __init__(self, rules: Rules, layers: Sequence[tuple[Array, Array]]) -> None:
        self.rules = rules
        self.width, self.depth = len(layers[0][1]), len(layers) - 1
        self.layers = [(weight.T.copy(), bias.copy()) for weight, bias in layers]

    def probabilities(self, views: Views) -> Array:
        options, free = choices(views)
        logits = np.zeros(options.shape, np.float32)
        with np.errstate(over="ignore", invalid="ignore"):  # the softmax copes with both
            for start in range(0, len(free), _BLOCK):
                rows = free[start : start + _BLOCK]
                logits[rows] = self._forward(layout(self.rules).encode(views.records.take(rows)))
        table = np.zeros((len(views), action_count(self.rules)), np.float32)
        _softmax(logits, options, table)
        return table

    def _forward(self, signal: Array) -> Array:
        for weight, bias in self.layers[:-1]:
            signal = signal @ weight
            _activate(signal, bias)
        weight, bias = self.layers[-1]
        return signal @ weight + bias


@compiled
def _activate(signal: Array, bias: Array) -> None:
    for row in range(len(signal)):
        for unit in range(len(bias)):
            total = signal[row, unit] + bias[unit]
            signal[row, unit] = total if total > 0 else np.float32(0)


@compiled
def _softmax(logits: Array, options: Array, table: Array) -> None:
    for row in range(len(logits)):
        top, total = -_HUGE, np.float32(0)
        for place in range(options.shape[1]):
            if options[row, place] != NONE:
                logit = logits[row, place]
                logits[row, place] = min(logit, _HUGE) if logit > -_HUGE else -_HUGE
                top = max(top, logits[row, place])
        for place in range(options.shape[1]):
            if options[row, place] != NONE:
                gap = logits[row, place] - top
                logits[row, place] = math.exp(gap) if gap else 1
                total += logits[row, place]
        for place in range(options.shape[1]):
            if options[row, place] != NONE:
                table[row, options[row, place]] = logits[row, place] / total
