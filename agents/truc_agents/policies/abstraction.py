"""Views with something left out, for agents that know nothing of the score or of side moves."""

import copy

import numpy as np

from truc_env.engine.jit import compiled
from truc_env.engine.state import (
    ANSWER_BRINK,
    ANSWER_ENVIT,
    ANSWER_RAISE,
    GESTURE,
    ON_TURN,
    Array,
    ruleset,
)
from truc_env.engine.views import clear_side_moves
from truc_env.rules.constants import ACCEPT, NONE
from truc_env.rules.kinds import cards_only
from truc_env.rules.ladder import ladder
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

    records["envit_offer"][records["envit_calls"][:, len(ladder(rules)) - 1] > 0] = rules.target
    envit = np.where(
        records["envit_result"] == ACCEPT, records["envit_offer"], records["envit_cost"]
    )
    lacks = rules.target - envit[:, None] * (records["envit_winner"][:, None] == np.arange(2))
    stakes = np.array([*rules.stakes, rules.stakes[-1]])
    records["stake_wins"] = stakes[records["level"], None] >= lacks
    records["raise_wins"] = stakes[records["level"] + 1, None] >= lacks
    return Views(rules, records)


def plain(views: Views) -> Views:
    """The same cards and raises under `cards_only` rules. A held card keeps its place."""
    if not views.rules.envits and not views.rules.signals:
        return views
    records, powers = copy.copy(views).records, ruleset(views.rules)["power"][0]
    for name in ("hand", "partner", "played"):
        records[name] = powers[records[name]]
    interrupted = np.where(records["envit_answers"], ANSWER_RAISE, ON_TURN)
    records["asked"] = np.where(records["asked"] >= ANSWER_ENVIT, interrupted, records["asked"])
    _clear(records)
    return Views(cards_only(views.rules), records)


@compiled
def _clear(views: Array) -> None:
    for row in range(len(views)):
        clear_side_moves(views[row])
