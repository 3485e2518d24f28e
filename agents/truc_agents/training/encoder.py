"""The inputs of the actor and the critic, kept as compact rows of bytes."""

import numpy as np

from truc_agents.policies.strength import double_dummy
from truc_env.engine import envit
from truc_env.engine.jit import compiled
from truc_env.engine.moves import around, power
from truc_env.engine.state import VIEW, Array, ruleset
from truc_env.rules import Rules
from truc_env.rules.constants import HAND, NONE
from truc_env.rules.kinds import cards_only, kind_count
from truc_env.views import Views
from truc_env.views.observation import layout

_RESULTS = HAND + 1


class Encoder:
    """Makes the compact rows that networks take: a view, and then what only the critic sees.

    That is the other seats' cards, how each compares with each of the mover's, and which of the
    mover's would win against perfect play with the cards open, which with six players takes too
    long to find. With the envit it also sees each side's best count, and which is better.
    The `bounds` turn a row into a network's inputs, as those of a `Layout` do. `side_bounds` add
    to the actor's only what concerns its partners.

    With `sparring`, one side of each hand is told that it spars, by the input `waiting`, which is
    never on at a real decision. The row's last byte is 0 for that side, and 1 for the other.
    """

    def __init__(self, rules: Rules, sparring: bool = False) -> None:
        cards = HAND * (rules.players - 1)
        self.rules, self._sparring = rules, sparring
        self.has_critic = False  # until it has, what only a critic sees is left out
        held = range(VIEW.itemsize, VIEW.itemsize + cards)
        compared = range(held.stop, held.stop + cards * HAND)
        self._counts = slice(compared.stop, compared.stop + (3 if rules.envits else 0))
        self._results = slice(self._counts.stop, self._counts.stop + _RESULTS * (rules.players < 6))
        self.row_size = self._results.stop + sparring
        extra = [(at, kind, 127) for at in held for kind in range(kind_count(cards_only(rules)))]
        extra += [(at, order, order) for at in compared for order in (-1, 1)]
        if rules.envits:
            extra += [(compared.stop + side, n, 127) for side in (0, 1) for n in range(20, 35, 2)]
            extra.append((compared.stop + 2, 1, 1))
        extra += [(at, 1, 127) for at in range(self._results.start, self._results.stop)]
        self.actor_bounds, columns = layout(rules).bounds.copy(), layout(rules).columns
        if sparring:
            self.actor_bounds[:, columns["waiting"].start] = self.row_size - 1, 0, 0
            extra.append((self.row_size - 1, 1, 1))
        self.critic_bounds = np.hstack([self.actor_bounds, np.array(extra, np.int16).T])
        partners = [card for card in range(cards) if card // HAND & 1]
        shown = [held[card] for card in partners] + [self._counts.start] * bool(rules.envits)
        shown += [compared[HAND * card + slot] for card in partners for slot in range(HAND)]
        of_side = np.array([column for column in extra if column[0] in shown], np.int16)
        self.side_bounds = np.hstack([self.actor_bounds, of_side.reshape(-1, 3).T])

    def draw_sparring(self, tables: int, self_play: bool, rng: np.random.Generator) -> Array:
        """The side that spars at each table, or NONE."""
        spars = self._sparring and self_play
        return rng.integers(2, size=tables) if spars else np.full(tables, NONE)

    def rows(self, views: Array, tables: Array, at: Array, known: Array, sparring: Array) -> Array:
        """The rows for the movers' `views`, as bytes, at the tables numbered `at`."""
        rows = np.empty((len(at), self.row_size), np.int8)
        rows[:, : VIEW.itemsize] = views
        rules = ruleset(self.rules)
        if self.has_critic:
            _add_hidden_cards(rules, tables, at, rows[:, VIEW.itemsize : self._counts.start])
            if self.rules.envits:
                _add_counts(rules, tables, at, rows[:, self._counts])
            if self.rules.players < 6:
                rows[:, self._results] = double_dummy(self.rules, tables, at, known) > 0.5
        if self._sparring:
            sides = sparring[at]
            rows[:, -1] = np.where(sides == NONE, NONE, sides ^ tables["seat"][at] & 1)
        return rows

    def spars(self, rows: Array) -> Array:
        """Whether each row's mover is of the side that spars."""
        return rows[:, -1] == 0 if self._sparring else np.zeros(len(rows), np.bool_)

    def views(self, rows: Array) -> Views:
        return Views(self.rules, rows[:, : VIEW.itemsize].copy().view(VIEW)[:, 0])


@compiled
def _add_hidden_cards(ruleset: Array, tables: Array, at: Array, out: Array) -> None:
    rules, cards = ruleset[0], out.shape[1] // (1 + HAND)
    for row in range(len(at)):
        table = tables[at[row]]
        seat, own = table.seat, table.held[table.seat]
        powers = power(rules, own[0]), power(rules, own[1]), power(rules, own[2])
        for card in range(cards):
            held = table.held[around(rules, seat + 1 + card // HAND), card % HAND]
            theirs = out[row, card] = power(rules, held)
            for slot in range(HAND):
                mine = powers[slot]
                order = int(mine > theirs) - int(mine < theirs)
                out[row, cards + HAND * card + slot] = order * (min(mine, theirs) != NONE)


@compiled
def _add_counts(ruleset: Array, tables: Array, at: Array, out: Array) -> None:
    rules = ruleset[0]
    for row in range(len(at)):
        table = tables[at[row]]
        out[row, 0] = out[row, 1] = NONE
        for place in range(rules.players):
            seat = around(rules, table.dealer + 1 + place)
            count, side = envit.count_of(rules, table, seat), (seat ^ table.seat) & 1
            if count > max(out[row, 0], out[row, 1]):
                out[row, 2] = side
            out[row, side] = max(out[row, side], count)
