"""Views as they would be at 0-0, for a network that has seen no other score."""

import copy

import numpy as np

from truc_env.engine.envit import FALTA
from truc_env.engine.state import ANSWER_BRINK, ANSWER_RAISE, GESTURE
from truc_env.rules.constants import ACCEPT, NONE
from truc_env.views import Views


def at_opening_score(views: Views) -> Views:
    """The same cards and moves, with all that follows from the score as it is at 0-0.

    The brink's question becomes a raise by the other side, before any card. A partner's cards
    that only the brink shows are hidden.
    """
    rules, records = views.rules, copy.copy(views).records
    brink = records["on_brink"]
    raised = np.flatnonzero((brink[:, 0] != brink[:, 1]) & (records["asked"] != GESTURE))
    leader, raising_side = records["leader"][raised], brink[raised, 0]
    records["raise_seat"][raised, 0] = (leader + (leader + raising_side) % 2) % rules.players
    records["raise_trick"][raised, 0] = 0
    records["asked"][records["asked"] == ANSWER_BRINK] = ANSWER_RAISE
    if not rules.open_partners:
        records["partner"] = NONE
        records["played"][:, :, 1:][records["face_down"][:, :, 1:] != 0] = NONE
    records["score"] = 0
    records["on_brink"] = rules.brink and rules.stakes[0] >= rules.target

    records["envit_offer"][records["envit_calls"][:, FALTA] > 0] = rules.target
    envit = np.where(
        records["envit_result"] == ACCEPT, records["envit_offer"], records["envit_cost"]
    )
    lacks = rules.target - envit[:, None] * (records["envit_winner"][:, None] == np.arange(2))
    stakes = np.array([*rules.stakes, rules.stakes[-1]])
    records["stake_wins"] = stakes[records["level"], None] >= lacks
    records["raise_wins"] = stakes[records["level"] + 1, None] >= lacks
    return Views(rules, records)
