"""Thousands of tables a call."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from truc_env.engine import match
from truc_env.engine.state import Array
from truc_env.errors import TrucError
from truc_env.rules import Rules, RulesLike
from truc_env.tables import Tables, checked_actions, episode_code, table_seeds
from truc_env.views import Views


@dataclass(frozen=True)
class Step:
    """How the tables stand after a step. Its arrays are never written to again."""

    views: Views  # of the seat to move at each table
    seat: Array  # int8[n]: that seat
    rewards: Array  # float32[n, side]: what the last action paid
    done: Array  # bool[n]: it ended the episode, and `views` is from the next one
    truncated: Array  # bool[n]: it ended by `max_hands`


class BatchEnv:
    """Independent tables that move together. A finished table starts again by itself.

    >>> batch = BatchEnv(3, rules="catalan", episode="hand", seed=0)
    >>> step = batch.reset(options={"dealer": 1})
    >>> batch.step([0, 0, 0]).rewards[0].tolist()  # seat 0 folds
    [-1.0, 1.0]
    """

    def __init__(
        self,
        tables: int,
        rules: RulesLike = "catalan",
        episode: str = "match",
        seed: int | None = None,
        *,
        reward: str = "win",
        **options: Any,
    ) -> None:
        self.rules = Rules.load(rules, **options)
        self._episode = episode_code(episode, reward)
        self._seeds = table_seeds(tables, seed)
        self._tables: Tables | None = None

    def __len__(self) -> int:
        return len(self._seeds)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Step:
        """Start every table again. `options` set up the first hand of each."""
        seeds = self._seeds if seed is None else table_seeds(len(self), seed)
        tables = Tables(self.rules, seeds, self._episode)
        tables.set_up(tables.all, options or {})
        self._tables, self._seeds = tables, tables.state["rng"]  # the next reset draws on
        return self._report(np.zeros(len(self), np.int8), np.zeros((len(self), 2), np.float32))

    def step(self, actions: Any) -> Step:
        """Take one action at each table. If any is illegal, no table moves."""
        tables = self._running()
        status, rewards = tables.play(tables.all, checked_actions(actions, len(self)))
        tables.go_on(tables.all, status)
        return self._report(status, rewards)

    def state(self) -> Array:
        """float32[n, players * d]: all seats' observations, the mover's first. For critics."""
        tables = self._running()
        return tables.observe_all(tables.all, tables.seat)

    def _running(self) -> Tables:
        if self._tables is None:
            raise TrucError("call reset() first.")
        return self._tables

    def _report(self, status: Array, rewards: Array) -> Step:
        tables = self._running()
        views, seat = tables.views(tables.all), tables.seat.copy()
        return Step(views, seat, rewards, status >= match.ENDED, status == match.TRUNCATED)
