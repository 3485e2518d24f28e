"""Which moves are legal, and why the others are not. Masks, slots and the solver all ask here.

A *move* in this file is an action without its card or its gesture: FOLD, ACCEPT, RAISE, FACE_UP,
FACE_DOWN, one of the three calls from ENVIT on, or SIGNAL. Whether one is allowed is public, so an
onlooker can ask as well as the seat itself.
"""

import numpy as np

from truc_env.engine import envit
from truc_env.engine.jit import compiled, inlined
from truc_env.engine.moves import is_face_down, kind_played, may_hide
from truc_env.engine.state import (
    ANSWER_ENVIT,
    ANSWER_RAISE,
    GESTURE,
    ON_TURN,
    Array,
    Ruleset,
    Table,
    View,
)
from truc_env.rules.constants import ACCEPT, FIRST_CARD, FOLD, HAND, NONE, RAISE
from truc_env.rules.ladder import ENVIT_CALLS

FACE_UP, FACE_DOWN, ENVIT = range(FIRST_CARD, FIRST_CARD + 3)
SIGNAL = ENVIT + ENVIT_CALLS

(
    LEGAL,
    HAND_IS_OVER,
    NO_SUCH_ACTION,
    NOTHING_TO_ACCEPT,
    RAISE_ON_BRINK,
    RAISE_PAST_TOP,
    RAISED_LAST,
    NO_RERAISE,
    MUST_ANSWER,
    NO_FACE_DOWN,
    TOO_EARLY_TO_HIDE,
    NOT_HELD,
    MUST_SIGNAL,
    SIGNALS_OVER,
    ENVIT_CLOSED,
    PLAYED_ALREADY,
    NOT_ON_LADDER,
) = range(17)
REASONS = {
    HAND_IS_OVER: "the hand is over",
    NO_SUCH_ACTION: "there is no such action",
    NOTHING_TO_ACCEPT: "no raise waits for an answer",
    RAISE_ON_BRINK: "nobody raises while a side is on the brink",
    RAISE_PAST_TOP: "there is no higher stake",
    RAISED_LAST: "its side made the last raise",
    NO_RERAISE: "these rules have no raise in answer to a raise",
    MUST_ANSWER: "it must accept or fold first",
    NO_FACE_DOWN: "these rules have no face-down cards",
    TOO_EARLY_TO_HIDE: "no card is played face down in the first trick",
    NOT_HELD: "it holds no such card",
    MUST_SIGNAL: "each seat must first make a gesture",
    SIGNALS_OVER: "gestures are made only before anything else",
    ENVIT_CLOSED: "the envit is closed, by an earlier one or by an accepted raise",
    PLAYED_ALREADY: "a seat can open the envit only before its first card",
    NOT_ON_LADDER: "the ladder of the envit has no such call here",
}


@inlined
def _bars_to_raising(rules: Ruleset, table: Table, side: int) -> tuple[bool, ...]:
    """Sides take turns to raise, up to the last stake. These follow RAISE_ON_BRINK in order."""
    return (
        table.on_brink[0] | table.on_brink[1] != 0,
        table.offered == rules.top_level,
        table.last_raiser == side,
        (table.asked == ANSWER_RAISE) & (not rules.reraise),
        table.asked >= ANSWER_ENVIT,
    )


@inlined
def may_raise(rules: Ruleset, table: Table, side: int) -> bool:
    on_brink, past_top, raised_last, no_reraise, busy = _bars_to_raising(rules, table, side)
    return not (on_brink | past_top | raised_last | no_reraise | busy)


@inlined
def _raise_refusal(rules: Ruleset, table: Table) -> int:
    for number, barred in enumerate(_bars_to_raising(rules, table, table.seat & 1)):
        if barred:
            return RAISE_ON_BRINK + number
    return LEGAL


@inlined
def _turn_refusal(rules: Ruleset, asked: int, trick: int, move: int) -> int:
    """After the gestures a seat may always fold. It accepts only when it is asked to, and else it
    plays a card."""
    if move == FOLD:
        return MUST_SIGNAL * (asked == GESTURE)
    if move == ACCEPT:
        return NOTHING_TO_ACCEPT * (asked == ON_TURN) + MUST_SIGNAL * (asked == GESTURE)
    if move == FACE_DOWN and not may_hide(rules, trick):
        return TOO_EARLY_TO_HIDE if rules.face_down else NO_FACE_DOWN
    return MUST_SIGNAL if asked == GESTURE else MUST_ANSWER * (asked != ON_TURN)


@compiled
def side_refusal(rules: Ruleset, table: Table, seat: int, move: int) -> int:
    """Of a call of the envit, or a gesture. A view will do for the table."""
    if table.asked == GESTURE or move == SIGNAL:
        return MUST_SIGNAL if move != SIGNAL else LEGAL if table.asked == GESTURE else SIGNALS_OVER
    if table.asked != ANSWER_ENVIT:
        if not envit.is_open(rules, table):
            return ENVIT_CLOSED
        if table.played[0, seat] != NONE:
            return PLAYED_ALREADY
    return LEGAL if envit.may_follow(rules, table, move - ENVIT) else NOT_ON_LADDER


@inlined
def move_refusal(rules: Ruleset, table: Table, move: int, holds_card: bool) -> int:
    """Why the seat to move may not make this move, or LEGAL."""
    if table.seat == NONE:
        return HAND_IS_OVER
    if move >= ENVIT:
        return side_refusal(rules, table, table.seat, move)
    if move == RAISE and table.asked != GESTURE:
        return _raise_refusal(rules, table)
    reason = _turn_refusal(rules, table.asked, table.trick, move)
    return NOT_HELD if reason == LEGAL and move >= FACE_UP and not holds_card else reason


@inlined
def move_of(rules: Ruleset, action: int) -> int:
    if rules.first_envit <= action < rules.actions:
        return SIGNAL if action >= rules.first_signal else ENVIT + action - rules.first_envit
    return FACE_DOWN if is_face_down(rules, action) else min(action, FACE_UP)


@inlined
def refusal(rules: Ruleset, table: Table, action: int) -> int:
    """Why the seat to move may not take this action, or LEGAL."""
    if table.seat == NONE:
        return HAND_IS_OVER
    if not 0 <= action < rules.actions:
        return NO_SUCH_ACTION
    held = False
    for place in range(HAND):
        held |= table.held[table.seat, place] == kind_played(rules, action)
    return move_refusal(rules, table, move_of(rules, action), held)


@inlined
def table_allows(rules: Ruleset, table: Table, move: int) -> bool:
    """Whether the seat to move may make this move, with any card that it holds."""
    return move_refusal(rules, table, move, True) == LEGAL


@inlined
def view_allows(rules: Ruleset, view: View, move: int) -> bool:
    """The same for a viewer that is to move. Its view holds what `may_raise` said."""
    if move >= ENVIT:
        return side_refusal(rules, view, 0, move) == LEGAL
    if move == RAISE:
        return view.may_raise != 0
    return _turn_refusal(rules, view.asked, view.trick, move) == LEGAL


@compiled
def _mask_side_moves(rules: Ruleset, view: View, mask: Array) -> None:
    for action in range(rules.first_envit, rules.actions):
        mask[action] = view_allows(rules, view, move_of(rules, action))


@inlined
def write_mask(rules: Ruleset, view: View, mask: Array) -> None:
    """Mark the viewer's legal actions in a row of zeros."""
    if view.waiting:
        return
    face_up, face_down = view_allows(rules, view, FACE_UP), view_allows(rules, view, FACE_DOWN)
    fold, accept = view_allows(rules, view, FOLD), view_allows(rules, view, ACCEPT)
    low, middle, high = view.hand[0], view.hand[1], view.hand[2]
    raises, hides, kinds = view_allows(rules, view, RAISE), rules.face_down, rules.kinds
    for kind in low, max(middle, low), max(high, low):  # an empty place repeats the first
        mask[np.uint8(FIRST_CARD + kind)] = face_up
        if hides:
            mask[np.uint8(FIRST_CARD + kinds + kind)] = face_down
    mask[FOLD], mask[ACCEPT], mask[RAISE] = fold, accept, raises
    if rules.side_moves:
        _mask_side_moves(rules, view, mask)
