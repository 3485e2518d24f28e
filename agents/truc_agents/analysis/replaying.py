"""Finished hands, played again."""

from typing import NamedTuple

import numpy as np

from truc_env.engine import arrays
from truc_env.engine.state import VIEW, Array, ruleset
from truc_env.rules import Rules
from truc_env.tables.tables import Tables
from truc_env.views import Views


class Moves(NamedTuple):
    """Hand by hand and in order: each move's hand, the table before it, and its action."""

    hand: Array
    states: Array
    actions: Array

    def only(self, kept: Array) -> "Moves":
        return Moves(*(column[kept] for column in self))

    def views(self, rules: Rules) -> Views:
        """The movers'."""
        records = np.empty(len(self.states), VIEW)
        seats = np.ascontiguousarray(self.states["seat"])
        arrays.observe(ruleset(rules), self.states, np.arange(len(seats)), seats, records)
        return Views(rules, records)


def moves_in(rules: Rules, hands: Array) -> Moves:
    """`hands` are tables as they ended."""
    tables, steps = Tables.of_hands(rules, hands), []
    tables.redeal(tables.all)
    for move in range(hands["moves"].max()):
        rows = np.flatnonzero(hands["moves"] > move)
        actions = hands["log"][rows, move, 1].astype(np.int64)
        steps.append((rows, tables.state[rows], actions))
        tables.play(rows, actions)
    moves = Moves(*(np.concatenate(column) for column in zip(*steps, strict=True)))
    return moves.only(np.argsort(moves.hand, kind="stable"))
