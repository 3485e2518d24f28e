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
_SPARRING = HAND + 1  # bytes: the partner's cards as the network sees them, and the side that spars


class Encoder:
    """Makes the compact rows that networks take: a view, and then what only the critic sees.

    That is the other seats' cards, how each compares with each of the mover's, and which of the
    mover's would win against perfect play with the cards open. The two `bounds` turn a row into a
    network's inputs, as those of a `Layout` do.

    With `sparring`, one side of each hand is told that it spars, by the input `waiting`, which is
    never on at a real decision. It is also shown its partner's cards, if there are inputs for them.
    """

    def __init__(self, rules: Rules, sparring: bool = False) -> None:
        cards = HAND * (rules.players - 1)
        self.rules, self._sparring = rules, sparring
        held = range(VIEW.itemsize, VIEW.itemsize + cards)
        compared = range(held.stop, held.stop + cards * HAND)
        self._results = slice(compared.stop, compared.stop + _RESULTS)
        self.row_size = self._results.stop + (_SPARRING if sparring else 0)
        extra = [(at, kind, 127) for at in held for kind in range(kind_count(rules))]
        extra += [(at, order, order) for at in compared for order in (-1, 1)]
        extra += [(at, 1, 127) for at in range(compared.stop, self._results.stop)]
        self.actor_bounds, columns = layout(rules).bounds.copy(), layout(rules).columns
        if sparring:
            partner = self.actor_bounds[0, columns["partner"]]
            partner += self._results.stop - partner[:1]
            self.actor_bounds[:, columns["waiting"].start] = self.row_size - 1, 0, 0
            extra.append((self.row_size - 1, 1, 1))
        self.critic_bounds = np.hstack([self.actor_bounds, np.array(extra, np.int16).T])

    def draw_sparring(self, tables: int, self_play: bool, rng: np.random.Generator) -> Array:
        """The side that spars at each table, or NONE."""
        spars = self._sparring and self_play
        return rng.integers(2, size=tables) if spars else np.full(tables, NONE)

    def rows(self, views: Array, tables: Array, at: Array, known: Array, sparring: Array) -> Array:
        """The rows for the movers' `views`, as bytes, at the tables numbered `at`."""
        rows = np.empty((len(at), self.row_size), np.int8)
        rows[:, : VIEW.itemsize] = views
        _add_hidden_cards(tables, at, rows[:, VIEW.itemsize : self._results.start])
        rows[:, self._results] = open_results(self.rules, tables, at, known) > 0.5
        if self._sparring:
            seen = views.view(VIEW)[:, 0]["partner"]
            _add_sparring(tables, at, sparring, seen, rows[:, self._results.stop :])
        return rows

    def spars(self, rows: Array) -> Array:
        """Whether each row's mover is of the side that spars."""
        return rows[:, -1] == 0 if self._sparring else np.zeros(len(rows), np.bool_)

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


@compiled
def _add_sparring(tables: Array, at: Array, sparring: Array, seen: Array, out: Array) -> None:
    for row in range(len(at)):
        table, side = tables[at[row]], sparring[at[row]]
        out[row, HAND] = NONE if side == NONE else side ^ (table.seat & 1)
        for place in range(HAND):
            held = table.held[table.seat ^ 2, place]
            out[row, place] = held if out[row, HAND] == 0 else seen[row, place]
