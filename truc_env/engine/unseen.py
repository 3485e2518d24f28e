"""The cards that a seat has not seen, and tables on which they lie in one of the possible ways.

`cards[seat]` holds the three kinds that a seat was dealt, with the viewer as seat 0: first those
that it has played, in order, and then those that it holds. One that is not known is NONE.
"""

from truc_env.engine.jit import compiled
from truc_env.engine.match import hold
from truc_env.engine.moves import advance, is_face_down, play
from truc_env.engine.state import Array, Ruleset, Table, View
from truc_env.engine.views import next_move, rewind
from truc_env.rules.constants import FIRST_CARD, HAND, MAX_PLAYERS, NONE


@compiled
def count_unseen(rules: Ruleset, view: View, unseen: Array) -> int:
    """How many cards of each kind the viewer has not seen, and their total."""
    total = 0
    for kind in range(rules.kinds):
        unseen[kind] = rules.copies[max(view.turned, 0), kind]
    for place in range(HAND):
        for kind in (view.hand[place], view.partner[place]):
            unseen[max(kind, 0)] -= kind != NONE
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
def write_known(view: View, cards: Array) -> None:
    """Write all the `cards` that a view shows."""
    for seat in range(MAX_PLAYERS):
        played = cards_played(view, seat)
        for place in range(HAND):
            if place < played:
                cards[seat, place] = view.played[place, seat]
            elif seat & 1:
                cards[seat, place] = NONE
            else:
                cards[seat, place] = (view.partner if seat else view.hand)[place - played]


@compiled
def deal_again(rules: Ruleset, view: View, cards: Array, table: Table) -> None:
    """Set a table to the start of a view's hand. Each seat's `cards` are all known, or all NONE."""
    rewind(rules, view, table)
    for seat in range(rules.players):
        hold(table, seat, cards[seat, 0], cards[seat, 1], cards[seat, 2])


@compiled
def move_again(rules: Ruleset, view: View, cards: Array, table: Table) -> int:
    """Make the next of the view's moves at such a table, and give it, or NONE if none is left."""
    action = next_move(rules, view, table)
    if action == NONE:
        return NONE
    kind = cards[table.seat, table.trick]
    if kind == NONE:
        advance(rules, table, action)
        return action
    if is_face_down(rules, action):
        action = FIRST_CARD + rules.kinds + kind
    play(rules, table, action)
    return action
