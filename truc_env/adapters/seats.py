"""Tables seen from one learner's seat, with policies in all the others."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

import numpy as np

from truc_env.engine import match
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_choice
from truc_env.policy import Policy, Uniform, check_policy, choose
from truc_env.rules import Rules
from truc_env.rules.constants import FOLD
from truc_env.rules.kinds import action_count
from truc_env.tables.tables import Tables

LEARNER = 0  # its seat; the first dealer is random, so it has every position in turn
_MAX_SKIPPED = 1000


def _policy(agent: Any, rules: Rules, name: str) -> Policy:
    if isinstance(agent, str | os.PathLike):
        loaders = entry_points(group="truc_env", name="load")
        if not loaders:
            raise TrucError(f"{name} can be named only when truc-rl is installed. Give a Policy.")
        agent = next(iter(loaders)).load()(agent, rules)
    check_policy(agent, rules, f"the {name}")
    return agent


@dataclass
class Skipped:
    """Episodes that ended before the learner's first move, and what they paid it, by table."""

    episodes: Array
    reward: Array


class Seats:
    """After each call every table waits for the learner, or has ended its episode."""

    def __init__(
        self, rules: Rules, episode: int, opponent: Any, partner: Any, on_illegal: str
    ) -> None:
        self.rules, self._episode = rules, episode
        if partner is not None and rules.players == 2:
            raise TrucError("a partner needs a game of four players.")
        self._opponent = Uniform() if opponent is None else _policy(opponent, rules, "opponent")
        self._partner = self._opponent if partner is None else _policy(partner, rules, "partner")
        self._folds_illegal = check_choice("on_illegal", on_illegal, ("raise", "fold")) == "fold"
        self._tables: Tables | None = None

    @property
    def tables(self) -> Tables:
        if self._tables is None:
            raise TrucError("call reset() first.")
        return self._tables

    def reset(self, count: int, rng: np.random.Generator, setup: Mapping[str, Any]) -> Skipped:
        tables = Tables(self.rules, rng.integers(2**64, size=count, dtype=np.uint64), self._episode)
        tables.set_up(tables.all, setup)  # refuse a bad one before anything changes
        self._tables = tables
        self.status = np.zeros(count, np.int8)
        self._owed = np.zeros(count, np.float32)  # earned, and not yet handed over by a step
        return self.restart(tables.all, rng, setup)

    def restart(self, rows: Array, rng: np.random.Generator, setup: Mapping[str, Any]) -> Skipped:
        """Start new episodes, again and again until each has a move for the learner."""
        skipped = Skipped(
            np.zeros(len(self.status), np.int64), np.zeros(len(self.status), np.float32)
        )
        for _ in range(_MAX_SKIPPED):
            if not len(rows):
                return skipped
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
        illegal = np.zeros(len(self.status), np.bool_)
        if self._folds_illegal and ((actions >= 0) & (actions < action_count(self.rules))).all():
            illegal[rows] = self.tables.views(rows).mask[np.arange(len(rows)), actions] == 0
            actions = np.where(illegal[rows], FOLD, actions)
        self._play(rows, actions)
        self._play_others(rows, rng)
        rewards = np.zeros_like(self._owed)
        rewards[rows], self._owed[rows] = self._owed[rows], 0
        return rewards, illegal

    def observe(self) -> tuple[Array, Array]:
        """Observations and masks. An ended episode's mask has fold alone: none is ever empty."""
        views = self.tables.views(self.tables.all, np.full(len(self.status), LEARNER))
        views.mask[:, FOLD] = 1
        return views.observation, views.mask

    def _play(self, rows: Array, actions: Array) -> None:
        status, rewards = self.tables.play(rows, actions)
        self._owed[rows] += rewards[:, LEARNER]
        self.status[rows] = status
        going = status < match.ENDED
        self.tables.go_on(rows[going], status[going])

    def _play_others(self, rows: Array, rng: np.random.Generator) -> None:
        while len(rows := rows[self.tables.seat[rows] > LEARNER]):
            actions = np.empty(len(rows), np.int64)
            for policy, side in ((self._partner, 0), (self._opponent, 1)):
                asked = np.flatnonzero(self.tables.seat[rows] & 1 == side)
                if len(asked):
                    actions[asked] = choose(policy, self.tables.views(rows[asked]), rng)
            self._play(rows, actions)
