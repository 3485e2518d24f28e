"""The conventions of a pair's best response, in words.

Each is a hand's first move that the agent would more often than not avoid with the same cards.
So no two of them come up in one hand.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from truc_agents.solver.leak_attribution import Leak, card_in_words, figure_in_words, share_in_words
from truc_agents.solver.teams.tree import ACTIONS, HANDS, MEMBERS, SEATS, SIZE, Tree
from truc_agents.solver.teams.walk import values
from truc_env.engine.state import Array
from truc_env.rules import Rules
from truc_env.rules.constants import FIRST_CARD, NONE
from truc_env.rules.kinds import kind_names

_SEATS = ("the leader", "the second seat", "the third seat", "the dealer")
_CALLS = ("fold", "accept", "raise")
_RARE = 1e-3  # of the hands: a position that is too rare to tell of
_PAIR, _AGENT = range(2)


class _Position(NamedTuple):
    node: int
    moves: tuple[int, ...]
    reach: Array  # [with the pair in its seats or the agent in all, seat, hand]
    played: Array  # [seat, kind]


def conventions(
    rules: Rules, tree: Tree, strategy: Array, played: Array, side: int, most: int = 4
) -> list[Leak]:
    """Those that gain most. `played` is the agent's `strategy` with the pair on this side."""
    reader = _Reader(rules, tree, strategy, played, side)
    root = _Position(0, (), np.ones((2, SEATS, len(HANDS))), np.zeros((SEATS, HANDS.shape[1]), int))
    found = sorted(reader.deviations(root), key=lambda each: -each[0])[:most]
    return [Leak(reader.describe(*each), each[0]) for each in found if each[0] > 1e-4]


class _Reader:
    """Walks the tree to find where the pair leaves the agent's strategy, and says what follows."""

    def __init__(self, rules: Rules, tree: Tree, strategy: Array, played: Array, side: int) -> None:
        self._tree, self._side, self._names = tree, side, kind_names(rules)
        self._strategies = played, strategy
        # The two sides have rows of their own, so one array holds the values of both.
        self._values = values(tree, played, side).actions
        self._values += values(tree, played, 1 - side).actions
        self._usual_values = values(tree, played, side, onward=strategy).actions

    def deviations(self, at: _Position) -> Iterator[tuple[float, _Position, int]]:
        """What each gains a hand over the agent's own play from there on, where, and its action."""
        node, (pair, agent) = self._tree.nodes[at.node], self._moves(at)
        for action in range(ACTIONS):
            chances = self._chances(at) * pair[:, action]
            if chances.sum() < _RARE:
                continue
            if node["seat"] & 1 == self._side and chances @ agent[:, action] < chances.sum() / 2:
                usual = (agent * self._by_hand(at, self._usual_values)).sum(axis=1)
                gains = self._by_hand(at, self._values)[:, action] - usual
                reach = at.reach[_PAIR, node["seat"]] * pair[:, action]
                yield float(reach @ gains) / 2, at, action  # it has this side in half the hands
            elif node["child"][action]:
                yield from self.deviations(self._after(at, action))

    def describe(self, gain: float, at: _Position, action: int) -> str:
        node, (pair, agent) = self._tree.nodes[at.node], self._moves(at)
        chances, held = self._chances(at) * pair[:, action], HANDS - at.played[node["seat"]]
        hands = ["-".join(np.repeat(self._names, h[: len(self._names)])) for h in held[chances > 0]]
        text = (
            f"{self._who(at)} {self._does(action)} with {', '.join(hands)}, where the agent would "
            f"{share_in_words(chances @ agent[:, action] / chances.sum())} of the time. "
        )
        if node["child"][action]:
            text += self._meaning(at, action) + self._worst_reply(self._after(at, action))
        else:
            text += "Its partner can then rule these hands out after any other move. "
        return text + (
            f"This comes up in {share_in_words(chances.sum() / 2)} of hands, "
            f"and the pair gains {figure_in_words(gain)} a hand from there on"
        )

    def _meaning(self, at: _Position, action: int) -> str:
        """What the move tells the partner: the card whose probability it changes most."""
        seat, after = self._tree.nodes[at.node]["seat"], self._after(at, action)
        holds = (after.played[seat] < HANDS)[:, : len(self._names)]
        pair, agent, before = (
            self._chances(after, _PAIR, seat),
            self._chances(after, _AGENT, seat),
            self._chances(at),
        )
        beside, usual = ("after the agent's same move", agent)
        if not agent.any():
            beside, usual = "before the move", before
        now, otherwise = pair @ holds / pair.sum(), usual @ holds / usual.sum()
        kind = len(now) - 1 - abs(now - otherwise)[::-1].round(2).argmax()
        return (
            f"Its partner then knows that it holds {card_in_words(self._names[kind])} in "
            f"{share_in_words(now[kind])} of hands ({share_in_words(otherwise[kind])} {beside}). "
        )

    def _worst_reply(self, start: _Position) -> str:
        """The agent's costliest decision from here on, by the move that it makes too often."""
        loss, at = max(self._replies(start), key=lambda each: each[0], default=(0, start))
        if loss < 1e-6:
            return ""
        node, chances = self._tree.nodes[at.node], self._chances(at)
        able = node["able"] >> np.arange(len(HANDS))[:, None] & 1
        best = np.where(able, self._by_hand(at, self._values), -np.inf)[:, ::-1].argmax(axis=1)
        does = chances @ self._moves(at)[_AGENT] / chances.sum()
        should = chances @ np.eye(ACTIONS)[::-1][best] / chances.sum()
        action = int((does - should).argmax())
        return (
            f"The agent's worst reply is that {self._who(at)} {self._does(action)} in "
            f"{share_in_words(does[action])} of hands and should in "
            f"{share_in_words(should[action])}. "
        )

    def _replies(self, at: _Position) -> Iterator[tuple[float, _Position]]:
        node, worth = self._tree.nodes[at.node], self._by_hand(at, self._values)
        if node["seat"] & 1 != self._side:
            able = node["able"] >> np.arange(len(HANDS))[:, None] & 1
            best = np.where(able, worth, worth.min()).max(axis=1)
            regrets = (self._moves(at)[_AGENT] * (best[:, None] - worth)).sum(axis=1)
            yield float(at.reach[_PAIR, node["seat"]] @ regrets), at
        for action in np.flatnonzero(node["child"]).tolist():
            if self._chances(after := self._after(at, action)).sum() > _RARE / 10:
                yield from self._replies(after)

    def _who(self, at: _Position) -> str:
        moves = ",".join((*_CALLS, *self._names)[move] for move in at.moves)
        seat = _SEATS[self._tree.nodes[at.node]["seat"]]
        return f"{f'after {moves}' if moves else 'at the start'}, {seat}"

    def _does(self, action: int) -> str:
        if action < FIRST_CARD:
            return _CALLS[action] + "s"
        return f"plays {card_in_words(self._names[action - FIRST_CARD])}"

    def _by_hand(self, at: _Position, rows: Array) -> Array:
        """[hand, action]: the mover's rows of a strategy, or of its values."""
        node, table = self._tree.nodes[at.node], np.zeros((len(HANDS), ACTIONS))
        hands = node["hands"][node["seat"]]
        if node["row"] != NONE:
            table[MEMBERS[hands, : SIZE[hands]]] = rows[node["row"] : node["row"] + SIZE[hands]]
        return table

    def _moves(self, at: _Position) -> Array:
        return np.stack([self._by_hand(at, strategy) for strategy in self._strategies])

    def _chances(self, at: _Position, play: int = _PAIR, seat: int | None = None) -> Array:
        """The probability of getting here with each hand in a seat, by default the mover's."""
        seat = self._tree.nodes[at.node]["seat"] if seat is None else seat
        first, second, third = np.delete(at.reach[play], seat, axis=0)
        return self._tree.chances @ first @ second @ third * at.reach[play, seat]

    def _after(self, at: _Position, action: int) -> _Position:
        node, reach, played = self._tree.nodes[at.node], at.reach.copy(), at.played.copy()
        reach[:, node["seat"]] *= self._moves(at)[..., action]
        if action >= FIRST_CARD:
            played[node["seat"], action - FIRST_CARD] += 1
        return _Position(int(node["child"][action]), (*at.moves, action), reach, played)
