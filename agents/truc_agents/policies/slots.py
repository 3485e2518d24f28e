"""Slots: a seat's actions by place in its hand, as networks and tables of strategy see them.

The slots are fold, accept, raise, the held cards from weak to strong, those cards face
down, and then any calls of the envit and gestures. "My weakest card" means much the same in
every hand, which "the 7" does not.
"""

import numpy as np

from truc_env.engine.jit import compiled
from truc_env.engine.legality import FACE_DOWN, FACE_UP, move_of, view_allows
from truc_env.engine.state import Array, Ruleset, View, ruleset
from truc_env.rules import Rules
from truc_env.rules.actions import actions_of
from truc_env.rules.constants import ACCEPT, FIRST_CARD, FOLD, HAND, NONE, RAISE
from truc_env.views import Views


def output_count(rules: Rules) -> int:
    return FIRST_CARD + HAND * (2 if rules.face_down else 1) + len(actions_of(rules).side)


def folds_idly(rules: Rules) -> bool:
    return bool(rules.envits) and not rules.fold_envit


def slot_actions(views: Views) -> tuple[Array, Array]:
    """The action in each slot or NONE, and the rows that have more than one."""
    table = np.empty((len(views), output_count(views.rules)), np.int8)
    free = np.empty(len(views), np.bool_)
    _list_all(ruleset(views.rules), views.records, table, free)
    return table, np.flatnonzero(free)


@compiled
def _list_all(ruleset: Array, views: Array, table: Array, free: Array) -> None:
    for row in range(len(views)):
        free[row] = list_slots(ruleset[0], views[row], table[row]) > 1


@compiled
def list_slots(rules: Ruleset, view: View, slots: Array) -> int:
    """Write the action in each slot, and count them.

    A fold that answers nothing is left out: playing on, and folding if raised, is never worse.
    The exception is while playing on may cost an envit too.
    """
    for slot in range(len(slots)):
        slots[slot] = NONE
    count = 0
    if view_allows(rules, view, RAISE):
        slots[RAISE] = RAISE
        count += 1
    if view_allows(rules, view, ACCEPT):
        slots[FOLD], slots[ACCEPT] = FOLD, ACCEPT
        count += 2
    for action in range(rules.first_envit, rules.actions):
        if view_allows(rules, view, move_of(rules, action)):
            slots[len(slots) + action - rules.actions] = action
            count += 1
    if not view_allows(rules, view, FACE_UP):
        return count
    if rules.calls and not rules.fold_envit and view.trick == 0 and view.envit_seat == NONE:
        slots[FOLD] = FOLD
        count += 1
    face_down = view_allows(rules, view, FACE_DOWN)
    for place in range(HAND - view.trick):
        kind = view.hand[place]
        if place == 0 or kind != view.hand[place - 1]:
            slots[FIRST_CARD + place] = FIRST_CARD + kind
            count += 1
            if face_down:
                slots[FIRST_CARD + HAND + place] = FIRST_CARD + rules.kinds + kind
                count += 1
    return count
