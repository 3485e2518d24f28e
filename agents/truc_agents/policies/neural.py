"""A trained network as a policy. The built-in MLP needs NumPy alone, not torch."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from truc_agents.kernels.network import Inputs, SparseNetwork
from truc_agents.policies.abstraction import at_opening_score
from truc_agents.policies.blunders import Field, at_match_point, blunders
from truc_agents.policies.checkpoint import Checkpoint
from truc_agents.policies.slots import folds_idly, slot_actions
from truc_env.engine.jit import compiled
from truc_env.engine.state import Array
from truc_env.rules import Rules
from truc_env.rules.actions import action_count
from truc_env.rules.constants import NONE
from truc_env.views import Views
from truc_env.views.observation import as_bytes, layout

_HUGE = np.float32(1e30)


class NetworkPolicy:
    """A network from an observation to a logit for each of the seat's slots.

    `checkpoint` is the one that it was loaded from, if any, without the state of its training.
    One that was trained for the `episode` "hand" has seen only 0-0, and is shown no other score.
    One that is `guarded` makes no `blunders`, unless it is playing such a hand for its points.
    """

    thread_safe = True

    def __init__(self, rules: Rules, episode: str) -> None:
        self.rules, self.episode = rules, episode
        self.checkpoint: Checkpoint | None = None
        self.folds_idly = folds_idly(rules)

    @property
    def guarded(self) -> bool:
        return self.checkpoint is None or self.checkpoint.model.guarded

    def logits(self, records: Array) -> Array:
        """float32[n, slots] for some views."""
        raise NotImplementedError

    def probabilities(self, views: Views) -> Array:
        actions, free = slot_actions(views)
        logits = np.zeros(actions.shape, np.float32)
        shown = at_opening_score(views) if self.episode == "hand" and views.score.any() else views
        logits[free] = self.logits(shown.records.take(free))
        if self.guarded:
            self._guard(views, free, logits)
        table = np.zeros((len(views), action_count(self.rules)), np.float32)
        softmax(logits, actions)
        _by_action(logits, actions, table)
        return table

    def _guard(self, views: Views, rows: Array, logits: Array) -> None:
        def fields(records: Array) -> Field:
            return functools.partial(layout(self.rules).cells, records)

        due = at_match_point(fields(views.records))
        rows = rows[(due & views.score.any(1) if self.episode == "hand" else due)[rows]]
        if len(rows):
            barred = blunders(self.rules, fields(views[rows].records), np)
            logits[rows] = np.where(barred, -_HUGE, np.maximum(logits[rows], -_HUGE / 2))


class MlpPolicy(NetworkPolicy):
    """A ReLU network. `parameters` are weight[outputs, inputs] and bias in turn, as in torch."""

    def __init__(self, rules: Rules, parameters: Sequence[Array], episode: str = "match") -> None:
        super().__init__(rules, episode)
        self.parameters = [array.copy() for array in parameters]
        self._network = SparseNetwork(_inputs(rules), parameters)

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "MlpPolicy":
        weights, layers = checkpoint.group("policy"), range(checkpoint.model.depth + 1)
        parameters = [weights[f"{n}.{part}"] for n in layers for part in ("weight", "bias")]
        policy = cls(checkpoint.rules, parameters, checkpoint.episode)
        policy.checkpoint = checkpoint
        return policy

    def rests_on(self) -> object:
        return self.parameters, self.episode, self.guarded

    def logits(self, records: Array) -> Array:
        return self._network.forward(as_bytes(records)).T


@functools.lru_cache(maxsize=256)
def _inputs(rules: Rules) -> Inputs:
    return Inputs.of(layout(rules).bounds)


@compiled
def softmax(logits: Array, actions: Array) -> None:
    """Turn logits[row, slot] into probabilities of the slots that hold an action."""
    for row in range(len(logits)):
        top, total = -_HUGE, np.float32(0)
        for slot in range(actions.shape[1]):
            logit = logits[row, slot]
            logits[row, slot] = min(logit, _HUGE) if logit > -_HUGE else -_HUGE
            top = max(top, logits[row, slot] if actions[row, slot] != NONE else top)
        for slot in range(actions.shape[1]):
            gap = logits[row, slot] - top
            logits[row, slot] = 0 if actions[row, slot] == NONE else math.exp(gap) if gap else 1
            total += logits[row, slot]
        for slot in range(actions.shape[1]):
            logits[row, slot] /= total


@compiled
def _by_action(by_slot: Array, actions: Array, table: Array) -> None:
    for row in range(len(actions)):
        for slot in range(actions.shape[1]):
            if actions[row, slot] != NONE:
                table[row, actions[row, slot]] = by_slot[row, slot]
