"""An agent's costliest situations, in words."""

from dataclasses import dataclass

import numpy as np

from truc_agents.solver import tally
from truc_agents.solver.tally import Situation
from truc_env.engine.state import ANSWER_BRINK, ON_TURN, Array
from truc_env.rules import Rules
from truc_env.rules.kinds import kind_names

_TRICKS = ("first", "second", "third")
_FIRST = ("", "won", "lost", "tied")


@dataclass(frozen=True)
class Leak:
    """`gain` is this situation's part of the exploitability."""

    description: str
    gain: float


def leaks(rules: Rules, sums: Array, whole_match: bool, most: int = 8) -> list[Leak]:
    gains = sums[..., : len(tally.GAINS)]
    found = []
    for index in np.argsort(-gains, axis=None, kind="stable")[:most]:
        *where, kind = map(int, np.unravel_index(index, gains.shape))
        gain = float(gains[*where, kind])
        if gain > 1e-6:
            shares = sums[*where] / sums[*where, tally.VISITS]
            amount = f"{gain:.2%} of matches" if whole_match else f"{gain:.2g} a hand"
            habit = _habit(rules, Situation(*where), kind, shares)
            found.append(Leak(f"{habit}; a best response gains {amount} here", gain))
    return found


def _habit(rules: Rules, at: Situation, kind: int, shares: Array) -> str:
    if kind == tally.RAISING:  # told from the seat that is raised, whose answers make it pay
        level = at.level + (at.asked != ON_TURN)
        first = (0, 2, 1, 3)[at.first]
        raised = Situation(at.trick, first, at.led, 1 - at.own_lead, level, 1)
        return (
            f"{_place(rules, raised)}, folds {shares[tally.FOLDS_TO_RAISE]:.0%}, and "
            f"{shares[tally.BEST_RAISES]:.0%} of hands should make that raise "
            f"(it makes it with {shares[tally.RAISES]:.0%})"
        )
    if kind == tally.ANSWERING:
        return (
            f"{_place(rules, at)}, folds {shares[tally.FOLDS]:.0%}, and against its own play "
            f"{shares[tally.BEST_FOLDS]:.0%} of hands should fold"
        )
    if kind == tally.CARD_PLAY:
        return (
            f"{_place(rules, at)}, plays the wrong card {shares[tally.OTHER_CARD]:.0%} of the time"
        )
    return f"{_place(rules, at)}, folds {shares[tally.FOLDS]:.0%} with no raise to answer"


def _place(rules: Rules, at: Situation) -> str:
    if at.asked == ANSWER_BRINK:
        return "on the brink, asked to play"
    trick = f"in the {_TRICKS[at.trick]} trick" + f" ({_FIRST[at.first]} the first)" * bool(
        at.first
    )
    name = ("", "face-down card", *kind_names(rules))[at.led]
    card = f"an {name}" if name in ("A", "8") else f"a {name}"
    if at.asked == ON_TURN:
        stake = f" for {rules.stakes[at.level]} points" * bool(at.level)
        return f"{trick}{stake}, {f'facing {card}' if at.led else 'on lead'}"
    raised = f"raised to {rules.stakes[at.level + 1]}"
    if not at.led:
        return f"{trick}, {raised} before the lead"
    return f"{trick}, after {'leading' if at.own_lead else 'facing'} {card} and being {raised}"
