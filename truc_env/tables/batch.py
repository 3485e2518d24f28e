"""Thousands of tables a call."""

import functools
import itertools
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from truc_env.engine import match
from truc_env.engine.arrays import play_one
from truc_env.engine.jit import compiled, signed
from truc_env.engine.legality import write_mask
from truc_env.engine.state import VIEW, Array
from truc_env.engine.views import observe
from truc_env.errors import TrucError, check_int
from truc_env.rules import Rules, RulesLike
from truc_env.rules.checks import check_flag
from truc_env.system.machine import usable_threads
from truc_env.tables.tables import (
    Independent,
    Tables,
    check_actions,
    check_table_count,
    episode_code,
    table_seeds,
)
from truc_env.views import Views
from truc_env.views.encoding import encode_row, scratch_for
from truc_env.views.observation import layout

MAX_THREADS = 256
_KEPT = 2  # observations of a table: the caller holds one step while the next is made


@dataclass(frozen=True)
class Step:
    """How the tables stand after a step. Its arrays are never written to again.

    `views` and `seat` are of whoever is to move, and `rewards[table, side]` is what the last action
    paid. `done` marks an episode's end, and `truncated` one that `max_hands` brought about.
    """

    views: Views
    seat: Array  # int8[n]
    rewards: Array  # float32[n, side]
    done: Array  # bool[n]
    truncated: Array  # bool[n]


class BatchEnv(Independent):
    """Independent tables that move together. A finished table starts again by itself.

    More `threads` share each step. The results are the same. With `compact`, a step builds the
    views' `compact_observation`, and their `observation` is made only if it is read.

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
        compact: bool = False,
        **options: Any,
    ) -> None:
        self.rules = Rules.load(rules, **options)
        self._episode = episode_code(episode, reward)
        self._seeds = table_seeds(check_table_count(self.rules, tables, _KEPT), seed)
        self._tables: Tables | None = None
        self._threads = usable_threads(check_int("threads", threads, 1, MAX_THREADS))
        self._layout, self._compact = layout(self.rules), check_flag("compact", compact)

    def __len__(self) -> int:
        return len(self._seeds)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Step:
        """Start every table again. `options` set up the first hand of each."""
        if seed is not None:
            seeds = table_seeds(len(self), seed)
        else:
            seeds = self._seeds if self._tables is None else self._tables.state["rng"]
        tables = Tables(self.rules, seeds, self._episode)
        tables.set_up(tables.all, {} if options is None else options)
        views = tables.views(tables.all)
        self._tables, self._legal = tables, views.mask.copy()  # the caller may write to its own
        rewards, ends = np.zeros((len(self), 2), np.float32), np.zeros((2, len(self)), np.bool_)
        return Step(views, tables.seat.copy(), rewards, *ends)

    def step(self, actions: Any) -> Step:
        """Take one action at each table. If any is illegal, no table moves."""
        tables, count = self._running(), len(self._seeds)
        actions = check_actions(actions, count)
        if not _all_legal(self._legal, actions):
            tables.check(tables.all, actions)
        records, mask = np.empty(count, VIEW), np.zeros_like(self._legal)
        observation = np.empty((count, self._layout.size), np.int8 if self._compact else np.float32)
        seat, rewards = np.empty(count, np.int8), np.empty((count, 2), np.float32)
        ends = np.empty((2, count), np.bool_)
        results = records, observation, mask, seat, rewards, ends
        codes = self._layout.codes
        given = tables.ruleset, tables.state, self._episode, codes, actions, results
        _in_parts(lambda *rows: _step(*given, scratch_for(codes), *rows), count, self._threads)
        self._legal[:] = mask
        built = (None, mask, observation) if self._compact else (observation, mask)
        return Step(Views(self.rules, records, *built), seat, rewards, ends[0], ends[1])

    def state(self) -> Array:
        """float32[n, players * d]: all seats' observations, the mover's first. For critics."""
        tables = self._running()
        check_table_count(self.rules, len(self), _KEPT + self.rules.players)
        return tables.observe_all(tables.all, tables.seat)

    def _running(self) -> Tables:
        if self._tables is None:
            raise TrucError("call reset() first.")
        return self._tables


@compiled
def _all_legal(legal: Array, actions: Array) -> bool:
    sound, count = True, np.uint64(legal.shape[1])
    for row in range(len(actions)):
        action = np.uint64(actions[row])
        sound &= bool(action < count and legal[row, action])
    return sound


@functools.cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)


def _in_parts(work: Callable[[int, int], None], rows: int, threads: int) -> None:
    """Call `work(start, stop)` on each thread's rows. The caller takes over any part that no
    thread has begun, so a small step never waits for one to wake."""
    first, *rest = itertools.pairwise(rows * n // threads for n in range(threads + 1))
    futures = [_pool(threads - 1).submit(work, *part) for part in rest]
    work(*first)
    for part, future in zip(rest, futures, strict=True):
        work(*part) if future.cancel() else future.result()


@compiled
def _step(
    ruleset: Array,
    tables: Array,
    episode: int,
    codes: Array,
    actions: Array,
    results: tuple[Array, ...],
    words: Array,
    start: int,
    stop: int,
) -> None:
    """All of a table's step at once, while it is in the processor's cache."""
    views, observation, mask, seat, rewards, ends = results
    rules, places = ruleset[0], views.view(np.uint8)
    for row in range(np.uint64(start), np.uint64(stop)):
        table = tables[row]
        status, reward = play_one(ruleset, tables, row, actions[row], episode)
        rewards[row, 0], rewards[row, 1] = reward, -reward
        ends[0, row], ends[1, row] = status >= match.ENDED, status == match.TRUNCATED
        match.go_on(rules, table, status)
        seat[row] = table.seat
        observe(rules, table, table.seat, views[row])
        write_mask(rules, views[row], mask[row])
        encode_row(codes, places[signed(row) * views.itemsize :], words, observation[row])
