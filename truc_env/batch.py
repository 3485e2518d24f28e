"""Thousands of tables a call."""

import itertools
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

import numpy as np

from truc_env.engine import arrays, match
from truc_env.engine.state import VIEW, Array, action_count
from truc_env.errors import TrucError, whole
from truc_env.observation import as_bytes, encode_rows, layout
from truc_env.rules import Rules, RulesLike
from truc_env.tables import Tables, checked_actions, episode_code, table_seeds
from truc_env.views import Views

MAX_THREADS = 256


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

    More `threads` share each step and build its observations at once. The results are the same.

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
        threads: int = 1,
        **options: Any,
    ) -> None:
        self.rules = Rules.load(rules, **options)
        self._episode = episode_code(episode, reward)
        self._seeds = table_seeds(tables, seed)
        self._tables: Tables | None = None
        cuts = np.linspace(0, len(self), whole("threads", threads, 1, MAX_THREADS) + 1, dtype=int)
        self._parts = [slice(*ends) for ends in itertools.pairwise(cuts.tolist())]
        self._pool: ThreadPoolExecutor | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_pool": None}

    def __len__(self) -> int:
        return len(self._seeds)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Step:
        """Start every table again. `options` set up the first hand of each."""
        seeds = self._seeds if seed is None else table_seeds(len(self), seed)
        tables = Tables(self.rules, seeds, self._episode)
        tables.set_up(tables.all, options or {})
        self._tables, self._seeds = tables, tables.state["rng"]  # the next reset draws on
        status, rewards = np.zeros(len(self), np.int8), np.zeros((len(self), 2), np.float32)
        return _report(tables.views(tables.all), tables.seat.copy(), status, rewards)

    def step(self, actions: Any) -> Step:
        """Take one action at each table. If any is illegal, no table moves."""
        tables, count = self._running(), len(self)
        actions = checked_actions(actions, count)
        self._share(lambda part: tables.check(tables.all[part], actions[part]))
        status, seat = np.empty((2, count), np.int8)
        rewards, records = np.empty((count, 2), np.float32), np.empty(count, VIEW)

        def move(part: slice) -> None:
            results = status[part], rewards[part], seat[part], records[part]
            arrays.step(tables.ruleset, tables.state[part], actions[part], self._episode, *results)

        if len(self._parts) == 1:
            move(self._parts[0])
            return _report(Views(self.rules, records), seat, status, rewards)
        observation = np.empty((count, layout(self.rules).size), np.float32)
        mask = np.zeros((count, action_count(self.rules)), np.int8)

        def move_and_observe(part: slice) -> None:
            move(part)
            encode_rows(layout(self.rules).pieces, as_bytes(records[part]), observation[part])
            arrays.write_masks(tables.ruleset, records[part], mask[part])

        self._share(move_and_observe)
        return _report(Views(self.rules, records, observation, mask), seat, status, rewards)

    def _share(self, work: Callable[[slice], None]) -> None:
        """Do the first part here, and the others on the pool."""
        first, *others = self._parts
        if not others:
            return work(first)
        self._pool = self._pool or ThreadPoolExecutor(len(others))
        futures = [self._pool.submit(work, part) for part in others]
        try:
            work(first)
        finally:
            wait(futures)
        for future in futures:
            future.result()

    def state(self) -> Array:
        """float32[n, players * d]: all seats' observations, the mover's first. For critics."""
        tables = self._running()
        return tables.observe_all(tables.all, tables.seat)

    def _running(self) -> Tables:
        if self._tables is None:
            raise TrucError("call reset() first.")
        return self._tables


def _report(views: Views, seat: Array, status: Array, rewards: Array) -> Step:
    return Step(views, seat, rewards, status >= match.ENDED, status == match.TRUNCATED)
