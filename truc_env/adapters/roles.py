"""Who plays the other seats at each of a learner's tables."""

import os
from collections.abc import Sequence
from importlib.metadata import entry_points
from typing import Any

import numpy as np

from truc_env.agents.lineup import Lineup
from truc_env.agents.player import Player, Seated, check_agent, told_episode
from truc_env.agents.policy import Policy, Uniform
from truc_env.engine.state import Array
from truc_env.errors import TrucError
from truc_env.rules import Rules
from truc_env.rules.constants import NONE
from truc_env.tables.tables import Tables

PARTNER, OPPONENT = 0, 1  # the sides that they play on
ROLES = {"partner": PARTNER, "opponent": OPPONENT}
_AS_OPPONENT = -1  # a partner that was not given is the table's opponent


class Roles(Lineup):
    """An opponent and a partner for each table, where the learner has seat 0."""

    def __init__(self, rules: Rules, count: int, episode: str) -> None:
        self._rules, self._episode = rules, episode
        self._numbers = np.zeros((2, count), np.int64)  # by side and table, into `seated`
        self._numbers[PARTNER] = _AS_OPPONENT
        super().__init__([Seated(Uniform())], self._places())

    def policies(self, role: str, rows: Array) -> list[Policy | Player]:
        return [self.seated[number].agent for number in self._by_side()[ROLES[role], rows]]

    def assign(self, role: str, rows: Array, agents: Sequence[Any]) -> None:
        """Seat one agent at all these tables, or one at each. A bad one changes nothing."""
        distinct = {_identity(agent): agent for agent in agents}
        loaded = {key: self._load(role, agent) for key, agent in distinct.items()}
        numbers = {key: self._number_of(policy) for key, policy in loaded.items()}
        self._numbers[ROLES[role], rows] = [numbers[_identity(agent)] for agent in agents]
        # A curriculum may go through many networks, so those that left every table are dropped.
        seated = self._numbers != _AS_OPPONENT
        kept, self._numbers[seated] = np.unique(self._numbers[seated], return_inverse=True)
        self.seated = [self.seated[number] for number in kept]
        self.places = self._places()

    def end_matches(self, tables: Tables, rows: Array) -> None:
        for seated in self.seated:
            seated.end_matches(tables, rows)

    def _by_side(self) -> Array:
        return np.where(self._numbers == _AS_OPPONENT, self._numbers[OPPONENT], self._numbers)

    def _places(self) -> Array:
        places = self._by_side().T[:, np.arange(self._rules.players) & 1]
        places[:, 0] = NONE
        return places

    def _number_of(self, policy: Policy | Player | None) -> int:
        if policy is None:
            return _AS_OPPONENT
        if all(policy is not known.agent for known in self.seated):
            self.seated.append(Seated(policy))
        return [id(known.agent) for known in self.seated].index(id(policy))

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
