"""Baselines that work under every rule set. They differ only in when they raise and fold."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from truc_agents.policies.club import card_action, estimate, pick_card, rank_unseen
from truc_env.engine.jit import compiled
from truc_env.engine.state import (
    ACCEPT,
    FOLD,
    MAX_KINDS,
    ON_TURN,
    RAISE,
    Array,
    action_count,
    ruleset,
)
from truc_env.policy import Uniform
from truc_env.rules import Rules
from truc_env.views import Views

BLUFF_RATE = 0.2
WEAK = 1 / 3
_WARINESS = 0.05  # each raise already made says that the other side is stronger


@dataclass(frozen=True)
class Scripted:
    """Plays its cards by rule of thumb, and bets on its estimate of winning them."""

    raise_from: float
    accept_from: float
    bluff_rate: float = 0.0
    rules: Rules | None = None

    thread_safe: ClassVar[bool] = True

    def probabilities(self, views: Views) -> Array:
        table = np.zeros((len(views), action_count(views.rules)), np.float32)
        habits = (float(self.raise_from), float(self.accept_from), float(self.bluff_rate))
        _decide(ruleset(views.rules), views.records, habits, np.empty(MAX_KINDS + 1), table)
        return table


@compiled
def _decide(
    ruleset: Array, views: Array, habits: tuple[float, float, float], below: Array, table: Array
) -> None:
    rules = ruleset[0]
    raise_from, accept_from, bluff_rate = habits
    for row in range(len(views)):
        view = views[row]
        rank_unseen(rules, view, below)
        bets = view.may_raise or view.asked != ON_TURN
        strength = estimate(rules, view, below) if bets else 0.0
        caution = _WARINESS * min(view.level, 4)
        if view.asked == ON_TURN:
            quiet = card_action(rules, view, pick_card(rules, view, below))
        elif view.stake_wins[1]:
            quiet = ACCEPT  # a fold would lose the match
        else:
            quiet = ACCEPT if strength >= accept_from + caution else FOLD
        raising = 0.0
        if view.may_raise:
            if strength >= raise_from + caution:
                raising = 1.0
            elif strength < WEAK and view.asked == ON_TURN:
                raising = bluff_rate
        table[row, RAISE], table[row, quiet] = raising, 1.0 - raising


def bluffer(rate: float = BLUFF_RATE) -> Scripted:
    """`honest`, which also raises this often when it is weak and on its turn."""
    return Scripted(raise_from=0.7, accept_from=0.4, bluff_rate=rate)


SCRIPTED: dict[str, Scripted | Uniform] = {
    "random": Uniform(),
    "caller": Scripted(raise_from=np.inf, accept_from=-np.inf),
    "maniac": Scripted(raise_from=-np.inf, accept_from=-np.inf),
    "honest": bluffer(0.0),
    "bluffer": bluffer(),
}
