"""The inputs of the actor and the critic, kept as compact rows of bytes."""

import numpy as np

from truc_agents.policies.strength import open_results
from truc_env.engine.jit import compiled
from truc_env.engine.state import VIEW, Array
from truc_env.rules import Rules
from truc_env.rules.constants import HAND, NONE
from truc_env.rules.kinds import kind_count
from truc_env.views import Views
from truc_env.views.observation import layout

_RESULTS = HAND + 1


class Encoder:
    """Makes the compact rows that networks take: a view, and then what only the critic sees.

    That is the other seats' cards, how each compares with each of the mover's, and which of the
    mover's would win against perfect play with the cards open. The two `bounds` turn a row into a
    network's inputs, as those of a `Layout` do.
    """

    def __init__(self, rules: Rules) -> None:
        cards = HAND * (rules.players - 1)
        self.rules = rules
        self.row_size = VIEW.itemsize + cards * (1 + HAND) + _RESULTS
        held = range(VIEW.itemsize, VIEW.itemsize + cards)
        compared = range(held.stop, self.row_size - _RESULTS)
        extra = [(at, kind, 127) for at in held for kind in range(kind_count(rules))]
        extra += [(at, order, order) for at in compared for order in (-1, 1)]
        extra += [(at, 1, 127) for at in range(compared.stop, self.row_size)]
        self.actor_bounds = layout(rules).bounds
        self.critic_bounds = np.hstack([self.actor_bounds, np.array(extra, np.int16).T])

    def rows(self, views: Array, tables: Array, at: Array, known: Array) -> Array:
        """The rows for the movers' `views`, as bytes, at the tables numbered `at`."""
        rows = np.empty((len(at), self.row_size), np.int8)
        rows[:, : VIEW.itemsize] = views
        _add_hidden_cards(tables, at, rows[:, VIEW.itemsize : -_RESULTS])
        rows[:, -_RESULTS:] = open_results(self.rules, tables, at, known) > 0.5
        return rows

    def views(self, rows: Array) -> Views:
        return Views(self.rules, rows[:, : VIEW.itemsize].copy().view(VIEW)[:, 0])


@compiled
def _add_hidden_cards(tables: Array, at: Array, out: Array) -> None:
    cards = out.shape[1] // (1 + HAND)
    players = cards // HAND + 1
    for row in range(len(at)):
        table = tables[at[row]]
        for card in range(cards):
            theirs = table.held[(table.seat + 1 + card // HAND) & (players - 1), card % HAND]
            out[row, card] = theirs
            for slot in range(HAND):
                mine = table.held[table.seat, slot]
                order = int(mine > theirs) - int(mine < theirs)
                out[row, cards + HAND * card + slot] = 0 if min(mine, theirs) == NONE else order
