"""Views with something left out, for agents that know nothing of the score or of side moves."""

import copy
import itertools
from collections.abc import Callable
from typing import Any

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
from truc_env.rules import Rules
from truc_env.rules.constants import ACCEPT, NONE
from truc_env.rules.kinds import cards_only
from truc_env.rules.ladder import ladder
from truc_env.views import Views
from truc_env.views.observation import layout


def at_opening_score(views: Views) -> Views:
    """The same cards and moves, with all that follows from the score as it is at 0-0."""
    records = copy.copy(views).records
    for name, values in opening_fields(views.rules, views.__getattr__, np).items():
        layout(views.rules).cells(records, name)[:] = values
    return Views(views.rules, records)


def opening_fields(rules: Rules, field: Callable[[str], Any], xp: Any) -> dict[str, Any]:
    """The fields that the score decides, as they are at 0-0. `xp` is NumPy or torch.

    The brink's question becomes a raise by the other side, before any card. A partner's cards
    that only the brink shows are hidden.
    """

    def among(name: str, cells: int) -> Any:
        """True in the first cells of a field's last axis."""
        return xp.ones_like(field(name)).cumsum(-1) <= cells

    brink, asked, leader = field("on_brink"), field("asked"), field("leader")
    raised = ((brink[:, 0] != brink[:, 1]) & (asked != GESTURE))[:, None] & among("raise_seat", 1)
    raiser = (leader + (leader + brink[:, 0]) % 2) % rules.players
    falta = ((field("envit_calls") > 0) & ~among("envit_calls", len(ladder(rules)) - 1)).any(1)
    offer = xp.where(falta, rules.target, field("envit_offer"))
    envit = xp.where(field("envit_result") == ACCEPT, offer, field("envit_cost"))
    lacks = rules.target - xp.stack([envit * (field("envit_winner") == side) for side in (0, 1)], 1)
    rises = list(enumerate(high - low for low, high in itertools.pairwise(rules.stakes)))
    stake, following = (
        sum((rise * (level > n) for n, rise in rises), 0 * level + rules.stakes[0])[:, None]
        for level in (field("level"), field("level") + 1)
    )
    changed = {
        "raise_seat": xp.where(raised, raiser[:, None], field("raise_seat")),
        "raise_trick": xp.where(raised, 0, field("raise_trick")),
        "asked": xp.where(asked == ANSWER_BRINK, ANSWER_RAISE, asked),
        "score": 0 * field("score"),
        "on_brink": 0 * brink + int(rules.brink and rules.stakes[0] >= rules.target),
        "envit_offer": offer,
        "stake_wins": stake >= lacks,
        "raise_wins": following >= lacks,
    }
    if not rules.open_partners:
        hidden = (field("face_down") != 0) & ~among("played", 1)
        changed["played"] = xp.where(hidden, NONE, field("played"))
        changed["partner"] = 0 * field("partner") + NONE
    return changed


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
