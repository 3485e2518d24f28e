"""How scripted agents bet the envit."""

import functools

import numpy as np

from truc_env.engine.state import ANSWER_ENVIT, Array
from truc_env.rules import Rules
from truc_env.rules.actions import actions_of
from truc_env.rules.constants import ACCEPT, FOLD
from truc_env.views import Views
from truc_env.views.counts import count_odds

_CALLED = 0.2  # a call says that the other side is stronger than chance
_STEEP, _STEEPEST = 0.33, 10  # and so much more again, when it is for this many points


def count_strength(rules: Rules, counts: Array) -> Array:
    """The chance of beating one random hand's count. A tie counts as half."""
    return (np.cumsum(count_odds(rules)) - count_odds(rules) / 2)[counts]


@functools.lru_cache(maxsize=64)
def _side_chances(rules: Rules) -> Array:
    """By a seat's count, the chance that its side has the best one, if the hands are unrelated."""
    at_most, seats = np.cumsum(count_odds(rules)), rules.players // 2
    beats = at_most**seats - np.diff(at_most**seats, prepend=0) / 2
    partners_best = np.diff(at_most ** (seats - 1), prepend=0)
    counts = np.arange(len(at_most))
    return beats[np.maximum.outer(counts, counts)] @ partners_best


def bet(
    views: Views,
    table: Array,
    raise_from: float,
    accept_from: float,
    bluff_rate: float,
    weak: float,
) -> None:
    """Change a table of probabilities to have the calls of the envit, and the answers to them."""
    rules, records = views.rules, views.records
    chance, asked = _side_chances(rules)[records["count"]], records["asked"] == ANSWER_ENVIT
    size = np.clip((records["envit_offer"] - 2) / (_STEEPEST - 2), 0, 1)
    caution = asked * (_CALLED + _STEEP * size)
    doomed = records["score"][:, 1] + records["envit_cost"].astype(int) >= rules.target
    accepts = (chance >= accept_from + caution) | doomed
    table[asked] = 0
    table[asked, np.where(accepts, ACCEPT, FOLD)[asked]] = 1

    calls = views.mask[:, actions_of(rules).envit]
    calling = (chance >= raise_from - 0.05 + caution).astype(np.float32)
    calling[~asked & (count_strength(rules, records["count"]) < weak)] += bluff_rate
    calling = np.minimum(calling, 1) * calls.any(axis=1)
    table *= 1 - calling[:, None]
    table[np.arange(len(table)), actions_of(rules).envit.start + calls.argmax(axis=1)] += calling
