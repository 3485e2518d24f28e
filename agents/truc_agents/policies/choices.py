"""A seat's options by place in its hand, which is how networks and tables of strategy see them.

The places are fold, accept, raise, the held cards from weak to strong, and those cards face
down. "My weakest card" means much the same in every hand, which "the 7" does not.
"""

import numpy as np

from truc_env.engine.jit import compiled
from truc_env.engine.moves import may_hide
from truc_env.engine.state import (
    ACCEPT,
    FIRST_CARD,
    FOLD,
    NONE,
    ON_TURN,
    RAISE,
    Array,
    ruleset,
)
from truc_env.rules import HAND, Rules
from truc_env.views import Views


def choice_count(rules: Rules) -> int:
    return FIRST_CARD + HAND * (2 if rules.face_down else 1)


def choices(views: Views) -> tuple[Array, Array]:
    """The action in each place or NONE, and the rows that have more than one.

    A fold that answers nothing is left out: playing on, and folding if raised, is never worse.
    """
    table = np.full((len(views), choice_count(views.rules)), NONE, np.int8)
    free = np.empty(len(views), np.bool_)
    _list_choices(ruleset(views.rules), views.records, table, free)
    return table, np.flatnonzero(free)


@compiled
def _list_choices(ruleset: Array, views: Array, table: Array, free: Array) -> None:
    rules = ruleset[0]
    for row in range(len(views)):
        view = views[row]
        count = view.may_raise
        if view.may_raise:
            table[row, RAISE] = RAISE
        if view.asked != ON_TURN:
            table[row, FOLD], table[row, ACCEPT] = FOLD, ACCEPT
            count += 2
        for place in range(HAND - view.trick if view.asked == ON_TURN else 0):
            kind = view.hand[place]
            if place == 0 or kind != view.hand[place - 1]:
                table[row, FIRST_CARD + place] = FIRST_CARD + kind
                count += 1
                if may_hide(rules, view.trick):
                    table[row, FIRST_CARD + HAND + place] = FIRST_CARD + rules.kinds + kind
                    count += 1
        free[row] = count > 1
