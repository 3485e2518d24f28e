"""How scripted agents make and read the traditional gestures."""

import numpy as np

from truc_agents.policies.abstraction import plain
from truc_agents.policies.envit_habits import count_strength
from truc_env.engine.state import GESTURE, Array
from truc_env.rules.actions import actions_of
from truc_env.rules.constants import HAND, NONE
from truc_env.rules.customs import GOOD_COUNT, NOTHING, code
from truc_env.views import Views

_GOOD_COUNT = 0.8  # of the other hands' counts are lower
# What a gesture adds to its side's chance of the cards: from the weakest card that has one to the
# strongest, and with none to show.
_WORTH, _NO_CARD = (0.0, 0.22), -0.08


def _powers(views: Views) -> Array:
    """By gesture, the power that it shows."""
    return np.array([NONE if each.power is None else each.power for each in code(views.rules)])


def signal(views: Views, table: Array, honest: bool, lie_rate: float) -> None:
    """Change a table of probabilities to have the gestures. A lie shows the best card in the deck,
    from a hand that has nothing to show."""
    rules, rows = views.rules, np.flatnonzero(views.records["asked"] == GESTURE)
    meanings = [each.meaning for each in code(rules)]
    matches = plain(views[rows]).hand[:, HAND - 1, None] == _powers(views)
    gestures, nothing = matches.argmax(axis=1), ~matches.any(axis=1)
    if NOTHING in meanings:
        gestures[nothing] = meanings.index(NOTHING)
    if GOOD_COUNT in meanings:
        good = count_strength(rules, views.records["count"][rows]) >= _GOOD_COUNT
        gestures[nothing & good] = meanings.index(GOOD_COUNT)
    table[rows] = 0
    table[rows, actions_of(rules).signals.start + gestures * honest] = 1 - lie_rate * nothing
    table[rows, actions_of(rules).signals[1]] += lie_rate * nothing


def read(views: Views) -> tuple[Array, Array]:
    """What the gestures add to the chance of winning the cards, and whether to leave this trick to
    a partner, who has shown a card that nobody is known to beat."""
    cards, gestures, powers = plain(views), views.signals, _powers(views)
    shown = np.where(gestures == NONE, NONE, powers[gestures])
    spent = (cards.played == shown[:, None]).any(axis=1) & (shown != NONE)
    worth = np.interp(shown, (powers[powers != NONE].min() - 1, powers.max()), _WORTH)
    worth = np.where(shown == NONE, _NO_CARD * (gestures > 0), worth * ~spent)
    bias = worth[:, 2::2].sum(axis=1) - worth[:, 1::2].sum(axis=1)
    to_come = np.arange(views.rules.players) < views.rules.players - cards.position[:, None]
    held = np.where(to_come & ~spent, shown, NONE)
    to_beat = np.max([cards.best, cards.hand.max(axis=1), held[:, 1::2].max(axis=1)], axis=0)
    return bias, held[:, 2::2].max(axis=1) > to_beat
