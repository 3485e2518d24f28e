"""The decisions that an algorithm learns from."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from truc_agents.policies.networks.accelerator import Runner
from truc_agents.training.encoder import Encoder
from truc_env.engine.jit import compiled
from truc_env.engine.state import Array
from truc_env.errors import TrucError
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
    hand: Array

    @classmethod
    def of(cls, rows: Array, slots: Array, hand: Array | None = None) -> "Columns":
        """Decisions that stand alone, with nothing known of how they were played."""
        zeros = np.zeros(len(rows), np.float32)
        unplayed = np.zeros(slots.shape, np.float32), np.zeros(len(rows), np.int64)
        hand = np.full(len(rows), NONE) if hand is None else hand
        return cls(rows, slots, *unplayed, zeros, zeros, hand)


@dataclass(frozen=True, eq=False)
class Batch:
    """Decisions, hand by hand and in order. Tensors have a row each, and are on the device.

    A network's outputs are slots: fold, accept, raise, the held cards from weak to strong, and
    where the rules have them those cards face down, the envit's calls and the gestures.

    `notes` are further tensors by name, which stay with their rows in a split or a memory.
    `batch[rows]` picks some rows, which keep their `returns`.
    """

    _columns: Columns
    _encoder: Encoder
    _runner: Runner
    notes: Mapping[str, Tensor] = field(default_factory=dict)
    _lacks: tuple[str, ...] = ()  # what is not known of these decisions

    def __len__(self) -> int:
        return len(self._columns.taken)

    def __getitem__(self, which: slice | Tensor) -> "Batch":
        """A slice, or the rows that a tensor picks. Where that cuts a hand, its returns stay."""
        at = which if isinstance(which, slice) else which.cpu().numpy()
        columns = Columns(*(column[at] for column in self._columns))
        cut = columns.follows != 0
        if isinstance(which, slice) and which.step in (None, 1):
            cut[:-1] = False
        if cut.any():
            rewards = np.where(cut, self.returns.cpu().numpy()[at], columns.rewards)
            columns = columns._replace(rewards=rewards, follows=columns.follows * ~cut)
        return replace(self, _columns=columns, notes={n: v[which] for n, v in self.notes.items()})

    def noting(self, **notes: Tensor) -> "Batch":
        """The same batch, with more notes."""
        return replace(self, notes={**self.notes, **notes})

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
        self._require("probabilities")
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

    @cached_property
    def hand(self) -> Tensor:
        """int64[n]: a number that the rows of one hand share, and no other hand of the update."""
        self._require("hand")
        return torch.tensor(self._columns.hand, device=self._runner.device)

    @cached_property
    def seat(self) -> Tensor:
        """int64[n]: the mover's, counted from the hand's leader. Even and odd ones are sides."""
        seats = -self.views.leader % self._encoder.rules.players
        return torch.from_numpy(seats).to(self._runner.device)

    @property
    def actions(self) -> Array:
        """The environment's action for each slot that was taken."""
        return self._columns.slots[np.arange(len(self)), self._columns.taken].astype(np.int64)

    @cached_property
    def returns(self) -> Tensor:
        """float32[n]: all that the mover's side got from each decision to the end of the hand."""
        nothing = torch.zeros(len(self))
        return self.lambda_returns(nothing, nothing, 1.0)

    @cached_property
    def next_turn(self) -> Tensor:
        """int64[n]: how many rows later the same seat decides again, or 0 if it never does."""
        waits = np.zeros(len(self), np.int64)
        _next_turns(self.views.records["leader"].copy(), self._columns.follows, waits)
        return torch.from_numpy(waits).to(self._runner.device)

    def lambda_returns(self, expected: Tensor, value_taken: Tensor, trace: float) -> Tensor:
        """Expected-SARSA lambda-returns with control variates (Sutton and Barto, 2018, 12.9).

        `expected` is a critic's value of each decision, and `value_taken` that of the slot taken.
        """
        self._require("returns")
        targets = np.empty(len(self), np.float32)
        means, taken = (value.detach().float().cpu().numpy() for value in (expected, value_taken))
        _lambda_returns(self._columns.rewards, self._columns.follows, means, taken, trace, targets)
        return torch.from_numpy(targets).to(self._runner.device)

    def log_policy(self, logits: Tensor) -> Tensor:
        """The log-softmax of logits[n, outputs], over the slots that hold an action."""
        return (logits.T + self._bars).log_softmax(0).T

    def in_slots(self, table: Array) -> Tensor:
        """float32[n, outputs] from a table[n, actions], such as an agent's probabilities."""
        slots = self._columns.slots.clip(0).astype(np.intp)
        return self._by_slot(np.take_along_axis(np.asarray(table), slots, 1)) * self.mask

    def split(self, parts: int) -> list["Batch"]:
        """Minibatches of whole hands, which are already in random order."""
        cuts = [round(len(self) * part / parts) for part in range(parts + 1)]
        for n in range(1, parts):
            while cuts[n] and self._columns.follows[cuts[n] - 1]:
                cuts[n] -= 1
        return [self[start:stop] for start, stop in itertools.pairwise(cuts)]

    def join(self, *others: "Batch") -> "Batch":
        """These batches as one. A piece of each comes in turn, so a minibatch has some of all."""
        turns = zip(*(batch.split(_PIECES) for batch in (self, *others)), strict=True)
        pieces = [piece for turn in turns for piece in turn]
        columns = map(np.concatenate, zip(*(piece._columns for piece in pieces), strict=True))
        notes = {name: torch.cat([piece.notes[name] for piece in pieces]) for name in self.notes}
        return replace(self, _columns=Columns(*columns), notes=notes)

    def _require(self, name: str) -> None:
        if name in self._lacks:
            raise TrucError(
                f"a batch from a memory or a traversal has no {name}. Keep what you need in notes."
            )

    @cached_property
    def _bars(self) -> Tensor:
        return (1 - self.mask.T) * _BARRED

    def _by_slot(self, array: Array) -> Tensor:
        """With each slot's column in one piece, torch's sums over a few slots are far faster."""
        return torch.from_numpy(array.T.copy().astype(np.float32)).to(self._runner.device).T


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


@compiled
def _next_turns(seats: Array, follows: Array, waits: Array) -> None:
    for now in range(len(seats)):
        later = now
        while follows[later] and not waits[now]:
            later += 1
            waits[now] = (later - now) * (seats[later] == seats[now])
