"""Tables seen from one learner's seat, with policies in all the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from truc_env.adapters.roles import Roles
from truc_env.engine import match
from truc_env.engine.state import Array
from truc_env.errors import TrucError
from truc_env.rules import Rules
from truc_env.rules.actions import action_count
from truc_env.rules.constants import FOLD, MAX_DECK
from truc_env.tables.tables import Tables

LEARNER = 0  # its seat; the first dealer is random, so it has every position in turn
_MAX_SKIPPED = 1000

Setups = Sequence[tuple[Array, Mapping[str, Any]]]  # tables, and their first hand's options


@dataclass
class Skipped:
    """Episodes that ended before the learner's first move, and what they paid it, by table."""

    episodes: Array
    reward: Array

    @classmethod
    def none(cls, count: int) -> "Skipped":
        return cls(np.zeros(count, np.int64), np.zeros(count, np.float32))


class Seats:
    """After each call every table waits for the learner, or has ended its episode.

    Cards and the other seats' moves are drawn from the `rng` of each call, except at tables that
    have one in `generators`. Such a table plays as it would alone.
    """

    def __init__(self, rules: Rules, episode: int, count: int) -> None:
        self.rules, self._episode = rules, episode
        self.all = np.arange(count)
        self.lineup = Roles(rules, count, "hand" if episode == match.ONE_HAND else "match")
        self.folds_illegal = np.zeros(count, np.bool_)
        self.generators: dict[int, np.random.Generator] = {}
        self.status = np.zeros(count, np.int8)
        self._owed = np.zeros(count, np.float32)  # earned, and not yet handed over by a step
        self._tables: Tables | None = None

    @property
    def tables(self) -> Tables:
        if self._tables is None:
            raise TrucError("call reset() first.")
        return self._tables

    def check_setups(self, setups: Setups) -> None:
        """Refuse a bad reset before anything changes."""
        if self._tables is None and sum(len(rows) for rows, _ in setups) < len(self.all):
            raise TrucError("the first reset must be of all the tables.")
        for _, setup in setups:
            if setup:
                Tables(self.rules, np.zeros(1, np.uint64)).set_up(self.all[:1], setup)

    def reset(self, setups: Setups, rng: np.random.Generator) -> Skipped:
        """Start some tables afresh."""
        if self._tables is None:
            self._tables = Tables(self.rules, np.zeros(len(self.all), np.uint64), self._episode)
        skipped = Skipped.none(len(self.all))
        for rows, setup in setups:
            self.lineup.end_matches(self._tables, rows)
            self._reseed(rows, rng, setup)
            self._start(rows, rng, setup, skipped)
        return skipped

    def restart(self, rows: Array, rng: np.random.Generator) -> Skipped:
        """Go on to the next episode at some tables."""
        self.lineup.end_matches(self.tables, rows)
        if self.generators:
            self._reseed(rows[[row in self.generators for row in rows.tolist()]], rng, {})
        skipped = Skipped.none(len(self.all))
        self._start(rows, rng, {}, skipped)
        return skipped

    def _reseed(self, rows: Array, rng: np.random.Generator, setup: Mapping[str, Any]) -> None:
        state = self.tables.state
        state["rng"][rows] = self._draw(rows, rng, "integers", low=0, high=2**64, dtype=np.uint64)
        state["deck"][rows] = np.arange(MAX_DECK)
        # `_start` shuffles on from this deal, so it is part of which cards a seed gives.
        self.tables.start(rows)
        if setup:
            self.tables.set_up(rows, setup)

    def _draw(self, rows: Array, rng: np.random.Generator, method: str, **limits: Any) -> Array:
        """A random number for each table, from its own generator if it has one."""
        numbers = getattr(rng, method)(size=len(rows), **limits)
        if self.generators:
            for index, row in enumerate(rows.tolist()):
                if row in self.generators:
                    numbers[index] = getattr(self.generators[row], method)(**limits)
        return numbers

    def _start(
        self, rows: Array, rng: np.random.Generator, setup: Mapping[str, Any], skipped: Skipped
    ) -> None:
        """Start new episodes, again and again until each has a move for the learner."""
        for _ in range(_MAX_SKIPPED):
            if not len(rows):
                return
            self.tables.start(rows)
            if setup:
                self.tables.set_up(rows, setup)
            self.status[rows], self._owed[rows] = match.GOES_ON, 0
            self._play_others(rows, rng)
            rows = rows[self.status[rows] >= match.ENDED]
            skipped.episodes[rows] += 1
            skipped.reward[rows] += self._owed[rows]
        raise TrucError(f"{_MAX_SKIPPED} episodes running ended before the learner could move.")

    def step(self, rows: Array, actions: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Move the learner at some tables. Gives, for all, its reward and if it broke the rules."""
        illegal = np.zeros(len(self.all), np.bool_)
        # An action that does not exist is never folded: `_play` refuses it.
        exists = actions.view(np.uint64) < action_count(self.rules)  # a negative one looks huge
        lenient = (self.folds_illegal[rows] & exists).nonzero()[0]
        if len(lenient):
            masks = self.tables.views(rows[lenient]).mask
            wrong = masks[np.arange(len(lenient)), actions[lenient]] == 0
            if wrong.any():  # the first legal action is a fold, or else a still face
                actions, illegal[rows[lenient[wrong]]] = actions.copy(), True
                actions[lenient[wrong]] = masks[wrong].argmax(axis=1)
        self._play(rows, actions)
        self._play_others(rows, rng)
        rewards = np.zeros_like(self._owed)
        rewards[rows], self._owed[rows] = self._owed[rows], 0
        return rewards, illegal

    def observe(self) -> tuple[Array, Array]:
        """Observations and masks. An ended episode's mask has fold alone: none is ever empty."""
        views = self.tables.views(self.all, np.full(len(self.all), LEARNER))
        views.mask[:, FOLD] |= views.records["waiting"]
        return views.observation, views.mask

    def _play(self, rows: Array, actions: Array) -> None:
        status, rewards = self.tables.play(rows, actions)
        self._owed[rows] += rewards[:, LEARNER]
        self.status[rows] = status
        self.lineup.tell(self.tables, rows, status)
        going = status < match.ENDED
        self.tables.go_on(rows[going], status[going])

    def _play_others(self, rows: Array, rng: np.random.Generator) -> None:
        tables = self.tables
        while len(rows := rows[tables.seat[rows] > LEARNER]):
            self._play(rows, self.lineup.moves(tables, rows, self._draw(rows, rng, "random")))
