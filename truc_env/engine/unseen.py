"""The cards that a seat has not seen, and tables on which they lie in one of the possible ways.

A `DEAL` is one such way, with the viewer as seat 0. `cards[seat]` holds the three kinds that a seat
was dealt: first those that it has played, in order, and then those that it holds. `signals` has the
gestures so far, and `caught` a bit for each seat. What is not known is NONE.
"""

from typing import Any

import numpy as np

from truc_env.engine import envit
from truc_env.engine.jit import compiled
from truc_env.engine.match import hold
from truc_env.engine.moves import advance, is_card, kind_played, play
from truc_env.engine.state import GESTURE, MAX_MOVES, PARTNERS, Array, Ruleset, Table, View
from truc_env.engine.views import next_move, observe, rewind
from truc_env.rules.constants import FIRST_CARD, HAND, MAX_PLAYERS, NONE

# `belief` numbers the sample that the deal belongs to.
DEAL = np.dtype(
    [
        ("belief", "i4"),
        ("caught", "i4"),
        ("cards", "i1", (MAX_PLAYERS, HAND)),
        ("signals", "i1", MAX_PLAYERS),
    ]
)
Deal = Any  # one record of DEAL


@compiled
def count_unseen(rules: Ruleset, view: View, unseen: Array) -> int:
    """How many cards of each kind the viewer has not seen, and their total."""
    total = 0
    for kind in range(rules.kinds):
        unseen[kind] = rules.copies[max(view.turned, 0), kind]
    for place in range(PARTNERS * HAND):
        unseen[max(view.partner[place], 0)] -= view.partner[place] != NONE
    for place in range(HAND):
        unseen[max(view.hand[place], 0)] -= view.hand[place] != NONE
        for seat in range(rules.players):
            kind = view.played[place, seat]
            unseen[max(kind, 0)] -= kind != NONE
    for kind in range(rules.kinds):
        total += unseen[kind]
    return total


@compiled
def cards_played(view: View, seat: int) -> int:
    count = 0
    for trick in range(HAND):
        count += view.played[trick, seat] != NONE or view.face_down[trick, seat] != 0
    return count


@compiled
def write_known(view: View, deal: Deal) -> None:
    """Write all that a view shows."""
    deal.caught = 0
    for seat in range(MAX_PLAYERS):
        played, cards = cards_played(view, seat), deal.cards[seat]
        for place in range(HAND):
            if place < played:
                cards[place] = view.played[place, seat]
            elif seat & 1:
                cards[place] = NONE
            elif seat:
                cards[place] = view.partner[HAND * (seat // 2 - 1) + place - played]
            else:
                cards[place] = view.hand[place - played]
        deal.signals[seat] = view.signals[seat]
        deal.caught |= int(seat & 1 and view.signals[seat] != NONE) << seat


@compiled
def fitting_counts(rules: Ruleset, view: View, seat: int, table: Table) -> int:
    """A bit for each count with which a seat would have declared as it did."""
    if view.said[view.leader] == NONE:
        return -1
    rewind(rules, view, table)
    fitting = 0
    for count in range(envit.MAX_COUNT + 1):
        table.heard[seat], same = count, True
        envit.declare(rules, table)
        for other in range(rules.players):
            same &= table.said[other] == view.said[other]
        fitting |= int(same) << count
    return fitting


@compiled
def deal_again(rules: Ruleset, view: View, deal: Deal, table: Table) -> None:
    """Set a table to the start of a view's hand. Each seat's cards are all known, or all NONE."""
    rewind(rules, view, table)
    for seat in range(rules.players):
        hold(table, seat, deal.cards[seat, 0], deal.cards[seat, 1], deal.cards[seat, 2])
        table.caught[seat] = deal.caught >> seat & 1


@compiled
def move_again(rules: Ruleset, view: View, deal: Deal, table: Table) -> int:
    """Make the next of the view's moves at such a table, and give it, or NONE if none is left."""
    action = next_move(rules, view, table)
    if action == NONE:
        return NONE
    kind, gesture = deal.cards[table.seat, table.trick], deal.signals[table.seat]
    if action == rules.actions and table.asked == GESTURE:
        action = action if gesture == NONE else rules.first_signal + gesture
    elif action == rules.actions and kind != NONE:
        action = FIRST_CARD + rules.kinds + kind
    if kind == NONE:
        advance(rules, table, action)
    else:
        play(rules, table, action)
    return action


@compiled
def past_decisions(
    ruleset: Array,
    views: Array,
    deals: Array,
    seat: int,
    scratch: Array,
    seen: Array,
    owners: Array,
    actions: Array,
    copies: Array,
) -> int:
    """List what a seat saw and did at each move, and its copies of the kind that it played."""
    rules, table, count = ruleset[0], scratch[0], 0
    for row in range(len(deals)):
        view = views[deals[row].belief]
        deal_again(rules, view, deals[row], table)
        for _ in range(MAX_MOVES):
            drawn = table.asked == GESTURE and view.signals[seat] == NONE  # from its policy
            moves = table.seat == seat and not drawn
            if moves:
                observe(rules, table, seat, seen[count])
            action = move_again(rules, view, deals[row], table)
            if action == NONE:
                break
            if moves:
                owners[count], actions[count], copies[count] = (
                    row,
                    action,
                    not is_card(rules, action),
                )
                for place in range(HAND if is_card(rules, action) else 0):
                    copies[count] += seen[count].hand[place] == kind_played(rules, action)
                count += 1
    return count


@compiled
def write_own_deals(views: Array, deals: Array) -> None:
    """For each view, a deal of just the hands that it shows whole."""
    for row in range(len(views)):
        deals[row].belief = row
        write_known(views[row], deals[row])
        for seat in range(MAX_PLAYERS):
            cards = deals[row].cards[seat]
            if min(cards[0], cards[1], cards[2]) == NONE:
                cards[0] = cards[1] = cards[2] = NONE
