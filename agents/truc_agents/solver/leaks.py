"""An agent's costliest situations, in words."""

from dataclasses import dataclass

import numpy as np

from truc_agents.solver import leak_attribution as tally
from truc_agents.solver.leak_attribution import Situation
from truc_env.engine.state import ANSWER_BRINK, ON_TURN, Array
from truc_env.rules import Rules
from truc_env.rules.kinds import kind_names

_TRICKS = ("first", "second", "third")
_FIRST = ("", " (won the first)", " (lost the first)", " (tied the first)")
_AMONG = {tally.RAISING: tally.MAY_RAISE}  # the side that raised last has no raise to make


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
            shares = sums[*where] / sums[*where, _AMONG.get(kind, tally.VISITS)]
            amount = (
                f"{figure_in_words(100 * gain)}% of matches"
                if whole_match
                else f"{figure_in_words(gain)} a hand"
            )
            habit = _habit(
                rules, Situation(*where), kind, [share_in_words(share) for share in shares]
            )
            found.append(Leak(f"{habit}; a best response gains {amount} here", gain))
    return found


def figure_in_words(value: float) -> str:
    return np.format_float_positional(value, precision=2, fractional=False, trim="-")


def share_in_words(share: float) -> str:
    """
    >>> [share_in_words(share) for share in (0, 0.003, 0.25, 0.997, 1)]
    ['0%', 'under 1%', '25%', 'over 99%', '100%']
    """
    if 1e-6 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 - 1e-5 else f"{share:.0%}"


def card_in_words(name: str) -> str:
    return f"an {name}" if name in ("A", "8") else f"a {name}"


def _habit(rules: Rules, at: Situation, kind: int, shares: list[str]) -> str:
    if kind == tally.RAISING:  # told from the seat that is raised, whose answers make it pay
        level = at.level + (at.asked != ON_TURN)
        first = (0, 2, 1, 3)[at.first]
        raised = Situation(at.trick, first, at.led, 1 - at.own_lead, level, 1)
        return (
            f"{_place(rules, raised)}, folds {shares[tally.FOLDS_TO_RAISE]}, and "
            f"{shares[tally.BEST_RAISES]} of hands should make that raise "
            f"(it makes it with {shares[tally.RAISES]})"
        )
    if kind == tally.ANSWERING:
        return (
            f"{_place(rules, at)}, folds {shares[tally.FOLDS]}, and against its own play "
            f"{shares[tally.BEST_FOLDS]} of hands should fold"
        )
    if kind == tally.CARD_PLAY:
        return f"{_place(rules, at)}, plays the wrong card {shares[tally.OTHER_CARD]} of the time"
    return f"{_place(rules, at)}, folds {shares[tally.FOLDS]} with no raise to answer"


def _place(rules: Rules, at: Situation) -> str:
    if at.asked == ANSWER_BRINK:
        return "on the brink, asked to play"
    trick = f"in the {_TRICKS[at.trick]} trick{_FIRST[at.first]}"
    name = ("", "face-down card", *kind_names(rules))[at.led]
    card = card_in_words(name)
    if at.asked == ON_TURN:
        stake = f" for {rules.stakes[at.level]} points" if at.level else ""
        return f"{trick}{stake}, {f'facing {card}' if at.led else 'on lead'}"
    raised = f"raised to {rules.stakes[at.level + 1]}"
    if not at.led:
        return f"{trick}, {raised} before the lead"
    return f"{trick}, after {'leading' if at.own_lead else 'facing'} {card} and being {raised}"
