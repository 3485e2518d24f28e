"""The public side of a hand, as the rules kernel plays it with no private cards. Seat 0 leads."""

import numpy as np

from truc_agents.solver.stored import Score
from truc_env.engine.jit import compiled
from truc_env.engine.legality import FACE_DOWN, FACE_UP, may_raise, table_allows
from truc_env.engine.moves import advance, is_face_down, open_hand
from truc_env.engine.state import MAX_MOVES, TABLE, Array, Ruleset, Table, ruleset
from truc_env.rules import Rules
from truc_env.rules.constants import ACCEPT, FIRST_CARD, FOLD, HAND, NONE

MAX_DEPTH = MAX_MOVES + 2
ORDERS = 3  # a last card is below the led one, equal to it, or above it


def opening(rules: Rules, score: Score) -> Array:
    """A table for each depth of a walk through a hand. The first is at its start."""
    tables = np.zeros(MAX_DEPTH, TABLE)
    tables["score"], tables["dealer"] = score, rules.players - 1
    tables["turned"] = tables["held"] = NONE
    open_hand(ruleset(rules)[0], tables[0])
    return tables


@compiled
def offered_calls(rules: Ruleset, table: Table, idle_folds: bool) -> int:
    """A bit for each legal call. Without `idle_folds`, a seat folds only in answer."""
    calls = 0
    for call in range(FIRST_CARD):
        idle = call == FOLD and not table_allows(rules, table, ACCEPT)
        if table_allows(rules, table, call) and (idle_folds or not idle):
            calls |= 1 << call
    return calls


@compiled
def may_follow(rules: Ruleset, table: Table, calls: int, action: int) -> bool:
    """Whether an onlooker can see this action next. `rules.actions` is any face-down card."""
    if action < FIRST_CARD:
        return calls >> action & 1 == 1
    if is_face_down(rules, action):
        return action == rules.actions and table_allows(rules, table, FACE_DOWN)
    if not table_allows(rules, table, FACE_UP):
        return False
    left = rules.copies[max(table.turned, 0), action - FIRST_CARD]
    for trick in range(table.trick + 1):
        for seat in range(rules.players):
            left -= table.played[trick, seat] == action - FIRST_CARD
    return left > 0


@compiled
def cards_of(table: Table, seat: int) -> tuple[int, int]:
    """How many cards a seat holds, and how many it has played face down."""
    held, hidden = HAND, 0
    for trick in range(HAND):
        held -= table.played[trick, seat] != NONE
        hidden += table.face_down[trick, seat]
    return held, hidden


@compiled
def slot_count(rules: Ruleset, table: Table, calls: int) -> int:
    count = calls_before(calls, FIRST_CARD)
    for move in (FACE_UP, FACE_DOWN):
        if table_allows(rules, table, move):
            count += HAND - table.trick
    return count


@compiled
def calls_before(calls: int, action: int) -> int:
    """The slot of a call, or of the first card."""
    calls &= (1 << min(action, FIRST_CARD)) - 1
    return (calls & 1) + (calls >> 1 & 1) + (calls >> 2)


@compiled
def plays_last_card(rules: Ruleset, table: Table) -> bool:
    last = table.trick == HAND - 1 and table.position == rules.players - 1
    return last and table_allows(rules, table, FACE_UP)


@compiled
def leads_last_trick(rules: Ruleset, table: Table) -> bool:
    last = table.trick == HAND - 1 and table.position == 0
    return last and table_allows(rules, table, FACE_UP)


@compiled
def calls_are_over(rules: Ruleset, table: Table) -> bool:
    return not (may_raise(rules, table, 0) or may_raise(rules, table, 1))


@compiled
def turns_card(rules: Ruleset, depth: int) -> bool:
    """Where the rules turn a card, a tree's root is no decision, but has a child for each rank."""
    return rules.turns_a_card and depth == 0


@compiled
def step_down(rules: Ruleset, tables: Array, depth: int, label: int) -> None:
    """Bring the table below this depth to where a child's label leads."""
    tables[depth + 1] = tables[depth]
    if turns_card(rules, depth):
        tables[depth + 1].turned = label
    else:
        advance(rules, tables[depth + 1], label)
