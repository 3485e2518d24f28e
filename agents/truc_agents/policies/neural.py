"""A trained network as a policy. Playing needs NumPy alone, not torch."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from truc_agents.policies.slots import slot_actions
from truc_agents.policies.sparse.network import Inputs, SparseNetwork
from truc_env.engine.jit import compiled
from truc_env.engine.state import Array
from truc_env.rules import Rules
from truc_env.rules.constants import NONE
from truc_env.rules.kinds import action_count
from truc_env.views import Views
from truc_env.views.observation import as_bytes, layout

_HUGE = np.float32(1e30)


class NeuralPolicy:
    """A ReLU network from an observation to a logit for each of the seat's `choices`.

    `parameters` are weight[outputs, inputs] and bias in turn, as torch holds them.
    """

    thread_safe = True

    def __init__(self, rules: Rules, parameters: Sequence[Array]) -> None:
        self.rules, self.parameters = rules, [array.copy() for array in parameters]
        self.width, self.depth = len(parameters[0]), len(parameters) // 2 - 1
        self._network = SparseNetwork(_inputs(rules), parameters)

    def probabilities(self, views: Views) -> Array:
        options, free = slot_actions(views)
        logits = np.zeros(options.shape, np.float32)
        logits[free] = self._network.forward(as_bytes(views.records.take(free))).T
        table = np.zeros((len(views), action_count(self.rules)), np.float32)
        softmax(logits, options)
        _by_action(logits, options, table)
        return table


@functools.lru_cache(maxsize=256)
def _inputs(rules: Rules) -> Inputs:
    return Inputs.of(layout(rules).bounds)


@compiled
def softmax(logits: Array, options: Array) -> None:
    """Turn logits[row, place] into probabilities of the places that hold an option."""
    for row in range(len(logits)):
        top, total = -_HUGE, np.float32(0)
        for place in range(options.shape[1]):
            logit = logits[row, place]
            logits[row, place] = min(logit, _HUGE) if logit > -_HUGE else -_HUGE
            top = max(top, logits[row, place] if options[row, place] != NONE else top)
        for place in range(options.shape[1]):
            gap = logits[row, place] - top
            logits[row, place] = 0 if options[row, place] == NONE else math.exp(gap) if gap else 1
            total += logits[row, place]
        for place in range(options.shape[1]):
            logits[row, place] /= total


@compiled
def _by_action(by_place: Array, options: Array, table: Array) -> None:
    for row in range(len(options)):
        for place in range(options.shape[1]):
            if options[row, place] != NONE:
                table[row, options[row, place]] = by_place[row, place]
