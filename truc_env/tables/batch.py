"""Thousands of tables a call."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from truc_env.engine import match
from truc_env.engine.arrays import play_one
from truc_env.engine.jit import compiled, inlined, signed
from truc_env.engine.legality import write_mask
from truc_env.engine.memory import fetch
from truc_env.engine.state import VIEW, Array
from truc_env.engine.views import look
from truc_env.errors import TrucError, check_int
from truc_env.machine import usable_threads
from truc_env.rules import Rules, RulesLike
from truc_env.rules.checks import check_flag
from truc_env.tables.copying import Independent
from truc_env.tables.spares import Spares
from truc_env.tables.tables import (
    Tables,
    check_actions,
    check_table_count,
    episode_code,
    table_seeds,
)
from truc_env.tables.workers import Workers, claim, post, posted
from truc_env.views import Views
from truc_env.views.encoding import encode_row
from truc_env.views.observation import layout

MAX_THREADS = 256
_KEPT = 2  # observations of a table: the caller holds one step while the next is made
_AHEAD = 4  # observations that are on their way from memory
_BUSY, _VIEW_SIZE = 192, VIEW.itemsize  # bytes; most moves touch only the start of a table


@dataclass(frozen=True)
class Step:
    """How the tables stand after a step. Its arrays are never written to again."""

    views: Views  # of the seat to move at each table
    seat: Array  # int8[n]: that seat
    rewards: Array  # float32[n, side]: what the last action paid
    done: Array  # bool[n]: it ended the episode, and `views` is from the next one
    truncated: Array  # bool[n]: it ended by `max_hands`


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
        self._episodes = np.array([episode_code(episode, reward)])  # a job has only arrays
        self._seeds = table_seeds(check_table_count(self.rules, tables, _KEPT), seed)
        self._tables: Tables | None = None
        self._workers = Workers(usable_threads(check_int("threads", threads, 1, MAX_THREADS)))
        self._pieces, self._records = layout(self.rules).pieces, Spares((len(self),), VIEW)
        self._compact = check_flag("compact", compact)
        shape = len(self), layout(self.rules).size
        self._observations = Spares(shape, np.int8 if self._compact else np.float32)

    def __len__(self) -> int:
        return len(self._seeds)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Step:
        """Start every table again. `options` set up the first hand of each."""
        if seed is not None:
            seeds = table_seeds(len(self), seed)
        else:
            seeds = self._seeds if self._tables is None else self._tables.state["rng"]
        tables = Tables(self.rules, seeds, int(self._episodes[0]))
        tables.set_up(tables.all, {} if options is None else options)
        views = tables.views(tables.all)
        self._tables, self._legal = tables, views.mask.copy()  # the caller may write to its own
        rewards, ends = np.zeros((len(self), 2), np.float32), np.zeros((2, len(self)), np.bool_)
        return Step(views, tables.seat.copy(), rewards, *ends)

    def step(self, actions: Any) -> Step:
        """Take one action at each table. If any is illegal, no table moves."""
        tables, count, legal = self._running(), len(self._seeds), self._legal
        actions = check_actions(actions, count)
        if not _all_legal(legal, actions):
            tables.check(tables.all, actions)
        records, observation = self._records.take(), self._observations.take()
        mask = np.empty_like(legal)
        seat, rewards = np.empty(count, np.int8), np.empty((count, 2), np.float32)
        ends = np.empty((2, count), np.bool_)
        given = actions, tables.state, legal, tables.ruleset, self._episodes, self._pieces
        self._workers.run(_step, (*given, records, observation, mask, seat, rewards, ends))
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


@compiled
def _step(board: Array, caller: bool, job: tuple[Array, ...]) -> None:
    if caller:
        post(board, job, len(job[0]))
    start = stop = 0
    while True:
        start, stop = claim(board, caller, stop - start)
        if start == stop:
            return
        _step_rows(posted(board, job), start, stop)


@inlined
def _step_rows(job: tuple[Array, ...], start: int, stop: int) -> None:
    """All of a table's step at once, so that writing its observation overlaps the next one."""
    actions, tables, legal, ruleset, episodes, pieces = job[:6]
    views, observation, mask, seat, rewards, ends = job[6:]
    rules, episode = ruleset[0], episodes[0]
    kept, shown = legal[start:stop].flat, mask[start:stop].flat
    for cell in range(len(kept)):
        kept[cell] = 0
    for row in range(np.uint64(start), np.uint64(stop)):
        table, number = tables[row], signed(row)
        status, reward = play_one(ruleset, tables, row, actions[row], episode)
        rewards[row, 0], rewards[row, 1] = reward, -reward
        ends[0, row], ends[1, row] = status >= match.ENDED, status == match.TRUNCATED
        match.go_on(rules, table, status)
        seat[row] = table.seat
        fetch(observation, number + _AHEAD, observation.strides[0])
        fetch(tables, number + 2 * _AHEAD, _BUSY)
        fetch(views, number + 2 * _AHEAD, _VIEW_SIZE)
        look(rules, table, table.seat, views[row])
        write_mask(rules, views[row], legal[row])
        if number > start:  # a wide load of bytes that were just stored would have to wait
            encode_row(pieces, views, observation, number - 1, stop)
    encode_row(pieces, views, observation, stop - 1, stop)
    for cell in range(len(kept)):
        shown[cell] = kept[cell]
