"""One hand: how it opens, what each legal move does, and who wins it."""

import numpy as np

from truc_env.engine import envit
from truc_env.engine.jit import compiled, inlined
from truc_env.engine.state import (
    ANSWER_BRINK,
    ANSWER_ENVIT,
    ANSWER_RAISE,
    GESTURE,
    ON_TURN,
    TIE,
    Array,
    Ruleset,
    Table,
)
from truc_env.rules.constants import (
    ACCEPT,
    FIRST_CARD,
    FOLD,
    HAND,
    MAX_PLAYERS,
    NONE,
    RAISE,
)


@inlined
def fill(field: Array, value: int) -> None:
    """`field[:] = value`, which takes far longer to compile."""
    cells = field.flat
    for cell in range(field.size):
        cells[cell] = value


@inlined
def around(rules: Ruleset, seat: int) -> int:
    """A seat's number, counted round the table. It is less than one round off."""
    if rules.players != MAX_PLAYERS:
        return seat & (rules.players - 1)
    return seat + MAX_PLAYERS * (int(seat < 0) - int(seat >= MAX_PLAYERS))


@inlined
def power(rules: Ruleset, kind: int) -> int:
    return rules.power[np.uint8(kind)]


@inlined
def on_brink(rules: Ruleset, score: int) -> bool:
    return rules.brink and score + rules.stakes[0] >= rules.target


@inlined
def open_hand(rules: Ruleset, table: Table) -> None:
    """Set all that is public for a new hand, given the score and the dealer."""
    fill(table.played, NONE)
    fill(table.face_down, 0)
    fill(table.tricks, NONE)
    fill(table.raise_trick, NONE)
    fill(table.raise_seat, NONE)
    fill(table.raise_answers, 0)
    for side in range(2):
        table.points[side] = 0
        table.on_brink[side] = on_brink(rules, table.score[side])
    table.trick = table.level = table.offered = table.moves = table.folded = 0
    table.last_raiser = NONE
    _open_trick(table, around(rules, table.dealer + 1))
    if rules.side_moves:
        _clear_side_moves(table)
    if rules.signals:
        table.asked = GESTURE
    else:
        _begin_play(rules, table)


@compiled
def _clear_side_moves(table: Table) -> None:
    table.envit_seat = table.envit_result = table.envit_winner = NONE
    table.envit_raises = table.envit_answers = table.envit_points = table.signalled = 0
    fill(table.envit_calls, 0)
    for seats in table.said, table.speakers, table.heard, table.signals:
        fill(seats, NONE)


@inlined
def _begin_play(rules: Ruleset, table: Table) -> None:
    table.asked = ON_TURN
    if table.on_brink[0] != table.on_brink[1]:
        table.asked = ANSWER_BRINK
        table.offered = 1
        if not table.on_brink[table.seat & 1]:
            table.seat = around(rules, table.seat + 1)


@inlined
def _open_trick(table: Table, leader: int) -> None:
    table.seat = table.trick_leader = table.best_seat = leader
    table.position = 0
    table.best = table.winning = NONE


@inlined
def sees_partner(rules: Ruleset, table: Table, side: int) -> bool:
    alone_on_brink = table.on_brink[side] > table.on_brink[1 - side]
    return rules.players > 2 and (rules.open_partners or alone_on_brink)


@inlined
def may_hide(rules: Ruleset, trick: int) -> bool:
    return rules.face_down and trick > 0


@inlined
def is_face_down(rules: Ruleset, action: int) -> bool:
    """Of a card's action."""
    return action >= FIRST_CARD + rules.kinds


@inlined
def is_card(rules: Ruleset, action: int) -> bool:
    """Of a real action."""
    return FIRST_CARD <= action < rules.first_envit


@inlined
def kind_played(rules: Ruleset, action: int) -> int:
    return action - FIRST_CARD - (rules.kinds if is_face_down(rules, action) else 0)


@inlined
def play(rules: Ruleset, table: Table, action: int) -> None:
    """Take a legal action."""
    if is_card(rules, action):
        kind = kind_played(rules, action)
        held = table.held[np.uint8(table.seat)]
        for place in range(HAND - 1):
            held[place] = held[np.uint8(place + (held[place] >= kind))]
        held[HAND - 1] = NONE
    advance(rules, table, action)


@inlined
def advance(rules: Ruleset, table: Table, action: int) -> None:
    """The public part of an action, which needs nobody's cards.

    The action `rules.actions` stands for a face-down card, or a gesture, that is not known.
    """
    entry = table.log[np.uint8(table.moves)]
    entry[0], entry[1] = table.seat, action
    table.moves += 1
    if rules.side_moves and _made_side_move(rules, table, action):
        return
    if action == FOLD:
        table.folded = 1
        _close_hand(rules, table, 1 - (table.seat & 1))
    elif action == ACCEPT:
        table.level = table.offered
        table.asked = ON_TURN
        table.seat = around(rules, table.trick_leader + table.position)
    elif action == RAISE:
        table.raise_trick[table.offered] = table.trick
        table.raise_seat[table.offered] = table.seat
        table.raise_answers[table.offered] = table.asked == ANSWER_RAISE
        table.level = table.offered  # a re-raise accepts the raise before it
        table.offered += 1
        table.last_raiser = table.seat & 1
        table.asked = ANSWER_RAISE
        table.seat = around(rules, table.seat + 1)
    else:
        _lay(rules, table, kind_played(rules, action), is_face_down(rules, action))


@compiled
def _made_side_move(rules: Ruleset, table: Table, action: int) -> bool:
    """Make a gesture, or a move of the envit, if that is what this action is."""
    if table.asked == GESTURE:
        known = action < rules.actions
        table.signals[table.seat] = action - rules.first_signal if known else NONE
        table.signalled += 1
        table.seat = around(rules, table.seat + 1)
        if table.signalled == rules.players:
            _begin_play(rules, table)
    elif rules.first_envit <= action < rules.first_signal:
        if table.envit_seat == NONE:
            table.envit_seat, table.envit_raises = table.seat, table.offered
            table.envit_answers = table.asked == ANSWER_RAISE
        table.envit_calls[action - rules.first_envit] += 1
        table.asked, table.seat = ANSWER_ENVIT, around(rules, table.seat + 1)
    elif table.asked == ANSWER_ENVIT:
        _answer_envit(rules, table, action)
    else:
        return False
    return True


@compiled
def _answer_envit(rules: Ruleset, table: Table, action: int) -> None:
    """The hand then goes on from where it was interrupted."""
    table.envit_result = action
    if action == FOLD:
        table.envit_winner, table.envit_points = 1 - (table.seat & 1), envit.cost(rules, table)
    elif rules.declares_now:
        _compare_counts(rules, table)
    table.asked, table.seat = ANSWER_RAISE if table.envit_answers else ON_TURN, table.envit_seat
    if rules.declares_now and _envit_wins_match(rules, table):
        _close_hand(rules, table, TIE)


@compiled
def _compare_counts(rules: Ruleset, table: Table) -> None:
    table.envit_winner, table.envit_points = envit.declare(rules, table), envit.offer(rules, table)


@compiled
def _envit_wins_match(rules: Ruleset, table: Table) -> bool:
    return table.score[table.envit_winner] + table.envit_points >= rules.target


@compiled
def _score_envit(rules: Ruleset, table: Table) -> None:
    """It is scored before the stake, which is void if the match is then over."""
    others = 1 - (table.seat & 1)
    if table.folded and table.asked == ON_TURN and rules.fold_envit:
        table.points[others] += envit.side_could_open(rules, table, others)
    if table.envit_result == ACCEPT and not rules.declares_now:
        _compare_counts(rules, table)
    if table.envit_winner != NONE:
        if _envit_wins_match(rules, table):
            table.points[0] = table.points[1] = 0
        table.points[table.envit_winner] += table.envit_points


@inlined
def _lay(rules: Ruleset, table: Table, kind: int, face_down: bool) -> None:
    seat, place = table.seat, (np.uint8(table.trick), np.uint8(table.seat))
    table.played[place], table.face_down[place] = kind, face_down
    strength = NONE if face_down else power(rules, kind)
    if strength > table.best or table.position == 0:
        table.best, table.best_seat, table.winning = strength, seat, seat & 1
    elif strength == table.best and table.winning != seat & 1:
        table.winning = TIE
    table.position += 1
    table.seat = around(rules, seat + 1)
    if table.position == rules.players:
        _close_trick(rules, table)


@inlined
def _close_trick(rules: Ruleset, table: Table) -> None:
    table.tricks[table.trick] = table.winning
    stays = table.winning == TIE and not rules.first_leads_after_tie
    _open_trick(table, table.trick_leader if stays else table.best_seat)
    leading_side = (table.dealer + 1) & 1
    winner = verdict(rules, table.tricks[0], table.tricks[1], table.tricks[2], leading_side)
    if winner == NONE:
        table.trick += 1
    else:
        _close_hand(rules, table, winner)


@inlined
def verdict(rules: Ruleset, first: int, second: int, third: int, leading_side: int) -> int:
    """Who wins the cards after these tricks: a side, TIE for nobody, or NONE if it is open."""
    if second == NONE:
        return NONE
    if first == second != TIE:
        return first
    if first == second == third:
        return leading_side if rules.leader_takes_three_ties else TIE
    if rules.split_draws:
        if third == NONE:
            return NONE
        lead = int(first == 0) + int(second == 0) + int(third == 0)
        lead -= int(first == 1) + int(second == 1) + int(third == 1)
        return 0 if lead > 0 else 1 if lead < 0 else TIE
    if (first == TIE) != (second == TIE):
        return second if first == TIE else first
    return first if third == TIE else third


@inlined
def _close_hand(rules: Ruleset, table: Table, winner: int) -> None:
    if winner != TIE:
        table.points[winner] = rules.stakes[table.level]
    if rules.calls:
        _score_envit(rules, table)
    table.seat = NONE
    table.asked = ON_TURN
