"""Baselines that work under every rule set. They differ only in when they raise and fold."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from truc_agents.policies import envit_habits, signalling
from truc_agents.policies.abstraction import plain
from truc_agents.policies.heuristics import card_action, estimate, pick_card, rank_unseen
from truc_agents.policies.strength import card_strengths
from truc_env.agents.policy import Uniform
from truc_env.engine.jit import compiled
from truc_env.engine.state import MAX_KINDS, ON_TURN, Array, ruleset
from truc_env.rules import Rules
from truc_env.rules.actions import action_count
from truc_env.rules.constants import ACCEPT, FOLD, HAND, RAISE
from truc_env.views import Views

BLUFF_RATE = 0.2
WEAK = 1 / 3
_NOISE = 0.01  # a sampled card must be this much better than the rule of thumb's
_WARINESS = 0.05  # each raise already made says that the other side is stronger


@dataclass(frozen=True)
class Scripted:
    """Bets on its estimate of winning the cards."""

    raise_from: float
    accept_from: float
    bluff_rate: float = 0.0
    samples: int = 0  # deals played out to judge a hand; with none it goes by rule of thumb
    rules: Rules | None = None
    signals: bool = True  # it makes and reads the traditional gestures
    lie_rate: float = 0.0

    thread_safe: ClassVar[bool] = True
    folds_idly: ClassVar[bool] = False

    def probabilities(self, views: Views) -> Array:
        table = np.zeros((len(views), action_count(views.rules)), np.float32)
        habits = (float(self.raise_from), float(self.accept_from), float(self.bluff_rate))
        sampled = card_strengths(views, self.samples) if self.samples else np.zeros((0, HAND + 1))
        hints = np.zeros(0), np.zeros(0, np.bool_)
        if views.rules.signals and self.signals:
            hints = signalling.read(views)
        cards, below = plain(views), np.empty(MAX_KINDS + 1)
        given = ruleset(cards.rules), cards.records, habits, sampled, *hints, below
        _decide(ruleset(views.rules), views.records, *given, table)
        if views.rules.envits:
            envit_habits.bet(views, table, *habits, WEAK)
        if views.rules.signals:
            signalling.signal(views, table, self.signals, self.lie_rate)
        return table


@compiled
def _decide(
    real_rules: Array,
    real_views: Array,
    ruleset: Array,
    views: Array,
    habits: tuple[float, float, float],
    sampled: Array,
    biases: Array,
    ducks: Array,
    below: Array,
    table: Array,
) -> None:
    """It thinks about the plain views, and acts in the real ones."""
    rules = ruleset[0]
    raise_from, accept_from, bluff_rate = habits
    for row in range(len(views)):
        view = views[row]
        rank_unseen(rules, view, below)
        place = pick_card(rules, view, below) if view.asked == ON_TURN else 0
        if len(sampled):
            strength = sampled[row, HAND]
            for other in range(HAND - view.trick):
                if sampled[row, other] > sampled[row, place] + _NOISE:
                    place = other
        else:
            bets = view.may_raise or view.asked != ON_TURN
            strength = estimate(rules, view, below) if bets else 0.0
        if len(biases):
            strength, place = strength + biases[row], 0 if ducks[row] else place
        caution = _WARINESS * min(view.level, 4)
        if view.asked == ON_TURN:
            quiet = card_action(real_rules[0], real_views[row], place)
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


def rough_strength(views: Views) -> Array:
    """The scripted agents' estimate of winning the cards."""
    views, strengths = plain(views), np.empty(len(views))
    _estimate_all(ruleset(views.rules), views.records, np.empty(MAX_KINDS + 1), strengths)
    return strengths


@compiled
def _estimate_all(ruleset: Array, views: Array, below: Array, strengths: Array) -> None:
    for row in range(len(views)):
        rank_unseen(ruleset[0], views[row], below)
        strengths[row] = estimate(ruleset[0], views[row], below)


def bluffer(rate: float = BLUFF_RATE) -> Scripted:
    """`honest`, which also raises this often when it is weak and on its turn."""
    return Scripted(raise_from=0.7, accept_from=0.4, bluff_rate=rate)


SCRIPTED: dict[str, Scripted | Uniform] = {
    "random": Uniform(),
    "caller": Scripted(raise_from=np.inf, accept_from=-np.inf, signals=False),
    "maniac": Scripted(raise_from=-np.inf, accept_from=-np.inf, signals=False),
    "honest": bluffer(0.0),
    "bluffer": bluffer(),
}
BUILT_IN = SCRIPTED | {"sampler": Scripted(raise_from=0.75, accept_from=0.4, samples=32)}
LIAR = Scripted(raise_from=0.7, accept_from=0.4, bluff_rate=BLUFF_RATE, lie_rate=0.5)
