"""The decisions that an algorithm learns from."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from truc_agents.training.encoder import Encoder
from truc_agents.training.networks.accelerator import Runner
from truc_env.engine.jit import compiled
from truc_env.engine.state import Array
from truc_env.rules.constants import NONE
from truc_env.views import Views

_BARRED = -1e9  # the logit of a slot that holds no action
_PIECES = 8


class Columns(NamedTuple):
    rows: Array  # of the Encoder
    slots: Array  # int8[n, outputs]: the action in each slot, or NONE
    probabilities: Array
    taken: Array
    rewards: Array  # float32[n]: what the mover got, up to the decision that follows
    # float32[n]: 1 if the next row goes on with this one for the same side, -1 if for the other
    # side, whose gain is this side's loss, and 0 if this one is the last.
    follows: Array


@dataclass(frozen=True, eq=False)
class Batch:
    """Decisions, hand by hand and in order. Tensors have a row each, and are on the device.

    A network's outputs are slots: fold, accept, raise, the held cards from weak to strong, and
    where the rules have them those cards face down, the envit's calls and the gestures.
    """

    _columns: Columns
    _encoder: Encoder
    _runner: Runner

    def __len__(self) -> int:
        return len(self._columns.taken)

    @cached_property
    def observations(self) -> Tensor:
        """float32[n, inputs]"""
        return self._runner.inputs(self._columns.rows)

    @cached_property
    def views(self) -> Views:
        return self._encoder.views(self._columns.rows)

    @cached_property
    def mask(self) -> Tensor:
        """float32[n, outputs]: 1 for each slot that holds an action."""
        return self._by_slot(self._columns.slots != NONE)

    @cached_property
    def probabilities(self) -> Tensor:
        """float32[n, outputs]: each slot's, when the hand was played."""
        return self._by_slot(self._columns.probabilities)

    @cached_property
    def taken(self) -> Tensor:
        """int64[n, 1]: the slot that was taken, ready for `gather(1, batch.taken)`."""
        return torch.tensor(self._columns.taken[:, None], device=self._runner.device)

    @cached_property
    def sparring(self) -> Tensor:
        """bool[n, 1]: whether the mover's side only spars, in a run with `sparring`."""
        spars = self._encoder.spars(self._columns.rows)
        return torch.tensor(spars[:, None], device=self._runner.device)

    @property
    def actions(self) -> Array:
        """The environment's action for each slot that was taken."""
        return self._columns.slots[np.arange(len(self)), self._columns.taken].astype(np.int64)

    @cached_property
    def returns(self) -> Tensor:
        """float32[n]: all that the mover's side got from each decision to the end of the hand."""
        nothing = torch.zeros(len(self))
        return self.lambda_returns(nothing, nothing, 1.0)

    def lambda_returns(self, expected: Tensor, value_taken: Tensor, trace: float) -> Tensor:
        """Expected-SARSA lambda-returns with control variates (Sutton and Barto, 2018, 12.9).

        `expected` is a critic's value of each decision, and `value_taken` that of the slot taken.
        """
        targets = np.empty(len(self), np.float32)
        means, taken = (value.detach().float().cpu().numpy() for value in (expected, value_taken))
        _lambda_returns(self._columns.rewards, self._columns.follows, means, taken, trace, targets)
        return torch.from_numpy(targets).to(self._runner.device)

    def log_policy(self, logits: Tensor) -> Tensor:
        """The log-softmax of logits[n, outputs], over the slots that hold an action."""
        return (logits.T + (1 - self.mask.T) * _BARRED).log_softmax(0).T

    def split(self, parts: int) -> list["Batch"]:
        """Minibatches of whole hands, which are already in random order."""
        cuts = [round(len(self) * part / parts) for part in range(parts + 1)]
        for n in range(1, parts):
            while cuts[n] and self._columns.follows[cuts[n] - 1]:
                cuts[n] -= 1
        spans = (slice(*span) for span in itertools.pairwise(cuts))
        return [self._of([column[span] for column in self._columns]) for span in spans]

    def join(self, *others: "Batch") -> "Batch":
        """These batches as one. A piece of each comes in turn, so a minibatch has some of all."""
        pieces = zip(*(batch.split(_PIECES) for batch in (self, *others)), strict=True)
        columns = zip(*(piece._columns for turn in pieces for piece in turn), strict=True)
        return self._of([np.concatenate(column) for column in columns])

    def _of(self, columns: Sequence[Array]) -> "Batch":
        return Batch(Columns(*columns), self._encoder, self._runner)

    def _by_slot(self, array: Array) -> Tensor:
        """With each slot's column in one piece, torch's sums over a few slots are far faster."""
        return torch.from_numpy(np.array(array.T, np.float32, order="C")).to(self._runner.device).T


@compiled
def _lambda_returns(
    rewards: Array,
    follows: Array,
    expected: Array,
    value_taken: Array,
    trace: float,
    targets: Array,
) -> None:
    later = 0.0
    for now in range(len(rewards) - 1, -1, -1):
        targets[now] = rewards[now] + follows[now] * later
        later = expected[now] + trace * (targets[now] - value_taken[now])
