"""A seat's options by place in its hand, which is how networks and tables of strategy see them.

The places are fold, accept, raise, the held cards from weak to strong, and those cards face
down. "My weakest card" means much the same in every hand, which "the 7" does not.
"""

import numpy as np

from truc_env.engine.jit import compiled
from truc_env.engine.moves import may_hide
from truc_env.engine.state import ON_TURN, Array, Ruleset, View, ruleset
from truc_env.rules import Rules
from truc_env.rules.constants import ACCEPT, FIRST_CARD, FOLD, HAND, NONE, RAISE
from truc_env.views import Views


def output_count(rules: Rules) -> int:
    return FIRST_CARD + HAND * (2 if rules.face_down else 1)


def slot_actions(views: Views) -> tuple[Array, Array]:
    """The action in each place or NONE, and the rows that have more than one."""
    table = np.empty((len(views), output_count(views.rules)), np.int8)
    free = np.empty(len(views), np.bool_)
    _list_all(ruleset(views.rules), views.records, table, free)
    return table, np.flatnonzero(free)


@compiled
def _list_all(ruleset: Array, views: Array, table: Array, free: Array) -> None:
    for row in range(len(views)):
        free[row] = list_slots(ruleset[0], views[row], table[row]) > 1


@compiled
def list_slots(rules: Ruleset, view: View, places: Array) -> int:
    """Write the action in each place, and count them.

    A fold that answers nothing is left out: playing on, and folding if raised, is never worse.
    """
    for place in range(len(places)):
        places[place] = NONE
    count = view.may_raise
    if view.may_raise:
        places[RAISE] = RAISE
    if view.asked != ON_TURN:
        places[FOLD], places[ACCEPT] = FOLD, ACCEPT
        return count + 2
    for place in range(HAND - view.trick):
        kind = view.hand[place]
        if place == 0 or kind != view.hand[place - 1]:
            places[FIRST_CARD + place] = FIRST_CARD + kind
            count += 1
            if may_hide(rules, view.trick):
                places[FIRST_CARD + HAND + place] = FIRST_CARD + rules.kinds + kind
                count += 1
    return count
