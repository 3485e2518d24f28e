"""Agents with a memory, and what they are told."""

import copy
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any, Protocol, cast, runtime_checkable

import numpy as np

from truc_env.agents.policy import Policy, ask, check_policy, check_rules, checked
from truc_env.agents.sharing import SharedState
from truc_env.engine import match
from truc_env.engine.state import Array
from truc_env.errors import TrucError
from truc_env.rules import Rules
from truc_env.tables.tables import Tables
from truc_env.views import Views

_METHODS = ("decide", "hand_ended", "match_ended")


@runtime_checkable
class Player(Protocol):
    """An agent that may remember. Each seat gets a `copy.deepcopy` of it, and so does each half of
    a duplicate duel. Each call has a view for each of `tables`, which are distinct numbers.

    `rules` and `thread_safe` are optional, as in a Policy. `per_table = True` promises that what it
    does at one table never depends on another, which makes a duel quicker. An optional method
    `match_begun(tables, seat, lots)` gets a random number for each table, which partners share.
    """

    def decide(self, views: Views, tables: Array, seat: int) -> Any:
        """float[n, actions], as a Policy's `probabilities`."""

    def hand_ended(self, views: Views, tables: Array, seat: int, points: Array) -> None:
        """The seat's last view of a hand, and the points that its side won, or lost if negative."""

    def match_ended(self, views: Views, tables: Array, seat: int, results: Array) -> None:
        """1 for a win, -1 for a loss, and 0 if nobody won. These tables may now start another."""


def is_player(agent: object) -> bool:
    return not isinstance(agent, type) and all(callable(getattr(agent, m, None)) for m in _METHODS)


def check_agent(agent: object, rules: Rules, name: str) -> None:
    """Refuse what is neither a Policy nor a Player of these rules."""
    if is_player(agent):
        return check_rules(agent, rules, name)
    if hasattr(agent, "decide") and not hasattr(agent, "probabilities"):
        raise TrucError(f"{name} is not a Player: it needs the methods {', '.join(_METHODS)}.")
    return check_policy(agent, rules, name)


def told_episode(agent: Any, episode: str) -> Any:
    """The agent for this episode, if it is one that has to be told, as by its prompts."""
    return agent.for_episode(episode) if hasattr(type(agent), "for_episode") else agent


class Seated:
    """An agent at some tables, no two of which have the same cards. A Policy is told nothing.

    Unless it is `alone`, other copies of it may see the other side of these deals.
    """

    def __init__(self, agent: Policy | Player, alone: bool = True) -> None:
        self.agent: Any = agent
        self.remembers = is_player(agent)
        self._alone, self._shared = alone, SharedState(agent)
        self._copies: dict[int, Player] = {}
        self._begun: dict[int, set[int]] = {}  # by seat, the tables whose match it has a part in

    def ask(self, tables: Tables, rows: Array) -> Array:
        """Checked probabilities for the seats to move."""
        views = tables.views(rows)
        if not self.remembers:
            return ask(self.agent, views)
        answers, seats = np.empty(views.mask.shape, np.float32), tables.seat[rows]
        for seat in np.unique(seats).tolist():
            own = seats == seat
            answer = self._call("decide", tables, views[own], rows[own], seat)
            answers[own] = checked(answer, views.mask[own], f"{type(self.agent).__name__}.decide")
        return answers

    def tell(self, tables: Tables, rows: Array, status: Array, seats: Iterable[int]) -> None:
        """After a move at these tables, and before the next deal. `seats` are the agent's."""
        if self.remembers:
            for seat in seats:
                self.end_hands(tables, rows[status != match.GOES_ON], seat)
            self.end_matches(tables, rows[status >= match.ENDED])

    def end_hands(self, tables: Tables, rows: Array, seat: int) -> None:
        if len(rows):
            views, points = tables.views(rows, np.full(len(rows), seat)), tables.state["points"]
            won = points[rows, seat & 1].astype(np.int64) - points[rows, ~seat & 1]
            self._call("hand_ended", tables, views, rows, seat, won)

    def end_matches(self, tables: Tables, rows: Array) -> None:
        """Also those that are broken off, so that it takes no later match for the same one."""
        for seat, begun in self._begun.items():
            if ended := begun.intersection(rows.tolist()):
                at = np.array(sorted(ended))
                views, results = tables.views(at, np.full(len(at), seat)), tables.results(at)
                self._call(
                    "match_ended", tables, views, at, seat, -results if seat & 1 else results
                )
                begun -= ended

    def _call(
        self, method: str, tables: Tables, views: Views, rows: Array, seat: int, *more: Array
    ) -> Any:
        if seat not in self._copies:
            self._copies[seat], self._begun[seat] = _copy_of(self.agent), set()
        if hasattr(self.agent, "match_begun") and (new := {*rows.tolist()} - self._begun[seat]):
            begun = np.array(sorted(new))
            cast(Any, self._copies[seat]).match_begun(begun, seat, tables.lots(begun, seat & 1))
        self._begun[seat].update(rows.tolist())
        one_seat = self._alone and views.rules.players == 2
        with nullcontext() if one_seat else self._shared.watching(method):
            return getattr(self._copies[seat], method)(views, rows.copy(), seat, *more)


def _copy_of(player: Player) -> Player:
    name = type(player).__name__
    try:
        copied = copy.deepcopy(player)
    except (TypeError, RuntimeError, copy.Error) as error:
        raise TrucError(
            f"each seat needs its own copy of {name}, and it cannot be copied: {error}. "
            "Give it a __deepcopy__ that shares what it only reads."
        ) from None
    if copied is player:
        raise TrucError(f"a copy of {name} is the same object, so its seats would share cards.")
    return copied
