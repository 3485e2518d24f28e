"""Who plays the other seats at each of a learner's tables."""

import os
from collections.abc import Iterator, Sequence
from importlib.metadata import entry_points
from typing import Any

import numpy as np

from truc_env.engine import match
from truc_env.engine.state import Array
from truc_env.errors import TrucError
from truc_env.player import Player, Seated, check_agent, told_episode
from truc_env.policy import Policy, Uniform
from truc_env.rules import Rules
from truc_env.tables.tables import Tables

PARTNER, OPPONENT = 0, 1  # the sides that they play on
ROLES = {"partner": PARTNER, "opponent": OPPONENT}
_AS_OPPONENT = -1  # a partner that was not given is the table's opponent


class Lineup:
    """An opponent and a partner for each table. Tables that share an agent ask it together."""

    def __init__(self, rules: Rules, count: int, episode: str) -> None:
        self._rules, self._episode = rules, episode
        self._seated = [Seated(Uniform())]
        self._remembering: list[Seated] = []
        self._numbers = np.zeros((2, count), np.int64)  # by side and table, into `_seated`
        self._numbers[PARTNER] = _AS_OPPONENT

    def policies(self, role: str, rows: Array) -> list[Policy | Player]:
        return [self._seated[number].agent for number in self._numbers_at(ROLES[role], rows)]

    def assign(self, role: str, rows: Array, agents: Sequence[Any]) -> None:
        """Seat one agent at all these tables, or one at each. A bad one changes nothing."""
        distinct = {_identity(agent): agent for agent in agents}
        loaded = {key: self._load(role, agent) for key, agent in distinct.items()}
        numbers = {key: self._number_of(policy) for key, policy in loaded.items()}
        self._numbers[ROLES[role], rows] = [numbers[_identity(agent)] for agent in agents]
        # A curriculum may go through many networks, so those that left every table are dropped.
        seated = self._numbers != _AS_OPPONENT
        kept, self._numbers[seated] = np.unique(self._numbers[seated], return_inverse=True)
        self._seated = [self._seated[number] for number in kept]
        self._remembering = [each for each in self._seated if each.remembers]

    def groups(self, rows: Array, sides: Array) -> Iterator[tuple[Seated, Array]]:
        """Each agent that is to move at these tables, and which of `rows` are its own."""
        for side in (PARTNER, OPPONENT) if self._rules.players > 2 else (OPPONENT,):
            asked = (sides == side).nonzero()[0]
            if len(self._seated) > 1:
                numbers = self._numbers_at(side, rows[asked])
                for number in np.bincount(numbers).nonzero()[0]:
                    yield self._seated[number], asked[numbers == number]
            elif len(asked):
                yield self._seated[0], asked

    def tell(self, tables: Tables, rows: Array, status: Array) -> None:
        """Show the agents with a memory the hands that a move has ended."""
        for seated in self._remembering:
            for seat in range(1, self._rules.players):
                own = self._numbers_at(seat & 1, rows) == self._seated.index(seated)
                seated.end_hands(tables, rows[own & (status != match.GOES_ON)], seat)
            seated.end_matches(tables, rows[status >= match.ENDED])

    def end_matches(self, tables: Tables, rows: Array) -> None:
        for seated in self._remembering:
            seated.end_matches(tables, rows)

    def _numbers_at(self, side: int, rows: Array) -> Array:
        numbers = self._numbers[side, rows]
        return np.where(numbers == _AS_OPPONENT, self._numbers[OPPONENT, rows], numbers)

    def _number_of(self, policy: Policy | Player | None) -> int:
        if policy is None:
            return _AS_OPPONENT
        if all(policy is not known.agent for known in self._seated):
            self._seated.append(Seated(policy))
        return [id(known.agent) for known in self._seated].index(id(policy))

    def _load(self, role: str, agent: Any) -> Policy | Player | None:
        if agent is None:
            return Uniform() if role == "opponent" else None
        if role == "partner" and self._rules.players == 2:
            raise TrucError("a partner needs a game of teams.")
        if isinstance(agent, str | os.PathLike):
            loaders = entry_points(group="truc_env", name="load")
            if not loaders:
                raise TrucError(
                    f"{role} can be named only when truc-rl is installed. Give a Policy."
                )
            agent = next(iter(loaders)).load()(agent, self._rules, episode=self._episode)
        check_agent(agent, self._rules, f"the {role}")
        return told_episode(agent, self._episode)


def _identity(agent: Any) -> Any:
    return agent if isinstance(agent, str | os.PathLike) else id(agent)
