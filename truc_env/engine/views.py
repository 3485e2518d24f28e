"""What one seat knows of a table, and what follows from that alone."""

import numpy as np

from truc_env.engine import envit
from truc_env.engine.jit import compiled, inlined
from truc_env.engine.legality import ENVIT, LEGAL, may_raise, side_refusal
from truc_env.engine.moves import advance, around, fill, open_hand, power, sees_partner
from truc_env.engine.state import (
    ANSWER_ENVIT,
    EQUAL,
    GESTURE,
    MAX_RAISES,
    ON_TURN,
    TIE,
    Array,
    Ruleset,
    Table,
    View,
)
from truc_env.rules.constants import ACCEPT, FIRST_CARD, FOLD, HAND, MAX_PLAYERS, NONE, RAISE
from truc_env.rules.ladder import ENVIT_CALLS


@inlined
def _relative(result: int, side: int) -> int:
    return result ^ (side & int(np.uint8(result) < TIE))  # NONE and TIE stay, with no branch


@inlined
def observe(rules: Ruleset, table: Table, seat: int, view: View) -> None:
    """Write a seat's view, in which it is seat 0 and its side is side 0."""
    _clear(view)
    open_partner = sees_partner(rules, table, seat & 1)
    _observe_tricks(rules, table, seat, open_partner, view)
    _observe_stakes(rules, table, seat, view)
    for place in range(HAND):
        view.hand[place] = table.held[np.uint8(seat), place]
    if open_partner:
        show_partners(rules, table, seat, view.partner)
    compare_hand(rules, view)
    view.turned = table.turned
    view.leader = around(rules, table.dealer + 1 - seat)
    view.waiting = table.seat != seat
    view.folded = table.folded
    if rules.side_moves:
        _observe_side_moves(rules, table, seat, view)


@inlined
def _clear(view: View) -> None:
    fill(view.played, NONE)
    fill(view.partner, NONE)
    fill(view.raise_trick, NONE)
    fill(view.raise_seat, NONE)
    clear_side_moves(view)
    fill(view.face_down, 0)
    fill(view.raise_answers, 0)


@inlined
def show_partners(rules: Ruleset, table: Table, seat: int, cards: Array) -> None:
    """Write the kinds that a seat's partners hold, the next one's first."""
    for partner in range(rules.players // 2 - 1):
        for place in range(HAND):
            cards[HAND * partner + place] = table.held[around(rules, seat + 2 * partner + 2), place]


@inlined
def clear_side_moves(view: View) -> None:
    view.count = view.envit_seat = view.envit_result = view.envit_winner = NONE
    fill(view.said, NONE)
    fill(view.signals, NONE)
    view.may_envit = view.envit_offer = view.envit_cost = 0
    view.envit_raises = view.envit_answers = view.signalled = 0
    fill(view.envit_calls, 0)


@compiled
def _observe_side_moves(rules: Ruleset, table: Table, seat: int, view: View) -> None:
    view.signalled = table.signalled
    for other in range(rules.players):
        real = around(rules, seat + other)
        view.said[other] = table.said[real]
        view.signals[other] = table.signals[real] if other & 1 == 0 or table.caught[real] else NONE
    if not rules.calls:
        return
    view.count = envit.count_of(rules, table, seat)
    view.may_envit = side_refusal(rules, table, seat, ENVIT + rules.calls - 1) == LEGAL
    if table.envit_seat == NONE:
        return
    view.envit_seat = around(rules, table.envit_seat - seat)
    view.envit_raises, view.envit_answers = table.envit_raises, table.envit_answers
    for call in range(ENVIT_CALLS):
        view.envit_calls[call] = table.envit_calls[call]
    view.envit_offer, view.envit_cost = envit.offer(rules, table), envit.cost(rules, table)
    view.envit_result = table.envit_result
    winner = view.envit_winner = _relative(table.envit_winner, seat & 1)
    if winner != NONE:
        lacks = rules.target - view.score[winner] - table.envit_points
        _note_wins(_stakes(rules, table), lacks, winner, view)


@inlined
def _observe_tricks(
    rules: Ruleset, table: Table, seat: int, open_partner: bool, view: View
) -> None:
    for trick in range(HAND):
        view.tricks[trick] = _relative(table.tricks[trick], seat & 1)
    for other in range(2):  # a fixed count needs no loop, and two players need no more
        _observe_cards(table, around(rules, seat + other), other, view)
    for other in range(2, rules.players):
        _observe_cards(table, around(rules, seat + other), other, view)
    for other in range(rules.players if rules.face_down else 0):
        real, place = np.uint8(around(rules, seat + other)), np.uint8(other)
        shown = other == 0 or (open_partner and other & 1 == 0)
        for trick in range(HAND):
            view.face_down[trick, place] = table.face_down[trick, real]
            if view.face_down[trick, place] and not shown:
                view.played[trick, place] = NONE
    view.trick = table.trick
    view.position = table.position
    view.best = table.best
    view.winning = _relative(table.winning, seat & 1)


@inlined
def _observe_cards(table: Table, real: int, other: int, view: View) -> None:
    for trick in range(HAND):
        view.played[trick, np.uint8(other)] = table.played[trick, np.uint8(real)]


@inlined
def _observe_stakes(rules: Ruleset, table: Table, seat: int, view: View) -> None:
    for level in range(MAX_RAISES):
        if level == rules.top_level:  # the fixed count keeps LLVM from preparing for a long loop
            break
        view.raise_trick[level] = table.raise_trick[level]
        view.raise_answers[level] = table.raise_answers[level]
        raiser = table.raise_seat[level]
        view.raise_seat[level] = around(rules, raiser - seat) | -int(raiser == NONE)
    view.asked = table.asked
    view.level = table.level
    view.may_raise = may_raise(rules, table, seat & 1)
    stakes, target = _stakes(rules, table), rules.target
    for side in range(2):
        score = view.score[side] = table.score[side ^ (seat & 1)]
        view.on_brink[side] = table.on_brink[side ^ (seat & 1)]
        _note_wins(stakes, target - score, side, view)


@inlined
def _stakes(rules: Ruleset, table: Table) -> tuple[int, int]:
    """The agreed one, and the next."""
    level = np.uint8(table.level)
    return rules.stakes[level], rules.stakes[np.uint8(min(level + 1, rules.top_level))]


@inlined
def _note_wins(stakes: tuple[int, int], lacks: int, side: int, view: View) -> None:
    view.stake_wins[side], view.raise_wins[side] = stakes[0] >= lacks, stakes[1] >= lacks


@inlined
def compare_hand(rules: Ruleset, view: View) -> None:
    """Fill in how each held card stands against the best one in the trick."""
    best, leading = view.best, view.position == 0
    for place in range(HAND):
        own = power(rules, view.hand[place])
        order = EQUAL + int(own > best) - int(own < best)
        view.against_best[place] = order | -int((own == NONE) | leading)


@inlined
def rewind(rules: Ruleset, view: View, table: Table) -> None:
    """Set a table to the start of a view's hand, with the viewer in seat 0 and no cards dealt."""
    table.score[0], table.score[1] = view.score[0], view.score[1]
    table.dealer = around(rules, view.leader - 1)
    table.turned = view.turned
    open_hand(rules, table)
    for seat in range(MAX_PLAYERS):
        table.heard[seat] = view.said[seat]


@compiled
def _next_side_move(rules: Ruleset, view: View, table: Table) -> int:
    if table.asked == GESTURE:
        if table.signalled == view.signalled:
            return NONE
        gesture = view.signals[table.seat]
        return rules.actions if gesture == NONE else rules.first_signal + gesture
    for call in range(ENVIT_CALLS):
        if table.envit_calls[call] < view.envit_calls[call]:
            return rules.first_envit + call
    return view.envit_result


@inlined
def next_move(rules: Ruleset, view: View, table: Table) -> int:
    """The move that a rewound table must make next to arrive at the view, or NONE if it has."""
    if table.seat == NONE:
        return NONE
    level, answering = table.offered, table.asked != ON_TURN
    if table.asked >= ANSWER_ENVIT or (
        view.envit_seat == table.seat
        and table.envit_seat == NONE
        and view.envit_raises == level
        and view.envit_answers == answering
    ):
        return _next_side_move(rules, view, table)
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
