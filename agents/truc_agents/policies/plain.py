"""Views of the card play alone, for code that knows nothing of the envit or of gestures."""

import copy

import numpy as np

from truc_env.engine.jit import compiled
from truc_env.engine.state import ANSWER_ENVIT, ANSWER_RAISE, ON_TURN, Array, ruleset
from truc_env.engine.views import clear_side_moves
from truc_env.rules.kinds import cards_only
from truc_env.views import Views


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
