"""What one seat knows of a table, and what follows from that alone."""

import numpy as np

from truc_env.engine.jit import inlined
from truc_env.engine.legality import may_raise
from truc_env.engine.moves import advance, around, open_hand, sees_partner
from truc_env.engine.state import EQUAL, MAX_RAISES, ON_TURN, TIE, Ruleset, Table, View
from truc_env.rules.constants import ACCEPT, FIRST_CARD, FOLD, HAND, MAX_PLAYERS, NONE, RAISE


@inlined
def _relative(result: int, side: int) -> int:
    return result ^ (side & (result != NONE) & (result != TIE))  # with no branch to mispredict


@inlined
def look(rules: Ruleset, table: Table, seat: int, view: View) -> None:
    """Write a seat's view, in which it is seat 0 and its side is side 0."""
    side = seat & 1
    open_partner = sees_partner(rules, table, side)
    _look_at_tricks(rules, table, seat, open_partner, view)
    _look_at_stakes(rules, table, seat, view)
    for place in range(HAND):
        view.hand[place] = table.held[seat, place]
        view.partner[place] = table.held[seat ^ 2, place] if open_partner else NONE
    compare_hand(view)
    view.turned = table.turned
    view.leader = around(rules, table.dealer + 1 - seat)
    view.waiting = table.seat != seat
    view.folded = table.folded


@inlined
def _look_at_tricks(
    rules: Ruleset, table: Table, seat: int, open_partner: bool, view: View
) -> None:
    for trick in range(HAND):
        view.tricks[trick] = _relative(table.tricks[trick], seat & 1)
        for other in range(MAX_PLAYERS):
            view.played[trick, other], view.face_down[trick, other] = NONE, 0
    for other in range(rules.players):
        real = np.uint8(around(rules, seat + other))
        for trick in range(HAND):
            view.played[trick, other] = table.played[trick, real]
        for trick in range(HAND if rules.face_down else 0):
            view.face_down[trick, other] = table.face_down[trick, real]
            if view.face_down[trick, other] and other != 0 and not (other == 2 and open_partner):
                view.played[trick, other] = NONE
    view.trick = table.trick
    view.position = table.position
    view.best = table.best
    view.winning = _relative(table.winning, seat & 1)


@inlined
def _look_at_stakes(rules: Ruleset, table: Table, seat: int, view: View) -> None:
    for level in range(MAX_RAISES):
        view.raise_seat[level] = view.raise_trick[level] = NONE
        view.raise_answers[level] = 0
    for level in range(rules.top_level):
        raiser = table.raise_seat[level]
        view.raise_seat[level] = around(rules, raiser - seat) | -int(raiser == NONE)
        view.raise_trick[level] = table.raise_trick[level]
        view.raise_answers[level] = table.raise_answers[level]
    view.asked = table.asked
    view.level = table.level
    view.may_raise = may_raise(rules, table, seat & 1)
    following = rules.stakes[min(table.level + 1, rules.top_level)]
    for side in range(2):
        score = table.score[side ^ (seat & 1)]
        view.score[side] = score
        view.on_brink[side] = table.on_brink[side ^ (seat & 1)]
        view.stake_wins[side] = score + rules.stakes[table.level] >= rules.target
        view.raise_wins[side] = score + following >= rules.target


@inlined
def compare_hand(view: View) -> None:
    """Fill in how each held card stands against the best one in the trick."""
    best, leading = view.best, view.position == 0
    for place in range(HAND):
        kind = view.hand[place]
        order = EQUAL + int(kind > best) - int(kind < best)
        view.against_best[place] = NONE if (kind == NONE) | leading else order


@inlined
def rewind(rules: Ruleset, view: View, table: Table) -> None:
    """Set a table to the start of a view's hand, with the viewer in seat 0 and no cards dealt."""
    table.score[0], table.score[1] = view.score[0], view.score[1]
    table.dealer = around(rules, view.leader - 1)
    table.turned = view.turned
    open_hand(rules, table)


@inlined
def next_move(rules: Ruleset, view: View, table: Table) -> int:
    """The move that a rewound table must make next to arrive at the view, or NONE if it has."""
    if table.seat == NONE:
        return NONE
    level, answering = table.offered, table.asked != ON_TURN
    if (
        level < rules.top_level
        and view.raise_seat[level] == table.seat
        and view.raise_trick[level] == table.trick
        and view.raise_answers[level] == answering
    ):
        return RAISE
    if answering:
        if view.level > table.level:
            return ACCEPT
    else:
        kind = view.played[table.trick, table.seat]
        if view.face_down[table.trick, table.seat]:
            return rules.actions if kind == NONE else FIRST_CARD + rules.kinds + kind
        if kind != NONE:
            return FIRST_CARD + kind
    return FOLD if view.folded else NONE


@inlined
def follow_view(rules: Ruleset, view: View, table: Table) -> None:
    """Make a view's public moves at a table, which then has them in its log."""
    rewind(rules, view, table)
    action = next_move(rules, view, table)
    while action != NONE:
        advance(rules, table, action)
        action = next_move(rules, view, table)
