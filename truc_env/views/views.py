"""What a policy is given: some seats' views, as tensors and as named fields."""

from __future__ import annotations

from typing import Any

import numpy as np

from truc_env.engine import arrays
from truc_env.engine.state import TABLE, VIEW, Array, most_moves, ruleset
from truc_env.errors import TrucError, suggest
from truc_env.rules import Rules, RulesLike
from truc_env.rules.actions import action_count
from truc_env.rules.constants import HAND, NONE
from truc_env.views.observation import layout

_BLOCK = np.dtype(f"V{VIEW.itemsize}")  # a whole record, which NumPy would copy field by field


class Views:
    """Information sets: all that some seats know, and nothing else. The viewer is seat 0.

    Each field that `truc rules` lists is an attribute, with a row a view and -1 for "none":
    `views.hand`, `views.played`, `views.score`. Indexing selects views.
    """

    def __init__(
        self,
        rules: Rules,
        records: Array,
        observation: Array | None = None,
        mask: Array | None = None,
        compact_observation: Array | None = None,
    ) -> None:
        self.rules = rules
        self.records = records
        self._observation, self._mask, self._compact = observation, mask, compact_observation
        self._original_observation: Array | None = None

    def __copy__(self) -> Views:
        """Views that can be written to without changing these."""
        mask = None if self._mask is None else self._mask.copy()
        copied = Views(self.rules, self.records.view(_BLOCK).copy().view(VIEW), None, mask)
        # It is by far the largest part, so it is copied only if it is read.
        copied._original_observation = self._observation
        return copied

    @classmethod
    def from_observation(cls, observation: Any, rules: RulesLike) -> Views:
        """Decode one observation, or a row of them each."""
        rules = Rules.load(rules)
        views = cls(rules, layout(rules).decode(np.atleast_2d(observation)))
        held = (views.hand != NONE) == (np.arange(HAND) < HAND - views.trick[:, None])
        ready = held.all(axis=1) | (views.asked != 0) | (views.waiting == 1)
        if (views.trick == NONE).any() or not ready.all():
            raise TrucError("this is not an observation of these rules: no hand looks like it.")
        return views

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, rows: Any) -> Views:
        return Views(self.rules, np.ascontiguousarray(self.records.view(_BLOCK)[rows]).view(VIEW))

    def __getattr__(self, name: str) -> Array:
        fields = VIEW.names or ()
        if name not in fields:
            raise AttributeError(f'views have no field "{name}". {suggest(name, fields)}')
        return layout(self.rules).cells(self.records, name).astype(np.int64)

    @property
    def observation(self) -> Array:
        """float32[n, d]: the views as zeros and ones."""
        if self._observation is None:
            known = self._original_observation
            self._observation = (
                layout(self.rules).encode(self.records) if known is None else known.copy()
            )
        return self._observation

    @property
    def compact_observation(self) -> Array:
        """int8[n, d]: the same zeros and ones, in a quarter of the memory."""
        if self._compact is None:
            self._compact = layout(self.rules).encode(self.records, np.int8)
        return self._compact

    @property
    def mask(self) -> Array:
        """int8[n, actions]: 1 for each legal action."""
        if self._mask is None:
            self._mask = np.zeros((len(self), action_count(self.rules)), np.int8)
            arrays.write_masks(ruleset(self.rules), self.records, self._mask)
        return self._mask

    @property
    def stake(self) -> Array:
        """The points that are agreed, and that a fold gives away."""
        return np.array(self.rules.stakes)[self.level]

    @property
    def moves(self) -> Array:
        """int8[n, most moves, 2]: the hand's (seat, action) pairs in order, then -1.

        A face-down card or a gesture that the viewer cannot see is the action one past the last.
        """
        moves = np.full((len(self), most_moves(self.rules), 2), NONE, np.int8)
        arrays.write_moves(ruleset(self.rules), self.records, np.zeros(1, TABLE), moves)
        return moves
